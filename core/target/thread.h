/* One thread of another process: its state, and what it does while it is being attached to. */
#ifndef CORE_TARGET_THREAD_H
#define CORE_TARGET_THREAD_H

#include "core/open/event.h"

struct pc_thread_status {
    char state; /* the letter that ps shows: X if it has gone, and R if it cannot be asked */
    char comm[PC_COMM_SIZE];
};

/* `tasks` is its process's /proc/PID/task, which saves most of the lookup, or -1. */
struct pc_thread_status pc_thread_status(int tasks, pid_t tid);

/* Likewise. The name is padded with NULs. False if it has gone. */
bool pc_thread_name(int tasks, pid_t tid, char name[PC_COMM_SIZE]);
/* The id itself if /proc does not say. */
pid_t pc_process_of(pid_t id);

/* Shows whether a thread creates others. Set `fd` to -1 and zero the rest. A thread that cannot be
 * watched is assumed to create them.
 */
struct pc_clone_watch {
    int fd;
    struct perf_event_mmap_page *forks; /* or NULL */
    uint64_t settled_ns;                /* of the thread's running time; 0: not set yet */
};

void pc_clone_watch_start(struct pc_clone_watch *watch, pid_t tid);
void pc_clone_watch_stop(struct pc_clone_watch *watch);

/* The first task that the thread has created since the start: 0 for none, -1 if it is unknown. */
pid_t pc_clone_watch_first_child(const struct pc_clone_watch *watch);

/* Whether any clone that the thread was making at the first call has ended. */
bool pc_clone_watch_is_past_clone(struct pc_clone_watch *watch, pid_t tid, char state);

#endif
