/* Gives a collection the subjects of its group's target, and follows them as they change. */
#ifndef CORE_TARGET_TARGET_H
#define CORE_TARGET_TARGET_H

#include "core/target/cgroups.h"
#include "core/target/command.h"
#include "core/target/tasks.h"

/* A zeroed one is not open. */
struct pc_followed_target {
    struct pc_subject *command; /* what the command inherits, if that is the target */
    struct pc_collection *collection;
    struct pc_family_watch *watch;       /* of its command or tasks, or NULL */
    struct pc_family_watch system_watch; /* which it is for other targets, if they need one */
    bool misses_32_bit;                  /* some of the group's events do */
    struct pc_tasks tasks;
    struct pc_cgroups *cgroups;
};

/* How many subjects the collection has, or would have if its target were opened now. */
int pc_target_count_subjects(const struct pc_collection *collection, size_t *count,
                             struct pcollect_error *error);

/* `predecessor` is the target of the group that this one replaces in a reload, or NULL.
 * Call pc_target_close even after a failure, and before the collection is freed. */
int pc_target_open(struct pc_followed_target *target, struct pc_collection *collection,
                   struct pc_command *command, struct pc_followed_target *predecessor,
                   struct pcollect_error *error);
/* Before the readings of an interval are taken: brings the account of gaps up to date. */
void pc_target_look(struct pc_followed_target *target);
/* Makes a gap for the events that miss 32-bit programs, if it has had one since that time. */
void pc_target_report_32_bit(struct pc_followed_target *target, uint64_t since_ns);
/* After CPUs have come or gone. Those in `lost` have been offline. */
void pc_target_follow_cpus(struct pc_followed_target *target, const struct pc_cpuset *lost);
/* Whether it has events of its own on every CPU, which end when that goes offline. */
bool pc_target_watches_cpus(const struct pc_followed_target *target);

void pc_target_close(struct pc_followed_target *target);

#endif
