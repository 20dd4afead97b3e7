/* The names of the kernel's functions. */
#ifndef PLUGINS_SHARED_FUNCTIONS_H
#define PLUGINS_SHARED_FUNCTIONS_H

#include "lib/base/suggest.h"
#include "lib/base/vector.h"
#include "plugins/shared/source.h"

enum { PC_LONGEST_FUNCTION = 512 }; /* the kernel's own limit */

struct pc_function {
    const char *name;
    const char *module; /* or "" */
    uint64_t address;   /* 0 if the list does not tell */
};

struct pc_functions {
    struct pc_buffer text;
    PC_VECTOR(struct pc_function) all;
};

enum pc_function_list { PC_LIST_FTRACE, PC_LIST_KALLSYMS };

/* Reads the list from `fd` and closes that. A negative `fd` is passed on as the failure. */
int pc_functions_read(struct pc_functions *functions, int fd, enum pc_function_list kind);
void pc_functions_free(struct pc_functions *functions);

/* Whether the name, or glob, matches. */
bool pc_function_matches(const char *pattern, const char *name);

/* Writes the name or glob as this kernel spells it: sys_open may be __x64_sys_open. False if no
 * function matches. */
bool pc_functions_find(const struct pc_functions *functions, const char *pattern,
                       char found[PC_LONGEST_FUNCTION]);
void pc_functions_suggest(const struct pc_functions *functions, struct pc_suggestion *suggestion);

#endif
