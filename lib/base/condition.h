/* Condition variables whose timed waits do not move with the wall clock. */
#ifndef LIB_BASE_CONDITION_H
#define LIB_BASE_CONDITION_H

#include <pthread.h>
#include <time.h>

/* Afterwards pthread_cond_timedwait takes a time of CLOCK_MONOTONIC. Neither musl nor glibc before
 * 2.30 has pthread_cond_clockwait. */
static inline void pc_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

#endif
