/* Gives a collection the subjects of its group's target, and follows them as they change. */
#ifndef CORE_TARGET_TARGET_H
#define CORE_TARGET_TARGET_H

#include "core/target/cgroups.h"
#include "core/target/command.h"
#include "core/target/tasks.h"

/* A zeroed one is not open. */
struct pc_followed_target {
    struct pc_subject *command; /* what the command inherits, if that is the target */
    struct pc_tasks tasks;
    struct pc_cgroups *cgroups;
};

/* How many subjects the collection has, or would have if its target were opened now. */
int pc_target_count_subjects(const struct pc_collection *collection, size_t *count,
                             struct pcollect_error *error);

/* Call pc_target_close even after a failure, and before the collection is freed. */
int pc_target_open(struct pc_followed_target *target, struct pc_collection *collection,
                   struct pc_command *command, struct pcollect_error *error);
void pc_target_close(struct pc_followed_target *target);

#endif
