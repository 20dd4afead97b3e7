#include "core/count/collect.h"

#include "core/count/direct.h"
#include "core/kernel/calls.h"
#include "lib/base/clock.h"

#include <errno.h>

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
        series->count += value;
        series->seen |= span.enabled_ns || value ? PC_SEEN_COUNT : PC_SEEN_IDLE;
    } else if (span.running_ns || value) {
        series->count += pc_scale(value, span.enabled_ns, span.running_ns);
        series->seen |= PC_SEEN_COUNT | PC_SEEN_SCALING;
    } else {
        series->seen |= PC_SEEN_NOTHING;
    }
}

static void mark(struct pc_instance *instance, unsigned seen)
{
    for (size_t i = 0; i < instance->count; i++)
        instance->members[i].series->seen |= seen;
}

static void add_level(const struct pc_reader *reader, struct pc_series *series, uint64_t level,
                      struct span span)
{
    if (reader->interval_ends && span.running_ns)
        add_count(series, level, (struct span){span.running_ns, span.running_ns});
    else if (reader->interval_ends)
        series->seen |= PC_SEEN_NOTHING;
}

static int read_device(struct pc_instance *instance, uint64_t *value)
{
    struct pc_plugin *plugin = instance->members[0].counter->plugin;
    struct pcollect_error error;
    int result = plugin->source.read(plugin->state, instance->device, value);
    if (pc_host_result(&plugin->host, result, &error) < 0 && !instance->interrupted)
        pc_log(plugin->host.context, PCOLLECT_LOG_WARNING, "%s: %s",
               instance->members[0].counter->event->key, error.message);
    return result;
}

void pc_collect_baseline(struct pc_instance *instance)
{
    instance->interrupted = read_device(instance, &instance->members[0].value) < 0;
    instance->enabled_ns = instance->interrupted ? 0 : pc_clock_ns(CLOCK_MONOTONIC);
}

static void collect_device(const struct pc_reader *reader, struct pc_instance *instance)
{
    struct pc_member *member = &instance->members[0];
    const struct pcollect_event *source = &member->counter->source;
    uint64_t value;
    if (!instance->enabled_ns) {
        mark(instance, PC_SEEN_NOTHING);
        pc_collect_baseline(instance);
        return;
    }
    if (read_device(instance, &value) < 0) {
        mark(instance, PC_SEEN_NOTHING);
        instance->interrupted = true;
        return;
    }
    uint64_t elapsed = advance(&instance->enabled_ns, pc_clock_ns(CLOCK_MONOTONIC));
    uint64_t mask = source->counter_bits ? UINT64_MAX >> (64 - source->counter_bits) : UINT64_MAX;
    struct span span = {elapsed, elapsed};
    /* 64 bits never wrap: the device was reset, and what it held is lost. */
    if (!member->gauge && value < member->value && mask == UINT64_MAX) {
        instance->interrupted = true;
        member->value = 0;
    }
    if (member->gauge)
        add_level(reader, member->series, value, span);
    else
        add_count(member->series, (value - member->value) & mask, span);
    member->value = value;
    if (instance->interrupted)
        mark(instance, PC_SEEN_GAP);
    instance->interrupted = false;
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
    uint64_t *value = &read->values[1];
    instance->ended = true;
    for (size_t i = 0; i < instance->count; i++) {
        int fd = instance->fds[i];
        if (fd >= 0 && fd != instance->leader &&
            pc_perf_read(fd, value++, sizeof(*value)) != sizeof(*value))
            return -EIO;
    }
    return 0;
}

static int read_instance(const struct pc_subject *subject, struct pc_instance *instance,
                         struct pc_group_read *read)
{
    if (instance->direct && pc_direct_read(instance->direct, read))
        return 0;
    ssize_t length = read_group(instance->leader, read, instance->count);
    /* A pinned event that lost its counter reads as empty until it is enabled again. Enabling a
     * command's also counts the thread that the command inherited it from. */
    if (length == 0) {
        pc_instance_switch(instance, true);
        instance->tainted = subject->site.enable_on_exec;
    }
    if (length < (ssize_t)sizeof(*read))
        return -EIO;
    if (instance->direct)
        pc_direct_anchor(instance->direct, read);
    return read->count < instance->open_count ? read_dissolved(instance, read) : 0;
}

/* The two clocks never agree exactly, so a hundredth is let pass. */
static uint64_t stopped_time(struct pc_instance *instance, uint64_t reference_ns, struct span span)
{
    uint64_t behind = reference_ns > instance->enabled_ns ? reference_ns - instance->enabled_ns : 0;
    uint64_t stopped = advance(&instance->multiplexed_ns, behind);
    if (stopped <= span.enabled_ns / 100)
        return 0;
    instance->interrupted = true;
    return span.running_ns ? 0 : stopped;
}

/* The reference is enabled first and read last, so that skew can only understate multiplexing. */
static uint64_t time_without_counter(struct pc_instance *instance, const struct pc_batch *batch,
                                     struct span span)
{
    union pc_single_read reference;
    if (read_group(instance->reference, &reference.read, 1) != sizeof(reference)) {
        instance->interrupted = true;
        return 0;
    }
    if (pc_batch_is_pinned(batch))
        return stopped_time(instance, reference.read.enabled_ns, span);
    uint64_t elsewhere = reference.read.enabled_ns - reference.read.running_ns;
    uint64_t waited = instance->enabled_ns - instance->running_ns;
    return advance(&instance->multiplexed_ns, waited > elsewhere ? waited - elsewhere : 0);
}

static void add_to_pool(struct pc_pool *pool, const struct pc_instance *instance,
                        struct pc_series *series, uint64_t value, struct span span)
{
    if (!pool->series || instance->enabled_ns < pool->enabled_ns)
        pool->enabled_ns = instance->enabled_ns;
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

static void collect_kernel(const struct pc_reader *reader, struct pc_subject *subject,
                           struct pc_instance *instance)
{
    const struct pc_batch *batch = &reader->plan->batches.items[instance->batch];
    const uint64_t *value = reader->buffer->values;
    struct pc_pool *pools = batch->pooled ? subject->pools : NULL;
    if (read_instance(subject, instance, reader->buffer) < 0) {
        mark(instance, PC_SEEN_NOTHING);
        instance->interrupted = true;
        return;
    }
    struct span span = {advance(&instance->enabled_ns, reader->buffer->enabled_ns),
                        advance(&instance->running_ns, reader->buffer->running_ns)};
    if (batch->flags & PCOLLECT_EVENT_SOFTWARE)
        span.enabled_ns = span.running_ns;
    else if (instance->reference >= 0)
        span.enabled_ns = span.running_ns + time_without_counter(instance, batch, span);
    if (!batch->pooled)
        instance->starved_ns = span.running_ns ? 0 : instance->starved_ns + span.enabled_ns;
    for (size_t i = 0; i < instance->count; i++) {
        struct pc_member *member = &instance->members[i];
        if (instance->fds[i] < 0)
            continue;
        if (member->gauge)
            add_level(reader, member->series, *value, span);
        else if (pools)
            add_to_pool(&pools[member->counter->event->index], instance, member->series,
                        advance(&member->value, *value), span);
        else
            add_count(member->series, advance(&member->value, *value), span);
        value++;
    }
    if (instance->interrupted || instance->ended || instance->tainted || subject->incomplete)
        mark(instance, PC_SEEN_GAP);
    instance->interrupted = false;
}

static void collect_instance(const struct pc_reader *reader, struct pc_subject *subject,
                             struct pc_instance *instance)
{
    if (!instance->open)
        mark(instance,
             (instance->missed ? PC_SEEN_NOTHING : 0) | (instance->interrupted ? PC_SEEN_GAP : 0));
    else if (subject->home == PC_HOME_MACHINE)
        collect_device(reader, instance);
    else
        collect_kernel(reader, subject, instance);
    instance->interrupted &= instance->open;
}

/* After a system call every return is mispredicted, so the way to it is kept to one frame. */
__attribute__((noinline)) static void collect_instances(const struct pc_reader *reader,
                                                        struct pc_subject *subject,
                                                        struct pc_instance *const *instances,
                                                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        collect_instance(reader, subject, instances[i]);
}

void pc_collect_instance(const struct pc_reader *reader, struct pc_subject *subject,
                         struct pc_instance *instance)
{
    collect_instances(reader, subject, &instance, 1);
}

void pc_collect_subject(const struct pc_reader *reader, struct pc_subject *subject)
{
    if (!subject->pools) { /* a tail call */
        collect_instances(reader, subject, subject->instances.items, subject->instances.count);
        return;
    }
    collect_instances(reader, subject, subject->instances.items, subject->instances.count);
    for (size_t i = 0; i < reader->plan->events.count; i++)
        if (subject->pools[i].series)
            settle_pool(&subject->pools[i]);
}
