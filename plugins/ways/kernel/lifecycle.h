/* The programs that follow tasks as they start, exec and end. */
#ifndef PLUGINS_WAYS_KERNEL_LIFECYCLE_H
#define PLUGINS_WAYS_KERNEL_LIFECYCLE_H

#include "plugins/ways/kernel/state.h"

/* Attaches those that the job needs. They run while it is off too. */
int pc_lifecycle_attach(struct pc_kernel_job *state);

#endif
