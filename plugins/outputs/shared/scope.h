/* The fields of a scope, in the order that every format shows them. */
#ifndef PLUGINS_OUTPUTS_SHARED_SCOPE_H
#define PLUGINS_OUTPUTS_SHARED_SCOPE_H

#include "lib/base/buffer.h"

#include <pcollect/readings.h>

enum { PC_SCOPE_FIELDS = 9 };

struct pc_scope_field {
    char name[8];
    unsigned key; /* enum pcollect_per */
    bool is_text;
    unsigned char offset;
};

extern const struct pc_scope_field pc_scope_fields[PC_SCOPE_FIELDS];

/* Appends the field's value: a number as it is, text through `escape`. */
void pc_scope_append(struct pc_buffer *buffer, const struct pcollect_scope *scope,
                     const struct pc_scope_field *field,
                     void (*escape)(struct pc_buffer *buffer, const char *text));

#endif
