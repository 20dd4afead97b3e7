/* A subject is one thing that is watched. An instance is one batch, opened on it for one CPU. */
#ifndef CORE_OPEN_INSTANCE_H
#define CORE_OPEN_INSTANCE_H

#include "core/open/event.h"
#include "core/series/series.h"

struct pc_member {
    struct pc_counter *counter;
    struct pc_row *row;
    struct pc_series *series;
    uint64_t value; /* at the last read */
    bool gauge;
};

struct pc_instance {
    size_t batch;
    int cpu;
    bool open;
    bool ended;       /* its CPU went offline, after which it counts no more */
    bool interrupted; /* the next counts cover only part of their time */
    bool missed;      /* while it is closed, events go uncounted */
    bool tainted;     /* it no longer counts its subject alone */
    int leader, reference;
    void *device;
    struct pc_direct *direct;        /* for a thread that measures itself, or NULL */
    uint64_t enabled_ns, running_ns; /* at the last read */
    uint64_t multiplexed_ns;         /* or, if it is pinned, stopped; by the reference */
    uint64_t starved_ns;             /* since it last had counters */
    size_t count, open_count;
    int *fds; /* like the members; -1 for one that is not open */
    struct pc_member members[];
};

/* One event of a task, over all kinds of core. */
struct pc_pool {
    struct pc_series *series;
    uint64_t value, new_running_ns;  /* since it was last settled */
    uint64_t enabled_ns, running_ns; /* the least, and the sum, of its counters' */
    uint64_t multiplexed_ns;
};

struct pc_subject {
    enum pc_home home;
    struct pc_site site; /* less the CPU, and a cgroup's descriptor */
    char *directory;     /* a cgroup's, or NULL */
    const char *cgroup;  /* the end of `directory`: the path within the hierarchy */
    bool incomplete;     /* part of it is not watched, and cannot be */
    size_t index;        /* in its collection */
    PC_VECTOR(struct pc_instance *) instances;
    struct pc_pool *pools; /* by event, if a batch is pooled */
};

/* Gives a thread's name to the rows that are its own. */
void pc_subject_name(struct pc_subject *subject, const char comm[PC_COMM_SIZE]);

/* A closed instance whose members are tied to their series. Failures are negative errnos. */
int pc_instance_new(struct pc_instance **made, struct pc_table *table,
                    const struct pc_subject *subject, size_t batch_index, int cpu);
void pc_instance_free(struct pc_instance *instance, struct pc_table *table);

/* Opens it disabled. `site` is the subject's. The codes are those of pc_open_counter, with the
 * event's place in the message. A counter that the group can do without is left out. */
int pc_instance_open(struct pc_instance *instance, struct pc_plan *plan, struct pc_sampler *sampler,
                     const struct pc_subject *subject, struct pc_site site,
                     struct pcollect_error *error);
int pc_instance_switch(struct pc_instance *instance, bool on);
void pc_instance_close(struct pc_instance *instance, struct pc_plan *plan,
                       struct pc_sampler *sampler, const struct pc_subject *subject);

#endif
