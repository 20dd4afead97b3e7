/*
 * Whom a record is about: its task's process and name at that time, its cgroup, and whether it is
 * in the group's target. For methods that take records from rings in time order.
 *
 * Trackers, which are dummy events in the same rings, report forks, exits, names and new cgroups.
 * The series of threads, processes and cgroups that have ended are retired from here.
 */
#ifndef CORE_IDENTITY_IDENTITY_H
#define CORE_IDENTITY_IDENTITY_H

#include "core/collection/collection.h"
#include "core/identity/cgroup_index.h"
#include "core/ring/rings.h"
#include "core/series/series.h"
#include "lib/recording/tasks.h"

/* Names for what has none. */
#define PC_UNKNOWN_NAME "(unknown)"
#define PC_EXITED_NAME "(exited)" /* a task's last moments, after the kernel has freed its ids */

/* For a target of tasks. */
enum pc_membership { PC_TASK_OUTSIDE, PC_TASK_AWAITS_EXEC, PC_TASK_INSIDE };

struct pc_task_facts {
    enum pc_membership membership;
    pid_t parent;                /* the thread that started it, or 0 */
    uint64_t cgroup;             /* for the user to keep up: children start with their parent's */
    bool maybe_moved;            /* likewise */
    uint64_t seen_ns, moving_ns; /* the user's: since when it is known to be there, or leaving */
    uint64_t born_in;         /* the user's: its parent's cgroup, if it was first seen in another */
    bool first_slice_counted; /* the user's */
    uint64_t reused_in;  /* the interval, from 1, in which it got the number of a task that ended */
    uint64_t renamed_ns; /* or 0; the two below are from before that */
    char earlier_name[PC_COMM_SIZE];
    enum pc_membership earlier_membership;
};

/* It lasts until the next record is taken, or the interval ends. */
struct pc_task {
    struct pc_thread thread;
    struct pc_task_facts facts;
};

struct pc_tracker {
    struct pc_feed feed;
    struct pc_ring *ring;
    pid_t task; /* as in its site */
};

struct pc_identity {
    struct pc_collection *collection;
    const struct pc_plan *plan;
    struct pc_series_table *table;
    struct pc_rings *rings;
    struct pc_task_tree tasks;
    struct pc_cgroup_index cgroups;
    PC_VECTOR(struct pc_tracker *) trackers;
    struct pc_cpuset present_cpus; /* empty unless the trackers are on tasks */
    bool on_cpus;                  /* the trackers hear every task, and not just the target's */
    bool picks_tasks;              /* so the target's have to be told from the others */
    bool started, in_first_namespace, has_proc;
    bool stale;        /* trackers' records have been lost in this interval */
    bool lost_members; /* and with them, for good, the knowledge of who is in the target */
    bool blind;        /* some CPU has no tracker */
    bool needs_names;  /* so those of the tasks that are there at the start are read then */
    bool keeps_ended;  /* tasks that have ended stay known until pc_identity_forget_ended */
    uint64_t latest_end_ns, interval_started_ns;
    struct pc_map ended; /* the threads and processes that have ended in this interval */
    PC_VECTOR(pid_t) ended_list;
    struct pc_arena ended_arena;
    uint64_t removals; /* grows when cgroups are freed */
};

/* Opens nothing. It must not move. pc_identity_free accepts a zeroed one. */
void pc_identity_init(struct pc_identity *identity, struct pc_collection *collection,
                      struct pc_series_table *table, struct pc_rings *rings);
void pc_identity_free(struct pc_identity *identity);

/* ---- trackers.c. Use one of the first two. Each opens the rings too. ---- */

/* A tracker on each online CPU, unless that has been done. */
int pc_identity_watch_cpus(struct pc_identity *identity, struct pcollect_error *error);
/* A tracker on the site's task for each CPU. -ESRCH if it has gone. */
int pc_identity_watch_task(struct pc_identity *identity, struct pc_site site,
                           struct pcollect_error *error);
void pc_identity_unwatch_task(struct pc_identity *identity, pid_t task);
/* After CPUs have come or gone, and after a drain. */
void pc_identity_follow_cpus(struct pc_identity *identity);
/* From the reader's `crowded`. */
void pc_identity_check_losses(struct pc_identity *identity, const struct pc_ring *ring,
                              bool damaged);

/* ---- survey.c ---- */

/* Learns what is there already, unless it has. Call it before the first drain, on the thread that
 * will start a command. 0 or a negative errno. */
int pc_identity_start(struct pc_identity *identity);
/* After the interval's last drain. Reports the gap if records were lost, and makes up for them. */
void pc_identity_end_interval(struct pc_identity *identity);

/* ---- identity.c ---- */

/* Takes any record that is not a sample. Returns the task that it names, starts or ends, if that is
 * of interest, and else NULL. */
struct pc_task *pc_identity_take(struct pc_identity *identity,
                                 const struct perf_event_header *record, uint64_t time_ns);

/* All but the latest, which may still have hits. */
static inline void pc_identity_forget_ended(struct pc_identity *identity)
{
    pc_task_tree_forget_ended(&identity->tasks, identity->latest_end_ns);
}

/* NULL for a thread that has no number, that cannot be in a target of tasks, or without memory. */
struct pc_task *pc_identity_task(struct pc_identity *identity, pid_t pid, pid_t tid);
/* Likewise, but never adds one. */
static inline struct pc_task *pc_identity_known_task(const struct pc_identity *identity, pid_t tid)
{
    return tid > 0 ? pc_map_get(&identity->tasks.threads, &tid, sizeof(tid)) : NULL;
}

/* Of a target of cgroups this says nothing: ask pc_cgroup_index_find. `task` may be NULL. */
static inline bool pc_identity_in_target(const struct pc_identity *identity,
                                         const struct pc_task *task)
{
    return !identity->picks_tasks || (task && task->facts.membership == PC_TASK_INSIDE);
}

/* Sets the origin's thread, process and comm, as far as `per` has them. `task` is what
 * pc_identity_task gave for `tid`. The name lasts as long as the task, and is padded with NULs to
 * PC_COMM_SIZE. */
void pc_identity_describe(struct pc_identity *identity, struct pc_task *task, pid_t tid,
                          struct pc_origin *origin);

/* The thread's own name, whatever `per` has. It lasts and is padded likewise. */
const char *pc_identity_name(struct pc_identity *identity, struct pc_task *task, pid_t tid);

/* For the keys of a task that has ended, when its series have been added to since. */
void pc_identity_recall_end(struct pc_identity *identity, pid_t thread, pid_t process);

/* For survey.c. Ends a thread as its exit record would. */
void pc_identity_end_task(struct pc_identity *identity, struct pc_task *task, uint64_t time_ns);
/* Likewise. Takes its name from /proc, and returns false if that does not have it. */
bool pc_identity_look_up_name(struct pc_identity *identity, struct pc_task *task);

#endif
