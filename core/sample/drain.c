/* From a ring to the sink: records are copied, given their lasting ids, and counted. */
#include "core/ring/drain.h"
#include "core/sample/state.h"
#include "lib/base/clock.h"
#include "lib/recording/record.h"
#include "lib/recording/record_build.h"

enum {
    /* The words that every sample starts with. */
    SAMPLE_ID = 1,
    SAMPLE_TASK = 3,
    SAMPLE_TIME = 4,
    SAMPLE_WORDS = 6
};

struct pass {
    struct pc_ring *ring;
    struct pc_live_capture *live;
    struct pc_sampler_feed *feed; /* of the latest record: the next is most likely from there too */
    uint64_t samples, unusable;
    uint64_t last_switch_ns;
    uint64_t lost;                 /* by the kernel's notices, which cover the whole ring */
    struct pc_sampler_feed *loser; /* that one of them came from */
};

static struct pc_sampler_feed *feed_with(const struct pc_ring *ring, uint64_t kernel_id)
{
    return (struct pc_sampler_feed *)pc_rings_feed(ring->rings, kernel_id);
}

static uint64_t lasting_id(const struct pc_ring *ring, const struct pc_sampler_feed *feed)
{
    if (!feed || !feed->event || !feed->event->id)
        return pc_sampler_of_ring(ring)->sideband_id;
    return feed->event->id + (size_t)ring->cpu % feed->event->id_count;
}

static void report_loss(struct pc_ring *ring, const struct pc_sampler_feed *feed, uint64_t count)
{
    struct pc_sampler *sampler = pc_sampler_of_ring(ring);
    bool samples = !feed || feed->event;
    sampler->loss_reports++;
    /* A paused event's samples are no loss, but the maps and names that may be among them are. */
    if (feed && feed->event && feed->event->paused) {
        if (!feed->event->attr.fields.mmap && ring->rings->counts_losses)
            return;
        samples = false;
        feed = NULL;
    }
    struct pc_sample_id id = {.time_ns = pc_clock_ns(CLOCK_MONOTONIC),
                              .cpu = (uint32_t)ring->cpu,
                              .id = lasting_id(ring, feed)};
    pc_record_loss(&sampler->live->staging, samples, count, &id);
    pc_sampler_deliver(sampler);
    sampler->context->health.lost_samples += samples ? count : 0;
    if (feed && feed->event)
        feed->event->count.lost += count;
    if (!samples)
        pc_sampler_gap(sampler,
                       "records of maps and process names were lost, so samples may be misnamed",
                       sampler->live->drained_ns, id.time_ns);
    /* The kernel also discards the odd sample for reasons of its own. */
    if (!ring->crowded || sampler->warned_of_loss)
        return;
    pc_log(sampler->context, PCOLLECT_LOG_WARNING,
           "group '%s' is losing %s: its rings of %zu KiB overflowed; raise ring_size or "
           "sample less",
           sampler->plan->settings->name, samples ? "samples" : "maps and process names",
           ring->size / 1024);
    sampler->warned_of_loss = true;
}

void pc_sampler_report_losses(struct pc_ring *ring, struct pc_sampler_feed *feed)
{
    uint64_t lost = pc_sampler_read_feed(feed);
    if (lost)
        report_loss(ring, feed, lost);
}

static void report_losses(struct pc_ring *ring)
{
    for (size_t i = 0; i < ring->feeds.count; i++)
        pc_sampler_report_losses(ring, (struct pc_sampler_feed *)ring->feeds.items[i]);
}

void pc_sampler_read_ring(struct pc_ring *ring, bool final)
{
    struct pc_sampler *sampler = pc_sampler_of_ring(ring);
    for (size_t i = 0; i < ring->feeds.count; i++) {
        struct pc_sampler_feed *feed = (struct pc_sampler_feed *)ring->feeds.items[i];
        if (feed->event || (final && ring->rings->counts_losses))
            pc_sampler_report_losses(ring, feed);
    }
    if (!final || ring->rings->counts_losses || !ring->crowded)
        return;
    pc_log(sampler->context, PCOLLECT_LOG_WARNING,
           "group '%s' may have lost its last samples on CPU %d, which kernels before 6.0 do "
           "not count",
           sampler->plan->settings->name, ring->cpu);
    pc_sampler_gap(
        sampler,
        "a ring was full at the end, and kernels before 6.0 do not count what it lost then",
        sampler->crowded_ns, pc_clock_ns(CLOCK_MONOTONIC));
}

/* Viewers subtract each value from the last one with its id. The kernel counts for each descriptor,
 * and for each thread that inherits it, so those counts are folded into one for each CPU. */
static bool fold_values(struct pc_ring *ring, const struct pcollect_sample *sample)
{
    struct pc_read_layout layout = pc_read_layout(sample->event->attr->read_format);
    uint64_t *value = (uint64_t *)sample->read + layout.first;
    bool new_thread = false;
    for (uint64_t i = 0; i < sample->read[0]; i++, value += layout.stride) {
        struct pc_sampler_feed *feed = feed_with(ring, value[layout.id]);
        uint64_t *last =
            feed ? pc_last_value(&feed->last_values, 0, feed->on_task ? sample->tid : 0) : NULL;
        if (!last || !feed->event->totals)
            return false;
        new_thread |= *value < *last; /* it has the number of one that has ended */
        value[layout.id] = lasting_id(ring, feed);
        uint64_t *total = &feed->event->totals[value[layout.id] - feed->event->id];
        if (!pc_was_paused_at(feed->event, sample->time_ns))
            *total += *value - (new_thread ? 0 : *last);
        *last = *value;
        *value = *total;
    }
    return true;
}

/* The kernel leaves the unused part of a stack copy as it was: old records that would only cost
 * time and space. The copy lies between its room and its used size. */
static void trim_stack(struct perf_event_header *record, const struct pcollect_sample *sample)
{
    uint64_t *stack = (uint64_t *)sample->user_stack;
    size_t used = sample->user_stack_size, words = (used + 7) / 8;
    if (!stack)
        return;
    const char *rest = (char *)stack + stack[-1] + sizeof *stack;
    size_t rest_size = (size_t)((char *)record + record->size - rest);
    memset((char *)stack + used, 0, words * 8 - used);
    stack[-1] = words * 8;
    if (words)
        stack[words++] = used;
    memmove(stack + words, rest, rest_size);
    record->size = (uint16_t)((size_t)((char *)(stack + words) - (char *)record) + rest_size);
}

static struct pc_thread_id thread_of(const uint64_t *words)
{
    struct pc_thread_id thread;
    memcpy(&thread, &words[SAMPLE_TASK], sizeof thread);
    return thread;
}

static bool is_own(const struct pass *pass, const uint64_t *words)
{
    struct pc_thread_id task = thread_of(words);
    return task.pid == pass->live->pid &&
           (task.tid == pass->live->tid || pc_context_owns_thread(pass->live->context, task.tid));
}

static bool is_file_map(const struct pass *pass, const struct perf_event_header *record)
{
    struct pc_sideband map;
    return pc_sideband_decode(pass->live->capture, record, &map) == 0 &&
           (map.map.build_id_length || map.map.inode);
}

/* For a sample that has a period of its own. */
static void weigh(struct pc_sampler_feed *feed, uint64_t *period)
{
    struct pc_event_count *count = &feed->event->count;
    *period += feed->paused_ns;
    feed->paused_ns = 0;
    count->weight += *period;
    if (*period > count->largest_period)
        count->largest_period = *period;
}

/* These return false for a record that is to be left out. */
static bool take_sample(struct pass *pass, struct perf_event_header *record)
{
    uint64_t *words = (uint64_t *)record;
    if (record->size < SAMPLE_WORDS * sizeof *words)
        return false;
    if (!pass->feed || pass->feed->base.kernel_id != words[SAMPLE_ID])
        pass->feed = feed_with(pass->ring, words[SAMPLE_ID]);
    struct pc_sampled_event *event = pass->feed ? pass->feed->event : NULL;
    if (pass->feed && pass->feed->hears_wakeups)
        pc_wakeups_take(pc_sampler_of_ring(pass->ring), record);
    if (!event || !event->id || record->size <= event->period_word * sizeof *words)
        return false;
    struct pc_sampler *sampler = pc_sampler_of_ring(pass->ring);
    bool paused = pc_was_paused_at(event, words[SAMPLE_TIME]);
    /* The values and the waits of the time after a pause start from samples within it. */
    if (paused && !event->carried && event != sampler->waits.event)
        return false;
    if (event->set_off_by_us && is_own(pass, words)) {
        if (!paused)
            event->count.left_out +=
                event->period_word ? words[event->period_word] : event->attr.fields.sample_period;
        return false;
    }
    event->count.samples += !paused;
    uint64_t cgroup = words[record->size / 8 - 1];
    if (sampler->has_cgroups && cgroup != sampler->cgroups.recent_id)
        pc_sampler_name_cgroup(sampler, cgroup, thread_of(words).tid);
    if (event->period_word && !paused)
        weigh(pass->feed, &words[event->period_word]);
    words[SAMPLE_ID] = event->carried ? lasting_id(pass->ring, pass->feed) : event->id;
    if (event->rewritten || pass->feed->of_form) {
        struct pcollect_sample sample;
        if (pc_sample_decode(pass->live->capture, record, &sample) < 0 ||
            (sample.read && !fold_values(pass->ring, &sample))) {
            pass->unusable += !paused;
            return false;
        }
        /* Viewers find a tracepoint's format by the id in its data, and have only the first. */
        uint16_t id = (uint16_t)event->attr.fields.config;
        if (pass->feed->of_form && sample.raw_size >= sizeof id)
            memcpy((void *)sample.raw, &id, sizeof id);
        trim_stack(record, &sample);
    }
    if (event == sampler->waits.event) {
        pc_waits_add(sampler, record, words[SAMPLE_TIME]);
        return false;
    }
    pass->samples += !paused;
    return !paused;
}

/* With some room for a tick that is late. */
static bool is_within_a_tick(uint64_t ns)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return ns <= (uint64_t)tick.tv_nsec * 3 / 2;
}

/* The kernel lets a throttled event go on at its next tick, or when its task next runs. A clock
 * then starts a whole period, so its next sample stands for the wait as well. */
static void take_throttle(struct pc_ring *ring, struct pc_sampler_feed *feed, bool begins,
                          uint64_t time_ns)
{
    struct pc_sampler *sampler = pc_sampler_of_ring(ring);
    struct pc_sampled_event *event = feed->event;
    if (!event->throttled_reason) {
        const struct pc_event *planned = sampler->plan->events.items[event - sampler->events];
        event->throttled_reason =
            pc_arena_printf(
                &sampler->arena,
                "the kernel throttled %s at times, to keep to kernel.perf_event_max_sample_rate",
                pc_shown_name(sampler->findings, planned))
                ?: "the kernel throttled an event";
    }
    if (begins)
        feed->throttled_ns = time_ns;
    else if (!is_within_a_tick(time_ns - feed->throttled_ns)) /* its task has been asleep */
        return;
    pc_sampler_gap(sampler, event->throttled_reason, feed->throttled_ns, time_ns);
    if (event->period_word && pc_attr_is_clock(&event->attr.fields))
        feed->paused_ns += time_ns - feed->throttled_ns;
}

/* Returns whether it is of no other use. */
static bool take_for_waits(struct pass *pass, const struct perf_event_header *record)
{
    uint32_t type = record->type;
    uint64_t time_ns = pc_sample_id_of(record)->time_ns;
    bool is_switch = type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;
    if (is_switch)
        pass->last_switch_ns = time_ns;
    if (is_switch || type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT ||
        type == PERF_RECORD_COMM)
        pc_waits_add(pc_sampler_of_ring(pass->ring), record, time_ns);
    return is_switch;
}

static bool is_from_pause(const struct pc_sampler_feed *feed,
                          const struct perf_event_header *record)
{
    return feed && feed->event && pc_was_paused_at(feed->event, pc_sample_id_of(record)->time_ns);
}

static bool take_other(struct pass *pass, struct perf_event_header *record)
{
    struct pcollect_health *health = &pass->live->context->health;
    uint64_t *words = (uint64_t *)record, *id = words + record->size / 8 - 1;
    if (record->size < pc_smallest_record(record->type))
        return false;
    if (pc_sampler_of_ring(pass->ring)->waits.event && take_for_waits(pass, record))
        return false;
    struct pc_sampler_feed *feed = feed_with(pass->ring, *id);
    *id = lasting_id(pass->ring, feed);
    switch (record->type) {
    case PERF_RECORD_MMAP2: /* of data, only an ELF file's can matter to an unwinder */
        return !(record->misc & PERF_RECORD_MISC_MMAP_DATA) || is_file_map(pass, record);
    case PERF_RECORD_CGROUP:
        pc_sampler_know_cgroup(pc_sampler_of_ring(pass->ring), words[1]);
        ((struct pc_sample_id *)pc_sample_id_of(record))->time_ns = 0; /* see cgroups.c */
        return true;
    case PERF_RECORD_LOST:
        pass->lost += words[2];
        pass->loser = feed && feed->event ? feed : pass->loser;
        return false;
    case PERF_RECORD_LOST_SAMPLES: /* by the hardware */
        if (is_from_pause(feed, record))
            return false;
        health->lost_samples += words[1];
        if (feed && feed->event)
            feed->event->count.lost += words[1];
        return true;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        if (is_from_pause(feed, record))
            return false;
        health->throttles += record->type == PERF_RECORD_THROTTLE;
        words[2] = words[3] = *id;
        if (feed && feed->event)
            take_throttle(pass->ring, feed, record->type == PERF_RECORD_THROTTLE, words[1]);
        return true;
    default:
        return true;
    }
}

/* Leaves in the staged piece the records that are to be delivered. */
static void take_records(struct pass *pass)
{
    struct pc_buffer *staging = &pass->live->staging;
    char *data = staging->data;
    size_t kept = 0;
    for (size_t taken = 0; taken < staging->length;) {
        struct perf_event_header *record = (void *)(data + taken);
        taken += record->size;
        if (pass->live->view.differs && !pc_namespace_view_adapt(&pass->live->view, record))
            continue;
        if (record->type == PERF_RECORD_SAMPLE ? take_sample(pass, record)
                                               : take_other(pass, record)) {
            size_t length = record->size;
            if ((char *)record != data + kept)
                memmove(data + kept, record, length);
            kept += length;
        }
    }
    staging->length = kept;
}

/* A ring loses the records that come after those that filled it, until it is drained. */
static void lose_sight_of_waits(const struct pass *pass)
{
    struct pc_sampler *sampler = pc_sampler_of_ring(pass->ring);
    uint64_t from = pass->last_switch_ns ?: pass->live->drained_ns;
    uint64_t until = pc_clock_ns(CLOCK_MONOTONIC);
    pc_waits_set_blind(sampler, true, from);
    pc_waits_set_blind(sampler, false, until);
    if (!sampler->waits.event->paused)
        pc_sampler_gap(sampler,
                       "records of context switches were lost, so waits are missing or cut short",
                       from, until);
}

void pc_sampler_drain(struct pc_ring *ring)
{
    struct pc_ring_cursor cursor;
    if (!pc_ring_begin(&cursor, ring))
        return;
    struct pass pass = {.ring = ring, .live = pc_sampler_of_ring(ring)->live};
    while (pc_ring_next_piece(&cursor, &pass.live->staging)) {
        take_records(&pass);
        pc_sampler_deliver(pc_sampler_of_ring(ring));
    }
    pass.unusable += cursor.damaged;
    pc_sampler_of_ring(ring)->context->health.samples += pass.samples;
    if (pass.unusable)
        report_loss(ring, NULL, pass.unusable);
    pc_ring_end(&cursor, pass.lost);
    if (ring->crowded)
        pc_sampler_of_ring(ring)->crowded_ns = pass.live->drained_ns;
    uint64_t losses_before = pc_sampler_of_ring(ring)->loss_reports;
    if (ring->rings->counts_losses && ring->crowded)
        report_losses(ring);
    else if (pass.lost)
        report_loss(ring, pass.loser, pass.lost);
    if (pc_sampler_of_ring(ring)->waits.event &&
        pc_sampler_of_ring(ring)->loss_reports > losses_before)
        lose_sight_of_waits(&pass);
}
