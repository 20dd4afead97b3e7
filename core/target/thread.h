/* One thread of another process: its state, and what it does while it is being attached to. */
#ifndef CORE_TARGET_THREAD_H
#define CORE_TARGET_THREAD_H

#include "core/series/series.h"

struct pc_thread_status {
    char state; /* the letter that ps shows: X if it has gone, and R if it cannot be asked */
    char comm[PC_COMM_SIZE];
};

/* `tasks` is its process's /proc/PID/task, which saves most of the lookup, or -1. */
struct pc_thread_status pc_thread_status(int tasks, pid_t tid);

/* Set `fd` to -1 and zero the rest. A thread that refuses it is taken to have done anything. */
struct pc_spy {
    int fd;
    struct perf_event_mmap_page *forks; /* or NULL */
    uint64_t settled_ns;                /* of the thread's running time; 0: not set yet */
};

void pc_spy_start(struct pc_spy *spy, pid_t tid);
void pc_spy_stop(struct pc_spy *spy);

/* The first task that the thread has created since the start: 0 for none, -1 if it is unknown. */
pid_t pc_spy_first_child(const struct pc_spy *spy);

/* Whether any clone that the thread was making at the first call has ended. */
bool pc_spy_is_past_clone(struct pc_spy *spy, pid_t tid, char state);

#endif
