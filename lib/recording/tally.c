#include "lib/recording/tally.h"

#include "lib/recording/notes.h"

#include <errno.h>
#include <stdlib.h>

static struct pc_event_tally *entry_for(struct pc_tally *tally,
                                        const struct pcollect_capture_event *event)
{
    while (tally->events.count <= event->index)
        if (PC_PUSH(&tally->events, (struct pc_event_tally){0}) < 0)
            return NULL;
    return &tally->events.items[event->index];
}

static inline int add_share(struct pc_tally *tally, const struct pcollect_capture_event *event,
                            uint64_t period)
{
    struct pc_event_tally *entry = entry_for(tally, event);
    if (!entry || (tally->shares.count == tally->shares.capacity &&
                   PC_RESERVE(&tally->shares, tally->shares.count + 1) < 0))
        return -ENOMEM;
    tally->shares.items[tally->shares.count++] = (struct pc_share){event, period};
    entry->samples++;
    entry->period += period;
    return 0;
}

static int add_read_values(struct pc_tally *tally, const struct pcollect_capture *capture,
                           const struct pcollect_sample *sample)
{
    const struct perf_event_attr *attr = sample->event->attr;
    struct pc_read_layout layout = pc_read_layout(attr->read_format);
    uint64_t count = attr->read_format & PERF_FORMAT_GROUP ? sample->read[0] : 1;
    for (const uint64_t *value = sample->read + layout.first; count--; value += layout.stride) {
        const struct pcollect_capture_event *event = pc_capture_find(capture, value[layout.id]);
        if (!event)
            continue;
        uint64_t *last =
            pc_last_value(&tally->last_values, value[layout.id], attr->inherit ? sample->tid : 0);
        if (!last)
            return -ENOMEM;
        /* If the count has fallen, a new thread has been given the id of an old one. */
        uint64_t advance = *value >= *last ? *value - *last : *value;
        *last = *value;
        if (advance && add_share(tally, event, advance) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int add_sample(struct pc_tally *tally, const struct pcollect_capture *capture,
                      const struct pcollect_sample *sample)
{
    tally->shares.count = 0;
    tally->cgroup = pc_cgroup_paths_find(&tally->cgroups, sample->cgroup);
    if (sample->time_ns > tally->ledger.latest_ns)
        tally->ledger.latest_ns = sample->time_ns;
    if (sample->read && (sample->event->attr->read_format & PERF_FORMAT_ID))
        return add_read_values(tally, capture, sample);
    return add_share(tally, sample->event, sample->period);
}

static uint64_t lost_of(const struct pc_tally *tally, const struct pc_event_tally *entry)
{
    return entry->lost + (tally->has_lost_at_end ? entry->lost_at_end : entry->lost_in_rings);
}

static void pass_seam(struct pc_tally *tally, struct pc_seam seam)
{
    for (size_t i = 0; i < tally->events.count; i++) {
        struct pc_event_tally *entry = &tally->events.items[i];
        entry->lost = lost_of(tally, entry);
        entry->lost_in_rings = entry->lost_at_end = 0;
    }
    tally->has_lost_at_end = false;
    if (!seam.same_run)
        pc_ledger_end_run(&tally->ledger);
    if (!seam.values_carry_on)
        pc_last_values_free(&tally->last_values);
    tally->ledger.wall_shift = seam.wall_shift;
}

static int add_sideband(struct pc_tally *tally, const struct perf_event_header *record,
                        const struct pc_sideband *sideband)
{
    struct pc_seam seam;
    if (pc_seam_decode(record, &seam))
        pass_seam(tally, seam);
    if (sideband->kind == PC_SIDEBAND_NOTE)
        return pc_ledger_add(&tally->ledger, &sideband->note);
    if (sideband->kind == PC_SIDEBAND_CGROUP)
        return pc_cgroup_paths_add(&tally->cgroups, sideband->cgroup.id, sideband->cgroup.path);
    if (sideband->kind != PC_SIDEBAND_LOST && sideband->kind != PC_SIDEBAND_THROTTLE)
        return 0;
    if (!sideband->event) {
        tally->lost_sideband += sideband->lost;
        return 0;
    }
    struct pc_event_tally *entry = entry_for(tally, sideband->event);
    if (!entry)
        return -ENOMEM;
    if (sideband->kind == PC_SIDEBAND_THROTTLE) {
        entry->throttles++;
    } else if (record->type == PERF_RECORD_LOST) {
        entry->lost_in_rings += sideband->lost;
    } else if (sideband->time_ns) {
        entry->lost += sideband->lost;
    } else {
        entry->lost_at_end += sideband->lost;
        tally->has_lost_at_end = true;
    }
    return 0;
}

int pc_tally_record(struct pc_tally *tally, const struct pcollect_capture *capture,
                    const struct perf_event_header *record, union pc_decoded *decoded)
{
    int result = record->type == PERF_RECORD_SAMPLE
                     ? pc_sample_decode(capture, record, &decoded->sample)
                           ?: add_sample(tally, capture, &decoded->sample)
                     : pc_sideband_decode(capture, record, &decoded->sideband)
                           ?: add_sideband(tally, record, &decoded->sideband);
    tally->damaged += result == -EBADMSG;
    return result;
}

struct pc_event_tally pc_tally_of(const struct pc_tally *tally,
                                  const struct pcollect_capture_event *event)
{
    return event->index < tally->events.count ? tally->events.items[event->index]
                                              : (struct pc_event_tally){0};
}

/* Since 6.1, perf ends a recording by stating the rings' losses again, this time event by event. */
uint64_t pc_tally_lost(const struct pc_tally *tally, const struct pcollect_capture_event *event)
{
    struct pc_event_tally entry = pc_tally_of(tally, event);
    return lost_of(tally, &entry);
}

void pc_tally_free(struct pc_tally *tally)
{
    free(tally->events.items);
    free(tally->shares.items);
    pc_cgroup_paths_free(&tally->cgroups);
    pc_ledger_free(&tally->ledger);
    pc_last_values_free(&tally->last_values);
    *tally = (struct pc_tally){0};
}
