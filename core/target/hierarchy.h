/* The cgroup hierarchy that perf events follow, and the cgroups in it that match globs. */
#ifndef CORE_TARGET_HIERARCHY_H
#define CORE_TARGET_HIERARCHY_H

#include "core/machine/cgroup_mount.h"
#include "core/plan/plan.h"
#include "lib/base/buffer.h"

#include <limits.h>
#include <sys/types.h>

enum { PC_LARGEST_CGROUP_LIST = 1 << 20 }; /* of /proc/PID/cgroup */

struct pc_hierarchy {
    char root[PATH_MAX];
    bool v1, whole;             /* as in its mount */
    struct pc_context *context; /* NULL for our own mount */
};

/* The one that `cgroup_root` names, else the host's if that is mounted anywhere. */
int pc_hierarchy_find(struct pc_hierarchy *hierarchy, const struct pc_plan *plan,
                      struct pcollect_error *error);
/* The mount that was made in our cgroup namespace, if there is one. */
int pc_hierarchy_find_own(struct pc_hierarchy *hierarchy, struct pcollect_error *error);
/* Whether this process is in that cgroup. */
bool pc_cgroup_holds_us(const char *directory);

struct pc_cgroup_walk {
    const char *const *globs; /* "*" stays within a name, and "**" is any number of names */
    size_t glob_count;
    bool nested;          /* also give matches below a match, whose counts that one includes */
    bool descendants;     /* also give all that lies below a match, as if it matched */
    bool only_containers; /* nothing else is a match */
    void *context;
    /* `path` is the end of `directory`, and starts with "/". */
    int (*match)(void *context, char *directory, const char *path, ino_t inode);
    /* Before a directory that may hold matches is read. May be NULL. */
    int (*enter)(void *context, const char *directory);
};

/* Over a group's target, with neither `nested` nor `descendants`. */
static inline struct pc_cgroup_walk pc_walk_of_target(const struct pc_group_settings *settings,
                                                      void *context)
{
    return (struct pc_cgroup_walk){.globs = settings->cgroups,
                                   .glob_count = settings->cgroup_count,
                                   .only_containers = settings->only_containers,
                                   .context = context};
}

/* Ends at the first visit that returns other than 0. Failures are negative errnos. */
int pc_hierarchy_walk(const struct pc_hierarchy *hierarchy, const struct pc_cgroup_walk *walk);
/* The same along one path, which need not exist any more. It gives no inodes. */
int pc_hierarchy_follow(const struct pc_hierarchy *hierarchy, const struct pc_cgroup_walk *walk,
                        const char *path);

/* How many cgroups there are below the root, or -1 if the kernel does not say. */
long long pc_hierarchy_population(const struct pc_hierarchy *hierarchy);

/* The path in the text of a /proc/PID/cgroup, which it cuts up. */
const char *pc_cgroup_path_among(char *lines, bool v1);
/* The inode of the cgroup that a thread is in just now, or 0 if that cannot be told. */
ino_t pc_hierarchy_cgroup_of(const struct pc_hierarchy *hierarchy, pid_t tid);
/* The same, and appends its path to `place`, even if it has just been removed. */
ino_t pc_hierarchy_place_of(const struct pc_hierarchy *hierarchy, pid_t tid,
                            struct pc_buffer *place);

#endif
