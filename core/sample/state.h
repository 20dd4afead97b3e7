/*
 * What the files of this folder share.
 *
 * Each sampler has a ring on every CPU. The kernel names each descriptor by an id of its own, and
 * cgroups, threads and CPUs bring new ones at any time, which perf.data cannot declare. So records
 * are copied out of the rings, and get the one id of their counter on the way.
 */
#ifndef CORE_SAMPLE_STATE_H
#define CORE_SAMPLE_STATE_H

#include "core/sample/sampler.h"
#include "lib/recording/last_values.h"

#include <pcollect/recording.h>

struct pc_sampled_counter {
    const struct pc_counter *counter;
    uint64_t id;        /* the first in the capture; 0 until the sampler has started */
    size_t id_count;    /* with `read`, one for each CPU; otherwise 1 */
    union pc_attr attr; /* as it was last opened; zero before that */
    bool ours;          /* this process sets it off by writing its outputs */
    bool rewritten;     /* its samples carry values or a stack copy */
    bool read;          /* its leader's samples carry its values */
    uint64_t *totals;   /* with `read`: for each id, the sum over all descriptors and threads */
};

/* One descriptor that writes into a ring. */
struct pc_feed {
    uint64_t kernel_id;
    int fd;
    bool on_task;
    struct pc_sampled_counter *counter; /* NULL for a tracker, whose descriptor is ours to close */
    uint64_t lost;                      /* as far as it has been reported */
    struct pc_last_values last_values;  /* with counter->read */
    size_t place;                       /* in its ring's list */
};

struct pc_ring {
    struct pc_sampler *sampler;
    int cpu, fd;
    struct perf_event_mmap_page *page; /* or NULL */
    size_t size;                       /* of the data, a power of two */
    PC_VECTOR(struct pc_feed *) feeds;
    struct pc_feed *cpu_tracker;
    bool crowded; /* its latest records came with a notice of loss, or left little room */
};

struct pc_sampler {
    struct pc_plan *plan;
    struct pc_context *context;
    struct pc_sampling *sampling; /* while it is being drained */
    struct pc_arena arena;
    struct pc_sampled_counter *counters; /* like the plan's at first */
    size_t counter_count;
    struct pc_map counters_by_address;

    uint64_t highest_frequency;
    size_t ring_size;
    bool probed, counts_losses, has_build_ids; /* what the kernel can do */

    PC_VECTOR(struct pc_ring *) rings; /* by CPU; NULL where there is none */
    struct pc_map feeds;               /* by kernel id */
    struct pc_map tracked;             /* the (thread, CPU) pairs that have a tracker */
    uint64_t sideband_id;
    struct pc_buffer
        prologue; /* records of what was there at the start, until they are delivered */
    bool warned_of_loss, warned_of_absence;
};

struct pc_sampling {
    struct pc_context *context;
    struct pc_outputs *outputs;
    PC_VECTOR(struct pc_sampler *) samplers;
    struct pcollect_capture *capture;
    struct pc_arena arena;     /* of the capture, until the outputs have been given it */
    struct pc_arena announced; /* of the one that they have */
    bool pending;
    uint64_t last_id, revision;
    struct pc_buffer staging;
    struct pc_timer timer;
    unsigned rounds_owed;
    pid_t pid, tid;
};

/* perf finds a file's unwind tables through the map that holds them, which is not executable. */
static inline bool pc_sampler_wants_data_maps(const struct pc_sampler *sampler)
{
    return sampler->plan->settings->stack == PC_STACK_DWARF;
}

/* ---- shape.c ---- */

struct pc_sampled_counter *pc_sampler_counter(const struct pc_sampler *sampler,
                                              const struct pc_counter *counter);
/* The attr of a descriptor that only owns a ring, or with `tracks`, reports maps and names. */
void pc_sampler_dummy(struct pc_sampler *sampler, bool tracks, struct perf_event_attr *attr);
/* Does it do a tracker's work beside its own? */
bool pc_counter_tracks(const struct pc_sampler *sampler, const struct pc_counter *counter);
/* Both are about the modifier S, which on any member makes the leader sample for all. */
bool pc_batch_carries_values(const struct pc_batch *batch);
bool pc_sampler_can_inherit_values(struct pc_sampler *sampler);
bool pc_sampler_sees_kernel(const struct pc_sampler *sampler);
/* Roughly what one CPU gives in a second, or 0 if that cannot be known. */
uint64_t pc_sampler_byte_rate(struct pc_sampler *sampler);

/* ---- rings.c ---- */

void pc_rings_choose_size(struct pc_sampler *sampler);
/* Gives every online CPU a ring, and `cpu` too if it is not -1. */
int pc_rings_open(struct pc_sampler *sampler, int cpu, struct pcollect_error *error);
void pc_rings_close(struct pc_sampler *sampler);
int pc_ring_add_feed(struct pc_ring *ring, int fd, struct pc_sampled_counter *counter,
                     struct pc_feed **feed);
void pc_ring_remove_feed(struct pc_ring *ring, struct pc_feed *feed);

/* ---- trackers.c ---- */

/* Sees to it that the maps and names of what `opened` samples are reported. */
int pc_trackers_cover(struct pc_sampler *sampler, const struct pc_sampled_batch *opened,
                      struct pcollect_error *error);

/* Once the events are open: on each online CPU that they have left without one, as they do while no
 * cgroup matches yet. */
int pc_trackers_cover_rest(struct pc_sampler *sampler);

/* ---- drain.c ---- */

void pc_ring_drain(struct pc_ring *ring);
/* Once its events have been disabled. */
void pc_ring_report_last_losses(struct pc_ring *ring);
void pc_feed_report_losses(struct pc_ring *ring, struct pc_feed *feed);

/* ---- sampling.c ---- */

/* Gives the outputs the capture and the prologues, unless they have them. */
void pc_sampling_announce(struct pc_sampling *sampling);
/* Hands the staged records to the sampler's outputs. */
void pc_sampler_deliver(struct pc_sampler *sampler);
void pc_sampling_forget(struct pc_sampling *sampling, struct pc_sampler *sampler);
void pc_ring_ready(void *context, uint32_t events);

/* ---- capture.c, facts.c, kernel_maps.c and processes.c: 0 or a negative errno ---- */

/* Both fill sampling->capture, the machine first. */
int pc_capture_describe_machine(struct pc_sampling *sampling, const struct pc_settings *settings);
int pc_capture_describe_events(struct pc_sampling *sampling);
void pc_capture_follow_clock(struct pcollect_capture *capture);

/* These add to the prologue the maps and names that the kernel will not report, being there
 * already. */
int pc_describe_kernel_maps(struct pc_sampler *sampler);
int pc_describe_processes(struct pc_sampler *sampler, bool restarted);

#endif
