/* The events that the kernel names the same way on every machine: hardware, cache and software. */
#ifndef LIB_RECORDING_GENERIC_NAMES_H
#define LIB_RECORDING_GENERIC_NAMES_H

#include "lib/base/suggest.h"

#include <stdbool.h>
#include <stdint.h>

enum { PC_GENERIC_NAME_SIZE = 40 };

struct pc_generic {
    uint32_t type;
    uint64_t config;
};

/* 1 if the name is generic, 0 if not, or -EINVAL for an operation that its cache does not have. */
int pc_generic_find(const char *name, struct pc_generic *generic);

/* Visits every usual name, until a visit returns other than 0. */
int pc_generic_each(int (*visit)(void *context, const char *name, struct pc_generic generic,
                                 const char *description),
                    void *context);
void pc_generic_suggest(struct pc_suggestion *suggestion);

/* The usual name, if the event has one. */
bool pc_generic_name(struct pc_generic generic, char name[PC_GENERIC_NAME_SIZE]);

#endif
