/* The programs of latency:runqueue. */
#ifndef PLUGINS_WAYS_KERNEL_RUNQUEUE_H
#define PLUGINS_WAYS_KERNEL_RUNQUEUE_H

#include "plugins/ways/kernel/program.h"

int pc_runqueue_attach(struct pc_kernel_job *state);

/* Whether the job needs to know whose each wait is, and so holds it until a program runs in that
 * task. */
bool pc_holds_waits(const struct pc_kernel_job *state);
/* Adds the running task's wait if one is held. It comes before anything changes who that task is.
 */
void pc_emit_add_held_wait(struct pc_program *program);
/* The same from outside, for all CPUs. */
void pc_add_held_waits(struct pc_kernel_job *state);

#endif
