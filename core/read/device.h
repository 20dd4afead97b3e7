/* Reading the counters of a device into their series, which its plugin does. */
#ifndef CORE_READ_DEVICE_H
#define CORE_READ_DEVICE_H

#include "core/read/state.h"

/* For an instance that has just been opened. Free it with free(). NULL if memory ran out. */
struct pc_device *pc_device_new(const struct pc_instance *instance,
                                const struct pc_findings *findings);

/* Takes its values as the ones to count from. */
void pc_device_baseline(struct pc_instance *instance);

/* Adds what its counters have counted since the last call, and at an interval's end its levels. */
void pc_device_collect(struct pc_instance *instance, bool interval_ends);

/* After the read with which a pause begins or ends. If that failed, what it has counted since the
 * last good one belongs to neither side, and becomes a gap. */
void pc_device_cross_pause(struct pc_instance *instance);

/* Reads the devices that could otherwise wrap unseen, and sets the timer for the next time. */
void pc_devices_keep_up(struct pc_reads *reads);

#endif
