/*
 * The slices that are going on when an interval ends. Each lane is read, which gives its counts
 * but not their owner. The CPU's next sample names that, and where none has come by itself, the
 * probe makes one.
 */
#include "core/collection/gaps.h"
#include "core/kernel/calls.h"
#include "core/switches/state.h"
#include "lib/base/clock.h"

#include <sched.h>

#define PATIENCE_NS (500 * PC_MILLISECOND) /* a virtual CPU can be held up for long */
enum { FIRST_PAUSE_NS = 200000, LONGEST_PAUSE_NS = 10000000 };

static bool has_advanced(const struct pc_lane *lane)
{
    size_t size = (lane->member_count + 1) * sizeof(uint64_t);
    return lane->hardware || lane->lost ||
           memcmp(lane->read->values, lane->last->values, size) != 0;
}

static void read_lane(struct pc_switches *switches, struct pc_lane *lane)
{
    size_t size = sizeof(*lane->read) + lane->value_count * sizeof(uint64_t);
    ssize_t length = pc_perf_read(lane->leader, lane->read, size);
    lane->waiting = length == (ssize_t)size;
    if (lane->waiting)
        return;
    /* A pinned group that has lost its counters reads as empty until it is enabled again. */
    if (length == 0)
        pc_perf_ioctl(lane->leader, PERF_EVENT_IOC_ENABLE, 0);
    lane->dissolved = length > 0;
    pc_gap_report(switches->collection, switches->subject, lane->instance,
                  switches->interval_started_ns,
                  length > 0    ? "a CPU went offline, and its events ended"
                  : length == 0 ? "it lost its pinned counter"
                                : "it could not be read");
}

static bool waits(const struct pc_cpu_lanes *cpu)
{
    for (size_t i = 0; i < cpu->lanes.count; i++)
        if (cpu->lanes.items[i]->waiting)
            return true;
    return false;
}

static void set_probe(struct pc_cpu_lanes *cpu, bool on)
{
    if (cpu->probing != on)
        pc_perf_ioctl(cpu->probe.feed.fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    cpu->probing = on;
}

/* Returns whether any CPU still waits. */
static bool update_probes(struct pc_switches *switches, int spared_cpu)
{
    bool any = false;
    for (size_t i = 0; i < switches->cpus.count; i++) {
        struct pc_cpu_lanes *cpu = switches->cpus.items[i];
        bool waiting = cpu && waits(cpu);
        if (cpu)
            set_probe(cpu, waiting && cpu->cpu != spared_cpu);
        any |= waiting;
    }
    return any;
}

static void each_lane(struct pc_switches *switches,
                      void (*visit)(struct pc_switches *switches, struct pc_lane *lane))
{
    for (size_t i = 0; i < switches->cpus.count; i++) {
        const struct pc_cpu_lanes *cpu = switches->cpus.items[i];
        for (size_t j = 0; cpu && j < cpu->lanes.count; j++)
            if (cpu->lanes.items[j]->on)
                visit(switches, cpu->lanes.items[j]);
    }
}

static void spare_if_settled(struct pc_switches *switches, struct pc_lane *lane)
{
    (void)switches;
    lane->waiting &= has_advanced(lane);
}

static void stop_waiting(struct pc_switches *switches, struct pc_lane *lane)
{
    if (lane->waiting)
        pc_lane_give_up(switches, lane, lane->read, "a CPU did not tell which task it was running");
    lane->waiting = false;
}

void pc_switches_settle(struct pc_switches *switches)
{
    uint64_t deadline_ns = pc_clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
    each_lane(switches, read_lane);
    pc_switches_drain(switches);
    each_lane(switches, spare_if_settled);
    /* On our own CPU, the first pause is a switch. */
    int spared_cpu = sched_getcpu();
    for (long pause_ns = FIRST_PAUSE_NS; update_probes(switches, spared_cpu); spared_cpu = -1) {
        nanosleep(&(struct timespec){.tv_nsec = pause_ns}, NULL);
        bool late = pc_clock_ns(CLOCK_MONOTONIC) > deadline_ns;
        pc_switches_drain(switches);
        if (late && spared_cpu < 0)
            each_lane(switches, stop_waiting);
        pause_ns = pause_ns < LONGEST_PAUSE_NS ? 2 * pause_ns : pause_ns;
    }
}
