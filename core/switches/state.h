/*
 * What the files of this folder share.
 *
 * A *cut* is a moment at which a CPU may begin to count for someone else: a switch, a rename, or a
 * move to another cgroup. A *slice* is the time between two cuts. A *lane* is one kernel group on
 * one CPU, with a *cutter* added for each kind of cut: an event that samples the group's values.
 */
#ifndef CORE_SWITCHES_STATE_H
#define CORE_SWITCHES_STATE_H

#include "core/identity/identity.h"
#include "core/ring/drain.h"
#include "lib/recording/tracefmt.h"

enum pc_cut { PC_CUT_SWITCH, PC_CUT_RENAME, PC_CUT_MOVE, PC_CUTS };

/* For a cgroup that is not known. The kernel's ids start at 1. */
enum { PC_SOME_CGROUP = 0 };

struct pc_cutter {
    struct pc_feed feed;  /* its fd is -1 if it is not open */
    struct pc_lane *lane; /* NULL for a CPU's probe */
    enum pc_cut cut;
};

enum pc_member_kind {
    PC_MEMBER_PLAIN,
    PC_MEMBER_SWITCHES, /* counts what the cutter does, but perhaps only after its sample */
    PC_MEMBER_LATE      /* the kernel counts a task's leaving only after the sample */
};

struct pc_lane_member {
    const struct pc_event *event;
    enum pc_member_kind kind;
    uint64_t step; /* in the slice that is being credited */
};

struct pc_lane {
    struct pc_cpu_lanes *cpu;
    struct pc_instance *instance; /* NULL: it has no members, and only shows the cuts */
    int leader;
    uint64_t leader_id; /* the kernel's */
    struct pc_cutter cutters[PC_CUTS];
    size_t value_count; /* the members', then the cutters' */
    bool on, was_on;
    bool hardware;  /* it may be without counters at a cut, and then gives no sample */
    bool missed;    /* that has happened since its last sample */
    bool lost;      /* its ring has lost records since then */
    bool dissolved; /* its CPU went offline */
    bool waiting;   /* `read` is newer than `last`, and nothing has told yet whose that is */
    uint64_t cut, since_ns;            /* the latest that it has been credited up to */
    struct pc_group_read *last, *read; /* its values then, and at the end of the interval */
    struct pc_group_read *sampled;     /* those of the sample that is being taken */
    size_t member_count;
    struct pc_lane_member members[]; /* those that are open */
};

/* What sets one set of series apart from another. Keys that are not in use are zero. */
struct pc_owner_key {
    uint64_t cgroup;
    pid_t thread, process;
    char comm[PC_COMM_SIZE];
    int cpu, has_comm;
};

/* Whom a slice counts for. */
struct pc_owner {
    bool in_target;
    struct pc_owner_key key;
    char name[PC_COMM_SIZE];    /* for the row of a thread or process */
    struct pc_owner_cell *cell; /* its series, or NULL until they are needed */
};

/* Where a task changed its name or cgroup within a slice, at a moment that no cut shows. */
struct pc_doubt {
    const char *reason; /* NULL: there is none */
    struct pc_owner before, after;
    bool before_is_known;
};

struct pc_cpu_lanes {
    int cpu;
    PC_VECTOR(struct pc_lane *) lanes;
    struct pc_cutter probe; /* tells who is running now */
    bool probing;
    uint64_t cut, cut_ns; /* the number and time of the latest */
    enum pc_cut cut_kind;
    pid_t cut_tid;
    bool probed;   /* since then */
    pid_t newborn; /* the thread whose first slice that was, if not in its parent's cgroup; or 0 */
    pid_t exited;  /* the thread whose exit record came in this slice, or 0 */
    struct pc_owner owner,
        previous; /* of the slice that the latest cut ended, and the one before */
    struct pc_doubt doubt;
};

struct pc_move {
    uint64_t cgroup, time_ns;
};

enum { PC_REMEMBERED_MOVES = 64 };

struct pc_switches {
    struct pc_consumer consumer; /* first, so that it leads back here */
    struct pc_collection *collection;
    const struct pc_plan *plan;
    struct pc_series_table *table;
    struct pc_rings rings;
    struct pc_identity identity;
    PC_VECTOR(struct pc_cpu_lanes *) cpus; /* by number; NULL where there has been no lane */
    const struct pc_subject *subject;
    bool by_cgroup, started, settled_for_pause, has_idle_rows;
    bool multiplexed; /* some lane has been without counters since the timer last fired */
    struct pc_timer timer;
    uint64_t interval_started_ns;
    const char **next_gaps; /* by quantity: the reason of one that reaches into the next interval */

    /* The tracepoints of the cuts; an id of 0 for one that is not needed or cannot be had. */
    struct pc_arena arena;
    uint64_t tracepoints[PC_CUTS];
    const struct pc_trace_field *moved_task, *moved_into;

    struct pc_move moves[PC_REMEMBERED_MOVES]; /* the latest, in a circle */
    size_t move_count;
    uint64_t forgotten_ns; /* moves up to this time may not be among them */

    struct pc_map cells;
    struct pc_arena cell_arena;
    size_t cell_bytes;
    uint64_t removals; /* of series and cgroups, when the cells were last emptied */
    PC_VECTOR(struct pc_series *) unscaled;
};

struct pc_times {
    uint64_t enabled_ns, running_ns;
};

/* ---- lanes.c. Failures are negative errnos. ---- */

/* An attr with no period yet, for a cutter or a probe. */
struct perf_event_attr pc_switch_cutter_attr(bool by_cgroup);
/* Reads the format of a cut's tracepoint. */
int pc_cut_format(struct pc_sysfs *sysfs, enum pc_cut cut, struct pc_arena *arena,
                  struct pc_trace_format *format);
int pc_lanes_find_tracepoints(struct pc_switches *switches);
int pc_lane_open(struct pc_switches *switches, struct pc_instance *instance);
int pc_lane_turn_on(struct pc_switches *switches, struct pc_lane *lane);
void pc_lane_close(struct pc_switches *switches, struct pc_lane *lane);
/* Has moves between cgroups reported from the CPUs on which nothing is counted, too. */
int pc_lanes_listen_elsewhere(struct pc_switches *switches);
void pc_lanes_free(struct pc_switches *switches);

/* ---- owners.c ---- */

/* Sets the CPU's owner and doubt for the slice that a sample ends, or that a probe finds going on.
 */
void pc_find_owner(struct pc_switches *switches, struct pc_cpu_lanes *cpu,
                   const struct pc_cutter *cutter, const struct pc_sample_start *sample);
/* The owner of what cannot be traced to a task. */
struct pc_owner pc_unknown_owner(const struct pc_switches *switches, int cpu);
/* After the identity has taken the record, and returned that task. */
void pc_owners_take_news(struct pc_switches *switches, struct pc_cpu_lanes *cpu,
                         const struct perf_event_header *record, struct pc_task *task);

/* ---- slices.c ---- */

void pc_switches_drain(struct pc_switches *switches);
/* Credits to the unknown owner what the lane has counted up to `now`, and reports the gap. */
void pc_lane_give_up(struct pc_switches *switches, struct pc_lane *lane,
                     const struct pc_group_read *now, const char *reason);

/* ---- settle.c ---- */

/* Credits all that has been counted until now. */
void pc_switches_settle(struct pc_switches *switches);

/* ---- cells.c ---- */

/* Adds the members' steps to the owner's series. Late members are left to the next function. */
void pc_credit(struct pc_switches *switches, struct pc_owner *owner, const struct pc_lane *lane,
               struct pc_times times);
void pc_credit_late(struct pc_switches *switches, struct pc_owner *owner,
                    const struct pc_lane_member *member);
/* Marks the owner's series of that event as partial. */
void pc_mark_owner(struct pc_switches *switches, struct pc_owner *owner,
                   const struct pc_event *event, const char *reason);
/* Gives a thread or cgroup its series before it has counted anything. */
void pc_show_idle(struct pc_switches *switches, struct pc_origin origin);
/* Makes up for the time in which the interval's series were without counters. */
void pc_owner_cells_scale(struct pc_switches *switches);
/* Forgets the cells if they are many, or if what they point to may have gone. */
void pc_owner_cells_refresh(struct pc_switches *switches);
void pc_owner_cells_free(struct pc_switches *switches);

#endif
