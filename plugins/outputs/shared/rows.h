/*
 * One row for each reading, as CSV and JSON Lines have it. Only the words differ:
 *
 *   time_key TIME head VALUE total_key TOTAL middle RAW enabled_key ENABLED running_key RUNNING
 *   status_key STATUS tail
 *
 * Head, middle and tail are a series' own, and are rendered once for each layout. A gauge has no
 * total_key and TOTAL; a metric has nothing between middle and status_key either.
 */
#ifndef PLUGINS_OUTPUTS_SHARED_ROWS_H
#define PLUGINS_OUTPUTS_SHARED_ROWS_H

#include "plugins/outputs/shared/sheet.h"

/* Of one size, so that it is copied without a call. */
struct pc_word {
    char text[15];
    unsigned char length;
};

#define PC_WORD(text)                                                                              \
    {                                                                                              \
        text, sizeof(text) - 1                                                                     \
    }

typedef void pc_render_fn(void *context, struct pc_buffer *text,
                          const struct pcollect_counts *counts,
                          const struct pcollect_reading *reading);

struct pc_dialect {
    struct pc_word time_key, total_key, enabled_key, running_key, status_key, null;
    pc_render_fn *head, *middle, *tail;
};

int pc_rows_write(struct pc_sheet *sheet, const struct pc_dialect *dialect, void *context,
                  const struct pcollect_counts *counts);

#endif
