#include "core/target/thread.h"

#include "core/kernel/calls.h"
#include "core/open/event.h"
#include "lib/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* Many times what the kernel needs to make a thread. */
enum { LONGEST_CLONE_NS = 500000 };

struct fork_record {
    struct perf_event_header header;
    pid_t pid, parent_pid, tid;
};

struct pc_thread_status pc_thread_status(int tasks, pid_t tid)
{
    struct pc_thread_status status = {.state = 'X'};
    char path[48], stat[1024];
    if (tasks < 0)
        snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", tid, tid);
    else
        snprintf(path, sizeof(path), "%d/stat", tid);
    int length = pc_read_text(tasks, path, stat, sizeof(stat));
    if (length < 0 && length != -ENOENT && length != -ESRCH)
        status.state = 'R';
    const char *name = length < 0 ? NULL : strchr(stat, '(');
    const char *name_end = name ? strrchr(name++, ')') : NULL;
    if (name_end && name_end[1]) {
        status.state = name_end[2];
        memcpy(status.comm, name, MIN((size_t)(name_end - name), sizeof(status.comm) - 1));
    }
    return status;
}

bool pc_thread_name(int tasks, pid_t tid, char name[PC_COMM_SIZE])
{
    static const char worker[] = "kworker/";
    char path[48], text[128];
    snprintf(path, sizeof(path), tasks < 0 ? "/proc/%d/comm" : "%d/comm", tid);
    int fd = openat(tasks, path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof(text));
    pc_close(&fd);
    if (length <= 0)
        return false;
    text[length - 1] = '\0'; /* the newline: any other white space is part of the name */
    /* /proc adds to the name of a kernel worker what it did last. */
    if (strncmp(text, worker, strlen(worker)) == 0 && strchr(text, ':'))
        text[strcspn(text, "+-")] = '\0';
    memset(name, 0, PC_COMM_SIZE);
    memcpy(name, text, strnlen(text, PC_COMM_SIZE - 1));
    return true;
}

pid_t pc_process_of(pid_t id)
{
    char path[32];
    struct pc_buffer status = {0};
    snprintf(path, sizeof(path), "/proc/%d/status", id);
    const char *line =
        pc_read_file(AT_FDCWD, path, &status, 1 << 20) == 0 ? strstr(status.data, "\nTgid:") : NULL;
    pid_t process = line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : id;
    pc_buffer_free(&status);
    return process;
}

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void open_watch(struct pc_clone_watch *watch, pid_t tid)
{
    struct perf_event_attr attr = pc_idle_attr();
    attr.task = 1;
    watch->fd = pc_perf_open(&attr, tid, -1, -1, 0);
}

void pc_clone_watch_start(struct pc_clone_watch *watch, pid_t tid)
{
    open_watch(watch, tid);
    if (watch->fd >= 0)
        pc_perf_map(watch->fd, 2 * page_size(), &watch->forks);
}

void pc_clone_watch_stop(struct pc_clone_watch *watch)
{
    if (watch->forks)
        pc_perf_unmap(watch->forks, 2 * page_size());
    if (watch->fd >= 0)
        pc_perf_close(watch->fd);
    *watch = (struct pc_clone_watch){.fd = -1};
}

pid_t pc_clone_watch_first_child(const struct pc_clone_watch *watch)
{
    if (!watch->forks)
        return -1;
    if (__atomic_load_n(&watch->forks->data_head, __ATOMIC_ACQUIRE) == 0)
        return 0;
    const struct fork_record *first = (const void *)((const char *)watch->forks + page_size());
    return first->header.type == PERF_RECORD_FORK ? first->tid : 0;
}

/* A clone can be preempted or blocked for any time, but never sleeps interruptibly. */
bool pc_clone_watch_is_past_clone(struct pc_clone_watch *watch, pid_t tid, char state)
{
    union pc_single_read clock;
    if (!strchr("RD", state))
        return true;
    if (watch->fd < 0)
        open_watch(watch, tid);
    if (watch->fd < 0 || pc_perf_read(watch->fd, &clock, sizeof(clock)) != sizeof(clock))
        return false;
    if (!watch->settled_ns)
        watch->settled_ns = clock.read.running_ns + LONGEST_CLONE_NS;
    return clock.read.running_ns >= watch->settled_ns;
}
