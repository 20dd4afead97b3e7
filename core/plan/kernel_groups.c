#include "core/plan/kernel_groups.h"

#include "core/plan/packing.h"
#include "lib/base/error.h"
#include "lib/base/map.h"

#include <stdlib.h>

/* Counters that could share a kernel group. */
struct bucket {
    PC_VECTOR(struct pc_counter *) counters;
    int brace;
    bool hardware;
    unsigned flags; /* that any of them has */
};

struct sorting {
    struct pc_plan *plan;
    const struct pc_prober *prober;
    PC_VECTOR(struct bucket *) buckets;
    struct pc_map by_key;
    struct pc_buffer key;
};

static bool is_hardware(const struct pc_counter *counter)
{
    return counter->source.attr && !(counter->source.flags & PCOLLECT_EVENT_SOFTWARE);
}

static int add_batch(struct pc_plan *plan, struct pc_counter *const *counters, size_t count,
                     bool braced)
{
    struct pc_batch batch = {.count = count, .braced = braced, .cpus = counters[0]->cpus};
    bool software = true;
    if (!(batch.counters = PC_NEW(&plan->arena, struct pc_counter *, count)))
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        batch.counters[i] = counters[i];
        batch.flags |= counters[i]->source.flags;
        software &= !is_hardware(counters[i]);
        counters[i]->batch = plan->batches.count;
    }
    batch.flags &= ~(unsigned)PCOLLECT_EVENT_SOFTWARE;
    batch.flags |= software ? PCOLLECT_EVENT_SOFTWARE : 0;
    return PC_PUSH(&plan->batches, batch);
}

int pc_plan_split_batch(struct pc_plan *plan, size_t index)
{
    struct pc_batch whole = plan->batches.items[index];
    size_t before = plan->batches.count;
    for (size_t i = 0; i < whole.count; i++) {
        if (add_batch(plan, &whole.counters[i], 1, false) < 0) {
            plan->batches.count = before;
            return -ENOMEM;
        }
    }
    plan->batches.items[index].count = 0;
    return 0;
}

static bool stands_alone(const struct pc_plan *plan, const struct pc_counter *counter)
{
    const struct perf_event_attr *attr = &counter->attr.fields;
    return !counter->source.attr || (!counter->event->item->brace &&
                                     (plan->settings->sampling || attr->pinned || attr->exclusive));
}

static unsigned levels_of(const struct pc_counter *counter)
{
    return counter->modifiers.flags & PC_MODIFIER_LEVELS;
}

/* In braces, software events go with the hardware ones, unless those count only on some CPUs. */
static const char *key_of(struct sorting *sorting, const struct pc_counter *counter)
{
    const struct pcollect_event *source = &counter->source;
    int brace = counter->event->item->brace;
    unsigned parting = PCOLLECT_EVENT_PER_PACKAGE | PCOLLECT_EVENT_SHARED_UNIT |
                       (brace ? 0 : PCOLLECT_EVENT_NO_INHERIT);
    sorting->key.length = 0;
    pc_buffer_printf(&sorting->key, "%d %u %s ", brace, source->flags & parting,
                     source->cpus ?: "");
    if (!brace && (source->flags & (PCOLLECT_EVENT_LEADS | PCOLLECT_EVENT_FOLLOWS)))
        pc_buffer_printf(&sorting->key, "led %u ", levels_of(counter));
    if (is_hardware(counter) && (!brace || source->cpus))
        pc_buffer_printf(&sorting->key, "pmu %s", source->pmu ?: counter->plugin->descriptor.name);
    return pc_buffer_string(&sorting->key);
}

static int sort_counter(struct sorting *sorting, struct pc_counter *counter)
{
    struct pc_arena *arena = &sorting->plan->arena;
    bool alone = stands_alone(sorting->plan, counter);
    const char *key = key_of(sorting, counter);
    if (!key)
        return -ENOMEM;
    struct bucket *bucket = alone ? NULL : pc_map_get_text(&sorting->by_key, key);
    if (!bucket) {
        if (!(bucket = PC_NEW(arena, struct bucket, 1)) || PC_PUSH(&sorting->buckets, bucket) < 0)
            return -ENOMEM;
        if (!alone && (!(key = pc_arena_strdup(arena, key)) ||
                       pc_map_put_text(&sorting->by_key, key, bucket) < 0))
            return -ENOMEM;
        bucket->brace = alone ? 0 : counter->event->item->brace;
    }
    bucket->hardware |= is_hardware(counter);
    bucket->flags |= counter->source.flags;
    return PC_PUSH(&bucket->counters, counter);
}

static bool must_share_pmu(const struct pc_counter *counter)
{
    const struct pc_item *item = counter->event->item;
    return item->brace && is_hardware(counter) && !counter->refused &&
           !(item->modifiers.flags & PC_MODIFIER_WEAK);
}

/* The index after the counters of the item that has the one at `start`. */
static size_t end_of_item(const struct pc_plan *plan, size_t start)
{
    size_t end = start;
    while (end < plan->counters.count &&
           plan->counters.items[end]->event->item == plan->counters.items[start]->event->item)
        end++;
    return end;
}

/* A counter of the item at `start` on a PMU where the item at `other` has none, or NULL. */
static const struct pc_counter *stray_counter(const struct pc_plan *plan, size_t start,
                                              size_t other)
{
    struct pc_counter *const *counters = plan->counters.items;
    size_t end = end_of_item(plan, start), other_end = end_of_item(plan, other);
    for (size_t i = start; i < end; i++) {
        size_t twin = other;
        while (twin < other_end &&
               strcmp(counters[i]->source.pmu ?: "", counters[twin]->source.pmu ?: "") != 0)
            twin++;
        if (twin == other_end)
            return counters[i];
    }
    return NULL;
}

/* Braces become one kernel group on each box or kind of core, so every member must be on each. */
static int check_braces(const struct pc_plan *plan, struct pcollect_error *error)
{
    const struct pc_counter *leader = NULL;
    for (size_t start = 0, first = 0; start < plan->counters.count;
         start = end_of_item(plan, start)) {
        const struct pc_counter *member = plan->counters.items[start];
        if (!must_share_pmu(member))
            continue;
        if (!leader || leader->event->item->brace != member->event->item->brace) {
            leader = member;
            first = start;
            continue;
        }
        const struct pc_counter *stray =
            stray_counter(plan, start, first) ?: stray_counter(plan, first, start);
        if (stray)
            return pc_fail(error, -EINVAL,
                           "%s: %s and %s cannot be in the same braces: a kernel group has one "
                           "hardware PMU, and only %s is on %s",
                           member->event->item->origin, leader->event->key, member->event->key,
                           stray->event->key, stray->source.pmu ?: "its PMU");
    }
    return 0;
}

static struct pc_counter *put_leader_first(struct bucket *bucket)
{
    struct pc_counter **counters = bucket->counters.items;
    for (size_t i = 0; i < bucket->counters.count; i++) {
        struct pc_counter *leader = counters[i];
        if (leader->source.flags & PCOLLECT_EVENT_LEADS) {
            memmove(counters + 1, counters, i * sizeof(void *));
            return counters[0] = leader;
        }
    }
    return NULL;
}

/* A follower never opens alone, and counts at the levels that its leader does. */
static int try_alone(struct sorting *sorting, const struct bucket *bucket,
                     struct pc_counter *counter, struct pc_counter *leader,
                     struct pcollect_error *error)
{
    struct pc_plugin *plugin = counter->plugin;
    bool follows = counter->source.flags & PCOLLECT_EVENT_FOLLOWS;
    if (follows && (!leader || levels_of(leader) != levels_of(counter))) {
        int verdict = plugin->source.explain
                          ? plugin->source.explain(plugin->state, &counter->source, -EINVAL)
                          : 0;
        pc_host_result(&plugin->host, verdict < 0 ? verdict : -ENODEV, error);
        return error->code = -ENODEV;
    }
    if (!sorting->prober || !is_hardware(counter) || bucket->counters.count == 1)
        return 0;
    return sorting->prober->opens(sorting->plan, follows ? leader : counter, error);
}

/* Leaves out the counters that the kernel refuses, so that they do not spoil the others' group. */
static int admit(struct sorting *sorting, struct bucket *bucket, struct pcollect_error *error)
{
    struct pc_counter *leader =
        bucket->flags & PCOLLECT_EVENT_FOLLOWS ? put_leader_first(bucket) : NULL;
    size_t kept = 0;
    for (size_t i = 0; i < bucket->counters.count; i++) {
        struct pc_counter *counter = bucket->counters.items[i];
        if (try_alone(sorting, bucket, counter, leader, error) < 0 &&
            pc_plan_refuse(sorting->plan, counter, error) < 0)
            return error->code;
        if (!counter->refused)
            bucket->counters.items[kept++] = counter;
    }
    bucket->counters.count = kept;
    return 0;
}

static int add_packed(struct sorting *sorting, struct bucket *bucket, struct pcollect_error *error)
{
    struct pc_plan *plan = sorting->plan;
    struct pc_counter **counters = bucket->counters.items;
    size_t count = bucket->counters.count, *starts = PC_NEW(&plan->arena, size_t, count + 1);
    if (!starts)
        return pc_no_memory(error);
    int runs = 0;
    if (bucket->hardware)
        runs = pc_pack_counters(plan, sorting->prober, counters, count, starts, error);
    else
        for (size_t start = 0; start < count; start += PC_SOFTWARE_BATCH)
            starts[runs++] = start;
    if (runs < 0)
        return runs;
    starts[runs] = count;
    for (int i = 0; i < runs; i++)
        if (add_batch(plan, counters + starts[i], starts[i + 1] - starts[i], false) < 0)
            return pc_no_memory(error);
    return 0;
}

static int add_braced(struct sorting *sorting, struct bucket *bucket, struct pcollect_error *error)
{
    struct pc_plan *plan = sorting->plan;
    struct pc_counter **counters = bucket->counters.items;
    size_t count = bucket->counters.count;
    int result = 0;
    if (count > PC_LARGEST_KERNEL_GROUP)
        result =
            pc_fail(error, -ENOSPC, "a kernel group holds at most %d", PC_LARGEST_KERNEL_GROUP);
    else if (bucket->hardware && sorting->prober && count > 1)
        result = sorting->prober->fits(plan, counters, count, true, error);
    if (result != -ENOSPC)
        return result ?: add_batch(plan, counters, count, true) < 0 ? pc_no_memory(error) : 0;
    if (counters[0]->modifiers.flags & PC_MODIFIER_WEAK)
        return add_packed(sorting, bucket, error);
    pc_fail(error, -ENODEV,
            "the %zu events in these braces cannot be counted together: %s; put fewer in the "
            "braces, or drop the braces and let them take turns",
            count, error->message);
    for (size_t i = 0; i < count; i++)
        if ((result = pc_plan_refuse(plan, counters[i], error)) < 0)
            return result;
    return 0;
}

static int add_bucket(struct sorting *sorting, struct bucket *bucket, struct pcollect_error *error)
{
    int result = admit(sorting, bucket, error);
    if (result < 0 || bucket->counters.count == 0)
        return result;
    bool whole = bucket->brace || (bucket->flags & PCOLLECT_EVENT_FOLLOWS);
    return whole ? add_braced(sorting, bucket, error) : add_packed(sorting, bucket, error);
}

int pc_plan_batches(struct pc_plan *plan, const struct pc_prober *prober,
                    struct pcollect_error *error)
{
    struct sorting sorting = {.plan = plan, .prober = prober};
    int result = check_braces(plan, error);
    for (size_t i = 0; result == 0 && i < plan->counters.count; i++)
        if (!plan->counters.items[i]->refused &&
            sort_counter(&sorting, plan->counters.items[i]) < 0)
            result = pc_no_memory(error);
    for (size_t i = 0; i < sorting.buckets.count; i++) {
        if (result == 0)
            result = add_bucket(&sorting, sorting.buckets.items[i], error);
        free(sorting.buckets.items[i]->counters.items);
    }
    free(sorting.buckets.items);
    pc_map_free(&sorting.by_key);
    pc_buffer_free(&sorting.key);
    return result;
}
