/*
 * Preloaded, it gives the PMU the ways of a real one. MOCK_PMU says which:
 *
 *   no-interrupt  counts but cannot sample: RISC-V without Sscofpmf, Arm without an IRQ
 *   s390          does not know an event that samples
 *   no-stacks     samples, but not with stacks: s390's sampling facility
 *   no-branches   lacks the generic branches: Neoverse on Linux 6.1
 *   amd           hands precise cycles to IBS, as Linux 6.1 does; type 1000 is IBS itself
 *   overcounts    is the machine's own PMU, but adds 2% to instructions
 *
 * In all but the last, each hardware event is really cpu-clock.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { IBS_TYPE = 1000, MOST_FDS = 1024, ARGUMENTS = 6 };

static bool overcounts[MOST_FDS];

static bool is(const char *mode)
{
    return strcmp(getenv("MOCK_PMU") ?: "", mode) == 0;
}

static int refusal_of_ibs(const struct perf_event_attr *attr, pid_t pid)
{
    bool excludes = attr->exclude_user || attr->exclude_kernel || attr->exclude_guest;
    return excludes || pid >= 0 || !attr->sample_period ? EINVAL : 0;
}

/* An errno, or 0. */
static int refusal(const struct perf_event_attr *attr, pid_t pid)
{
    if (attr->type == IBS_TYPE)
        return refusal_of_ibs(attr, pid);
    if (is("amd") && attr->precise_ip)
        return attr->precise_ip > 2                       ? EOPNOTSUPP
               : attr->config != PERF_COUNT_HW_CPU_CYCLES ? ENOENT
                                                          : refusal_of_ibs(attr, pid);
    if (is("no-branches") && attr->config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS)
        return ENOENT;
    if (is("no-stacks") && (attr->sample_type & PERF_SAMPLE_CALLCHAIN))
        return EOPNOTSUPP;
    return !attr->sample_period ? 0 : is("no-interrupt") ? EOPNOTSUPP : is("s390") ? ENOENT : 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
long syscall(long number, ...)
{
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    long given[ARGUMENTS];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < ARGUMENTS; i++)
        given[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number != SYS_perf_event_open)
        return real(number, given[0], given[1], given[2], given[3], given[4], given[5]);

    struct perf_event_attr attr = *(const struct perf_event_attr *)given[0];
    bool instructions =
        attr.type == PERF_TYPE_HARDWARE && attr.config == PERF_COUNT_HW_INSTRUCTIONS;
    attr.size = sizeof(attr);
    if (!is("overcounts") && (attr.type == PERF_TYPE_HARDWARE || attr.type == IBS_TYPE)) {
        if ((errno = refusal(&attr, (pid_t)given[1])))
            return -1;
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_CPU_CLOCK;
    }
    long fd = real(number, &attr, given[1], given[2], given[3], given[4]);
    if (fd >= 0 && fd < MOST_FDS)
        overcounts[fd] = is("overcounts") && instructions && (attr.read_format & PERF_FORMAT_GROUP);
    return fd;
}

int close(int fd)
{
    if (fd >= 0 && fd < MOST_FDS)
        overcounts[fd] = false;
    return (int)syscall(SYS_close, fd);
}

/* A group's read has the number of events and two times, and then the leader's count. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t read(int fd, void *buffer, size_t size)
{
    ssize_t length = syscall(SYS_read, fd, buffer, size);
    uint64_t *words = buffer;
    if (length >= (ssize_t)(4 * sizeof(*words)) && fd < MOST_FDS && overcounts[fd])
        words[3] += words[3] / 50;
    return length;
}
