/* Opening and closing what this method adds to a kernel group, and to a CPU. */
#include "core/kernel/calls.h"
#include "core/switches/state.h"
#include "lib/base/clock.h"

#include <errno.h>
#include <stdlib.h>

enum { LARGEST_FORMAT = 64 * 1024, PROBE_PERIOD_NS = 200000 };

struct perf_event_attr pc_switch_cutter_attr(bool by_cgroup)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_READ | (by_cgroup ? PERF_SAMPLE_CGROUP : 0),
    };
}

int pc_cut_format(struct pc_sysfs *sysfs, enum pc_cut cut, struct pc_arena *arena,
                  struct pc_trace_format *format)
{
    const char *path = cut == PC_CUT_RENAME ? PC_TRACING_DIRECTORY "/events/task/task_rename/format"
                                            : PC_TRACING_DIRECTORY
                           "/events/cgroup/cgroup_attach_task/format";
    struct pc_buffer text = {0};
    int result = pc_sysfs_read_file(sysfs, path, &text, LARGEST_FORMAT);
    if (result == 0)
        result = pc_trace_format_parse(arena, text.data, format);
    pc_buffer_free(&text);
    return result;
}

/* Without one, slices in which that happens are in doubt. */
int pc_lanes_find_tracepoints(struct pc_switches *switches)
{
    const struct pc_plan *plan = switches->plan;
    struct pc_sysfs *sysfs = &plan->context->sysfs;
    struct pc_trace_format format;
    int result = 0;
    if (((plan->per & PCOLLECT_PER_COMM) || plan->settings->target == PC_TARGET_COMMAND) &&
        (result = pc_cut_format(sysfs, PC_CUT_RENAME, &switches->arena, &format)) == 0)
        switches->tracepoints[PC_CUT_RENAME] = format.id;
    if (result != -ENOMEM && switches->by_cgroup &&
        (result = pc_cut_format(sysfs, PC_CUT_MOVE, &switches->arena, &format)) == 0) {
        switches->moved_task = pc_trace_format_find(&format, "pid");
        switches->moved_into = pc_trace_format_find(&format, "dst_id");
        if (switches->moved_task && switches->moved_into)
            switches->tracepoints[PC_CUT_MOVE] = format.id;
    }
    return result == -ENOMEM ? result : 0;
}

static int open_cutter(struct pc_switches *switches, struct pc_cutter *cutter,
                       struct perf_event_attr *attr, int cpu, int leader)
{
    pc_rings_shape(&switches->rings, attr);
    attr->read_format = PC_READ_FORMAT | PERF_FORMAT_ID;
    int fd = pc_open_at(attr, &(struct pc_site){.pid = -1, .cpu = cpu}, leader);
    int result = fd < 0 ? fd
                        : pc_ring_add_feed(pc_rings_on(&switches->rings, cpu), &cutter->feed, fd,
                                           attr->read_format);
    if (result < 0 && fd >= 0)
        pc_perf_close(fd);
    if (result < 0)
        cutter->feed.fd = -1;
    return result;
}

static void close_cutter(struct pc_switches *switches, struct pc_cutter *cutter, int cpu)
{
    if (cutter->feed.fd < 0)
        return;
    pc_ring_remove_feed(pc_rings_on(&switches->rings, cpu), &cutter->feed);
    pc_perf_close(cutter->feed.fd);
    cutter->feed.fd = -1;
}

/* Cutters are members, not leaders: what only a leader may be or ask for stays with the user's. */
static int add_cutter(struct pc_switches *switches, struct pc_lane *lane, enum pc_cut cut)
{
    struct perf_event_attr attr = pc_switch_cutter_attr(switches->by_cgroup);
    if (cut != PC_CUT_SWITCH && !switches->tracepoints[cut])
        return 0;
    if (cut != PC_CUT_SWITCH) {
        attr.type = PERF_TYPE_TRACEPOINT;
        attr.config = switches->tracepoints[cut];
        attr.sample_type |= cut == PC_CUT_MOVE ? PERF_SAMPLE_RAW : 0;
    }
    int result = open_cutter(switches, &lane->cutters[cut], &attr, lane->cpu->cpu, lane->leader);
    if (cut != PC_CUT_SWITCH && (result == -EACCES || result == -EPERM)) {
        switches->tracepoints[cut] = 0;
        return 0;
    }
    lane->value_count += result == 0;
    if (lane->leader < 0)
        lane->leader = lane->cutters[cut].feed.fd;
    return result;
}

static void free_lane(struct pc_switches *switches, struct pc_lane *lane)
{
    struct pc_cpu_lanes *cpu = lane->cpu;
    size_t kept = 0;
    for (size_t i = 0; i < cpu->lanes.count; i++)
        if (cpu->lanes.items[i] != lane)
            cpu->lanes.items[kept++] = cpu->lanes.items[i];
    cpu->lanes.count = kept;
    for (size_t cut = PC_CUTS; cut-- > 0;)
        close_cutter(switches, &lane->cutters[cut], cpu->cpu);
    free(lane->last);
    free(lane->read);
    free(lane->sampled);
    free(lane);
}

static struct pc_cpu_lanes *lanes_on(struct pc_switches *switches, int number)
{
    while (switches->cpus.count <= (size_t)number)
        if (PC_PUSH(&switches->cpus, NULL) < 0)
            return NULL;
    struct pc_cpu_lanes **cpu = &switches->cpus.items[number];
    if (!*cpu && (*cpu = malloc(sizeof(**cpu))))
        **cpu = (struct pc_cpu_lanes){.cpu = number, .probe.feed.fd = -1};
    return *cpu;
}

static enum pc_member_kind kind_of(const struct pc_event *event)
{
    const struct perf_event_attr *attr = &event->attr.fields;
    if (attr->type != PERF_TYPE_SOFTWARE || attr->exclude_kernel)
        return PC_MEMBER_PLAIN;
    return attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES  ? PC_MEMBER_SWITCHES
           : attr->config == PERF_COUNT_SW_CGROUP_SWITCHES ? PC_MEMBER_LATE
                                                           : PC_MEMBER_PLAIN;
}

static void take_members(struct pc_lane *lane, struct pc_instance *instance)
{
    lane->instance = instance;
    lane->leader = instance->leader;
    lane->hardware = !(instance->kernel_group->flags & PCOLLECT_EVENT_SOFTWARE);
    for (size_t i = 0; i < instance->kernel_group->count; i++) {
        const struct pc_event *event = instance->kernel_group->events[i];
        if (instance->fds[i] >= 0)
            lane->members[lane->member_count++] =
                (struct pc_lane_member){.event = event, .kind = kind_of(event)};
    }
    lane->value_count = lane->member_count;
}

/* It has the cutters from `first` on. */
static int add_lane(struct pc_switches *switches, int number, struct pc_instance *instance,
                    enum pc_cut first, struct pc_lane **made)
{
    struct pc_cpu_lanes *cpu = lanes_on(switches, number);
    size_t members = instance ? instance->open_count : 0;
    size_t read_size = sizeof(struct pc_group_read) + (members + PC_CUTS) * sizeof(uint64_t);
    struct pc_lane *lane = calloc(1, sizeof(*lane) + members * sizeof(*lane->members));
    if (!cpu || !lane || PC_PUSH(&cpu->lanes, lane) < 0) {
        free(lane);
        return -ENOMEM;
    }
    *lane = (struct pc_lane){.cpu = cpu,
                             .leader = -1,
                             .last = calloc(1, read_size),
                             .read = calloc(1, read_size),
                             .sampled = calloc(1, read_size)};
    for (enum pc_cut cut = 0; cut < PC_CUTS; cut++)
        lane->cutters[cut] = (struct pc_cutter){.feed.fd = -1, .lane = lane, .cut = cut};
    if (instance)
        take_members(lane, instance);
    int result = lane->last && lane->read && lane->sampled ? 0 : -ENOMEM;
    for (enum pc_cut cut = first; result == 0 && cut < PC_CUTS; cut++)
        result = add_cutter(switches, lane, cut);
    if (result == 0 && lane->leader >= 0)
        result = pc_perf_ioctl(lane->leader, PERF_EVENT_IOC_ID, (unsigned long)&lane->leader_id);
    if (result < 0)
        free_lane(switches, lane);
    else
        *made = lane;
    return result;
}

/* A clock whose first tick, soon after it is enabled, samples the task that is running. */
static int open_probe(struct pc_switches *switches, struct pc_cpu_lanes *cpu)
{
    struct perf_event_attr attr = pc_switch_cutter_attr(switches->by_cgroup);
    attr.config = PERF_COUNT_SW_CPU_CLOCK;
    attr.sample_period = PROBE_PERIOD_NS;
    attr.sample_type &= ~(uint64_t)PERF_SAMPLE_READ;
    return cpu->probe.feed.fd < 0 ? open_cutter(switches, &cpu->probe, &attr, cpu->cpu, -1) : 0;
}

int pc_lane_open(struct pc_switches *switches, struct pc_instance *instance)
{
    struct pc_lane *lane;
    int result = add_lane(switches, instance->cpu, instance, PC_CUT_SWITCH, &lane);
    if (result < 0)
        return result;
    if ((result = open_probe(switches, lane->cpu)) < 0)
        pc_lane_close(switches, lane);
    else
        instance->consumer_state = lane;
    return result;
}

static int add_empty_lane(struct pc_switches *switches, int cpu, enum pc_cut first)
{
    struct pc_lane *lane;
    int result = add_lane(switches, cpu, NULL, first, &lane);
    if (result < 0 || lane->leader < 0)
        return result;
    return pc_perf_ioctl(lane->leader, PERF_EVENT_IOC_ENABLE, 0);
}

/* While a lane is without counters its cutters are off too, so another has to show the cuts. */
static int show_every_cut(struct pc_switches *switches, const struct pc_cpu_lanes *cpu)
{
    for (size_t i = 0; i < cpu->lanes.count; i++)
        if (!cpu->lanes.items[i]->hardware && cpu->lanes.items[i]->cutters[0].feed.fd >= 0)
            return 0;
    return add_empty_lane(switches, cpu->cpu, PC_CUT_SWITCH);
}

int pc_lane_turn_on(struct pc_switches *switches, struct pc_lane *lane)
{
    size_t size = sizeof(*lane->last) + lane->value_count * sizeof(uint64_t);
    /* It went on counting for a moment after it was last settled. */
    if (lane->was_on) {
        pc_switches_drain(switches);
        pc_perf_read(lane->leader, lane->last, size);
        /* No cut has shown what happened meanwhile, so the slice that is going on starts here. */
        lane->cpu->cut_ns =
            pc_clock_ns(CLOCK_MONOTONIC) - (uint64_t)switches->rings.clock_offset_ns;
    }
    lane->on = lane->was_on = true;
    lane->missed = lane->lost = false;
    lane->cut = UINT64_MAX;
    if (!lane->hardware)
        return 0;
    int result = show_every_cut(switches, lane->cpu)
                     ?: pc_perf_ioctl(lane->leader, PERF_EVENT_IOC_ENABLE, 0);
    /* Only from here on is a cut without its sample a sign that it has no counters. */
    pc_switches_drain(switches);
    lane->cut = lane->cpu->cut;
    lane->since_ns = lane->cpu->cut_ns;
    return result;
}

static bool counts_anything(const struct pc_cpu_lanes *cpu)
{
    for (size_t i = 0; cpu && i < cpu->lanes.count; i++)
        if (cpu->lanes.items[i]->instance)
            return true;
    return false;
}

static void clear_cpu(struct pc_switches *switches, struct pc_cpu_lanes *cpu)
{
    for (size_t i = cpu->lanes.count; i-- > 0;)
        free_lane(switches, cpu->lanes.items[i]);
    close_cutter(switches, &cpu->probe, cpu->cpu);
}

void pc_lane_close(struct pc_switches *switches, struct pc_lane *lane)
{
    struct pc_cpu_lanes *cpu = lane->cpu;
    free_lane(switches, lane);
    if (!counts_anything(cpu))
        clear_cpu(switches, cpu);
}

int pc_lanes_listen_elsewhere(struct pc_switches *switches)
{
    struct pc_cpuset others = switches->plan->context->topology.online;
    const struct pc_placement *placement = &switches->collection->placement;
    if (!switches->tracepoints[PC_CUT_MOVE])
        return 0;
    for (size_t i = 0; i < placement->groups.count; i++)
        if (placement->groups.items[i]->planned->method == PC_METHOD_SWITCHES)
            pc_cpuset_subtract(&others, &placement->groups.items[i]->cpus);
    PC_EACH_CPU (number, &others) {
        struct pc_cpu_lanes *cpu = lanes_on(switches, number);
        if (!cpu)
            return -ENOMEM;
        if (counts_anything(cpu) || !pc_rings_on(&switches->rings, number))
            continue;
        clear_cpu(switches, cpu); /* it is dead if the CPU has been away */
        int result = add_empty_lane(switches, number, PC_CUT_MOVE);
        if (result < 0 && result != -ENODEV)
            return result;
    }
    return 0;
}

void pc_lanes_free(struct pc_switches *switches)
{
    for (size_t i = 0; i < switches->cpus.count; i++) {
        struct pc_cpu_lanes *cpu = switches->cpus.items[i];
        if (!cpu)
            continue;
        clear_cpu(switches, cpu);
        free(cpu->lanes.items);
        free(cpu);
    }
    free(switches->cpus.items);
}
