/*
 * Histograms of 64-bit values, with exact count, sum, minimum and maximum.
 *
 * Each value up to 32 has a bucket of its own. Above that, each doubling has 16 buckets of equal
 * width, and every power of two is the upper bound of one. Negative values mirror that. So the
 * middle of a bucket is within 3.2% of any value in it.
 */
#ifndef LIB_BASE_HISTOGRAM_H
#define LIB_BASE_HISTOGRAM_H

#include "lib/base/vector.h"

#include <pcollect/readings.h>

enum { PC_BUCKET_BITS = 4, PC_LAST_BUCKET = 976 };

/* From 0 to PC_LAST_BUCKET. A negative value's index is minus that of its magnitude. */
static inline int pc_bucket_index(uint64_t magnitude)
{
    if (magnitude <= 1 << PC_BUCKET_BITS)
        return (int)magnitude;
    int shift = 63 - __builtin_clzll(magnitude - 1) - PC_BUCKET_BITS;
    return 1 + (shift << PC_BUCKET_BITS) + (int)((magnitude - 1) >> shift);
}

/* The largest value of a bucket; for a negative index, the bits of an int64_t. */
uint64_t pc_bucket_upper_bound(int index);

/* A zeroed one is empty. Set summary.is_signed before the first value. */
struct pc_histogram {
    struct pcollect_histogram summary; /* complete only after pc_histogram_finish */
    PC_VECTOR(struct pcollect_bucket) buckets;
};

/* These return 0 or -ENOMEM, after which the histogram lacks some or all of what was added. */

int pc_histogram_add(struct pc_histogram *histogram, uint64_t value);
int pc_histogram_merge(struct pc_histogram *histogram, const struct pcollect_histogram *more);
/* For values that were sorted into buckets elsewhere: give each bucket's count, and then the sum
 * and the extremes of them all. */
int pc_histogram_add_bucket(struct pc_histogram *histogram, int index, uint64_t count);
void pc_histogram_add_summary(struct pc_histogram *histogram, uint64_t count,
                              struct pcollect_wide sum, uint64_t min, uint64_t max);

/* Fills in the buckets and percentiles of the summary, and returns it. */
const struct pcollect_histogram *pc_histogram_finish(struct pc_histogram *histogram);

/* The value that `percent` of the values are at or below; 0 if there are none. */
uint64_t pc_histogram_percentile(const struct pcollect_histogram *histogram, unsigned percent);

/* Empties it, and keeps its memory. */
void pc_histogram_clear(struct pc_histogram *histogram);
void pc_histogram_free(struct pc_histogram *histogram);

#endif
