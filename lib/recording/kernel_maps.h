/* Where the kernel and its modules lie, as map records. */
#ifndef LIB_RECORDING_KERNEL_MAPS_H
#define LIB_RECORDING_KERNEL_MAPS_H

#include "lib/base/buffer.h"

#include <stdint.h>

/* Appends none if the addresses are hidden from this user. Returns 0 or -ENOMEM. */
int pc_record_kernel_maps(struct pc_buffer *out, uint64_t event_id);

#endif
