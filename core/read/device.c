#include "core/read/device.h"

#include "core/read/wraps.h"
#include "lib/base/clock.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* A device may go on counting while the machine is suspended. */
#define DEVICE_CLOCK CLOCK_BOOTTIME
/* What `read_latched` finds in each value. No counter or level is likely to hold it. */
#define UNSET UINT64_C(0xa5c3e1f00f1e3c5a)
/* A device that keeps failing is not asked more often than this, unless it can wrap sooner. */
#define SLOWEST_RETRY_NS (500 * PC_MILLISECOND)

struct counter {
    const struct pc_event *event;
    const struct pc_member *member;
    struct pc_wrapping wrapping;
    bool reported; /* the log has said that it contradicts its event */
};

struct pc_device {
    uint64_t before_ns, after_ns; /* around the last read that worked; 0 if none has */
    uint64_t tried_ns;
    uint64_t failing_ns; /* since when reads have failed, or 0 */
    bool owes;           /* an interval has ended without all of its counts */
    char failure[160];
    struct counter counters[]; /* like the instance's */
};

struct pc_device *pc_device_new(const struct pc_instance *instance,
                                const struct pc_findings *findings)
{
    const struct pc_counted *counted = instance->consumer_state;
    struct pc_device *device =
        calloc(1, sizeof(*device) + instance->open_count * sizeof(struct counter));
    for (size_t i = 0, next = 0; device && i < instance->kernel_group->count; i++) {
        const struct pc_event *event = instance->kernel_group->events[i];
        if (!pc_absence_of(findings, event, instance->cpu))
            device->counters[next++] =
                (struct counter){event, &counted->members[i], .wrapping.event = &event->source};
    }
    return device;
}

static struct pc_device *device_of(const struct pc_instance *instance)
{
    return ((struct pc_counted *)instance->consumer_state)->device;
}

static int read_latched(struct pc_plugin *plugin, struct pcollect_latched *values, size_t count,
                        enum pcollect_log_level *level)
{
    const struct pcollect_host *host = &plugin->host.table;
    for (size_t i = 0; i < count; i++)
        values[i] = (struct pcollect_latched){values[i].counter, .value = UNSET};
    int result = plugin->source.read_latched(plugin->state, values, count);
    for (size_t i = 0; result >= 0 && i < count; i++) {
        if (values[i].value != UNSET)
            continue;
        *level = PCOLLECT_LOG_ERROR;
        result = host->fail(host, -EPROTO, "read_latched gave no value for counter %zu of %zu",
                            i + 1, count);
    }
    return result;
}

/* Leaves the values in the instance's counters, and gives the time since those before. */
static bool ask_plugin(struct pc_instance *instance, struct pc_lapse *lapse, uint64_t *elapsed_ns)
{
    struct pc_device *device = device_of(instance);
    const struct pc_event *first = device->counters[0].event;
    struct pc_plugin *plugin = first->plugin;
    struct pcollect_latched *values = instance->counters;
    enum pcollect_log_level level = PCOLLECT_LOG_WARNING;
    struct pcollect_error error;
    uint64_t before_ns = pc_clock_ns(DEVICE_CLOCK);
    int result = plugin->source.read_latched
                     ? read_latched(plugin, values, instance->open_count, &level)
                     : plugin->source.read(plugin->state, values->counter, &values->value);
    uint64_t after_ns = device->tried_ns = pc_clock_ns(DEVICE_CLOCK);
    if (pc_host_result(&plugin->host, result, &error) < 0) {
        if (!device->failing_ns)
            pc_log(plugin->host.context, level, "%s: %s", first->quantity->planned.name,
                   error.message);
        device->failing_ns = device->failing_ns ?: before_ns;
        snprintf(device->failure, sizeof(device->failure), "its device could not be read: %.120s",
                 error.message);
        return false;
    }
    *lapse = (struct pc_lapse){before_ns - device->after_ns, after_ns - device->before_ns};
    *elapsed_ns = device->after_ns ? after_ns - device->after_ns : 0;
    device->before_ns = before_ns;
    device->after_ns = after_ns;
    device->failing_ns = 0;
    return true;
}

static void count_from(struct counter *counter, const struct pcollect_latched *read)
{
    counter->wrapping.value = read->value;
    counter->wrapping.resets = read->resets;
}

void pc_device_baseline(struct pc_instance *instance)
{
    struct pc_device *device = device_of(instance);
    struct pc_lapse lapse;
    uint64_t elapsed_ns;
    device->before_ns = device->after_ns = 0;
    if (!ask_plugin(instance, &lapse, &elapsed_ns))
        return;
    for (size_t i = 0; i < instance->open_count; i++)
        count_from(&device->counters[i], &instance->counters[i]);
}

static void add(struct pc_series *series, struct pcollect_wide value, uint64_t elapsed_ns)
{
    pc_wide_add(&series->count, value);
    series->raw += value.low;
    series->enabled_ns += elapsed_ns;
    series->running_ns += elapsed_ns;
    series->marks.seen |= PC_SEEN_COUNT;
}

static void add_level(const struct counter *counter, uint64_t level, uint64_t elapsed_ns)
{
    const struct pcollect_event *source = &counter->event->source;
    uint64_t largest = pc_largest_value(source);
    if (source->flags & PCOLLECT_EVENT_SIGNED)
        level = (level & largest) > largest / 2 ? level | ~largest : level & largest;
    add(counter->member->series, pc_wide(level, true), elapsed_ns);
    counter->member->series->levels++;
}

static void add_advance(struct counter *counter, const struct pcollect_latched *read,
                        struct pc_lapse lapse, uint64_t elapsed_ns)
{
    const struct pc_event *event = counter->event;
    struct pc_advance advance =
        pc_wrapping_advance(&counter->wrapping, read->value, read->resets, lapse);
    add(counter->member->series, pc_wide(advance.count, false), elapsed_ns);
    if (advance.doubt)
        pc_mark(&counter->member->series->marks, PC_SEEN_GAP, advance.doubt);
    if (advance.misdeclared && !counter->reported)
        pc_log(event->plugin->host.context, PCOLLECT_LOG_ERROR, "%s: %s",
               event->quantity->planned.name, advance.doubt);
    counter->reported |= advance.misdeclared;
}

/* A read that fails between intervals loses nothing, as long as a later one is in time. */
void pc_device_collect(struct pc_instance *instance, bool interval_ends)
{
    struct pc_device *device = device_of(instance);
    bool has_baseline = device->after_ns;
    struct pc_lapse lapse = {0};
    uint64_t elapsed_ns = 0;
    bool answered = ask_plugin(instance, &lapse, &elapsed_ns);
    for (size_t i = 0; i < instance->open_count; i++) {
        struct counter *counter = &device->counters[i];
        struct pc_marks *marks = &counter->member->series->marks;
        if (!answered) {
            if (interval_ends)
                pc_mark(marks, PC_SEEN_NOTHING, device->failure);
        } else if (counter->member->gauge) {
            if (interval_ends)
                add_level(counter, instance->counters[i].value, elapsed_ns);
        } else if (!has_baseline) {
            count_from(counter, &instance->counters[i]);
            pc_mark(marks, PC_SEEN_NOTHING, device->failure);
        } else {
            add_advance(counter, &instance->counters[i], lapse, elapsed_ns);
            if (device->owes)
                pc_mark(marks, PC_SEEN_GAP, device->failure);
        }
    }
    device->owes = !answered && (device->owes || interval_ends);
}

void pc_device_cross_pause(struct pc_instance *instance)
{
    struct pc_device *device = device_of(instance);
    if (!device->failing_ns)
        return;
    device->before_ns = device->after_ns = 0;
    for (size_t i = 0; i < instance->open_count; i++)
        if (!device->counters[i].member->gauge)
            pc_mark(&device->counters[i].member->series->marks, PC_SEEN_NOTHING, device->failure);
}

static uint64_t patience_ns(const struct pc_instance *instance)
{
    const struct pc_device *device = device_of(instance);
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < instance->open_count; i++) {
        const struct pc_wrapping *counter = &device->counters[i].wrapping;
        uint64_t own = pc_wrapping_patience_ns(counter);
        /* Without this, one that has never answered would be asked every millisecond for good. */
        if (device->failing_ns && !counter->event->wrap_ns)
            own = MAX(own, MIN(device->tried_ns - device->failing_ns, SLOWEST_RETRY_NS));
        least = MIN(least, own);
    }
    return least;
}

/* A device is read from half of its time on, so that those of a like pace share a wake-up. */
static uint64_t keep_up(struct pc_instance *instance, uint64_t now_ns)
{
    uint64_t patience = patience_ns(instance), waited = now_ns - device_of(instance)->tried_ns;
    if (patience == UINT64_MAX)
        return UINT64_MAX;
    if (waited < patience / 2)
        return patience - waited;
    pc_device_collect(instance, false);
    return patience_ns(instance);
}

void pc_devices_keep_up(struct pc_reads *reads)
{
    const struct pc_collection *collection = reads->collection;
    uint64_t now_ns = pc_clock_ns(DEVICE_CLOCK), wait_ns = UINT64_MAX;
    uint64_t timer_now_ns = pc_clock_ns(CLOCK_MONOTONIC);
    for (size_t i = 0; collection->running && i < collection->subjects.count; i++) {
        const struct pc_subject *subject = collection->subjects.items[i];
        for (size_t j = 0; subject->home == PC_HOME_DEVICE && j < subject->instances.count; j++) {
            struct pc_instance *instance = subject->instances.items[j];
            uint64_t own_ns = instance->open ? keep_up(instance, now_ns) : UINT64_MAX;
            wait_ns = MIN(wait_ns, own_ns);
        }
    }
    pc_loop_set_timer(&collection->plan->context->loop, &reads->device_timer,
                      wait_ns == UINT64_MAX ? 0 : timer_now_ns + wait_ns);
}
