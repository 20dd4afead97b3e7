/* Which tasks a job counts, and what else its programs have to know of them. */
#ifndef PLUGINS_WAYS_KERNEL_TASKS_H
#define PLUGINS_WAYS_KERNEL_TASKS_H

#include "plugins/ways/kernel/program.h"

/* Refuses targets that programs cannot tell apart, and makes the sets that the job needs. */
int pc_tasks_make(struct pc_kernel_job *state);
/* Once new tasks are being followed: notes the 32-bit processes that there are already. */
int pc_tasks_find_narrow(struct pc_kernel_job *state);
int pc_tasks_watch(struct pc_kernel_job *state, const struct pc_job_subject *subject);

bool pc_hears_32_bit_calls(const struct pc_tap *tap);

/* These take an id in the low half of R0. The test gives 0 or 1 there. */
void pc_emit_test_task(struct pc_program *program, const struct pc_region *set);
void pc_emit_mark_task(struct pc_program *program, const struct pc_region *set, bool in_set);

/* A cgroup that is not known to be outside passes, and is judged when its cells are drained. */
void pc_emit_unless_in_target(struct pc_program *program, pc_label outside);

/* The arguments of the raw sched_switch, since Linux 5.18. */
enum { PC_SWITCH_PREEMPTED, PC_SWITCH_PREVIOUS, PC_SWITCH_NEXT, PC_SWITCH_PREVIOUS_STATE };

/* There: goes to `alive` unless the running task leaves the CPU for good. */
void pc_emit_unless_last_switch(struct pc_program *program, pc_label alive);

#endif
