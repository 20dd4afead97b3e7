/*
 * A way of adding up hits: in the kernel, or in user space. Each is a plugin in the folder `ways`,
 * which only a run with a breakdown loads. This interface is private, so a way must come from the
 * same build as the library.
 *
 * Failures are negative errnos, after giving the reason to host->fail.
 */
#ifndef LIB_BREAKDOWN_WAY_H
#define LIB_BREAKDOWN_WAY_H

#include "lib/base/cpuset.h"
#include "lib/breakdown/description.h"

#include <sys/types.h>

struct pc_histogram;
struct pcollect_wide;

enum { PC_TASK_NAME_SIZE = 16 };

/* Whom and where a hit counts for. Only what the job's `per` names is looked at. */
struct pc_actor {
    int32_t pid, tid; /* as pcollect's own pid namespace numbers them */
    int32_t cpu;
    uint64_t cgroup;              /* the kernel's id */
    char comm[PC_TASK_NAME_SIZE]; /* padded with NULs; unless it is a key, only from the rings */
};

/* What an operand gave. */
struct pc_key_value {
    uint64_t number;
    const void *bytes; /* of a text or an array */
    size_t size;
};

/* Where one series is added to. It lasts until the way's `collect` returns. */
struct pc_cell {
    struct pcollect_wide *count;    /* the hits or the sum; NULL with a histogram */
    struct pc_histogram *histogram; /* or NULL */
    /* A cgroup may lie in several that have series. Add the same to each of these, which last only
     * until the next `find`. */
    const struct pc_cell *more;
    size_t more_count;
};

/* What a way gives its results to. */
struct pc_results {
    /* `keys` has a value for each of the breakdown's. Past max_series, the cell is that of (other).
     * False if memory ran out, which has then been reported. */
    bool (*find)(struct pc_results *results, const struct pc_actor *actor,
                 const struct pc_key_value *keys, struct pc_cell *cell);
    /* Hits have been missed since the last `collect`. The reason is copied. */
    void (*gap)(struct pc_results *results, const char *reason);
    /* These two are for a way that is given the hits. The first describes a thread that is not
     * running, but for its cgroup, and is false if that is outside a target of tasks. The second
     * gives the cgroup that a thread is in just now, or 0 if it has gone. */
    bool (*identify)(struct pc_results *results, pid_t tid, struct pc_actor *actor);
    uint64_t (*cgroup_of)(struct pc_results *results, pid_t tid);
    /* Whether a cgroup is in a target of cgroups. */
    bool (*covers)(struct pc_results *results, uint64_t cgroup);
    /* Ways add to these. Unfinished are the starts that were dropped, and in the last `collect`
     * those still open; a cancelled one is not. */
    uint64_t unfinished, unstarted;
};

enum pc_job_target { PC_JOB_SYSTEM, PC_JOB_TASKS, PC_JOB_CGROUPS };

/* One breakdown on one group's target. It outlasts the way's state. */
struct pc_job {
    const struct pc_breakdown *breakdown;
    enum pc_job_target target;
    unsigned per;                 /* enum pcollect_per; every key of a place implies the CPU */
    const struct pc_cpuset *cpus; /* on which hits count and spans may end; NULL: all */
    struct pc_results *results;   /* to be used from the engine's thread only */
    bool from_exec;               /* the target is the command */
    bool insists;                 /* the config asks for this way by name */
    bool is_trial;    /* it will only be destroyed, so nothing that is slow to close is opened */
    size_t job_count; /* in the group */
};

/* One part of a target. */
struct pc_job_subject {
    pid_t tid;      /* a thread; 0 for the one that calls; -1 for the system */
    bool inherit;   /* with the threads and children that it starts from now on */
    bool from_exec; /* not the thread itself, but each of its children from their exec on */
};

/* One record of a tap, in the order of time. */
struct pc_hit {
    size_t tap;
    uint64_t time_ns;
    int32_t pid, tid;      /* of the running task */
    const char *comm;      /* its name, if an operand needs that */
    struct pc_actor actor; /* as which it counts */
    bool in_target;        /* that task is */
    bool is_32_bit;
    const void *raw;
    size_t raw_size;
};

struct pcollect_way {
    const char *version; /* the library's, as pcollect_version() gives it */
    /* All that can be refused is tried here, and nothing is counted yet. -ENOTSUP, -EACCES or
     * -ENODEV say that this way cannot do this job, and the reason completes "... because ". */
    int (*create)(const struct pcollect_host *host, const struct pc_job *job, void **state);
    void (*destroy)(void *state);
    /* Gives `results` all that was added up since the last call. With `last`, at a pause or at the
     * end, it first turns itself off and drops the open starts. */
    void (*collect)(void *state, struct pc_results *results, bool last);

    /* ---- For a way that listens by itself. The core then opens none of the taps. ---- */

    /* For each thread of a target of tasks, and once for the system. Not for cgroups. */
    int (*watch)(void *state, const struct pc_job_subject *subject);
    int (*turn)(void *state, bool on); /* it starts off; turning it off drops the open starts */

    /* ---- For a way that is given the hits, which the core takes from rings ---- */

    void (*hit)(void *state, struct pc_results *results, const struct pc_hit *hit);
    void (*thread_gone)(void *state, pid_t tid);
    void (*hits_lost)(void *state, uint64_t until_ns);
};

#endif
