/* The samplers of one engine: their capture, and when their rings are drained. */
#include "core/sample/state.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

/* The rings wake us only when they fill, which a slow event might never do. */
#define DRAIN_INTERVAL (250 * PC_MILLISECOND)

static void deliver(struct pc_sampler *sampler, struct pc_buffer *buffer)
{
    struct pc_sampling *sampling = sampler->sampling;
    struct pcollect_records records = {sampling->capture, buffer->data, buffer->length};
    if (records.size) {
        pc_outputs_records(sampling->outputs, sampler->plan->settings->name, &records);
        sampling->rounds_owed = 2; /* whoever sorts by time holds records back for one round */
    }
    buffer->length = 0;
    buffer->failed = false;
}

void pc_sampler_deliver(struct pc_sampler *sampler)
{
    deliver(sampler, &sampler->sampling->staging);
}

/* Outputs take nothing until the run is sure to have started, which the first drain shows. */
void pc_sampling_announce(struct pc_sampling *sampling)
{
    if (!sampling->pending)
        return;
    sampling->pending = false;
    pc_outputs_describe(sampling->outputs, sampling->capture);
    pc_arena_free(&sampling->announced);
    sampling->announced = sampling->arena;
    sampling->arena = (struct pc_arena){0};
    for (size_t i = 0; i < sampling->samplers.count; i++) {
        struct pc_sampler *sampler = sampling->samplers.items[i];
        deliver(sampler, &sampler->prologue);
        pc_buffer_free(&sampler->prologue);
    }
}

static void end_round(struct pc_sampling *sampling)
{
    _Alignas(8) struct perf_event_header round = {.type = PCOLLECT_RECORD_ROUND,
                                                  .size = sizeof round};
    struct pcollect_records records = {sampling->capture, &round, sizeof round};
    sampling->rounds_owed--;
    pc_outputs_records(sampling->outputs, NULL, &records);
}

void pc_sampling_drain(struct pc_sampling *sampling, bool final)
{
    if (!sampling)
        return;
    pc_sampling_announce(sampling);
    for (size_t i = 0; i < sampling->samplers.count; i++) {
        struct pc_sampler *sampler = sampling->samplers.items[i];
        for (size_t cpu = 0; cpu < sampler->rings.count; cpu++) {
            struct pc_ring *ring = sampler->rings.items[cpu];
            if (ring)
                pc_ring_drain(ring);
            if (ring && final)
                pc_ring_report_last_losses(ring);
        }
    }
    if (sampling->rounds_owed)
        end_round(sampling);
}

/* The engine drains after every dispatch, so a ring or the timer only has to wake it. */
void pc_ring_ready(void *context, uint32_t events)
{
    struct pc_ring *ring = context;
    if (events & (EPOLLHUP | EPOLLERR)) /* the thread that opened it has ended */
        pc_loop_unwatch(&ring->sampler->context->loop, ring->fd);
}

static void keep_time(void *context, uint64_t now_ns)
{
    struct pc_sampling *sampling = context;
    if (sampling->samplers.count)
        pc_capture_follow_clock(sampling->capture);
    pc_loop_set_timer(&sampling->context->loop, &sampling->timer,
                      sampling->samplers.count ? now_ns + DRAIN_INTERVAL : 0);
}

void pc_sampling_forget(struct pc_sampling *sampling, struct pc_sampler *sampler)
{
    size_t kept = 0;
    for (size_t i = 0; i < sampling->samplers.count; i++)
        if (sampling->samplers.items[i] != sampler)
            sampling->samplers.items[kept++] = sampling->samplers.items[i];
    sampling->samplers.count = kept;
    sampler->sampling = NULL;
}

static void forget_all(struct pc_sampling *sampling)
{
    while (sampling->samplers.count)
        sampling->samplers.items[--sampling->samplers.count]->sampling = NULL;
}

static int describe(struct pc_sampling *sampling, const struct pc_settings *settings)
{
    struct pc_arena *arena = &sampling->arena;
    pc_arena_free(arena);
    struct pcollect_capture *capture = sampling->capture =
        PC_NEW(arena, struct pcollect_capture, 1);
    if (!capture)
        return -ENOMEM;
    capture->size = sizeof *capture;
    capture->revision = ++sampling->revision;
    return pc_capture_describe_machine(sampling, settings) ?: pc_capture_describe_events(sampling);
}

/* Unlike counts, samples have no row in which to give a status. */
static void warn_of_absent_events(struct pc_sampler *sampler)
{
    const struct pc_plan *plan = sampler->plan;
    for (size_t i = 0; !sampler->warned_of_absence && i < plan->events.count; i++) {
        const struct pc_event *event = plan->events.items[i];
        if (event->status != PCOLLECT_STATUS_OK)
            pc_log(sampler->context, PCOLLECT_LOG_WARNING, "group '%s' does not sample %s: %s",
                   plan->settings->name, event->quantity.name, event->quantity.reason);
    }
    sampler->warned_of_absence = true;
}

static int take_samplers(struct pc_sampling *sampling, const struct pc_settings *settings,
                         struct pc_sampler *const *samplers, size_t count)
{
    if (PC_RESERVE(&sampling->samplers, count) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        warn_of_absent_events(samplers[i]);
        samplers[i]->sampling = sampling;
        pc_buffer_free(&samplers[i]->prologue);
        sampling->samplers.items[sampling->samplers.count++] = samplers[i];
    }
    int result = describe(sampling, settings);
    for (size_t i = 0; result == 0 && i < count; i++)
        if (samplers[i]->sideband_id)
            result = pc_trackers_cover_rest(samplers[i]) ?: pc_describe_kernel_maps(samplers[i])
                         ?: pc_describe_processes(samplers[i], sampling->revision > 1);
    return result;
}

int pc_sampling_start(struct pc_sampling **sampling, struct pc_registry *registry,
                      struct pc_sampler *const *samplers, size_t count, struct pc_outputs *outputs,
                      struct pcollect_error *error)
{
    if (!*sampling && !count)
        return 0;
    if (!*sampling && !(*sampling = calloc(1, sizeof **sampling)))
        return pc_no_memory(error);
    struct pc_sampling *self = *sampling;
    forget_all(self);
    self->context = registry->context;
    self->outputs = outputs;
    self->pid = getpid();
    self->tid = gettid();
    self->timer.fire = keep_time;
    self->timer.context = self;
    self->rounds_owed = 0;
    int result = count ? take_samplers(self, registry->settings, samplers, count) : 0;
    if (result < 0)
        forget_all(self);
    self->pending = self->samplers.count;
    pc_loop_set_timer(&self->context->loop, &self->timer,
                      self->pending ? pc_clock_ns(CLOCK_MONOTONIC) : 0);
    return result < 0 ? pc_fail_system(error, result, "cannot describe what is sampled") : 0;
}

void pc_sampling_free(struct pc_sampling *sampling)
{
    if (!sampling)
        return;
    forget_all(sampling);
    pc_loop_set_timer(&sampling->context->loop, &sampling->timer, 0);
    free(sampling->samplers.items);
    pc_buffer_free(&sampling->staging);
    pc_arena_free(&sampling->arena);
    pc_arena_free(&sampling->announced);
    free(sampling);
}
