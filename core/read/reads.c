#include "core/read/reads.h"

#include "core/kernel/calls.h"
#include "core/open/registers.h"
#include "core/read/collect.h"
#include "core/read/device.h"
#include "core/read/direct.h"
#include "core/read/starvation.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <stdio.h>
#include <stdlib.h>

/* Between long intervals, a starved group must not go unnoticed nor a counter wrap twice. At 400 W,
 * the 64 bits of an energy counter last four months. */
#define FIRST_CHECKUP_NS (500 * PC_MILLISECOND)
#define LATER_CHECKUP_NS (3600 * PC_SECOND)
#define STARVED_NS (400 * PC_MILLISECOND)

static struct pc_reads *reads_of(const struct pc_consumer *consumer)
{
    return (struct pc_reads *)consumer;
}

static void read_all(struct pc_reads *reads, bool interval_ends)
{
    const struct pc_collection *collection = reads->collection;
    reads->interval_ends = interval_ends;
    for (size_t i = 0; collection->running && i < collection->subjects.count; i++)
        pc_collect_subject(reads, collection->subjects.items[i]);
}

static void schedule_checkup(struct pc_reads *reads, uint64_t now_ns, uint64_t wait_ns)
{
    const struct pc_collection *collection = reads->collection;
    bool interval_is_enough =
        collection->plan->interval_ns && collection->plan->interval_ns <= wait_ns;
    pc_loop_set_timer(&collection->plan->context->loop, &reads->checkup,
                      interval_is_enough ? 0 : now_ns + wait_ns);
}

static void on_checkup(void *context, uint64_t now_ns)
{
    struct pc_reads *reads = context;
    read_all(reads, false);
    pc_handle_starved_groups(reads, STARVED_NS, true);
    schedule_checkup(reads, now_ns,
                     reads->can_starve && now_ns - reads->started_ns < FIRST_CHECKUP_NS
                         ? FIRST_CHECKUP_NS
                         : LATER_CHECKUP_NS);
}

static void on_device_timer(void *context, uint64_t now_ns)
{
    (void)now_ns;
    pc_devices_keep_up(context);
}

static int create(struct pc_consumer **made, struct pc_collection *collection,
                  struct pc_series_table *table, struct pcollect_error *error)
{
    const struct pc_plan *plan = collection->plan;
    struct pc_reads *reads = calloc(1, sizeof(*reads));
    size_t largest = 0;
    if (!reads)
        return pc_no_memory(error);
    *reads = (struct pc_reads){.consumer.kind = &pc_reads_method.functions,
                               .collection = collection,
                               .table = table,
                               .checkup = {.fire = on_checkup, .context = reads},
                               .device_timer = {.fire = on_device_timer, .context = reads}};
    *made = &reads->consumer;
    for (size_t i = 0; i < plan->kernel_groups.count; i++)
        if (plan->kernel_groups.items[i].count > largest)
            largest = plan->kernel_groups.items[i].count;
    for (size_t i = 0; i < plan->events.count; i++) {
        const struct pcollect_event *source = &plan->events.items[i]->source;
        reads->can_starve |= source->attr && !(source->flags & PCOLLECT_EVENT_SOFTWARE);
        reads->has_devices |= !source->attr;
    }
    reads->buffer = calloc(1, sizeof(struct pc_group_read) + largest * sizeof(uint64_t));
    return reads->buffer ? 0 : pc_no_memory(error);
}

static void destroy(struct pc_consumer *consumer)
{
    struct pc_reads *reads = reads_of(consumer);
    pc_loop_set_timer(&reads->collection->plan->context->loop, &reads->checkup, 0);
    pc_loop_set_timer(&reads->collection->plan->context->loop, &reads->device_timer, 0);
    free(reads->starved.items);
    free(reads->buffer);
    free(reads);
}

/* A hardware event bound to one CPU of a task also waits while the task runs elsewhere, and a
 * pinned one that loses its counter in a child just stops its clock. The reference, a software
 * event opened beside it, tells how long it really went without a counter. */
static bool needs_reference(const struct pc_plan *plan, const struct pc_kernel_group *kernel_group)
{
    bool inherited = plan->settings->target != PC_TARGET_THREADS;
    return kernel_group->method == PC_METHOD_READS &&
           (kernel_group->per_cpu || (inherited && pc_is_pinned(kernel_group))) &&
           kernel_group->home == PC_HOME_TARGET && pc_plan_follows_tasks(plan) &&
           !(kernel_group->flags & PCOLLECT_EVENT_SOFTWARE);
}

static struct pc_cost cost(const struct pc_consumer *consumer, size_t subjects)
{
    const struct pc_placement *placement = &reads_of(consumer)->collection->placement;
    struct pc_cost references = {0};
    for (size_t i = 0; i < placement->groups.count; i++)
        if (needs_reference(placement->plan, placement->groups.items[i]->planned))
            references.descriptors += subjects * pc_instances_of(placement->groups.items[i]);
    return references;
}

static void shape(struct pc_consumer *consumer, const struct pc_event *event, bool leader,
                  struct perf_event_attr *attr)
{
    (void)consumer, (void)event;
    pc_shape_for_reading(leader, attr);
}

static void instance_dropped(struct pc_consumer *consumer, struct pc_instance *instance)
{
    struct pc_counted *counted = instance->consumer_state;
    for (size_t i = 0; i < instance->kernel_group->count && counted->members[i].series; i++)
        pc_series_release(reads_of(consumer)->table, counted->members[i].row);
    free(counted);
}

/* Ties each of its events to the series that it adds to. */
static int instance_added(struct pc_consumer *consumer, struct pc_subject *subject,
                          struct pc_instance *instance)
{
    struct pc_series_table *table = reads_of(consumer)->table;
    const struct pc_kernel_group *kernel_group = instance->kernel_group;
    if (kernel_group->pooled && !subject->consumer_state &&
        !(subject->consumer_state = calloc(table->plan->quantities.count, sizeof(struct pc_pool))))
        return -ENOMEM;
    struct pc_counted *counted =
        calloc(1, sizeof(*counted) + kernel_group->count * sizeof(struct pc_member));
    if (!counted)
        return -ENOMEM;
    instance->consumer_state = counted;
    counted->reference = -1;
    struct pc_origin origin = {
        .cpu = instance->cpu, .thread = subject->site.pid, .cgroup = subject->cgroup};
    struct pc_row *row = NULL;
    for (size_t i = 0; i < kernel_group->count; i++) {
        const struct pc_event *event = kernel_group->events[i];
        origin.pmu = pc_pmu_of(event);
        bool same_row =
            row && !(table->plan->per & PCOLLECT_PER_PMU) &&
            event->quantity->per_core == kernel_group->events[i - 1]->quantity->per_core;
        int result = same_row ? 0 : pc_series_row(table, &origin, event->quantity, &row);
        struct pc_series *series = result < 0 ? NULL : pc_series_hold(table, row, event->quantity);
        if (!series) {
            instance_dropped(consumer, instance);
            return result ?: -ENOMEM;
        }
        if (pc_series_is_paused(table, event->quantity))
            series = &reads_of(consumer)->discarded;
        counted->members[i] = (struct pc_member){
            row, series, .gauge = event->quantity->planned.kind == PCOLLECT_KIND_GAUGE};
    }
    return 0;
}

static int opened(struct pc_consumer *consumer, const struct pc_subject *subject,
                  struct pc_instance *instance, struct pcollect_error *error)
{
    const struct pc_reads *reads = reads_of(consumer);
    const struct pc_kernel_group *kernel_group = instance->kernel_group;
    struct pc_counted *counted = instance->consumer_state;
    struct pc_site site = subject->site;
    site.cpu = instance->cpu;
    if (subject->home == PC_HOME_DEVICE) {
        counted->device = pc_device_new(instance, reads->collection->findings);
        return counted->device ? 0 : pc_no_memory(error);
    }
    if (needs_reference(reads->collection->plan, kernel_group)) {
        int fd = pc_open_idle(&site, -1);
        if (fd < 0)
            return pc_fail_system(error, fd, "cannot time the task on CPU %d", site.cpu);
        counted->reference = fd;
    }
    if (reads->collection->plan->needs.reads_registers &&
        pc_registers_suit(kernel_group->events[0]))
        counted->direct = pc_direct_open(instance->fds, kernel_group->count);
    return 0;
}

static int switching(struct pc_consumer *consumer, struct pc_instance *instance, bool on)
{
    const struct pc_counted *counted = instance->consumer_state;
    (void)consumer;
    if (on && counted->device)
        pc_device_baseline(instance);
    if (counted->reference < 0)
        return 0;
    return pc_perf_ioctl(counted->reference, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
                         0);
}

static void closing(struct pc_consumer *consumer, struct pc_instance *instance)
{
    struct pc_counted *counted = instance->consumer_state;
    (void)consumer;
    if (counted->reference >= 0)
        pc_perf_close(counted->reference);
    pc_direct_close(counted->direct);
    free(counted->device);
    *counted = (struct pc_counted){.interrupted = counted->interrupted, .reference = -1};
    for (size_t i = 0; i < instance->kernel_group->count; i++)
        counted->members[i].value = 0;
}

static void subject_named(struct pc_consumer *consumer, const struct pc_subject *subject,
                          const char *comm)
{
    for (size_t i = 0; i < subject->instances.count; i++) {
        const struct pc_instance *instance = subject->instances.items[i];
        const struct pc_counted *counted = instance->consumer_state;
        for (size_t j = 0; pc_is_read(instance) && j < instance->kernel_group->count; j++)
            pc_row_rename(reads_of(consumer)->table, counted->members[j].row, comm);
    }
}

static void subject_leaving(struct pc_consumer *consumer, struct pc_subject *subject)
{
    reads_of(consumer)->interval_ends = false;
    pc_collect_subject(reads_of(consumer), subject);
}

static void instance_leaving(struct pc_consumer *consumer, struct pc_subject *subject,
                             struct pc_instance *instance)
{
    reads_of(consumer)->interval_ends = false;
    pc_collect_instance(reads_of(consumer), subject, instance);
}

static void cpus_changed(struct pc_consumer *consumer)
{
    read_all(reads_of(consumer), false);
}

/* Most uncore drivers move their events to another CPU, so only a stopped clock proves an end. */
static bool has_ended(struct pc_consumer *consumer, struct pc_subject *subject,
                      struct pc_instance *instance, bool cpu_was_offline)
{
    const struct pc_counted *counted = instance->consumer_state;
    if (!pc_kernel_group_is_shared(instance->kernel_group))
        return counted->dissolved || cpu_was_offline;
    uint64_t enabled_ns = counted->enabled_ns;
    pc_collect_instance(reads_of(consumer), subject, instance);
    return counted->dissolved || (counted->enabled_ns == enabled_ns && !counted->interrupted);
}

/* The gap may have been found between an interval's read and its delivery. It then spans two
 * intervals, so both the series and their next counts are marked. Each read looks for the gaps that
 * still last. */
static void take_gap(struct pc_consumer *consumer, const struct pc_gap *gap)
{
    const struct pc_subject *subject = gap->subject;
    (void)consumer;
    for (size_t i = 0; i < (gap->instance ? 1 : subject->instances.count); i++) {
        const struct pc_instance *instance = gap->instance ?: subject->instances.items[i];
        if (!pc_is_read(instance))
            continue;
        pc_mark_instance(instance, PC_SEEN_GAP, gap->reason);
        ((struct pc_counted *)instance->consumer_state)->interrupted = gap->reason;
    }
}

static void started(struct pc_consumer *consumer)
{
    struct pc_reads *reads = reads_of(consumer);
    reads->started_ns = pc_clock_ns(CLOCK_MONOTONIC);
    if (reads->can_starve)
        schedule_checkup(reads, reads->started_ns, FIRST_CHECKUP_NS);
    if (reads->has_devices)
        pc_devices_keep_up(reads);
}

/* Counters are followed through a pause like any other time, so that none wraps unseen. */
static void pausing(struct pc_consumer *consumer, const bool *chosen, bool paused)
{
    struct pc_reads *reads = reads_of(consumer);
    read_all(reads, false);
    for (size_t i = 0; i < reads->collection->subjects.count; i++) {
        const struct pc_subject *subject = reads->collection->subjects.items[i];
        for (size_t j = 0; j < subject->instances.count; j++) {
            struct pc_instance *instance = subject->instances.items[j];
            if (subject->home == PC_HOME_DEVICE && instance->open)
                pc_device_cross_pause(instance);
            for (size_t k = 0; pc_is_read(instance) && k < instance->kernel_group->count; k++) {
                struct pc_member *member =
                    &((struct pc_counted *)instance->consumer_state)->members[k];
                size_t quantity = instance->kernel_group->events[k]->quantity->index;
                if (chosen[quantity] && !member->gauge)
                    member->series = paused ? &reads->discarded : member->row->series[quantity];
            }
        }
    }
}

static void end_interval(struct pc_consumer *consumer)
{
    read_all(reads_of(consumer), true);
}

static void delivered(struct pc_consumer *consumer, bool last)
{
    struct pc_reads *reads = reads_of(consumer);
    if (reads->can_starve)
        pc_handle_starved_groups(reads, last ? STARVED_NS / 8 : STARVED_NS, !last);
    /* The devices have just been read. If intervals are short enough, the timer never fires. */
    if (reads->has_devices && !last)
        pc_devices_keep_up(reads);
}

const struct pc_method_kind pc_reads_method = {
    .create = create,
    .delivered = delivered,
    .functions =
        {
            .destroy = destroy,
            .cost = cost,
            .shape = shape,
            .instance_added = instance_added,
            .instance_dropped = instance_dropped,
            .opened = opened,
            .switching = switching,
            .closing = closing,
            .subject_named = subject_named,
            .subject_leaving = subject_leaving,
            .instance_leaving = instance_leaving,
            .cpus_changed = cpus_changed,
            .has_ended = has_ended,
            .gap = take_gap,
            .pausing = pausing,
            .started = started,
            .end_interval = end_interval,
        },
};
