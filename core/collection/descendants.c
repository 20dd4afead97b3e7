#include "core/collection/descendants.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/namespaces.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PARENT_FIELD = 4, START_FIELD = 22, KERNEL_THREAD_FIELD = 9, KERNEL_THREAD = 0x200000 };

struct process {
    pid_t pid, parent;
    bool is_new;                /* it started after the events were opened */
    bool may_adopt;             /* it is an ancestor of a subject, and so may get its orphans */
    struct pc_subject *subject; /* whose events it carries, or NULL */
};

struct census {
    PC_VECTOR(struct process) processes;
    uint64_t since_ticks;
    struct pc_carriers *carriers;
    struct pc_subject *subject; /* of the process whose threads are being listed */
    const struct pc_collection *collection;
};

/* `fields` is the part of /proc/PID/stat from the parenthesis that ends field 2. */
static uint64_t stat_field(const char *fields, int number)
{
    for (int i = 2; fields && i < number; i++)
        fields = strchr(fields + 1, ' ');
    return fields ? strtoull(fields, NULL, 10) : 0;
}

static int note_process(void *context, const struct dirent *entry)
{
    struct census *census = context;
    char path[32], text[1024];
    pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
    snprintf(path, sizeof(path), "/proc/%d/stat", pid);
    const char *fields =
        pid > 0 && pc_read_text(AT_FDCWD, path, text, sizeof(text)) > 0 ? strrchr(text, ')') : NULL;
    if (!fields || stat_field(fields, KERNEL_THREAD_FIELD) & KERNEL_THREAD)
        return 0;
    return PC_PUSH(
        &census->processes,
        (struct process){pid, (pid_t)stat_field(fields, PARENT_FIELD),
                         .is_new = stat_field(fields, START_FIELD) >= census->since_ticks});
}

static int by_pid(const void *left, const void *right)
{
    return ((const struct process *)left)->pid - ((const struct process *)right)->pid;
}

static struct process *find(const struct census *census, pid_t pid)
{
    return bsearch(&(struct process){.pid = pid}, census->processes.items, census->processes.count,
                   sizeof(struct process), by_pid);
}

/* Returns whether any subject was found to be a process's first thread. */
static bool mark_subjects(struct census *census)
{
    bool found = false;
    for (size_t i = 0; i < census->collection->subjects.count; i++) {
        struct pc_subject *subject = census->collection->subjects.items[i];
        struct process *process =
            subject->site.inherit ? find(census, subject->site.pid ?: getpid()) : NULL;
        if (!process)
            continue;
        found = true;
        process->subject = subject;
        while ((process = find(census, process->parent)) && !process->may_adopt)
            process->may_adopt = true;
    }
    return found;
}

static void mark_descendants(struct census *census)
{
    for (bool grown = true; grown;) {
        grown = false;
        for (size_t i = 0; i < census->processes.count; i++) {
            struct process *process = &census->processes.items[i];
            const struct process *parent = find(census, process->parent);
            if (!process->subject && process->is_new && parent && parent->subject) {
                process->subject = parent->subject;
                grown = true;
            }
        }
    }
}

static int note_thread(void *context, const struct dirent *entry)
{
    struct census *census = context;
    struct pc_carrier carrier = {(pid_t)strtol(entry->d_name, NULL, 10), census->subject};
    for (size_t i = 0; i < census->collection->subjects.count; i++)
        if (census->collection->subjects.items[i]->site.pid == carrier.tid)
            carrier.subject = census->collection->subjects.items[i];
    return PC_PUSH(&census->carriers->threads, carrier);
}

/* Orphans go to the first process, or to an ancestor that has asked for them. There, nothing tells
 * them from that process's own children. */
static bool may_be_orphan(const struct census *census, const struct process *process)
{
    const struct process *parent = find(census, process->parent);
    return process->is_new && process->pid != getpid() && !process->may_adopt && parent &&
           parent->may_adopt;
}

static int list_threads(struct census *census)
{
    for (size_t i = 0; i < census->processes.count; i++) {
        const struct process *process = &census->processes.items[i];
        char path[32];
        if (!(census->subject = process->subject)) {
            census->carriers->incomplete |= may_be_orphan(census, process);
            continue;
        }
        /* This process only hands the command's events on. */
        if (process->subject->site.pid == 0 && process->pid == getpid())
            continue;
        snprintf(path, sizeof(path), "/proc/%d/task", process->pid);
        int result = pc_list_directory(AT_FDCWD, path, note_thread, census);
        if (result < 0 && result != -ENOENT && result != -ESRCH)
            return result;
    }
    return 0;
}

int pc_find_carriers(const struct pc_collection *collection, uint64_t since_ns,
                     struct pc_carriers *carriers)
{
    struct census census = {.since_ticks = since_ns / (PC_SECOND / (uint64_t)sysconf(_SC_CLK_TCK)),
                            .carriers = carriers,
                            .collection = collection};
    int result =
        pc_proc_is_ours() ? pc_list_directory(AT_FDCWD, "/proc", note_process, &census) : 0;
    if (result == 0 && !census.processes.count)
        result = -ENOENT;
    if (result == 0) {
        qsort(census.processes.items, census.processes.count, sizeof(struct process), by_pid);
        carriers->incomplete = !mark_subjects(&census);
        mark_descendants(&census);
        result = list_threads(&census);
    }
    free(census.processes.items);
    return result;
}
