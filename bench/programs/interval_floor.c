/*
 * interval_floor FILE INTERVAL_US INTERVALS TRACEPOINT_ID...
 *
 * The floor for counting at intervals: one kernel group on each CPU, one read of each, and rows of
 * time, CPU, event and count.
 */
#include "core/kernel/calls.h"
#include "support/clock.h"
#include "support/format.h"
#include "support/path.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { MOST_CPUS = 1024, MOST_EVENTS = 2000, BATCH = 256 << 10 };

static int open_group(int cpu, char **ids, int count)
{
    int leader = -1;
    for (int i = 0; i < count; i++) {
        struct perf_event_attr attr = {.size = sizeof(attr),
                                       .type = PERF_TYPE_TRACEPOINT,
                                       .config = strtoull(ids[i], NULL, 10),
                                       .read_format = PERF_FORMAT_GROUP,
                                       .disabled = i == 0};
        int fd = pc_perf_open(&attr, -1, cpu, leader, 0);
        if (fd < 0)
            errx(1, "cannot open tracepoint %s on CPU %d", ids[i], cpu);
        leader = i == 0 ? fd : leader;
    }
    pc_perf_ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
    return leader;
}

static char *put_rows(char *out, int leader, int cpu, uint64_t now)
{
    static uint64_t values[1 + MOST_EVENTS];
    if (pc_perf_read(leader, values, sizeof(values)) <= 0)
        errx(1, "cannot read CPU %d", cpu);
    char start[2 * PC_NUMBER_SIZE];
    char *end = pc_format_i64(stpcpy(pc_format_seconds(start, now, 6), ","), cpu);
    for (uint64_t i = 0; i < values[0]; i++) {
        out = pc_format_u64(stpcpy(mempcpy(out, start, (size_t)(end - start)), ","), i);
        out = stpcpy(pc_format_u64(stpcpy(out, ","), values[1 + i]), "\n");
    }
    return out;
}

int main(int argc, char **argv)
{
    static int leaders[MOST_CPUS];
    static char text[BATCH + MOST_EVENTS * 2 * PC_NUMBER_SIZE];
    int cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
    if (argc < 5 || argc - 4 > MOST_EVENTS || cpus > MOST_CPUS)
        errx(2, "usage: interval_floor FILE INTERVAL_US INTERVALS TRACEPOINT_ID...");
    int file = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    for (int cpu = 0; cpu < cpus; cpu++)
        leaders[cpu] = open_group(cpu, argv + 4, argc - 4);
    uint64_t interval = strtoull(argv[2], NULL, 10) * 1000, now = pc_clock_ns(CLOCK_MONOTONIC);
    uint64_t due = now, end = now + interval * strtoull(argv[3], NULL, 10);
    char *out = text;
    while (now < end) {
        due += ((now - due) / interval + 1) * interval;
        struct timespec until = pc_timespec(due);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
        now = pc_clock_ns(CLOCK_MONOTONIC);
        for (int cpu = 0; cpu < cpus; cpu++) {
            out = put_rows(out, leaders[cpu], cpu, now);
            if (out - text < BATCH && now < end)
                continue;
            if (pc_write_all(file, text, (size_t)(out - text)) < 0)
                errx(1, "cannot write %s", argv[1]);
            out = text;
        }
    }
    return 0;
}
