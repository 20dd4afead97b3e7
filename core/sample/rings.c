/* The rings: how large they may be, who owns them, and which descriptors write into them. */
#include "core/kernel/calls.h"
#include "core/sample/state.h"
#include "lib/base/error.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
    SMALL_RING = 256 * KIB, /* also for a CPU that only reports maps and names */
    BURST_RING = 8 * MIB,   /* for events whose rate is unknown */
    LARGE_RING = 16 * MIB,
    LARGEST_RING = 1024 * MIB,
    ALL_RINGS = 256 * MIB,
    SHARE_OF_MEMORY = 64,
    LATEST_WAKEUP = 1 * MIB
};

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static bool is_sampled(const struct pc_sampler *sampler, int cpu)
{
    const struct pc_cpuset *cpus = sampler->plan->settings->cpus;
    return !cpus || pc_cpuset_has(cpus, cpu);
}

static size_t size_on(const struct pc_sampler *sampler, int cpu)
{
    return is_sampled(sampler, cpu) || sampler->ring_size < SMALL_RING ? sampler->ring_size
                                                                       : SMALL_RING;
}

size_t pc_sampler_locked_bytes(const struct pc_sampler *sampler)
{
    size_t bytes = 0, page = page_size();
    PC_EACH_CPU (cpu, &sampler->context->topology.online)
        bytes += page + size_on(sampler, cpu);
    return bytes;
}

static bool may_lock_anything(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return (syscall(SYS_capget, &header, sets) == 0 && sets[0].effective >> CAP_IPC_LOCK & 1) ||
           pc_read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", 2) < 0;
}

/* This sampler's share of what the kernel lets the user lock. */
static uint64_t lock_budget(const struct pc_sampler *sampler)
{
    const struct pc_settings *settings = sampler->plan->registry->settings;
    struct rlimit limit;
    if (!sampler->context->sysfs.live || may_lock_anything() ||
        getrlimit(RLIMIT_MEMLOCK, &limit) < 0 || limit.rlim_cur == RLIM_INFINITY)
        return UINT64_MAX;
    uint64_t each = (uint64_t)pc_read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_mlock_kb", 0);
    uint64_t groups = 0;
    for (size_t i = 0; i < settings->group_count; i++)
        groups += settings->groups[i].sampling;
    return (each * KIB * pc_cpuset_count(&sampler->context->topology.online) + limit.rlim_cur) /
           (groups ?: 1);
}

static size_t power_of_two_from(uint64_t bytes, size_t smallest, size_t largest)
{
    size_t size = smallest;
    while (size < bytes && size < largest)
        size *= 2;
    return size;
}

static void shrink_to(struct pc_sampler *sampler, uint64_t budget, size_t smallest)
{
    while (sampler->ring_size > smallest && pc_sampler_locked_bytes(sampler) > budget)
        sampler->ring_size /= 2;
}

static void report_shrinking(const struct pc_sampler *sampler)
{
    const struct pc_group_settings *settings = sampler->plan->settings;
    bool matters = settings->ring_size || sampler->ring_size < SMALL_RING;
    pc_log(sampler->context, matters ? PCOLLECT_LOG_WARNING : PCOLLECT_LOG_INFO,
           "group '%s' has rings of %zu KiB, to fit the limit on locked memory (ulimit -l, "
           "kernel.perf_event_mlock_kb)",
           settings->name, sampler->ring_size / KIB);
}

/* Room for half a second of samples, so that a stall of the reader loses none. */
static void choose_default_size(struct pc_sampler *sampler)
{
    uint64_t rate = pc_sampler_byte_rate(sampler), budget = ALL_RINGS;
    struct sysinfo machine;
    sampler->ring_size = rate ? power_of_two_from(rate / 2, SMALL_RING, LARGE_RING) : BURST_RING;
    if (sampler->context->sysfs.live && sysinfo(&machine) == 0 &&
        (uint64_t)machine.totalram * machine.mem_unit / SHARE_OF_MEMORY < budget)
        budget = (uint64_t)machine.totalram * machine.mem_unit / SHARE_OF_MEMORY;
    shrink_to(sampler, budget, (size_t)2 * SMALL_RING);
}

void pc_rings_choose_size(struct pc_sampler *sampler)
{
    uint64_t asked = sampler->plan->settings->ring_size;
    if (asked)
        sampler->ring_size = power_of_two_from(asked, page_size(), LARGEST_RING);
    else
        choose_default_size(sampler);
    size_t wanted = sampler->ring_size;
    shrink_to(sampler, lock_budget(sampler), page_size());
    if (sampler->ring_size < wanted)
        report_shrinking(sampler);
}

int pc_ring_add_feed(struct pc_ring *ring, int fd, struct pc_sampled_event *event,
                     struct pc_feed **feed)
{
    struct pc_feed *made = calloc(1, sizeof *made);
    if (!made)
        return -ENOMEM;
    *made = (struct pc_feed){.fd = fd, .event = event, .place = ring->feeds.count};
    int result = PC_RESERVE(&ring->feeds, ring->feeds.count + 1)
                     ?: pc_perf_ioctl(fd, PERF_EVENT_IOC_ID, (unsigned long)&made->kernel_id);
    if (result == 0)
        result = pc_perf_ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, (unsigned long)ring->fd);
    if (result == 0)
        result = pc_map_put(&ring->sampler->feeds, &made->kernel_id, sizeof made->kernel_id, made);
    if (result < 0) {
        free(made);
        return result;
    }
    *feed = ring->feeds.items[ring->feeds.count++] = made;
    return 0;
}

void pc_ring_remove_feed(struct pc_ring *ring, struct pc_feed *feed)
{
    struct pc_feed *last = ring->feeds.items[--ring->feeds.count];
    last->place = feed->place;
    ring->feeds.items[feed->place] = last;
    pc_map_remove(&ring->sampler->feeds, &feed->kernel_id, sizeof feed->kernel_id);
    if (!feed->event)
        pc_perf_close(feed->fd);
    pc_last_values_free(&feed->last_values);
    free(feed);
}

static void close_ring(struct pc_ring *ring)
{
    while (ring->feeds.count)
        pc_ring_remove_feed(ring, ring->feeds.items[ring->feeds.count - 1]);
    if (ring->page)
        pc_perf_unmap(ring->page, page_size() + ring->size);
    if (ring->fd >= 0) {
        pc_loop_unwatch(&ring->sampler->context->loop, ring->fd);
        pc_perf_close(ring->fd);
    }
    free(ring->feeds.items);
    free(ring);
}

void pc_rings_close(struct pc_sampler *sampler)
{
    for (size_t cpu = 0; cpu < sampler->rings.count; cpu++)
        if (sampler->rings.items[cpu])
            close_ring(sampler->rings.items[cpu]);
    free(sampler->rings.items);
    memset(&sampler->rings, 0, sizeof sampler->rings);
}

/* The owner is an event on our own thread, which outlasts every target and a CPU's absence. */
static int open_owner(struct pc_ring *ring)
{
    struct perf_event_attr attr;
    pc_sampler_dummy(ring->sampler, false, &attr);
    attr.watermark = 1;
    attr.wakeup_watermark =
        ring->size / 4 < LATEST_WAKEUP ? (uint32_t)ring->size / 4 : LATEST_WAKEUP;
    ring->fd = pc_perf_open(&attr, 0, ring->cpu, -1, 0);
    return ring->fd < 0 ? ring->fd : 0;
}

/* -ENOBUFS if a smaller one might do. */
static int open_ring(struct pc_sampler *sampler, int cpu)
{
    while (sampler->rings.count <= (size_t)cpu)
        if (PC_PUSH(&sampler->rings, NULL) < 0)
            return -ENOMEM;
    if (sampler->rings.items[cpu])
        return 0;
    struct pc_ring *ring = calloc(1, sizeof *ring);
    struct perf_event_mmap_page *page;
    if (!ring)
        return -ENOMEM;
    *ring = (struct pc_ring){.sampler = sampler, .cpu = cpu, .size = size_on(sampler, cpu)};
    int result = open_owner(ring);
    if (result == 0) {
        result = pc_perf_map(ring->fd, page_size() + ring->size, &page);
        result = result == -EPERM || result == -ENOMEM ? -ENOBUFS : result;
    }
    if (result == 0) {
        ring->page = page;
        result = pc_loop_watch(&sampler->context->loop, ring->fd, EPOLLIN, pc_ring_ready, ring);
    }
    if (result < 0)
        close_ring(ring);
    else
        sampler->rings.items[cpu] = ring;
    return result;
}

static int open_missing_rings(struct pc_sampler *sampler, int extra_cpu)
{
    int result = extra_cpu < 0 ? 0 : open_ring(sampler, extra_cpu);
    PC_EACH_CPU (cpu, &sampler->context->topology.online)
        result = result ?: open_ring(sampler, cpu);
    return result;
}

int pc_rings_open(struct pc_sampler *sampler, int cpu, struct pcollect_error *error)
{
    if ((size_t)cpu < sampler->rings.count && sampler->rings.items[cpu])
        return 0;
    bool first = sampler->rings.count == 0;
    size_t wanted = sampler->ring_size;
    int result;
    /* The user's other programs draw on the same budget, so only trying tells what is left. */
    while ((result = open_missing_rings(sampler, cpu)) == -ENOBUFS &&
           sampler->ring_size > page_size()) {
        if (first)
            pc_rings_close(sampler);
        sampler->ring_size /= 2;
    }
    if (result < 0 && first)
        pc_rings_close(sampler);
    if (result == -ENOBUFS)
        return pc_fail(error, -ENOMEM,
                       "no locked memory is left for the smallest sample rings: raise ulimit -l or "
                       "kernel.perf_event_mlock_kb, or grant CAP_IPC_LOCK");
    if (result < 0)
        return pc_fail_system(error, result, "cannot make a sample ring");
    if (sampler->ring_size < wanted)
        report_shrinking(sampler);
    return 0;
}
