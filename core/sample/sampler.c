/* A sampler's life, and the instances that it is told of. */
#include "core/kernel/calls.h"
#include "core/sample/state.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <stdlib.h>

static struct pc_sampler *sampler_of(const struct pc_consumer *consumer)
{
    return (struct pc_sampler *)consumer;
}

int pc_sampler_add_feed(struct pc_ring *ring, int fd, struct pc_sampled_event *event,
                        struct pc_sampler_feed **feed)
{
    struct pc_sampler_feed *made = calloc(1, sizeof *made);
    if (!made)
        return -ENOMEM;
    made->event = event;
    int result = pc_ring_add_feed(ring, &made->base, fd,
                                  event ? event->attr.fields.read_format
                                        : pc_rings_dummy(ring->rings).read_format);
    if (result < 0)
        free(made);
    else
        *feed = made;
    return result;
}

void pc_sampler_remove_feed(struct pc_ring *ring, struct pc_sampler_feed *feed)
{
    pc_ring_remove_feed(ring, &feed->base);
    if (!feed->event)
        pc_perf_close(feed->base.fd);
    pc_last_values_free(&feed->last_values);
    free(feed);
}

static int create(struct pc_consumer **made, struct pc_collection *collection,
                  const struct pc_sink *sink, struct pcollect_error *error)
{
    const struct pc_plan *plan = collection->plan;
    struct pc_sampler *sampler = calloc(1, sizeof *sampler);
    (void)sink; /* its records go through the live capture, which has the same one */
    if (!sampler)
        return pc_no_memory(error);
    *sampler = (struct pc_sampler){.consumer.kind = &pc_sampler_kind,
                                   .plan = plan,
                                   .findings = collection->findings,
                                   .collection = collection,
                                   .context = plan->context,
                                   .copies_stacks = pc_plan_copies_stacks(plan)};
    *made = &sampler->consumer;
    sampler->events = PC_NEW(&sampler->arena, struct pc_sampled_event, plan->events.count + 1);
    sampler->gaps.told_absent = PC_NEW(&sampler->arena, bool, plan->quantities.count + 1);
    int result = sampler->events && sampler->gaps.told_absent
                     ? pc_topology_load(&plan->context->topology)
                     : -ENOMEM;
    if (result < 0)
        return pc_fail_system(error, result, "cannot prepare sampling");
    pc_waits_init(sampler);
    pc_sampler_follow_rate_limit(sampler);
    pc_sampler_warn_of_short_periods(sampler);
    pc_rings_init(&sampler->rings, plan, pc_sampler_byte_rate(sampler));
    sampler->rings.context = sampler;
    return 0;
}

static void destroy(struct pc_consumer *consumer)
{
    struct pc_sampler *sampler = sampler_of(consumer);
    if (sampler->live)
        pc_live_capture_forget(sampler->live, sampler);
    for (size_t cpu = 0; cpu < sampler->rings.by_cpu.count; cpu++) {
        struct pc_ring *ring = sampler->rings.by_cpu.items[cpu];
        while (ring && ring->feeds.count)
            pc_sampler_remove_feed(ring, (struct pc_sampler_feed *)ring->feeds.items[0]);
    }
    pc_rings_free(&sampler->rings);
    pc_sampler_forget_cgroups(sampler);
    pc_waits_free(&sampler->waits);
    pc_sampler_free_gaps(sampler);
    pc_buffer_free(&sampler->prologue);
    pc_map_free(&sampler->tracked);
    pc_arena_free(&sampler->arena);
    free(sampler);
}

static struct pc_cost cost(const struct pc_consumer *consumer, size_t subjects)
{
    const struct pc_sampler *sampler = sampler_of(consumer);
    return (struct pc_cost){pc_sampler_descriptors(sampler, subjects),
                            pc_rings_locked_bytes(&sampler->rings)};
}

static void shape(struct pc_consumer *consumer, const struct pc_event *event, bool leader,
                  struct perf_event_attr *attr)
{
    pc_sampler_shape(sampler_of(consumer), event, leader, attr);
}

static void closing(struct pc_consumer *consumer, struct pc_instance *instance)
{
    struct pc_sampler *sampler = sampler_of(consumer);
    struct pc_ring *ring = sampler->rings.by_cpu.items[instance->cpu];
    if (sampler->live) {
        pc_live_capture_announce(sampler->live);
        for (size_t i = 0; i < instance->kernel_group->count; i++)
            if (instance->fds[i] >= 0)
                pc_perf_ioctl(instance->fds[i], PERF_EVENT_IOC_DISABLE, 0);
        pc_sampler_drain(ring);
    }
    for (size_t i = 0; i < instance->kernel_group->count; i++) {
        struct pc_sampler_feed *feed =
            instance->fds[i] < 0
                ? NULL
                : (struct pc_sampler_feed *)pc_ring_feed_of(ring, instance->fds[i]);
        if (feed && sampler->live)
            pc_sampler_report_losses(ring, feed);
        if (feed)
            pc_sampler_remove_feed(ring, feed);
    }
}

static size_t sharing_time(const struct pc_sampler *sampler, const struct pc_subject *subject,
                           const struct pc_instance *instance)
{
    struct pc_cpuset left_out = sampler->context->topology.online;
    if (subject->site.pid < 0)
        return 1;
    pc_cpuset_subtract(&left_out, &instance->placed->cpus);
    return pc_cpuset_count(&left_out) ? 0 : pc_cpuset_count(&instance->placed->cpus);
}

static int opened(struct pc_consumer *consumer, const struct pc_subject *subject,
                  struct pc_instance *instance, struct pcollect_error *error)
{
    struct pc_sampler *sampler = sampler_of(consumer);
    int result = pc_rings_open(&sampler->rings, instance->cpu, error)
                     ?: pc_trackers_cover(sampler, subject->site.pid, instance, error);
    for (size_t i = 0; result == 0 && i < instance->kernel_group->count; i++) {
        const struct pc_event *event = instance->kernel_group->events[i];
        struct pc_sampler_feed *feed;
        if (instance->fds[i] < 0)
            continue;
        result = pc_sampler_add_feed(sampler->rings.by_cpu.items[instance->cpu], instance->fds[i],
                                     &sampler->events[event->index], &feed);
        if (result == 0) {
            feed->on_task = subject->site.pid >= 0;
            feed->of_form = instance->form;
            if (feed->base.read_format & PC_FEED_TIMES)
                feed->sharing_time = sharing_time(sampler, subject, instance);
        } else {
            closing(consumer, instance);
            result = pc_fail_system(error, result, "cannot take samples of '%s' on CPU %d",
                                    pc_shown_name(sampler->findings, event), instance->cpu);
        }
    }
    return result;
}

/* Apart from a pause, only a reload or the run's end disables events, and only a reload that fails
 * enables them again. */
static int switching(struct pc_consumer *consumer, struct pc_instance *instance, bool on)
{
    struct pc_sampler *sampler = sampler_of(consumer);
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC);
    if (instance->resting)
        return 0;
    if (on && sampler->stopped_ns && !pc_collection_is_paused(sampler->collection))
        pc_sampler_gap(sampler, "the group's events were stopped for a reload that failed",
                       sampler->stopped_ns, now);
    if (on == (sampler->stopped_ns != 0))
        pc_waits_set_blind(sampler, !on, now);
    sampler->stopped_ns = on ? 0 : sampler->stopped_ns ?: now;
    sampler->enabled_ns = on ? now : sampler->enabled_ns;
    return 0;
}

static void pausing(struct pc_consumer *consumer, const bool *chosen, bool paused)
{
    pc_sampler_pause(sampler_of(consumer), chosen, paused);
}

static bool runs_in_pause(struct pc_consumer *consumer, const struct pc_instance *instance)
{
    return pc_sampler_runs_in_pause(sampler_of(consumer), instance);
}

static void take_gap(struct pc_consumer *consumer, const struct pc_gap *gap)
{
    pc_sampler_take_gap(sampler_of(consumer), gap);
}

static void cpus_changed(struct pc_consumer *consumer)
{
    struct pc_sampler *sampler = sampler_of(consumer);
    pc_trackers_follow_cpus(sampler);
    if (sampler->live && !sampler->live->pending)
        pc_wakeups_listen(sampler, true);
}

const struct pc_consumer_kind pc_sampler_kind = {
    .needs = {.takes_records = true},
    .create = create,
    .destroy = destroy,
    .cost = cost,
    .shape = shape,
    .opened = opened,
    .switching = switching,
    .closing = closing,
    .cpus_changed = cpus_changed,
    .gap = take_gap,
    .pausing = pausing,
    .runs_in_pause = runs_in_pause,
};
