/*
 * attach_floor PID READS
 *
 * The floor for watching a process: one kernel group of four software events on each thread, read
 * every 100 ms but for the last time. It prints nothing.
 */
#include "core/kernel/calls.h"
#include "support/file.h"
#include "support/vector.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const int events[] = {PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_PAGE_FAULTS,
                             PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_COUNT_SW_CPU_MIGRATIONS};
static PC_VECTOR(int) leaders;

static int attach(void *context, const struct dirent *thread)
{
    int leader = -1;
    (void)context;
    for (size_t i = 0; i < PC_COUNT(events); i++) {
        struct perf_event_attr attr = {.size = sizeof(attr),
                                       .type = PERF_TYPE_SOFTWARE,
                                       .config = events[i],
                                       .read_format = PERF_FORMAT_GROUP,
                                       .disabled = i == 0,
                                       .inherit = 1};
        int fd = pc_perf_open(&attr, (pid_t)strtol(thread->d_name, NULL, 10), -1, leader, 0);
        if (fd < 0)
            return fd;
        leader = i == 0 ? fd : leader;
    }
    /* Adding to a group that is enabled would interrupt the thread's CPU for each member. */
    return pc_perf_ioctl(leader, PERF_EVENT_IOC_ENABLE, 0) ?: PC_PUSH(&leaders, leader);
}

int main(int argc, char **argv)
{
    char path[64];
    if (argc != 3)
        errx(2, "usage: attach_floor PID READS");
    snprintf(path, sizeof(path), "/proc/%s/task", argv[1]);
    if (pc_list_directory(AT_FDCWD, path, attach, NULL) < 0)
        errx(1, "cannot attach to %s", argv[1]);
    for (long reads = strtol(argv[2], NULL, 10); reads > 0; reads--) {
        unsigned long long values[1 + PC_COUNT(events)];
        for (size_t i = 0; i < leaders.count; i++) {
            if (pc_perf_read(leaders.items[i], values, sizeof(values)) <= 0)
                errx(1, "cannot read");
        }
        if (reads > 1)
            usleep(100000);
    }
    return 0;
}
