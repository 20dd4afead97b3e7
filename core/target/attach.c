/*
 * A thread that starts after its creator's events were opened inherits them; one whose clone began
 * before does not. The kernel does not tell which happened to a thread that turns up during the
 * attach. Closing the creator's events also removes their copies, so they are closed and opened
 * again, along with the newcomers', until a scan finds no one new. After the first pass a clone
 * watch on each thread shows which ones create others, which keeps later passes short.
 */
#include "core/target/attach.h"

#include "core/collection/gaps.h"
#include "core/target/thread.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#define ATTACH_TIMEOUT_NS (2 * PC_SECOND)

enum { PAUSE_NS = 100000, SCANS_FOR_A_LULL = 8 };

struct thread {
    pid_t tid;
    struct pc_subject *subject; /* NULL while it is not attached */
    bool gone;
    bool may_be_cloning; /* since before it was attached, which no scan would show yet */
    struct pc_clone_watch watch;
};

struct attach {
    struct pc_collection *collection;
    pid_t pid;
    int tasks; /* its folder of threads */
    uint64_t deadline_ns;
    PC_VECTOR(struct thread) threads;
    size_t known; /* those before this index are in order of id; the rest are newcomers */
};

int pc_attach_thread(struct pc_collection *collection, pid_t tid, struct pcollect_error *error)
{
    struct pc_subject *subject, model = {.site.pid = tid};
    int result = pc_collection_add(collection, &model, &subject, error);
    if (result == 0)
        pc_collection_name(collection, subject, pc_thread_status(-1, tid).comm);
    return result;
}

static int compare_threads(const void *a, const void *b)
{
    return ((const struct thread *)a)->tid - ((const struct thread *)b)->tid;
}

static struct thread *find_known(const struct attach *attach, pid_t tid)
{
    struct thread key = {.tid = tid};
    return attach->known
               ? bsearch(&key, attach->threads.items, attach->known, sizeof(key), compare_threads)
               : NULL;
}

static int note_thread(void *context, const struct dirent *entry)
{
    struct attach *attach = context;
    struct thread thread = {.tid = (pid_t)strtol(entry->d_name, NULL, 10), .watch.fd = -1};
    return find_known(attach, thread.tid) ? 0 : PC_PUSH(&attach->threads, thread);
}

static int fail_to_list(pid_t pid, int code, struct pcollect_error *error)
{
    return pc_fail_system(error, code == -ENOENT ? -ESRCH : code, "cannot read /proc/%d/task", pid);
}

static int scan_for_newcomers(struct attach *attach, struct pcollect_error *error)
{
    attach->threads.count = attach->known;
    int result = pc_list_directory(attach->tasks, ".", note_thread, attach);
    return result < 0 && result != -ENOENT && result != -ESRCH
               ? fail_to_list(attach->pid, result, error)
               : 0;
}

/* False once the time is up. */
static bool pause_briefly(const struct attach *attach)
{
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    return pc_clock_ns(CLOCK_MONOTONIC) < attach->deadline_ns;
}

static int attach_thread(struct attach *attach, struct thread *thread, struct pcollect_error *error)
{
    struct pc_subject model = {.site = {.pid = thread->tid, .inherit = true}};
    int result = pc_collection_add(attach->collection, &model, &thread->subject, error);
    thread->gone = result == -ESRCH;
    if (result < 0)
        return thread->gone ? 0 : result;
    struct pc_thread_status status = pc_thread_status(attach->tasks, thread->tid);
    pc_collection_name(attach->collection, thread->subject, status.comm);
    thread->may_be_cloning =
        !pc_clone_watch_is_past_clone(&thread->watch, thread->tid, status.state);
    return 0;
}

/* Newest first, because it is mostly the oldest threads that create the others. */
static int attach_pending(struct attach *attach, bool watch, struct pcollect_error *error)
{
    for (size_t i = attach->threads.count; i-- > 0;) {
        struct thread *thread = &attach->threads.items[i];
        if (thread->subject || thread->gone)
            continue;
        if (watch)
            pc_clone_watch_start(&thread->watch, thread->tid);
        if (attach_thread(attach, thread, error) < 0)
            return error->code;
    }
    if (attach->threads.count)
        qsort(attach->threads.items, attach->threads.count, sizeof(struct thread), compare_threads);
    attach->known = attach->threads.count;
    return 0;
}

/* Returns a thread that may still be in a clone when the time is up, or 0. */
static pid_t await_clones(struct attach *attach)
{
    for (size_t i = 0; i < attach->known; i++) {
        struct thread *thread = &attach->threads.items[i];
        while (thread->may_be_cloning &&
               !pc_clone_watch_is_past_clone(&thread->watch, thread->tid,
                                             pc_thread_status(attach->tasks, thread->tid).state))
            if (!pause_briefly(attach))
                return thread->tid;
        thread->may_be_cloning = false;
    }
    return 0;
}

/* Newcomers that end before counting starts leave nothing in doubt, so one lull is enough. */
static int await_lull(struct attach *attach, struct pcollect_error *error)
{
    int result = scan_for_newcomers(attach, error);
    for (int scans = 1; result == 0 && attach->threads.count > attach->known &&
                        scans < SCANS_FOR_A_LULL && pause_briefly(attach);
         scans++)
        result = scan_for_newcomers(attach, error);
    return result;
}

/* A thread is listed a moment before its creator's watch tells of it, so it may have both kinds. */
static bool has_child_attached_twice(const struct attach *attach)
{
    for (size_t i = 0; i < attach->known; i++) {
        const struct thread *child =
            find_known(attach, pc_clone_watch_first_child(&attach->threads.items[i].watch));
        if (child && child->subject)
            return true;
    }
    return false;
}

static void detach_creators(struct attach *attach)
{
    for (size_t i = 0; i < attach->known; i++) {
        struct thread *thread = &attach->threads.items[i];
        if (!thread->subject || pc_clone_watch_first_child(&thread->watch) == 0)
            continue;
        pc_collection_remove(attach->collection, thread->subject);
        thread->subject = NULL;
        pc_clone_watch_stop(&thread->watch);
    }
}

/* Returns 1, with the cause in `error`, if some thread may have been missed. */
static int settle(struct attach *attach, struct pcollect_error *error)
{
    int result = scan_for_newcomers(attach, error) ?: attach_pending(attach, false, error);
    attach->deadline_ns = pc_clock_ns(CLOCK_MONOTONIC) + ATTACH_TIMEOUT_NS;
    while (result == 0) {
        pid_t stuck = await_clones(attach);
        if ((result = await_lull(attach, error)) < 0)
            break;
        bool all_known =
            attach->threads.count == attach->known && !has_child_attached_twice(attach);
        if (all_known && !stuck)
            break;
        if (all_known)
            return pc_fail(error, 1,
                           "its thread %d is blocked or gets no CPU, and may be starting another",
                           stuck);
        if (pc_clock_ns(CLOCK_MONOTONIC) >= attach->deadline_ns)
            return pc_fail(error, 1, "it starts threads too fast to be sure of having them all");
        detach_creators(attach);
        result = attach_pending(attach, true, error);
    }
    return result;
}

int pc_attach_process(struct pc_collection *collection, pid_t pid, struct pcollect_error *error)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    struct attach attach = {collection, pid, .tasks = open(path, O_PATH | O_CLOEXEC)};
    if (attach.tasks < 0)
        return fail_to_list(pid, -errno, error);
    bool found = false;
    int result = settle(&attach, error);
    for (size_t i = 0; i < attach.threads.count; i++) {
        struct thread *thread = &attach.threads.items[i];
        pc_clone_watch_stop(&thread->watch);
        found |= thread->subject != NULL;
        if (thread->subject && result > 0)
            pc_gap_begin(collection, thread->subject, NULL, pc_clock_ns(CLOCK_MONOTONIC),
                         error->message);
    }
    free(attach.threads.items);
    pc_close(&attach.tasks);
    if (result < 0)
        return result;
    if (result > 0)
        pc_log(collection->plan->context, PCOLLECT_LOG_WARNING,
               "the readings of process %d are partial: %s; watching its cgroup has no such gap",
               pid, error->message);
    return found ? 0 : pc_fail(error, -ESRCH, "process %d has ended", pid);
}
