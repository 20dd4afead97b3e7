/* probed TURNS: does each thing that a probe, breakpoint or filter can count, that many times. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

void call_namesake(void);

volatile long watched;

__attribute__((noinline, used)) static void step(void)
{
    watched = 1;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    prctl(PR_SET_NAME, "7th-probed");
    for (long turns = strtol(argv[1], NULL, 10); turns > 0; turns--) {
        void (*volatile call)(void) = step;
        call();
        call_namesake();
        close(openat(AT_FDCWD, "/dev/null", O_RDONLY));
        close(-7);
    }
    return 0;
}
