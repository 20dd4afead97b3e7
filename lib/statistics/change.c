/* Welch's interval for the difference, and Fieller's for the ratio. */
#include "lib/statistics/change.h"

#include <math.h>

#define ERROR_RATE 0.05
#define MOST_FREEDOM 1e6 /* from here on Student's distribution is as good as normal */

enum { MOST_TERMS = 2000, HALVINGS = 50 };

/* The regularized incomplete beta function, by its continued fraction (DLMF 8.17.22). */
static double incomplete_beta(double x, double a, double b)
{
    if (x > (a + 1) / (a + b + 2))
        return 1 - incomplete_beta(1 - x, b, a);
    double fraction = 1, above = 1, below = 0;
    for (int term = 1; term < MOST_TERMS && fabs(above * below - 1) > 1e-14; term++) {
        double m = floor(term / 2.0);
        double d = term % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                            : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
        below = 1 / (1 + d * below);
        above = 1 + d / above;
        fraction *= above * below;
    }
    return exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b)) / (a * fraction);
}

static double both_tails(double t, double freedom)
{
    return freedom >= MOST_FREEDOM ? erfc(t / M_SQRT2)
                                   : incomplete_beta(freedom / (freedom + t * t), freedom / 2, 0.5);
}

double pc_student_quantile(double probability, double freedom)
{
    double low = 0, high = 2;
    while (both_tails(high, freedom) > probability)
        high *= 2;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        *(both_tails(middle, freedom) > probability ? &low : &high) = middle;
    }
    return high;
}

struct pc_estimate pc_estimate_of_runs(const struct pc_summary *summary)
{
    if (summary->count < 2)
        return (struct pc_estimate){.value = summary->mean};
    double count = (double)summary->count;
    return (struct pc_estimate){summary->mean, summary->deviation * summary->deviation / count,
                                count - 1};
}

struct pc_estimate pc_estimate_of_samples(double weight, double sum_of_squared_weights)
{
    return (struct pc_estimate){weight, sum_of_squared_weights, MOST_FREEDOM};
}

/* Welch and Satterthwaite's. */
static double joint_freedom(struct pc_estimate before, struct pc_estimate after)
{
    double share = before.variance / (before.variance + after.variance);
    if (!isfinite(share) || fmin(before.freedom, after.freedom) >= MOST_FREEDOM)
        return MOST_FREEDOM;
    return 1 / (share * share / before.freedom + (1 - share) * (1 - share) / after.freedom);
}

/* The ratios r for which after - r * before could be noise. */
static void bound_ratio(struct pc_change *change)
{
    double before = change->before.value, ratio = change->after.value / before;
    double scale = change->reach * change->reach / (before * before);
    double own = scale * change->before.variance, other = scale * change->after.variance;
    if (before == 0 || own >= 1)
        return;
    double half = sqrt(ratio * ratio * own + other * (1 - own)) / (1 - own);
    double middle = copysign(1, before) * (ratio / (1 - own) - 1);
    change->relative_low = middle - half;
    change->relative_high = middle + half;
}

struct pc_change pc_change_between(struct pc_estimate before, struct pc_estimate after,
                                   size_t tests)
{
    double difference = after.value - before.value;
    struct pc_change change = {.before = before,
                               .after = after,
                               .difference = difference,
                               .relative =
                                   before.value != 0 ? difference / fabs(before.value) : NAN,
                               .has_interval = before.freedom > 0 && after.freedom > 0,
                               .margin = NAN,
                               .relative_low = NAN,
                               .relative_high = NAN};
    if (!change.has_interval)
        return change;
    change.reach =
        pc_student_quantile(ERROR_RATE / (double)(tests ?: 1), joint_freedom(before, after));
    change.margin = change.reach * sqrt(before.variance + after.variance);
    bound_ratio(&change);
    return change;
}

bool pc_change_is_noise(const struct pc_change *change)
{
    return !(fabs(change->difference) > change->margin);
}

bool pc_change_exceeds(const struct pc_change *change, double relative)
{
    double factor = 1 + copysign(relative, change->before.value);
    /* An exact change of just the limit must not pass it by a rounding error. */
    double rounding = 1e-12 * fabs(change->before.value) * (relative > 0);
    return change->after.value - factor * change->before.value >
           rounding + change->reach *
                          sqrt(change->after.variance + factor * factor * change->before.variance);
}
