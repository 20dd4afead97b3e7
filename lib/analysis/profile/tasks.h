/* Threads and processes as they come and go: their names and address spaces at the present moment
 * of the recording. */
#ifndef LIB_ANALYSIS_PROFILE_TASKS_H
#define LIB_ANALYSIS_PROFILE_TASKS_H

#include "lib/analysis/symbols/space.h"

#include <sys/queue.h>

enum { PC_COMM_SIZE = 16 };

struct pc_process {
    int32_t pid;
    unsigned threads;
    struct pc_space *space;
};

struct pc_thread {
    int32_t tid;
    char comm[PC_COMM_SIZE]; /* padded with zeros */
    bool named, ended;
    uint64_t end_time;
    struct pc_process *process;
    TAILQ_ENTRY(pc_thread) link;
};

struct pc_census {
    struct pc_map threads, processes;
    TAILQ_HEAD(pc_thread_list, pc_thread) living, ended;
    size_t ended_count;
    struct pc_thread *recent;
    uint32_t versions; /* of address spaces */
};

void pc_census_init(struct pc_census *tasks);
void pc_census_free(struct pc_census *tasks);

/* Finds or adds a thread. */
struct pc_thread *pc_census_thread(struct pc_census *tasks, int32_t pid, int32_t tid);

void pc_census_rename(struct pc_census *tasks, int32_t pid, int32_t tid, const char *comm,
                      bool exec);
void pc_census_fork(struct pc_census *tasks, int32_t pid, int32_t tid, int32_t parent_pid,
                    int32_t parent_tid, bool inherit_maps);
void pc_census_exit(struct pc_census *tasks, int32_t tid, uint64_t time);

/* For a live run, in which exits may be lost: ends the threads that are gone, and marks the
 * binaries of the others as used. */
void pc_census_sweep(struct pc_census *tasks, uint64_t time, uint64_t epoch);

#endif
