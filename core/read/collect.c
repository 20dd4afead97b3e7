#include "core/read/collect.h"

#include "core/kernel/calls.h"
#include "core/read/device.h"
#include "core/read/direct.h"
#include "lib/base/clock.h"

#include <errno.h>

#define NO_COUNTER "it got no hardware counter"
#define READ_FAILED "it could not be read"
#define DEEPEST_DIP (UINT64_C(1) << 60)

/* A task that forks or exits has only part of its copy of a group for a moment. */
enum { QUICK_RETRIES = 20, RETRIES = 400, RETRY_PAUSE_NS = 50000 };

struct span {
    uint64_t enabled_ns, running_ns;
};

/* How far a running time has moved. It can seem to dip while a child exits. */
static uint64_t advance(uint64_t *last, uint64_t now)
{
    uint64_t step = now > *last ? now - *last : 0;
    *last += step;
    return step;
}

/* How far a count has moved. A large fall is a wrap of its 64 bits. A small one is a dip while a
 * child exits, after which it comes back; where there are no children, its PMU has lost the count.
 */
static inline uint64_t advance_count(struct pc_member *member, uint64_t now, bool inherited)
{
    uint64_t step = now - member->value;
    if (step > UINT64_MAX - DEEPEST_DIP) {
        if (inherited)
            return 0;
        pc_mark(&member->series->marks, PC_SEEN_GAP, "its counter went backwards");
        step = 0;
    }
    member->value = now;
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
    if (reads->interval_ends && span.running_ns) {
        add_count(series, level, (struct span){span.running_ns, span.running_ns});
        series->levels++;
    } else if (reads->interval_ends) {
        pc_mark(&series->marks, PC_SEEN_NOTHING, NO_COUNTER);
    }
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

ssize_t pc_read_kernel_group(int leader, struct pc_group_read *read, size_t members)
{
    return read_group(leader, read, members);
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
    if (counted->direct && pc_direct_read(counted->direct, read)) {
        reads->collection->register_reads++;
        return 0;
    }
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
    uint64_t lost = waited > elsewhere ? waited - elsewhere : 0;
    /* Before Linux 6.2 a task's hardware and software events have clocks of their own, and one
     * gains at every switch. Whichever it is, one of these two measures then finds nothing lost. */
    uint64_t here = reference.read.running_ns;
    uint64_t lost_here = here > counted->running_ns ? here - counted->running_ns : 0;
    return advance(&counted->multiplexed_ns, lost < lost_here ? lost : lost_here);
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

/* False if the instance could not be read. */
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
                        advance_count(member, *value, subject->site.inherit), span);
        else
            add_count(member->series, advance_count(member, *value, subject->site.inherit), span);
        value++;
    }
    return true;
}

static void collect_instance(struct pc_reads *reads, const struct pc_subject *subject,
                             struct pc_instance *instance)
{
    struct pc_counted *counted = instance->consumer_state;
    if (counted->device) {
        pc_device_collect(instance, reads->interval_ends);
    } else if (instance->open && !collect_kernel(reads, subject, instance)) {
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
