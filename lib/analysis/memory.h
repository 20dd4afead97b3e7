/* The viewer has nothing to save when memory runs out, so it says so and exits. */
#ifndef LIB_ANALYSIS_MEMORY_H
#define LIB_ANALYSIS_MEMORY_H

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

static inline void pc_must_grow(int result)
{
    if (result < 0)
        pc_out_of_memory();
}

static inline char *pc_must_string(struct pc_buffer *buffer)
{
    return pc_must(pc_buffer_string(buffer));
}

#define PC_ALLOCATE(type, count) ((type *)pc_must(calloc((count) ?: 1, sizeof(type))))
#define PC_APPEND(vector, ...) pc_must_grow(PC_PUSH(vector, __VA_ARGS__))

/* qsort, which an empty vector's null pointer must not reach. */
static inline void pc_sort(void *items, size_t count, size_t size,
                           int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}

#define PC_SORT(vector, compare)                                                                   \
    pc_sort((vector)->items, (vector)->count, sizeof(__typeof__(*(vector)->items)), compare)
#define PC_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
