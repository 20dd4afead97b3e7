/* Sleeps until SIGUSR1, and then spins in a function whose name a profile should have. */
#include <signal.h>

__attribute__((noinline)) static void hot_function(void)
{
    for (volatile unsigned turns = 0;; turns++)
        continue;
}

int main(void)
{
    sigset_t set;
    int number;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, 0);
    sigwait(&set, &number);
    hot_function();
}
