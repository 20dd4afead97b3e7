#include "lib/recording/tasks.h"

#include "lib/base/clock.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

/* A thread is still sampled while the kernel takes it apart, after its exit record. */
static const uint64_t linger_ns = 2 * PC_SECOND;
enum { MOST_LINGERING = 4096 };

#define IDLE_NAME "swapper" /* of thread 0, which no record names */

void pc_task_tree_init(struct pc_task_tree *tasks, const struct pc_map_keeper *keeper)
{
    *tasks = (struct pc_task_tree){.keeper = keeper, .thread_size = sizeof(struct pc_thread)};
    TAILQ_INIT(&tasks->living);
    TAILQ_INIT(&tasks->ended);
}

static void release_maps(const struct pc_task_tree *tasks, struct pc_process *process)
{
    if (process->maps)
        tasks->keeper->release(process->maps);
    process->maps = NULL;
}

static void leave_process(struct pc_task_tree *tasks, struct pc_process *process)
{
    if (--process->threads)
        return;
    if (pc_map_get(&tasks->processes, &process->pid, sizeof(process->pid)) == process)
        pc_map_remove(&tasks->processes, &process->pid, sizeof(process->pid));
    release_maps(tasks, process);
    free(process);
}

static void remove_thread(struct pc_task_tree *tasks, struct pc_thread *thread)
{
    struct pc_thread_list *list = thread->ended ? &tasks->ended : &tasks->living;
    TAILQ_REMOVE(list, thread, link);
    tasks->ended_count -= thread->ended;
    thread->process->living -= !thread->ended;
    tasks->recent = NULL;
    pc_map_remove(&tasks->threads, &thread->tid, sizeof(thread->tid));
    leave_process(tasks, thread->process);
    free(thread);
}

static void remove_all(struct pc_task_tree *tasks, struct pc_thread_list *list)
{
    for (struct pc_thread *thread = TAILQ_FIRST(list), *next; thread; thread = next) {
        next = TAILQ_NEXT(thread, link);
        remove_thread(tasks, thread);
    }
}

void pc_task_tree_free(struct pc_task_tree *tasks)
{
    remove_all(tasks, &tasks->living);
    remove_all(tasks, &tasks->ended);
    pc_map_free(&tasks->threads);
    pc_map_free(&tasks->processes);
}

static struct pc_process *add_process(struct pc_task_tree *tasks, int32_t pid, void *inherited_maps)
{
    struct pc_process *process = malloc(sizeof(*process));
    if (!process)
        return NULL;
    *process = (struct pc_process){.pid = pid, .maps = inherited_maps};
    if (pc_map_put(&tasks->processes, &process->pid, sizeof(pid), process) < 0) {
        free(process);
        return NULL;
    }
    if (inherited_maps)
        tasks->keeper->share(inherited_maps);
    return process;
}

static struct pc_process *process_of(struct pc_task_tree *tasks, int32_t pid)
{
    return pc_map_get(&tasks->processes, &pid, sizeof(pid)) ?: add_process(tasks, pid, NULL);
}

/* The thread replaces any older one with its id. NULL without memory, or without a process. */
static struct pc_thread *add_thread(struct pc_task_tree *tasks, struct pc_process *process,
                                    int32_t tid)
{
    if (!process)
        return NULL;
    process->threads++;
    struct pc_thread *older = pc_map_get(&tasks->threads, &tid, sizeof(tid));
    if (older)
        remove_thread(tasks, older);
    struct pc_thread *thread = calloc(1, tasks->thread_size);
    if (thread)
        *thread = (struct pc_thread){.tid = tid, .process = process};
    if (!thread || pc_map_put(&tasks->threads, &thread->tid, sizeof(tid), thread) < 0) {
        free(thread);
        leave_process(tasks, process);
        return NULL;
    }
    snprintf(thread->comm, sizeof(thread->comm), tid ? ":%d" : IDLE_NAME, tid);
    TAILQ_INSERT_TAIL(&tasks->living, thread, link);
    process->living++;
    return thread;
}

struct pc_thread *pc_task_tree_thread(struct pc_task_tree *tasks, int32_t pid, int32_t tid)
{
    struct pc_thread *thread = tasks->recent;
    if (!thread || thread->tid != tid)
        thread = pc_map_get(&tasks->threads, &tid, sizeof(tid));
    /* The kernel gives -1 for the process of a thread that is nearly gone. */
    if (!thread || (thread->process->pid != pid && pid != -1))
        thread = add_thread(tasks, process_of(tasks, pid), tid);
    return tasks->recent = thread;
}

const char *pc_task_tree_name(const struct pc_task_tree *tasks, int32_t tid)
{
    const struct pc_thread *thread = pc_map_get(&tasks->threads, &tid, sizeof(tid));
    return thread && thread->named ? thread->comm : tid ? NULL : IDLE_NAME;
}

int pc_task_tree_rename(struct pc_task_tree *tasks, int32_t pid, int32_t tid, const char *comm,
                        bool exec)
{
    struct pc_thread *thread = pc_task_tree_thread(tasks, pid, tid);
    /* A thread that executes a program takes over the id of its leader, which has just exited. */
    if (thread && thread->ended)
        thread = add_thread(tasks, thread->process, tid);
    if (!thread)
        return -ENOMEM;
    memset(thread->comm, 0, sizeof(thread->comm));
    memcpy(thread->comm, comm, strnlen(comm, sizeof(thread->comm) - 1));
    thread->named = true;
    if (exec)
        release_maps(tasks, thread->process);
    return 0;
}

int pc_task_tree_fork(struct pc_task_tree *tasks, int32_t pid, int32_t tid, int32_t parent_pid,
                      int32_t parent_tid, bool inherit_maps)
{
    const struct pc_thread *found = pc_task_tree_thread(tasks, parent_pid, parent_tid);
    if (!found)
        return -ENOMEM;
    const struct pc_thread parent = *found; /* a copy, as the child may replace it */
    struct pc_process *process =
        pid == tid && pid != parent_pid
            ? add_process(tasks, pid, inherit_maps ? parent.process->maps : NULL)
            : process_of(tasks, pid);
    struct pc_thread *thread = add_thread(tasks, process, tid);
    if (!thread)
        return -ENOMEM;
    thread->named = parent.named;
    if (parent.named)
        memcpy(thread->comm, parent.comm, sizeof(thread->comm));
    return 0;
}

void pc_task_tree_end(struct pc_task_tree *tasks, struct pc_thread *thread, uint64_t time)
{
    TAILQ_REMOVE(&tasks->living, thread, link);
    TAILQ_INSERT_TAIL(&tasks->ended, thread, link);
    thread->ended = true;
    thread->process->living--;
    thread->end_time = time;
    tasks->ended_count++;
}

void pc_task_tree_forget_ended(struct pc_task_tree *tasks, uint64_t time)
{
    for (struct pc_thread *thread = TAILQ_FIRST(&tasks->ended), *next;
         thread && (tasks->ended_count > MOST_LINGERING || thread->end_time + linger_ns < time);
         thread = next) {
        next = TAILQ_NEXT(thread, link);
        remove_thread(tasks, thread);
    }
}

void pc_task_tree_exit(struct pc_task_tree *tasks, int32_t tid, uint64_t time)
{
    struct pc_thread *thread = pc_map_get(&tasks->threads, &tid, sizeof(tid));
    if (thread && !thread->ended)
        pc_task_tree_end(tasks, thread, time);
    pc_task_tree_forget_ended(tasks, time);
}

int pc_task_tree_apply(struct pc_task_tree *tasks, const struct pc_sideband *record)
{
    if (record->kind == PC_SIDEBAND_NAME)
        return pc_task_tree_rename(tasks, record->pid, record->tid, record->name.text,
                                   record->name.exec);
    if (record->kind == PC_SIDEBAND_FORK)
        return pc_task_tree_fork(tasks, record->pid, record->tid, record->parent.pid,
                                 record->parent.tid, !record->parent.already_running);
    if (record->kind == PC_SIDEBAND_EXIT)
        pc_task_tree_exit(tasks, record->tid, record->time_ns);
    return 0;
}

bool pc_task_is_gone(int32_t tid)
{
    return kill(tid, 0) < 0 && errno == ESRCH;
}

void pc_task_tree_sweep(struct pc_task_tree *tasks, uint64_t time)
{
    pc_task_tree_forget_ended(tasks, time);
    for (struct pc_thread *thread = TAILQ_FIRST(&tasks->living), *next; thread; thread = next) {
        next = TAILQ_NEXT(thread, link);
        if (thread->tid > 0 && pc_task_is_gone(thread->tid))
            pc_task_tree_end(tasks, thread, time);
    }
}
