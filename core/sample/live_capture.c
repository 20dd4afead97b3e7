/* The samplers of one engine: their capture, and when their rings are drained. */
#include "core/sample/state.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <stdlib.h>
#include <unistd.h>

/* The rings wake us only when they fill, which a slow event might never do. */
#define DRAIN_INTERVAL (250 * PC_MILLISECOND)

static void deliver(struct pc_sampler *sampler, struct pc_buffer *buffer)
{
    struct pc_live_capture *live = sampler->live;
    struct pcollect_records records = {live->capture, buffer->data, buffer->length};
    if (records.size) {
        live->sink->records(live->sink->context, sampler->plan->settings->name, &records);
        live->rounds_owed = 2; /* whoever sorts by time holds records back for one round */
    }
    buffer->length = 0;
    buffer->failed = false;
}

void pc_sampler_deliver(struct pc_sampler *sampler)
{
    deliver(sampler, &sampler->live->staging);
}

/* Outputs take nothing until the run is sure to have started, which the first drain shows. */
void pc_live_capture_announce(struct pc_live_capture *live)
{
    if (!live->pending)
        return;
    live->pending = false;
    live->sink->describe(live->sink->context, live->capture);
    pc_arena_free(&live->announced);
    live->announced = live->arena;
    live->arena = (struct pc_arena){0};
    for (size_t i = 0; i < live->samplers.count; i++) {
        struct pc_sampler *sampler = live->samplers.items[i];
        deliver(sampler, &sampler->prologue);
        pc_buffer_free(&sampler->prologue);
    }
}

static void end_round(struct pc_live_capture *live)
{
    _Alignas(8) struct perf_event_header round = {.type = PCOLLECT_RECORD_ROUND,
                                                  .size = sizeof round};
    struct pcollect_records records = {live->capture, &round, sizeof round};
    live->rounds_owed--;
    live->sink->records(live->sink->context, NULL, &records);
}

void pc_live_capture_drain(struct pc_live_capture *live, bool final)
{
    if (!live)
        return;
    pc_live_capture_announce(live);
    for (size_t i = 0; i < live->samplers.count; i++) {
        struct pc_sampler *sampler = live->samplers.items[i];
        for (size_t cpu = 0; cpu < sampler->rings.by_cpu.count; cpu++) {
            struct pc_ring *ring = sampler->rings.by_cpu.items[cpu];
            if (ring)
                pc_sampler_drain(ring);
            if (ring && final)
                pc_sampler_report_last_losses(ring);
        }
    }
    if (live->rounds_owed)
        end_round(live);
}

/* The engine drains after every dispatch, so a ring or this timer only has to wake it. */
static void keep_time(void *context, uint64_t now_ns)
{
    struct pc_live_capture *live = context;
    if (live->samplers.count)
        pc_capture_follow_clock(live->capture);
    pc_loop_set_timer(&live->context->loop, &live->timer,
                      live->samplers.count ? now_ns + DRAIN_INTERVAL : 0);
}

void pc_live_capture_forget(struct pc_live_capture *live, struct pc_sampler *sampler)
{
    size_t kept = 0;
    for (size_t i = 0; i < live->samplers.count; i++)
        if (live->samplers.items[i] != sampler)
            live->samplers.items[kept++] = live->samplers.items[i];
    live->samplers.count = kept;
    sampler->live = NULL;
}

static void forget_all(struct pc_live_capture *live)
{
    while (live->samplers.count)
        live->samplers.items[--live->samplers.count]->live = NULL;
}

static int describe(struct pc_live_capture *live, const struct pc_settings *settings)
{
    struct pc_arena *arena = &live->arena;
    pc_arena_free(arena);
    struct pcollect_capture *capture = live->capture = PC_NEW(arena, struct pcollect_capture, 1);
    if (!capture)
        return -ENOMEM;
    capture->size = sizeof *capture;
    capture->revision = ++live->revision;
    return pc_capture_describe_machine(live, settings) ?: pc_capture_describe_events(live);
}

/* Unlike counts, samples have no row in which to give a status. */
static void warn_of_absent_events(struct pc_sampler *sampler)
{
    const struct pc_plan *plan = sampler->plan;
    for (size_t i = 0; !sampler->warned_of_absence && i < plan->quantities.count; i++) {
        const struct pc_quantity_findings *quantity = &sampler->findings->quantities[i];
        if (quantity->status != PCOLLECT_STATUS_OK)
            pc_log(sampler->context, PCOLLECT_LOG_WARNING, "group '%s' does not sample %s: %s",
                   plan->settings->name, quantity->shown.name, quantity->shown.reason);
    }
    sampler->warned_of_absence = true;
}

static int take_samplers(struct pc_live_capture *live, const struct pc_settings *settings,
                         struct pc_consumer *const *consumers, size_t count)
{
    if (PC_RESERVE(&live->samplers, count) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        if (consumers[i]->kind != &pc_sampler_kind)
            continue;
        struct pc_sampler *sampler = (struct pc_sampler *)consumers[i];
        warn_of_absent_events(sampler);
        sampler->live = live;
        pc_buffer_free(&sampler->prologue);
        live->samplers.items[live->samplers.count++] = sampler;
    }
    int result = describe(live, settings);
    for (size_t i = 0; result == 0 && i < live->samplers.count; i++) {
        struct pc_sampler *sampler = live->samplers.items[i];
        if (sampler->sideband_id)
            result = pc_trackers_cover_rest(sampler) ?: pc_describe_kernel_maps(sampler)
                         ?: pc_describe_processes(sampler, live->revision > 1);
    }
    return result;
}

int pc_live_capture_start(struct pc_live_capture **live, const struct pc_registry *registry,
                          struct pc_consumer *const *consumers, size_t count,
                          const struct pc_sink *sink, struct pcollect_error *error)
{
    bool samples = false;
    for (size_t i = 0; i < count; i++)
        samples |= consumers[i]->kind == &pc_sampler_kind;
    if (!*live && !samples)
        return 0;
    if (!*live && !(*live = calloc(1, sizeof **live)))
        return pc_no_memory(error);
    struct pc_live_capture *self = *live;
    forget_all(self);
    self->context = registry->context;
    self->sink = sink;
    self->pid = getpid();
    self->tid = gettid();
    self->timer.fire = keep_time;
    self->timer.context = self;
    self->rounds_owed = 0;
    int result = samples ? take_samplers(self, registry->settings, consumers, count) : 0;
    if (result < 0)
        forget_all(self);
    self->pending = self->samplers.count;
    pc_loop_set_timer(&self->context->loop, &self->timer,
                      self->pending ? pc_clock_ns(CLOCK_MONOTONIC) : 0);
    return result < 0 ? pc_fail_system(error, result, "cannot describe what is sampled") : 0;
}

void pc_live_capture_free(struct pc_live_capture *live)
{
    if (!live)
        return;
    forget_all(live);
    pc_loop_set_timer(&live->context->loop, &live->timer, 0);
    free(live->samplers.items);
    pc_buffer_free(&live->staging);
    pc_arena_free(&live->arena);
    pc_arena_free(&live->announced);
    free(live);
}
