#include "lib/breakdown/statistics.h"

#include "lib/base/wide.h"

#include <math.h>

const char *pc_statistic_name(enum pc_statistic statistic)
{
    static const char names[PC_STATISTICS_END][11] = {
        "", "count", "sum", "mean", "min", "max", "p50", "p90", "p99", "unfinished", "unstarted"};
    return names[statistic];
}

double pc_histogram_statistic(const struct pcollect_histogram *histogram,
                              enum pc_statistic statistic)
{
    if (!histogram || !histogram->count)
        return statistic == PC_STATISTIC_COUNT || statistic == PC_STATISTIC_SUM ? 0 : NAN;
    const uint64_t values[] = {histogram->min, histogram->max, histogram->p50, histogram->p90,
                               histogram->p99};
    switch (statistic) {
    case PC_STATISTIC_COUNT:
        return (double)histogram->count;
    case PC_STATISTIC_SUM:
        return pc_wide_to_double(histogram->sum);
    case PC_STATISTIC_MEAN:
        return pc_wide_to_double(histogram->sum) / (double)histogram->count;
    default:
        if (statistic > PC_STATISTIC_P99)
            return NAN;
        return pc_wide_to_double(
            pc_wide(values[statistic - PC_STATISTIC_MIN], histogram->is_signed));
    }
}
