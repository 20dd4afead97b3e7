/* A cgroup made to hold the command, for events that its children cannot inherit intact. */
#ifndef CORE_TARGET_COMMAND_CGROUP_H
#define CORE_TARGET_COMMAND_CGROUP_H

#include <pcollect/pcollect.h>

/* A zeroed one has not been made. */
struct pc_command_cgroup {
    char *directory;
    int fd; /* of the directory, locked for as long as this process lives */
    int procs;
    bool v1;
};

/* Makes it below this process's own, so that the limits of that one still apply. Removes
 * those there that killed runs have left. */
int pc_command_cgroup_make(struct pc_command_cgroup *cgroup, struct pcollect_error *error);

/* Until a controller has once been enabled in the root of cgroup v2, the kernel refuses events on
 * all other cgroups. In just that state, this enables one and disables it again, and returns true.
 */
bool pc_command_cgroup_awaken(void);

/* Moves the calling process in, if it has been made. Async-signal-safe. */
int pc_command_cgroup_enter(const struct pc_command_cgroup *cgroup);

/* What the command left running goes back to the cgroup above, and the cgroups that it made go too.
 */
void pc_command_cgroup_remove(struct pc_command_cgroup *cgroup);

#endif
