/* The viewer has nothing to save when memory runs out, so it says so and exits. */
#ifndef CLI_VIEW_TEXT_MEMORY_H
#define CLI_VIEW_TEXT_MEMORY_H

#include "lib/analysis/sort.h"
#include "lib/base/arena.h"
#include "lib/base/buffer.h"
#include "lib/base/map.h"
#include "lib/base/vector.h"

#include <stdlib.h>

_Noreturn void pc_out_of_memory(void);

static inline void *pc_must(void *memory)
{
    if (!memory)
        pc_out_of_memory();
    return memory;
}

/* For a call that fails only for lack of memory. */
static inline void pc_must_succeed(int result)
{
    if (result < 0)
        pc_out_of_memory();
}

static inline char *pc_must_string(struct pc_buffer *buffer)
{
    return pc_must(pc_buffer_string(buffer));
}

#define PC_ALLOCATE(type, count) ((type *)pc_must(calloc((count) ?: 1, sizeof(type))))
#define PC_APPEND(vector, ...) pc_must_succeed(PC_PUSH(vector, __VA_ARGS__))

#endif
