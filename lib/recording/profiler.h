/* How an output has a live run's samples named and added up, as profiles in pprof's format. The
 * plugin `names` does it: see namer.h. Call it from one thread. Failures are -ENOMEM. */
#ifndef LIB_RECORDING_PROFILER_H
#define LIB_RECORDING_PROFILER_H

#include "lib/base/buffer.h"
#include "lib/base/map.h"

#include <pcollect/recording.h>

struct pc_profiling_options {
    bool in_thread;      /* without one, `poll` does the work */
    size_t symbol_cache; /* in bytes; up to four times as many while they are in use */
};

/* The life of a profile. It has the samples that were taken between its start and its end. */
enum pc_profile_step {
    PC_PROFILE_START,
    /* Each sample is in exactly one profile of the series, so start one as the last one ends. */
    PC_PROFILE_START_IN_SERIES,
    PC_PROFILE_END,
    PC_PROFILE_FINISH, /* once the rings have been drained after its end */
    PC_PROFILE_CANCEL
};

struct pc_finished_profile {
    uint64_t id;
    struct pc_buffer bytes; /* the taker frees them; `failed` if memory ran out */
};

struct pc_profiling;

struct pcollect_profiler {
    struct pc_profiling *(*open)(const struct pc_profiling_options *options); /* or NULL */
    /* Where its thread puts its id, for host->own_thread. */
    const int32_t *(*thread)(struct pc_profiling *profiling);
    /* Before the first records, and when the capture changes. It is copied. Profiles have the
     * events of the groups whose names are keys of `groups`. */
    int (*describe)(struct pc_profiling *profiling, const struct pcollect_capture *capture,
                    const struct pc_map *groups);
    /* Returns whether a cgroup was made, as it is for a container that is about to start. */
    bool (*feed)(struct pc_profiling *profiling, const struct pcollect_records *records);
    /* The caller numbers the profiles. `now_ns` is on the samples' clock. */
    int (*step)(struct pc_profiling *profiling, uint64_t id, enum pc_profile_step step,
                uint64_t now_ns);
    /* Call it many times a second. Returns whether it has given a profile. */
    bool (*poll)(struct pc_profiling *profiling, struct pc_finished_profile *finished);
    bool (*is_behind)(struct pc_profiling *profiling); /* with the records that it was fed */
    /* Waits for the profiles that were told to finish. Returns NULL, or why it gave up. */
    const char *(*catch_up)(struct pc_profiling *profiling);
    void (*close)(struct pc_profiling *profiling);
};

#endif
