/* A workload with frame pointers and many distinct stacks, like an interpreter's or a compiler's.
 * Usage: call_trees SECONDS, of CPU time. */
#include "lib/base/clock.h"

#include <stdlib.h>

enum { KINDS = 64, DEEPEST = 40, TREES = 3000 };

static volatile uint64_t result;
static void visit(uint64_t seed, int depth);

static inline uint64_t next(uint64_t seed)
{
    return (seed ^ seed >> 29) * UINT64_C(0xbf58476d1ce4e5b9) + 1;
}

/* The counter keeps the compiler from merging them. */
#define NODE(name)                                                                                 \
    __attribute__((noinline)) static void name(uint64_t seed, int depth)                           \
    {                                                                                              \
        for (uint64_t work = seed % 256; work > 0; work--)                                         \
            result = next(result);                                                                 \
        visit(next(seed), depth + 1);                                                              \
        result += __COUNTER__;                                                                     \
    }
#define NAME(name) name,
#define FOUR(make, name) make(name##0) make(name##1) make(name##2) make(name##3)
#define SIXTEEN(make, name)                                                                        \
    FOUR(make, name##_a) FOUR(make, name##_b) FOUR(make, name##_c) FOUR(make, name##_d)
#define ALL(make) SIXTEEN(make, scan) SIXTEEN(make, parse) SIXTEEN(make, lower) SIXTEEN(make, emit)

ALL(NODE)

/* Few functions call each other near the root, and many near the leaves. */
__attribute__((always_inline)) static inline void visit(uint64_t seed, int depth)
{
    static void (*const nodes[KINDS])(uint64_t, int) = {ALL(NAME)};
    if (depth < DEEPEST && (depth < 8 || (seed >> 20) % 12))
        nodes[((uint64_t)depth * 7 + (seed >> 40) % (1 + (uint64_t)depth / 4)) % KINDS](seed,
                                                                                        depth);
}

int main(int argc, char **argv)
{
    uint64_t end_ns = argc > 1 ? (uint64_t)(strtod(argv[1], NULL) * (double)PC_SECOND) : 0;
    while (pc_clock_ns(CLOCK_PROCESS_CPUTIME_ID) < end_ns)
        for (uint64_t tree = 1; tree <= TREES; tree++)
            visit(next(next(tree)), 0);
    return 0;
}
