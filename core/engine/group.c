#include "core/engine/group.h"

#include "core/count/counting.h"
#include "core/engine/engine.h"
#include "core/engine/pauses.h"
#include "core/hits/hits.h"
#include "core/open/trial.h"
#include "core/sample/sampler.h"
#include "core/switches/switches.h"
#include "lib/base/error.h"

#include <stdlib.h>

int pc_group_new(struct pc_group **made, struct pcollect_engine *engine,
                 struct pc_generation *generation, const struct pc_group_settings *settings,
                 uint64_t interval_ns, struct pcollect_error *error)
{
    struct pc_group *group = *made = calloc(1, sizeof(*group));
    if (!group)
        return pc_no_memory(error);
    group->users = 1;
    group->engine = engine;
    group->generation = pc_generation_hold(generation);
    if (settings->target == PC_TARGET_COMMAND && engine->phase != PC_PHASE_PLANNED &&
        !engine->repeats.between)
        return pc_fail(error, -EINVAL,
                       "%s: group %s follows the command, so it cannot be added or changed while "
                       "that runs",
                       settings->origin, settings->name);
    const struct pc_consumer_kind *kind = settings->sampling ? &pc_sampler_kind : &pc_counting_kind;
    struct pc_plan_request request = {
        .registry = &generation->registry,
        .settings = settings,
        .needs = kind->needs,
        .interval_ns = interval_ns,
        .prober = engine->context.sysfs.live ? &pc_kernel_prober : NULL,
        .try_switches = pc_switches_try,
        .suits_kernel = engine->context.sysfs.live ? pc_hits_suit_kernel : NULL,
    };
    request.needs.takes_stacks = settings->stack != PC_STACK_NONE;
    return pc_plan_build(&group->plan, &group->findings, &request, error)
               ?: pc_collection_init(&group->collection, &group->findings, kind, &engine->sink,
                                     error);
}

void pc_group_release(struct pc_group *group)
{
    if (--group->users > 0)
        return;
    pc_loop_set_timer(&group->engine->context.loop, &group->tick, 0);
    pc_loop_set_timer(&group->engine->context.loop, &group->look, 0);
    pc_target_close(&group->target);
    pc_collection_free(&group->collection);
    pc_findings_free(&group->findings);
    pc_plan_free(&group->plan);
    pc_generation_release(group->generation);
    free(group);
}

int pc_group_cost(const struct pc_group *group, struct pc_cost *cost, struct pcollect_error *error)
{
    size_t subjects;
    int result = pc_target_count_subjects(&group->collection, &subjects, error);
    *cost = pc_collection_cost(&group->collection, result < 0 ? 0 : subjects);
    return result;
}

void pc_group_add_watched_cpus(const struct pc_group *group, struct pc_cpuset *cpus)
{
    const struct pc_placement *placement = &group->collection.placement;
    if (pc_target_watches_cpus(&group->target))
        pc_cpuset_unite(cpus, &group->plan.context->topology.online);
    for (size_t i = 0; i < placement->groups.count; i++) {
        const struct pc_placed_group *placed = placement->groups.items[i];
        if (placed->planned->home == PC_HOME_COMMAND_CGROUP ||
            placed->planned->home == PC_HOME_CPUS ||
            (placed->planned->home == PC_HOME_TARGET && !pc_plan_follows_tasks(&group->plan)))
            pc_cpuset_unite(cpus, &placed->cpus);
    }
}

static int guard_cpus(struct pc_group *group, struct pcollect_error *error)
{
    struct pc_cpuset cpus = {{0}};
    bool per_cpu = pc_target_watches_cpus(&group->target);
    for (size_t i = 0; i < group->plan.kernel_groups.count; i++)
        per_cpu |= group->plan.kernel_groups.items[i].per_cpu;
    pc_group_add_watched_cpus(group, &cpus);
    return per_cpu ? pc_hotplug_guard(&group->engine->hotplug, &cpus, error) : 0;
}

int pc_group_open(struct pc_group *group, struct pcollect_error *error)
{
    struct pc_group *predecessor = pc_setup_find(&group->engine->setup, group->plan.settings->name);
    group->opened = true;
    int result =
        pc_group_inherit_pauses(group, predecessor != group ? predecessor : NULL, error) ?: guard_cpus(group, error)
            ?: pc_target_open(&group->target, &group->collection, &group->engine->command,
                              predecessor && predecessor != group ? &predecessor->target : NULL,
                              error);
    if (result == 0 && pc_target_watches_cpus(&group->target))
        result = guard_cpus(group, error);
    return result ?: pc_findings_check_not_empty(&group->findings, error);
}
