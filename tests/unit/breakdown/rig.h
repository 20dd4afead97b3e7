/* Puts made-up hits through the adder of a config's first event, and tells what became of them. */
#ifndef TESTS_UNIT_BREAKDOWN_RIG_H
#define TESTS_UNIT_BREAKDOWN_RIG_H

#include "lib/breakdown/adder.h"
#include "tests/unit/config/checks.h"

struct rig {
    struct pc_results results; /* first, so that they lead back here */
    struct pc_settings settings;
    struct pc_arena arena;
    struct pc_job job;
    struct pc_adder adder;
    struct pcollect_error error;
    PC_VECTOR(struct rig_series *) series;
    const char *gap; /* the latest */
    size_t gaps;
};

/* `keys` follow "[group]\nevents = x\n". `formats` has the fields of each tap, as "TYPE
 * NAME:OFFSET:SIZE" with a "-" at the end of a signed one, and ";" between them. Each is a part of
 * the recipe. */
int rig_compile(struct rig *rig, const char *keys, const char *const *formats);
void rig_free(struct rig *rig);

/* The raw data is 8 bytes that hold the thread's id, and then the words. */
void rig_hit(struct rig *rig, size_t tap, uint64_t time_ns, pid_t tid, const uint64_t *words,
             size_t count);

#define HIT(rig, tap, time_ns, tid, ...)                                                           \
    rig_hit(rig, tap, time_ns, tid, (const uint64_t[]){__VA_ARGS__},                               \
            sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

/* Ends the run. Each series is "THREAD KEY...=COUNT", or with a histogram "...=COUNT/SUM/MIN/MAX",
 * in the order of their first hits and separated by "; ". */
const char *rig_results(struct rig *rig);

#endif
