/*
 * A method is one way of getting counts into a group's series, such as reading counters. The plan
 * gives each kernel group a method, and the counting consumer passes on to it what it hears.
 *
 * So a method has the functions of a consumer, any of which but `destroy` may be NULL, and without
 * `create`, `deliver` and `succeed`. Calls about an event or an instance go to its method alone,
 * and the others to every method of the group, which must pass over instances that are not its own.
 */
#ifndef CORE_SERIES_METHOD_H
#define CORE_SERIES_METHOD_H

#include "core/series/series.h"

struct pc_method_kind {
    struct pc_consumer_kind functions;
    /* Sets *made as soon as there is something for `destroy`, even if it then fails. */
    int (*create)(struct pc_consumer **made, struct pc_collection *collection,
                  struct pc_series_table *table, struct pcollect_error *error);
    /* Optional. The readings of an interval have gone to the sink. */
    void (*delivered)(struct pc_consumer *method, bool last);
};

#endif
