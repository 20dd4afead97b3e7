/*
 * count_floor FILE INTERVAL_US INTERVALS TARGET TYPE:CONFIG...
 *
 * The floor for counting: the events as kernel groups on each site of the target, one read of each
 * an interval, and rows of time, site, event and count. A last read, for the end of the run, is not
 * written. The target is `cpus`, `self`, a /proc/PID/task, or a folder of cgroups.
 */
#include "core/kernel/calls.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/format.h"
#include "lib/base/vector.h"
#include "lib/files/path.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { GROUP_SIZE = 256, BATCH = 256 << 10 };

static char **events;
static PC_VECTOR(int) leaders;

static void open_site(pid_t pid, int cpu, unsigned long flags)
{
    for (char **event = events; *event;) {
        int leader = -1;
        for (int i = 0; i < GROUP_SIZE && *event; i++, event++) {
            char *config;
            struct perf_event_attr attr = {.size = sizeof(attr),
                                           .type = (uint32_t)strtoul(*event, &config, 10),
                                           .read_format = PERF_FORMAT_GROUP,
                                           .disabled = i == 0,
                                           .inherit = cpu < 0};
            attr.config = strtoull(config + 1, NULL, 10);
            int fd = pc_perf_open(&attr, pid, cpu, leader, flags);
            if (fd < 0)
                errx(1, "cannot open %s", *event);
            leader = i == 0 ? fd : leader;
        }
        /* Adding to a group that is enabled would interrupt its CPU for each member. */
        if (pc_perf_ioctl(leader, PERF_EVENT_IOC_ENABLE, 0) < 0 || PC_PUSH(&leaders, leader) < 0)
            errx(1, "cannot enable a group");
    }
}

static void open_cpus(pid_t pid, unsigned long flags)
{
    static long cpus;
    cpus = cpus ?: sysconf(_SC_NPROCESSORS_ONLN);
    for (int cpu = 0; cpu < cpus; cpu++)
        open_site(pid, cpu, flags);
}

static int open_thread(void *unused, const struct dirent *thread)
{
    (void)unused;
    open_site((pid_t)strtol(thread->d_name, NULL, 10), -1, 0);
    return 0;
}

static int open_cgroup(void *parent, const struct dirent *cgroup)
{
    if (cgroup->d_type == DT_DIR)
        open_cpus(openat(*(int *)parent, cgroup->d_name, O_RDONLY | O_CLOEXEC),
                  PERF_FLAG_PID_CGROUP);
    return 0;
}

static void open_target(const char *target)
{
    int folder = open(target, O_PATH | O_CLOEXEC);
    if (strcmp(target, "cpus") == 0)
        open_cpus(-1, 0);
    else if (strcmp(target, "self") == 0)
        open_site(0, -1, 0);
    else if (pc_list_directory(folder, ".", strstr(target, "/proc/") ? open_thread : open_cgroup,
                               &folder) < 0)
        errx(1, "cannot list %s", target);
}

static const uint64_t *read_group(size_t index)
{
    static uint64_t values[1 + GROUP_SIZE];
    if (pc_perf_read(leaders.items[index], values, sizeof(values)) <= 0)
        errx(1, "cannot read a group");
    return values;
}

static char *put_rows(char *out, size_t index, uint64_t now)
{
    const uint64_t *values = read_group(index);
    char start[2 * PC_NUMBER_SIZE];
    char *end = pc_format_u64(stpcpy(pc_format_seconds(start, now, 6), ","), index);
    for (uint64_t i = 0; i < values[0]; i++) {
        out = pc_format_u64(stpcpy(mempcpy(out, start, (size_t)(end - start)), ","), i);
        out = stpcpy(pc_format_u64(stpcpy(out, ","), values[1 + i]), "\n");
    }
    return out;
}

static void write_intervals(const char *path, uint64_t interval, uint64_t count)
{
    static char text[BATCH + GROUP_SIZE * 4 * PC_NUMBER_SIZE];
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC), due = now, end = now + interval * count;
    char *out = text;
    while (now < end) {
        due += ((now - due) / interval + 1) * interval;
        struct timespec until = pc_timespec(due);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
        now = pc_clock_ns(CLOCK_MONOTONIC);
        for (size_t i = 0; i < leaders.count; i++) {
            out = put_rows(out, i, now);
            if (out - text < BATCH && (now < end || i + 1 < leaders.count))
                continue;
            if (pc_write_all(file, text, (size_t)(out - text)) < 0)
                errx(1, "cannot write %s", path);
            out = text;
        }
    }
}

int main(int argc, char **argv)
{
    if (argc < 6)
        errx(2, "usage: count_floor FILE INTERVAL_US INTERVALS TARGET TYPE:CONFIG...");
    uint64_t intervals = strtoull(argv[3], NULL, 10);
    events = argv + 5;
    open_target(argv[4]);
    if (intervals)
        write_intervals(argv[1], strtoull(argv[2], NULL, 10) * 1000, intervals);
    for (size_t i = 0; i < leaders.count; i++)
        read_group(i);
    return 0;
}
