/* Switching configs: all that can fail is done beside the running setup, which is then swapped. */
#include "core/collection/gaps.h"
#include "core/engine/control.h"
#include "core/engine/engine.h"
#include "core/engine/group.h"
#include "core/engine/pauses.h"
#include "core/sample/sampler.h"
#include "lib/base/error.h"

static bool is_leaving(const struct pc_group *group)
{
    return group->users == 1;
}

/* The groups that leave report to the outputs that they were set up with. Each one's successor
 * starts straight after it, since nothing is collected in between. */
static int hand_over(struct pcollect_engine *engine, const struct pc_setup *next,
                     struct pcollect_error *error)
{
    int result = 0;
    for (size_t i = 0; i < engine->setup.group_count; i++) {
        struct pc_group *group = engine->setup.groups[i];
        struct pc_group *successor = pc_setup_find(next, group->plan.settings->name);
        if (!is_leaving(group))
            continue;
        pc_group_end(group, !successor || !successor->plan.needs.gives_readings);
        if (successor && result == 0)
            result = pc_group_start(successor, error);
    }
    pc_live_capture_drain(engine->capture, true);
    return result;
}

static void resume_leaving_groups(struct pcollect_engine *engine)
{
    for (size_t i = 0; i < engine->setup.group_count; i++) {
        struct pc_group *group = engine->setup.groups[i];
        if (is_leaving(group) && !group->plan.needs.gives_readings)
            pc_collection_switch(&group->collection, true);
    }
}

static int carry_totals(const struct pc_setup *current, const struct pc_setup *next,
                        struct pcollect_error *error)
{
    for (size_t i = 0; i < next->group_count; i++) {
        struct pc_group *group = next->groups[i];
        const struct pc_group *old = pc_setup_find(current, group->plan.settings->name);
        if (!old || old == group)
            continue;
        struct pc_consumer *consumer = group->collection.consumer;
        if (consumer->kind != old->collection.consumer->kind || !consumer->kind->succeed)
            continue;
        if (consumer->kind->succeed(consumer, old->collection.consumer) < 0)
            return pc_no_memory(error);
        /* The totals miss the moment between the old events' last read and the new ones' start. */
        for (size_t j = 0; j < group->collection.subjects.count; j++)
            pc_gap_report(&group->collection, group->collection.subjects.items[j], NULL,
                          old->interval_started_ns, "a reload replaced the group's events");
    }
    return 0;
}

static bool changes_control(const struct pc_setup *current, const struct pc_setup *next)
{
    return strcmp(current->generation->settings.pauses.control.text ?: "",
                  next->generation->settings.pauses.control.text ?: "") != 0;
}

static int prepare(struct pcollect_engine *engine, struct pc_setup *next,
                   struct pc_control **control, const struct pcollect_config *config,
                   struct pcollect_error *error)
{
    int result = pc_setup_plan(next, engine, config, error);
    if (result == 0 && (pc_engine_repeats(engine) || next->generation->settings.repeats))
        result = pc_fail(error, -EINVAL, "the runs of a repeated command must all have one config");
    if (result == 0 && changes_control(&engine->setup, next))
        result =
            pc_control_open(control, engine, &next->generation->settings.pauses.control, error);
    result = result ?: pc_setup_open_groups(next, error);
    if (result < 0 || (result = pc_router_check(next->router, next->descriptions, error)) < 0)
        return result;
    result =
        hand_over(engine, next, error) ?: carry_totals(&engine->setup, next, error)
            ?: pc_router_open(next->router, next->descriptions, engine->setup.router, error);
    if (result < 0)
        resume_leaving_groups(engine);
    return result;
}

static int reload(struct pcollect_engine *engine, const struct pcollect_config *config,
                  struct pcollect_error *error)
{
    struct pc_setup other;
    struct pcollect_error loss;
    struct pc_control *other_control = NULL;
    int result = prepare(engine, &other, &other_control, config, error);
    if (result == 0 && changes_control(&engine->setup, &other)) {
        struct pc_control *next = other_control;
        other_control = engine->control;
        engine->control = next;
    }
    pc_control_free(other_control);
    if (result == 0) {
        struct pc_setup next = other;
        other = engine->setup;
        engine->setup = next;
        pc_router_commit(next.router, next.descriptions);
        engine->context.configs++;
        if (pc_engine_launch(engine, &loss) < 0 ||
            pc_engine_reload_pauses(engine, &other.generation->settings.pauses, &loss) < 0) {
            pc_log(&engine->context, PCOLLECT_LOG_ERROR, "%s", loss.message);
            engine->loss = loss;
        }
    }
    pc_setup_free(&other);
    return result;
}

int pcollect_engine_reload(struct pcollect_engine *engine, const struct pcollect_config *config,
                           struct pcollect_error *error)
{
    PC_NEED_ERROR(error);
    struct pcollect_health *health = &engine->context.health;
    int result = pc_engine_expect(engine, PC_PHASE_STARTED, PC_PHASE_RUNNING, error);
    if (result < 0)
        return result;
    pc_engine_commit(engine);
    result = config ? reload(engine, config, error) : pc_fail(error, -EINVAL, "there is no config");
    health->reloads++;
    health->failed_reloads += result < 0;
    health->last_reload_failed = result < 0;
    return result;
}
