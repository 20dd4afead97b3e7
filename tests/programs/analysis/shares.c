/* Spends 50%, 30% and 20% of its CPU time in three functions, by known paths.
 * Usage: shares ROUNDS. A round takes about a millisecond; 0 rounds never end. */
#include <stdlib.h>

#define SEPARATE __attribute__((noinline, aligned(64)))

enum { TENTH = 40000 };

static volatile unsigned long result;

/* Calling something gives each of the three a frame of its own, even where leaves get none. */
SEPARATE static void keep(unsigned long value)
{
    result = value;
}

/* Each step waits for the one before, so a step takes the same time in all three. */
#define BURN(steps)                                                                                \
    unsigned long value = result;                                                                  \
    for (long step = (steps); step > 0; step--)                                                    \
        value = (value ^ value >> 7) * 6364136223846793005u + 1;                                   \
    keep(value);                                                                                   \
    result++

SEPARATE static void half(long tenths)
{
    BURN(tenths * TENTH);
}

SEPARATE static void three_tenths(long tenths)
{
    BURN(tenths * TENTH);
}

SEPARATE static void fifth(long tenths)
{
    BURN(tenths * TENTH);
}

SEPARATE static void left(void)
{
    half(4);
    fifth(2);
    result++;
}

SEPARATE static void right(int depth)
{
    if (depth > 0) {
        right(depth - 1);
    } else {
        half(1);
        three_tenths(3);
    }
    result++;
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    do {
        left();
        right(2);
    } while (--rounds != 0);
    return 0;
}
