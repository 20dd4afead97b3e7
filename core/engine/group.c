#include "core/engine/group.h"

#include "core/engine/engine.h"
#include "core/open/tracer.h"
#include "core/open/trial.h"
#include "core/plan/placement.h"
#include "core/sample/sampler.h"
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
    if (settings->target == PC_TARGET_COMMAND && engine->phase != PC_PHASE_PLANNED)
        return pc_fail(error, -EINVAL,
                       "%s: group %s follows the command, so it cannot be added or changed while "
                       "that runs",
                       settings->origin, settings->name);
    int result = pc_plan_build(&group->plan, &generation->registry, settings,
                               engine->context.sysfs.live ? &pc_kernel_prober : NULL, error);
    group->plan.description.interval_ns = interval_ns;
    return result ?: pc_collection_init(&group->collection, &group->plan, error);
}

void pc_group_release(struct pc_group *group)
{
    if (--group->users > 0)
        return;
    pc_loop_set_timer(&group->engine->context.loop, &group->tick, 0);
    pc_loop_set_timer(&group->engine->context.loop, &group->checkup, 0);
    pc_cgroups_free(group->cgroups);
    pc_tasks_free(&group->tasks);
    pc_collection_free(&group->collection);
    pc_plan_free(&group->plan);
    pc_generation_release(group->generation);
    free(group);
}

/* Another machine's tasks and cgroups are unknown, so each name or glob stands for one. */
static int count_subjects(const struct pc_group *group, size_t *count, struct pcollect_error *error)
{
    const struct pc_plan *plan = &group->plan;
    const struct pc_group_settings *settings = plan->settings;
    *count = settings->id_count + settings->cgroup_count ?: 1;
    if (!plan->context->sysfs.live)
        return 0;
    /* By the time of a reload, its tasks may well have ended. */
    if (group->collection.running && settings->id_count) {
        *count = group->collection.subjects.count;
        return 0;
    }
    if (settings->target == PC_TARGET_CGROUPS)
        return pc_cgroups_count(plan, count, error);
    return settings->id_count ? pc_tasks_count(plan, count, error) : 0;
}

int pc_group_count_descriptors(const struct pc_group *group, size_t *count,
                               struct pcollect_error *error)
{
    const struct pc_plan *plan = &group->plan;
    size_t subjects;
    int result = count_subjects(group, &subjects, error);
    *count = 0;
    if (result < 0)
        return result;
    for (size_t i = 0; i < plan->batches.count; i++) {
        const struct pc_batch *batch = &plan->batches.items[i];
        size_t each = batch->count + pc_batch_needs_reference(plan, batch);
        if (batch->home != PC_HOME_MACHINE)
            *count += subjects * each * (batch->per_cpu ? pc_cpuset_count(&batch->sites) : 1);
    }
    if (group->collection.sampler)
        *count += pc_sampler_descriptors(group->collection.sampler, subjects);
    return 0;
}

void pc_group_add_watched_cpus(const struct pc_group *group, struct pc_cpuset *cpus)
{
    const struct pc_plan *plan = &group->plan;
    for (size_t i = 0; i < plan->batches.count; i++) {
        const struct pc_batch *batch = &plan->batches.items[i];
        if (batch->home == PC_HOME_COMMAND_CGROUP ||
            (batch->home == PC_HOME_TARGET && !pc_plan_follows_tasks(plan)))
            pc_cpuset_unite(cpus, &batch->sites);
    }
}

static int guard_cpus(struct pc_group *group, struct pcollect_error *error)
{
    struct pc_cpuset cpus = {{0}};
    bool per_cpu = false;
    for (size_t i = 0; i < group->plan.batches.count; i++)
        per_cpu |= group->plan.batches.items[i].per_cpu;
    pc_group_add_watched_cpus(group, &cpus);
    return per_cpu ? pc_hotplug_guard(&group->engine->hotplug, &cpus, error) : 0;
}

static bool is_unproven_in(const struct pc_plan *plan, const struct pc_counter *counter,
                           enum pc_home home)
{
    return !counter->refused && !counter->proven &&
           plan->batches.items[counter->batch].home == home;
}

/* Finds out what the kernel makes of counters for which there is no subject yet. */
static int try_counters(struct pc_plan *plan, enum pc_home home, struct pcollect_error *error)
{
    for (size_t i = 0; i < plan->counters.count; i++) {
        struct pc_counter *counter = plan->counters.items[i];
        if (is_unproven_in(plan, counter, home) &&
            pc_kernel_prober.opens(plan, counter, error) < 0 &&
            pc_plan_refuse(plan, counter, error) < 0)
            return error->code;
    }
    return 0;
}

static struct pc_counter *first_unproven(const struct pc_plan *plan, enum pc_home home)
{
    for (size_t i = 0; i < plan->counters.count; i++)
        if (is_unproven_in(plan, plan->counters.items[i], home))
            return plan->counters.items[i];
    return NULL;
}

static int open_command_cgroup(struct pc_group *group, struct pcollect_error *error)
{
    struct pc_command_cgroup *cgroup = &group->engine->command_cgroup;
    struct pc_counter *counter = first_unproven(&group->plan, PC_HOME_COMMAND_CGROUP);
    /* No cgroup is made for events that the kernel would refuse anyway. */
    for (; counter && pc_kernel_prober.opens(&group->plan, counter, error) < 0;
         counter = first_unproven(&group->plan, PC_HOME_COMMAND_CGROUP))
        if (pc_plan_refuse(&group->plan, counter, error) < 0)
            return error->code;
    if (!counter)
        return 0;
    int result = pc_command_cgroup_make(cgroup, error);
    if (result == 0) {
        struct pc_subject model = {.home = PC_HOME_COMMAND_CGROUP,
                                   .site = {.pid = -1, .cgroup = true},
                                   .directory = cgroup->directory};
        result = pc_collection_add(&group->collection, &model, NULL, error);
        if (result == -ENOLINK && pc_command_cgroup_awaken())
            result = pc_collection_add(&group->collection, &model, NULL, error);
        return result;
    }
    if (result == -EROFS || result == -EPERM)
        error->code = -EACCES;
    for (result = 0; result == 0 && counter;
         counter = first_unproven(&group->plan, PC_HOME_COMMAND_CGROUP))
        result = pc_plan_refuse(&group->plan, counter, error);
    return result;
}

static int open_target(struct pc_group *group, struct pcollect_error *error)
{
    /* The command's events sit, disabled, on this thread; its child's copies start at exec. */
    static const struct pc_subject command = {
        .site = {.cpu = -1, .inherit = true, .enable_on_exec = true}};
    static const struct pc_subject system = {.site = {.pid = -1}};
    struct pc_collection *collection = &group->collection;
    switch (group->plan.settings->target) {
    case PC_TARGET_COMMAND:
        return pc_collection_add(collection, &command, &group->command, error)
                   ?: open_command_cgroup(group, error)
                   ?: pc_witness_open(&group->engine->witness, group->plan.context, &command.site, error);
    case PC_TARGET_SYSTEM:
        return pc_collection_add(collection, &system, NULL, error);
    case PC_TARGET_CGROUPS:
        return pc_cgroups_follow(&group->cgroups, collection, error)
                   ?: try_counters(&group->plan, PC_HOME_TARGET, error);
    default:
        return pc_tasks_attach(&group->tasks, collection, error);
    }
}

int pc_group_open(struct pc_group *group, struct pcollect_error *error)
{
    static const struct pc_subject machine = {.home = PC_HOME_MACHINE, .site = {.pid = -1}};
    group->opened = true;
    struct pc_tracer_hold hold = pc_tracer_hold_for_cgroups(&group->plan);
    int result = guard_cpus(group, error) ?: open_target(group, error);
    pc_tracer_release(hold);
    if (result == 0 && first_unproven(&group->plan, PC_HOME_MACHINE))
        result = pc_collection_add(&group->collection, &machine, NULL, error);
    return result ?: pc_plan_check_not_empty(&group->plan, error);
}
