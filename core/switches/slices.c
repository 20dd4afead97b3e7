/* From records to slices: what each lane advanced by between two cuts. */
#include "core/collection/gaps.h"
#include "core/switches/state.h"

#define LOST "a ring was full, so some counts could not be traced to their task; raise ring_size"
#define WITHHELD "the kernel wrote no record of the task before it, so their counts are in one sum"

static uint64_t switches_in(const struct pc_lane *lane, const struct pc_group_read *read)
{
    return read->values[lane->member_count];
}

static uint64_t advance(uint64_t *last, uint64_t now)
{
    uint64_t step = (int64_t)(now - *last) > 0 ? now - *last : 0;
    *last += step;
    return step;
}

/* Sets the members' steps. */
static struct pc_times advance_lane(struct pc_lane *lane, const struct pc_group_read *now)
{
    struct pc_group_read *last = lane->last;
    uint64_t switches = advance(&last->values[lane->member_count], switches_in(lane, now));
    for (size_t i = 0; i < lane->member_count; i++) {
        uint64_t step = advance(&last->values[i], now->values[i]);
        lane->members[i].step = lane->members[i].kind == PC_MEMBER_SWITCHES ? switches : step;
    }
    struct pc_times times = {advance(&last->enabled_ns, now->enabled_ns),
                             advance(&last->running_ns, now->running_ns)};
    if (!lane->hardware)
        times.enabled_ns = times.running_ns;
    return times;
}

static void report_gap(struct pc_switches *switches, const struct pc_event *event,
                       const char *reason)
{
    pc_gap_report_everywhere(switches->collection, event, switches->interval_started_ns, reason);
}

static void credit(struct pc_switches *switches, const struct pc_lane *lane, struct pc_owner *owner,
                   struct pc_owner *previous, struct pc_times times)
{
    if (owner->in_target)
        pc_credit(switches, owner, lane, times);
    for (size_t i = 0; previous->in_target && i < lane->member_count; i++)
        if (lane->members[i].kind == PC_MEMBER_LATE && lane->members[i].step)
            pc_credit_late(switches, previous, &lane->members[i]);
}

/* An event that did not advance has lost nothing. */
void pc_lane_give_up(struct pc_switches *switches, struct pc_lane *lane,
                     const struct pc_group_read *now, const char *reason)
{
    struct pc_owner unknown = pc_unknown_owner(switches, lane->cpu->cpu);
    struct pc_times times = advance_lane(lane, now);
    credit(switches, lane, &unknown, &unknown, times);
    for (size_t i = 0; i < lane->member_count; i++)
        if (lane->members[i].step || times.running_ns < times.enabled_ns)
            report_gap(switches, lane->members[i].event, reason);
    lane->lost = lane->missed = false;
}

/* No ring was full. The task that the kernel keeps to itself has no series that could be wrong. */
static void give_up_one_slice(struct pc_switches *switches, struct pc_lane *lane,
                              const struct pc_group_read *now)
{
    struct pc_owner unknown = pc_unknown_owner(switches, lane->cpu->cpu);
    credit(switches, lane, &unknown, &unknown, advance_lane(lane, now));
    for (size_t i = 0; i < lane->member_count; i++) {
        if (!lane->members[i].step)
            continue;
        pc_mark_owner(switches, &lane->cpu->owner, lane->members[i].event, WITHHELD);
        pc_mark_owner(switches, &unknown, lane->members[i].event, WITHHELD);
    }
    lane->missed = false;
}

static void mark_doubts(struct pc_switches *switches, const struct pc_lane *lane)
{
    struct pc_cpu_lanes *cpu = lane->cpu;
    struct pc_task *newborn = pc_identity_known_task(&switches->identity, cpu->newborn);
    for (size_t i = 0; i < lane->member_count; i++) {
        const struct pc_event *event = lane->members[i].event;
        if (newborn && lane->members[i].step)
            newborn->facts.first_slice_counted = true;
        if (!cpu->doubt.reason || !lane->members[i].step)
            continue;
        pc_mark_owner(switches, &cpu->owner, event, cpu->doubt.reason);
        pc_mark_owner(switches, &cpu->doubt.after, event, cpu->doubt.reason);
        if (cpu->doubt.before_is_known)
            pc_mark_owner(switches, &cpu->doubt.before, event, cpu->doubt.reason);
        else
            report_gap(switches, event, cpu->doubt.reason);
    }
}

/* The owner ran until then, and the lane's counts for that time are not to be had. */
static void credit_time_only(struct pc_switches *switches, struct pc_lane *lane, uint64_t until_ns)
{
    bool is_timed = lane->since_ns && until_ns > lane->since_ns;
    for (size_t i = 0; i < lane->member_count; i++)
        lane->members[i].step = 0;
    if (lane->cpu->owner.in_target)
        pc_credit(switches, &lane->cpu->owner, lane,
                  (struct pc_times){is_timed ? until_ns - lane->since_ns : 1, 0});
    lane->since_ns = until_ns;
}

static int64_t time_without_counters(const struct pc_lane *lane)
{
    return (int64_t)(lane->last->enabled_ns - lane->last->running_ns);
}

/* `switches_due` is how many the lane has counted since its last sample, if none was lost. */
static void end_slice(struct pc_switches *switches, struct pc_lane *lane,
                      const struct pc_group_read *now, uint64_t time_ns, uint64_t switches_due)
{
    struct pc_cpu_lanes *cpu = lane->cpu;
    int64_t without_counters_ns = time_without_counters(lane);
    if (lane->lost) {
        pc_lane_give_up(switches, lane, now, LOST);
    } else if (switches_in(lane, now) > switches_in(lane, lane->last) + switches_due) {
        give_up_one_slice(switches, lane, now);
    } else if (lane->missed) {
        /* What it counted before it lost its counters and after it got them back is in one sum,
         * which belongs to different tasks. Their other slices have to stand in for it. */
        advance_lane(lane, now);
        credit_time_only(switches, lane, time_ns);
        lane->missed = false;
    } else {
        credit(switches, lane, &cpu->owner, &cpu->previous, advance_lane(lane, now));
        if (cpu->doubt.reason || cpu->newborn)
            mark_doubts(switches, lane);
    }
    lane->since_ns = time_ns;
    switches->multiplexed |= lane->hardware && time_without_counters(lane) > without_counters_ns;
}

/* Once it is certain that the latest cut has no more samples to come. */
static void finish_cut(struct pc_switches *switches, struct pc_cpu_lanes *cpu)
{
    for (size_t i = 0; i < cpu->lanes.count; i++) {
        struct pc_lane *lane = cpu->lanes.items[i];
        if (!lane->hardware || !lane->on || lane->cut >= cpu->cut)
            continue;
        if (!lane->lost)
            credit_time_only(switches, lane, cpu->cut_ns);
        lane->missed = true;
        lane->cut = cpu->cut;
    }
    cpu->previous = cpu->owner;
}

static void take_cut(struct pc_switches *switches, const struct pc_cutter *cutter,
                     const struct pc_sample_start *sample)
{
    struct pc_lane *lane = cutter->lane;
    struct pc_cpu_lanes *cpu = lane->cpu;
    const struct pc_group_read *values = lane->sampled;
    /* Each lane samples each cut, one straight after the other. Even so, a task that has exited can
     * be reaped in between, and is then without its ids in the later samples. */
    bool same_task = cpu->cut_tid == sample->tid || (sample->tid < 0 && !cpu->exited);
    if (!cpu->cut || cpu->probed || lane->cut == cpu->cut || cpu->cut_kind != cutter->cut ||
        !same_task) {
        finish_cut(switches, cpu);
        pc_find_owner(switches, cpu, cutter, sample);
        cpu->cut++;
        cpu->cut_ns = sample->time_ns;
        cpu->cut_kind = cutter->cut;
        cpu->cut_tid = sample->tid;
        cpu->exited = 0;
        cpu->probed = false;
    }
    lane->cut = cpu->cut;
    if (!lane->on)
        return;
    end_slice(switches, lane, values, sample->time_ns, cutter->cut == PC_CUT_SWITCH);
    if (lane->waiting && (values->enabled_ns > lane->read->enabled_ns ||
                          switches_in(lane, values) > switches_in(lane, lane->read)))
        lane->waiting = false;
}

/* No lane that still waits has seen a cut since it was read, so this task was running then. */
static void take_probe(struct pc_switches *switches, struct pc_cpu_lanes *cpu,
                       const struct pc_sample_start *sample)
{
    if (!cpu->probing)
        return;
    finish_cut(switches, cpu);
    pc_find_owner(switches, cpu, &cpu->probe, sample);
    cpu->probed = true;
    cpu->cut_ns = sample->time_ns;
    for (size_t i = 0; i < cpu->lanes.count; i++) {
        struct pc_lane *lane = cpu->lanes.items[i];
        if (lane->waiting)
            end_slice(switches, lane, lane->read, sample->time_ns, 0);
        lane->waiting = false;
    }
}

static struct pc_cpu_lanes *lanes_of(const struct pc_switches *switches, const struct pc_ring *ring)
{
    return (size_t)ring->cpu < switches->cpus.count ? switches->cpus.items[ring->cpu] : NULL;
}

/* The sample has each value with its event's id, the leader's first. NULL if it is no open lane's,
 * or has fewer values because its group is falling apart as its CPU leaves. */
static struct pc_lane *take_values(const struct pc_cpu_lanes *cpu,
                                   const struct pc_sample_start *sample)
{
    const struct pc_group_read *read = (const void *)sample->rest;
    for (size_t i = 0; cpu && i < cpu->lanes.count; i++) {
        struct pc_lane *lane = cpu->lanes.items[i];
        size_t size = sizeof(*sample) + sizeof(*read) + 2 * lane->value_count * sizeof(uint64_t);
        if (!lane->value_count || sample->header.size < size || read->count != lane->value_count ||
            read->values[1] != lane->leader_id)
            continue;
        *lane->sampled = *read;
        for (size_t j = 0; j < lane->value_count; j++)
            lane->sampled->values[j] = read->values[2 * j];
        return lane;
    }
    return NULL;
}

/* Some kernels, such as 6.12, give all samples of one switch the id of the first event that took
 * it, which may be another lane's or another program's. So that id only tells the kind of cut. */
static void take_sample(struct pc_switches *switches, struct pc_ring *ring,
                        const struct pc_sample_start *sample)
{
    const struct pc_cutter *cutter = (void *)pc_ring_feed(ring, sample->kernel_id);
    struct pc_cpu_lanes *cpu = lanes_of(switches, ring);
    struct pc_lane *lane;
    if (cutter && !cutter->lane)
        take_probe(switches, cpu, sample);
    else if ((lane = take_values(cpu, sample)))
        take_cut(switches, &lane->cutters[cutter ? cutter->cut : PC_CUT_SWITCH], sample);
}

static void take_loss(struct pc_switches *switches, const struct pc_cpu_lanes *cpu,
                      uint64_t time_ns)
{
    for (size_t i = 0; cpu && i < cpu->lanes.count; i++)
        cpu->lanes.items[i]->lost = true;
    if (time_ns > switches->forgotten_ns)
        switches->forgotten_ns = time_ns;
}

static void take_record(void *context, struct pc_ring *ring, const struct perf_event_header *record,
                        uint64_t time_ns)
{
    struct pc_switches *switches = context;
    if (record->type == PERF_RECORD_SAMPLE) {
        take_sample(switches, ring, (const void *)record);
        return;
    }
    /* Times are only compared with those in samples, which no time namespace moves. */
    time_ns -= (uint64_t)switches->rings.clock_offset_ns;
    struct pc_task *task = pc_identity_take(&switches->identity, record, time_ns);
    if (task)
        pc_owners_take_news(switches, lanes_of(switches, ring), record, task);
    if (record->type == PERF_RECORD_LOST)
        take_loss(switches, lanes_of(switches, ring), time_ns);
}

static void take_crowding(void *context, struct pc_ring *ring, bool damaged)
{
    struct pc_switches *switches = context;
    const struct pc_cpu_lanes *cpu = lanes_of(switches, ring);
    pc_identity_check_losses(&switches->identity, ring, damaged);
    if (damaged && cpu)
        take_loss(switches, cpu, cpu->cut_ns);
}

void pc_switches_drain(struct pc_switches *switches)
{
    pc_owner_cells_refresh(switches);
    pc_rings_drain(&switches->rings,
                   &(struct pc_ring_reader){switches, take_record, take_crowding});
}
