#include "core/plan/kernel_groups.h"

#include "core/plan/packing.h"
#include "lib/base/error.h"
#include "lib/base/map.h"

#include <stdlib.h>

/* Events that could share a kernel group. */
struct bucket {
    PC_VECTOR(const struct pc_event *) events;
    int brace;
    bool hardware;
    unsigned flags; /* that any of them has */
};

struct sorting {
    struct pc_plan *plan;
    struct pc_findings *findings;
    const struct pc_prober *prober;
    PC_VECTOR(struct bucket *) buckets;
    struct pc_map by_key;
    struct pc_buffer key;
};

struct pc_kernel_group pc_kernel_group_of(const struct pc_event **events, size_t count)
{
    unsigned flags = 0;
    bool hardware = false;
    for (size_t i = 0; i < count; i++) {
        flags |= events[i]->source.flags & ~(unsigned)PCOLLECT_EVENT_SOFTWARE;
        hardware |= pc_event_is_hardware(events[i]);
    }
    return (struct pc_kernel_group){.events = events,
                                    .count = count,
                                    .flags = flags | (hardware ? 0 : PCOLLECT_EVENT_SOFTWARE),
                                    .pmu_cpus = events[0]->pmu_cpus};
}

bool pc_kernel_group_carries_values(const struct pc_kernel_group *kernel_group)
{
    for (size_t i = 0; i < kernel_group->count; i++)
        if (kernel_group->events[i]->modifiers.flags & PC_MODIFIER_SAMPLE_READ)
            return true;
    return false;
}

static int add_kernel_group(struct pc_plan *plan, const struct pc_event *const *events,
                            size_t count, bool braced)
{
    const struct pc_event **kept = pc_arena_copy(&plan->arena, events, count * sizeof(void *));
    if (!kept)
        return -ENOMEM;
    struct pc_kernel_group kernel_group = pc_kernel_group_of(kept, count);
    kernel_group.braced = braced;
    if (events[0]->quantity->breakdown)
        kernel_group.method = PC_METHOD_HITS;
    for (size_t i = 0; i < count; i++)
        plan->events.items[events[i]->index]->kernel_group = plan->kernel_groups.count;
    return PC_PUSH(&plan->kernel_groups, kernel_group);
}

static bool stands_alone(const struct pc_plan *plan, const struct pc_event *event)
{
    const struct perf_event_attr *attr = &event->attr.fields;
    /* An event that is set up has gaps of its own, and may be closed before the others. */
    bool set_up = event->source.flags & PCOLLECT_EVENT_NEEDS_SET_UP;
    if (!event->source.attr)
        return !event->plugin->source.read_latched;
    return event->quantity->breakdown ||
           (!event->quantity->item->brace &&
            (plan->needs.takes_records || attr->pinned || attr->exclusive || set_up));
}

/* Where it counts: u, k, h, G and H. */
static unsigned levels_of(const struct pc_event *event)
{
    return event->modifiers.flags & (PC_MODIFIER_LEVELS | PC_MODIFIER_GUEST | PC_MODIFIER_HOST);
}

/* A device's counters are read together, or cannot be, whatever the braces say. */
static int brace_of(const struct pc_event *event)
{
    return event->source.attr ? event->quantity->item->brace : 0;
}

/* In braces, software events go with the hardware ones, unless those count only on some CPUs. */
static const char *key_of(struct sorting *sorting, const struct pc_event *event)
{
    const struct pcollect_event *source = &event->source;
    int brace = brace_of(event);
    unsigned parting = PCOLLECT_EVENT_PER_PACKAGE | PCOLLECT_EVENT_SHARED_UNIT |
                       (brace ? 0 : PCOLLECT_EVENT_NO_INHERIT);
    sorting->key.length = 0;
    if (!source->attr) {
        pc_buffer_printf(&sorting->key, "device %s %s %s", event->plugin->descriptor.name,
                         source->cpus ?: "", pc_pmu_of(event));
        return pc_buffer_string(&sorting->key);
    }
    pc_buffer_printf(&sorting->key, "%d %u %s ", brace, source->flags & parting,
                     source->cpus ?: "");
    if (event->leader)
        pc_buffer_printf(&sorting->key, "led 0 %u ", event->leader);
    else if (!brace && (source->flags & (PCOLLECT_EVENT_LEADS | PCOLLECT_EVENT_FOLLOWS)))
        pc_buffer_printf(&sorting->key, "led %u 1 ", levels_of(event));
    if (pc_event_is_hardware(event) && (!brace || source->cpus))
        pc_buffer_printf(&sorting->key, "pmu %s", pc_pmu_of(event));
    return pc_buffer_string(&sorting->key);
}

static int sort_event(struct sorting *sorting, const struct pc_event *event)
{
    struct pc_arena *arena = &sorting->plan->arena;
    bool alone = stands_alone(sorting->plan, event);
    const char *key = key_of(sorting, event);
    if (!key)
        return -ENOMEM;
    struct bucket *bucket = alone ? NULL : pc_map_get_text(&sorting->by_key, key);
    /* There is one counter for leaders, so a second would spoil the first one's kernel group. */
    if (bucket && !bucket->brace && (bucket->flags & event->source.flags & PCOLLECT_EVENT_LEADS)) {
        bucket = NULL;
        alone = true;
    }
    if (!bucket) {
        if (!(bucket = PC_NEW(arena, struct bucket, 1)) || PC_PUSH(&sorting->buckets, bucket) < 0)
            return -ENOMEM;
        if (!alone && (!(key = pc_arena_strdup(arena, key)) ||
                       pc_map_put_text(&sorting->by_key, key, bucket) < 0))
            return -ENOMEM;
        bucket->brace = alone ? 0 : brace_of(event);
    }
    bucket->hardware |= pc_event_is_hardware(event);
    bucket->flags |= event->source.flags;
    return PC_PUSH(&bucket->events, event);
}

static bool must_share_pmu(const struct pc_findings *findings, const struct pc_event *event)
{
    const struct pc_item *item = event->quantity->item;
    return item->brace && pc_event_is_hardware(event) && !pc_is_refused(findings, event) &&
           !(item->modifiers.flags & PC_MODIFIER_WEAK);
}

/* The index after the events of the item that has the one at `start`. */
static size_t end_of_item(const struct pc_plan *plan, size_t start)
{
    size_t end = start;
    while (end < plan->events.count &&
           plan->events.items[end]->quantity->item == plan->events.items[start]->quantity->item)
        end++;
    return end;
}

/* An event of the item at `start` on a PMU where the item at `other` has none, or NULL. */
static const struct pc_event *stray_event(const struct pc_plan *plan, size_t start, size_t other)
{
    struct pc_event *const *events = plan->events.items;
    size_t end = end_of_item(plan, start), other_end = end_of_item(plan, other);
    for (size_t i = start; i < end; i++) {
        size_t twin = other;
        while (twin < other_end &&
               strcmp(events[i]->source.pmu ?: "", events[twin]->source.pmu ?: "") != 0)
            twin++;
        if (twin == other_end)
            return events[i];
    }
    return NULL;
}

/* Braces become one kernel group on each box or kind of core, so every member must be on each. */
static int check_braces(const struct pc_findings *findings, struct pcollect_error *error)
{
    const struct pc_plan *plan = findings->plan;
    const struct pc_event *leader = NULL;
    for (size_t start = 0, first = 0; start < plan->events.count;
         start = end_of_item(plan, start)) {
        const struct pc_event *member = plan->events.items[start];
        if (!must_share_pmu(findings, member))
            continue;
        if (!leader || leader->quantity->item->brace != member->quantity->item->brace) {
            leader = member;
            first = start;
            continue;
        }
        const struct pc_event *stray =
            stray_event(plan, start, first) ?: stray_event(plan, first, start);
        if (stray)
            return pc_fail(error, -EINVAL,
                           "%s: %s and %s cannot be in the same braces: a kernel group has one "
                           "hardware PMU, and only %s is on %s",
                           member->quantity->item->origin, leader->quantity->planned.name,
                           member->quantity->planned.name, stray->quantity->planned.name,
                           stray->source.pmu ?: "its PMU");
    }
    return 0;
}

static const struct pc_event *put_leader_first(struct bucket *bucket)
{
    const struct pc_event **events = bucket->events.items;
    for (size_t i = 0; i < bucket->events.count; i++) {
        const struct pc_event *leader = events[i];
        if (leader->source.flags & PCOLLECT_EVENT_LEADS) {
            memmove(events + 1, events, i * sizeof(void *));
            return events[0] = leader;
        }
    }
    return NULL;
}

/* A follower never opens alone, and counts at the levels that its leader does. */
static int try_alone(struct sorting *sorting, const struct bucket *bucket,
                     const struct pc_event *event, const struct pc_event *leader,
                     struct pcollect_error *error)
{
    struct pc_plugin *plugin = event->plugin;
    bool follows = event->source.flags & PCOLLECT_EVENT_FOLLOWS;
    if (follows && (!leader || levels_of(leader) != levels_of(event))) {
        int verdict = plugin->source.explain
                          ? plugin->source.explain(plugin->state, &event->source, -EINVAL)
                          : 0;
        pc_host_result(&plugin->host, verdict < 0 ? verdict : -ENODEV, error);
        return error->code = -ENODEV;
    }
    if (!sorting->prober || !pc_event_is_hardware(event) || bucket->events.count == 1)
        return 0;
    return sorting->prober->opens(sorting->plan, follows ? leader : event, error);
}

/* Leaves out the events that the kernel refuses, so that they do not spoil the others' group. */
static int admit(struct sorting *sorting, struct bucket *bucket, struct pcollect_error *error)
{
    const struct pc_event *leader =
        bucket->flags & PCOLLECT_EVENT_FOLLOWS ? put_leader_first(bucket) : NULL;
    size_t kept = 0;
    for (size_t i = 0; i < bucket->events.count; i++) {
        const struct pc_event *event = bucket->events.items[i];
        if (try_alone(sorting, bucket, event, leader, error) < 0 &&
            pc_findings_refuse(sorting->findings, event, error) < 0)
            return error->code;
        if (!pc_is_refused(sorting->findings, event))
            bucket->events.items[kept++] = event;
    }
    bucket->events.count = kept;
    return 0;
}

static int add_packed(struct sorting *sorting, struct bucket *bucket, struct pcollect_error *error)
{
    struct pc_plan *plan = sorting->plan;
    const struct pc_event **events = bucket->events.items;
    size_t count = bucket->events.count, *starts = PC_NEW(&plan->arena, size_t, count + 1);
    if (!starts)
        return pc_no_memory(error);
    int runs = 0;
    if (bucket->hardware)
        runs = pc_pack_events(sorting->findings, sorting->prober, events, count, starts, error);
    else
        for (size_t start = 0; start < count; start += PC_SOFTWARE_GROUP_SIZE)
            starts[runs++] = start;
    if (runs < 0)
        return runs;
    starts[runs] = count;
    for (int i = 0; i < runs; i++)
        if (add_kernel_group(plan, events + starts[i], starts[i + 1] - starts[i], false) < 0)
            return pc_no_memory(error);
    return 0;
}

/* They take no counter of their own, so wherever the events are split, they stay with the leader.
 */
static void put_followers_second(struct bucket *bucket)
{
    const struct pc_event **events = bucket->events.items;
    for (size_t i = 1, next = 1; i < bucket->events.count; i++) {
        const struct pc_event *event = events[i];
        if (!(event->source.flags & PCOLLECT_EVENT_FOLLOWS))
            continue;
        memmove(events + next + 1, events + next, (i - next) * sizeof(void *));
        events[next++] = event;
    }
}

static int add_braced(struct sorting *sorting, struct bucket *bucket, struct pcollect_error *error)
{
    struct pc_plan *plan = sorting->plan;
    const struct pc_event **events = bucket->events.items;
    size_t count = bucket->events.count;
    int result = 0;
    if (count > PC_LARGEST_KERNEL_GROUP)
        result =
            pc_fail(error, -ENOSPC, "a kernel group holds at most %d", PC_LARGEST_KERNEL_GROUP);
    else if (bucket->hardware && sorting->prober && count > 1)
        result = sorting->prober->fits(sorting->findings, events, count, true, error);
    if (result != -ENOSPC)
        return result ?: add_kernel_group(plan, events, count, true) < 0 ? pc_no_memory(error) : 0;
    if (events[0]->modifiers.flags & PC_MODIFIER_WEAK) {
        put_followers_second(bucket);
        return add_packed(sorting, bucket, error);
    }
    pc_fail(error, -ENODEV,
            "the %zu events in these braces cannot be counted together: %s; put fewer in the "
            "braces, or drop the braces and let them take turns",
            count, error->message);
    for (size_t i = 0; i < count; i++)
        if ((result = pc_findings_refuse(sorting->findings, events[i], error)) < 0)
            return result;
    return 0;
}

static int add_bucket(struct sorting *sorting, struct bucket *bucket, struct pcollect_error *error)
{
    int result = admit(sorting, bucket, error);
    if (result < 0 || bucket->events.count == 0)
        return result;
    if (!bucket->events.items[0]->source.attr)
        return add_kernel_group(sorting->plan, bucket->events.items, bucket->events.count, false) <
                       0
                   ? pc_no_memory(error)
                   : 0;
    bool whole = bucket->brace || (bucket->flags & PCOLLECT_EVENT_FOLLOWS);
    return whole ? add_braced(sorting, bucket, error) : add_packed(sorting, bucket, error);
}

int pc_plan_kernel_groups(struct pc_plan *plan, struct pc_findings *findings,
                          const struct pc_prober *prober, struct pcollect_error *error)
{
    struct sorting sorting = {.plan = plan, .findings = findings, .prober = prober};
    int result = check_braces(findings, error);
    for (size_t i = 0; result == 0 && i < plan->events.count; i++)
        if (!pc_is_refused(findings, plan->events.items[i]) &&
            sort_event(&sorting, plan->events.items[i]) < 0)
            result = pc_no_memory(error);
    for (size_t i = 0; i < sorting.buckets.count; i++) {
        if (result == 0)
            result = add_bucket(&sorting, sorting.buckets.items[i], error);
        free(sorting.buckets.items[i]->events.items);
    }
    free(sorting.buckets.items);
    pc_map_free(&sorting.by_key);
    pc_buffer_free(&sorting.key);
    return result;
}
