#include "plugins/probe/returns.h"

#include "lib/base/clock.h"
#include "lib/base/cpuset.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel logs a line at most ten times in five seconds. */
#define BURST_NS (5 * PC_SECOND)
enum { LINES_IN_A_BURST = 10, LONGEST_RECORD = 8192 };

/* A record starts with PRIORITY,SEQUENCE,MICROSECONDS. */
static void note_line(struct pc_nesting_log *log, const char *record, uint64_t now_ns)
{
    const char *sequence = strchr(record, ','), *time = sequence ? strchr(sequence + 1, ',') : NULL;
    uint64_t logged_ns = time ? strtoull(time + 1, NULL, 10) * 1000 : 0;
    if (!log->lines || logged_ns - log->burst_ns > BURST_NS) {
        log->lines = 0;
        log->burst_ns = logged_ns;
    }
    if (++log->lines >= LINES_IN_A_BURST)
        log->muted_until_ns = (now_ns ?: logged_ns) + BURST_NS;
}

/* `now_ns` is 0 for the lines from before the run. Returns whether there was any. */
static bool read_lines(struct pc_nesting_log *log, uint64_t now_ns)
{
    char record[LONGEST_RECORD];
    bool found = false;
    for (ssize_t length; (length = read(log->fd, record, sizeof(record) - 1)) > 0 ||
                         (length < 0 && errno == EPIPE);) {
        record[length > 0 ? length : 0] = '\0';
        bool matches = strstr(record, "omit uretprobe");
        if (matches)
            note_line(log, record, now_ns);
        found |= matches || length < 0; /* EPIPE: lines were overwritten unread */
    }
    return found;
}

void pc_nesting_log_open(struct pc_nesting_log *log)
{
    *log = (struct pc_nesting_log){.fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    if (log->fd < 0)
        return;
    read_lines(log, 0);
    /* The log's clock is not quite ours. */
    uint64_t now_ns = pc_clock_ns(CLOCK_MONOTONIC);
    if (log->muted_until_ns <= now_ns)
        log->muted_until_ns = 0;
    else if (log->muted_until_ns > now_ns + BURST_NS)
        log->muted_until_ns = now_ns + BURST_NS;
}

const char *pc_nesting_log_look(struct pc_nesting_log *log)
{
    uint64_t now_ns = pc_clock_ns(CLOCK_MONOTONIC);
    if (log->fd < 0)
        return "the kernel drops the returns of calls that nest over 64 deep, and says so only in "
               "/dev/kmsg, which cannot be read";
    bool missed = read_lines(log, now_ns) || log->muted_until_ns;
    if (log->muted_until_ns <= now_ns)
        log->muted_until_ns = 0;
    return missed ? "the kernel has dropped the returns of calls that nested over 64 deep" : NULL;
}

int pc_open_probe(const struct pcollect_event *event, int pid, int cpu, bool enabled)
{
    struct perf_event_attr attr = *event->attr;
    attr.disabled = !enabled;
    if (event->config1_text)
        attr.config1 = (uintptr_t)event->config1_text;
    long fd = syscall(SYS_perf_event_open, &attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

/* Not with sysconf: musl's counts only the CPUs that this thread may run on. */
static long count_possible_cpus(void)
{
    char list[256];
    struct pc_cpuset cpus;
    if (pc_read_text(AT_FDCWD, "/sys/devices/system/cpu/possible", list, sizeof(list)) < 0 ||
        pc_cpuset_parse(&cpus, list) < 0)
        return 0;
    long count = 0;
    PC_EACH_CPU (cpu, &cpus)
        count = cpu + 1;
    return count;
}

/* Calls are counted first, so that no return is counted whose call was not. */
void pc_return_balance_add(struct pc_return_balance *balance,
                           const struct pcollect_event *returning)
{
    struct perf_event_attr attr = *returning->attr;
    struct pcollect_event calling = *returning;
    long cpus = count_possible_cpus();
    balance->unknown |= cpus == 0;
    attr.config = 0;
    calling.attr = &attr;
    for (long i = 0; !balance->unknown && i < 2 * cpus; i++) {
        __auto_type fds = i < cpus ? &balance->calls : &balance->returns;
        int fd = PC_RESERVE(fds, fds->count + 1)
                     ?: pc_open_probe(i < cpus ? &calling : returning, -1, (int)(i % cpus), true);
        if (fd >= 0)
            fds->items[fds->count++] = fd;
        balance->unknown = fd < 0 && fd != -ENODEV; /* that CPU is offline */
    }
}

static uint64_t sum_of(const int *fds, size_t count)
{
    uint64_t sum = 0, value;
    for (size_t i = 0; i < count; i++)
        sum += read(fds[i], &value, sizeof(value)) == sizeof(value) ? value : 0;
    return sum;
}

const char *pc_return_balance_look(const struct pc_return_balance *balance)
{
    uint64_t returns = sum_of(balance->returns.items, balance->returns.count);
    if (!balance->unknown && sum_of(balance->calls.items, balance->calls.count) == returns)
        return NULL;
    return "some calls have not been seen to return, and without write access to tracefs the "
           "kernel awaits only a few returns at once";
}

void pc_return_balance_close(struct pc_return_balance *balance)
{
    while (balance->calls.count)
        close(balance->calls.items[--balance->calls.count]);
    while (balance->returns.count)
        close(balance->returns.items[--balance->returns.count]);
    free(balance->calls.items);
    free(balance->returns.items);
    *balance = (struct pc_return_balance){0};
}
