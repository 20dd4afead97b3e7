/* How much a measure has changed, and whether noise would explain that. Link it with libm. */
#ifndef LIB_STATISTICS_CHANGE_H
#define LIB_STATISTICS_CHANGE_H

#include "lib/statistics/summary.h"

struct pc_estimate {
    double value, variance; /* of that value */
    double freedom;         /* the degrees of freedom of the variance; 0 if it is not known */
};

/* The mean of runs. One run says nothing of its noise. */
struct pc_estimate pc_estimate_of_runs(const struct pc_summary *summary);

/* The sum of samples' weights, each of which was taken by chance. */
struct pc_estimate pc_estimate_of_samples(double weight, double sum_of_squared_weights);

struct pc_change {
    struct pc_estimate before, after;
    double difference;
    double relative; /* 0.1 for 10% more; NAN if it was 0 before */
    bool has_interval;
    double reach;  /* of the interval, in standard errors */
    double margin; /* the difference is known to within this */
    /* Of the relative change; NAN if it may have been 0 before. */
    double relative_low, relative_high;
};

/* The intervals of `tests` changes that are looked at together all hold with 95% confidence. */
struct pc_change pc_change_between(struct pc_estimate before, struct pc_estimate after,
                                   size_t tests);

/* These need an interval. */
bool pc_change_is_noise(const struct pc_change *change);
/* Whether all of the interval lies above that relative change. */
bool pc_change_exceeds(const struct pc_change *change, double relative);

/* The t that Student's distribution exceeds, on either side, with that probability. */
double pc_student_quantile(double probability, double freedom);

#endif
