#include "lib/analysis/naming/profiler.h"

#include "lib/base/clock.h"
#include "lib/containers/labels.h"
#include "lib/recording/notes.h"

/* Runtimes' files are read again, and missing files looked for, once in each epoch. */
#define EPOCH (200 * PC_MILLISECOND)
#define SWEEP_INTERVAL (3 * PC_SECOND)
/* The path of a cgroup that is being sampled comes again each minute. */
#define CGROUP_AGE (90 * PC_SECOND)

enum {
    MOST_ORDERED_BYTES = 64 << 20,
    MOST_FRAMES = 1 << 16,
    CACHE_IN_USE = 4 /* times the size of the cache */
};

/* In a series, the oldest profile that is still open takes what comes late. */
static bool takes(const struct pc_window *window, uint64_t time_ns, bool *taken_in_series)
{
    if (time_ns >= window->end_ns)
        return false;
    if (!window->in_series)
        return time_ns >= window->start_ns;
    bool is_first = !*taken_in_series;
    *taken_in_series = true;
    return is_first;
}

static const char *cgroup_of(struct pc_profiler *profiler, uint64_t id)
{
    struct pc_tally *tally = &profiler->analysis.tally;
    const struct pc_cgroup_path *path = tally->cgroup;
    if (!path && (path = pc_cgroup_paths_find(&profiler->older_cgroups, id)))
        pc_allocated(&profiler->analysis.resolver.binaries,
                     pc_cgroup_paths_add(&tally->cgroups, id, path->text) == 0);
    return path ? path->text : NULL;
}

static void take_sample(void *context, const struct pcollect_sample *sample,
                        const struct pc_share *share, const struct pc_thread *thread)
{
    struct pc_profiler *profiler = context;
    const char *cgroup = cgroup_of(profiler, sample->cgroup);
    bool taken_in_series = false;
    for (struct pc_window *window = profiler->windows; window; window = window->next) {
        if (!takes(window, sample->time_ns, &taken_in_series))
            continue;
        if (!profiler->series_has_begun && sample->time_ns < window->start_ns)
            window->start_ns = sample->time_ns;
        pc_window_add(window, share, thread, cgroup);
    }
}

static void take_sideband(void *context, const struct pc_sideband *record)
{
    struct pc_profiler *profiler = context;
    struct pc_cgroup_labels labels;
    if (!profiler->replays)
        pc_reach_renew(&profiler->upkeep.reach, &profiler->analysis.resolver, record);
    /* From the first time that it is asked, the kubelet's names are kept as they come and go. */
    if (record->kind == PC_SIDEBAND_CGROUP)
        pc_cgroup_labels(&profiler->kubelet, record->cgroup.path, &labels);
}

int pc_profiler_init(struct pc_profiler *profiler, size_t symbol_cache)
{
    struct pc_symbol_sources sources = {.live = true,
                                        .most_symbol_bytes = symbol_cache < SIZE_MAX / CACHE_IN_USE
                                                                 ? CACHE_IN_USE * symbol_cache
                                                                 : SIZE_MAX};
    struct pc_analysis *analysis = &profiler->analysis;
    *profiler =
        (struct pc_profiler){.symbol_cache = symbol_cache, .aged_ns = pc_clock_ns(CLOCK_MONOTONIC)};
    int result = pc_analysis_init(analysis, &sources, &profiler->filter);
    analysis->callers = analysis->without_frames = true;
    analysis->on_sample = take_sample;
    analysis->on_sideband = take_sideband;
    analysis->context = profiler;
    analysis->order.most_bytes = MOST_ORDERED_BYTES;
    pc_upkeep_init(&profiler->upkeep, &analysis->resolver, true);
    return result;
}

void pc_profiler_free(struct pc_profiler *profiler)
{
    for (struct pc_window *window = profiler->windows, *next; window; window = next) {
        next = window->next;
        pc_window_free(window);
    }
    pc_upkeep_free(&profiler->upkeep);
    pc_analysis_free(&profiler->analysis);
    pc_ledger_free(&profiler->lasting);
    pc_kubelet_free(&profiler->kubelet);
    pc_cgroup_paths_free(&profiler->older_cgroups);
}

void pc_profiler_meet(struct pc_profiler *profiler, const struct pcollect_records *records)
{
    if (!records->capture->holds_names)
        pc_upkeep_meet(&profiler->upkeep, records);
}

static void age_cgroups(struct pc_profiler *profiler)
{
    pc_cgroup_paths_free(&profiler->older_cgroups);
    profiler->older_cgroups = profiler->analysis.tally.cgroups;
    profiler->analysis.tally.cgroups = (struct pc_cgroup_paths){0};
    profiler->aged_ns = pc_clock_ns(CLOCK_MONOTONIC);
}

static void describe(struct pc_profiler *profiler, const struct pcollect_capture *capture)
{
    struct pc_analysis *analysis = &profiler->analysis;
    pc_analysis_flush(analysis);
    age_cgroups(profiler);
    pc_analysis_forget_events(analysis);
    profiler->replays = capture->holds_names;
    analysis->resolver.binaries.sources.live = !profiler->replays;
    pc_analysis_describe(analysis, capture);
    for (struct pc_window *window = profiler->windows; window; window = window->next)
        pc_window_describe(window);
}

static bool has_group(const struct pcollect_capture *capture, const char *group)
{
    for (size_t i = 0; i < capture->event_count; i++)
        if (strcmp(capture->events[i]->group, group) == 0)
            return true;
    return false;
}

/* Losses and gaps are told after the fact, so they go to the profiles that are open on their
 * arrival. Returns false for any other record. */
static bool take_shortfall(struct pc_profiler *profiler, const struct pcollect_capture *capture,
                           const struct perf_event_header *record)
{
    struct pc_sideband told;
    bool taken_in_series = false;
    if ((record->type != PERF_RECORD_LOST_SAMPLES && !pc_is_note(record)) ||
        pc_sideband_decode(capture, record, &told) < 0)
        return false;
    bool is_loss = told.kind == PC_SIDEBAND_LOST && told.event;
    if (!is_loss && (told.kind != PC_SIDEBAND_NOTE || told.note.kind == PCOLLECT_NOTE_CLOCK))
        return false;
    bool is_gap = !is_loss && told.note.kind == PCOLLECT_NOTE_GAP;
    if (is_gap && !has_group(capture, told.note.gap.group))
        return true;
    if (is_gap) {
        pc_allocated(&profiler->analysis.resolver.binaries,
                     pc_ledger_add(&profiler->lasting, &told.note) == 0);
        pc_ledger_forget_gaps_before(&profiler->lasting, UINT64_MAX);
    }
    for (struct pc_window *window = profiler->windows; window; window = window->next) {
        if (!is_gap && window->in_series && taken_in_series)
            continue;
        taken_in_series |= window->in_series;
        if (is_loss)
            pc_window_add_loss(window, told.event, told.lost);
        else
            pc_window_add_note(window, told.note);
    }
    return true;
}

void pc_profiler_feed(struct pc_profiler *profiler, const struct pcollect_records *records)
{
    struct pcollect_records run = {records->capture, records->data, 0};
    const struct perf_event_header *record;
    if (records->capture != profiler->analysis.capture)
        describe(profiler, records->capture);
    for (size_t offset = 0; (record = pc_record_next(records, &offset));) {
        if (!take_shortfall(profiler, records->capture, record)) {
            run.size += record->size;
            continue;
        }
        pc_analysis_feed(&profiler->analysis, &run);
        run = (struct pcollect_records){records->capture, (const char *)records->data + offset, 0};
    }
    pc_analysis_feed(&profiler->analysis, &run);
}

void pc_profiler_miss(struct pc_profiler *profiler)
{
    for (struct pc_window *window = profiler->windows; window; window = window->next)
        window->lacks_records = true;
}

static void sweep(struct pc_profiler *profiler, uint64_t reached_ns)
{
    struct pc_binaries *binaries = &profiler->analysis.resolver.binaries;
    /* Once records have stopped coming, no round would let the last ones out. */
    pc_order_deliver_until(&profiler->analysis.order, reached_ns - PC_SECOND);
    if (binaries->frames.count - binaries->free_ids.count > MOST_FRAMES)
        pc_binaries_forget_frames(binaries);
    pc_binaries_trim(binaries, profiler->symbol_cache, profiler->swept_epoch);
    pc_upkeep_sweep(&profiler->upkeep, reached_ns - PC_SECOND);
    profiler->swept_epoch = binaries->epoch;
    pc_kubelet_refresh(&profiler->kubelet);
    for (struct pc_window *window = profiler->windows; window; window = window->next)
        pc_window_refresh(window);
    if (reached_ns > profiler->aged_ns + CGROUP_AGE)
        age_cgroups(profiler);
}

void pc_profiler_tidy(struct pc_profiler *profiler, uint64_t reached_ns)
{
    if (profiler->replays || pc_resolver_status(&profiler->analysis.resolver) < 0)
        return;
    if (reached_ns - profiler->epoch_ns >= EPOCH) {
        profiler->epoch_ns = reached_ns;
        profiler->analysis.resolver.binaries.epoch++;
    }
    if (pc_upkeep_is_due(&profiler->upkeep, SWEEP_INTERVAL, reached_ns))
        sweep(profiler, reached_ns);
}

static struct pc_window *start_window(struct pc_profiler *profiler, uint64_t id, bool in_series,
                                      uint64_t time_ns)
{
    struct pc_window *window = pc_window_new(&profiler->analysis, &profiler->kubelet, time_ns);
    if (!window)
        return NULL;
    window->id = id;
    window->in_series = in_series;
    for (size_t i = 0; i < profiler->lasting.gaps.count; i++) {
        const struct pc_kept_gap *gap = &profiler->lasting.gaps.items[i];
        pc_window_add_note(window, (struct pcollect_note){.kind = PCOLLECT_NOTE_GAP,
                                                          .gap = {gap->number, gap->start_ns, 0,
                                                                  gap->group, gap->reason}});
    }
    return window;
}

static int write_window(struct pc_profiler *profiler, struct pc_window *window,
                        struct pc_buffer *out)
{
    struct pc_analysis *analysis = &profiler->analysis;
    pc_order_deliver_until(&analysis->order, window->end_ns - 1);
    profiler->series_has_begun |= window->in_series;
    if (profiler->replays && analysis->last_time >= window->start_ns)
        window->end_ns = analysis->last_time;
    return pc_resolver_status(&analysis->resolver)
               ?: pc_window_write(window,
                                  pc_clock_ns(CLOCK_REALTIME) - pc_clock_ns(CLOCK_MONOTONIC), out);
}

void pc_profiler_step(struct pc_profiler *profiler, uint64_t id, enum pc_profile_step step,
                      uint64_t time_ns, struct pc_buffer *out)
{
    struct pc_window **place = &profiler->windows;
    while (*place && (*place)->id != id)
        place = &(*place)->next;
    struct pc_window *window = *place;
    if (step == PC_PROFILE_FINISH && (!window || write_window(profiler, window, out) < 0))
        out->failed = true;
    if (step == PC_PROFILE_START || step == PC_PROFILE_START_IN_SERIES) {
        *place = window ?: start_window(profiler, id, step == PC_PROFILE_START_IN_SERIES, time_ns);
    } else if (window && step == PC_PROFILE_END) {
        window->end_ns = time_ns;
    } else if (window) {
        *place = window->next;
        pc_window_free(window);
    }
    profiler->analysis.without_frames = !profiler->windows;
}
