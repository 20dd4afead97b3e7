#include "tests/unit/engine/scripted_kernel.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FIRST_FD = 100000 };

struct scripted_kernel kernel;

static struct scripted_event *event_of(int fd)
{
    if (fd < FIRST_FD || !kernel.events[fd - FIRST_FD].open)
        abort();
    return &kernel.events[fd - FIRST_FD];
}

static size_t hardware_members(const struct scripted_event *leader)
{
    size_t members = 0;
    for (size_t i = 0; i < kernel.count; i++)
        members += kernel.events[i].open && kernel.events[i].leader == leader &&
                   kernel.events[i].attr.type != PERF_TYPE_SOFTWARE;
    return members;
}

int pc_perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
                 unsigned long flags)
{
    (void)flags;
    int refusal = kernel.refuse ? kernel.refuse(attr, pid, cpu) : 0;
    if (refusal)
        return -refusal;
    if (leader >= 0 && kernel.counters && hardware_members(event_of(leader)) == kernel.counters)
        return -EINVAL;
    if (attr->type == PERF_TYPE_RAW && attr->config == SCRIPTED_FOLLOWER &&
        (leader < 0 || event_of(leader)->attr.config != SCRIPTED_LEADER))
        return -EINVAL;
    if (kernel.count == MOST_SCRIPTED_EVENTS)
        return -EMFILE;
    struct scripted_event *event = &kernel.events[kernel.count];
    *event = (struct scripted_event){.open = true, .attr = *attr, .pid = pid, .cpu = cpu};
    event->leader = leader < 0 ? event : event_of(leader);
    return FIRST_FD + (int)kernel.count++;
}

ssize_t pc_perf_read(int fd, void *buffer, size_t size)
{
    struct scripted_event *event = event_of(fd), *leader = event->leader;
    uint64_t *words = buffer;
    size_t used = 3;
    kernel.reads++;
    if (!event->attr.read_format) {
        *words = event->value;
        return sizeof(*words);
    }
    if (leader->busy_reads > 0) {
        leader->busy_reads--;
        return -ECHILD;
    }
    if (leader->in_error)
        return 0;
    for (size_t i = 0; i < kernel.count; i++) {
        if (!kernel.events[i].open || kernel.events[i].leader != leader ||
            kernel.events[i].detached)
            continue;
        if ((used + 1) * sizeof(*words) > size)
            return -ENOSPC;
        words[used++] = kernel.events[i].value;
    }
    words[0] = used - 3;
    words[1] = leader->enabled_ns;
    words[2] = leader->running_ns;
    return (ssize_t)(used * sizeof(*words));
}

int pc_perf_ioctl(int fd, unsigned long request, unsigned long argument)
{
    struct scripted_event *event = event_of(fd);
    if (request == PERF_EVENT_IOC_ID)
        *(uint64_t *)argument = (uint64_t)fd;
    if (request == PERF_EVENT_IOC_ID || request == PERF_EVENT_IOC_SET_OUTPUT)
        return 0;
    if (request == PERF_EVENT_IOC_SET_FILTER)
        return kernel.filter_result;
    event->enabled = request == PERF_EVENT_IOC_ENABLE;
    event->in_error = false;
    if (kernel.counters && event->enabled && !event->enabled_ns) {
        event->enabled_ns = 1;
        event->running_ns = hardware_members(event) <= kernel.counters - kernel.held_counters;
    }
    return 0;
}

int pc_perf_map(int fd, size_t size, struct perf_event_mmap_page **page)
{
    (void)fd;
    *page = calloc(1, size); /* a ring that stays empty */
    return *page ? 0 : -ENOMEM;
}

void pc_perf_unmap(struct perf_event_mmap_page *page, size_t size)
{
    (void)size;
    free(page);
}

/* The loop watches a ring's descriptor, which here is not a real one. */
int epoll_ctl(int epfd, int op, int fd, struct epoll_event *event)
{
    return fd >= FIRST_FD ? 0 : (int)syscall(SYS_epoll_ctl, epfd, op, fd, event);
}

void pc_perf_close(int fd)
{
    event_of(fd)->open = false;
}

struct scripted_event *scripted_event(uint32_t type, uint64_t config, int cpu)
{
    for (size_t i = 0; i < kernel.count; i++) {
        struct scripted_event *event = &kernel.events[i];
        if (event->open && event->attr.type == type && event->attr.config == config &&
            event->cpu == cpu)
            return event;
    }
    abort();
}

size_t scripted_open_count(uint32_t type)
{
    size_t count = 0;
    for (size_t i = 0; i < kernel.count; i++)
        count += kernel.events[i].open && kernel.events[i].attr.type == type;
    return count;
}

void scripted_set(struct scripted_event *event, uint64_t value, uint64_t enabled_ns,
                  uint64_t running_ns)
{
    event->value = value;
    event->leader->enabled_ns = enabled_ns;
    event->leader->running_ns = running_ns;
}
