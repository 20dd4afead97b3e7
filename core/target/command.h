/* The command as a target. All groups of an engine that follow it share one of these. */
#ifndef CORE_TARGET_COMMAND_H
#define CORE_TARGET_COMMAND_H

#include "core/collection/collection.h"
#include "core/target/command_cgroup.h"
#include "core/target/escape_check.h"
#include "core/target/exec_check.h"

/* A zeroed one is ready. */
struct pc_command {
    struct pc_command_cgroup cgroup;
    struct pc_escape_check escape_check;
    struct pc_exec_check exec_check;
};

/* `inherited` is the subject whose events the command will inherit. */
int pc_command_add(struct pc_command *command, struct pc_collection *collection,
                   struct pc_subject **inherited, struct pcollect_error *error);
/* Makes it a gap if a task has left the cgroup on which some of the collection's events are. */
void pc_command_look_for_escapes(struct pc_command *command, struct pc_collection *collection,
                                 uint64_t since_ns);
void pc_command_free(struct pc_command *command);

#endif
