/* The life of an output that pushes series. A format adds its `check`, and an `open` and a `reopen`
 * that name it. */
#ifndef PLUGINS_OUTPUTS_PUSH_OUTPUT_H
#define PLUGINS_OUTPUTS_PUSH_OUTPUT_H

#include "lib/base/clock.h"
#include "plugins/outputs/push/feed.h"

/* `replaced` is the state of the output that a reload changes, or NULL. */
int pc_push_output_open(const struct pc_push_format *format, const struct pcollect_host *host,
                        void *replaced, void **state);
int pc_push_output_configure(void *state, const struct pcollect_run *run);
int pc_push_output_counts(void *state, const struct pcollect_counts *counts);
int pc_push_output_drain(void *state);
int pc_push_output_close(void *state);

/* The rest of its struct pcollect_output. */
#define PC_PUSH_OUTPUT_MEMBERS                                                                     \
    .flags = PCOLLECT_OUTPUT_BREAKDOWNS, .default_interval_ns = 15 * PC_SECOND,                    \
    .configure = pc_push_output_configure, .counts = pc_push_output_counts,                        \
    .drain = pc_push_output_drain, .close = pc_push_output_close

#endif
