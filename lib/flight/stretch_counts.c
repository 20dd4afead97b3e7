#include "lib/flight/stretch_counts.h"

#include "lib/base/clock.h"
#include "lib/recording/attr.h"

#include <errno.h>
#include <stdlib.h>

int pc_stretch_counts_add(struct pc_stretch_counts *counts, const struct pcollect_records *records)
{
    const struct perf_event_header *record;
    union pc_decoded decoded;
    for (size_t offset = 0; (record = pc_record_next(records, &offset));)
        if ((record->type == PERF_RECORD_SAMPLE || record->type == PERF_RECORD_LOST_SAMPLES) &&
            pc_tally_record(&counts->tally, records->capture, record, &decoded) == -ENOMEM)
            return -ENOMEM;
    return 0;
}

/* A note is about the time since the one before. An event that counts nothing gets no notes, so
 * after a long silence, and for the first, that is taken to be the usual second. */
int pc_stretch_counts_add_note(struct pc_stretch_counts *counts, const struct pcollect_note *note,
                               uint64_t start_ns, uint64_t end_ns)
{
    while (counts->noted.count <= note->count.event->index)
        if (PC_PUSH(&counts->noted, (struct pc_noted_count){0}) < 0)
            return -ENOMEM;
    struct pc_noted_count *noted = &counts->noted.items[note->count.event->index];
    uint64_t until = note->time_ns, since = until > PC_SECOND ? until - PC_SECOND : 0;
    since = noted->time_ns > since ? noted->time_ns : since;
    noted->time_ns = until;
    uint64_t from = since > start_ns ? since : start_ns, to = until < end_ns ? until : end_ns;
    if (from > to)
        return 0;
    double share = since < until ? (double)(to - from) / (double)(until - since) : 1;
    noted->counted += share * (double)note->count.counted;
    noted->unsampled += share * (double)note->count.unsampled;
    return 0;
}

/* A clock runs on in the modes in which it takes no samples, and waits are counted by the switch.
 */
static bool counts_apart_from_samples(const struct pcollect_capture_event *event)
{
    const struct perf_event_attr *attr = event->attr;
    return pc_event_is_off_cpu(event) ||
           (pc_attr_is_clock(attr) &&
            (attr->exclude_kernel || attr->exclude_user || attr->exclude_idle));
}

static uint64_t rounded(double number)
{
    return (uint64_t)(number + 0.5);
}

struct pcollect_sampled_count pc_stretch_count_of(const struct pc_stretch_counts *counts,
                                                  const struct pcollect_capture_event *event)
{
    struct pc_noted_count noted = event->index < counts->noted.count
                                      ? counts->noted.items[event->index]
                                      : (struct pc_noted_count){0};
    struct pcollect_sampled_count count = {event, rounded(noted.counted), rounded(noted.unsampled)};
    if (counts_apart_from_samples(event))
        return count;
    struct pc_event_tally sampled = pc_tally_of(&counts->tally, event);
    double period = sampled.samples     ? (double)sampled.period / (double)sampled.samples
                    : event->attr->freq ? 1
                                        : (double)event->attr->sample_period;
    count.counted = sampled.period + count.unsampled +
                    rounded(period * (double)pc_tally_lost(&counts->tally, event));
    return count;
}

void pc_stretch_counts_restart(struct pc_stretch_counts *counts)
{
    counts->tally.events.count = counts->noted.count = 0;
}

void pc_stretch_counts_free(struct pc_stretch_counts *counts)
{
    pc_tally_free(&counts->tally);
    free(counts->noted.items);
}
