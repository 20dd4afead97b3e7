#include "core/collection/recovery.h"

#include "core/collection/gaps.h"

#include <errno.h>

#define CPU_CHANGED "a CPU went offline or came online, and its events had to be opened again"

/* The index of the instance whose unit is now read through `cpu` instead, or SIZE_MAX. */
static size_t find_superseded(struct pc_topology *topology, const struct pc_subject *subject,
                              const struct pc_placed_group *placed, int cpu)
{
    size_t found = SIZE_MAX;
    int best = 0;
    for (size_t i = 0; i < subject->instances.count; i++) {
        const struct pc_instance *instance = subject->instances.items[i];
        if (instance->placed != placed)
            continue;
        if (instance->cpu == cpu)
            return SIZE_MAX;
        if (pc_cpuset_has(&placed->cpus, instance->cpu))
            continue;
        int closeness = pc_cpu_closeness(topology, cpu, instance->cpu);
        if (closeness > best) {
            best = closeness;
            found = i;
        }
    }
    return found;
}

/* When another CPU takes over a shared unit, the old instance is dropped. Merely closed, it would
 * stand for a unit that is not being counted. */
static void drop_superseded(struct pc_collection *collection, struct pc_subject *subject)
{
    for (size_t i = 0; i < collection->placement.groups.count; i++) {
        const struct pc_placed_group *placed = collection->placement.groups.items[i];
        if (!pc_kernel_group_is_shared(placed->planned))
            continue;
        PC_EACH_CPU (cpu, &placed->cpus) {
            size_t index =
                find_superseded(&collection->plan->context->topology, subject, placed, cpu);
            if (index != SIZE_MAX)
                pc_collection_drop_instance(collection, subject, index);
        }
    }
}

static void close_ended(struct pc_collection *collection, struct pc_subject *subject,
                        const struct pc_cpuset *lost, uint64_t since_ns)
{
    struct pc_consumer *consumer = collection->consumer;
    for (size_t i = 0; i < subject->instances.count; i++) {
        struct pc_instance *instance = subject->instances.items[i];
        if (!instance->open)
            continue;
        bool ended = pc_cpuset_has(lost, instance->cpu);
        if (consumer->kind->has_ended)
            ended = consumer->kind->has_ended(consumer, subject, instance, ended);
        if (ended) {
            pc_instance_close(instance, consumer);
            pc_gap_report(collection, subject, instance, since_ns, CPU_CHANGED);
        }
    }
}

/* A driver would move an event on any other CPU to one of its own, and count that unit twice. */
static void close_strays(struct pc_collection *collection, struct pc_subject *subject,
                         uint64_t since_ns)
{
    for (size_t i = 0; i < subject->instances.count; i++) {
        struct pc_instance *instance = subject->instances.items[i];
        if (pc_kernel_group_is_shared(instance->kernel_group) &&
            !pc_cpuset_has(&instance->placed->cpus, instance->cpu)) {
            pc_instance_close(instance, collection->consumer);
            pc_gap_begin(collection, subject, instance, since_ns,
                         "no online CPU can read one of its uncore units");
        }
    }
}

static void reopen(struct pc_collection *collection, struct pc_subject *subject, uint64_t since_ns,
                   const char *reason)
{
    struct pcollect_error error;
    struct pc_gap missed = {.start_ns = since_ns, .reason = reason};
    int result = pc_collection_fill(collection, subject, &missed, &error);
    if (result < 0 && result != -ESRCH) {
        pc_log(collection->plan->context, PCOLLECT_LOG_ERROR, "%s", error.message);
        pc_gap_begin(collection, subject, NULL, since_ns, error.message);
    }
}

static bool covers_all_cpus(const struct pc_placement *placement, const struct pc_subject *subject)
{
    for (size_t i = 0; i < placement->groups.count; i++) {
        const struct pc_placed_group *placed = placement->groups.items[i];
        struct pc_cpuset missing = placed->cpus;
        for (size_t j = 0; j < subject->instances.count; j++)
            if (subject->instances.items[j]->placed == placed &&
                subject->instances.items[j]->cpu >= 0)
                pc_cpuset_remove(&missing, subject->instances.items[j]->cpu);
        if (placed->planned->home == subject->home && !placed->stays_closed &&
            pc_cpuset_count(&missing))
            return false;
    }
    return true;
}

void pc_collection_follow_cpus(struct pc_collection *collection, const struct pc_cpuset *lost,
                               uint64_t since_ns)
{
    struct pcollect_error error;
    if (pc_placement_follow_cpus(&collection->placement, &error) < 0)
        pc_log(collection->plan->context, PCOLLECT_LOG_ERROR, "%s", error.message);
    collection->consumer->kind->cpus_changed(collection->consumer);
    for (size_t i = 0; i < collection->subjects.count; i++) {
        struct pc_subject *subject = collection->subjects.items[i];
        bool is_task = subject->site.pid >= 0;
        /* A task's events outlive a CPU's absence, but its children cannot be given new ones. */
        if (is_task && !covers_all_cpus(&collection->placement, subject))
            pc_gap_begin(collection, subject, NULL, since_ns,
                         "a CPU came online that the task's events are not open on");
        if (is_task || subject->home == PC_HOME_DEVICE)
            continue;
        drop_superseded(collection, subject);
        close_ended(collection, subject, lost, since_ns);
        reopen(collection, subject, since_ns, CPU_CHANGED);
        close_strays(collection, subject, since_ns);
    }
}

void pc_collection_split(struct pc_collection *collection, const struct pc_placed_group *placed,
                         uint64_t since_ns)
{
    if (pc_placement_split(&collection->placement, placed) < 0)
        return;
    for (size_t i = 0; i < collection->subjects.count; i++) {
        struct pc_subject *subject = collection->subjects.items[i];
        for (size_t j = subject->instances.count; j-- > 0;)
            if (subject->instances.items[j]->placed == placed)
                pc_collection_drop_instance(collection, subject, j);
        if (subject->home == placed->planned->home)
            reopen(collection, subject, since_ns,
                   "its kernel group got no counters, and was split");
    }
}
