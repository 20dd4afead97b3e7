#include "core/target/target.h"

#include "core/open/tracer.h"
#include "core/open/trial.h"

/* Another machine's tasks and cgroups are unknown, so each name or glob stands for one. */
int pc_target_count_subjects(const struct pc_collection *collection, size_t *count,
                             struct pcollect_error *error)
{
    const struct pc_plan *plan = collection->plan;
    const struct pc_group_settings *settings = plan->settings;
    *count = settings->id_count + settings->cgroup_count ?: 1;
    if (!plan->context->sysfs.live)
        return 0;
    /* By the time of a reload, its tasks may well have ended. */
    if (collection->running && settings->id_count) {
        *count = collection->subjects.count;
        return 0;
    }
    if (settings->target == PC_TARGET_CGROUPS)
        return pc_cgroups_count(plan, count, error);
    return settings->id_count ? pc_tasks_count(plan, count, error) : 0;
}

static int add_subjects(struct pc_followed_target *target, struct pc_collection *collection,
                        struct pc_command *command, struct pc_followed_target *predecessor,
                        struct pcollect_error *error)
{
    static const struct pc_subject system = {.site = {.pid = -1}};
    switch (collection->plan->settings->target) {
    case PC_TARGET_COMMAND:
        target->watch = &command->watch;
        return pc_command_add(command, collection, &target->command, error);
    case PC_TARGET_SYSTEM:
        return pc_collection_add(collection, &system, NULL, error);
    case PC_TARGET_CGROUPS:
        return pc_cgroups_follow(&target->cgroups, collection, error)
                   ?: pc_try_unopened_events(collection->findings, PC_HOME_TARGET, error);
    default:
        target->watch = &target->tasks.watch;
        return pc_tasks_attach(&target->tasks, collection, predecessor ? &predecessor->tasks : NULL,
                               error);
    }
}

static int add_whole_cpus(struct pc_collection *collection, struct pcollect_error *error)
{
    static const struct pc_subject cpus = {.home = PC_HOME_CPUS, .site = {.pid = -1}};
    for (size_t i = 0; i < collection->plan->kernel_groups.count; i++)
        if (collection->plan->kernel_groups.items[i].home == PC_HOME_CPUS)
            return pc_collection_add(collection, &cpus, NULL, error);
    return 0;
}

int pc_target_open(struct pc_followed_target *target, struct pc_collection *collection,
                   struct pc_command *command, struct pc_followed_target *predecessor,
                   struct pcollect_error *error)
{
    target->collection = collection;
    struct pc_tracer_hold hold = pc_tracer_hold_for_cgroups(collection->findings);
    int result = add_subjects(target, collection, command, predecessor, error);
    pc_tracer_release(hold);
    return result ?: add_whole_cpus(collection, error) ?: pc_collection_add_devices(collection, error);
}

void pc_target_look(struct pc_followed_target *target)
{
    if (target->watch)
        pc_family_watch_drain(target->watch);
}

void pc_target_follow_cpus(struct pc_followed_target *target, const struct pc_cpuset *lost)
{
    if (target->watch)
        pc_family_watch_follow_cpus(target->watch, lost);
}

bool pc_target_watches_cpus(const struct pc_followed_target *target)
{
    return target->watch && target->watch->system_wide;
}

void pc_target_close(struct pc_followed_target *target)
{
    if (target->watch)
        pc_family_watch_unfollow(target->watch, target->collection);
    pc_cgroups_free(target->cgroups);
    pc_tasks_free(&target->tasks);
}
