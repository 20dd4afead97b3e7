#include "lib/base/buffer.h"

#include "lib/base/vector.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { SMALLEST_BUFFER = 128 };

char *pc_buffer_grow(struct pc_buffer *buffer, size_t more)
{
    size_t wanted = buffer->length + more + 1;
    if (more > SIZE_MAX / 2 ||
        pc_vector_reserve(&buffer->data, &buffer->capacity,
                          wanted < SMALLEST_BUFFER ? SMALLEST_BUFFER : wanted, 1) < 0) {
        buffer->failed = true;
        return NULL;
    }
    return buffer->data + buffer->length;
}

void pc_buffer_printf(struct pc_buffer *buffer, const char *format, ...)
{
    size_t needed = 0;
    for (char *end; (end = pc_buffer_reserve(buffer, needed));) {
        size_t room = buffer->capacity - buffer->length;
        va_list args;
        va_start(args, format);
        needed = (size_t)vsnprintf(end, room, format, args);
        va_end(args);
        if (needed < room) {
            buffer->length += needed;
            return;
        }
    }
}

char *pc_buffer_string(struct pc_buffer *buffer)
{
    char *end = pc_buffer_reserve(buffer, 0);
    if (!end || buffer->failed)
        return NULL;
    *end = '\0';
    return buffer->data;
}

void pc_buffer_free(struct pc_buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct pc_buffer){0};
}
