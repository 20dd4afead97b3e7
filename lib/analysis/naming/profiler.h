/* From the records of a live run to profiles of stretches of it, in memory that does not grow with
 * the run. Any call may wait for a file. */
#ifndef LIB_ANALYSIS_NAMING_PROFILER_H
#define LIB_ANALYSIS_NAMING_PROFILER_H

#include "lib/analysis/naming/upkeep.h"
#include "lib/analysis/profile/window.h"
#include "lib/recording/profiler.h"

struct pc_profiler {
    struct pc_analysis analysis;
    struct pc_filter filter;
    struct pc_upkeep upkeep;
    struct pc_window *windows; /* the oldest first */
    struct pc_ledger lasting;  /* the gaps that have not ended */
    struct pc_kubelet kubelet;
    struct pc_cgroup_paths older_cgroups; /* than those in the analysis */
    size_t symbol_cache;
    uint64_t epoch_ns, aged_ns, swept_epoch;
    bool series_has_begun;
    bool replays; /* the records are old, and bring their names */
};

/* The profiler must not move. Returns 0 or -ENOMEM, and must be freed either way. */
int pc_profiler_init(struct pc_profiler *profiler, size_t symbol_cache);
void pc_profiler_free(struct pc_profiler *profiler);

/* As pc_upkeep_meet. */
void pc_profiler_meet(struct pc_profiler *profiler, const struct pcollect_records *records);
/* A capture must last until records with another have been fed. Events whose group is "" are left
 * out. */
void pc_profiler_feed(struct pc_profiler *profiler, const struct pcollect_records *records);
/* Tells the open profiles that records were dropped here. */
void pc_profiler_miss(struct pc_profiler *profiler);
/* Forgets what has gone. The records up to `reached_ns` have been fed. */
void pc_profiler_tidy(struct pc_profiler *profiler, uint64_t reached_ns);

/* After some records have been fed, if only none. PC_PROFILE_FINISH appends the profile to `out`,
 * or sets its `failed`. */
void pc_profiler_step(struct pc_profiler *profiler, uint64_t id, enum pc_profile_step step,
                      uint64_t time_ns, struct pc_buffer *out);

#endif
