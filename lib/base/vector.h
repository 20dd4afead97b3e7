/* Growing arrays. A zeroed vector is empty; free(vector.items) ends it. */
#ifndef LIB_BASE_VECTOR_H
#define LIB_BASE_VECTOR_H

#include <stddef.h>

#define PC_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define PC_VECTOR(type)                                                                            \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

/* `items` is the address of the array's pointer. Returns 0 or -ENOMEM. */
int pc_vector_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size);

#define PC_RESERVE(vector, wanted)                                                                 \
    pc_vector_reserve(&(vector)->items, &(vector)->capacity, wanted,                               \
                      sizeof(__typeof__(*(vector)->items)))

/* Appends a value and gives 0 or -ENOMEM. */
#define PC_PUSH(vector, ...)                                                                       \
    (PC_RESERVE(vector, (vector)->count + 1)                                                       \
         ?: ((vector)->items[(vector)->count++] = (__VA_ARGS__), 0))

#endif
