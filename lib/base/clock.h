#ifndef LIB_BASE_CLOCK_H
#define LIB_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define PC_MILLISECOND UINT64_C(1000000)
#define PC_SECOND UINT64_C(1000000000)

static inline uint64_t pc_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * PC_SECOND + (uint64_t)now.tv_nsec;
}

static inline struct timespec pc_timespec(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / PC_SECOND), .tv_nsec = (long)(ns % PC_SECOND)};
}

#endif
