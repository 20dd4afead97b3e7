/*
 * Notices a task of the command that runs outside the command's cgroup, whose events then miss it.
 *
 * An event that the command inherits follows every task, wherever it goes. So the command has left
 * if such an event has seen more page faults, or much more time, than one on the cgroup. A task
 * that moves itself is seen doing so, where tracefs can be read.
 */
#ifndef CORE_TARGET_ESCAPE_CHECK_H
#define CORE_TARGET_ESCAPE_CHECK_H

#include "core/open/event.h"
#include "core/target/command_cgroup.h"

struct pc_escape_tally {
    uint64_t count, running_ns;
};

/* A zeroed one is closed. */
struct pc_escape_check {
    PC_VECTOR(int) fds;            /* the inherited event, and then the cgroup's on each CPU */
    int moves;                     /* or -1 */
    struct pc_escape_tally before; /* the inherited event's, when the cgroup's were opened */
    bool escaped;
};

/* `inherited` is the site of the events that the command inherits. */
int pc_escape_check_open(struct pc_escape_check *check, struct pc_context *context,
                         const struct pc_command_cgroup *cgroup, const struct pc_site *inherited,
                         struct pcollect_error *error);
/* The cgroup's events end with a CPU that leaves, so they are opened anew. */
void pc_escape_check_follow_cpus(struct pc_escape_check *check, struct pc_context *context,
                                 const struct pc_command_cgroup *cgroup);
bool pc_escape_check_has_escaped(struct pc_escape_check *check);
void pc_escape_check_close(struct pc_escape_check *check);

#endif
