/* What the files of this folder share. */
#ifndef CORE_READ_STATE_H
#define CORE_READ_STATE_H

#include "core/collection/collection.h"
#include "core/series/series.h"

/* One event of an instance. */
struct pc_member {
    struct pc_row *row;
    struct pc_series *series; /* its row's, or in a pause, `discarded` */
    uint64_t value;           /* at the last read */
    bool gauge;
};

/* An instance's consumer_state. */
struct pc_counted {
    /* Why the next counts, and why all from now on, are not the whole truth; or NULL. */
    const char *interrupted, *spoiled;
    bool dissolved;                  /* its kernel group fell apart, because its CPU went offline */
    int reference;                   /* a software event that times it, or -1 */
    struct pc_direct *direct;        /* for a thread that measures itself, or NULL */
    uint64_t enabled_ns, running_ns; /* at the last read */
    uint64_t multiplexed_ns;         /* or, if it is pinned, stopped; by the reference */
    uint64_t starved_ns;             /* since it last had counters */
    struct pc_device *device;        /* if it is an open device, else NULL */
    struct pc_member members[];      /* like the kernel group's events */
};

/* One quantity of a task, over all kinds of core. If a kernel group is pooled, the subject's
 * consumer_state is one of these for each quantity. */
struct pc_pool {
    struct pc_series *series;
    uint64_t value, new_running_ns;  /* since it was last settled */
    uint64_t enabled_ns, running_ns; /* the least, and the sum, of its events' */
    uint64_t multiplexed_ns;
};

struct pc_reads {
    struct pc_consumer consumer; /* first, so that it leads back here */
    struct pc_collection *collection;

    struct pc_series_table *table;
    struct pc_group_read *buffer; /* with room for the largest kernel group */
    bool interval_ends;           /* a gauge is a level, so it is taken only then */
    bool can_starve, has_devices;
    uint64_t started_ns;
    struct pc_timer checkup, device_timer;
    PC_VECTOR(const struct pc_placed_group *) starved; /* that the log has named */
    struct pc_series discarded;                        /* takes what is counted in pauses */
};

static inline bool pc_is_read(const struct pc_instance *instance)
{
    return instance->kernel_group->method == PC_METHOD_READS;
}

static inline bool pc_is_pinned(const struct pc_kernel_group *kernel_group)
{
    return kernel_group->events[0]->attr.fields.pinned;
}

#endif
