#include "core/target/family.h"

#include <errno.h>
#include <stdlib.h>

struct task_record {
    struct perf_event_header header;
    pid_t pid, parent_pid, tid, parent_tid;
};

/* Map records start with the same three fields. */
struct comm_record {
    struct perf_event_header header;
    pid_t pid, tid;
    char comm[PC_COMM_SIZE]; /* or shorter, but the fields that end every record follow it */
};

static struct pc_relative *find(const struct pc_family *family, pid_t pid)
{
    return pc_map_get(&family->by_pid, &pid, sizeof(pid));
}

struct pc_relative *pc_family_add(struct pc_family *family, pid_t pid, pid_t root)
{
    struct pc_relative *member = find(family, pid);
    if (member)
        return member;
    if ((member = malloc(sizeof(*member))))
        *member = (struct pc_relative){
            .pid = pid, .root = root, .threads = 1, .place = family->members.count};
    if (!member || PC_RESERVE(&family->members, family->members.count + 1) < 0 ||
        pc_map_put(&family->by_pid, &member->pid, sizeof(pid), member) < 0) {
        free(member);
        family->incomplete = true;
        return NULL;
    }
    return family->members.items[family->members.count++] = member;
}

static void forget(struct pc_family *family, struct pc_relative *member)
{
    struct pc_relative *last = family->members.items[--family->members.count];
    family->members.items[member->place] = last;
    last->place = member->place;
    pc_map_remove(&family->by_pid, &member->pid, sizeof(member->pid));
    free(member);
}

void pc_family_free(struct pc_family *family)
{
    while (family->members.count)
        free(family->members.items[--family->members.count]);
    free(family->members.items);
    pc_map_free(&family->by_pid);
}

int pc_family_inherit(struct pc_family *family, const struct pc_family *earlier)
{
    bool related = false;
    for (size_t i = 0; i < earlier->members.count; i++) {
        const struct pc_relative *old = earlier->members.items[i];
        if (!find(family, old->root))
            continue;
        struct pc_relative *member = pc_family_add(family, old->pid, old->root);
        if (!member)
            return -ENOMEM;
        member->threads = old->threads;
        related = true;
    }
    family->incomplete |= related && earlier->incomplete;
    /* A watched process that was dropped itself is no longer a member, and is attached to anew. */
    if (related && earlier->dropped_ns) {
        family->dropped_ns = earlier->dropped_ns;
        memcpy(family->dropped_comm, earlier->dropped_comm, PC_COMM_SIZE);
    }
    return 0;
}

static void take_fork(struct pc_family *family, const struct task_record *fork)
{
    struct pc_relative *known = find(family, fork->pid);
    if (fork->pid != fork->tid) {
        if (known)
            known->threads++;
        return;
    }
    if (known) /* the number of a process that has ended is used again */
        forget(family, known);
    const struct pc_relative *parent = find(family, fork->parent_pid);
    bool is_command = family->command_parent && fork->parent_tid == family->command_parent;
    struct pc_relative *child = NULL;
    if (is_command || (parent && family->with_children))
        child = pc_family_add(family, fork->pid, parent ? parent->root : 0);
    if (child && parent)
        child->attachment = parent->attachment;
}

static void take_exit(struct pc_family *family, const struct task_record *exit, uint64_t time_ns)
{
    struct pc_relative *member = find(family, exit->pid);
    if (!member)
        return;
    if (member->executing && !family->dropped_ns) {
        family->dropped_ns = time_ns;
        memcpy(family->dropped_comm, member->comm, PC_COMM_SIZE);
    }
    if (member->executing || (member->pid != member->root && --member->threads == 0))
        forget(family, member);
}

static void take_exec(struct pc_family *family, const struct comm_record *exec, bool ours)
{
    /* A command's events start at its exec, so they have not seen its fork. */
    struct pc_relative *member =
        ours ? pc_family_add(family, exec->pid, 0) : find(family, exec->pid);
    if (!member)
        return;
    family->execs++;
    member->executing = true;
    member->threads = 1;
    memcpy(member->comm, exec->comm, PC_COMM_SIZE - 1);
}

void pc_family_take(struct pc_family *family, const struct perf_event_header *record,
                    uint64_t time_ns, bool ours)
{
    const struct comm_record *about = (const void *)record;
    struct pc_relative *member;
    if (about->pid <= 0) /* it is outside our pid namespace, or has been reaped */
        return;
    if (record->type == PERF_RECORD_FORK)
        take_fork(family, (const void *)record);
    else if (record->type == PERF_RECORD_EXIT)
        take_exit(family, (const void *)record, time_ns);
    else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
        take_exec(family, about, ours);
    else if (record->type == PERF_RECORD_MMAP && (member = find(family, about->pid)))
        member->executing = false;
}

void pc_family_forget_execs(struct pc_family *family)
{
    for (size_t i = 0; i < family->members.count; i++)
        family->members.items[i]->executing = false;
}
