/* spin TURNS: runs a loop of two instructions that many times. For arm64. */
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    unsigned long long turns = strtoull(argv[1], NULL, 10);
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
    return 0;
}
