/*
 * The kernel takes all events off a task that executes a privileged program, and tells no one. Any
 * other program has a page fault at its first instruction, so a count of those shows which it was.
 */
#ifndef CORE_TARGET_EXEC_CHECK_H
#define CORE_TARGET_EXEC_CHECK_H

#include "core/open/event.h"

#define PC_COMMAND_DROPPED                                                                         \
    "this command is setuid or setgid, has file capabilities or cannot be read, and the kernel "   \
    "stops counting at such a program; run pcollect as the user that it runs as (put sudo "        \
    "first), or watch the whole system with -a"

/* A zeroed one is not open. */
struct pc_exec_check {
    struct pc_context *context; /* NULL while it is not open */
    int fd;
    uint64_t wait_ns;
    struct pc_timer look;
};

/* `site` is that of the command's events. It closes itself once the command is seen to run. */
int pc_exec_check_open(struct pc_exec_check *check, struct pc_context *context,
                       const struct pc_site *site, struct pcollect_error *error);
void pc_exec_check_close(struct pc_exec_check *check);

/* True from the command's exec until its first instruction, and so for good if it was dropped. */
bool pc_exec_check_is_silent(struct pc_exec_check *check);
/* Whether it has been longer than any start takes. */
bool pc_exec_check_has_waited(const struct pc_exec_check *check);

#endif
