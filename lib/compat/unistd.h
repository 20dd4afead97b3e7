/* glibc has gettid from 2.30 on, and musl has no TEMP_FAILURE_RETRY. */
#include_next <unistd.h>

#include <errno.h>
#include <sys/syscall.h>

#define gettid() ((pid_t)syscall(SYS_gettid))

#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call)                                                                   \
    ({                                                                                             \
        long outcome_of_call;                                                                      \
        while ((outcome_of_call = (long)(call)) == -1 && errno == EINTR)                           \
            continue;                                                                              \
        outcome_of_call;                                                                           \
    })
#endif
