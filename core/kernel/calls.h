/* Every system call on a perf descriptor, in one file that tests replace with a scripted kernel.
 * Failures are negative errnos. */
#ifndef CORE_KERNEL_CALLS_H
#define CORE_KERNEL_CALLS_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <sys/types.h>

/* The descriptor is close-on-exec. */
int pc_perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
                 unsigned long flags);
ssize_t pc_perf_read(int fd, void *buffer, size_t size);
int pc_perf_ioctl(int fd, unsigned long request, unsigned long argument);
int pc_perf_map(int fd, size_t size, struct perf_event_mmap_page **page);
void pc_perf_unmap(struct perf_event_mmap_page *page, size_t size);
void pc_perf_close(int fd);

#endif
