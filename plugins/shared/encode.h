/* From the terms of a spec to an event, by the format and events files of a PMU. */
#ifndef PLUGINS_SHARED_ENCODE_H
#define PLUGINS_SHARED_ENCODE_H

#include "plugins/shared/pmu.h"

struct pc_terms {
    const struct pcollect_term *items;
    size_t count;
};

/* Splits "a=1,b" into terms that last as long as `pmus`. */
struct pc_terms pc_split_terms(struct pc_pmus *pmus, const char *text);

/* `first`, followed by `rest`. */
struct pc_terms pc_prepend_term(struct pc_pmus *pmus, const char *first, struct pc_terms rest);

/* Emits the event that the terms give on one PMU, under `name` unless that is NULL. -ENOENT if
 * the PMU lacks a term; -ERANGE if it has them all but a value does not fit. */
int pc_claim_terms(struct pc_pmus *pmus, const char *pmu, struct pc_terms terms, const char *name,
                   struct pcollect_event_sink *sink);

/* An event that sysfs does not name. */
struct pc_definition {
    const char *name;
    const char *terms;
};

/* The same, for such an event with more terms that replace its own. */
int pc_claim_defined(struct pc_pmus *pmus, const char *pmu, struct pc_definition definition,
                     struct pc_terms terms, struct pcollect_event_sink *sink);

#endif
