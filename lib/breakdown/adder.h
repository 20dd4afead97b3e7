/* Adds up hits in user space, live or from a recording: it puts each through its tap's rules. */
#ifndef LIB_BREAKDOWN_ADDER_H
#define LIB_BREAKDOWN_ADDER_H

#include "lib/base/vector.h"
#include "lib/breakdown/cells.h"
#include "lib/breakdown/open_spans.h"

/* A finished span that waits to learn the cgroup of its thread. */
struct pc_held_span {
    pid_t tid; /* 0: there is none */
    struct pc_actor actor;
    uint64_t duration_ns;
    struct pc_buffer keys; /* packed */
};

struct pc_adder {
    const struct pc_job *job;
    struct pc_cells cells;
    struct pc_open_spans spans;
    struct pc_buffer packed;
    PC_VECTOR(struct pc_held_span) held; /* by CPU */
    uint64_t lost_until_ns;              /* a start that is older may have lost its end */
};

void pc_adder_init(struct pc_adder *adder, const struct pc_job *job);
void pc_adder_free(struct pc_adder *adder);

/* These are the functions of a way that is given the hits. */
void pc_adder_hit(struct pc_adder *adder, struct pc_results *results, const struct pc_hit *hit);
void pc_adder_thread_gone(struct pc_adder *adder, pid_t tid);
void pc_adder_hits_lost(struct pc_adder *adder, uint64_t until_ns);
void pc_adder_collect(struct pc_adder *adder, struct pc_results *results, bool last);

#endif
