/*
 * thread_relay: one thread keeps starting another and waiting for its end, until standard input
 * gives a byte. Then it calls getppid 100 times. All run on one CPU, where the kernel swaps the
 * events of a thread and its child instead of switching them.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The records of more threads could overflow the rings of other tests. */
enum { CALLS = 100, MOST_THREADS = 2000 };

static atomic_bool stop;

static void *do_nothing(void *unused)
{
    return unused;
}

static void *keep_starting(void *unused)
{
    pthread_t child;
    for (int started = 0; !stop; started++)
        if (started >= MOST_THREADS)
            usleep(1000);
        else if (pthread_create(&child, NULL, do_nothing, NULL) == 0)
            pthread_join(child, NULL);
    for (int i = 0; i < CALLS; i++)
        syscall(SYS_getppid);
    return unused;
}

int main(void)
{
    pthread_t starter;
    cpu_set_t here = {0};
    CPU_SET(sched_getcpu(), &here);
    if (sched_setaffinity(0, sizeof(here), &here) < 0 ||
        pthread_create(&starter, NULL, keep_starting, NULL) != 0)
        return 1;
    puts("ready");
    fflush(stdout);
    getchar();
    stop = true;
    return pthread_join(starter, NULL);
}
