/* Threads and processes as they come and go, at the present moment of a recording. Records must
 * come in time order. */
#ifndef LIB_RECORDING_TASKS_H
#define LIB_RECORDING_TASKS_H

#include "lib/base/map.h"
#include "lib/recording/record.h"

#include <sys/queue.h>

enum { PC_COMM_SIZE = 16 }; /* of a thread's name, with its NUL */

struct pc_process {
    int32_t pid;
    unsigned threads, living;
    void *maps; /* the caller's record of its address space, or NULL: see pc_map_keeper */
};

struct pc_thread {
    int32_t tid;
    char comm[PC_COMM_SIZE]; /* padded with zeros; ":TID" or "swapper" until it is `named` */
    bool named, ended;
    uint64_t end_time;
    struct pc_process *process;
    TAILQ_ENTRY(pc_thread) link;
};

/* A child shares its parent's maps. A process lets go of them when it executes or is forgotten. */
struct pc_map_keeper {
    void (*share)(void *maps);
    void (*release)(void *maps);
};

struct pc_task_tree {
    struct pc_map threads, processes;
    TAILQ_HEAD(pc_thread_list, pc_thread) living, ended;
    size_t ended_count;
    struct pc_thread *recent;
    const struct pc_map_keeper *keeper;
    size_t thread_size; /* raise it at the start for zeroed room of your own after each thread */
};

/* `keeper` may be NULL if no process is given maps. */
void pc_task_tree_init(struct pc_task_tree *tasks, const struct pc_map_keeper *keeper);
void pc_task_tree_free(struct pc_task_tree *tasks);

/* Follows a name, fork or exit, and ignores other records. 0 or -ENOMEM. */
int pc_task_tree_apply(struct pc_task_tree *tasks, const struct pc_sideband *record);

/* Finds or adds a thread. NULL without memory. */
struct pc_thread *pc_task_tree_thread(struct pc_task_tree *tasks, int32_t pid, int32_t tid);
/* NULL if no record has named the thread. */
const char *pc_task_tree_name(const struct pc_task_tree *tasks, int32_t tid);

/* The parts of pc_task_tree_apply. The first two return 0 or -ENOMEM. */
int pc_task_tree_rename(struct pc_task_tree *tasks, int32_t pid, int32_t tid, const char *comm,
                        bool exec);
int pc_task_tree_fork(struct pc_task_tree *tasks, int32_t pid, int32_t tid, int32_t parent_pid,
                      int32_t parent_tid, bool inherit_maps);
void pc_task_tree_exit(struct pc_task_tree *tasks, int32_t tid, uint64_t time);
/* The two parts of that. A thread that has ended lingers for a while. */
void pc_task_tree_end(struct pc_task_tree *tasks, struct pc_thread *thread, uint64_t time);
void pc_task_tree_forget_ended(struct pc_task_tree *tasks, uint64_t time);

/* For a live run, in which exits may be lost: ends the threads that are gone. */
void pc_task_tree_sweep(struct pc_task_tree *tasks, uint64_t time);
/* Asks the running kernel. */
bool pc_task_is_gone(int32_t tid);

#endif
