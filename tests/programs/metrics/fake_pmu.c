/*
 * Preloaded into pcollect or perf, this gives it the PMUs of a fixture machine, with made-up
 * counts.
 *
 *   FAKE_SYSFS     the tree that stands in for /sys
 *   FAKE_DONE      a file that the measured command makes. Until then nothing is counted and the
 *                  clock stands still; from then on, exactly two seconds have passed.
 *   FAKE_COUNTS    "TYPE:CONFIG=COUNT ...", for each CPU. Any other event counts a hash of its
 * attr. FAKE_SEED      goes into that hash FAKE_COUNTERS  how many events a kernel group can have,
 * apart from Intel's slots and their parts
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 1 << 16, SECONDS = 2, SLOTS = 0x400 };

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static struct fake {
    bool open;
    int next; /* in its kernel group, or 0 */
    uint32_t type;
    uint64_t config, read_format, count;
} fakes[MOST_DESCRIPTORS];

static bool is_fake(int fd)
{
    return fd >= 0 && fd < MOST_DESCRIPTORS && fakes[fd].open;
}

static bool is_done(void)
{
    return access(getenv("FAKE_DONE") ?: "", F_OK) == 0;
}

/* Like the x86 driver, it takes the generic cycles and instructions for raw events. */
static void translate(struct fake *fake)
{
    if (fake->type != PERF_TYPE_HARDWARE || (uint32_t)fake->config > PERF_COUNT_HW_INSTRUCTIONS)
        return;
    fake->type = (uint32_t)(fake->config >> PERF_PMU_TYPE_SHIFT) ?: PERF_TYPE_RAW;
    fake->config = (uint32_t)fake->config == PERF_COUNT_HW_CPU_CYCLES ? 0x3c : 0xc0;
}

static uint64_t count_of(const struct fake *fake, const struct perf_event_attr *attr)
{
    for (char *at = getenv("FAKE_COUNTS"); at && *at;) {
        uint64_t type = strtoull(at, &at, 0), config = strtoull(at + 1, &at, 0);
        uint64_t count = strtoull(at + 1, &at, 0);
        if (type == fake->type && config == fake->config)
            return count;
    }
    const uint64_t parts[] = {fake->type, fake->config, attr->config1, attr->exclude_user,
                              attr->exclude_kernel};
    uint64_t hash = strtoull(getenv("FAKE_SEED") ?: "0", NULL, 0);
    for (size_t i = 0; i < sizeof(parts) / sizeof(parts[0]); i++) {
        hash = (hash + parts[i] + 1) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 29;
    }
    return 1000000 + hash % 9000000;
}

static bool is_part_of_slots(const struct fake *fake)
{
    return fake->type == PERF_TYPE_RAW && (fake->config & ~0x700ULL) == 0x8000;
}

static bool takes_counter(const struct fake *fake)
{
    return fake->type != PERF_TYPE_SOFTWARE && !is_part_of_slots(fake) &&
           !(fake->type == PERF_TYPE_RAW && fake->config == SLOTS);
}

/* As the kernel checks a group. */
static bool can_join(const struct fake *fake, int leader)
{
    unsigned long counters = takes_counter(fake);
    if (is_part_of_slots(fake) && (leader < 0 || fakes[leader].config != SLOTS))
        return false;
    for (int fd = leader; fd > 0; fd = fakes[fd].next) {
        counters += takes_counter(&fakes[fd]);
        if (fake->type == PERF_TYPE_RAW && !takes_counter(fake) && fakes[fd].config == fake->config)
            return false;
    }
    return counters <= strtoul(getenv("FAKE_COUNTERS") ?: "1000", NULL, 0);
}

static long open_fake(const struct perf_event_attr *attr, int leader)
{
    struct fake fake = {true, 0, attr->type, attr->config, attr->read_format, 0};
    translate(&fake);
    fake.count = count_of(&fake, attr);
    if ((leader >= 0 && !is_fake(leader)) || !can_join(&fake, leader)) {
        errno = EINVAL;
        return -1;
    }
    int fd = eventfd(0, EFD_CLOEXEC);
    if (fd < 0 || fd >= MOST_DESCRIPTORS)
        return -1;
    fakes[fd] = fake;
    while (leader >= 0 && fakes[leader].next)
        leader = fakes[leader].next;
    if (leader >= 0)
        fakes[leader].next = fd;
    return fd;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */

long syscall(long number, ...)
{
    long args[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        args[i] = va_arg(list, long);
    va_end(list);
    const struct perf_event_attr *attr;
    memcpy(&attr, &args[0], sizeof(args[0]));
    if (number == SYS_perf_event_open)
        return open_fake(attr, (int)args[3]);
    return REAL(syscall)(number, args[0], args[1], args[2], args[3], args[4], args[5]);
}

static size_t put_count(uint64_t *words, int fd, bool done)
{
    words[0] = done ? fakes[fd].count : 0;
    return 1;
}

ssize_t read(int fd, void *buffer, size_t size)
{
    if (!is_fake(fd))
        return REAL(read)(fd, buffer, size);
    uint64_t format = fakes[fd].read_format, *words = buffer, members = 0;
    bool done = is_done(), group = format & PERF_FORMAT_GROUP;
    size_t length = group ? 1 : put_count(words, fd, done);
    for (uint64_t time = PERF_FORMAT_TOTAL_TIME_ENABLED; time < PERF_FORMAT_ID; time <<= 1)
        if (format & time)
            words[length++] = 1 + (done ? SECONDS * 1000000000ULL : 0);
    for (int member = fd; member > 0; member = group ? fakes[member].next : 0, members++) {
        length += group ? put_count(words + length, member, done) : 0;
        if (format & PERF_FORMAT_ID)
            words[length++] = (uint64_t)member;
        if (format & PERF_FORMAT_LOST)
            words[length++] = 0;
    }
    if (group)
        words[0] = members;
    return (ssize_t)(length * sizeof(*words));
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list list;
    va_start(list, request);
    uint64_t *argument = va_arg(list, uint64_t *);
    va_end(list);
    if (!is_fake(fd))
        return REAL(ioctl)(fd, request, argument);
    if (request == PERF_EVENT_IOC_ID)
        *argument = (uint64_t)fd;
    return 0;
}

/* Rings stay empty. */
void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
    if (is_fake(fd))
        return REAL(mmap64)(address, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return REAL(mmap64)(address, size, protection, flags, fd, offset);
}

int close(int fd)
{
    if (is_fake(fd))
        fakes[fd].open = false;
    return REAL(close)(fd);
}

int openat(int directory, const char *path, int flags, ...)
{
    va_list list;
    va_start(list, flags);
    mode_t mode = va_arg(list, mode_t);
    va_end(list);
    if (strcmp(path, "/proc/cpuinfo") == 0)
        path = "/dev/null";
    return REAL(openat)(directory, strcmp(path, "/sys") == 0 ? getenv("FAKE_SYSFS") : path, flags,
                        mode);
}

/* perf reads the online CPUs past its own SYSFS_PATH. */
FILE *fopen64(const char *path, const char *mode)
{
    char moved[PATH_MAX];
    bool in_sysfs = strncmp(path, "/sys/", strlen("/sys/")) == 0;
    if (in_sysfs)
        snprintf(moved, sizeof(moved), "%s%s", getenv("FAKE_SYSFS"), path + strlen("/sys"));
    return REAL(fopen64)(in_sysfs ? moved : path, mode);
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    static struct timespec start;
    if (clock != CLOCK_MONOTONIC)
        return REAL(clock_gettime)(clock, time);
    if (!start.tv_sec)
        REAL(clock_gettime)(clock, &start);
    *time = start;
    time->tv_sec += is_done() ? SECONDS : 0;
    return 0;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
