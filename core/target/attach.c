/*
 * A thread that starts after its creator's events were opened inherits them; one that starts before
 * does not. The kernel does not tell which happened to a thread that turns up during the attach.
 * Closing the creator's events also removes their copies, so they are closed and opened again,
 * along with the newcomers', until a scan finds no one new. After the first pass a small ring on
 * each thread shows which ones create others, which keeps later passes short.
 */
#include "core/target/attach.h"

#include "core/kernel/calls.h"
#include "support/clock.h"
#include "support/error.h"
#include "support/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ATTACH_TIMEOUT_NS (2 * PC_SECOND)

struct thread {
    pid_t tid;
    struct pc_subject *subject; /* NULL while it is not attached */
    bool gone;
    int tracker;
    struct perf_event_mmap_page *forks;
};

struct attach {
    struct pc_collection *collection;
    PC_VECTOR(struct thread) threads;
    size_t sorted; /* those before this index are in order of id; the rest are new */
};

bool pc_task_is_alive(pid_t tid)
{
    char path[32], stat[1024];
    snprintf(path, sizeof(path), "/proc/%d/stat", tid);
    int length = pc_read_text(AT_FDCWD, path, stat, sizeof(stat));
    if (length < 0)
        return length != -ENOENT && length != -ESRCH;
    const char *name_end = strrchr(stat, ')');
    return name_end && name_end[1] && !strchr("ZX", name_end[2]);
}

int pc_attach_thread(struct pc_collection *collection, pid_t tid, bool inherit,
                     struct pc_subject **subject, struct pcollect_error *error)
{
    struct pc_subject model = {.site = {.pid = tid, .inherit = inherit}};
    if (collection->plan->description.per & PCOLLECT_PER_THREAD) {
        char path[32], comm[64];
        snprintf(path, sizeof(path), "/proc/%d/comm", tid);
        if (pc_read_text(AT_FDCWD, path, comm, sizeof(comm)) > 0)
            memcpy(model.comm, comm, strnlen(comm, sizeof(model.comm) - 1));
    }
    return pc_collection_add(collection, &model, subject, error);
}

static size_t tracker_size(void)
{
    return 2 * (size_t)sysconf(_SC_PAGESIZE);
}

/* A thread that gets none is just taken to have created others. */
static void start_tracker(struct thread *thread)
{
    struct perf_event_attr attr = pc_idle_attr();
    attr.task = 1;
    thread->tracker = pc_perf_open(&attr, thread->tid, -1, -1, 0);
    if (thread->tracker >= 0 && pc_perf_map(thread->tracker, tracker_size(), &thread->forks) < 0)
        thread->forks = NULL;
}

static void stop_tracker(struct thread *thread)
{
    if (thread->forks)
        pc_perf_unmap(thread->forks, tracker_size());
    if (thread->tracker >= 0)
        pc_perf_close(thread->tracker);
    thread->forks = NULL;
    thread->tracker = -1;
}

static int compare_threads(const void *a, const void *b)
{
    return ((const struct thread *)a)->tid - ((const struct thread *)b)->tid;
}

static int note_thread(void *context, const struct dirent *entry)
{
    struct attach *attach = context;
    struct thread thread = {.tid = (pid_t)strtol(entry->d_name, NULL, 10), .tracker = -1};
    if (attach->sorted &&
        bsearch(&thread, attach->threads.items, attach->sorted, sizeof(thread), compare_threads))
        return 0;
    return PC_PUSH(&attach->threads, thread);
}

static int scan(struct attach *attach, pid_t pid, struct pcollect_error *error)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    int result = pc_list_directory(AT_FDCWD, path, note_thread, attach);
    return result < 0 && result != -ENOENT ? pc_fail_system(error, result, "%s", path) : 0;
}

/* A newcomer that ends before counting starts leaves nothing in doubt. */
static bool newcomers_stay(const struct attach *attach)
{
    for (size_t i = attach->sorted, waits = 0; i < attach->threads.count; i++)
        while (pc_task_is_alive(attach->threads.items[i].tid))
            if (waits++ == 4 || nanosleep(&(struct timespec){.tv_nsec = 250000}, NULL) < 0)
                return true;
    return false;
}

static void detach_creators(struct attach *attach)
{
    for (size_t i = 0; i < attach->sorted; i++) {
        struct thread *thread = &attach->threads.items[i];
        if (!thread->subject ||
            (thread->forks && __atomic_load_n(&thread->forks->data_head, __ATOMIC_ACQUIRE) == 0))
            continue;
        pc_collection_remove(attach->collection, thread->subject);
        thread->subject = NULL;
        stop_tracker(thread);
    }
}

/* Newest first, because it is mostly the oldest threads that create the others. */
static int attach_pending(struct attach *attach, bool track, struct pcollect_error *error)
{
    for (size_t i = attach->threads.count; i-- > 0;) {
        struct thread *thread = &attach->threads.items[i];
        if (thread->subject || thread->gone)
            continue;
        if (track)
            start_tracker(thread);
        int result =
            pc_attach_thread(attach->collection, thread->tid, true, &thread->subject, error);
        thread->gone = result == -ESRCH;
        if (result < 0 && !thread->gone)
            return result;
    }
    if (attach->threads.count)
        qsort(attach->threads.items, attach->threads.count, sizeof(struct thread), compare_threads);
    attach->sorted = attach->threads.count;
    return 0;
}

static int settle(struct attach *attach, pid_t pid, bool *certain, struct pcollect_error *error)
{
    uint64_t deadline = pc_clock_ns(CLOCK_MONOTONIC) + ATTACH_TIMEOUT_NS;
    int result = scan(attach, pid, error);
    for (int pass = 0; result == 0; pass++) {
        result = attach_pending(attach, pass > 0, error);
        /* A clone that was under way inherited nothing, and is not listed until it is done. */
        nanosleep(&(struct timespec){.tv_nsec = PC_MILLISECOND}, NULL);
        result = result ?: scan(attach, pid, error);
        *certain = !newcomers_stay(attach);
        if (result < 0 || *certain || pc_clock_ns(CLOCK_MONOTONIC) > deadline)
            break;
        /* More may have come during the wait. */
        qsort(attach->threads.items, attach->threads.count, sizeof(struct thread), compare_threads);
        attach->sorted = attach->threads.count;
        result = scan(attach, pid, error);
        detach_creators(attach);
    }
    return result;
}

int pc_attach_process(struct pc_collection *collection, pid_t pid, struct pcollect_error *error)
{
    struct attach attach = {.collection = collection};
    bool certain = true, found = false;
    int result = settle(&attach, pid, &certain, error);
    for (size_t i = 0; i < attach.threads.count; i++) {
        struct thread *thread = &attach.threads.items[i];
        stop_tracker(thread);
        found |= thread->subject != NULL;
        if (thread->subject)
            thread->subject->incomplete = !certain;
    }
    free(attach.threads.items);
    if (result == 0 && !certain)
        pc_log(collection->plan->context, PCOLLECT_LOG_WARNING,
               "process %d starts threads too fast to be sure of having them all, so its readings "
               "are partial; watching its cgroup has no such gap",
               pid);
    return result == 0 && !found ? pc_fail(error, -ESRCH, "process %d has ended", pid) : result;
}
