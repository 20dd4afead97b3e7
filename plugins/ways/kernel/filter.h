/* A tap's filter as code. A program runs before the kernel applies any event's filter. */
#ifndef PLUGINS_WAYS_KERNEL_FILTER_H
#define PLUGINS_WAYS_KERNEL_FILTER_H

#include "plugins/ways/kernel/program.h"

/* Leaves the program unless the hit passes the filter, if the tap has one. */
void pc_emit_filter(struct pc_program *program);

#endif
