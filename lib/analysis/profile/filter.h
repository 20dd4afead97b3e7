/* Which samples to look at. A zeroed filter passes all. */
#ifndef LIB_ANALYSIS_PROFILE_FILTER_H
#define LIB_ANALYSIS_PROFILE_FILTER_H

#include "lib/base/cpuset.h"
#include "lib/base/vector.h"
#include "lib/recording/tasks.h"

#include <pcollect/recording.h>

struct pc_moment {
    uint64_t ns;
    bool given, relative; /* to the first sample */
    bool is_date;         /* set by pc_filter_start */
};

struct pc_numbers {
    int32_t *items;
    size_t count, capacity;
};

struct pc_filter {
    PC_VECTOR(const char *) events, comms; /* the texts must outlive the filter */
    struct pc_numbers pids, tids;
    bool wall_clock; /* only waits and time on a CPU, as one event */
    bool has_cpus;
    struct pc_cpuset cpus;
    struct pc_moment from, to;
};

void pc_filter_free(struct pc_filter *filter);

/* Turns each bound into a date or a time on the samples' clock. */
void pc_filter_start(struct pc_filter *filter, const struct pcollect_capture *capture,
                     uint64_t first_time);

/* `name` is the event's, with or without its modifiers and PMU. */
bool pc_event_is_named(const char *event, const char *name);
bool pc_filter_has_event(const struct pc_filter *filter, const char *event);
/* `wall_shift` is the ledger's, at the time of the sample. */
bool pc_filter_has_sample(const struct pc_filter *filter, const struct pcollect_sample *sample,
                          const struct pc_thread *thread, uint64_t wall_shift);

/* The samples that follow are on a clock that is so far ahead, modulo 2^64. */
void pc_filter_change_clock(struct pc_filter *filter, uint64_t ahead_ns);

#endif
