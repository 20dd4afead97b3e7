#include "lib/base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_BLOCK = 1024 };
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
enum { LARGEST_BLOCK = 0 }; /* each allocation gets its own, so that ASan sees its end */
#else
enum { LARGEST_BLOCK = 64 * 1024 };
#endif

struct pc_arena_block {
    struct pc_arena_block *next;
    max_align_t data[];
};

static void *take(struct pc_arena *arena, size_t size, size_t alignment)
{
    size_t start = (arena->used + alignment - 1) & ~(alignment - 1);
    if (size > SIZE_MAX / 2)
        return NULL;
    if (!arena->blocks || start + size > arena->capacity) {
        size_t capacity = arena->capacity ? arena->capacity * 2 : FIRST_BLOCK;
        if (capacity > LARGEST_BLOCK)
            capacity = LARGEST_BLOCK;
        if (capacity < size)
            capacity = size;
        struct pc_arena_block *block = malloc(sizeof(*block) + capacity);
        if (!block)
            return NULL;
        block->next = arena->blocks;
        arena->blocks = block;
        arena->capacity = capacity;
        start = 0;
    }
    arena->used = start + size;
    return (char *)arena->blocks->data + start;
}

void *pc_arena_alloc(struct pc_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return NULL;
    void *memory = take(arena, bytes, alignof(max_align_t));
    return memory ? memset(memory, 0, bytes) : NULL;
}

void *pc_arena_copy(struct pc_arena *arena, const void *data, size_t size)
{
    void *memory = take(arena, size, alignof(max_align_t));
    return memory && size ? memcpy(memory, data, size) : memory;
}

char *pc_arena_strndup(struct pc_arena *arena, const char *text, size_t length)
{
    char *copy = take(arena, length + 1, 1);
    if (copy) {
        memcpy(copy, text, length);
        copy[length] = '\0';
    }
    return copy;
}

char *pc_arena_strdup(struct pc_arena *arena, const char *text)
{
    return pc_arena_strndup(arena, text, strlen(text));
}

char *pc_arena_printf(struct pc_arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *text = length < 0 ? NULL : take(arena, (size_t)length + 1, 1);
    if (text) {
        va_start(args, format);
        vsnprintf(text, (size_t)length + 1, format, args);
        va_end(args);
    }
    return text;
}

void pc_arena_free(struct pc_arena *arena)
{
    struct pc_arena_block *block = arena->blocks;
    /* Cleared first, because an arena may live inside its own memory. */
    *arena = (struct pc_arena){0};
    while (block) {
        struct pc_arena_block *next = block->next;
        free(block);
        block = next;
    }
}
