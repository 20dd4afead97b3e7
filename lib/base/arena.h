/* Memory that is freed all at once. A zeroed arena is empty; every function gives NULL on failure.
 */
#ifndef LIB_BASE_ARENA_H
#define LIB_BASE_ARENA_H

#include <stddef.h>

struct pc_arena {
    struct pc_arena_block *blocks;
    size_t used, capacity;
};

void *pc_arena_alloc(struct pc_arena *arena, size_t count, size_t size); /* zeroed */
void *pc_arena_copy(struct pc_arena *arena, const void *data, size_t size);
char *pc_arena_strdup(struct pc_arena *arena, const char *text);
char *pc_arena_strndup(struct pc_arena *arena, const char *text, size_t length);
char *pc_arena_printf(struct pc_arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void pc_arena_free(struct pc_arena *arena);

#define PC_NEW(arena, type, count) ((type *)pc_arena_alloc(arena, count, sizeof(type)))

/* A copy of a PC_VECTOR's items. */
#define PC_KEEP(arena, vector)                                                                     \
    pc_arena_copy(arena, (vector)->items, (vector)->count * sizeof(__typeof__(*(vector)->items)))

#endif
