/* static_probes TURNS: passes shop:sale twice a turn, at two sites, and shop:guarded once if that
 * is switched on. The notes are written out here, so that the build needs no <sys/sdt.h>. */
#include <stdlib.h>

#define NOTE(name, semaphore, arguments)                                                           \
    "1: nop\n"                                                                                     \
    ".pushsection .note.stapsdt, \"\", \"note\"\n"                                                 \
    ".balign 4\n"                                                                                  \
    ".4byte 8, 3f - 2f, 3\n"                                                                       \
    ".asciz \"stapsdt\"\n"                                                                         \
    "2: .8byte 1b, 0, " semaphore "\n"                                                             \
    ".asciz \"shop\", \"" name "\", \"" arguments "\"\n"                                           \
    "3: .balign 4\n"                                                                               \
    ".popsection\n"

__attribute__((section(".probes"), used)) volatile unsigned short guarded_semaphore;
int stock = -3;

#if defined(__x86_64__)
#define IN_A_VARIABLE "m"
#else
#define IN_A_VARIABLE "r"
#endif

int main(int argc, char **argv)
{
    for (int turn = 0, turns = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0; turn < turns;
         turn++) {
        volatile int on_the_stack = turn;
        __asm__ volatile(NOTE("sale", "0", "-4@%0 8@%1 -4@%2")::"r"(-turn), "r"("tea"), "n"(5));
        __asm__ volatile(NOTE("sale", "0", "-4@%0 8@%1 -4@%2")::"m"(on_the_stack), "r"("jam"),
                         IN_A_VARIABLE(stock));
        if (guarded_semaphore)
            __asm__ volatile(NOTE("guarded", "guarded_semaphore", "")::: "memory");
    }
    return 0;
}
