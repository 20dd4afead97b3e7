/* Taking in structs from code that may have been built against another version of the headers. */
#ifndef LIB_BASE_SIZED_H
#define LIB_BASE_SIZED_H

#include <string.h>

/* Copies as much as both sides know of; `to` is zero beyond that. */
static inline void pc_copy_sized(void *to, size_t to_size, const void *from, size_t from_size)
{
    memset(to, 0, to_size);
    memcpy(to, from, from_size < to_size ? from_size : to_size);
}

#endif
