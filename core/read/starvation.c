#include "core/read/starvation.h"

#include "core/collection/recovery.h"
#include "core/open/trial.h"
#include "lib/base/clock.h"

static bool was_reported(const struct pc_reads *reads, const struct pc_placed_group *placed)
{
    for (size_t i = 0; i < reads->starved.count; i++)
        if (reads->starved.items[i] == placed)
            return true;
    return false;
}

static void report(const struct pc_findings *findings, const struct pc_kernel_group *kernel_group,
                   bool split)
{
    struct pc_buffer names = {0};
    for (size_t i = 0; i < kernel_group->count; i++)
        pc_buffer_printf(&names, "%s%s", i ? ", " : "",
                         pc_shown_name(findings, kernel_group->events[i]));
    pc_log(findings->plan->context, PCOLLECT_LOG_WARNING,
           "group %s: the kernel group {%s} gets no counters from PMU %s: too many events take "
           "turns, or %s%s",
           findings->plan->settings->name, pc_buffer_string(&names) ?: "",
           kernel_group->events[0]->source.pmu ?: "?", pc_counter_holders(),
           split ? "; its events are counted one by one from now on" : "");
    pc_buffer_free(&names);
}

void pc_handle_starved_groups(struct pc_reads *reads, uint64_t starved_ns, bool may_split)
{
    struct pc_collection *collection = reads->collection;
    for (size_t i = 0; i < collection->subjects.count; i++) {
        const struct pc_subject *subject = collection->subjects.items[i];
        for (size_t j = 0; j < subject->instances.count; j++) {
            const struct pc_instance *instance = subject->instances.items[j];
            const struct pc_counted *counted = instance->consumer_state;
            if (!pc_is_read(instance) || counted->starved_ns < starved_ns ||
                was_reported(reads, instance->placed) ||
                PC_PUSH(&reads->starved, instance->placed) < 0)
                continue;
            /* A task's events cannot be opened again for the children that it has by now. */
            bool split = may_split && instance->kernel_group->count > 1 &&
                         !instance->kernel_group->braced &&
                         !pc_plan_follows_tasks(collection->plan);
            report(collection->findings, instance->kernel_group, split);
            if (split) {
                pc_collection_split(collection, instance->placed,
                                    pc_clock_ns(CLOCK_MONOTONIC) - counted->starved_ns);
                return;
            }
        }
    }
}
