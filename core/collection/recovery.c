#include "core/collection/recovery.h"

#include "core/open/trial.h"
#include "core/plan/kernel_groups.h"
#include "core/plan/placement.h"

#include <errno.h>

/* Most uncore drivers move their events to another CPU, so only a stopped clock proves an end. */
static bool has_ended(struct pc_collection *collection, struct pc_subject *subject,
                      struct pc_instance *instance, const struct pc_cpuset *lost)
{
    if (!pc_batch_is_shared(&collection->plan->batches.items[instance->batch]) ||
        collection->sampler)
        return instance->ended || pc_cpuset_has(lost, instance->cpu);
    uint64_t enabled_ns = instance->enabled_ns;
    pc_collect_instance(&collection->reader, subject, instance);
    return instance->ended || (instance->enabled_ns == enabled_ns && !instance->interrupted);
}

/* The index of the instance whose unit is now read through `cpu` instead, or SIZE_MAX. */
static size_t find_superseded(const struct pc_plan *plan, const struct pc_subject *subject,
                              size_t batch, int cpu)
{
    size_t found = SIZE_MAX;
    int best = 0;
    for (size_t i = 0; i < subject->instances.count; i++) {
        const struct pc_instance *instance = subject->instances.items[i];
        if (instance->batch != batch)
            continue;
        if (instance->cpu == cpu)
            return SIZE_MAX;
        if (pc_cpuset_has(&plan->batches.items[batch].sites, instance->cpu))
            continue;
        int closeness = pc_cpu_closeness(&plan->context->topology, cpu, instance->cpu);
        if (closeness > best) {
            best = closeness;
            found = i;
        }
    }
    return found;
}

/* Its unit is not missing, as that of a closed instance would be. */
static void drop_superseded(struct pc_collection *collection, struct pc_subject *subject)
{
    const struct pc_plan *plan = collection->plan;
    for (size_t batch = 0; batch < plan->batches.count; batch++) {
        if (!pc_batch_is_shared(&plan->batches.items[batch]))
            continue;
        PC_EACH_CPU (cpu, &plan->batches.items[batch].sites) {
            size_t index = find_superseded(plan, subject, batch, cpu);
            if (index != SIZE_MAX)
                pc_collection_drop_instance(collection, subject, index);
        }
    }
}

/* A driver would move an event on any other CPU to one of its own, and count that unit twice. */
static void close_strays(struct pc_collection *collection, struct pc_subject *subject)
{
    for (size_t i = 0; i < subject->instances.count; i++) {
        struct pc_instance *instance = subject->instances.items[i];
        const struct pc_batch *batch = &collection->plan->batches.items[instance->batch];
        if (pc_batch_is_shared(batch) && !pc_cpuset_has(&batch->sites, instance->cpu)) {
            pc_instance_close(instance, collection->plan, collection->sampler, subject);
            instance->missed = true;
        }
    }
}

static void reopen(struct pc_collection *collection, struct pc_subject *subject)
{
    struct pcollect_error error;
    int result = pc_collection_fill(collection, subject, true, &error);
    if (result < 0 && result != -ESRCH) {
        pc_log(collection->plan->context, PCOLLECT_LOG_ERROR, "%s", error.message);
        subject->incomplete = true;
    }
}

/* A task's events outlive a CPU's absence, but its children cannot be given one for a new CPU. */
static bool covers_all_sites(const struct pc_plan *plan, const struct pc_subject *subject)
{
    struct pc_cpuset missing = {{0}};
    for (size_t i = 0; i < plan->batches.count; i++)
        if (plan->batches.items[i].home == subject->home && plan->batches.items[i].per_cpu)
            pc_cpuset_unite(&missing, &plan->batches.items[i].sites);
    for (size_t i = 0; i < subject->instances.count; i++)
        if (subject->instances.items[i]->cpu >= 0)
            pc_cpuset_remove(&missing, subject->instances.items[i]->cpu);
    return pc_cpuset_count(&missing) == 0;
}

void pc_collection_follow_cpus(struct pc_collection *collection, const struct pc_cpuset *lost)
{
    struct pcollect_error error;
    pc_plan_reread_pmu_cpus(collection->plan);
    if (pc_plan_sites(collection->plan, &error) < 0)
        pc_log(collection->plan->context, PCOLLECT_LOG_ERROR, "%s", error.message);
    pc_collection_read(collection, false);
    for (size_t i = 0; i < collection->subjects.count; i++) {
        struct pc_subject *subject = collection->subjects.items[i];
        if (subject->site.pid >= 0)
            subject->incomplete |= !covers_all_sites(collection->plan, subject);
        if (subject->site.pid >= 0 || subject->home == PC_HOME_MACHINE)
            continue;
        drop_superseded(collection, subject);
        for (size_t j = 0; j < subject->instances.count; j++) {
            struct pc_instance *instance = subject->instances.items[j];
            if (instance->open && has_ended(collection, subject, instance, lost)) {
                pc_instance_close(instance, collection->plan, collection->sampler, subject);
                instance->interrupted = true;
            }
        }
        reopen(collection, subject);
        close_strays(collection, subject);
    }
}

static void report_starved(struct pc_collection *collection, struct pc_batch *batch, bool split)
{
    struct pc_buffer names = {0};
    for (size_t i = 0; i < batch->count; i++)
        pc_buffer_printf(&names, "%s%s", i ? ", " : "", batch->counters[i]->event->quantity.name);
    pc_log(collection->plan->context, PCOLLECT_LOG_WARNING,
           "group %s: the kernel group {%s} gets no counters from PMU %s: too many events take "
           "turns, or %s%s",
           collection->plan->settings->name, pc_buffer_string(&names) ?: "",
           batch->counters[0]->source.pmu ?: "?", pc_counter_holders(),
           split ? "; its events are counted one by one from now on" : "");
    pc_buffer_free(&names);
    batch->reported_idle = true;
}

static void split_batch(struct pc_collection *collection, size_t batch)
{
    struct pcollect_error error;
    if (pc_plan_split_batch(collection->plan, batch) < 0 ||
        pc_plan_sites(collection->plan, &error) < 0)
        return;
    for (size_t i = 0; i < collection->subjects.count; i++) {
        struct pc_subject *subject = collection->subjects.items[i];
        for (size_t j = subject->instances.count; j-- > 0;)
            if (subject->instances.items[j]->batch == batch)
                pc_collection_drop_instance(collection, subject, j);
        if (subject->home == PC_HOME_TARGET)
            reopen(collection, subject);
    }
}

void pc_collection_relieve(struct pc_collection *collection, uint64_t starved_ns, bool may_split)
{
    for (size_t i = 0; i < collection->subjects.count; i++) {
        const struct pc_subject *subject = collection->subjects.items[i];
        for (size_t j = 0; j < subject->instances.count; j++) {
            const struct pc_instance *instance = subject->instances.items[j];
            struct pc_batch *batch = &collection->plan->batches.items[instance->batch];
            if (instance->starved_ns < starved_ns || batch->reported_idle)
                continue;
            /* A task's events cannot be opened again for the children that it has by now. */
            bool split = may_split && batch->count > 1 && !batch->braced &&
                         !pc_plan_follows_tasks(collection->plan);
            report_starved(collection, batch, split);
            if (split) {
                split_batch(collection, instance->batch);
                return;
            }
        }
    }
}
