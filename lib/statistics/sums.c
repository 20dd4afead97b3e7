#include "lib/statistics/sums.h"

#include "lib/base/arena.h"
#include "lib/base/buffer.h"
#include "lib/base/readings.h"
#include "lib/base/wide.h"

#include <errno.h>
#include <float.h>
#include <stdlib.h>

enum {
    NEW_KEYS = PCOLLECT_PER_PROCESS | PCOLLECT_PER_COMM,
    NEW_FLAGS = PCOLLECT_QUANTITY_SIGNED | PCOLLECT_QUANTITY_HISTOGRAM
};

struct sum {
    struct pcollect_reading reading;
    struct pcollect_detail detail;
    size_t sources; /* in this layout */
    size_t counted; /* those of them that have a value in this interval */
    bool merges;    /* some source has keys that are left out */
    bool has_total; /* from an earlier interval, so it also holds sources that have ended */
};

struct row {
    struct row *next;
    struct pcollect_scope scope;
    const char *key;
    size_t key_length;
    struct sum sums[]; /* by quantity */
};

/* All that is made for one layout. */
struct arrangement {
    struct pc_arena arena;
    struct pc_map by_key;
    struct row *first, *last;
    struct pcollect_group group;
    struct sum **sum_of; /* by reading */
    size_t *quantity_of; /* likewise */
    bool *has_folded;    /* by quantity: in this interval, some of it is past max_series */
    struct pcollect_reading *readings;
    const struct pcollect_detail **details;
};

struct pc_group_sums {
    struct arrangement now;
    uint64_t signature; /* totals go on while this stays the same */
    struct pcollect_counts counts;
    char name[];
};

static bool has_flags(const struct pcollect_group *group)
{
    for (size_t i = 0; i < group->quantity_count; i++)
        if (group->quantities[i]->flags & NEW_FLAGS)
            return true;
    return false;
}

bool pc_sums_merge(const struct pcollect_group *group)
{
    for (size_t i = 0; i < group->quantity_count; i++)
        if (group->quantities[i]->by_count)
            return true;
    return group->per & NEW_KEYS;
}

static uint64_t signature_of(const struct pcollect_group *group)
{
    uint64_t signature = group->per;
    for (size_t i = 0; i < group->quantity_count; i++) {
        const struct pcollect_quantity *quantity = group->quantities[i];
        const uint64_t parts[] = {signature, pc_hash(quantity->name, strlen(quantity->name)),
                                  pc_hash(&quantity->scale, sizeof(quantity->scale)),
                                  quantity->flags & NEW_FLAGS};
        signature = pc_hash(parts, sizeof(parts));
    }
    return signature;
}

static void free_arrangement(struct arrangement *arrangement)
{
    pc_map_free(&arrangement->by_key);
    pc_arena_free(&arrangement->arena);
}

static int describe(struct arrangement *made, const struct pcollect_group *group)
{
    const struct pcollect_quantity **list =
        PC_NEW(&made->arena, const struct pcollect_quantity *, group->quantity_count + 1);
    made->group = *group;
    made->group.per &= ~(unsigned)NEW_KEYS;
    made->group.quantities = list;
    for (size_t i = 0; list && i < group->quantity_count; i++) {
        struct pcollect_quantity *plain =
            pc_arena_copy(&made->arena, group->quantities[i], sizeof(*plain));
        if (!plain)
            return -ENOMEM;
        if (plain->flags & PCOLLECT_QUANTITY_HISTOGRAM)
            plain->unit = ""; /* what is left is the number of hits */
        else if ((plain->flags & PCOLLECT_QUANTITY_SIGNED) && plain->scale == 1)
            plain->scale += DBL_EPSILON; /* so that it takes `value`, as `count` has no sign */
        plain->flags &= ~(unsigned)NEW_FLAGS;
        plain->by = NULL;
        plain->by_count = 0;
        list[i] = plain;
    }
    return list ? 0 : -ENOMEM;
}

/* What is past max_series belongs to no CPU or cgroup, and so gets a scope without keys. */
static struct pcollect_scope known_part(const struct pcollect_scope *scope)
{
    struct pcollect_scope known = scope->other ? (struct pcollect_scope){0} : *scope;
    known.keys &= ~(unsigned)NEW_KEYS;
    known.comm = known.keys & PCOLLECT_PER_THREAD ? known.comm : NULL;
    known.process = 0;
    known.by = NULL;
    known.by_count = 0;
    return known;
}

static struct row *add_row(struct arrangement *made, const struct pcollect_scope *scope,
                           const char *key, size_t key_length)
{
    struct row *row = pc_arena_alloc(
        &made->arena, 1, sizeof(*row) + made->group.quantity_count * sizeof(*row->sums));
    if (!row || !(row->key = pc_arena_copy(&made->arena, key, key_length)) ||
        pc_map_put(&made->by_key, row->key, key_length, row) < 0)
        return NULL;
    row->key_length = key_length;
    row->scope = *scope;
    *(made->last ? &made->last->next : &made->first) = row;
    return made->last = row;
}

static struct row *row_for(struct arrangement *made, const struct pcollect_scope *source,
                           struct pc_buffer *key)
{
    struct pcollect_scope scope = known_part(source);
    const int numbers[] = {(int)scope.keys, scope.cpu,  scope.core,  scope.die,
                           scope.package,   scope.node, scope.thread};
    key->length = 0;
    pc_buffer_append(key, numbers, sizeof(numbers));
    pc_buffer_printf(key, "%s/%s", scope.pmu ?: "", scope.cgroup ?: "");
    if (key->failed)
        return NULL;
    return pc_map_get(&made->by_key, key->data, key->length)
               ?: add_row(made, &scope, key->data, key->length);
}

/* A total must not fall when one of its sources ends, not even while none is left. */
static int inherit_totals(struct arrangement *made, const struct arrangement *old)
{
    for (const struct row *earlier = old->first; earlier; earlier = earlier->next) {
        struct row *row = pc_map_get(&made->by_key, earlier->key, earlier->key_length);
        if (!row && (earlier->scope.keys & (PCOLLECT_PER_THREAD | PCOLLECT_PER_CGROUP)))
            continue;
        if (!row &&
            !(row = add_row(made, &(struct pcollect_scope){0}, earlier->key, earlier->key_length)))
            return -ENOMEM;
        for (size_t i = 0; i < made->group.quantity_count; i++) {
            row->sums[i].detail = earlier->sums[i].detail;
            row->sums[i].has_total = earlier->sums[i].has_total;
            row->sums[i].merges |= earlier->sums[i].merges;
        }
    }
    return 0;
}

static int arrange(struct arrangement *made, const struct pcollect_counts *counts)
{
    size_t count = counts->reading_count;
    struct pc_buffer key = {0};
    struct row *row = NULL;
    made->sum_of = PC_NEW(&made->arena, struct sum *, count + 1);
    made->quantity_of = PC_NEW(&made->arena, size_t, count + 1);
    made->has_folded = PC_NEW(&made->arena, bool, counts->group->quantity_count + 1);
    made->readings = PC_NEW(&made->arena, struct pcollect_reading, count + 1);
    made->details = PC_NEW(&made->arena, const struct pcollect_detail *, count + 1);
    if (!made->sum_of || !made->quantity_of || !made->has_folded || !made->readings ||
        !made->details || describe(made, counts->group) < 0)
        return -ENOMEM;
    size_t i = 0;
    for (size_t place = 0; i < count; i++) {
        const struct pcollect_scope *scope = counts->readings[i].scope;
        if (!row || pc_starts_scope(counts, i))
            row = row_for(made, scope, &key);
        if (!row)
            break;
        made->quantity_of[i] = place = pc_quantity_index(counts, i, place);
        struct sum *sum = made->sum_of[i] = &row->sums[place];
        sum->sources++;
        sum->merges |= (scope->keys & NEW_KEYS) || scope->by_count || scope->other;
    }
    pc_buffer_free(&key);
    return i == count ? 0 : -ENOMEM;
}

static int change_layout(struct pc_group_sums *group, const struct pcollect_counts *counts)
{
    struct arrangement made = {0};
    uint64_t signature = signature_of(counts->group);
    int result = arrange(&made, counts);
    if (result == 0 && signature == group->signature)
        result = inherit_totals(&made, &group->now);
    free_arrangement(result < 0 ? &made : &group->now);
    if (result == 0) {
        group->now = made;
        group->signature = signature;
    }
    return result;
}

static enum pcollect_status worse(enum pcollect_status one, enum pcollect_status other)
{
    return one > other ? one : other;
}

static void add_source(struct sum *sum, const struct pcollect_reading *reading,
                       const struct pcollect_detail *detail)
{
    if (reading->status > sum->reading.status)
        sum->detail.reason = detail->reason;
    sum->reading.status = worse(sum->reading.status, reading->status);
    sum->detail.total_status = worse(sum->detail.total_status, detail->total_status);
    sum->counted += pcollect_status_has_value(reading->status);
    sum->reading.value = reading->value; /* only a metric keeps it */
    sum->reading.raw += reading->raw;
    sum->reading.enabled_ns += reading->enabled_ns;
    sum->reading.running_ns += reading->running_ns;
    pc_wide_add(&sum->detail.count, detail->count);
    if (reading->quantity->kind == PCOLLECT_KIND_COUNTER)
        pc_wide_add(&sum->detail.total,
                    sum->has_total && sum->merges ? detail->count : detail->total);
}

static void finish_sum(struct sum *sum, const struct pcollect_quantity *source, bool lacks_folded)
{
    struct pcollect_reading *reading = &sum->reading;
    struct pcollect_detail *detail = &sum->detail;
    bool is_signed = source->flags & PCOLLECT_QUANTITY_SIGNED;
    if (source->kind == PCOLLECT_KIND_METRIC) {
        if (sum->merges) {
            *reading = (struct pcollect_reading){.status = PCOLLECT_STATUS_NOT_COUNTED};
            detail->reason = "this output does not know its keys, and metrics cannot be added up";
        }
        return;
    }
    if (sum->counted && (lacks_folded || !pcollect_status_has_value(reading->status))) {
        reading->status = detail->total_status = PCOLLECT_STATUS_PARTIAL;
        detail->reason = detail->reason ?: "some of it may be in the series past max_series";
    }
    reading->count = pc_wide_clamp(detail->count, is_signed);
    reading->total_count = pc_wide_clamp(detail->total, is_signed);
    reading->value = pc_wide_to_double(detail->count) * source->scale;
    reading->total = pc_wide_to_double(detail->total) * source->scale;
    sum->has_total = true;
}

static size_t add_up(struct arrangement *now, const struct pcollect_counts *counts)
{
    size_t shown = 0;
    for (size_t i = 0; i < now->group.quantity_count; i++)
        now->has_folded[i] = false;
    for (size_t i = 0; i < counts->reading_count; i++) {
        const struct pcollect_reading *reading = &counts->readings[i];
        add_source(now->sum_of[i], reading, counts->details[i]);
        now->has_folded[now->quantity_of[i]] |= reading->scope->other && reading->count;
    }
    for (struct row *row = now->first; row; row = row->next) {
        for (size_t i = 0; i < now->group.quantity_count; i++) {
            struct sum *sum = &row->sums[i];
            if (!sum->sources)
                continue;
            finish_sum(sum, counts->group->quantities[i],
                       now->has_folded[i] && sum->merges && row->scope.keys);
            sum->reading.quantity = now->group.quantities[i];
            sum->reading.scope = &row->scope;
            now->readings[shown] = sum->reading;
            now->details[shown++] = &sum->detail;
        }
    }
    return shown;
}

static void start_interval(struct arrangement *now, size_t reading_count)
{
    for (size_t i = 0; i < reading_count; i++) {
        struct sum *sum = now->sum_of[i];
        sum->reading = (struct pcollect_reading){0};
        sum->detail.count = (struct pcollect_wide){0};
        sum->detail.reason = NULL;
        sum->counted = 0;
        if (!sum->merges)
            sum->detail = (struct pcollect_detail){0};
    }
}

static void free_group(struct pc_group_sums *group)
{
    free_arrangement(&group->now);
    free(group);
}

/* It also lets go of the groups that have ended. */
static struct pc_group_sums *group_named(struct pc_sums *sums, const char *name)
{
    struct pc_group_sums *found = NULL;
    size_t kept = 0, size = strlen(name) + 1;
    for (size_t i = 0; i < sums->groups.count; i++) {
        struct pc_group_sums *group = sums->groups.items[i];
        if (group->counts.last) {
            free_group(group);
            continue;
        }
        sums->groups.items[kept++] = group;
        found = strcmp(group->name, name) == 0 ? group : found;
    }
    sums->groups.count = kept;
    if (found || PC_RESERVE(&sums->groups, kept + 1) < 0 ||
        !(found = calloc(1, sizeof(*found) + size)))
        return found;
    memcpy(found->name, name, size);
    return sums->groups.items[sums->groups.count++] = found;
}

const struct pcollect_counts *pc_sums_of(struct pc_sums *sums, const struct pcollect_counts *counts)
{
    /* Threads and cgroups may pass max_series, and tasks with no number go by their names. */
    if (!pc_sums_merge(counts->group) && !has_flags(counts->group) &&
        !(counts->group->per & (PCOLLECT_PER_THREAD | PCOLLECT_PER_CGROUP)))
        return counts;
    struct pc_group_sums *group = group_named(sums, counts->group->name);
    bool is_arranged = group && group->now.sum_of && group->counts.layout == counts->layout;
    if (!group || (!is_arranged && change_layout(group, counts) < 0))
        return NULL;
    start_interval(&group->now, counts->reading_count);
    group->counts = *counts;
    group->counts.reading_count = add_up(&group->now, counts);
    group->counts.group = &group->now.group;
    group->counts.readings = group->now.readings;
    group->counts.details = group->now.details;
    return &group->counts;
}

void pc_sums_free(struct pc_sums *sums)
{
    for (size_t i = 0; i < sums->groups.count; i++)
        free_group(sums->groups.items[i]);
    free(sums->groups.items);
}
