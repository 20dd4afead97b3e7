#include "cli/view/top/live.h"

#include "cli/view/text/columns.h"
#include "cli/view/text/table.h"
#include "lib/base/clock.h"

void pc_live_init(struct pc_live *live, size_t window, unsigned key_bits)
{
    *live = (struct pc_live){.window = window, .turned_ns = pc_clock_ns(CLOCK_MONOTONIC)};
    struct pc_symbol_sources sources = {.home = getenv("HOME"), .may_start_thread = true};
    pc_must_succeed(pc_analysis_init(&live->analysis, &sources, &live->filter));
    live->analysis.key_bits = key_bits;
}

void pc_live_clear(struct pc_live *live)
{
    for (size_t i = 0; i < live->window; i++) {
        pc_profile_free(&live->profiles[i]);
        live->durations_ns[i] = 0;
    }
}

void pc_live_free(struct pc_live *live)
{
    pc_live_clear(live);
    pc_analysis_free(&live->analysis);
    pc_counters_free(&live->counters);
}

void pc_live_forget_capture(struct pc_live *live)
{
    pc_must_succeed(pc_analysis_flush(&live->analysis));
    pc_analysis_forget_events(&live->analysis);
    pc_live_clear(live);
}

void pc_live_turn(struct pc_live *live)
{
    struct pc_analysis *analysis = &live->analysis;
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC);
    pc_must_succeed(pc_analysis_flush(analysis));
    if (live->paused) {
        pc_profile_free(&analysis->profile);
    } else {
        size_t oldest = live->turns++ % live->window;
        pc_profile_free(&live->profiles[oldest]);
        live->profiles[oldest] = analysis->profile;
        live->durations_ns[oldest] = now - live->turned_ns;
        analysis->profile = (struct pc_profile){0};
    }
    live->turned_ns = now;
    /* The frames on show must outlive their processes. */
    pc_must_succeed(pc_resolver_sweep(&analysis->resolver, analysis->last_time,
                                      live->paused ? UINT64_MAX : PC_LONGEST_WINDOW + 1));
}

bool pc_live_rows(const struct pc_live *live, size_t *next, const struct pc_sort_keys *sort,
                  enum pc_graph graph, struct pc_rows *rows)
{
    *rows = (struct pc_rows){.binaries = &live->analysis.resolver.binaries,
                             .profiles = live->profiles,
                             .profile_count = live->window,
                             .sort = *sort,
                             .graph = graph};
    size_t first = *next;
    if (!live->analysis.events.count ||
        !pc_ranking_next_events(&live->analysis, next, PC_MOST_COLUMNS, rows))
        return false;
    if (!rows->columns)
        rows->events[rows->columns++] = (uint32_t)first;
    pc_rows_build(rows);
    return true;
}

void pc_live_totals(const struct pc_live *live, const struct pc_rows *rows, struct pc_buffer *out)
{
    const struct pc_analysis *analysis = &live->analysis;
    uint64_t ns = 0;
    for (size_t i = 0; i < live->window; i++)
        ns += live->durations_ns[i];
    for (size_t i = 0; i < rows->columns; i++) {
        struct pc_event_totals totals = pc_analysis_totals(analysis, rows->events[i]);
        pc_buffer_printf(out, " %s: ", analysis->events.items[rows->events[i]].title);
        pc_put_count(out, rows->sums[i].samples, 0);
        pc_buffer_printf(out, " samples in %.1f s; ", (double)ns / (double)PC_SECOND);
        pc_put_losses(out, totals.lost, pc_analysis_misses_samples(analysis));
        pc_buffer_text(out, totals.throttles ? " so far, throttled\n" : " so far\n");
    }
}
