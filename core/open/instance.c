#include "core/open/instance.h"

#include "core/kernel/calls.h"
#include "core/plan/placement.h"
#include "core/sample/sampler.h"
#include "lib/base/error.h"

#include <stdlib.h>

enum { TRIES_AMID_FORKS = 1000 };

void pc_subject_name(struct pc_subject *subject, const char comm[PC_COMM_SIZE])
{
    for (size_t i = 0; i < subject->instances.count; i++)
        for (size_t j = 0; j < subject->instances.items[i]->count; j++)
            memcpy(subject->instances.items[i]->members[j].row->comm, comm, PC_COMM_SIZE);
}

int pc_instance_new(struct pc_instance **made, struct pc_table *table,
                    const struct pc_subject *subject, size_t batch_index, int cpu)
{
    const struct pc_batch *batch = &table->plan->batches.items[batch_index];
    struct pc_instance *instance =
        calloc(1, sizeof(*instance) + batch->count * (sizeof(struct pc_member) + sizeof(int)));
    if (!instance)
        return -ENOMEM;
    instance->batch = batch_index;
    instance->cpu = cpu;
    instance->leader = instance->reference = -1;
    instance->fds = (int *)&instance->members[batch->count];
    struct pc_origin origin = {cpu, subject->site.pid, subject->cgroup, NULL};
    struct pc_row *row = NULL;
    for (; instance->count < batch->count; instance->count++) {
        struct pc_counter *counter = batch->counters[instance->count];
        origin.pmu = counter->source.pmu ?: counter->plugin->descriptor.name;
        int result = 0;
        if (!row || (table->plan->description.per & PCOLLECT_PER_PMU))
            result = pc_table_row(table, &origin, &row);
        if (result < 0) {
            pc_instance_free(instance, table);
            return result;
        }
        instance->fds[instance->count] = -1;
        instance->members[instance->count] =
            (struct pc_member){counter, row, pc_table_hold(table, row, counter->event),
                               .gauge = counter->event->quantity.kind == PCOLLECT_KIND_GAUGE};
    }
    *made = instance;
    return 0;
}

void pc_instance_free(struct pc_instance *instance, struct pc_table *table)
{
    for (size_t i = 0; i < instance->count; i++)
        pc_table_release(table, instance->members[i].row);
    free(instance);
}

static struct pc_sampled_batch as_sampled(const struct pc_instance *instance,
                                          const struct pc_plan *plan,
                                          const struct pc_subject *subject)
{
    return (struct pc_sampled_batch){
        .batch = &plan->batches.items[instance->batch],
        .fds = instance->fds,
        .cpu = instance->cpu,
        .tid = subject->site.pid,
        .cgroup = subject->directory,
    };
}

static void close_descriptors(struct pc_instance *instance)
{
    /* The leader last: without it, each of the others would be scheduled as a group of its own. */
    for (size_t i = instance->count; i-- > 0;) {
        if (instance->fds[i] >= 0)
            pc_perf_close(instance->fds[i]);
        instance->fds[i] = -1;
        instance->members[i].value = 0;
    }
    if (instance->reference >= 0)
        pc_perf_close(instance->reference);
    instance->leader = instance->reference = -1;
    instance->open_count = 0;
    instance->enabled_ns = instance->running_ns = 0;
    instance->multiplexed_ns = instance->starved_ns = 0;
}

static int open_device(struct pc_instance *instance, struct pc_plan *plan,
                       struct pcollect_error *error)
{
    struct pc_counter *counter = instance->members[0].counter;
    struct pc_plugin *plugin = counter->plugin;
    if (counter->refused)
        return 0;
    int result =
        plugin->source.open(plugin->state, &counter->source, instance->cpu, &instance->device);
    if (pc_host_result(&plugin->host, result, error) >= 0) {
        instance->open = counter->proven = true;
        return 0;
    }
    if (result == -ENOENT || result == -EPERM)
        error->code = result == -ENOENT ? -ENODEV : -EACCES;
    return pc_plan_refuse(plan, counter, error);
}

/* A running task that forks while its group is being built either makes the kernel refuse the next
 * member, or gives the child half a group, which can never be read. Either is -EAGAIN. */
static bool may_fork_meanwhile(const struct pc_instance *instance, const struct pc_site *site)
{
    return site->inherit && site->pid > 0 && instance->count > 1 && instance->leader >= 0;
}

static bool opens_alone(struct pc_plan *plan, struct pc_sampler *sampler,
                        struct pc_counter *counter, const struct pc_site *site)
{
    struct pcollect_error ignored;
    int fd = pc_open_counter(plan, sampler, counter, site, -1, &ignored);
    if (fd >= 0)
        pc_perf_close(fd);
    return fd >= 0;
}

static bool has_torn_copy(const struct pc_instance *instance)
{
    uint64_t read[sizeof(struct pc_group_read) / sizeof(uint64_t) + PC_LARGEST_KERNEL_GROUP];
    return pc_perf_read(instance->leader, read, sizeof(read)) == -ECHILD;
}

static int open_members(struct pc_instance *instance, struct pc_plan *plan,
                        struct pc_sampler *sampler, const struct pc_site *site,
                        struct pcollect_error *error)
{
    for (size_t i = 0; i < instance->count; i++) {
        struct pc_counter *counter = instance->members[i].counter;
        if (counter->refused)
            continue;
        int fd = pc_open_counter(plan, sampler, counter, site, instance->leader, error);
        if (fd == -ESRCH)
            return fd;
        if (fd == -ENODEV && may_fork_meanwhile(instance, site) &&
            opens_alone(plan, sampler, counter, site))
            return -EAGAIN;
        if (fd < 0 && pc_plan_refuse(plan, counter, error) < 0)
            return error->code;
        instance->fds[i] = fd < 0 ? -1 : fd;
        instance->open_count += fd >= 0;
        if (instance->leader < 0)
            instance->leader = instance->fds[i];
    }
    if (may_fork_meanwhile(instance, site) && has_torn_copy(instance))
        return -EAGAIN;
    if (instance->leader < 0 ||
        !pc_batch_needs_reference(plan, &plan->batches.items[instance->batch]))
        return 0;
    instance->reference = pc_open_idle(site, -1);
    return instance->reference >= 0 ? 0
                                    : pc_fail_system(error, instance->reference,
                                                     "cannot time the task on CPU %d", site->cpu);
}

int pc_instance_open(struct pc_instance *instance, struct pc_plan *plan, struct pc_sampler *sampler,
                     const struct pc_subject *subject, struct pc_site site,
                     struct pcollect_error *error)
{
    if (subject->home == PC_HOME_MACHINE)
        return open_device(instance, plan, error);
    site.cpu = instance->cpu;
    int result = -EAGAIN;
    for (int tries = 0; result == -EAGAIN && tries < TRIES_AMID_FORKS; tries++) {
        close_descriptors(instance);
        result = open_members(instance, plan, sampler, &site, error);
    }
    if (result == -EAGAIN)
        pc_fail(error, result,
                "%s: task %d keeps forking while its %zu events are opened as one kernel group; "
                "watch its cgroup instead",
                plan->settings->origin, site.pid, instance->count);
    if (result == 0 && sampler && instance->leader >= 0) {
        struct pc_sampled_batch sampled = as_sampled(instance, plan, subject);
        result = pc_sampler_adopt(sampler, &sampled, error);
    }
    if (result < 0)
        close_descriptors(instance);
    instance->open = instance->leader >= 0;
    instance->ended = false;
    return result;
}

int pc_instance_switch(struct pc_instance *instance, bool on)
{
    unsigned long request = on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;
    int result = instance->reference < 0 ? 0 : pc_perf_ioctl(instance->reference, request, 0);
    return result < 0 || instance->leader < 0 ? result
                                              : pc_perf_ioctl(instance->leader, request, 0);
}

void pc_instance_close(struct pc_instance *instance, struct pc_plan *plan,
                       struct pc_sampler *sampler, const struct pc_subject *subject)
{
    if (!instance->open)
        return;
    const struct pc_plugin *plugin = instance->members[0].counter->plugin;
    if (subject->home == PC_HOME_MACHINE && plugin->source.close)
        plugin->source.close(plugin->state, instance->device);
    if (sampler) {
        struct pc_sampled_batch sampled = as_sampled(instance, plan, subject);
        pc_sampler_release(sampler, &sampled);
    }
    close_descriptors(instance);
    instance->open = false;
}
