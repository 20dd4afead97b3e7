/* The names of system calls, from the headers that pcollect was built with. */
#ifndef LIB_BREAKDOWN_SYSCALL_NAMES_H
#define LIB_BREAKDOWN_SYSCALL_NAMES_H

#include "lib/base/buffer.h"

#include <stdint.h>

/* `number` is what a PC_OPERAND_SYSCALL gives. A call that is not known gets "syscall_NUMBER". */
void pc_append_syscall_name(struct pc_buffer *text, uint64_t number);

#endif
