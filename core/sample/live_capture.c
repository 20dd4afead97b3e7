/* The samplers of one engine: their capture, and when their rings are drained. */
#include "core/sample/state.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/recording/notes.h"

#include <stdlib.h>
#include <unistd.h>

/* The rings wake us only when they fill, which a slow event might never do. */
#define DRAIN_INTERVAL (250 * PC_MILLISECOND)
/* Reading an event interrupts its CPU. Where there are thousands, it is done less often. */
#define COUNT_INTERVAL PC_SECOND
enum { REST_FOR_EACH_COUNT = 1000, NOTE_ROOM = 3 * PC_LONGEST_NOTE_TEXT };

void pc_sampler_deliver_from(struct pc_sampler *sampler, struct pc_buffer *buffer)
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
    pc_sampler_deliver_from(sampler, &sampler->live->staging);
}

void pc_live_capture_note(struct pc_live_capture *live, const struct pc_sampler *sampler,
                          const struct pcollect_note *note)
{
    struct pc_buffer *encoded = &live->note;
    uint64_t id = sampler ? sampler->sideband_id : 0;
    encoded->length = 0;
    encoded->failed = false;
    pc_note_encode(encoded, note,
                   note->kind == PCOLLECT_NOTE_COUNT ? note->count.event->ids[0] : id);
    if (pc_ledger_add(&live->ledger, note) < 0 || !encoded->length)
        pc_log(live->context, PCOLLECT_LOG_ERROR, "out of memory for a note about the samples");
    if (!encoded->length)
        return;
    struct pcollect_records records = {live->capture, encoded->data, encoded->length};
    live->sink->records(live->sink->context, sampler ? sampler->plan->settings->name : NULL,
                        &records);
    live->rounds_owed = 2;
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
        pc_sampler_deliver_from(sampler, &sampler->prologue);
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

static void drain_rings(struct pc_sampler *sampler)
{
    for (size_t cpu = 0; cpu < sampler->rings.by_cpu.count; cpu++)
        if (sampler->rings.by_cpu.items[cpu])
            pc_sampler_drain(sampler->rings.by_cpu.items[cpu]);
}

static void read_rings(struct pc_sampler *sampler, bool final)
{
    for (size_t cpu = 0; cpu < sampler->rings.by_cpu.count; cpu++)
        if (sampler->rings.by_cpu.items[cpu])
            pc_sampler_read_ring(sampler->rings.by_cpu.items[cpu], final);
    pc_sampler_mark_counts(sampler);
}

/* Early on it is done more often, so that a run that is killed then has a count too. */
static void take_counts(struct pc_live_capture *live, uint64_t now_ns, bool final)
{
    uint64_t began = pc_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < live->samplers.count; i++)
        read_rings(live->samplers.items[i], final);
    /* One reading can be slow by chance, as when a virtual CPU is not running. */
    uint64_t took = pc_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began;
    uint64_t rest = REST_FOR_EACH_COUNT * (took < live->count_took_ns ? took : live->count_took_ns);
    live->count_took_ns = took;
    uint64_t interval =
        now_ns - live->started_ns < COUNT_INTERVAL ? DRAIN_INTERVAL : COUNT_INTERVAL;
    /* Less half a drain, or the drain that is due then would often come just too early. */
    live->next_count_ns = now_ns + (rest > interval ? rest : interval - DRAIN_INTERVAL / 2);
    for (size_t i = 0; i < live->samplers.count; i++) {
        struct pc_sampler *sampler = live->samplers.items[i];
        drain_rings(sampler);
        pc_sampler_note_counts(sampler, pc_clock_ns(CLOCK_MONOTONIC), final);
        pc_sampler_find_absent_events(sampler);
    }
}

void pc_live_capture_drain(struct pc_live_capture *live, bool final)
{
    if (!live || !live->samplers.count)
        return;
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC);
    pc_live_capture_announce(live);
    pc_wall_clock_follow(live);
    for (size_t i = 0; i < live->samplers.count; i++) {
        struct pc_sampler *sampler = live->samplers.items[i];
        pc_sampler_age_cgroups(sampler, now);
        pc_waits_find_sleepers(sampler, now, final);
        drain_rings(sampler);
        pc_waits_deliver(sampler, now);
    }
    if (final || live->context->account_wanted || now >= live->next_count_ns)
        take_counts(live, now, final);
    for (size_t i = 0; i < live->samplers.count; i++)
        pc_sampler_note_gaps(live->samplers.items[i], pc_clock_ns(CLOCK_MONOTONIC), final);
    pc_live_capture_follow_pauses(live, final);
    live->context->account_wanted = false;
    live->drained_ns = now;
    if (live->rounds_owed)
        end_round(live);
}

void pc_live_capture_notices(const struct pc_live_capture *live,
                             void (*visit)(void *context, const char *text), void *context)
{
    if (live)
        pc_ledger_notices(&live->ledger, visit, context);
}

/* The engine drains after every dispatch, so a ring or this timer only has to wake it. */
static void keep_time(void *context, uint64_t now_ns)
{
    struct pc_live_capture *live = context;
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

/* While the samplers of the config before are still there. */
static void find_reload_gaps(const struct pc_live_capture *live,
                             struct pc_consumer *const *consumers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct pc_sampler *sampler = (struct pc_sampler *)consumers[i];
        if (consumers[i]->kind != &pc_sampler_kind || sampler->live ||
            pc_collection_is_paused(sampler->collection))
            continue;
        for (size_t j = 0; j < live->samplers.count; j++) {
            const struct pc_sampler *old = live->samplers.items[j];
            if (old->stopped_ns && old->stopped_ns < (sampler->enabled_ns ?: UINT64_MAX) &&
                strcmp(old->plan->settings->name, sampler->plan->settings->name) == 0)
                pc_sampler_gap(sampler, "a reload replaced the group's events", old->stopped_ns,
                               sampler->enabled_ns ?: pc_clock_ns(CLOCK_MONOTONIC));
        }
    }
}

static int take_samplers(struct pc_live_capture *live, const struct pc_settings *settings,
                         struct pc_consumer *const *consumers, size_t count)
{
    uint64_t now = live->drained_ns = live->started_ns = pc_clock_ns(CLOCK_MONOTONIC);
    live->next_count_ns = now + DRAIN_INTERVAL / 2;
    if (PC_RESERVE(&live->samplers, count) < 0 || !pc_buffer_reserve(&live->note, NOTE_ROOM))
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        if (consumers[i]->kind != &pc_sampler_kind)
            continue;
        struct pc_sampler *sampler = (struct pc_sampler *)consumers[i];
        sampler->started_ns = sampler->started_ns ?: now;
        pc_sampler_find_absent_events(sampler);
        sampler->live = live;
        pc_sampler_forget_cgroups(sampler); /* an output may be new */
        pc_buffer_free(&sampler->prologue);
        live->samplers.items[live->samplers.count++] = sampler;
    }
    int result = pc_namespace_view_read(&live->view) ?: describe(live, settings);
    if (result == 0 && !live->ledger.wall_shift)
        pc_ledger_anchor(&live->ledger, live->capture);
    pc_wall_clock_watch(live);
    for (size_t i = 0; result == 0 && i < live->samplers.count; i++) {
        struct pc_sampler *sampler = live->samplers.items[i];
        pc_wakeups_listen(sampler, false);
        if (sampler->sideband_id)
            result = pc_trackers_cover_rest(sampler)
                         ?: pc_sampler_write_prologue(sampler, live->revision > 1);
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
    if (!*live) {
        if (!(*live = calloc(1, sizeof **live)))
            return pc_no_memory(error);
        (*live)->step_fd = -1;
    }
    struct pc_live_capture *self = *live;
    find_reload_gaps(self, consumers, count);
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
    pc_wall_clock_unwatch(live);
    pc_ledger_free(&live->ledger);
    pc_buffer_free(&live->note);
    free(live->samplers.items);
    pc_buffer_free(&live->staging);
    pc_arena_free(&live->arena);
    pc_arena_free(&live->announced);
    free(live);
}
