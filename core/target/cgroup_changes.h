/*
 * Notices of cgroups that are made and removed. A walk finds only those that are still there, so
 * each notice of a removal is held against what the walks have found: one too many is a cgroup that
 * came and went unseen.
 */
#ifndef CORE_TARGET_CGROUP_CHANGES_H
#define CORE_TARGET_CGROUP_CHANGES_H

#include "core/target/hierarchy.h"
#include "lib/base/map.h"
#include "lib/base/vector.h"

/* A name that is watched, or whose cgroups have been found more often than removed. */
struct pc_cgroup_entry {
    int watch;
    size_t found, place;
    char path[];
};

struct pc_cgroup_changes {
    int inotify;
    const struct pc_hierarchy *hierarchy;
    struct pc_cgroup_walk globs; /* with no functions */
    PC_VECTOR(struct pc_cgroup_entry *) entries;
    struct pc_map by_watch, by_path;
    bool missed; /* set when one came and went unseen, or may have; for the user to clear */
};

void pc_cgroup_changes_free(struct pc_cgroup_changes *changes);

/* Returns the watch or a negative errno. */
int pc_cgroup_changes_watch(struct pc_cgroup_changes *changes, const char *directory, bool *is_new);
/* A walk has found a cgroup that it did not know. Returns 0 or -ENOMEM. */
int pc_cgroup_changes_found(struct pc_cgroup_changes *changes, const char *path);
/* Takes the notices so far, and returns whether there were any. */
bool pc_cgroup_changes_take(struct pc_cgroup_changes *changes);

#endif
