/* Giving what the programs have added up to the job's results. */
#ifndef PLUGINS_WAYS_KERNEL_DRAIN_H
#define PLUGINS_WAYS_KERNEL_DRAIN_H

#include "plugins/ways/kernel/state.h"

/* For when it is filling between intervals. False if a program is still writing to it. */
bool pc_drain_ring(struct pc_kernel_job *state);
/* Every hit up to now, and the gaps. */
void pc_drain_all(struct pc_kernel_job *state);
uint64_t pc_count_all_skipped_runs(const struct pc_kernel_job *state);
/* While the job is off: drops the open starts, and counts them as unfinished. */
void pc_drop_starts(struct pc_kernel_job *state);

#endif
