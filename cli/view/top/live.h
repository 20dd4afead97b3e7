/* What `top` knows: the samples of the last few intervals, and the counters. */
#ifndef CLI_VIEW_TOP_LIVE_H
#define CLI_VIEW_TOP_LIVE_H

#include "cli/view/text/rows.h"
#include "cli/view/top/counters.h"
#include "lib/analysis/profile/analysis.h"

enum { PC_LONGEST_WINDOW = 5 };

struct pc_live {
    struct pc_filter filter;
    struct pc_analysis analysis; /* its profile is the interval under way */
    struct pc_counters counters;
    size_t window; /* how many finished intervals are shown */
    struct pc_profile profiles[PC_LONGEST_WINDOW];
    uint64_t durations_ns[PC_LONGEST_WINDOW];
    uint64_t turns, turned_ns;
    bool paused;
};

void pc_live_init(struct pc_live *live, size_t window, unsigned key_bits);
void pc_live_free(struct pc_live *live);
/* For a reload, which replaces the events. */
void pc_live_forget_capture(struct pc_live *live);

/* Ends the interval under way, and lets the oldest go. */
void pc_live_turn(struct pc_live *live);
void pc_live_clear(struct pc_live *live);

/* Builds the rows of the events that go side by side from *next on, and moves that. False, with no
 * rows to free, if there are none left. */
bool pc_live_rows(const struct pc_live *live, size_t *next, const struct pc_sort_keys *sort,
                  enum pc_graph graph, struct pc_rows *rows);

/* A line for each of the rows' events. */
void pc_live_totals(const struct pc_live *live, const struct pc_rows *rows, struct pc_buffer *out);

#endif
