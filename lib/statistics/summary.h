/* What the values of repeated runs come to. It needs no libm, which a run would have to load. */
#ifndef LIB_STATISTICS_SUMMARY_H
#define LIB_STATISTICS_SUMMARY_H

#include <stdbool.h>
#include <stddef.h>

/* With no values, all of it is 0. */
struct pc_summary {
    size_t count;
    double mean, min, max;
    double deviation;            /* the standard deviation of one value */
    double usual_min, usual_max; /* values beyond these are outliers */
    size_t outliers;
};

/* Changes the values. */
struct pc_summary pc_summarize(double *values, size_t count);

static inline bool pc_is_outlier(const struct pc_summary *summary, double value)
{
    return value < summary->usual_min || value > summary->usual_max;
}

#endif
