/* Keeps a family up to date from rings of its own, and tells the groups that follow it of the gaps
 * that this shows. */
#ifndef CORE_TARGET_FAMILY_WATCH_H
#define CORE_TARGET_FAMILY_WATCH_H

#include "core/collection/collection.h"
#include "core/ring/rings.h"
#include "core/target/compat.h"
#include "core/target/family.h"

#define PC_PRIVILEGED_PROGRAM                                                                      \
    "is setuid or setgid, has file capabilities or cannot be read, and the kernel stops counting " \
    "at such a program; run pcollect as the user that it runs as (put sudo first), or watch its "  \
    "cgroup (-G) or the whole system (-a)"

/* A zeroed one is not open. It must not move. */
struct pc_family_watch {
    struct pc_family family;
    struct pc_compat compat;
    bool everyone; /* it has no family, and is there for the 32-bit processes of the whole system */
    struct pc_context *context;
    struct pc_rings rings;
    PC_VECTOR(struct pc_feed *) trackers; /* the events that write the records */
    /* They are on whole CPUs and hear every task, rather than inherited by the family's. */
    bool system_wide;
    PC_VECTOR(struct pc_collection *) followers;
    struct pc_chore drain;
    uint64_t drained_ns;
    bool lost_records;           /* since then */
    struct pcollect_error blind; /* why it could not be opened, if the code is not 0 */
    bool told;                   /* the followers, of a gap that lasts */
};

/* For the collection's target, once the family has its first members. Failing to watch is a gap, so
 * this fails only for want of memory or descriptors. */
int pc_family_watch_open(struct pc_family_watch *watch, const struct pc_collection *collection,
                         struct pcollect_error *error);
void pc_family_watch_close(struct pc_family_watch *watch);

/* Returns 0 or -ENOMEM. */
int pc_family_watch_follow(struct pc_family_watch *watch, struct pc_collection *collection);
void pc_family_watch_unfollow(struct pc_family_watch *watch,
                              const struct pc_collection *collection);

/* The processes among which it looks for 32-bit ones, as core/target/compat.h takes them. */
static inline const struct pc_family *pc_family_watch_scope(const struct pc_family_watch *watch)
{
    return watch->everyone ? NULL : &watch->family;
}

/* Takes the records so far. */
void pc_family_watch_drain(struct pc_family_watch *watch);

/* After CPUs have come or gone. Those in `lost` have been offline. */
void pc_family_watch_follow_cpus(struct pc_family_watch *watch, const struct pc_cpuset *lost);

#endif
