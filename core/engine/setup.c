#include "core/engine/setup.h"

#include "core/engine/engine.h"
#include "core/engine/group.h"
#include "core/open/refusal.h"
#include "lib/base/error.h"

#include <stdlib.h>

struct pc_generation *pc_generation_hold(struct pc_generation *generation)
{
    generation->users++;
    return generation;
}

void pc_generation_release(struct pc_generation *generation)
{
    if (!generation || --generation->users > 0)
        return;
    pc_registry_close(&generation->registry);
    pc_settings_free(&generation->settings);
    free(generation);
}

struct pc_group *pc_setup_find(const struct pc_setup *setup, const char *name)
{
    return pc_map_get_text(&setup->by_name, name);
}

static int plan_group(struct pc_setup *setup, struct pcollect_engine *engine,
                      const struct pc_group_settings *settings, struct pcollect_error *error)
{
    uint64_t interval_ns =
        settings->interval_ns ?: pc_router_default_interval(setup->router, settings);
    struct pc_group *group =
        setup == &engine->setup ? NULL : pc_setup_find(&engine->setup, settings->name);
    int result = 0;
    if (group && strcmp(group->plan.settings->signature, settings->signature) == 0 &&
        group->plan.interval_ns == interval_ns)
        group->users++;
    else
        result = pc_group_new(&group, engine, setup->generation, settings, interval_ns, error);
    if (!group)
        return result;
    setup->groups[setup->group_count] = group;
    setup->consumers[setup->group_count] = group->collection.consumer;
    setup->descriptions[setup->group_count++] = &group->findings.description;
    if (result == 0 && pc_map_put_text(&setup->by_name, settings->name, group) < 0)
        return pc_no_memory(error);
    return result;
}

int pc_setup_plan(struct pc_setup *setup, struct pcollect_engine *engine,
                  const struct pcollect_config *config, struct pcollect_error *error)
{
    *setup = (struct pc_setup){.generation = calloc(1, sizeof(*setup->generation))};
    if (!setup->generation)
        return pc_no_memory(error);
    struct pc_generation *generation = pc_generation_hold(setup->generation);
    struct pc_settings *settings = &generation->settings;
    int result = pc_settings_compile(settings, config, engine->context.options.command, error);
    if (result == 0)
        result = pc_registry_open(&generation->registry, &engine->context, settings, error);
    if (result == 0)
        result = pc_router_new(&setup->router, &generation->registry, error);
    if (result < 0)
        return result;
    setup->groups = PC_NEW(&settings->arena, struct pc_group *, settings->group_count);
    setup->descriptions =
        PC_NEW(&settings->arena, const struct pcollect_group *, settings->group_count);
    setup->consumers = PC_NEW(&settings->arena, struct pc_consumer *, settings->group_count);
    if (!setup->groups || !setup->consumers || !setup->descriptions)
        return pc_no_memory(error);
    for (size_t i = 0; result == 0 && i < settings->group_count; i++)
        result = plan_group(setup, engine, &settings->groups[i], error);
    return result;
}

void pc_setup_free(struct pc_setup *setup)
{
    while (setup->group_count)
        pc_group_release(setup->groups[--setup->group_count]);
    if (setup->router)
        pc_router_free(setup->router);
    pc_map_free(&setup->by_name);
    pc_generation_release(setup->generation);
    *setup = (struct pc_setup){0};
}

int pc_setup_cost(const struct pc_setup *setup, struct pc_cost *cost, struct pcollect_error *error)
{
    int result = 0;
    *cost = (struct pc_cost){0};
    for (size_t i = 0; i < setup->group_count; i++) {
        struct pc_cost own;
        struct pcollect_error later;
        int failure = pc_group_cost(setup->groups[i], &own, result ? &later : error);
        result = result ?: failure;
        cost->descriptors += own.descriptors;
        cost->locked_bytes += own.locked_bytes;
    }
    return result;
}

int pc_setup_open_groups(struct pc_setup *setup, struct pcollect_error *error)
{
    struct pc_cpuset guarded = {{0}};
    struct pc_cost cost;
    if (!setup->generation->registry.context->sysfs.live)
        return pc_fail(error, -EINVAL, "events cannot be opened with another machine's sysfs tree");
    if (setup->group_count == 0)
        return pc_fail(error, -EINVAL, "there is nothing to collect: the config has no [group]");
    for (size_t i = 0; i < setup->group_count; i++)
        pc_group_add_watched_cpus(setup->groups[i], &guarded);
    size_t others = PC_SENTINEL_DESCRIPTORS * pc_cpuset_count(&guarded) +
                    setup->generation->settings.output_count + setup->group_count;
    int result =
        pc_setup_cost(setup, &cost, error) ?: pc_check_descriptors(cost.descriptors, others, error);
    for (size_t i = 0; result == 0 && i < setup->group_count; i++)
        if (!setup->groups[i]->opened)
            result = pc_group_open(setup->groups[i], error);
    return result;
}
