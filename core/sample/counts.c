/*
 * What each sampled event counted, held against what its samples stand for. That shows faults
 * whose cause nobody has seen, and one that the kernel has by design: each task counts towards its
 * next sample by itself, so one that ends within a period leaves none.
 */
#include "core/sample/state.h"
#include "lib/base/clock.h"
#include "lib/recording/record.h"

#include <sys/param.h>

/* What may be missing by chance, beside the period that each CPU or cgroup is partway through. */
enum { SPARE_PERIODS = 10 };

uint64_t pc_sampler_read_feed(struct pc_sampler_feed *feed)
{
    const struct pc_feed before = feed->base, *now = &feed->base;
    uint64_t lost = pc_feed_read(&feed->base);
    if (!feed->event || feed->event->paused)
        return lost;
    struct pc_event_count *count = &feed->event->count;
    count->counted += now->count - before.count;
    count->unfinished_periods += !feed->on_task && !before.count && now->count;
    if (feed->sharing_time) {
        count->wanted_ns +=
            ((double)now->enabled_ns - (double)before.enabled_ns) / (double)feed->sharing_time;
        count->running_ns += (double)now->running_ns - (double)before.running_ns;
    }
    return lost;
}

/* An event that waits for a counter neither samples nor counts, so only its times can tell. While
 * it runs, its descriptors are read at slightly different moments. */
static void find_starvation(struct pc_sampler *sampler, size_t index)
{
    struct pc_event_count *count = &sampler->events[index].count;
    double waited_ns = count->wanted_ns - count->running_ns;
    if (count->starved || waited_ns < count->wanted_ns / 20 ||
        waited_ns < (double)(sampler->stopped_ns ? PC_MILLISECOND : 100 * PC_MILLISECOND))
        return;
    const char *reason = pc_arena_printf(
        &sampler->arena, "%s had to wait for a hardware counter; sample fewer events at once",
        pc_shown_name(sampler->findings, sampler->plan->events.items[index]));
    pc_sampler_gap(sampler, reason ?: "an event had to wait for a hardware counter",
                   sampler->started_ns, 0);
    count->starved = true;
}

/* A clock runs on in the modes in which it takes no samples, and a member that its leader's
 * samples carry has none of its own. */
static bool samples_all_it_counts(const struct perf_event_attr *attr)
{
    return attr->sample_period &&
           !(pc_attr_is_clock(attr) &&
             (attr->exclude_kernel || attr->exclude_user || attr->exclude_idle));
}

static uint64_t nominal_period(const struct perf_event_attr *attr)
{
    return !attr->freq              ? attr->sample_period
           : pc_attr_is_clock(attr) ? PC_SECOND / attr->sample_freq
                                    : 1;
}

/* 0 if it is no more than chance explains. */
static uint64_t unsampled_of(const struct pc_sampler *sampler, const struct pc_sampled_event *event,
                             uint64_t counted)
{
    const struct perf_event_attr *attr = &event->attr.fields;
    const struct pc_event_count *count = &event->count;
    if (!samples_all_it_counts(attr))
        return 0;
    uint64_t period =
        count->largest_period > nominal_period(attr) ? count->largest_period : nominal_period(attr);
    double weight =
        event->period_word ? (double)count->weight : (double)count->samples * (double)period;
    double mean = count->samples ? weight / (double)count->samples : (double)period;
    double spare = (double)period * (double)(SPARE_PERIODS + count->unfinished_periods);
    if ((sampler->stopped_ns || event->paused) && pc_attr_samples_every_hit(attr))
        spare = 0;
    double missing = (double)counted - weight - (double)count->lost * mean;
    return missing <= spare ? 0 : missing < (double)counted ? (uint64_t)missing : counted;
}

static uint64_t growth(uint64_t total, uint64_t *noted)
{
    uint64_t grown = total > *noted ? total - *noted : 0;
    *noted += grown;
    return grown;
}

void pc_sampler_mark_counts(struct pc_sampler *sampler)
{
    for (size_t i = 0; i < sampler->plan->events.count; i++)
        sampler->events[i].count.marked = sampler->events[i].count.counted;
}

void pc_sampler_note_counts(struct pc_sampler *sampler, uint64_t now_ns, bool final)
{
    for (size_t i = 0; i < sampler->plan->events.count; i++) {
        struct pc_sampled_event *event = &sampler->events[i];
        struct pc_event_count *count = &event->count;
        struct pcollect_note note = {.kind = PCOLLECT_NOTE_COUNT, .time_ns = now_ns};
        if (!(note.count.event = pc_capture_find(sampler->live->capture, event->id)))
            continue;
        find_starvation(sampler, i);
        uint64_t counted = count->marked > count->left_out ? count->marked - count->left_out : 0;
        /* A few hits may fall between the edge of a pause and the read beside it. */
        if (event->edge_ns && pc_attr_samples_every_hit(&event->attr.fields))
            counted = MAX(counted, count->samples);
        note.count.counted = growth(counted, &count->noted);
        note.count.unsampled =
            growth(unsampled_of(sampler, event, counted), &count->noted_unsampled);
        if (final || note.count.counted || note.count.unsampled)
            pc_live_capture_note(sampler->live, sampler, &note);
    }
}
