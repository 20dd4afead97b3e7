#include "tests/programs/embed/allocator.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#if defined(__SANITIZE_ADDRESS__)
#define REAL(name) "__interceptor_" #name
#else
#define REAL(name) "__libc_" #name
#endif

/* The loader allocates before any sanitizer is ready. */
#define EARLY __attribute__((visibility("default"), no_sanitize("address", "undefined")))

void *real_malloc(size_t size) __asm__(REAL(malloc));
void *real_calloc(size_t count, size_t size) __asm__(REAL(calloc));
void *real_realloc(void *block, size_t size) __asm__(REAL(realloc));
void real_free(void *block) __asm__(REAL(free));

static atomic_long countdown = -1, blocks;
static atomic_bool failed;
static long blocks_before;
static void (*announce)(void);
static _Thread_local bool uncounted;
static _Thread_local bool chosen; /* the sanitizer dies if a thread cannot allocate as it starts */

__attribute__((no_sanitize("address", "undefined"))) static bool must_fail(void)
{
    if (!chosen || countdown < 0 || countdown-- > 0)
        return false;
    announce();
    errno = ENOMEM;
    failed = true;
    return true;
}

EARLY void *malloc(size_t size)
{
    void *block = must_fail() ? NULL : real_malloc(size);
    blocks += block && !uncounted;
    return block;
}

EARLY void *calloc(size_t nmemb, size_t size)
{
    void *block = must_fail() ? NULL : real_calloc(nmemb, size);
    blocks += block && !uncounted;
    return block;
}

EARLY void *realloc(void *ptr, size_t size)
{
    void *block = must_fail() ? NULL : real_realloc(ptr, size);
    blocks += block && !ptr;
    return block;
}

EARLY void free(void *ptr)
{
    blocks -= ptr != NULL;
    real_free(ptr);
}

void fail_allocation_after(long successes, void (*before_failing)(void))
{
    announce = before_failing;
    blocks_before = blocks;
    chosen = true;
    countdown = successes;
}

void count_allocations(bool counts)
{
    uncounted = !counts;
}

bool allocation_failed(void)
{
    countdown = -1;
    return failed;
}

/* The sanitizer's own strdup goes past us, and its leak check is too slow to run each time. */
bool memory_leaked(void)
{
#if defined(__SANITIZE_ADDRESS__)
    return false;
#else
    return blocks > blocks_before;
#endif
}
