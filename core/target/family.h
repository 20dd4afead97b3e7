/*
 * The processes that a command or watched tasks have come to include, from the kernel's records of
 * forks, execs and exits.
 *
 * The kernel takes all events off a task that executes a privileged program, and tells no one. But
 * it writes the task's exit record at that moment, before the new program is mapped, and no other
 * exec looks like that.
 */
#ifndef CORE_TARGET_FAMILY_H
#define CORE_TARGET_FAMILY_H

#include "core/open/consumer.h"

#include <sys/types.h>

struct pc_relative {
    pid_t pid;
    pid_t root;              /* the watched process that it descends from, or 0 in a command */
    size_t threads;          /* that are alive; not kept for a root */
    bool executing;          /* it has begun an exec, and has mapped no code yet */
    char comm[PC_COMM_SIZE]; /* of that exec */
    /* While a family is attached to again: */
    enum { PC_UNATTACHED, PC_ATTACHING, PC_ATTACHED } attachment; /* children take their parent's */
    size_t place;                                                 /* in the family's list */
};

/* Zero it, and set the first two. */
struct pc_family {
    pid_t command_parent; /* the thread whose children are the command, or 0 */
    bool with_children;
    PC_VECTOR(struct pc_relative *) members;
    struct pc_map by_pid;
    size_t execs;
    /* The first program at which the kernel stopped counting, if `dropped_ns` is not 0. */
    uint64_t dropped_ns;
    char dropped_comm[PC_COMM_SIZE];
    bool incomplete; /* records were lost or memory ran out, so members may be missing */
};

void pc_family_free(struct pc_family *family);

/* Gives the member that it has, or a new one, or NULL if memory ran out. */
struct pc_relative *pc_family_add(struct pc_family *family, pid_t pid, pid_t root);

/* Adds those members of an earlier family that descend from this one's roots, and what that one
 * had lost sight of. Returns 0 or -ENOMEM. */
int pc_family_inherit(struct pc_family *family, const struct pc_family *earlier);

/* Takes the records in time order. With `ours`, a record is known to be about the family. */
void pc_family_take(struct pc_family *family, const struct perf_event_header *record,
                    uint64_t time_ns, bool ours);

/* Records are missing here, so an exit that follows proves nothing. */
void pc_family_forget_execs(struct pc_family *family);

#endif
