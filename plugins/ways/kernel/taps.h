/* The program of each tap. */
#ifndef PLUGINS_WAYS_KERNEL_TAPS_H
#define PLUGINS_WAYS_KERNEL_TAPS_H

#include "plugins/ways/kernel/state.h"

/* Refuses the events for which a program would not get the hits that a perf event gets. */
int pc_check_taps(struct pc_kernel_job *state);
int pc_taps_attach(struct pc_kernel_job *state);

#endif
