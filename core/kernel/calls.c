#include "core/kernel/calls.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int pc_perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
                 unsigned long flags)
{
    long fd = syscall(SYS_perf_event_open, attr, pid, cpu, leader, flags | PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

ssize_t pc_perf_read(int fd, void *buffer, size_t size)
{
    ssize_t length = read(fd, buffer, size);
    return length < 0 ? -errno : length;
}

int pc_perf_ioctl(int fd, unsigned long request, unsigned long argument)
{
    int result = ioctl(fd, request, argument);
    return result < 0 ? -errno : result;
}

int pc_perf_map(int fd, size_t size, struct perf_event_mmap_page **page)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return -errno;
    *page = memory;
    return 0;
}

void pc_perf_unmap(struct perf_event_mmap_page *page, size_t size)
{
    munmap(page, size);
}

void pc_perf_close(int fd)
{
    close(fd);
}
