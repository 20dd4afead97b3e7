/* idle_threads COUNT: starts that many threads, says so, and waits for the end of its input. */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *idle(void *argument)
{
    pause();
    return argument;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    for (long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0; count > 1; count--) {
        if (pthread_create(&thread, NULL, idle, NULL) != 0)
            errx(1, "cannot start a thread");
    }
    puts("ready");
    fflush(stdout);
    return getchar() != EOF;
}
