/*
 * What the files of this folder share.
 *
 * Each sampler has a ring on every CPU. The kernel names each descriptor by an id of its own, and
 * cgroups, threads and CPUs bring new ones at any time, which perf.data cannot declare. So records
 * are copied out of the rings, and get the one id of their event on the way.
 */
#ifndef CORE_SAMPLE_STATE_H
#define CORE_SAMPLE_STATE_H

#include "core/collection/pauses.h"
#include "core/ring/rings.h"
#include "core/sample/namespaces.h"
#include "core/sample/sampler.h"
#include "core/sample/waits.h"
#include "lib/recording/last_values.h"
#include "lib/recording/ledger.h"

#include <pcollect/recording.h>

/* Sums over all of an event's descriptors, past and present. */
struct pc_event_count {
    uint64_t counted; /* by the kernel, when each was last read */
    uint64_t marked;  /* `counted` at a moment whose samples have all been drained since */
    uint64_t samples, lost;
    uint64_t weight, largest_period; /* of samples that have periods of their own */
    uint64_t left_out;           /* the weight of those that are not the target's, such as ours */
    uint64_t unfinished_periods; /* one for each CPU and cgroup on which it has counted */
    uint64_t noted, noted_unsampled;
    double wanted_ns, running_ns; /* how long it should have had a counter, and had one */
    bool starved;                 /* that has been made a gap */
};

struct pc_sampled_event {
    uint64_t id;        /* the first in the capture; 0 until the sampler has started */
    size_t id_count;    /* with `carried`, one for each CPU; otherwise 1 */
    union pc_attr attr; /* as it was last opened; zero before that */
    bool set_off_by_us; /* this process sets it off by writing its outputs */
    bool rewritten;     /* its samples carry values or a stack copy */
    bool carried;       /* its leader's samples carry its values */
    uint64_t *totals;   /* with `carried`: for each id, the sum over all descriptors and threads */
    size_t period_word; /* where its samples have their period; 0 if that is the attr's */
    struct pc_event_count count;
    const char *throttled_reason;
    bool paused;
    uint64_t edge_ns; /* since when it has or has not been paused; 0 if it never was */
};

/* Records are drained before each change, so none is older than the change before the last. */
static inline bool pc_was_paused_at(const struct pc_sampled_event *event, uint64_t time_ns)
{
    return event->paused == (time_ns >= event->edge_ns);
}

struct pc_sampler_feed {
    struct pc_feed base;
    bool on_task;
    bool of_form; /* not of the event as it was planned */
    /* A task's descriptors all see the same time pass, but each runs only on its own CPU. This is
     * how many there are, or 0 if they leave CPUs out. It is 1 for a whole CPU or a cgroup. */
    size_t sharing_time;
    uint64_t throttled_ns; /* when it last was */
    uint64_t paused_ns;    /* of a clock: what throttling has added to its current period */
    struct pc_sampled_event *event;    /* NULL for a tracker, whose descriptor is ours to close */
    bool hears_wakeups;                /* see wakeups.c; otherwise it is like a tracker */
    struct pc_last_values last_values; /* with event->carried */
};

/* One or more gaps with the same reason that are close together. */
struct pc_sampler_gap {
    const char *reason;
    uint64_t number; /* 0 until it has been noted */
    uint64_t start_ns, end_ns;
    size_t lasting; /* how many of them have not ended */
    bool changed;   /* since it was last noted */
    uint64_t note_again_ns;
};

struct pc_sampler_gaps {
    PC_VECTOR(struct pc_sampler_gap) recent; /* those that may still grow, or are to be noted */
    struct pc_sampler_gap unkept;            /* the last for which there was no memory */
    struct pc_map begun;                     /* the account's that last */
    struct pc_begun_gap *spare;
    bool *told_absent; /* like the plan's quantities */
};

struct pc_sampled_cgroups {
    struct pc_hierarchy *hierarchy; /* NULL until it is needed */
    struct pc_map named;            /* the ids whose paths have been delivered, or not found */
    struct pc_arena arena;
    uint64_t recent_id; /* one of those */
    uint64_t walked_ns, forget_ns;
};

struct pc_sampler {
    struct pc_consumer consumer; /* first, so that it leads back here */
    const struct pc_plan *plan;
    const struct pc_findings *findings;
    const struct pc_collection *collection;
    struct pc_context *context;
    struct pc_live_capture *live; /* while it is being drained */
    struct pc_arena arena;
    struct pc_sampled_event *events; /* like the plan's */

    bool copies_stacks; /* some event has DWARF stacks */
    uint64_t highest_frequency;
    uint16_t stack_limit;                    /* 0 until it is needed */
    bool probed, has_build_ids, has_cgroups; /* what the kernel can do */

    struct pc_rings rings; /* a ring's state is the feed of its CPU's tracker, or NULL */
    struct pc_map tracked; /* the (thread, CPU) pairs that have a tracker */
    uint64_t sideband_id;
    struct pc_buffer
        prologue; /* records of what was there at the start, until they are delivered */
    uint64_t loss_reports;
    bool warned_of_loss;

    struct pc_waits waits;
    struct pc_sampled_cgroups cgroups;
    struct pc_sampler_gaps gaps;
    uint64_t started_ns;
    uint64_t enabled_ns, stopped_ns; /* its last instance, and its first; 0 while it runs */
    uint64_t crowded_ns;             /* since when a ring was last filling up */
    bool lacks_trackers;
};

struct pc_live_capture {
    struct pc_context *context;
    const struct pc_sink *sink;
    PC_VECTOR(struct pc_sampler *) samplers;
    struct pcollect_capture *capture;
    struct pc_arena arena;     /* of the capture, until the sink has been given it */
    struct pc_arena announced; /* of the one that it has */
    bool pending;
    uint64_t last_id, revision;
    struct pc_buffer staging;
    struct pc_timer timer;
    unsigned rounds_owed;
    pid_t pid, tid;
    struct pc_namespace_view view;

    struct pc_ledger ledger; /* of all notes so far */
    struct pc_buffer note;
    uint64_t last_gap_number;
    uint64_t started_ns, drained_ns;
    uint64_t paused_ns;     /* since when all samplers have been paused, or 0 */
    uint64_t next_count_ns; /* when the events are to be read again */
    uint64_t count_took_ns; /* the CPU time that that took last */
    int step_fd;            /* wakes us when the wall clock is set, or -1 */
};

static inline struct pc_sampler *pc_sampler_of_ring(const struct pc_ring *ring)
{
    return ring->rings->context;
}

/* perf finds a file's unwind tables through the map that holds them, which is not executable. */
static inline bool pc_sampler_wants_data_maps(const struct pc_sampler *sampler)
{
    return sampler->copies_stacks;
}

/* ---- shape.c ---- */

bool pc_plan_copies_stacks(const struct pc_plan *plan);

/* Adds what sampling needs to the attr that is about to be opened, read_format included. */
void pc_sampler_shape(struct pc_sampler *sampler, const struct pc_event *event, bool leader,
                      struct perf_event_attr *attr);
struct perf_event_attr pc_sampler_tracker_attr(struct pc_sampler *sampler);
/* Does it do a tracker's work beside its own? */
bool pc_event_tracks(const struct pc_sampler *sampler, const struct pc_event *event);
/* Reads the kernel's limit on frequencies, and warns if that is newly too low. */
void pc_sampler_follow_rate_limit(struct pc_sampler *sampler);
void pc_sampler_warn_of_short_periods(const struct pc_sampler *sampler);
bool pc_sampler_sees_kernel(const struct pc_sampler *sampler);
/* Roughly what one CPU gives in a second, or 0 if that cannot be known. */
uint64_t pc_sampler_byte_rate(struct pc_sampler *sampler);

/* ---- sampler.c ---- */

int pc_sampler_add_feed(struct pc_ring *ring, int fd, struct pc_sampled_event *event,
                        struct pc_sampler_feed **feed);
void pc_sampler_remove_feed(struct pc_ring *ring, struct pc_sampler_feed *feed);

/* ---- pauses.c ---- */

/* In each drain: finds out whether all samplers have been paused since the last. A pause is noted
 * when it ends, or with `final`, as far as it has come. */
void pc_live_capture_follow_pauses(struct pc_live_capture *live, bool final);

/* These two are as in the seam. */
void pc_sampler_pause(struct pc_sampler *sampler, const bool *chosen, bool paused);
bool pc_sampler_runs_in_pause(const struct pc_sampler *sampler, const struct pc_instance *instance);

/* ---- trackers.c ---- */

/* Sees to it that the maps and names of what an instance on this thread samples are reported. */
int pc_trackers_cover(struct pc_sampler *sampler, pid_t tid, const struct pc_instance *instance,
                      struct pcollect_error *error);

/* Once the events are open: on each online CPU that it has left without one, as they do while no
 * cgroup matches yet. */
int pc_trackers_cover_rest(struct pc_sampler *sampler);

/* After CPUs have come online, with the topology up to date. */
void pc_trackers_follow_cpus(struct pc_sampler *sampler);
/* The trackers and ring owners, for a target of that many threads. */
size_t pc_sampler_descriptors(const struct pc_sampler *sampler, size_t tasks);

/* ---- drain.c ---- */

void pc_sampler_drain(struct pc_ring *ring);
/* Reads all its descriptors. With `final` they have been disabled, and no more will come. */
void pc_sampler_read_ring(struct pc_ring *ring, bool final);
/* Reads one, which also brings its event's count up to date. */
void pc_sampler_report_losses(struct pc_ring *ring, struct pc_sampler_feed *feed);

/* ---- wakeups.c ---- */

/* If the kernel refuses, it warns. After CPUs have changed, open `anew`: the events of one that has
 * been away stay dead. */
void pc_wakeups_listen(struct pc_sampler *sampler, bool anew);
void pc_wakeups_take(struct pc_sampler *sampler, const struct perf_event_header *sample);

/* ---- cgroups.c ---- */

/* Delivers the path of a cgroup in which the thread was sampled, unless that has been done. */
void pc_sampler_name_cgroup(struct pc_sampler *sampler, uint64_t id, pid_t tid);
/* The kernel has given its path. */
void pc_sampler_know_cgroup(struct pc_sampler *sampler, uint64_t id);
/* The id of the one that a thread is in now, which gets named; or 0. */
uint64_t pc_sampler_cgroup_of(struct pc_sampler *sampler, pid_t tid);
void pc_sampler_age_cgroups(struct pc_sampler *sampler, uint64_t now_ns);
void pc_sampler_forget_cgroups(struct pc_sampler *sampler);

/* ---- gaps.c ---- */

void pc_sampler_take_gap(struct pc_sampler *sampler, const struct pc_gap *gap);
/* A gap that only the sampler knows of. With an end of 0 it lasts until it is ended. Reasons are
 * told apart by their address, and must last as long as the sampler. */
void pc_sampler_gap(struct pc_sampler *sampler, const char *reason, uint64_t start_ns,
                    uint64_t end_ns);
void pc_sampler_end_gap(struct pc_sampler *sampler, const char *reason, uint64_t end_ns);
/* Makes a gap of each event that the group has had to do without since the last call. */
void pc_sampler_find_absent_events(struct pc_sampler *sampler);
void pc_sampler_note_gaps(struct pc_sampler *sampler, uint64_t now_ns, bool final);
void pc_sampler_free_gaps(struct pc_sampler *sampler);

/* ---- counts.c ---- */

/* Adds to its event's count, and returns how many more records it has lost. */
uint64_t pc_sampler_read_feed(struct pc_sampler_feed *feed);
/* Read the descriptors, mark, drain and then note: all that was counted is then in the samples. */
void pc_sampler_mark_counts(struct pc_sampler *sampler);
void pc_sampler_note_counts(struct pc_sampler *sampler, uint64_t now_ns, bool final);

/* ---- wall_clock.c ---- */

/* Sets wall_ns and clock_ns to now, and returns by how much they may be apart. */
uint64_t pc_capture_anchor_clock(struct pcollect_capture *capture);
void pc_wall_clock_watch(struct pc_live_capture *live);
void pc_wall_clock_unwatch(struct pc_live_capture *live);
/* Notes a step, if there has been one. */
void pc_wall_clock_follow(struct pc_live_capture *live);

/* ---- live_capture.c ---- */

/* Hands it to the sink, as the sampler's or, if that is NULL, as everyone's. */
void pc_live_capture_note(struct pc_live_capture *live, const struct pc_sampler *sampler,
                          const struct pcollect_note *note);
/* Gives the sink the capture and the prologues, unless it has them. */
void pc_live_capture_announce(struct pc_live_capture *live);
/* Hands the staged records to the sink. */
void pc_sampler_deliver(struct pc_sampler *sampler);
/* The same for those of another buffer, which is emptied. */
void pc_sampler_deliver_from(struct pc_sampler *sampler, struct pc_buffer *buffer);
void pc_live_capture_forget(struct pc_live_capture *live, struct pc_sampler *sampler);

/* ---- capture.c, facts.c and prologue.c: 0 or a negative errno ---- */

/* Both fill live->capture, the machine first. */
int pc_capture_describe_machine(struct pc_live_capture *live, const struct pc_settings *settings);
int pc_capture_describe_events(struct pc_live_capture *live);

/* `restarted` says that the run was under way, so that the target may have children by now. */
int pc_sampler_write_prologue(struct pc_sampler *sampler, bool restarted);

#endif
