/* The code of a span's rules. */
#ifndef PLUGINS_WAYS_KERNEL_SPANS_H
#define PLUGINS_WAYS_KERNEL_SPANS_H

#include "plugins/ways/kernel/program.h"

/* Refuses the spans that programs cannot pair exactly. */
int pc_check_span(struct pc_kernel_job *state);

void pc_emit_span_rule(struct pc_program *program, const struct pc_rule *rule);

/* Drops the starts of the thread whose id is in the low half of R0. */
void pc_emit_drop_thread(struct pc_program *program);

/* VALUE becomes the time from START to the time in R0. */
void pc_emit_duration(struct pc_program *program);

#endif
