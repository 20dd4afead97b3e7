/* Stands in for malloc throughout the process, in plugins and libc too. */
#ifndef TESTS_PROGRAMS_EMBED_ALLOCATOR_H
#define TESTS_PROGRAMS_EMBED_ALLOCATOR_H

#include <stdbool.h>

/* Fails this thread's allocation after `successes` more, and takes note of what is in use. It calls
 * `before_failing` first. */
void fail_allocation_after(long successes, void (*before_failing)(void));

/* Ends that, and says whether the allocation came. */
bool allocation_failed(void);

/* Leaves out of account what this thread allocates from now until the call with `true`. */
void count_allocations(bool counts);

bool memory_leaked(void); /* since fail_allocation_after */

#endif
