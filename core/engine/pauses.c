#include "core/engine/pauses.h"

#include "core/collection/pauses.h"
#include "core/engine/control.h"
#include "core/engine/engine.h"
#include "core/sample/sampler.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/suggest.h"

static const struct pc_quantity *whole_of(const struct pc_group *group, size_t index)
{
    const struct pc_quantity *quantity = group->plan.quantities.items[index];
    return quantity->whole ?: quantity;
}

/* Users know an event by its name in the outputs, which may have gained ":u", or by its spec. */
static bool is_called(const struct pc_group *group, size_t index, const char *name)
{
    const struct pc_quantity *quantity = whole_of(group, index);
    return strcmp(name, quantity->planned.name) == 0 ||
           strcmp(name, group->findings.quantities[quantity->index].shown.name) == 0 ||
           (quantity->chosen && strcmp(name, quantity->chosen->text) == 0);
}

static int choose(struct pcollect_engine *engine, const char *event, struct pcollect_error *error)
{
    struct pc_suggestion suggestion = {.typed = event};
    bool found = false;
    for (size_t i = 0; i < engine->setup.group_count; i++) {
        struct pc_group *group = engine->setup.groups[i];
        if (pc_pauses_prepare(&group->collection) < 0)
            return pc_no_memory(error);
        for (size_t j = 0; j < group->plan.quantities.count; j++) {
            found |= group->collection.pauses->chosen[j] = !event || is_called(group, j, event);
            if (!found)
                pc_suggest(&suggestion, whole_of(group, j)->planned.name);
        }
    }
    if (found || !event)
        return 0;
    return pc_fail(error, -EINVAL, "no group has an event '%.200s'%s", event,
                   pc_suggestion_hint(&suggestion));
}

uint64_t pc_engine_paused_time(const struct pcollect_engine *engine, uint64_t until_ns)
{
    bool lasts = engine->context.health.paused && until_ns > engine->pauses_timed_ns;
    return engine->paused_ns + (lasts ? until_ns - engine->pauses_timed_ns : 0);
}

static void note_health(struct pcollect_engine *engine)
{
    uint64_t now_ns = pc_clock_ns(CLOCK_MONOTONIC);
    engine->paused_ns = pc_engine_paused_time(engine, now_ns);
    engine->pauses_timed_ns = now_ns;
    engine->context.health.paused = true;
    for (size_t i = 0; i < engine->setup.group_count; i++)
        engine->context.health.paused &=
            pc_collection_is_paused(&engine->setup.groups[i]->collection);
}

static int set_paused(struct pcollect_engine *engine, const char *event, bool paused,
                      struct pcollect_error *error)
{
    PC_NEED_ERROR(error);
    int result = pc_engine_expect(engine, PC_PHASE_STARTED, PC_PHASE_RUNNING, error)
                     ?: choose(engine, event, error);
    if (result < 0)
        return result;
    /* What went unobserved until now must be judged by whether it was paused until now. */
    pc_engine_commit(engine);
    pc_hotplug_look(&engine->hotplug, pc_clock_ns(CLOCK_MONOTONIC), true);
    for (size_t i = 0; i < engine->setup.group_count; i++)
        pc_group_look_for_gaps(engine->setup.groups[i]);
    pc_live_capture_drain(engine->capture, false);
    for (size_t i = 0; i < engine->setup.group_count; i++)
        pc_collection_pause(&engine->setup.groups[i]->collection, paused);
    if (!event) {
        engine->paused = paused;
        pc_loop_set_timer(&engine->context.loop, &engine->delay, 0);
    }
    note_health(engine);
    return 0;
}

int pcollect_engine_pause(struct pcollect_engine *engine, const char *event,
                          struct pcollect_error *error)
{
    return set_paused(engine, event, true, error);
}

int pcollect_engine_resume(struct pcollect_engine *engine, const char *event,
                           struct pcollect_error *error)
{
    return set_paused(engine, event, false, error);
}

static void end_delay(void *context, uint64_t now_ns)
{
    struct pcollect_engine *engine = context;
    struct pcollect_error error;
    (void)now_ns;
    if (pcollect_engine_resume(engine, NULL, &error) < 0)
        engine->loss = error;
}

static bool starts_paused(const struct pc_pause_settings *settings)
{
    return settings->paused || settings->delay_ns;
}

int pc_engine_prepare_pauses(struct pcollect_engine *engine, struct pcollect_error *error)
{
    const struct pc_pause_settings *settings = &engine->setup.generation->settings.pauses;
    engine->paused = starts_paused(settings);
    engine->delay = (struct pc_timer){.fire = end_delay, .context = engine};
    return pc_control_open(&engine->control, engine, &settings->control, error);
}

int pc_group_inherit_pauses(struct pc_group *group, const struct pc_group *predecessor,
                            struct pcollect_error *error)
{
    struct pc_collection *collection = &group->collection;
    if (!group->engine->paused && !(predecessor && predecessor->collection.pauses))
        return 0;
    if (pc_pauses_prepare(collection) < 0)
        return pc_no_memory(error);
    for (size_t i = 0; i < group->plan.quantities.count; i++) {
        const struct pc_quantity *namesake =
            predecessor
                ? pc_map_get_text(&predecessor->plan.names, whole_of(group, i)->planned.name)
                : NULL;
        collection->pauses->chosen[i] =
            namesake ? pc_quantity_is_paused(&predecessor->collection, namesake->index)
                     : group->engine->paused;
    }
    pc_collection_pause(collection, true);
    return 0;
}

void pc_engine_start_delay(struct pcollect_engine *engine)
{
    uint64_t delay_ns = engine->setup.generation->settings.pauses.delay_ns;
    note_health(engine);
    pc_loop_set_timer(&engine->context.loop, &engine->delay,
                      delay_ns ? engine->started_ns + delay_ns : 0);
}

int pc_engine_reload_pauses(struct pcollect_engine *engine, const struct pc_pause_settings *earlier,
                            struct pcollect_error *error)
{
    bool paused = engine->setup.generation->settings.pauses.paused;
    note_health(engine);
    return paused == earlier->paused ? 0 : set_paused(engine, NULL, paused, error);
}

int pc_engine_reset_pauses(struct pcollect_engine *engine, struct pcollect_error *error)
{
    /* If anything has ever been paused, all groups have their `pauses`. */
    if (!engine->setup.groups[0]->collection.pauses)
        return 0;
    return set_paused(engine, NULL, starts_paused(&engine->setup.generation->settings.pauses),
                      error);
}

void pc_engine_log_events(const struct pcollect_engine *engine)
{
    for (size_t i = 0; i < engine->setup.group_count; i++) {
        const struct pc_group *group = engine->setup.groups[i];
        for (size_t j = 0; j < group->plan.quantities.count; j++)
            if (!group->plan.quantities.items[j]->whole)
                pc_log(&engine->context, PCOLLECT_LOG_INFO, "group %s: %s%s",
                       group->plan.settings->name, group->findings.quantities[j].shown.name,
                       pc_quantity_is_paused(&group->collection, j) ? " (disabled)" : "");
    }
}
