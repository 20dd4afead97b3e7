/* Readings, gathered into one value for each series and run. */
#ifndef LIB_STATISTICS_RUNS_H
#define LIB_STATISTICS_RUNS_H

#include "lib/base/arena.h"
#include "lib/base/buffer.h"
#include "lib/base/map.h"
#include "lib/base/vector.h"
#include "lib/statistics/summary.h"

#include <pcollect/readings.h>

/* The first three tell series apart. */
struct pc_series_name {
    const char *group, *name;
    const char *keys; /* such as "cpu=0 by.fd=1", or "" */
    const char *unit;
    bool adds_up;        /* its readings in one run are summed, and not averaged */
    bool zero_if_absent; /* it is reported only in runs in which something happened to it */
};

struct pc_run_value {
    size_t run, readings; /* those that had a value */
    double sum;
    enum pcollect_status status;
};

struct pc_run_series {
    struct pc_series_name id;
    size_t place;       /* in the list */
    const char *reason; /* for its worst status, or NULL */
    enum pcollect_status worst;
    PC_VECTOR(struct pc_run_value) values;
};

/* A zeroed one is empty. */
struct pc_runs {
    PC_VECTOR(struct pc_run_series *) list; /* in the order in which they came */
    struct pc_map by_name;
    struct pc_buffer key;
    struct pc_arena arena;
};

/* Finds or adds it, and copies the texts. NULL if memory ran out. */
struct pc_run_series *pc_runs_series(struct pc_runs *runs, const struct pc_series_name *id);
/* NULL if it is not there. */
struct pc_run_series *pc_runs_find(struct pc_runs *runs, const struct pc_series_name *id);

/* Runs are numbered from 1, and come in order. `reason` may be NULL. Returns 0 or -ENOMEM. */
int pc_runs_add(struct pc_runs *runs, struct pc_run_series *series, size_t run, double value,
                enum pcollect_status status, const char *reason);
void pc_runs_free(struct pc_runs *runs);

struct pc_series_result {
    struct pc_summary summary;
    enum pcollect_status status; /* partial also if only some runs have a value */
    bool averaged;               /* a run's value is the mean of several readings */
};

/* Of the runs from 1 to `run_count`. Returns 0 or -ENOMEM. */
int pc_series_summarize(const struct pc_run_series *series, size_t run_count,
                        struct pc_series_result *result);

#endif
