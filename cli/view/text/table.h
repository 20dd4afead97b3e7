/* Rows as lines of text, for `report` and `top` alike. Each function appends whole lines. */
#ifndef CLI_VIEW_TEXT_TABLE_H
#define CLI_VIEW_TEXT_TABLE_H

#include "cli/view/text/rows.h"
#include "lib/analysis/profile/analysis.h"

struct pc_ranking {
    const struct pc_rows *rows;
    const char *events[PC_MOST_COLUMNS];
    size_t share_widths[PC_MOST_COLUMNS], count_widths[PC_MOST_COLUMNS];
    size_t key_widths[PC_KEY_COUNT];
    size_t clip; /* cuts all cells but the last to this width; 0: none */
    struct pc_buffer cell;
};

/* "file:line", with the file's directory if its name alone could be another file's. */
void pc_put_line(struct pc_buffer *out, const struct pc_source_line *line);
/* Its name, whether it is inlined, and its line if it has one. */
void pc_put_frame(struct pc_buffer *out, const struct pc_frame *frame);

/* Sizes the columns for the first `count` rows. */
void pc_ranking_init(struct pc_ranking *table, const struct pc_analysis *analysis,
                     const struct pc_rows *rows, size_t count);
void pc_ranking_clip(struct pc_ranking *table, size_t width);
void pc_ranking_free(struct pc_ranking *table);

void pc_ranking_heading(const struct pc_ranking *table, struct pc_buffer *out);
void pc_ranking_row(struct pc_ranking *table, const struct pc_row *row, struct pc_buffer *out);

/* The tree of a row's callers or callees, without branches below `least_percent`. The row's stacks
 * must have been collected. */
void pc_ranking_graph(const struct pc_rows *rows, struct pc_row *row, double least_percent,
                      struct pc_buffer *out);

/* Collects the stacks of those among the first `count` rows that are hot enough for a graph. */
void pc_ranking_mark_graphs(struct pc_rows *rows, size_t count, double least_percent);
/* A row, and its graph if it was marked. */
void pc_ranking_entry(struct pc_ranking *table, struct pc_row *row, double least_percent,
                      struct pc_buffer *out);

/* Sets `rows->events` to the next events that belong side by side, from *next on, and moves it.
 * It takes at most `most` of them, and none without samples. False after the last event. */
bool pc_ranking_next_events(const struct pc_analysis *analysis, size_t *next, size_t most,
                            struct pc_rows *rows);

#endif
