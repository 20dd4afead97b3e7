/*
 * repeat_floor RUNS COMMAND...
 *
 * The floor for repeats: task-clock and page-faults as one kernel group that is opened once, and
 * for each run a vfork, a wait and a read. It prints the page faults of all runs.
 */
#include "core/kernel/calls.h"

#include <err.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int open_event(uint64_t config, int leader, bool inherit)
{
    struct perf_event_attr attr = {.size = sizeof(attr),
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = config,
                                   .read_format = PERF_FORMAT_GROUP,
                                   .disabled = leader < 0,
                                   .inherit = inherit,
                                   .enable_on_exec = leader < 0};
    int fd = pc_perf_open(&attr, 0, -1, leader, 0);
    if (fd < 0)
        errx(1, "cannot open an event");
    return fd;
}

static void run(char **command)
{
    int status;
    pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (pid == 0) {
        execvp(command[0], command);
        _exit(127);
    }
    if (pid < 0 || waitpid(pid, &status, 0) < 0 || status != 0)
        errx(1, "%s failed", command[0]);
}

int main(int argc, char **argv)
{
    uint64_t values[3] = {0};
    if (argc < 3)
        errx(2, "usage: repeat_floor RUNS COMMAND...");
    int leader = open_event(PERF_COUNT_SW_TASK_CLOCK, -1, true);
    open_event(PERF_COUNT_SW_PAGE_FAULTS, leader, true);
    open_event(PERF_COUNT_SW_DUMMY, -1, false); /* core/engine/repeats.c says why */
    for (long runs = strtol(argv[1], NULL, 10); runs > 0; runs--) {
        run(argv + 2);
        if (pc_perf_read(leader, values, sizeof(values)) != sizeof(values))
            errx(1, "cannot read the group");
    }
    fprintf(stderr, "%" PRIu64 " page-faults\n", values[2]);
    return 0;
}
