#include "core/target/compat.h"

#include "core/target/cgroups.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/namespaces.h"
#include "lib/base/process_bits.h"
#include "lib/recording/tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

struct pc_compat_process {
    pid_t pid;
    bool placed, outside; /* it has been looked at, and was then in none of the target's cgroups */
    /* It has ended, or runs a 64-bit program now. One that has ended is kept until the next look,
     * as the record of its last fork may still be on its way. */
    enum { RUNNING, REPLACED, ENDED } state;
};

struct map_record {
    struct perf_event_header header;
    pid_t pid, tid;
    uint64_t start, length, offset;
    char name[];
};

struct fork_record {
    struct perf_event_header header;
    pid_t pid, parent_pid;
};

static struct pc_compat_process *find(const struct pc_compat *compat, pid_t pid)
{
    return pc_map_get(&compat->by_pid, &pid, sizeof(pid));
}

static void add(struct pc_compat *compat, pid_t pid)
{
    struct pc_compat_process *known = find(compat, pid);
    struct pc_compat_process *process = known ?: malloc(sizeof(*process));
    if (process)
        *process = (struct pc_compat_process){.pid = pid};
    if (known)
        return;
    if (process && PC_RESERVE(&compat->processes, compat->processes.count + 1) == 0 &&
        pc_map_put(&compat->by_pid, &process->pid, sizeof(pid), process) == 0) {
        compat->processes.items[compat->processes.count++] = process;
        return;
    }
    free(process);
    compat->stale = true;
}

void pc_compat_free(struct pc_compat *compat)
{
    while (compat->processes.count)
        free(compat->processes.items[--compat->processes.count]);
    free(compat->processes.items);
    pc_map_free(&compat->by_pid);
}

struct scan {
    struct pc_compat *compat;
    size_t hidden;
};

static void examine_process(struct scan *scan, pid_t pid)
{
    enum pc_process_bits bits = pc_process_bits(pid);
    scan->hidden += bits == PC_PROCESS_HIDDEN;
    if (bits == PC_PROCESS_32_BIT)
        add(scan->compat, pid);
}

static int examine_entry(void *scan, const struct dirent *entry)
{
    pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
    if (pid > 0)
        examine_process(scan, pid);
    return 0;
}

size_t pc_compat_scan(struct pc_compat *compat, const struct pc_family *family)
{
    struct scan scan = {compat, 0};
    compat->stale = false;
    if (!pc_proc_is_ours())
        return family ? family->members.count : 1;
    for (size_t i = 0; family && i < family->members.count; i++)
        examine_process(&scan, family->members.items[i]->pid);
    if (!family && (pc_list_directory(AT_FDCWD, "/proc", examine_entry, &scan) < 0 ||
                    !pc_in_first_pid_namespace()))
        scan.hidden++;
    return scan.hidden;
}

void pc_compat_take(struct pc_compat *compat, const struct pc_family *family,
                    const struct perf_event_header *record)
{
    const struct map_record *map = (const void *)record;
    const struct fork_record *fork = (const void *)record;
    bool is_compat;
    if (record->type == PERF_RECORD_MMAP && strcmp(map->name, "[vdso]") == 0) {
        is_compat = map->start <= UINT32_MAX;
    } else if (record->type == PERF_RECORD_FORK && fork->pid != fork->parent_pid) {
        const struct pc_compat_process *parent = find(compat, fork->parent_pid);
        is_compat = parent && parent->state != REPLACED;
    } else {
        return;
    }
    /* Pid 0 stands for all that are outside our namespace, so nothing shows when they have ended.
     */
    pid_t pid = map->pid;
    struct pc_compat_process *known = pid ? find(compat, pid) : NULL;
    if (is_compat && pid >= 0 && (!family || pc_map_get(&family->by_pid, &pid, sizeof(pid))))
        add(compat, pid);
    else if (known)
        known->state = REPLACED;
}

/* Only a path that is known to be elsewhere counts as outside. */
static void place(struct pc_compat_process *process, const struct pc_collection *collection)
{
    process->outside = pc_in_first_cgroup_namespace() && pc_proc_is_ours() &&
                       pc_cgroups_exclude(collection->plan, process->pid);
}

/* An orphan may stay a zombie for a long time. Its pidfd is readable from then on. */
static bool has_ended(pid_t pid)
{
    struct pollfd ended = {.fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN};
    if (ended.fd < 0)
        return pc_task_is_gone(pid);
    bool readable = poll(&ended, 1, 0) > 0;
    close(ended.fd);
    return readable;
}

bool pc_compat_was_present(struct pc_compat *compat, const struct pc_collection *collection,
                           uint64_t since_ns)
{
    bool present = false, by_cgroup = collection->plan->settings->target == PC_TARGET_CGROUPS;
    for (size_t i = compat->processes.count; i-- > 0;) {
        struct pc_compat_process *process = compat->processes.items[i];
        if (process->state != ENDED) {
            present |= process->placed && !process->outside; /* it may have left since */
            if (by_cgroup)
                place(process, collection);
            present |= !process->outside;
            process->placed = true;
        }
        if (process->state != RUNNING) {
            pc_map_remove(&compat->by_pid, &process->pid, sizeof(process->pid));
            free(process);
            compat->processes.items[i] = compat->processes.items[--compat->processes.count];
        } else if (has_ended(process->pid)) {
            process->state = ENDED;
        }
    }
    if (present)
        compat->seen_ns = pc_clock_ns(CLOCK_MONOTONIC);
    return present || compat->seen_ns > since_ns;
}
