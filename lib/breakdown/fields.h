/* From the name of a field to where it lies in one event's hits. */
#ifndef LIB_BREAKDOWN_FIELDS_H
#define LIB_BREAKDOWN_FIELDS_H

#include "lib/breakdown/description.h"

struct pc_found_field {
    struct pc_operand operand;
    enum pc_key_style style;
};

/*
 * Knows the format's own fields, their elements such as args[0], and then thread, process, comm,
 * cpu and, where they mean something, syscall and device. Fails with -ENOENT if there is no such
 * field, and with -EINVAL if it cannot be read. The message names `event` and the cause.
 */
int pc_find_field(const struct pc_trace_format *format, const char *event, const char *name,
                  struct pc_found_field *found, struct pcollect_error *error);

/* Whether the operand describes the task that is running, and not the hit. */
static inline bool pc_operand_is_of_task(const struct pc_operand *operand)
{
    return operand->source == PC_OPERAND_THREAD || operand->source == PC_OPERAND_PROCESS ||
           operand->source == PC_OPERAND_COMM;
}

#endif
