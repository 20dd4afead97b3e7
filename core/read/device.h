/* Reading the counters of a device, which its plugin does and which may be narrow. */
#ifndef CORE_READ_DEVICE_H
#define CORE_READ_DEVICE_H

#include "core/read/state.h"

/* Takes its reading as the one to count from. */
void pc_device_baseline(struct pc_instance *instance);

/* Gives a gauge's level or a counter's advance, and the time since the last read. False if there is
 * none. Sets the instance's `interrupted` if the advance may not be the whole truth. */
bool pc_device_read(struct pc_instance *instance, uint64_t *value, uint64_t *elapsed_ns);

/* How soon it must be read again so that no wrap is missed, or UINT64_MAX. */
uint64_t pc_device_patience_ns(const struct pc_instance *instance);

#endif
