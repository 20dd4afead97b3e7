#include "lib/base/histogram.h"

#include "lib/base/wide.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool is_less(const struct pcollect_histogram *histogram, uint64_t a, uint64_t b)
{
    return histogram->is_signed ? (int64_t)a < (int64_t)b : a < b;
}

static int index_of(const struct pcollect_histogram *histogram, uint64_t value)
{
    return is_less(histogram, value, 0) ? -pc_bucket_index(-value) : pc_bucket_index(value);
}

uint64_t pc_bucket_upper_bound(int index)
{
    if (index < 0)
        return -(pc_bucket_upper_bound(-index - 1) + 1);
    if (index <= 1 << PC_BUCKET_BITS)
        return (uint64_t)index;
    if (index >= PC_LAST_BUCKET)
        return UINT64_MAX;
    int shift = ((index - 1) >> PC_BUCKET_BITS) - 1;
    return (uint64_t)(index - (shift << PC_BUCKET_BITS)) << shift;
}

static int add_to_bucket(struct pc_histogram *histogram, uint64_t upper_bound, uint64_t count)
{
    __auto_type buckets = &histogram->buckets;
    size_t low = 0, high = buckets->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (is_less(&histogram->summary, buckets->items[middle].upper_bound, upper_bound))
            low = middle + 1;
        else
            high = middle;
    }
    if (low == buckets->count || buckets->items[low].upper_bound != upper_bound) {
        if (PC_RESERVE(buckets, buckets->count + 1) < 0)
            return -ENOMEM;
        memmove(&buckets->items[low + 1], &buckets->items[low],
                (buckets->count++ - low) * sizeof(*buckets->items));
        buckets->items[low] = (struct pcollect_bucket){upper_bound, 0};
    }
    buckets->items[low].count += count;
    return 0;
}

int pc_histogram_add_bucket(struct pc_histogram *histogram, int index, uint64_t count)
{
    uint64_t bound = pc_bucket_upper_bound(index);
    /* The last positive bucket ends at 2^63, which an int64_t does not hold. */
    if (histogram->summary.is_signed && index > 0 && bound > INT64_MAX)
        bound = INT64_MAX;
    return count ? add_to_bucket(histogram, bound, count) : 0;
}

void pc_histogram_add_summary(struct pc_histogram *histogram, uint64_t count,
                              struct pcollect_wide sum, uint64_t min, uint64_t max)
{
    struct pcollect_histogram *summary = &histogram->summary;
    if (count == 0)
        return;
    if (!summary->count || is_less(summary, min, summary->min))
        summary->min = min;
    if (!summary->count || is_less(summary, summary->max, max))
        summary->max = max;
    summary->count += count;
    pc_wide_add(&summary->sum, sum);
}

int pc_histogram_add(struct pc_histogram *histogram, uint64_t value)
{
    int result = pc_histogram_add_bucket(histogram, index_of(&histogram->summary, value), 1);
    if (result == 0)
        pc_histogram_add_summary(histogram, 1, pc_wide(value, histogram->summary.is_signed), value,
                                 value);
    return result;
}

int pc_histogram_merge(struct pc_histogram *histogram, const struct pcollect_histogram *more)
{
    for (size_t i = 0; i < more->bucket_count; i++)
        if (add_to_bucket(histogram, more->buckets[i].upper_bound, more->buckets[i].count) < 0)
            return -ENOMEM;
    pc_histogram_add_summary(histogram, more->count, more->sum, more->min, more->max);
    return 0;
}

/* The middle of the part of a bucket that lies between the minimum and the maximum. */
static uint64_t middle_of(const struct pcollect_histogram *histogram, uint64_t upper_bound)
{
    int index = index_of(histogram, upper_bound);
    bool is_first = upper_bound == histogram->buckets[0].upper_bound;
    uint64_t low = is_first ? histogram->min : pc_bucket_upper_bound(index - 1) + 1;
    uint64_t high = is_less(histogram, histogram->max, upper_bound) ? histogram->max : upper_bound;
    return low + (high - low) / 2;
}

uint64_t pc_histogram_percentile(const struct pcollect_histogram *histogram, unsigned percent)
{
    uint64_t rank =
        histogram->count / 100 * percent + (histogram->count % 100 * percent + 99) / 100;
    uint64_t below = 0;
    for (size_t i = 0; rank < histogram->count && i < histogram->bucket_count; i++)
        if ((below += histogram->buckets[i].count) >= rank)
            return middle_of(histogram, histogram->buckets[i].upper_bound);
    return histogram->max;
}

const struct pcollect_histogram *pc_histogram_finish(struct pc_histogram *histogram)
{
    struct pcollect_histogram *summary = &histogram->summary;
    summary->buckets = histogram->buckets.items;
    summary->bucket_count = histogram->buckets.count;
    summary->p50 = pc_histogram_percentile(summary, 50);
    summary->p90 = pc_histogram_percentile(summary, 90);
    summary->p99 = pc_histogram_percentile(summary, 99);
    return summary;
}

void pc_histogram_clear(struct pc_histogram *histogram)
{
    histogram->summary = (struct pcollect_histogram){.is_signed = histogram->summary.is_signed};
    histogram->buckets.count = 0;
}

void pc_histogram_free(struct pc_histogram *histogram)
{
    free(histogram->buckets.items);
}
