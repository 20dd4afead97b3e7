#include "core/ring/rings.h"

#include "core/kernel/calls.h"
#include "core/open/event.h"
#include "core/plan/placement.h"
#include "lib/base/error.h"
#include "lib/base/file.h"
#include "lib/base/namespaces.h"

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
    SMALL_RING = 256 * KIB, /* also for a CPU that only reports maps and names, or is offline */
    BURST_RING = 8 * MIB,   /* for events whose rate is unknown */
    LARGE_RING = 16 * MIB,
    FLOOD_RING = 32 * MIB,
    FLOOD_RATE = 4 * LARGE_RING, /* at which a large ring lasts a quarter of a second */
    LARGEST_RING = 1024 * MIB,
    ALL_RINGS = 256 * MIB,
    SHARE_OF_MEMORY = 64,
    LATEST_WAKEUP = 1 * MIB
};

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static bool is_watched(const struct pc_rings *rings, int cpu)
{
    const struct pc_cpuset *cpus =
        rings->plan && !rings->on_every_cpu ? rings->plan->settings->cpus : NULL;
    return (!cpus || pc_cpuset_has(cpus, cpu)) && !pc_cpuset_has(&rings->standby, cpu);
}

static size_t size_on(const struct pc_rings *rings, int cpu)
{
    return is_watched(rings, cpu) || rings->size < SMALL_RING ? rings->size : SMALL_RING;
}

size_t pc_rings_locked_bytes(const struct pc_rings *rings)
{
    size_t bytes = 0, page = page_size();
    PC_EACH_CPU (cpu, &rings->engine->topology.online)
        bytes += page + size_on(rings, cpu);
    PC_EACH_CPU (cpu, &rings->standby)
        bytes += page + size_on(rings, cpu);
    return bytes;
}

static bool may_lock_anything(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return (syscall(SYS_capget, &header, sets) == 0 && sets[0].effective >> CAP_IPC_LOCK & 1) ||
           pc_read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", 2) < 0;
}

/* This group's share of what the kernel lets the user lock. */
static uint64_t lock_budget(const struct pc_rings *rings)
{
    const struct pc_settings *settings = rings->plan->registry->settings;
    struct rlimit limit;
    if (!rings->engine->sysfs.live || may_lock_anything() ||
        getrlimit(RLIMIT_MEMLOCK, &limit) < 0 || limit.rlim_cur == RLIM_INFINITY)
        return UINT64_MAX;
    uint64_t each = (uint64_t)pc_read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_mlock_kb", 0);
    uint64_t groups = 0;
    for (size_t i = 0; i < settings->group_count; i++)
        groups += settings->groups[i].sampling || settings->groups[i].has_breakdowns;
    return (each * KIB * pc_cpuset_count(&rings->engine->topology.online) + limit.rlim_cur) /
           (groups ?: 1);
}

static size_t power_of_two_from(uint64_t bytes, size_t smallest, size_t largest)
{
    size_t size = smallest;
    while (size < bytes && size < largest)
        size *= 2;
    return size;
}

static void shrink_to(struct pc_rings *rings, uint64_t budget, size_t smallest)
{
    while (rings->size > smallest && pc_rings_locked_bytes(rings) > budget)
        rings->size /= 2;
}

static void report_shrinking(const struct pc_rings *rings)
{
    const struct pc_group_settings *settings = rings->plan->settings;
    bool matters = settings->ring_size || rings->size < SMALL_RING;
    pc_log(rings->engine, matters ? PCOLLECT_LOG_WARNING : PCOLLECT_LOG_INFO,
           "group '%s' has rings of %zu KiB, to fit the limit on locked memory (ulimit -l, "
           "kernel.perf_event_mlock_kb)",
           settings->name, rings->size / KIB);
}

/* Room for half a second of records, so that a stall of the reader loses none. */
static void choose_default_size(struct pc_rings *rings, uint64_t rate)
{
    uint64_t budget = ALL_RINGS;
    struct sysinfo machine;
    size_t largest = rate > FLOOD_RATE ? FLOOD_RING : LARGE_RING;
    rings->size = rate ? power_of_two_from(rate / 2, SMALL_RING, largest) : BURST_RING;
    if (rings->engine->sysfs.live && sysinfo(&machine) == 0 &&
        (uint64_t)machine.totalram * machine.mem_unit / SHARE_OF_MEMORY < budget)
        budget = (uint64_t)machine.totalram * machine.mem_unit / SHARE_OF_MEMORY;
    shrink_to(rings, budget, (size_t)2 * SMALL_RING);
}

static size_t wakeup_size(const struct pc_ring *ring)
{
    return ring->size / 4 < LATEST_WAKEUP ? ring->size / 4 : LATEST_WAKEUP;
}

/* A host that polls the engine's descriptor uses up the rings' readiness. So a ring only wakes the
 * loop, and all are looked at after each dispatch. */
static void check_filling(void *context)
{
    struct pc_rings *rings = context;
    for (size_t cpu = 0; rings->filling && cpu < rings->by_cpu.count; cpu++) {
        const struct pc_ring *ring = rings->by_cpu.items[cpu];
        if (ring &&
            __atomic_load_n(&ring->page->data_head, __ATOMIC_RELAXED) - ring->page->data_tail >=
                wakeup_size(ring) / 4) {
            rings->filling(rings->context);
            return;
        }
    }
}

static void on_ready(void *context, uint32_t events)
{
    struct pc_ring *ring = context;
    if (events & (EPOLLHUP | EPOLLERR)) /* the thread that opened it has ended */
        pc_loop_unwatch(&ring->rings->engine->loop, ring->fd);
}

void pc_rings_init_sized(struct pc_rings *rings, struct pc_context *engine, size_t size)
{
    *rings = (struct pc_rings){.engine = engine,
                               .size = power_of_two_from(size, page_size(), LARGEST_RING),
                               .check = {.run = check_filling, .context = rings}};
    pc_monotonic_offset(&rings->clock_offset_ns);
    pc_loop_add_chore(&engine->loop, &rings->check);
}

void pc_rings_init(struct pc_rings *rings, const struct pc_plan *plan, uint64_t byte_rate)
{
    uint64_t asked = plan->settings->ring_size;
    pc_rings_init_sized(rings, plan->context, asked);
    rings->plan = plan;
    pc_standby_cpus(plan, &rings->standby);
    if (!asked)
        choose_default_size(rings, byte_rate);
    size_t wanted = rings->size;
    shrink_to(rings, lock_budget(rings), page_size());
    if (rings->size < wanted)
        report_shrinking(rings);
}

static void close_ring(struct pc_ring *ring)
{
    if (ring->page)
        pc_perf_unmap(ring->page, page_size() + ring->size);
    if (ring->fd >= 0) {
        pc_loop_unwatch(&ring->rings->engine->loop, ring->fd);
        pc_perf_close(ring->fd);
    }
    free(ring->feeds.items);
    free(ring);
}

static void close_all(struct pc_rings *rings)
{
    for (size_t cpu = 0; cpu < rings->by_cpu.count; cpu++)
        if (rings->by_cpu.items[cpu])
            close_ring(rings->by_cpu.items[cpu]);
    free(rings->by_cpu.items);
    memset(&rings->by_cpu, 0, sizeof rings->by_cpu);
}

void pc_rings_free(struct pc_rings *rings)
{
    if (!rings->engine)
        return;
    close_all(rings);
    pc_loop_remove_chore(&rings->engine->loop, &rings->check);
    pc_map_free(&rings->feeds);
    free(rings->cursors.items);
    free(rings->wrapped);
}

static int open_owner(struct pc_ring *ring)
{
    struct perf_event_attr attr = pc_rings_dummy(ring->rings);
    attr.watermark = 1;
    attr.wakeup_watermark = (uint32_t)wakeup_size(ring);
    ring->fd = pc_perf_open(&attr, 0, ring->cpu, -1, 0);
    return ring->fd < 0 ? ring->fd : 0;
}

/* -ENOBUFS if a smaller one might do. */
static int open_ring(struct pc_rings *rings, int cpu)
{
    while (rings->by_cpu.count <= (size_t)cpu)
        if (PC_PUSH(&rings->by_cpu, NULL) < 0)
            return -ENOMEM;
    if (rings->by_cpu.items[cpu])
        return 0;
    if (PC_RESERVE(&rings->cursors, rings->by_cpu.count) < 0 ||
        (!rings->wrapped && !(rings->wrapped = malloc(UINT16_MAX))))
        return -ENOMEM;
    struct pc_ring *ring = calloc(1, sizeof *ring);
    struct perf_event_mmap_page *page;
    if (!ring)
        return -ENOMEM;
    *ring = (struct pc_ring){.rings = rings, .cpu = cpu, .size = size_on(rings, cpu)};
    int result = open_owner(ring);
    if (result == 0) {
        result = pc_perf_map(ring->fd, page_size() + ring->size, &page);
        result = result == -EPERM || result == -ENOMEM ? -ENOBUFS : result;
    }
    if (result == 0) {
        ring->page = page;
        ring->data = (const char *)page + page_size();
        result = pc_loop_watch(&rings->engine->loop, ring->fd, EPOLLIN, on_ready, ring);
    }
    if (result < 0)
        close_ring(ring);
    else
        rings->by_cpu.items[cpu] = ring;
    return result;
}

static int open_missing_rings(struct pc_rings *rings, int extra_cpu)
{
    int result = extra_cpu < 0 ? 0 : open_ring(rings, extra_cpu);
    PC_EACH_CPU (cpu, &rings->engine->topology.online)
        result = result ?: open_ring(rings, cpu);
    PC_EACH_CPU (cpu, &rings->standby)
        result = result ?: open_ring(rings, cpu);
    return result;
}

int pc_rings_open(struct pc_rings *rings, int cpu, struct pcollect_error *error)
{
    if (pc_rings_on(rings, cpu))
        return 0;
    bool first = rings->by_cpu.count == 0;
    size_t wanted = rings->size;
    int result;
    /* The user's other programs draw on the same budget, so only trying tells what is left. */
    while ((result = open_missing_rings(rings, cpu)) == -ENOBUFS && rings->size > page_size()) {
        if (first)
            close_all(rings);
        rings->size /= 2;
    }
    if (result < 0 && first)
        close_all(rings);
    if (result == -ENOBUFS)
        return pc_fail(error, -ENOMEM,
                       "no locked memory is left for the smallest rings: raise ulimit -l or "
                       "kernel.perf_event_mlock_kb, or grant CAP_IPC_LOCK");
    if (result < 0)
        return pc_fail_system(error, result, "cannot make a ring");
    if (rings->plan && rings->size < wanted)
        report_shrinking(rings);
    return 0;
}

int pc_ring_open_alone(struct pc_ring *ring, struct pc_rings *rings, int fd, pid_t task, int cpu,
                       size_t size)
{
    struct perf_event_mmap_page *page;
    size = power_of_two_from(size, page_size(), LARGEST_RING);
    int owner = pc_open_idle(&(struct pc_site){.pid = task, .cpu = cpu}, -1);
    int result = owner < 0 ? owner : pc_perf_map(owner, page_size() + size, &page);
    if (result < 0) {
        if (owner >= 0)
            pc_perf_close(owner);
        return result;
    }
    *ring =
        (struct pc_ring){rings, cpu, owner, page, (const char *)page + page_size(), .size = size};
    if ((result = pc_perf_ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, (unsigned long)owner)) < 0)
        pc_ring_close_alone(ring);
    return result;
}

void pc_ring_close_alone(struct pc_ring *ring)
{
    if (!ring->page)
        return;
    pc_perf_unmap(ring->page, page_size() + ring->size);
    pc_perf_close(ring->fd);
    ring->page = NULL;
}
