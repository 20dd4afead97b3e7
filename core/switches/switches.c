/* The method's life, and what it hears from the counting consumer. */
#include "core/switches/switches.h"

#include "core/switches/state.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <stdlib.h>

#define LONGEST_SLICE_NS (25 * PC_MILLISECOND)

/* Some 40,000 switches in a second. */
enum { USUAL_BYTE_RATE = 4 << 20 };

static struct pc_switches *switches_of(const struct pc_consumer *consumer)
{
    return (struct pc_switches *)consumer;
}

/* A slice is of no use if its lane was without counters at either end. So while events take turns,
 * long slices are cut into pieces, of which only the first and the last can be lost. */
static void cut_soon(struct pc_switches *switches)
{
    uint64_t now_ns = pc_clock_ns(CLOCK_MONOTONIC);
    /* The kernel's turns are regular. Cuts that were too could fall in step with them. */
    uint64_t wait_ns = LONGEST_SLICE_NS - pc_hash(&now_ns, sizeof(now_ns)) % (LONGEST_SLICE_NS / 2);
    if (!switches->timer.due_ns)
        pc_loop_set_timer(&switches->plan->context->loop, &switches->timer, now_ns + wait_ns);
}

static void on_timer(void *context, uint64_t now_ns)
{
    struct pc_switches *switches = context;
    (void)now_ns;
    switches->multiplexed = false;
    pc_switches_settle(switches);
    if (switches->multiplexed)
        cut_soon(switches);
}

static void on_filling(void *context)
{
    struct pc_switches *switches = context;
    if (switches->started)
        pc_switches_drain(switches);
    if (switches->multiplexed)
        cut_soon(switches);
}

static int create(struct pc_consumer **made, struct pc_collection *collection,
                  struct pc_series_table *table, struct pcollect_error *error)
{
    const struct pc_plan *plan = collection->plan;
    struct pc_switches *switches = malloc(sizeof(*switches));
    if (!switches)
        return pc_no_memory(error);
    *switches = (struct pc_switches){
        .consumer.kind = &pc_switches_method.functions,
        .collection = collection,
        .plan = plan,
        .table = table,
        .timer = {.fire = on_timer, .context = switches},
        .by_cgroup = pc_plan_tells_cgroups_apart(plan),
    };
    *made = &switches->consumer;
    switches->next_gaps = PC_NEW(&switches->arena, const char *, plan->quantities.count);
    int result = switches->next_gaps ? pc_topology_load(&plan->context->topology) : -ENOMEM;
    if (result < 0 || (result = pc_lanes_find_tracepoints(switches)) < 0)
        return pc_fail_system(error, result, "cannot prepare to count at switches");
    pc_rings_init(&switches->rings, plan, USUAL_BYTE_RATE);
    switches->rings.filling = on_filling;
    switches->rings.context = switches;
    pc_identity_init(&switches->identity, collection, table, &switches->rings);
    return 0;
}

static void destroy(struct pc_consumer *consumer)
{
    struct pc_switches *switches = switches_of(consumer);
    pc_loop_set_timer(&switches->plan->context->loop, &switches->timer, 0);
    pc_lanes_free(switches);
    pc_identity_free(&switches->identity);
    pc_rings_free(&switches->rings);
    pc_owner_cells_free(switches);
    free(switches->unscaled.items);
    pc_arena_free(&switches->arena);
    free(switches);
}

static struct pc_cost cost(const struct pc_consumer *consumer, size_t subjects)
{
    const struct pc_switches *switches = switches_of(consumer);
    const struct pc_placement *placement = &switches->collection->placement;
    size_t cutters =
        1 + !!switches->tracepoints[PC_CUT_RENAME] + !!switches->tracepoints[PC_CUT_MOVE];
    struct pc_cpuset counted = {{0}}, without_software = {{0}}, with_software = {{0}};
    size_t lanes = 0, online = pc_cpuset_count(&switches->plan->context->topology.online);
    (void)subjects;
    for (size_t i = 0; i < placement->groups.count; i++) {
        const struct pc_placed_group *placed = placement->groups.items[i];
        if (placed->planned->method != PC_METHOD_SWITCHES)
            continue;
        lanes += pc_instances_of(placed);
        pc_cpuset_unite(&counted, &placed->cpus);
        if (placed->planned->flags & PCOLLECT_EVENT_SOFTWARE)
            pc_cpuset_unite(&with_software, &placed->cpus);
    }
    without_software = counted;
    pc_cpuset_subtract(&without_software, &with_software);
    size_t probes = pc_cpuset_count(&counted), rings_and_trackers = 2 * online;
    size_t listeners = switches->tracepoints[PC_CUT_MOVE] && online > probes ? online - probes : 0;
    return (struct pc_cost){(lanes + pc_cpuset_count(&without_software)) * cutters + probes +
                                listeners + rings_and_trackers,
                            pc_rings_locked_bytes(&switches->rings)};
}

static void shape(struct pc_consumer *consumer, const struct pc_event *event, bool leader,
                  struct perf_event_attr *attr)
{
    (void)consumer, (void)event;
    pc_shape_for_reading(leader, attr);
    /* The members of a kernel group must agree on the clock. */
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
}

static int opened(struct pc_consumer *consumer, const struct pc_subject *subject,
                  struct pc_instance *instance, struct pcollect_error *error)
{
    struct pc_switches *switches = switches_of(consumer);
    switches->subject = subject;
    int result = pc_identity_watch_cpus(&switches->identity, error)
                     ?: pc_rings_open(&switches->rings, instance->cpu, error);
    if (result < 0 || (result = pc_lane_open(switches, instance)) == 0)
        return result;
    return pc_fail_system(error, result == -ENODEV ? -ESRCH : result,
                          "cannot have the events read at each switch on CPU %d", instance->cpu);
}

static int start(struct pc_switches *switches)
{
    struct pc_identity *identity = &switches->identity;
    struct pc_thread *thread;
    switches->started = true;
    switches->interval_started_ns = pc_clock_ns(CLOCK_MONOTONIC);
    int result = pc_lanes_listen_elsewhere(switches) ?: pc_identity_start(identity);
    /* The threads of a process are reported even if they never run. */
    TAILQ_FOREACH(thread, &identity->tasks.living, link)
    {
        struct pc_origin origin = {0};
        if (!identity->picks_tasks || switches->by_cgroup)
            break;
        if (!pc_identity_in_target(identity, (struct pc_task *)thread))
            continue;
        pc_identity_describe(identity, (struct pc_task *)thread, thread->tid, &origin);
        pc_show_idle(switches, origin);
    }
    return result;
}

static int switching(struct pc_consumer *consumer, struct pc_instance *instance, bool on)
{
    struct pc_switches *switches = switches_of(consumer);
    struct pc_lane *lane = instance->consumer_state;
    if (on == lane->on)
        return 0;
    if (on) {
        switches->settled_for_pause = false;
        if (lane->hardware)
            cut_soon(switches);
        return (switches->started ? 0 : start(switches)) ?: pc_lane_turn_on(switches, lane);
    }
    if (!switches->settled_for_pause)
        pc_switches_settle(switches);
    switches->settled_for_pause = true;
    lane->on = false;
    return 0;
}

static void pausing(struct pc_consumer *consumer, const bool *chosen, bool paused)
{
    struct pc_switches *switches = switches_of(consumer);
    (void)chosen;
    if (switches->started)
        pc_switches_settle(switches);
    switches->settled_for_pause = paused;
}

/* Only the cutters tell which cgroup a task has been moved into. */
static bool runs_in_pause(struct pc_consumer *consumer, const struct pc_instance *instance)
{
    (void)instance;
    return switches_of(consumer)->by_cgroup;
}

static void closing(struct pc_consumer *consumer, struct pc_instance *instance)
{
    pc_lane_close(switches_of(consumer), instance->consumer_state);
    instance->consumer_state = NULL;
}

static void instance_leaving(struct pc_consumer *consumer, struct pc_subject *subject,
                             struct pc_instance *instance)
{
    (void)subject, (void)instance;
    pc_switches_settle(switches_of(consumer));
}

static void cpus_changed(struct pc_consumer *consumer)
{
    struct pc_switches *switches = switches_of(consumer);
    if (!switches->started)
        return;
    pc_switches_settle(switches);
    pc_identity_follow_cpus(&switches->identity);
    switches->has_idle_rows = false;
    switches->forgotten_ns = 0;
    for (size_t i = 0; i < switches->cpus.count; i++)
        if (switches->cpus.items[i] && switches->cpus.items[i]->cut_ns > switches->forgotten_ns)
            switches->forgotten_ns = switches->cpus.items[i]->cut_ns;
    if (pc_lanes_listen_elsewhere(switches) < 0)
        switches->identity.blind = true;
}

static bool has_ended(struct pc_consumer *consumer, struct pc_subject *subject,
                      struct pc_instance *instance, bool cpu_was_offline)
{
    (void)consumer, (void)subject;
    return cpu_was_offline || ((const struct pc_lane *)instance->consumer_state)->dissolved;
}

/* Anyone may have run where an instance was not counting. */
static void mark_instance(struct pc_switches *switches, const struct pc_instance *instance,
                          const char *reason, bool next_too)
{
    const struct pc_kernel_group *kernel_group = instance->kernel_group;
    for (size_t i = 0; kernel_group->method == PC_METHOD_SWITCHES && i < kernel_group->count; i++) {
        const struct pc_quantity *quantity = kernel_group->events[i]->quantity;
        pc_mark(pc_series_marks_of(switches->table, quantity), PC_SEEN_GAP, reason);
        if (next_too)
            switches->next_gaps[quantity->index] = reason;
    }
}

/* One that is found between an interval's end and its delivery reaches into the next interval. */
static void take_gap(struct pc_consumer *consumer, const struct pc_gap *gap)
{
    const struct pc_subject *subject = gap->subject;
    for (size_t i = 0; i < (gap->instance ? 1 : subject->instances.count); i++)
        mark_instance(switches_of(consumer), gap->instance ?: subject->instances.items[i],
                      gap->reason, true);
}

static void mark_quantities(struct pc_switches *switches)
{
    const struct pc_subject *subject = switches->subject;
    for (size_t i = 0; i < subject->instances.count; i++) {
        const struct pc_instance *instance = subject->instances.items[i];
        const struct pc_kernel_group *kernel_group = instance->kernel_group;
        if (kernel_group->method != PC_METHOD_SWITCHES)
            continue;
        for (size_t j = 0; instance->open && j < kernel_group->count; j++)
            pc_series_marks_of(switches->table, kernel_group->events[j]->quantity)->seen |=
                PC_SEEN_IDLE;
        if (instance->gap.reason || subject->gap.reason)
            mark_instance(switches, instance, instance->gap.reason ?: subject->gap.reason, false);
    }
    for (size_t i = 0; i < switches->plan->quantities.count; i++) {
        if (switches->next_gaps[i])
            pc_mark(&switches->table->accounts[i].marks, PC_SEEN_GAP, switches->next_gaps[i]);
        switches->next_gaps[i] = NULL;
    }
}

/* The cgroups that the config chose are reported even if nothing runs in them. */
static void show_idle_cgroups(struct pc_switches *switches)
{
    const struct pc_cgroup_index *index = &switches->identity.cgroups;
    const struct pc_plan *plan = switches->plan;
    bool all = !switches->has_idle_rows;
    if (plan->settings->target != PC_TARGET_CGROUPS || (plan->per & PC_PER_TASK))
        return;
    switches->has_idle_rows = true;
    if (all && !(plan->per & PCOLLECT_PER_CGROUP))
        pc_show_idle(switches, (struct pc_origin){0});
    for (size_t i = 0; (plan->per & PCOLLECT_PER_CGROUP) && i < index->all.count; i++) {
        const struct pc_cgroup *cgroup = index->all.items[i];
        if (cgroup->is_scope && (cgroup->fresh || (all && !cgroup->sweeps_gone)))
            pc_show_idle(switches, (struct pc_origin){.cgroup = cgroup->path});
    }
}

static void end_interval(struct pc_consumer *consumer)
{
    struct pc_switches *switches = switches_of(consumer);
    if (!switches->started)
        return;
    pc_switches_settle(switches);
    if (switches->multiplexed)
        cut_soon(switches);
    pc_owner_cells_scale(switches);
    mark_quantities(switches);
    show_idle_cgroups(switches);
    pc_identity_end_interval(&switches->identity);
    switches->interval_started_ns = pc_clock_ns(CLOCK_MONOTONIC);
}

const struct pc_method_kind pc_switches_method = {
    .functions =
        {
            .destroy = destroy,
            .cost = cost,
            .shape = shape,
            .opened = opened,
            .switching = switching,
            .closing = closing,
            .instance_leaving = instance_leaving,
            .cpus_changed = cpus_changed,
            .has_ended = has_ended,
            .gap = take_gap,
            .pausing = pausing,
            .runs_in_pause = runs_in_pause,
            .end_interval = end_interval,
        },
    .create = create,
};
