/* The tables' metrics, with their formulas rewritten as pcollect's expressions. */
#ifndef PLUGINS_TABLES_METRICS_H
#define PLUGINS_TABLES_METRICS_H

#include "plugins/tables/catalog.h"

/* One formula, while it is rewritten. */
struct pc_rewriting {
    struct pc_event_catalog *catalog;
    const struct pc_table_event *metric;
    const struct pc_map *metrics; /* all of them, by the names that formulas use */
    const char *pmu;              /* the kind of core that it is for, or NULL */
    struct pc_buffer text;
    bool in_threshold, uses_part_of_slots;
    const char *reason; /* why it cannot be computed, or NULL */
    int result;
};

/* These append to the text. The spec may have modifiers. */
void pc_rewrite_event(struct pc_rewriting *rewriting, const char *function, const char *spec);
void pc_rewrite_retire_latency(struct pc_rewriting *rewriting, const char *name);

/* The length of the number that starts the text, or 0 if that is a name or anything else. */
size_t pc_number_length(const char *text);
/* Rewrites the operator, or other sign, that starts the text. Returns how much of it that took. */
size_t pc_rewrite_sign(struct pc_rewriting *rewriting, const char *text);

/* Takes the text that has been written, and starts anew. It lasts as long as the catalog. */
const char *pc_rewriting_take(struct pc_rewriting *rewriting);

/* A copy with _ for each character that a metric's name cannot have. With `as_sets`, a space
 * instead for each semicolon. */
const char *pc_plain_name(struct pc_rewriting *rewriting, const char *name, bool as_sets);

/* One for each layout. The metric's name is left NULL if it is not for this machine. */
void pc_describe_linux_metric(struct pc_rewriting *rewriting, struct pcollect_metric *metric);
void pc_describe_perfmon_metric(struct pc_rewriting *rewriting, struct pcollect_metric *metric);

int pc_offer_table_metrics(struct pc_event_catalog *catalog, struct pcollect_metric_sink *sink);

#endif
