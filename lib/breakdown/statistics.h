/* What a metric can take from a histogram, as in queries.p99. */
#ifndef LIB_BREAKDOWN_STATISTICS_H
#define LIB_BREAKDOWN_STATISTICS_H

#include <pcollect/readings.h>

enum pc_statistic {
    PC_STATISTIC_COUNT = 1, /* from 1, as an expression's facets are */
    PC_STATISTIC_SUM,
    PC_STATISTIC_MEAN,
    PC_STATISTIC_MIN,
    PC_STATISTIC_MAX,
    PC_STATISTIC_P50,
    PC_STATISTIC_P90,
    PC_STATISTIC_P99,
    PC_STATISTIC_UNFINISHED, /* these two are of a span, and not in its histogram */
    PC_STATISTIC_UNSTARTED,
    PC_STATISTICS_END
};

const char *pc_statistic_name(enum pc_statistic statistic);

/* NAN for one that an empty histogram does not have. NULL is empty. */
double pc_histogram_statistic(const struct pcollect_histogram *histogram,
                              enum pc_statistic statistic);

#endif
