/*
 * Each run starts from nothing. Plain counters stay open, and only their totals are reset. For all
 * else, and whenever a run has left something behind, the groups are made anew. The new ones are
 * opened before the old are closed, which spares the kernel's slow teardown of each tracepoint.
 */
#include "core/engine/repeats.h"

#include "core/collection/gaps.h"
#include "core/count/counting.h"
#include "core/engine/control.h"
#include "core/engine/engine.h"
#include "core/engine/group.h"
#include "core/engine/pauses.h"
#include "core/kernel/calls.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <stdlib.h>

static const struct pc_settings *settings_of(const struct pcollect_engine *engine)
{
    return &engine->setup.generation->settings;
}

bool pc_engine_repeats(const struct pcollect_engine *engine)
{
    return settings_of(engine)->repeats > 0;
}

void pc_repeats_free(struct pc_repeats *repeats)
{
    for (size_t i = 0; i < repeats->anchors.count; i++)
        pc_perf_close(repeats->anchors.items[i]);
    free(repeats->anchors.items);
}

/* ---- Keeping events open ---- */

static bool is_plain(const struct pc_group *group)
{
    const struct pc_plan *plan = &group->plan;
    enum pc_target target = plan->settings->target;
    if (plan->interval_ns || plan->set_up.count || group->findings.has_doubts ||
        (target != PC_TARGET_COMMAND && target != PC_TARGET_SYSTEM))
        return false;
    for (size_t i = 0; i < plan->kernel_groups.count; i++) {
        const struct pc_kernel_group *kernel_group = &plan->kernel_groups.items[i];
        if (kernel_group->method != PC_METHOD_READS || kernel_group->home == PC_HOME_COMMAND_CGROUP)
            return false;
    }
    return true;
}

static bool keep_anchor(struct pc_repeats *repeats, int fd)
{
    if (fd >= 0 && PC_PUSH(&repeats->anchors, fd) == 0)
        return true;
    if (fd >= 0)
        pc_perf_close(fd);
    return false;
}

/* The kernel may swap a parent's events with its child's copies if all were inherited. The child's
 * exec would then use up the originals' enable_on_exec, and later runs would count nothing. One
 * event that is not inherited prevents that; before Linux 6.2, hardware events need their own. */
static bool open_anchors(struct pc_repeats *repeats, const struct pc_group *group)
{
    static const struct pc_site own_thread = {.cpu = -1};
    const struct pc_plan *plan = &group->plan;
    if (!group->target.command)
        return true;
    if (!repeats->anchors.count && !keep_anchor(repeats, pc_open_idle(&own_thread, -1)))
        return false;
    for (size_t i = 0; i < plan->events.count; i++) {
        const struct pc_event *event = plan->events.items[i];
        const struct pc_kernel_group *kernel_group = pc_plan_group_of(plan, event);
        struct pc_opening opening = {
            .plan = plan, .event = event, .site = &own_thread, .leader = -1, .may_concede = true};
        struct pcollect_error ignored;
        if (!pc_is_refused(&group->findings, event) && kernel_group->home == PC_HOME_TARGET &&
            !(kernel_group->flags & PCOLLECT_EVENT_SOFTWARE))
            return keep_anchor(repeats, pc_open_event(&opening, &ignored));
    }
    return true;
}

static bool can_keep_events(struct pcollect_engine *engine)
{
    for (size_t i = 0; i < engine->setup.group_count; i++)
        if (!is_plain(engine->setup.groups[i]) ||
            !open_anchors(&engine->repeats, engine->setup.groups[i]))
            return false;
    return true;
}

/* A process that outlives its run still has that run's events, and would add to the next. */
static bool left_nothing_behind(const struct pc_family_watch *watch)
{
    return !watch->family.members.count && !watch->family.incomplete && !watch->family.dropped_ns &&
           !watch->blind.code;
}

static bool counts_between_runs(const struct pc_group *group)
{
    for (size_t i = 0; i < group->collection.subjects.count; i++)
        if (group->collection.subjects.items[i] != group->target.command)
            return true;
    return false;
}

static int start_over(struct pcollect_engine *engine, struct pcollect_error *error)
{
    for (size_t i = 0; i < engine->setup.group_count; i++) {
        struct pc_group *group = engine->setup.groups[i];
        if (counts_between_runs(group))
            pc_group_end(group, false);
        else
            pc_group_begin_interval(group, pc_clock_ns(CLOCK_MONOTONIC));
        pc_counting_start_over(group->collection.consumer);
    }
    engine->command.watch.family.execs = 0;
    engine->started_ns = 0;
    return pc_engine_launch(engine, error);
}

/* ---- Making groups anew ---- */

static int open_successors(struct pcollect_engine *engine, struct pc_group **successors,
                           struct pcollect_error *error)
{
    const struct pc_setup *setup = &engine->setup;
    struct pcollect_options *options = &engine->context.options;
    __typeof__(options->on_log) log = options->on_log;
    int result = 0;
    pc_command_free(&engine->command);
    engine->command = (struct pc_command){0};
    options->on_log = NULL; /* it has all been said for the first run */
    for (size_t i = 0; result == 0 && i < setup->group_count; i++) {
        const struct pc_plan *plan = &setup->groups[i]->plan;
        result = pc_group_new(&successors[i], engine, setup->generation, plan->settings,
                              plan->interval_ns, error)
                     ?: pc_group_open(successors[i], error);
    }
    options->on_log = log;
    return result;
}

static int renew(struct pcollect_engine *engine, struct pcollect_error *error)
{
    struct pc_setup *setup = &engine->setup;
    struct pc_group **others = calloc(setup->group_count, sizeof(struct pc_group *));
    if (!others)
        return pc_no_memory(error);
    int result = open_successors(engine, others, error);
    for (size_t i = 0; result == 0 && i < setup->group_count; i++) {
        struct pc_group *group = others[i];
        if (pc_map_put_text(&setup->by_name, group->plan.settings->name, group) < 0) {
            result = pc_no_memory(error);
            break;
        }
        others[i] = setup->groups[i];
        setup->groups[i] = group;
        setup->consumers[i] = group->collection.consumer;
        setup->descriptions[i] = &group->findings.description;
    }
    pc_router_commit(setup->router, setup->descriptions);
    for (size_t i = setup->group_count; i-- > 0;)
        if (others[i])
            pc_group_release(others[i]);
    free(others);
    engine->started_ns = 0;
    return result ?: pc_engine_launch(engine, error);
}

/* ---- Runs ---- */

uint64_t pcollect_engine_runs(const struct pcollect_engine *engine)
{
    return settings_of(engine)->warmups + settings_of(engine)->repeats;
}

static bool has_more_runs(const struct pcollect_engine *engine)
{
    return engine->repeats.begun < pcollect_engine_runs(engine) &&
           !pc_control_asks_to_stop(engine->control);
}

int pcollect_engine_begin_run(struct pcollect_engine *engine, struct pcollect_error *error)
{
    PC_NEED_ERROR(error);
    struct pc_repeats *repeats = &engine->repeats;
    const struct pc_settings *settings = settings_of(engine);
    int result = pc_engine_expect(engine, PC_PHASE_STARTED, PC_PHASE_RUNNING, error);
    if (result < 0 || !settings->repeats)
        return result;
    if (repeats->begun && (!repeats->between || !has_more_runs(engine)))
        return pc_fail(error, -EINVAL, "%s",
                       repeats->between ? "there are no more runs" : "the last run was not ended");
    if (!repeats->begun)
        repeats->keeps_events = can_keep_events(engine);
    else if ((result = pc_engine_reset_pauses(engine, error)) < 0)
        return result;
    if (repeats->keeps_events && !repeats->left_something)
        result = start_over(engine, error);
    else if (repeats->begun)
        result = renew(engine, error);
    if (result < 0)
        return result;
    repeats->begun++;
    repeats->between = engine->duration_over = false;
    repeats->current = (struct pcollect_repetition){
        .run = repeats->begun > settings->warmups ? repeats->begun - settings->warmups : 0,
        .runs = settings->repeats};
    engine->context.command_times = (struct pc_command_times){0};
    repeats->ended_ns = 0;
    repeats->started_ns = pc_clock_ns(CLOCK_MONOTONIC);
    repeats->paused_before_ns = pc_engine_paused_time(engine, repeats->started_ns);
    return 0;
}

static void deliver_run(struct pcollect_engine *engine, bool finished)
{
    struct pc_repeats *repeats = &engine->repeats;
    struct pcollect_repetition *run = &repeats->current;
    const struct pc_command_times *times = &engine->context.command_times;
    run->ended = true;
    run->finished = finished;
    uint64_t ended_ns = repeats->ended_ns ?: pc_clock_ns(CLOCK_MONOTONIC);
    run->paused_ns = pc_engine_paused_time(engine, ended_ns) - repeats->paused_before_ns;
    run->wall_ns = ended_ns - repeats->started_ns - run->paused_ns;
    run->has_cpu_times = times->known;
    run->user_ns = times->user_ns;
    run->system_ns = times->system_ns;
    /* Before the counters are read: a process that ends just after that has added to them. */
    pc_family_watch_drain(&engine->command.watch);
    repeats->left_something = !left_nothing_behind(&engine->command.watch);
    pc_engine_commit(engine);
    for (size_t i = 0; i < engine->setup.group_count; i++) {
        struct pc_group *group = engine->setup.groups[i];
        if (!finished)
            pc_gap_report_everywhere(&group->collection, NULL, group->interval_started_ns,
                                     "the run failed or was cut short");
        pc_group_end(group, !finished || !has_more_runs(engine));
    }
    *run = (struct pcollect_repetition){0};
    repeats->between = true;
}

int pcollect_engine_end_run(struct pcollect_engine *engine, struct pcollect_error *error)
{
    PC_NEED_ERROR(error);
    int result = pc_engine_expect(engine, PC_PHASE_STARTED, PC_PHASE_RUNNING, error);
    if (result < 0 || !pc_engine_repeats(engine))
        return result;
    if (!engine->repeats.begun || engine->repeats.between)
        return pc_fail(error, -EINVAL, "no run has begun");
    deliver_run(engine, true);
    return has_more_runs(engine);
}

void pc_repeats_abandon(struct pcollect_engine *engine)
{
    if (!engine->repeats.begun)
        pc_fail(&engine->loss, -EINVAL,
                "the config repeats the command, but the host began no run of it");
    else if (!engine->repeats.between)
        deliver_run(engine, false);
}
