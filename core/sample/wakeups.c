/*
 * A thread that has been woken may still have to wait for a CPU. Only the tracepoint sched_wakeup
 * tells when that begins. Any task or interrupt may be the waker, so it is opened on whole CPUs,
 * whatever the target is.
 */
#include "core/kernel/calls.h"
#include "core/sample/state.h"
#include "lib/base/namespaces.h"
#include "lib/recording/tracefmt.h"

#include <errno.h>

#define FORMAT_PATH PC_TRACING_DIRECTORY "/events/sched/sched_wakeup/format"

/* A sample has its id, address, task, time and CPU, and then the size of the tracepoint's data. */
enum {
    TIME_WORD = 4,
    DATA_OFFSET = 6 * sizeof(uint64_t) + sizeof(uint32_t),
    LARGEST_FORMAT = 1 << 16
};

static void give_up(struct pc_sampler *sampler, const char *cause)
{
    sampler->waits.wakeups.impossible = true;
    pc_log(sampler->context, PCOLLECT_LOG_WARNING,
           "group '%s' cannot use sched:sched_wakeup (%s), so the time from a thread's wake-up "
           "until it has a CPU counts as sleep",
           sampler->plan->settings->name, cause);
}

static void find_tracepoint(struct pc_sampler *sampler)
{
    struct pc_wakeups *wakeups = &sampler->waits.wakeups;
    struct pc_buffer text = {0};
    struct pc_trace_format format;
    int result = pc_sysfs_read_file(&sampler->context->sysfs, FORMAT_PATH, &text, LARGEST_FORMAT);
    if (result >= 0)
        result = pc_trace_format_parse(&sampler->arena, pc_buffer_string(&text) ?: "", &format);
    pc_buffer_free(&text);
    const struct pc_trace_field *pid = result < 0 ? NULL : pc_trace_format_find(&format, "pid");
    if (!pid)
        give_up(sampler, strerror(result < 0 ? -result : EBADMSG));
    else if (!pc_in_first_pid_namespace())
        give_up(sampler, "its pids are those of another namespace");
    else
        *wakeups =
            (struct pc_wakeups){.tracepoint = format.id, .tid_offset = DATA_OFFSET + pid->offset};
}

static int open_on(struct pc_ring *ring, uint64_t tracepoint)
{
    struct perf_event_attr attr = pc_rings_dummy(ring->rings);
    struct pc_sampler_feed *feed;
    attr.type = PERF_TYPE_TRACEPOINT;
    attr.config = tracepoint;
    attr.sample_period = 1;
    attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_RAW;
    attr.exclude_kernel = attr.disabled = 0;
    int fd = pc_perf_open(&attr, -1, ring->cpu, -1, 0);
    int result = fd < 0 ? fd : pc_sampler_add_feed(ring, fd, NULL, &feed);
    if (result == 0)
        feed->hears_wakeups = true;
    else if (fd >= 0)
        pc_perf_close(fd);
    return result == -ENODEV ? 0 : result; /* the CPU is offline */
}

static struct pc_sampler_feed *feed_on(const struct pc_ring *ring)
{
    for (size_t i = 0; i < ring->feeds.count; i++)
        if (((struct pc_sampler_feed *)ring->feeds.items[i])->hears_wakeups)
            return (struct pc_sampler_feed *)ring->feeds.items[i];
    return NULL;
}

void pc_wakeups_listen(struct pc_sampler *sampler, bool anew)
{
    const struct pc_wakeups *wakeups = &sampler->waits.wakeups;
    if (!sampler->waits.event || !sampler->waits.event->id)
        return;
    if (!wakeups->tid_offset && !wakeups->impossible)
        find_tracepoint(sampler);
    for (size_t cpu = 0; !wakeups->impossible && cpu < sampler->rings.by_cpu.count; cpu++) {
        struct pc_ring *ring = sampler->rings.by_cpu.items[cpu];
        struct pc_sampler_feed *old = ring ? feed_on(ring) : NULL;
        int result = ring && (anew || !old) ? open_on(ring, wakeups->tracepoint) : 0;
        if (result < 0) {
            give_up(sampler, strerror(-result));
        } else if (old && anew) {
            pc_sampler_drain(ring);
            pc_sampler_remove_feed(ring, old);
        }
    }
}

void pc_wakeups_take(struct pc_sampler *sampler, const struct perf_event_header *sample)
{
    size_t offset = sampler->waits.wakeups.tid_offset;
    pid_t tid;
    if (!offset || offset + sizeof tid > sample->size)
        return;
    memcpy(&tid, (const char *)sample + offset, sizeof tid);
    pc_waits_add_wakeup(sampler, tid, ((const uint64_t *)sample)[TIME_WORD]);
}
