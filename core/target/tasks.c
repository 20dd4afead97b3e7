#include "core/target/tasks.h"

#include "core/target/attach.h"
#include "core/target/reattach.h"
#include "core/target/thread.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define POLL_INTERVAL_NS (100 * PC_MILLISECOND)

static bool has_processes(const struct pc_plan *plan)
{
    return plan->settings->target == PC_TARGET_PROCESSES;
}

int pc_tasks_count(const struct pc_plan *plan, size_t *count, struct pcollect_error *error)
{
    const struct pc_group_settings *settings = plan->settings;
    *count = 0;
    for (size_t i = 0; i < settings->id_count; i++) {
        char path[32];
        struct stat status;
        snprintf(path, sizeof(path), "/proc/%d/task", settings->ids[i]);
        if (stat(path, &status) < 0)
            return pc_fail(error, -ESRCH, "%s: there is no %s %d", settings->target_origin,
                           has_processes(plan) ? "process" : "thread", settings->ids[i]);
        /* The directory has a link from each thread's, and two of its own. */
        *count += has_processes(plan) && status.st_nlink > 2 ? status.st_nlink - 2 : 1;
    }
    return 0;
}

static void forget(struct pc_tasks *tasks, size_t index)
{
    struct pc_watched_task *task = &tasks->alive.items[index];
    pc_loop_unwatch(&tasks->context->loop, task->pidfd);
    pc_close(&task->pidfd);
    *task = tasks->alive.items[--tasks->alive.count];
}

static bool has_ended(pid_t tid)
{
    return strchr("ZX", pc_thread_status(-1, tid).state);
}

static void forget_ended(void *context, uint64_t now_ns)
{
    struct pc_tasks *tasks = context;
    bool polling = false;
    for (size_t i = tasks->alive.count; i-- > 0;) {
        const struct pc_watched_task *task = &tasks->alive.items[i];
        struct pollfd ended = {.fd = task->pidfd, .events = POLLIN};
        if (task->pidfd >= 0 ? poll(&ended, 1, 0) > 0 : has_ended(task->id))
            forget(tasks, i);
        else
            polling |= task->pidfd < 0;
    }
    pc_loop_set_timer(&tasks->context->loop, &tasks->poll, polling ? now_ns + POLL_INTERVAL_NS : 0);
}

static void on_pidfd(void *context, uint32_t events)
{
    (void)events;
    forget_ended(context, pc_clock_ns(CLOCK_MONOTONIC));
}

/* A pidfd tells of the end of a whole process, so single threads are polled. */
static int watch(struct pc_tasks *tasks, pid_t id, bool process, struct pcollect_error *error)
{
    struct pc_watched_task task = {id, process ? (int)syscall(SYS_pidfd_open, id, 0) : -1};
    if (task.pidfd >= 0 &&
        pc_loop_watch(&tasks->context->loop, task.pidfd, EPOLLIN, on_pidfd, tasks) < 0)
        pc_close(&task.pidfd);
    if (PC_PUSH(&tasks->alive, task) == 0)
        return 0;
    pc_loop_unwatch(&tasks->context->loop, task.pidfd);
    pc_close(&task.pidfd);
    return pc_no_memory(error);
}

static bool is_watched(const struct pc_tasks *tasks, pid_t id)
{
    for (size_t i = 0; i < tasks->alive.count; i++)
        if (tasks->alive.items[i].id == id)
            return true;
    return false;
}

/* The watched processes, and the children of those that the predecessor had come to count. */
static int start_family(struct pc_family *family, const struct pc_group_settings *settings,
                        struct pc_family_watch *earlier)
{
    for (size_t i = 0; i < settings->id_count; i++) {
        pid_t process = pc_process_of(settings->ids[i]);
        if (!pc_family_add(family, process, process))
            return -ENOMEM;
    }
    if (!earlier || !earlier->context || settings->target != PC_TARGET_PROCESSES)
        return 0;
    pc_family_watch_drain(earlier);
    return pc_family_inherit(family, &earlier->family);
}

/* Where nothing is opened on threads, a subject only says who is in the target. */
static int add_whole(struct pc_collection *collection, pid_t id, struct pcollect_error *error)
{
    struct pc_subject model = {.site.pid = id};
    return pc_task_is_gone(id) ? -ESRCH : pc_collection_add(collection, &model, NULL, error);
}

static int add_whole_family(struct pc_collection *collection, const struct pc_family *family,
                            struct pcollect_error *error)
{
    for (size_t i = 0; i < family->members.count; i++) {
        int result = add_whole(collection, family->members.items[i]->pid, error);
        if (result < 0 && result != -ESRCH)
            return result;
    }
    return 0;
}

int pc_tasks_attach(struct pc_tasks *tasks, struct pc_collection *collection,
                    struct pc_tasks *predecessor, struct pcollect_error *error)
{
    const struct pc_group_settings *settings = collection->plan->settings;
    bool processes = has_processes(collection->plan);
    *tasks = (struct pc_tasks){.context = collection->plan->context,
                               .poll = {.fire = forget_ended, .context = tasks}};
    struct pc_family_watch *earlier = predecessor ? &predecessor->watch : NULL;
    if (start_family(&tasks->watch.family, settings, earlier) < 0 ||
        pc_family_watch_follow(&tasks->watch, collection) < 0)
        return pc_no_memory(error);
    if (pc_family_watch_open(&tasks->watch, collection, error) < 0)
        return error->code;
    /* Again, for the children that came while the new watch was being opened. */
    if (earlier && start_family(&tasks->watch.family, settings, earlier) < 0)
        return pc_no_memory(error);
    bool with_children = processes && earlier && earlier->context;
    bool needs_threads = pc_plan_needs_subjects(collection->plan);
    if (with_children &&
        (needs_threads ? pc_attach_family(collection, &tasks->watch, error)
                       : add_whole_family(collection, &tasks->watch.family, error)) < 0)
        return error->code;
    for (size_t i = 0; i < settings->id_count; i++) {
        /* A thread's id also names its process, which must not be counted twice. */
        pid_t id = processes ? pc_process_of(settings->ids[i]) : settings->ids[i];
        if (is_watched(tasks, id))
            continue;
        int result = with_children    ? 0
                     : !needs_threads ? add_whole(collection, id, error)
                     : processes      ? pc_attach_process(collection, id, error)
                                      : pc_attach_thread(collection, id, error);
        if (result == -ESRCH)
            return pc_fail(error, result, "%s: task %d has ended", settings->target_origin, id);
        if (result < 0 || (result = watch(tasks, id, processes, error)) < 0)
            return result;
    }
    pc_loop_set_timer(&tasks->context->loop, &tasks->poll,
                      pc_clock_ns(CLOCK_MONOTONIC) + POLL_INTERVAL_NS);
    return 0;
}

void pc_tasks_refresh_names(struct pc_collection *collection)
{
    const struct pc_plan *plan = collection->plan;
    char name[PC_COMM_SIZE];
    if (has_processes(plan) || !(plan->per & PCOLLECT_PER_THREAD))
        return;
    for (size_t i = 0; i < collection->subjects.count; i++) {
        const struct pc_subject *subject = collection->subjects.items[i];
        if (subject->site.pid > 0 && pc_thread_name(-1, subject->site.pid, name))
            pc_collection_name(collection, subject, name);
    }
}

void pc_tasks_free(struct pc_tasks *tasks)
{
    while (tasks->alive.count)
        forget(tasks, 0);
    if (tasks->context)
        pc_loop_set_timer(&tasks->context->loop, &tasks->poll, 0);
    free(tasks->alive.items);
    pc_family_watch_close(&tasks->watch);
}
