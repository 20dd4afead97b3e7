/* ping_pong N: prints its child's pid and waits for the FIFO `go`. Then the two wake each other on
 * one CPU until they have switched N times, and it writes their CPU time in ns to the FIFO `done`.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static long long cpu_ns(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000LL +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000LL;
}

int main(int argc, char **argv)
{
    int there[2], back[2];
    char ball = 0;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    if (argc != 2 || sched_setaffinity(0, sizeof(cpus), &cpus) < 0 || pipe(there) || pipe(back))
        return 2;
    long rounds = atol(argv[1]) / 2;
    pid_t child = fork();
    for (long i = 0; child == 0 && i < rounds; i++)
        if (read(there[0], &ball, 1) != 1 || write(back[1], &ball, 1) != 1)
            return 1;
    if (child <= 0)
        return child < 0;
    printf("%d\n", child);
    fflush(stdout);
    FILE *go = fopen("go", "r");
    if (!go || fgetc(go) == EOF || fclose(go))
        return 1;
    for (long i = 0; i < rounds; i++)
        if (write(there[1], &ball, 1) != 1 || read(back[0], &ball, 1) != 1)
            return 1;
    wait(NULL);
    FILE *done = fopen("done", "w");
    return !done || fprintf(done, "%lld\n", cpu_ns(RUSAGE_SELF) + cpu_ns(RUSAGE_CHILDREN)) < 0 ||
           fclose(done);
}
