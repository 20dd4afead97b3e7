/* Keeps a collection's subjects the same as the cgroups that match its globs. */
#ifndef CORE_TARGET_CGROUPS_H
#define CORE_TARGET_CGROUPS_H

#include "core/collection/collection.h"

struct pc_cgroups;

int pc_cgroups_count(const struct pc_plan *plan, size_t *count, struct pcollect_error *error);
/* Logs it if no cgroup matches yet, and fails if a container keeps any from ever doing so. */
int pc_cgroups_check_matches(const struct pc_plan *plan, struct pcollect_error *error);
/* Whether /proc shows a task to be outside all the cgroups that match. */
bool pc_cgroups_exclude(const struct pc_plan *plan, pid_t tid);

/* Call pc_cgroups_free even after a failure. It accepts NULL. */
int pc_cgroups_follow(struct pc_cgroups **made, struct pc_collection *collection,
                      struct pcollect_error *error);
/* Deals now with the changes that it has not yet. Accepts NULL. */
void pc_cgroups_catch_up(struct pc_cgroups *cgroups);
void pc_cgroups_free(struct pc_cgroups *cgroups);

#endif
