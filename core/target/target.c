#include "core/target/target.h"

#include "core/collection/gaps.h"
#include "core/open/tracer.h"
#include "core/open/trial.h"
#include "core/target/surroundings.h"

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
        return pc_plan_needs_subjects(plan) ? pc_cgroups_count(plan, count, error) : 0;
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
        if (!pc_plan_needs_subjects(collection->plan))
            return pc_cgroups_check_matches(collection->plan, error);
        return pc_cgroups_follow(&target->cgroups, collection, error)
                   ?: pc_try_unopened_events(collection->findings, PC_HOME_TARGET, error);
    default:
        target->watch = &target->tasks.watch;
        return pc_tasks_attach(&target->tasks, collection, predecessor ? &predecessor->tasks : NULL,
                               error);
    }
}

static bool misses_32_bit(const struct pc_collection *collection, const struct pc_event *event)
{
    return (event->source.flags & PCOLLECT_EVENT_MISSES_32_BIT) &&
           !pc_is_refused(collection->findings, event);
}

static int watch_for_32_bit(struct pc_followed_target *target, struct pcollect_error *error)
{
    const struct pc_plan *plan = target->collection->plan;
    for (size_t i = 0; i < plan->events.count; i++)
        target->misses_32_bit |= misses_32_bit(target->collection, plan->events.items[i]);
    if (!target->misses_32_bit)
        return 0;
    if (!target->watch) {
        target->watch = &target->system_watch;
        target->watch->everyone = true;
        if (pc_family_watch_open(target->watch, target->collection, error) < 0)
            return error->code;
    }
    if (pc_compat_scan(&target->watch->compat, pc_family_watch_scope(target->watch)))
        pc_log(plan->context, PCOLLECT_LOG_WARNING,
               "group '%s' cannot examine every process that runs already (that takes "
               "CAP_SYS_PTRACE and the host's pid namespace); syscalls:* misses any 32-bit one "
               "among them",
               plan->settings->name);
    return 0;
}

void pc_target_report_32_bit(struct pc_followed_target *target, uint64_t since_ns)
{
    struct pc_family_watch *watch = target->watch;
    struct pc_collection *collection = target->collection;
    const char *reason = NULL;
    pc_family_watch_drain(watch);
    if (watch->compat.stale || watch->blind.code)
        reason = "pcollect could not follow the starting of processes, and syscalls:* misses any "
                 "that is 32-bit";
    if (watch->compat.stale)
        pc_compat_scan(&watch->compat, pc_family_watch_scope(watch));
    if (pc_compat_was_present(&watch->compat, collection, since_ns))
        reason = "a 32-bit program ran, whose calls the kernel leaves out of syscalls:*; "
                 "raw_syscalls:* counts them";
    for (size_t i = 0; reason && i < collection->plan->events.count; i++)
        if (misses_32_bit(collection, collection->plan->events.items[i]))
            pc_gap_report_everywhere(collection, collection->plan->events.items[i], since_ns,
                                     reason);
}

int pc_target_open(struct pc_followed_target *target, struct pc_collection *collection,
                   struct pc_command *command, struct pc_followed_target *predecessor,
                   struct pcollect_error *error)
{
    target->collection = collection;
    struct pc_tracer_hold hold = pc_tracer_hold_for_cgroups(collection->findings);
    /* Whole CPUs come first, so that they hear of all that the target starts meanwhile. */
    int result = pc_collection_add_home(collection, PC_HOME_CPUS, error)
                     ?: add_subjects(target, collection, command, predecessor, error);
    pc_tracer_release(hold);
    if (result == 0)
        pc_check_surroundings(collection->plan);
    return result ?: pc_collection_add_home(collection, PC_HOME_DEVICE, error) ?: watch_for_32_bit(target, error);
}

void pc_target_look(struct pc_followed_target *target)
{
    pc_cgroups_catch_up(target->cgroups);
    if (target->tasks.context)
        pc_tasks_refresh_names(target->collection);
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
    pc_family_watch_close(&target->system_watch);
    pc_cgroups_free(target->cgroups);
    pc_tasks_free(&target->tasks);
}
