/* Bytes that grow. A zeroed buffer is empty. Once memory runs out `failed` stays set, so a run of
 * appends needs one check at its end. */
#ifndef LIB_BASE_BUFFER_H
#define LIB_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct pc_buffer {
    char *data;
    size_t length, capacity;
    bool failed;
};

char *pc_buffer_grow(struct pc_buffer *buffer, size_t more);

/* Room for `more` bytes and a NUL at the end, or NULL. The caller adds what it uses to `length`. */
static inline char *pc_buffer_reserve(struct pc_buffer *buffer, size_t more)
{
    return more < buffer->capacity - buffer->length ? buffer->data + buffer->length
                                                    : pc_buffer_grow(buffer, more);
}

static inline void pc_buffer_append(struct pc_buffer *buffer, const void *data, size_t length)
{
    char *end = pc_buffer_reserve(buffer, length);
    if (end && length) {
        memcpy(end, data, length);
        buffer->length += length;
    }
}

static inline void pc_buffer_text(struct pc_buffer *buffer, const char *text)
{
    pc_buffer_append(buffer, text, strlen(text));
}

static inline void pc_buffer_char(struct pc_buffer *buffer, char character)
{
    pc_buffer_append(buffer, &character, 1);
}

void pc_buffer_printf(struct pc_buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The contents with a NUL after them, or NULL if memory ran out. */
char *pc_buffer_string(struct pc_buffer *buffer);
void pc_buffer_free(struct pc_buffer *buffer);

#endif
