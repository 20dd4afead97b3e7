#include "lib/analysis/profile/tasks.h"

#include "lib/base/clock.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

/* A thread is still sampled while the kernel takes it apart, after its exit record. */
static const uint64_t linger_ns = 2 * PC_SECOND;
enum { MOST_LINGERING = 4096 };

void pc_census_init(struct pc_census *tasks)
{
    *tasks = (struct pc_census){0};
    TAILQ_INIT(&tasks->living);
    TAILQ_INIT(&tasks->ended);
}

static void leave_process(struct pc_census *tasks, struct pc_process *process)
{
    if (--process->threads)
        return;
    if (pc_map_get(&tasks->processes, &process->pid, sizeof(process->pid)) == process)
        pc_map_remove(&tasks->processes, &process->pid, sizeof(process->pid));
    pc_space_release(process->space);
    free(process);
}

static void remove_thread(struct pc_census *tasks, struct pc_thread *thread)
{
    struct pc_thread_list *list = thread->ended ? &tasks->ended : &tasks->living;
    TAILQ_REMOVE(list, thread, link);
    tasks->ended_count -= thread->ended;
    tasks->recent = NULL;
    pc_map_remove(&tasks->threads, &thread->tid, sizeof(thread->tid));
    leave_process(tasks, thread->process);
    free(thread);
}

static void remove_all(struct pc_census *tasks, struct pc_thread_list *list)
{
    for (struct pc_thread *thread = TAILQ_FIRST(list), *next; thread; thread = next) {
        next = TAILQ_NEXT(thread, link);
        remove_thread(tasks, thread);
    }
}

void pc_census_free(struct pc_census *tasks)
{
    remove_all(tasks, &tasks->living);
    remove_all(tasks, &tasks->ended);
    pc_map_free(&tasks->threads);
    pc_map_free(&tasks->processes);
}

static struct pc_process *add_process(struct pc_census *tasks, int32_t pid, struct pc_space *space)
{
    struct pc_process *process = PC_ALLOCATE(struct pc_process, 1);
    *process = (struct pc_process){pid, 0, space ?: pc_space_new(&tasks->versions)};
    pc_must_grow(pc_map_put(&tasks->processes, &process->pid, sizeof(pid), process));
    return process;
}

static struct pc_process *process_of(struct pc_census *tasks, int32_t pid)
{
    return pc_map_get(&tasks->processes, &pid, sizeof(pid)) ?: add_process(tasks, pid, NULL);
}

/* It takes the place of any older thread with its id. */
static struct pc_thread *add_thread(struct pc_census *tasks, struct pc_process *process,
                                    int32_t tid)
{
    process->threads++;
    struct pc_thread *older = pc_map_get(&tasks->threads, &tid, sizeof(tid));
    if (older)
        remove_thread(tasks, older);
    struct pc_thread *thread = PC_ALLOCATE(struct pc_thread, 1);
    *thread = (struct pc_thread){.tid = tid, .process = process};
    snprintf(thread->comm, sizeof(thread->comm), tid ? ":%d" : "swapper", tid);
    TAILQ_INSERT_TAIL(&tasks->living, thread, link);
    pc_must_grow(pc_map_put(&tasks->threads, &thread->tid, sizeof(tid), thread));
    return thread;
}

struct pc_thread *pc_census_thread(struct pc_census *tasks, int32_t pid, int32_t tid)
{
    struct pc_thread *thread = tasks->recent;
    if (!thread || thread->tid != tid)
        thread = pc_map_get(&tasks->threads, &tid, sizeof(tid));
    /* The kernel gives -1 for the process of a thread that is nearly gone. */
    if (!thread || (thread->process->pid != pid && pid != -1))
        thread = add_thread(tasks, process_of(tasks, pid), tid);
    return tasks->recent = thread;
}

void pc_census_rename(struct pc_census *tasks, int32_t pid, int32_t tid, const char *comm,
                      bool exec)
{
    struct pc_thread *thread = pc_census_thread(tasks, pid, tid);
    /* A thread that executes a program takes over the id of its leader, which has just exited. */
    if (thread->ended)
        thread = add_thread(tasks, thread->process, tid);
    memset(thread->comm, 0, sizeof(thread->comm));
    memcpy(thread->comm, comm, strnlen(comm, sizeof(thread->comm) - 1));
    thread->named = true;
    if (exec) {
        pc_space_release(thread->process->space);
        thread->process->space = pc_space_new(&tasks->versions);
    }
}

void pc_census_fork(struct pc_census *tasks, int32_t pid, int32_t tid, int32_t parent_pid,
                    int32_t parent_tid, bool inherit_maps)
{
    const struct pc_thread parent = *pc_census_thread(tasks, parent_pid, parent_tid);
    struct pc_process *process;
    if (pid == tid && pid != parent_pid) {
        parent.process->space->users += inherit_maps;
        process = add_process(tasks, pid, inherit_maps ? parent.process->space : NULL);
    } else {
        process = process_of(tasks, pid);
    }
    struct pc_thread *thread = add_thread(tasks, process, tid);
    thread->named = parent.named;
    if (parent.named)
        memcpy(thread->comm, parent.comm, sizeof(thread->comm));
}

static void end_thread(struct pc_census *tasks, struct pc_thread *thread, uint64_t time)
{
    TAILQ_REMOVE(&tasks->living, thread, link);
    TAILQ_INSERT_TAIL(&tasks->ended, thread, link);
    thread->ended = true;
    thread->end_time = time;
    tasks->ended_count++;
}

static void reap(struct pc_census *tasks, uint64_t time)
{
    for (struct pc_thread *thread = TAILQ_FIRST(&tasks->ended), *next;
         thread && (tasks->ended_count > MOST_LINGERING || thread->end_time + linger_ns < time);
         thread = next) {
        next = TAILQ_NEXT(thread, link);
        remove_thread(tasks, thread);
    }
}

void pc_census_exit(struct pc_census *tasks, int32_t tid, uint64_t time)
{
    struct pc_thread *thread = pc_map_get(&tasks->threads, &tid, sizeof(tid));
    if (thread && !thread->ended)
        end_thread(tasks, thread, time);
    reap(tasks, time);
}

static void mark_used(const struct pc_thread_list *list, uint64_t epoch)
{
    const struct pc_space *previous = NULL;
    for (const struct pc_thread *thread = TAILQ_FIRST(list); thread;
         thread = TAILQ_NEXT(thread, link)) {
        const struct pc_space *space = thread->process->space;
        for (size_t i = 0; space != previous && i < space->count; i++)
            space->mappings[i].binary->used = epoch;
        previous = space;
    }
}

void pc_census_sweep(struct pc_census *tasks, uint64_t time, uint64_t epoch)
{
    reap(tasks, time);
    for (struct pc_thread *thread = TAILQ_FIRST(&tasks->living), *next; thread; thread = next) {
        next = TAILQ_NEXT(thread, link);
        if (thread->tid > 0 && kill(thread->tid, 0) < 0 && errno == ESRCH)
            end_thread(tasks, thread, time);
    }
    mark_used(&tasks->living, epoch);
    mark_used(&tasks->ended, epoch);
}
