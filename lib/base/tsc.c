#include "lib/base/tsc.h"

#if defined(__x86_64__) || defined(__i386__)

#include "lib/base/clock.h"

#include <sys/prctl.h>

enum { TRIES = 16, PRECISION = 100000 };

struct instant {
    uint64_t ticks, ns;
};

/* The quickest of several tries, as the thread may be interrupted between the two readings. */
static struct instant now(void)
{
    struct instant best = {0};
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < TRIES; i++) {
        uint64_t before = __builtin_ia32_rdtsc(), ns = pc_clock_ns(CLOCK_MONOTONIC_RAW);
        uint64_t taken = __builtin_ia32_rdtsc() - before;
        if (taken < least) {
            least = taken;
            best = (struct instant){before + taken / 2, ns};
        }
    }
    return best;
}

uint64_t pc_tsc_rate(void)
{
    int access = PR_TSC_ENABLE;
    prctl(PR_GET_TSC, &access);
    if (access != PR_TSC_ENABLE)
        return 0;
    struct instant start = now(), end;
    do {
        nanosleep(&(struct timespec){.tv_nsec = PC_MILLISECOND}, NULL);
        end = now();
    } while (end.ns - start.ns < PC_MILLISECOND);
    double rate = (double)(end.ticks - start.ticks) * 1e9 / (double)(end.ns - start.ns);
    return (uint64_t)(rate / PRECISION + 0.5) * PRECISION;
}

#else

uint64_t pc_tsc_rate(void)
{
    return 0;
}

#endif
