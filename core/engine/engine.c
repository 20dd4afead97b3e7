/* The life of an engine: new, start, dispatch, stop, free. */
#include "core/engine/engine.h"

#include "core/collection/recovery.h"
#include "core/engine/control.h"
#include "core/engine/group.h"
#include "core/engine/pauses.h"
#include "core/sample/sampler.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <pcollect/recording.h>
#include <stdlib.h>
#include <sys/epoll.h>

const char *pcollect_version(void)
{
    return PCOLLECT_VERSION;
}

static void on_cpus_changed(void *context, const struct pc_cpuset *lost, uint64_t since_ns)
{
    struct pcollect_engine *engine = context;
    struct pc_cpuset watched = {{0}};
    for (size_t i = 0; i < engine->setup.group_count; i++) {
        pc_collection_follow_cpus(&engine->setup.groups[i]->collection, lost, since_ns);
        pc_target_follow_cpus(&engine->setup.groups[i]->target, lost);
        pc_group_add_watched_cpus(engine->setup.groups[i], &watched);
    }
    pc_escape_check_follow_cpus(&engine->command.escape_check, &engine->context,
                                &engine->command.cgroup);
    pc_hotplug_guard(&engine->hotplug, &watched, NULL);
}

static void route_counts(void *setup, const struct pcollect_counts *counts)
{
    if (!counts->repetition || counts->repetition->run)
        pc_router_counts(((struct pc_setup *)setup)->router, counts);
}

static void route_capture(void *setup, const struct pcollect_capture *capture)
{
    pc_router_describe(((struct pc_setup *)setup)->router, capture);
}

static void route_records(void *setup, const char *group, const struct pcollect_records *records)
{
    pc_router_records(((struct pc_setup *)setup)->router, group, records);
}

static void on_duration(void *context, uint64_t now_ns)
{
    (void)now_ns;
    ((struct pcollect_engine *)context)->duration_over = true;
}

int pcollect_engine_new(struct pcollect_engine **made, const struct pcollect_config *config,
                        const struct pcollect_options *options, struct pcollect_error *error)
{
    PC_NEED_ERROR(error);
    struct pcollect_engine *engine = calloc(1, sizeof(*engine));
    *made = NULL;
    if (!engine)
        return pc_no_memory(error);
    engine->hotplug = (struct pc_hotplug){
        .engine = &engine->context, .changed = on_cpus_changed, .context = engine};
    engine->sink = (struct pc_sink){&engine->setup, route_counts, route_capture, route_records};
    engine->duration = (struct pc_timer){.fire = on_duration, .context = engine};
    int result = pc_context_open(&engine->context, options, error)
                     ?: pc_setup_plan(&engine->setup, engine, config, error);
    engine->context.read_group = pc_group_read_on_demand;
    if (result < 0)
        pcollect_engine_free(engine);
    else
        *made = engine;
    return result;
}

void pcollect_engine_free(struct pcollect_engine *engine)
{
    if (!engine)
        return;
    if (engine->phase == PC_PHASE_RUNNING)
        pc_router_close(engine->setup.router, NULL);
    pc_control_free(engine->control);
    pc_live_capture_free(engine->capture);
    pc_setup_free(&engine->setup);
    pc_hotplug_free(&engine->hotplug);
    pc_command_free(&engine->command);
    pc_repeats_free(&engine->repeats);
    pc_arena_free(&engine->checked);
    pc_context_close(&engine->context);
    free(engine);
}

int pc_engine_expect(const struct pcollect_engine *engine, enum pc_phase first, enum pc_phase last,
                     struct pcollect_error *error)
{
    if (engine->phase < first)
        return pc_fail(error, -EINVAL, "the engine has not been started");
    if (engine->phase > last)
        return pc_fail(error, -EINVAL, "the engine has already %s",
                       engine->phase == PC_PHASE_OVER ? "ended; make a new one" : "been started");
    return 0;
}

int pc_engine_launch(struct pcollect_engine *engine, struct pcollect_error *error)
{
    const struct pc_setup *setup = &engine->setup;
    uint64_t duration = setup->generation->settings.duration_ns;
    int result = pc_live_capture_start(&engine->capture, &setup->generation->registry,
                                       setup->consumers, setup->group_count, &engine->sink, error);
    bool begins_run = !engine->started_ns;
    if (begins_run)
        engine->started_ns = pc_clock_ns(CLOCK_MONOTONIC);
    for (size_t i = 0; i < setup->group_count; i++)
        if (!setup->groups[i]->collection.running)
            result = pc_group_start(setup->groups[i], result ? NULL : error) ?: result;
    if (begins_run)
        pc_engine_start_delay(engine);
    pc_loop_set_timer(&engine->context.loop, &engine->duration,
                      duration ? engine->started_ns + duration : 0);
    return result;
}

int pcollect_engine_start(struct pcollect_engine *engine, struct pcollect_error *error)
{
    PC_NEED_ERROR(error);
    struct pc_setup *setup = &engine->setup;
    int result = pc_engine_expect(engine, PC_PHASE_PLANNED, PC_PHASE_PLANNED, error);
    if (result < 0)
        return result;
    result = pc_engine_prepare_pauses(engine, error) ?: pc_setup_open_groups(setup, error)
                 ?: pc_router_open(setup->router, setup->descriptions, NULL, error);
    if (result == 0)
        result = pc_engine_launch(engine, error);
    engine->phase = result < 0 ? PC_PHASE_OVER : PC_PHASE_STARTED;
    return result;
}

int pcollect_engine_enter_command(const struct pcollect_engine *engine)
{
    return pc_command_cgroup_enter(&engine->command.cgroup);
}

void pcollect_engine_command_ended(struct pcollect_engine *engine, uint64_t user_ns,
                                   uint64_t system_ns)
{
    engine->repeats.ended_ns = pc_clock_ns(CLOCK_MONOTONIC);
    engine->context.command_times = (struct pc_command_times){true, user_ns, system_ns};
    if (engine->phase == PC_PHASE_STARTED || engine->phase == PC_PHASE_RUNNING)
        pc_command_check_time(&engine->command, user_ns, engine->started_ns);
}

int pcollect_engine_fd(const struct pcollect_engine *engine)
{
    return engine->context.loop.epoll_fd;
}

const struct pcollect_health *pcollect_engine_health(const struct pcollect_engine *engine)
{
    return &engine->context.health;
}

void pcollect_engine_sample_notices(const struct pcollect_engine *engine,
                                    void (*visit)(void *context, const char *text), void *context)
{
    pc_live_capture_notices(engine->capture, visit, context);
}

/* Samples have no intervals to find a CPU's absence, and the kernel's notices can fail to come. */
static void look_at_sampled_cpus(struct pcollect_engine *engine, uint64_t after_ns)
{
    uint64_t now = engine->capture ? pc_clock_ns(CLOCK_MONOTONIC) : 0;
    if (engine->capture && now >= engine->hotplug.looked_ns + after_ns)
        pc_hotplug_look(&engine->hotplug, now, true);
}

void pc_engine_commit(struct pcollect_engine *engine)
{
    if (engine->phase == PC_PHASE_STARTED)
        pc_router_commit(engine->setup.router, engine->setup.descriptions);
    engine->phase = PC_PHASE_RUNNING;
}

static bool is_done(const struct pcollect_engine *engine)
{
    if (engine->duration_over || pc_control_asks_to_stop(engine->control))
        return true;
    for (size_t i = 0; i < engine->setup.group_count; i++) {
        const struct pc_group *group = engine->setup.groups[i];
        if (!group->plan.settings->id_count || group->target.tasks.alive.count)
            return false;
    }
    return !engine->context.options.command; /* which the host would otherwise have to cut short */
}

/* A command with a duration has to be ended on time all the same. */
static bool has_no_output_left(const struct pcollect_engine *engine)
{
    return pc_router_all_dead(engine->setup.router) &&
           !(engine->context.options.command && engine->duration.due_ns);
}

int pcollect_engine_dispatch(struct pcollect_engine *engine, int timeout_ms,
                             struct pcollect_error *error)
{
    int result = pc_engine_expect(engine, PC_PHASE_STARTED, PC_PHASE_RUNNING, error);
    if (result < 0)
        return result;
    pc_engine_commit(engine);
    if ((result = pc_loop_dispatch(&engine->context.loop, timeout_ms)) < 0)
        return pc_fail_system(error, result, "cannot wait for events");
    look_at_sampled_cpus(engine, PC_SECOND);
    pc_live_capture_drain(engine->capture, false);
    return is_done(engine)              ? PCOLLECT_DONE
           : has_no_output_left(engine) ? PCOLLECT_NO_OUTPUT_LEFT
                                        : 0;
}

int pcollect_engine_watch(struct pcollect_engine *engine, int fd,
                          void (*ready)(void *context, uint32_t epoll_events), void *context,
                          struct pcollect_error *error)
{
    int result = 0;
    if (ready)
        result = pc_loop_watch(&engine->context.loop, fd, EPOLLIN, ready, context);
    else
        pc_loop_unwatch(&engine->context.loop, fd);
    return result < 0 ? pc_fail_system(error, result, "cannot watch descriptor %d", fd) : 0;
}

int pcollect_dump(struct pcollect_engine *engine, const char *cause, struct pcollect_error *error)
{
    PC_NEED_ERROR(error);
    return pc_engine_expect(engine, PC_PHASE_STARTED, PC_PHASE_RUNNING, error)
               ?: pc_router_dump(engine->setup.router, cause ?: "the host asked for it", error);
}

int pcollect_engine_stop(struct pcollect_engine *engine, struct pcollect_error *error)
{
    const struct pc_setup *setup = &engine->setup;
    int result = pc_engine_expect(engine, PC_PHASE_STARTED, PC_PHASE_RUNNING, error);
    if (result < 0)
        return result;
    pc_engine_commit(engine);
    look_at_sampled_cpus(engine, 0);
    if (pc_engine_repeats(engine))
        pc_repeats_abandon(engine);
    else
        for (size_t i = 0; i < setup->group_count; i++)
            pc_group_end(setup->groups[i], true);
    pc_live_capture_drain(engine->capture, true);
    engine->phase = PC_PHASE_OVER;
    result = pc_router_close(setup->router, error);
    pc_control_stopped(engine->control);
    if (result == 0 && engine->loss.code)
        result = pc_fail(error, engine->loss.code, "%s", engine->loss.message);
    return result;
}
