#include "plugins/outputs/series/bounds.h"

#include "lib/base/format.h"

/* As powers of two. Times go from 128 ns to 137 s, and other values from 0 to 68,719,476,736. */
enum { FIRST_OF_NS = 7, LAST_OF_NS = 37, LAST_OF_OTHERS = 36 };
_Static_assert(PC_MOST_BOUNDS >= 17 * LAST_OF_NS, "16 for each doubling, and one below 0");

/* Each of these is also the upper bound of one of the library's finer buckets, so none of those
 * has to be split. */
static size_t choose(int64_t *limits, const struct pcollect_quantity *quantity, int per_doubling)
{
    bool is_signed = quantity->flags & PCOLLECT_QUANTITY_SIGNED;
    bool is_duration = strcmp(quantity->unit, "ns") == 0 && !is_signed;
    int first = is_duration ? FIRST_OF_NS : 0, last = is_duration ? LAST_OF_NS : LAST_OF_OTHERS;
    size_t count = 0;
    if (is_signed) {
        for (int power = last; power >= 0; power--)
            limits[count++] = -(INT64_C(1) << power) - 1;
        limits[count++] = -1;
    }
    if (!is_duration)
        limits[count++] = 0;
    limits[count++] = INT64_C(1) << first;
    for (int64_t start = INT64_C(1) << first; start < INT64_C(1) << last; start *= 2) {
        int64_t step = start / per_doubling ?: 1;
        for (int64_t limit = start + step; limit <= 2 * start; limit += step)
            limits[count++] = limit;
    }
    return count;
}

const struct pc_bounds *pc_bounds_new(struct pc_timeseries_table *table,
                                      const struct pcollect_quantity *quantity,
                                      struct pc_base_unit unit)
{
    int64_t limits[PC_MOST_BOUNDS];
    size_t finite = choose(limits, quantity, table->encoding->buckets_per_doubling);
    struct pc_bounds *bounds =
        pc_arena_alloc(&table->arena, 1, sizeof(*bounds) + (finite + 1) * sizeof(*bounds->items));
    for (size_t i = 0; bounds && i <= finite; i++) {
        struct pc_bound *bound = &bounds->items[bounds->count++];
        char text[PC_NUMBER_SIZE] = "+Inf";
        if (i < finite) {
            bound->limit = limits[i];
            bound->value = (double)limits[i] * unit.multiplier / unit.divisor;
            *pc_format_double(text, bound->value) = '\0';
        }
        if (!table->encoding->bound)
            continue;
        table->scratch.length = 0;
        table->encoding->bound(&table->scratch, text);
        bound->label_length = table->scratch.length;
        if (table->scratch.failed ||
            !(bound->label =
                  pc_arena_copy(&table->arena, table->scratch.data, bound->label_length)))
            return NULL;
    }
    return bounds;
}

void pc_bounds_count(const struct pc_bounds *bounds, const struct pcollect_histogram *histogram,
                     uint64_t *counts)
{
    uint64_t below = 0;
    size_t next = 0;
    for (size_t i = 0; i + 1 < bounds->count; i++) {
        int64_t limit = bounds->items[i].limit;
        for (; next < histogram->bucket_count; next++) {
            uint64_t upper = histogram->buckets[next].upper_bound;
            if (histogram->is_signed ? (int64_t)upper > limit : upper > (uint64_t)limit)
                break;
            below += histogram->buckets[next].count;
        }
        counts[i] = below;
    }
    counts[bounds->count - 1] = histogram->count;
}
