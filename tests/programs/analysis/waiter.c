/* Waits in the way that its argument names, and prints how many nanoseconds that took. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile long work;

APART static long long now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

APART static void nap(long ms)
{
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
    work++;
}

/* Its frame is larger than the copy that comes with frame pointers. */
APART static void roomy(long ms)
{
    volatile char room[4096];
    room[0] = 0;
    nap(ms);
    work += room[0];
}

APART static void spin(long ms)
{
    for (long long end = now(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000;
         now(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 100000; i++)
            work++;
}

static void *rival(void *unused)
{
    spin(1000000);
    return unused;
}

APART static void await_input(void)
{
    char byte;
    puts("ready");
    fflush(stdout);
    work += read(STDIN_FILENO, &byte, 1);
}

static void move_to(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    sched_setaffinity(0, sizeof set, &set);
}

APART static void descend(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth)
        descend(depth - 1);
    else
        spin(30);
    work++;
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";
    long amount = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    pthread_t thread;
    if (strcmp(how, "compete") == 0 || strcmp(how, "defer") == 0) {
        move_to(sched_getcpu());
        pthread_create(&thread, NULL, rival, NULL);
    }
    long long start = now(CLOCK_MONOTONIC), ran = now(CLOCK_THREAD_CPUTIME_ID);
    if (strcmp(how, "sleep") == 0)
        roomy(amount);
    else if (strcmp(how, "compete") == 0)
        spin(amount);
    else if (strcmp(how, "input") == 0)
        await_input();
    else if (strcmp(how, "descend") == 0)
        descend((int)amount);
    for (long i = 0; strcmp(how, "hop") == 0 && i < amount; i++) {
        move_to((int)(i % 2));
        nap(1);
    }
    if (strcmp(how, "defer") == 0) /* so that a wake-up does not preempt the rival */
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    for (long i = 0; strcmp(how, "defer") == 0 && i < amount; i++)
        nap(1);
    printf("%lld %lld\n", now(CLOCK_MONOTONIC) - start, now(CLOCK_THREAD_CPUTIME_ID) - ran);
    return 0;
}
