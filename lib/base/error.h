/* Filling a pcollect_error, which may be NULL. Each function returns the code. */
#ifndef LIB_BASE_ERROR_H
#define LIB_BASE_ERROR_H

#include <errno.h>
#include <pcollect/pcollect.h>
#include <stdarg.h>

int pc_vfail(struct pcollect_error *error, int code, const char *format, va_list args)
    PCOLLECT_PRINTF(3, 0);
int pc_fail(struct pcollect_error *error, int code, const char *format, ...) PCOLLECT_PRINTF(3, 4);

/* The message ends with ": " and the text of `code`. A system call's -EINVAL is returned as -EIO,
 * because -EINVAL blames the config. */
int pc_fail_system(struct pcollect_error *error, int code, const char *format, ...)
    PCOLLECT_PRINTF(3, 4);

/* Puts a place and ": " in front of the message that is there. */
int pc_fail_at(struct pcollect_error *error, int code, const char *format, ...)
    PCOLLECT_PRINTF(3, 4);

static inline int pc_no_memory(struct pcollect_error *error)
{
    pc_fail(error, -ENOMEM, "out of memory");
    return -ENOMEM;
}

/* In a public function: gives `error` somewhere to point if the caller did not. */
#define PC_NEED_ERROR(error)                                                                       \
    struct pcollect_error unwanted_error;                                                          \
    (error) = (error) ?: &unwanted_error

#endif
