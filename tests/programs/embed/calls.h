/* Fails one system call of the calling thread, wherever it is made. For x86-64. */
#ifndef TESTS_PROGRAMS_EMBED_CALLS_H
#define TESTS_PROGRAMS_EMBED_CALLS_H

#include <stdbool.h>

/* The call that comes after `successes` more gives EIO. False if the kernel cannot do that. */
bool fail_call_after(long successes);

/* Ends that, and gives the number of the call that was failed, or -1. */
long failed_call(void);

#endif
