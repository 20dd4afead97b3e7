/* The keys of a scope, in the order that every format shows them. */
#ifndef PLUGINS_OUTPUTS_SHARED_SCOPE_H
#define PLUGINS_OUTPUTS_SHARED_SCOPE_H

#include "lib/base/buffer.h"
#include "lib/base/readings.h"

#include <pcollect/readings.h>

enum { PC_SCOPE_FIELDS = 10 };

struct pc_scope_field {
    char name[8];
    unsigned keys; /* enum pcollect_per: a scope with any of these has the field */
    bool is_text;
    unsigned char offset;
};

extern const struct pc_scope_field pc_scope_fields[PC_SCOPE_FIELDS];

/* Keys are numbered: first the fields above, then the scope's `by` keys. */
static inline size_t pc_scope_key_count(const struct pcollect_scope *scope)
{
    return PC_SCOPE_FIELDS + scope->by_count;
}

/* False if the scope lacks that key. Past max_series, every key is the text PCOLLECT_OTHER. */
bool pc_scope_key(const struct pcollect_scope *scope, size_t index, struct pcollect_key *key);

/* False for a key that is only the latest name of a thread or process. */
static inline bool pc_scope_key_identifies(const struct pcollect_scope *scope, size_t index)
{
    return index >= PC_SCOPE_FIELDS || !(pc_scope_fields[index].keys & PCOLLECT_PER_COMM) ||
           (scope->keys & PCOLLECT_PER_COMM);
}

/* Appends the key's value: a number as it is, text through `escape`. */
void pc_key_append(struct pc_buffer *buffer, const struct pcollect_key *key,
                   void (*escape)(struct pc_buffer *buffer, const char *text));

/* True if a task or a field really has the name that stands for all that is past max_series. */
static inline bool pc_key_mimics_other(const struct pcollect_scope *scope,
                                       const struct pcollect_key *key)
{
    return !scope->other && key->text && strcmp(key->text, PCOLLECT_OTHER) == 0;
}

/* How such a name is spelt, in formats that have no other way to tell the two apart. */
#define PC_ESCAPED_OTHER "\\x28other)"

#endif
