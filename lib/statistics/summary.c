#include "lib/statistics/summary.h"

#include <float.h>
#include <stdlib.h>

/* An outlier is further from the median than five standard deviations, as the median deviation
 * estimates them, and than a twentieth of the median. A few runs give no basis for that. */
enum { FEWEST_FOR_OUTLIERS = 5 };
#define OUTLYING_MEDIAN_DEVIATIONS (5 * 1.4826)
#define OUTLYING_SHARE 0.05

/* Newton's method, which falls towards the root from above. */
static double square_root(double square)
{
    if (square <= 0 || square > DBL_MAX)
        return square;
    double root = square > 1 ? square : 1, next;
    while ((next = (root + square / root) / 2) < root)
        root = next;
    return root;
}

static int compare_values(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof(*values), compare_values);
    return values[(count - 1) / 2] / 2 + values[count / 2] / 2;
}

static void find_outliers(struct pc_summary *summary, double *values, size_t count)
{
    double median = median_of(values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = __builtin_fabs(values[i] - median);
    double reach = OUTLYING_MEDIAN_DEVIATIONS * median_of(values, count);
    /* Where most runs agree exactly, as small counts do, nothing gives a scale. */
    if (reach == 0)
        return;
    if (reach < OUTLYING_SHARE * __builtin_fabs(median))
        reach = OUTLYING_SHARE * __builtin_fabs(median);
    summary->usual_min = median - reach;
    summary->usual_max = median + reach;
    for (size_t i = 0; i < count; i++)
        summary->outliers += values[i] > reach;
}

struct pc_summary pc_summarize(double *values, size_t count)
{
    if (!count)
        return (struct pc_summary){0};
    struct pc_summary summary = {.count = count, .min = values[0], .max = values[0]};
    double squares = 0;
    /* Welford's method: equal values give their own mean and no spread, however large they are. */
    for (size_t i = 0; i < count; i++) {
        double step = values[i] - summary.mean;
        summary.mean += step / (double)(i + 1);
        squares += step * (values[i] - summary.mean);
        summary.min = values[i] < summary.min ? values[i] : summary.min;
        summary.max = values[i] > summary.max ? values[i] : summary.max;
    }
    summary.deviation = count > 1 ? square_root(squares / (double)(count - 1)) : 0;
    summary.usual_min = summary.min;
    summary.usual_max = summary.max;
    if (count >= FEWEST_FOR_OUTLIERS)
        find_outliers(&summary, values, count);
    return summary;
}
