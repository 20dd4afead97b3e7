/*
 * spike BEFORE AFTER: works in `early_work` for BEFORE ms, makes one write that takes 150 ms in
 * `planted_spike`, and works in `late_work` for AFTER ms. Meanwhile it makes quick writes, few
 * enough that the slow one is the 99th percentile of its second. It prints the date of the spike.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { SPIKE_MS = 150, TURN_MS = 25, WORK_MS = 5, MORE_THAN_A_PIPE_HOLDS = 2 << 20 };

static char bytes[MORE_THAN_A_PIPE_HOLDS];
static int ends[2], nowhere;

static double milliseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void work(double for_ms)
{
    for (double start = milliseconds(CLOCK_MONOTONIC), turn;
         (turn = milliseconds(CLOCK_MONOTONIC)) < start + for_ms;) {
        while (milliseconds(CLOCK_MONOTONIC) < turn + WORK_MS)
            for (volatile int i = 0; i < 10000; i++)
                continue;
        if (write(nowhere, bytes, 1) < 0)
            exit(1);
        usleep((TURN_MS - WORK_MS) * 1000);
    }
}

static void early_work(double for_ms)
{
    work(for_ms);
}

static void late_work(double for_ms)
{
    work(for_ms);
}

static void *read_late(void *unused)
{
    static char sink[MORE_THAN_A_PIPE_HOLDS];
    usleep(SPIKE_MS * 1000);
    while (read(ends[0], sink, sizeof sink) > 0)
        continue;
    return unused;
}

static void planted_spike(void)
{
    pthread_t reader;
    if (pipe(ends) < 0 || pthread_create(&reader, NULL, read_late, NULL) ||
        write(ends[1], bytes, sizeof bytes) < 0 || close(ends[1]) < 0 || pthread_join(reader, NULL))
        exit(1);
}

int main(int argc, char **argv)
{
    if (argc != 3 || (nowhere = open("/dev/null", O_WRONLY)) < 0)
        return 2;
    early_work(strtod(argv[1], NULL));
    planted_spike();
    double date = milliseconds(CLOCK_REALTIME) / 1e3;
    late_work(strtod(argv[2], NULL));
    printf("%.6f\n", date);
    return 0;
}
