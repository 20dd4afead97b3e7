#include "core/read/collect.h"

#include "core/kernel/calls.h"
#include "core/read/direct.h"
#include "lib/base/clock.h"

#include <errno.h>

#define NO_COUNTER "it got no hardware counter"
#define READ_FAILED "it could not be read"

/* A task that forks or exits has only part of its copy of a group for a moment. */
enum { QUICK_RETRIES = 20, RETRIES = 400, RETRY_PAUSE_NS = 50000 };

struct span {
    uint64_t enabled_ns, running_ns;
};

uint64_t pc_scale(uint64_t value, uint64_t enabled_ns, uint64_t running_ns)
{
    if (running_ns >= enabled_ns || running_ns == 0)
        return value;
    long double scaled = (long double)value * enabled_ns / running_ns + 0.5L;
    return scaled < 0x1p64L ? (uint64_t)scaled : UINT64_MAX;
}

/* How far a running count has moved. It can seem to dip while a child exits. */
static uint64_t advance(uint64_t *last, uint64_t now)
{
    uint64_t step = now > *last ? now - *last : 0;
    *last += step;
    return step;
}

static inline void add_count(struct pc_series *series, uint64_t value, struct span span)
{
    series->raw += value;
    series->enabled_ns += span.enabled_ns;
    series->running_ns += span.running_ns;
    if (span.running_ns >= span.enabled_ns) {
        pc_wide_add(&series->count, pc_wide(value, false));
        series->marks.seen |= span.enabled_ns || value ? PC_SEEN_COUNT : PC_SEEN_IDLE;
    } else if (span.running_ns || value) {
        pc_wide_add(&series->count,
                    pc_wide(pc_scale(value, span.enabled_ns, span.running_ns), false));
        series->marks.seen |= PC_SEEN_COUNT | PC_SEEN_SCALING;
    } else {
        pc_mark(&series->marks, PC_SEEN_NOTHING, NO_COUNTER);
    }
}

void pc_mark_instance(const struct pc_instance *instance, unsigned seen, const char *reason)
{
    const struct pc_counted *counted = instance->consumer_state;
    for (size_t i = 0; i < instance->kernel_group->count; i++)
        pc_mark(&counted->members[i].series->marks, seen, reason);
}

static void add_level(const struct pc_reads *reads, struct pc_series *series, uint64_t level,
                      struct span span)
{
    if (reads->interval_ends && span.running_ns)
        add_count(series, level, (struct span){span.running_ns, span.running_ns});
    else if (reads->interval_ends)
        pc_mark(&series->marks, PC_SEEN_NOTHING, NO_COUNTER);
}

static int read_device(struct pc_instance *instance, uint64_t *value)
{
    const struct pc_event *event = instance->kernel_group->events[0];
    const struct pc_counted *counted = instance->consumer_state;
    struct pc_plugin *plugin = event->plugin;
    struct pcollect_error error;
    int result = plugin->source.read(plugin->state, instance->device, value);
    if (pc_host_result(&plugin->host, result, &error) < 0 && !counted->interrupted)
        pc_log(plugin->host.context, PCOLLECT_LOG_WARNING, "%s: %s", event->quantity->planned.name,
               error.message);
    return result;
}

void pc_collect_baseline(struct pc_instance *instance)
{
    struct pc_counted *counted = instance->consumer_state;
    bool failed = read_device(instance, &counted->members[0].value) < 0;
    counted->interrupted = failed ? READ_FAILED : NULL;
    counted->enabled_ns = failed ? 0 : pc_clock_ns(CLOCK_MONOTONIC);
}

/* These two return false if the instance could not be read. */
static bool collect_device(const struct pc_reads *reads, struct pc_instance *instance)
{
    struct pc_counted *counted = instance->consumer_state;
    struct pc_member *member = &counted->members[0];
    const struct pcollect_event *source = &instance->kernel_group->events[0]->source;
    uint64_t value;
    if (!counted->enabled_ns) {
        pc_collect_baseline(instance);
        return false;
    }
    if (read_device(instance, &value) < 0) {
        counted->interrupted = READ_FAILED;
        return false;
    }
    uint64_t elapsed = advance(&counted->enabled_ns, pc_clock_ns(CLOCK_MONOTONIC));
    uint64_t mask = source->counter_bits ? UINT64_MAX >> (64 - source->counter_bits) : UINT64_MAX;
    struct span span = {elapsed, elapsed};
    /* 64 bits never wrap: the device was reset, and what it held is lost. */
    if (!member->gauge && value < member->value && mask == UINT64_MAX) {
        counted->interrupted = "its device was reset";
        member->value = 0;
    }
    if (member->gauge)
        add_level(reads, member->series, value, span);
    else
        add_count(member->series, (value - member->value) & mask, span);
    member->value = value;
    return true;
}

__attribute__((cold, noinline)) static ssize_t read_again(int fd, struct pc_group_read *read,
                                                          size_t size)
{
    ssize_t length = -ECHILD;
    for (int i = 0; length == -ECHILD && i < RETRIES; i++) {
        if (i >= QUICK_RETRIES)
            nanosleep(&(struct timespec){.tv_nsec = RETRY_PAUSE_NS}, NULL);
        length = pc_perf_read(fd, read, size);
    }
    return length;
}

static inline ssize_t read_group(int fd, struct pc_group_read *read, size_t members)
{
    size_t size = sizeof(*read) + members * sizeof(uint64_t);
    ssize_t length = pc_perf_read(fd, read, size);
    return length == -ECHILD ? read_again(fd, read, size) : length;
}

/* When a CPU goes offline its groups fall apart, and the leader answers only for itself. */
static int read_dissolved(struct pc_instance *instance, struct pc_group_read *read)
{
    struct pc_counted *counted = instance->consumer_state;
    uint64_t *value = &read->values[1];
    counted->dissolved = true;
    counted->spoiled = "a CPU went offline, and its events ended";
    for (size_t i = 0; i < instance->kernel_group->count; i++) {
        int fd = instance->fds[i];
        if (fd >= 0 && fd != instance->leader &&
            pc_perf_read(fd, value++, sizeof(*value)) != sizeof(*value))
            return -EIO;
    }
    return 0;
}

static int read_instance(struct pc_reads *reads, const struct pc_subject *subject,
                         struct pc_instance *instance)
{
    struct pc_counted *counted = instance->consumer_state;
    struct pc_group_read *read = reads->buffer;
    if (counted->direct && pc_direct_read(counted->direct, read))
        return 0;
    ssize_t length = read_group(instance->leader, read, instance->open_count);
    /* A pinned event that lost its counter reads as empty until it is enabled again. Enabling a
     * command's also counts the thread that the command inherited it from. */
    if (length == 0) {
        pc_instance_switch(instance, &reads->consumer, true);
        if (subject->site.enable_on_exec)
            counted->spoiled = "it lost its pinned counter, and now counts pcollect as well";
    }
    if (length < (ssize_t)sizeof(*read)) {
        counted->interrupted = length == 0 ? "it lost its pinned counter" : READ_FAILED;
        return -EIO;
    }
    if (counted->direct)
        pc_direct_anchor(counted->direct, read);
    return read->count < instance->open_count ? read_dissolved(instance, read) : 0;
}

/* The two clocks never agree exactly, so a hundredth is let pass. */
static uint64_t stopped_time(struct pc_counted *counted, uint64_t reference_ns, struct span span)
{
    uint64_t behind = reference_ns > counted->enabled_ns ? reference_ns - counted->enabled_ns : 0;
    uint64_t stopped = advance(&counted->multiplexed_ns, behind);
    if (stopped <= span.enabled_ns / 100)
        return 0;
    counted->interrupted = "it lost its pinned counter in a thread or child";
    return span.running_ns ? 0 : stopped;
}

/* The reference is enabled first and read last, so that skew can only understate multiplexing. */
static uint64_t time_without_counter(struct pc_counted *counted,
                                     const struct pc_kernel_group *kernel_group, struct span span)
{
    union pc_single_read reference;
    if (read_group(counted->reference, &reference.read, 1) != sizeof(reference)) {
        counted->interrupted = READ_FAILED;
        return 0;
    }
    if (pc_is_pinned(kernel_group))
        return stopped_time(counted, reference.read.enabled_ns, span);
    uint64_t elsewhere = reference.read.enabled_ns - reference.read.running_ns;
    uint64_t waited = counted->enabled_ns - counted->running_ns;
    return advance(&counted->multiplexed_ns, waited > elsewhere ? waited - elsewhere : 0);
}

static void add_to_pool(struct pc_pool *pool, const struct pc_counted *counted,
                        struct pc_series *series, uint64_t value, struct span span)
{
    if (!pool->series || counted->enabled_ns < pool->enabled_ns)
        pool->enabled_ns = counted->enabled_ns;
    pool->series = series;
    pool->value += value;
    pool->new_running_ns += span.running_ns;
    pool->running_ns += span.running_ns;
}

/* Moving to another kind of core is not multiplexing, so only time on none of them is made up. */
static void settle_pool(struct pc_pool *pool)
{
    uint64_t waited = pool->enabled_ns > pool->running_ns ? pool->enabled_ns - pool->running_ns : 0;
    uint64_t lost = advance(&pool->multiplexed_ns, waited);
    add_count(pool->series, pool->value,
              (struct span){pool->new_running_ns + lost, pool->new_running_ns});
    pool->series = NULL;
    pool->value = pool->new_running_ns = 0;
}

static bool collect_kernel(struct pc_reads *reads, const struct pc_subject *subject,
                           struct pc_instance *instance)
{
    const struct pc_kernel_group *kernel_group = instance->kernel_group;
    struct pc_counted *counted = instance->consumer_state;
    const uint64_t *value = reads->buffer->values;
    struct pc_pool *pools = kernel_group->pooled ? subject->consumer_state : NULL;
    if (read_instance(reads, subject, instance) < 0)
        return false;
    struct span span = {advance(&counted->enabled_ns, reads->buffer->enabled_ns),
                        advance(&counted->running_ns, reads->buffer->running_ns)};
    if (kernel_group->flags & PCOLLECT_EVENT_SOFTWARE)
        span.enabled_ns = span.running_ns;
    else if (counted->reference >= 0)
        span.enabled_ns = span.running_ns + time_without_counter(counted, kernel_group, span);
    if (!pools)
        counted->starved_ns = span.running_ns ? 0 : counted->starved_ns + span.enabled_ns;
    for (size_t i = 0, count = kernel_group->count; i < count; i++) {
        struct pc_member *member = &counted->members[i];
        if (instance->fds[i] < 0)
            continue;
        if (member->gauge)
            add_level(reads, member->series, *value, span);
        else if (pools)
            add_to_pool(&pools[kernel_group->events[i]->quantity->index], counted, member->series,
                        advance(&member->value, *value), span);
        else
            add_count(member->series, advance(&member->value, *value), span);
        value++;
    }
    return true;
}

static void collect_instance(struct pc_reads *reads, const struct pc_subject *subject,
                             struct pc_instance *instance)
{
    struct pc_counted *counted = instance->consumer_state;
    if (instance->open &&
        !(subject->home == PC_HOME_DEVICE ? collect_device(reads, instance)
                                          : collect_kernel(reads, subject, instance))) {
        pc_mark_instance(instance, PC_SEEN_NOTHING, counted->interrupted ?: READ_FAILED);
        return;
    }
    if (instance->gap.reason)
        pc_mark_instance(instance, instance->open ? PC_SEEN_GAP : PC_SEEN_NOTHING,
                         instance->gap.reason);
    const char *reason = counted->spoiled ?: counted->interrupted ?: subject->gap.reason;
    if (reason)
        pc_mark_instance(instance, PC_SEEN_GAP, reason);
    counted->interrupted = NULL;
}

/* After a system call every return is mispredicted, so the way to it is kept to one frame. */
__attribute__((noinline)) static void collect_instances(struct pc_reads *reads,
                                                        const struct pc_subject *subject,
                                                        struct pc_instance *const *instances,
                                                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pc_is_read(instances[i]))
            collect_instance(reads, subject, instances[i]);
}

void pc_collect_instance(struct pc_reads *reads, const struct pc_subject *subject,
                         struct pc_instance *instance)
{
    collect_instances(reads, subject, &instance, 1);
}

void pc_collect_subject(struct pc_reads *reads, const struct pc_subject *subject)
{
    struct pc_pool *pools = subject->consumer_state;
    if (!pools) { /* a tail call */
        collect_instances(reads, subject, subject->instances.items, subject->instances.count);
        return;
    }
    collect_instances(reads, subject, subject->instances.items, subject->instances.count);
    for (size_t i = 0; i < reads->table->plan->quantities.count; i++)
        if (pools[i].series)
            settle_pool(&pools[i]);
}
