/* The command as a target. All groups of an engine that follow it share one of these. */
#ifndef CORE_TARGET_COMMAND_H
#define CORE_TARGET_COMMAND_H

#include "core/collection/collection.h"
#include "core/target/command_cgroup.h"
#include "core/target/escape_check.h"
#include "core/target/family_watch.h"

/* A zeroed one is ready. */
struct pc_command {
    struct pc_command_cgroup cgroup;
    struct pc_escape_check escape_check;
    struct pc_family_watch watch;
    bool timed;
    int clock; /* if it is timed: an event that it inherits, only for the time that it runs */
    uint64_t earlier_runs_ns; /* what that had counted when the last run ended */
};

/* `inherited` is the subject whose events the command will inherit. */
int pc_command_add(struct pc_command *command, struct pc_collection *collection,
                   struct pc_subject **inherited, struct pcollect_error *error);
/* Makes it a gap if a task has left the cgroup on which some of the collection's events are. */
void pc_command_look_for_escapes(struct pc_command *command, struct pc_collection *collection,
                                 uint64_t since_ns);
/* True if the command itself is a program at which the kernel stops counting. */
bool pc_command_was_dropped(const struct pc_command *command);

/* Holds the time for which the command was counted against the time that it really took. */
void pc_command_check_time(struct pc_command *command, uint64_t user_ns, uint64_t started_ns);

void pc_command_free(struct pc_command *command);

#endif
