/* Opening and closing the counters of a device, which its plugin does. */
#ifndef CORE_OPEN_DEVICE_H
#define CORE_OPEN_DEVICE_H

#include "core/open/instance.h"

/* A counter that is absent, and that the group can do without, is left out. Close the instance
 * even after a failure. */
int pc_device_open(struct pc_instance *instance, struct pc_findings *findings,
                   struct pcollect_error *error);
void pc_device_close(struct pc_instance *instance);

#endif
