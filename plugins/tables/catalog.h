/* The JSON files that describe this machine, and their events and metrics. A file is parsed only
 * once one of its events is asked for: a server's tables run to several megabytes. */
#ifndef PLUGINS_TABLES_CATALOG_H
#define PLUGINS_TABLES_CATALOG_H

#include "plugins/shared/pmu.h"

#include <cJSON.h>

enum pc_table_kind {
    PC_TABLE_EVENTS,   /* in Linux's layout, metrics too */
    PC_TABLE_STANDARD, /* only definitions for ArchStdEvent to refer to */
    /* Intel's files of these two are not even read until metrics are asked for. */
    PC_TABLE_METRICS,
    PC_TABLE_RETIRE_LATENCIES
};

struct pc_event_table {
    const char *path;
    const char *cpu;  /* the model that it was chosen for */
    const char *core; /* the PMU of its events that name no unit, or NULL for every core PMU */
    enum pc_table_kind kind;
    struct pc_buffer text, names; /* until it is parsed; the names are "\n"-parted, in lower case */
    cJSON *root;
};

/* An event or a metric. */
struct pc_table_event {
    const char *name; /* in lower case */
    const cJSON *fields;
    const cJSON *standard_fields; /* or NULL */
    const struct pc_event_table *table;
    struct pc_table_event *namesake; /* the next of the same name */
    struct pc_table_event *last;     /* of those, in the first */
};

struct pc_event_catalog {
    struct pc_pmus pmus;
    PC_VECTOR(struct pc_event_table *) tables;
    struct pc_map events, standard_events;       /* the first of each name */
    PC_VECTOR(struct pc_table_event *) distinct; /* the same, in order */
    PC_VECTOR(struct pc_table_event *) metrics;
    const cJSON *retire_latencies; /* by event, or NULL */
};

/* Takes the table's first four fields. */
int pc_event_catalog_add(struct pc_event_catalog *catalog, struct pc_event_table model);
void pc_event_catalog_free(struct pc_event_catalog *catalog);

/* Sets *event to the first of that name, in any case, or to NULL. */
int pc_event_catalog_find(struct pc_event_catalog *catalog, const char *name,
                          const struct pc_table_event **event);
int pc_event_catalog_parse_all(struct pc_event_catalog *catalog);
/* Completes `metrics` and `retire_latencies`. */
int pc_event_catalog_parse_metrics(struct pc_event_catalog *catalog);

/* One of the event's fields, or NULL; its text, or "". */
const cJSON *pc_table_item(const struct pc_table_event *event, const char *key);
const char *pc_table_field(const struct pc_table_event *event, const char *key);

/* A copy in lower case, or NULL. */
char *pc_table_lower(struct pc_arena *arena, const char *text);

#endif
