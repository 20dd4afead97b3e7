/*
 * One row for each reading, as CSV and JSON Lines have it. Only the words differ:
 *
 *   time_key TIME run_key RUN head VALUE total_key TOTAL middle RAW enabled_key ENABLED running_key
 * RUNNING status_key STATUS details tail ending
 *
 * Head, middle and tail are a series' own, and are rendered once for each layout. So are the
 * details, except in a row with a histogram or with a reason of the moment. A gauge has no
 * total_key and TOTAL; a metric has nothing between middle and status_key either. Only a repeated
 * command has run_key and RUN.
 */
#ifndef PLUGINS_OUTPUTS_SHARED_ROWS_H
#define PLUGINS_OUTPUTS_SHARED_ROWS_H

#include "plugins/outputs/shared/sheet.h"
#include "plugins/outputs/shared/times.h"

/* Of one size, so that it is copied without a call. */
struct pc_word {
    char text[31];
    unsigned char length;
};

#define PC_WORD(text)                                                                              \
    {                                                                                              \
        text, sizeof(text) - 1                                                                     \
    }

typedef void pc_render_fn(void *context, struct pc_buffer *text,
                          const struct pcollect_counts *counts,
                          const struct pcollect_reading *reading);

/* A row ends with the status of its total, or else with one of these. */
enum { PC_NULL_TOTAL = PCOLLECT_STATUS_PARTIAL + 1, PC_NO_TOTAL, PC_ENDINGS };

struct pc_dialect {
    struct pc_word time_key, run_key, total_key, enabled_key, running_key, status_key, null;
    pc_render_fn *head, *middle, *tail;
    /* The reason may be NULL, and so may the histogram, even if the quantity has histograms. */
    void (*details)(void *context, struct pc_buffer *text, const struct pcollect_quantity *quantity,
                    const char *reason, const struct pcollect_histogram *histogram);
    struct pc_word endings[PC_ENDINGS];
};

/* Appends a histogram's figures, each after its prefix. Those that an empty one lacks are `null`.
 */
enum { PC_HISTOGRAM_FIGURES = 7 }; /* count, sum, min, max, p50, p90 and p99 */
void pc_rows_put_figures(struct pc_buffer *text, const struct pcollect_histogram *histogram,
                         const char *const prefixes[PC_HISTOGRAM_FIGURES], const char *null);
/* As a JSON array of pairs, each an upper bound and a count. */
void pc_rows_put_buckets(struct pc_buffer *text, const struct pcollect_histogram *histogram);

/* At the end of a run, rows of its `times` follow. */
int pc_rows_write(struct pc_sheet *sheet, const struct pc_dialect *dialect, void *context,
                  struct pc_run_times *times, const struct pcollect_counts *counts);

#endif
