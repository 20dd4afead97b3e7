/* The latest count that samples have carried for each id and thread. A zeroed struct is empty. */
#ifndef LIB_RECORDING_LAST_VALUES_H
#define LIB_RECORDING_LAST_VALUES_H

#include "lib/base/arena.h"
#include "lib/base/map.h"

#include <stdint.h>

struct pc_last_values {
    struct pc_map map;
    struct pc_arena arena;
};

/* Points to the stored count, which is 0 at first. NULL if memory ran out. */
uint64_t *pc_last_value(struct pc_last_values *values, uint64_t id, int32_t tid);
void pc_last_values_free(struct pc_last_values *values);

#endif
