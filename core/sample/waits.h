/*
 * The event `off-cpu`. The kernel takes a sample when a thread leaves its CPU, and writes a switch
 * record when it has one again. The sample is held until then, and goes out with the time between
 * as its period. So whatever reads samples, perf included, needs to know nothing of switches.
 */
#ifndef CORE_SAMPLE_WAITS_H
#define CORE_SAMPLE_WAITS_H

#include "lib/base/buffer.h"
#include "lib/base/map.h"
#include "lib/recording/order.h"

#include <sys/queue.h>
#include <sys/types.h>

struct pc_sampler;

struct pc_thread_id {
    pid_t pid, tid;
};

struct pc_wakeups {
    uint64_t tracepoint;
    size_t tid_offset; /* of the woken thread, in a sample; 0 until it has been looked up */
    bool impossible;
};

struct pc_waits {
    struct pc_sampled_event *event; /* NULL if the group has no `off-cpu` */
    struct pc_order order;          /* a thread may leave one CPU and return on another */
    struct pc_map by_tid;
    LIST_HEAD(, pc_waiter) threads;
    PC_VECTOR(struct pc_thread_id) unseen; /* may have begun a wait while nothing was recorded */
    unsigned blindness;                    /* how many stretches without records last just now */
    uint64_t sighted_ns;                   /* when the last of those ended */
    uint64_t settled_ns;                   /* all before this has been delivered */
    bool paused;                           /* as of the records that have been put in order */
    uint64_t resumed_ns;                   /* likewise: when the last pause ended, or 0 */
    uint64_t next_sweep_ns, next_search_ns;
    struct pc_buffer out;
    struct pc_wakeups wakeups;
};

void pc_waits_init(struct pc_sampler *sampler);
void pc_waits_free(struct pc_waits *waits);

/* Takes a sample of the event, or a switch, fork, exit or name record. */
void pc_waits_add(struct pc_sampler *sampler, const struct perf_event_header *record,
                  uint64_t time_ns);
void pc_waits_add_wakeup(struct pc_sampler *sampler, pid_t tid, uint64_t time_ns);
/* A thread that was there before its switches were recorded. */
void pc_waits_add_unseen(struct pc_sampler *sampler, struct pc_thread_id thread);
/* Switches go unrecorded from this moment, or are recorded again. Such stretches may overlap. */
void pc_waits_set_blind(struct pc_sampler *sampler, bool blind, uint64_t time_ns);
/* No part of a wait counts from this moment, or waits count again. */
void pc_waits_set_paused(struct pc_sampler *sampler, bool paused, uint64_t time_ns);

/* Call these before and after all rings are drained, with a time from before. */
void pc_waits_find_sleepers(struct pc_sampler *sampler, uint64_t now_ns, bool final);
void pc_waits_deliver(struct pc_sampler *sampler, uint64_t now_ns);

/* sleepers.c: appends the sample that a sleeping thread would have given, as far as /proc tells.
 * False if it is not asleep, or not in the target. */
bool pc_sample_sleeper(struct pc_sampler *sampler, struct pc_thread_id thread,
                       struct pc_buffer *out);

#endif
