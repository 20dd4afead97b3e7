/* Running processes and threads: attaching to each thread exactly once, and seeing them end. */
#ifndef CORE_TARGET_TASKS_H
#define CORE_TARGET_TASKS_H

#include "core/target/family_watch.h"

struct pc_watched_task {
    pid_t id;
    int pidfd; /* -1: it is polled */
};

struct pc_tasks {
    struct pc_context *context;
    PC_VECTOR(struct pc_watched_task) alive;
    struct pc_timer poll;
    struct pc_family_watch watch;
};

/* The threads that attaching would find now, or a failure if a named task does not exist. */
int pc_tasks_count(const struct pc_plan *plan, size_t *count, struct pcollect_error *error);

/* The children that `predecessor`, if not NULL, has come to count are attached to as well.
 * Call pc_tasks_free even after a failure, or on a zeroed struct. */
int pc_tasks_attach(struct pc_tasks *tasks, struct pc_collection *collection,
                    struct pc_tasks *predecessor, struct pcollect_error *error);
/* For single threads that are each read into a series of their own. */
void pc_tasks_refresh_names(struct pc_collection *collection);
void pc_tasks_free(struct pc_tasks *tasks);

#endif
