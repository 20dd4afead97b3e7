/*
 * Usage: hit_costs seek|switch
 *
 * Prints the CPU nanoseconds of one lseek, or of one switch between two threads that wake each
 * other on one CPU. It takes the best of many short batches, which other work on the machine
 * disturbs least. Then it prints how many it has made.
 */
#include "lib/base/clock.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { BATCHES = 100, SEEKS = 5000, SWITCHES = 1000, FILES = 4 };

static int files[FILES], ping, pong;

static void seek_batch(void)
{
    for (int i = 0; i < SEEKS; i++)
        lseek(files[i % FILES], 0, SEEK_CUR);
}

static void switch_batch(void)
{
    eventfd_t ball;
    for (int i = 0; i < SWITCHES / 2; i++) {
        eventfd_write(ping, 1);
        eventfd_read(pong, &ball);
    }
}

static void *answer(void *nothing)
{
    for (eventfd_t ball; eventfd_read(ping, &ball) == 0;)
        eventfd_write(pong, 1);
    return nothing;
}

/* Under SCHED_BATCH a wakeup preempts nobody, so that each one causes exactly one switch. */
static int start_partner(void)
{
    pthread_t partner;
    ping = eventfd(0, 0);
    pong = eventfd(0, 0);
    return sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0})
               ?: pthread_create(&partner, NULL, answer, NULL);
}

int main(int argc, char **argv)
{
    int switches = argc > 1 && strcmp(argv[1], "switch") == 0, each = switches ? SWITCHES : SEEKS;
    cpu_set_t here = {0};
    CPU_SET(sched_getcpu(), &here);
    if (sched_setaffinity(0, sizeof(here), &here) < 0 || (switches && start_partner() != 0))
        return 1;
    for (int i = 0; i < FILES; i++)
        files[i] = open("/dev/null", O_RDONLY);
    uint64_t best = UINT64_MAX;
    for (int i = 0; i < BATCHES; i++) {
        uint64_t start = pc_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
        (switches ? switch_batch : seek_batch)();
        uint64_t spent = pc_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start;
        best = spent < best ? spent : best;
    }
    printf("cost %.1f hits %d\n", (double)best / each, BATCHES * each);
    return 0;
}
