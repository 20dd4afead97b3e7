/* The running kernel's modules. Names are in brackets, as in "[ext4]". */
#ifndef LIB_BASE_MODULES_H
#define LIB_BASE_MODULES_H

#include <stdint.h>

/* Until a visit returns other than 0, which is then the result. It may also be -ENOMEM. `start` is
 * 0 if addresses are hidden from this user. */
int pc_visit_modules(int (*visit)(void *context, const char *name, uint64_t start, uint64_t size),
                     void *context);

#endif
