/* A tracepoint's format file, and the fields that it describes in a sample's raw data. */
#ifndef LIB_RECORDING_TRACEFMT_H
#define LIB_RECORDING_TRACEFMT_H

#include "lib/base/arena.h"

#include <stdbool.h>
#include <stdint.h>

enum pc_field_kind {
    PC_FIELD_NUMBER,
    PC_FIELD_TEXT, /* an array of char */
    PC_FIELD_ARRAY /* of numbers; of bytes if the elements' size is unknown */
};

enum pc_field_place {
    PC_FIELD_FIXED,
    PC_FIELD_DATA_LOC, /* holds a length, and an offset from the start of the data */
    PC_FIELD_REL_LOC,  /* holds a length, and an offset from the end of the field */
    PC_FIELD_REST      /* runs to the end of the data */
};

struct pc_trace_field {
    const char *name;
    const char *type; /* as declared, without the name and an array's length */
    enum pc_field_kind kind;
    enum pc_field_place place;
    uint32_t offset, size;
    uint32_t element_size; /* 1, 2, 4 or 8 */
    bool is_signed;
    bool address; /* a pointer or a code address: best shown in hexadecimal */
    bool common;  /* every tracepoint has it */
};

struct pc_trace_format {
    const char *name; /* without the system */
    uint64_t id;
    const struct pc_trace_field *fields;
    size_t field_count;
};

/* Keeps nothing of `text`. -EBADMSG if it is no format file, or -ENOMEM. */
int pc_trace_format_parse(struct pc_arena *arena, const char *text, struct pc_trace_format *format);
const struct pc_trace_field *pc_trace_format_find(const struct pc_trace_format *format,
                                                  const char *name); /* or NULL */

bool pc_trace_is_system_call(const struct pc_trace_format *format);
/* The kernel stores each argument of a system call as an unsigned long, with whatever the caller
 * left in the rest of the register. The declared type says which bits count, and their sign. */
void pc_trace_narrow_argument(struct pc_trace_field *field);
/* pc_trace_format_parse, with that done to all arguments. */
int pc_trace_format_parse_for_showing(struct pc_arena *arena, const char *text,
                                      struct pc_trace_format *format);

/* A field's bytes in one sample. A text's size stops short of its NUL, and it may have none. */
struct pc_trace_value {
    const unsigned char *data;
    size_t size;
};

/* False if the field lies outside the raw data. */
bool pc_trace_field_value(const struct pc_trace_field *field, const void *raw, size_t raw_size,
                          struct pc_trace_value *value);

/* The number at `data`, of the field's element size, with its sign extended if it is signed. */
uint64_t pc_trace_number(const struct pc_trace_field *field, const unsigned char *data);

#endif
