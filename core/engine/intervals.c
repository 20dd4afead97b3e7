/* A group's clock. Intervals end at whole multiples from the run's start, so they never drift. */
#include "core/collection/following.h"
#include "core/collection/gaps.h"
#include "core/collection/pauses.h"
#include "core/engine/engine.h"
#include "core/engine/group.h"
#include "core/sample/sampler.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

/* An output that serves the latest readings should not be empty for its whole first interval. */
#define FIRST_GLANCE_NS (100 * PC_MILLISECOND)

#define COMMAND_DROPPED "this command " PC_PRIVILEGED_PROGRAM

/* Nothing at all was counted. A run that a duration cut short within a second stays partial. */
static void deny_command(struct pc_group *group)
{
    const struct pc_plan *plan = &group->plan;
    if (group->engine->duration_over &&
        group->engine->setup.generation->settings.duration_ns < PC_SECOND)
        return;
    for (size_t i = 0; i < plan->events.count; i++) {
        const struct pc_event *event = plan->events.items[i];
        if (pc_is_refused(&group->findings, event) ||
            pc_plan_group_of(plan, event)->home != PC_HOME_TARGET)
            continue;
        pc_findings_give_up(&group->findings, event->quantity, PCOLLECT_STATUS_DENIED,
                            COMMAND_DROPPED);
        if (!plan->settings->optional)
            pc_fail(&group->engine->loss, -EACCES, "group %s: %s", plan->settings->name,
                    COMMAND_DROPPED);
    }
}

static void look_for_gaps(struct pc_group *group)
{
    pc_target_look(&group->target);
    pc_following_look(&group->collection);
    pc_command_look_for_escapes(&group->engine->command, &group->collection,
                                group->interval_started_ns);
}

void pc_group_look_for_gaps(struct pc_group *group)
{
    look_for_gaps(group);
    pc_group_look_for_unseen(group, false);
}

void pc_group_begin_interval(struct pc_group *group, uint64_t now_ns)
{
    group->interval_started_ns = now_ns;
    pc_pauses_begin_interval(&group->collection, now_ns);
}

/* False if memory ran out. */
static bool report(struct pc_group *group, uint64_t now_ns, bool last)
{
    struct pcollect_engine *engine = group->engine;
    const struct pc_settings *settings = &engine->setup.generation->settings;
    struct pc_consumer *consumer = group->collection.consumer;
    now_ns = pc_pauses_add_time(&group->collection, now_ns);
    uint64_t paused_ns = group->collection.pauses ? group->collection.pauses->whole.ns : 0;
    struct pcollect_counts counts = {
        .group = &group->findings.description,
        .labels = settings->labels,
        .label_count = settings->label_count,
        .time_ns = pc_clock_ns(CLOCK_REALTIME),
        .elapsed_ns = now_ns - engine->started_ns,
        .duration_ns = now_ns - group->interval_started_ns - paused_ns,
        .paused_ns = paused_ns,
        .last = last,
        .repetition = pc_engine_repeats(engine) ? &engine->repeats.current : NULL,
    };
    pc_group_look_for_gaps(group);
    consumer->kind->end_interval(consumer);
    pc_group_look_for_unseen(group, true);
    pc_hotplug_look(&engine->hotplug, now_ns, last);
    engine->context.health.intervals++; /* which an output may report with these very counts */
    if (consumer->kind->deliver(consumer, &counts) < 0) {
        engine->context.health.intervals--;
        /* The series keep their counts, which come out with the next interval if there is one. */
        if (last)
            pc_no_memory(&engine->loss);
        pc_log(&engine->context, PCOLLECT_LOG_ERROR, "group %s: out of memory", counts.group->name);
        return false;
    }
    pc_group_begin_interval(group, now_ns);
    return true;
}

void pc_group_end(struct pc_group *group, bool last)
{
    pc_target_look(&group->target);
    if ((last || group->engine->repeats.current.ended) && group->target.command &&
        pc_command_was_dropped(&group->engine->command))
        deny_command(group);
    if (group->plan.needs.gives_readings) {
        report(group, pc_clock_ns(CLOCK_MONOTONIC), last);
    } else {
        look_for_gaps(group);
        pc_collection_switch(&group->collection, false);
        pc_group_look_for_unseen(group, false);
    }
}

static void schedule_tick(struct pc_group *group, uint64_t now_ns)
{
    struct pcollect_engine *engine = group->engine;
    uint64_t interval = group->plan.interval_ns;
    group->ticks = (now_ns - engine->started_ns) / interval + 1;
    pc_loop_set_timer(&engine->context.loop, &group->tick,
                      engine->started_ns + group->ticks * interval);
}

static void on_tick(void *context, uint64_t now_ns)
{
    struct pc_group *group = context;
    struct pcollect_engine *engine = group->engine;
    uint64_t duration = engine->setup.generation->settings.duration_ns, due = group->ticks;
    /* The interval that ends with the run is the one that stopping delivers. */
    if (duration && now_ns - engine->started_ns >= duration)
        return;
    report(group, now_ns, false);
    schedule_tick(group, now_ns);
    if (group->ticks > due)
        engine->context.health.missed_intervals += group->ticks - due - 1;
}

/* The clock is put off by a whole interval, so that it never ticks while the demands keep coming.
 */
void pc_group_read_on_demand(struct pc_context *context, const char *name)
{
    struct pcollect_engine *engine = (struct pcollect_engine *)context;
    struct pc_group *group = pc_setup_find(&engine->setup, name);
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC);
    if (!group || !group->tick.due_ns || group->plan.settings->interval_ns ||
        now - group->interval_started_ns < FIRST_GLANCE_NS)
        return;
    report(group, now, false);
    schedule_tick(group, now + group->plan.interval_ns);
}

int pcollect_engine_read(struct pcollect_engine *engine, const char *name,
                         struct pcollect_error *error)
{
    const struct pc_setup *setup = &engine->setup;
    int result = pc_engine_expect(engine, PC_PHASE_STARTED, PC_PHASE_RUNNING, error);
    if (result < 0)
        return result;
    const struct pc_group *named = name ? pc_setup_find(setup, name) : NULL;
    if (name && !named)
        return pc_fail(error, -EINVAL, "there is no [group %.200s]", name);
    if (pc_engine_repeats(engine))
        return pc_fail(error, -EINVAL, "a repeated command is read at the end of each run");
    pc_engine_commit(engine);
    for (size_t i = 0; i < setup->group_count; i++) {
        struct pc_group *group = setup->groups[i];
        if ((!named || group == named) && group->plan.needs.gives_readings &&
            !report(group, pc_clock_ns(CLOCK_MONOTONIC), false))
            result = pc_no_memory(error);
    }
    pc_live_capture_drain(engine->capture, false);
    return result;
}

int pc_group_start(struct pc_group *group, struct pcollect_error *error)
{
    const struct pc_plan *plan = &group->plan;
    struct pc_loop *loop = &group->engine->context.loop;
    uint64_t interval = plan->interval_ns, now = pc_clock_ns(CLOCK_MONOTONIC);
    pc_group_begin_interval(group, now);
    pc_group_start_looking(group, now);
    int result = pc_collection_start(&group->collection, error);
    if (plan->needs.gives_readings)
        group->collection.consumer->kind->started(group->collection.consumer);
    pc_collection_end_head_start(&group->collection);
    if (!plan->needs.gives_readings)
        return result;
    group->tick = (struct pc_timer){.fire = on_tick, .context = group};
    if (interval > FIRST_GLANCE_NS && !plan->settings->interval_ns) {
        group->ticks = (now - group->engine->started_ns) / interval + 1;
        pc_loop_set_timer(loop, &group->tick, now + FIRST_GLANCE_NS);
    } else if (interval) {
        schedule_tick(group, now);
    }
    return result;
}
