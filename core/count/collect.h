/* Reading instances into their series, scaled for the time that each went without a counter. */
#ifndef CORE_COUNT_COLLECT_H
#define CORE_COUNT_COLLECT_H

#include "core/open/instance.h"

struct pc_reader {
    const struct pc_plan *plan;
    struct pc_group_read *buffer; /* with room for the largest batch */
    bool interval_ends;           /* a gauge is a level, so it is taken only then */
};

/* `value` over `running_ns`, extended to `enabled_ns`. */
uint64_t pc_scale(uint64_t value, uint64_t enabled_ns, uint64_t running_ns);

/* Takes a device's reading as the one to count from. */
void pc_collect_baseline(struct pc_instance *instance);

/* Adds what has been counted since the last call. Allocates nothing. */
void pc_collect_instance(const struct pc_reader *reader, struct pc_subject *subject,
                         struct pc_instance *instance);
void pc_collect_subject(const struct pc_reader *reader, struct pc_subject *subject);

#endif
