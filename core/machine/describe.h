/* Facts about the machine, for `check` with no events. */
#ifndef CORE_MACHINE_DESCRIBE_H
#define CORE_MACHINE_DESCRIBE_H

#include "core/machine/topology.h"

/* Returns 0 or a negative errno. */
int pc_describe_machine(struct pc_topology *topology,
                        void (*visit)(void *context, const char *name, const char *value),
                        void *context);

#endif
