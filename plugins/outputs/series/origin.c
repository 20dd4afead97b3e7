#include "plugins/outputs/series/origin.h"

#include "lib/base/clock.h"

/* A total starts again when a command is repeated, or a thread's id is used again. A wall clock
 * that was set back to before the start needs a new start too. */
static bool goes_on(const struct pc_origin *earlier, const struct pc_origin *latest,
                    uint64_t now_ns)
{
    if (!earlier->start_ns || earlier->start_ns > now_ns)
        return false;
    return latest->is_new ? earlier->total == 0
                          : latest->may_fall || latest->total >= earlier->total;
}

static void store(struct pc_timeseries *series, const struct pc_origin *origin)
{
    memcpy(series->key + series->key_length, origin, sizeof(*origin));
}

void pc_origin_update(struct pc_timeseries *series, struct pc_origin latest,
                      const struct pcollect_counts *counts)
{
    if (!series)
        return;
    struct pc_origin earlier = pc_origin_of(series);
    /* Receivers keep milliseconds, and a start that equals the time would mean "not known". */
    uint64_t length_ns =
        counts->duration_ns > PC_MILLISECOND ? counts->duration_ns : PC_MILLISECOND;
    latest.start_ns = goes_on(&earlier, &latest, counts->time_ns) ? earlier.start_ns
                      : latest.is_new                             ? counts->time_ns - length_ns
                                                                  : counts->time_ns;
    store(series, &latest);
}

void pc_origin_inherit(struct pc_timeseries *heir, const struct pc_timeseries *earlier)
{
    struct pc_origin before = pc_origin_of(earlier), latest = pc_origin_of(heir);
    /* The heir's own start is that of its first interval, or its end. */
    if (goes_on(&before, &latest, latest.start_ns + PC_MILLISECOND))
        latest.start_ns = before.start_ns;
    store(heir, &latest);
}
