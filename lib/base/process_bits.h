/* Whether a process runs a 32-bit program, whose system calls have numbers of their own. */
#ifndef LIB_BASE_PROCESS_BITS_H
#define LIB_BASE_PROCESS_BITS_H

#include <sys/types.h>

enum pc_process_bits {
    PC_PROCESS_GONE,
    PC_PROCESS_HIDDEN, /* we may not look at it */
    PC_PROCESS_32_BIT,
    PC_PROCESS_NATIVE
};

/* As /proc has it. The id may be that of any of its threads. */
enum pc_process_bits pc_process_bits(pid_t pid);

#endif
