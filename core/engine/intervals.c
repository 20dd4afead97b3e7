/* A group's clock. Intervals end at whole multiples from the run's start, so they never drift. */
#include "core/collection/recovery.h"
#include "core/engine/engine.h"
#include "core/engine/group.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

/* Between long intervals, narrow counters must not wrap twice nor a starved group go unnoticed. */
#define CHECKUP_NS (500 * PC_MILLISECOND)
#define STARVED_NS (400 * PC_MILLISECOND)
/* An output that serves the latest readings should not be empty for its whole first interval. */
#define FIRST_GLANCE_NS (100 * PC_MILLISECOND)

static bool has_lost_command(struct pc_group *group)
{
    return group->command && pc_witness_is_silent(&group->engine->witness);
}

/* Until the end, or if a short duration was the end, the command may only be slow to start. */
static void deny_command(struct pc_group *group)
{
    const struct pc_plan *plan = &group->plan;
    if (group->engine->duration_over && !pc_witness_has_waited(&group->engine->witness)) {
        pc_log(plan->context, PCOLLECT_LOG_WARNING,
               "group %s: the duration ended before the command began, or %s", plan->settings->name,
               PC_COMMAND_DROPPED);
        return;
    }
    for (size_t i = 0; i < plan->counters.count; i++) {
        const struct pc_counter *counter = plan->counters.items[i];
        if (counter->refused || plan->batches.items[counter->batch].home != PC_HOME_TARGET)
            continue;
        counter->event->status = PCOLLECT_STATUS_DENIED;
        counter->event->quantity.reason = PC_COMMAND_DROPPED;
        group->collection.table.layout = 0;
        if (!plan->settings->optional)
            pc_fail(&group->engine->loss, -EACCES, "group %s: %s", plan->settings->name,
                    PC_COMMAND_DROPPED);
    }
}

static void report(struct pc_group *group, uint64_t now_ns, bool last)
{
    struct pcollect_engine *engine = group->engine;
    const struct pc_settings *settings = &engine->setup.generation->settings;
    struct pcollect_counts counts = {
        .group = &group->plan.description,
        .labels = settings->labels,
        .label_count = settings->label_count,
        .time_ns = pc_clock_ns(CLOCK_REALTIME),
        .elapsed_ns = now_ns - engine->started_ns,
        .duration_ns = now_ns - group->interval_started_ns,
        .last = last,
    };
    if (has_lost_command(group))
        pc_collection_mark_late(group->command);
    pc_collection_read(&group->collection, true);
    pc_hotplug_look(&engine->hotplug, now_ns, last);
    if (pc_table_readings(&group->collection.table, &counts) < 0) {
        /* The series keep their counts, which come out with the next interval if there is one. */
        if (last)
            pc_no_memory(&engine->loss);
        pc_log(&engine->context, PCOLLECT_LOG_ERROR, "group %s: out of memory", counts.group->name);
        return;
    }
    group->interval_started_ns = now_ns;
    engine->context.health.intervals++;
    pc_outputs_counts(engine->setup.outputs, &counts);
    if (group->can_starve)
        pc_collection_relieve(&group->collection, last ? STARVED_NS / 8 : STARVED_NS, !last);
}

void pc_group_end(struct pc_group *group, bool last)
{
    if (last && has_lost_command(group))
        deny_command(group);
    if (group->plan.description.sampling)
        pc_collection_switch(&group->collection, false);
    else
        report(group, pc_clock_ns(CLOCK_MONOTONIC), last);
}

static void schedule_tick(struct pc_group *group, uint64_t now_ns)
{
    struct pcollect_engine *engine = group->engine;
    uint64_t interval = group->plan.description.interval_ns;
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
    schedule_tick(group, now + group->plan.description.interval_ns);
}

static void on_checkup(void *context, uint64_t now_ns)
{
    struct pc_group *group = context;
    pc_collection_read(&group->collection, false);
    pc_collection_relieve(&group->collection, STARVED_NS, true);
    if (group->can_wrap)
        pc_loop_set_timer(&group->engine->context.loop, &group->checkup, now_ns + CHECKUP_NS);
}

int pc_group_start(struct pc_group *group, struct pcollect_error *error)
{
    const struct pc_plan *plan = &group->plan;
    struct pc_loop *loop = &group->engine->context.loop;
    uint64_t interval = plan->description.interval_ns, now = pc_clock_ns(CLOCK_MONOTONIC);
    group->interval_started_ns = now;
    int result = pc_collection_start(&group->collection, error);
    if (plan->description.sampling)
        return result;
    for (size_t i = 0; i < plan->counters.count; i++) {
        const struct pcollect_event *source = &plan->counters.items[i]->source;
        group->can_starve |= source->attr && !(source->flags & PCOLLECT_EVENT_SOFTWARE);
        group->can_wrap |= !source->attr && source->counter_bits % 64;
    }
    group->tick = (struct pc_timer){.fire = on_tick, .context = group};
    group->checkup = (struct pc_timer){.fire = on_checkup, .context = group};
    if (interval > FIRST_GLANCE_NS && !plan->settings->interval_ns) {
        group->ticks = (now - group->engine->started_ns) / interval + 1;
        pc_loop_set_timer(loop, &group->tick, now + FIRST_GLANCE_NS);
    } else if (interval) {
        schedule_tick(group, now);
    }
    if ((group->can_starve || group->can_wrap) && (!interval || interval > CHECKUP_NS))
        pc_loop_set_timer(loop, &group->checkup, now + CHECKUP_NS);
    return result;
}
