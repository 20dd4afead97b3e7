/*
 * measure FILE COMMAND...
 *
 * Runs the command and writes its wall time, its own CPU time, that with its children's, its peak
 * memory in KB, and the wall time until all that it left running has ended. Times are nanoseconds.
 * A peak survives exec, so the parent must be this small.
 */
#include "lib/base/clock.h"

#include <err.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t cpu_time(const struct rusage *usage)
{
    return (uint64_t)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * PC_SECOND +
           (uint64_t)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000;
}

/* Work that is left to a process in the background is still the command's own. */
static uint64_t await_orphans(void)
{
    uint64_t total = 0;
    for (struct rusage usage; wait4(-1, NULL, __WALL, &usage) > 0;)
        total += cpu_time(&usage);
    return total;
}

int main(int argc, char **argv)
{
    FILE *report = argc > 2 ? fopen(argv[1], "we") : NULL;
    if (!report)
        errx(2, "usage: measure FILE COMMAND...");
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        err(1, "prctl");
    pid_t pid;
    siginfo_t end;
    uint64_t start = pc_clock_ns(CLOCK_MONOTONIC);
    if (posix_spawnp(&pid, argv[2], NULL, NULL, argv + 2, environ) != 0)
        errx(127, "cannot run %s", argv[2]);
    /* Until it is reaped, its CPU clock can be read, and that leaves its children out. */
    if (waitid(P_PID, (id_t)pid, &end, WEXITED | WNOWAIT) < 0)
        err(1, "waitid");
    uint64_t wall = pc_clock_ns(CLOCK_MONOTONIC) - start;
    clockid_t clock;
    if (clock_getcpuclockid(pid, &clock) != 0)
        errx(1, "no CPU clock");
    uint64_t own = pc_clock_ns(clock);
    struct rusage usage;
    if (wait4(pid, NULL, 0, &usage) < 0)
        err(1, "wait4");
    uint64_t orphans = await_orphans();
    fprintf(report, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %ld %" PRIu64 "\n", wall, own + orphans,
            cpu_time(&usage) + orphans, usage.ru_maxrss, pc_clock_ns(CLOCK_MONOTONIC) - start);
    if (fclose(report) != 0)
        err(1, "%s", argv[1]);
    return end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
}
