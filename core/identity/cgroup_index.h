/*
 * From the id that the kernel gives a cgroup to the cgroups under which its counts are reported.
 * Those that are there at the start are found by a walk, and later ones by the kernel's records,
 * so none is missed however short its life.
 */
#ifndef CORE_IDENTITY_CGROUP_INDEX_H
#define CORE_IDENTITY_CGROUP_INDEX_H

#include "core/plan/plan.h"
#include "core/target/hierarchy.h"

struct pc_cgroup {
    unsigned long id; /* its inode: on 32-bit machines, the low half of the kernel's id */
    char *path;
    bool is_scope;        /* it has series of its own */
    bool fresh;           /* it has been added since the last sweep */
    unsigned sweeps_gone; /* how many have missed it */
    size_t scope_count;
    /* With a cgroup target, the matches that it is or lies in: all with `per = cgroup`, and else
     * the outermost. With any other target, only itself. */
    char *scopes[];
};

/* A zeroed one is empty, and not in use. */
struct pc_cgroup_index {
    const struct pc_plan *plan;
    struct pc_hierarchy hierarchy;
    PC_VECTOR(struct pc_cgroup *) all; /* but those outside a cgroup target */
    struct pc_map by_id;
    long long population; /* of the hierarchy at the last sweep, or -1 */
    bool changed;         /* since then */
    bool proven;          /* the kernel is known to tell the cgroups apart */
};

/* 0 if the ids and paths in records will be those of the mounted hierarchy; else -ENODEV and why.
 */
int pc_cgroup_index_try(const struct pc_plan *plan, struct pcollect_error *error);
/* False if cgroups have since turned up that records do not tell from the root. */
bool pc_cgroup_index_is_sound(struct pc_cgroup_index *index);

/* Call pc_cgroup_index_free even after a failure. */
int pc_cgroup_index_init(struct pc_cgroup_index *index, const struct pc_plan *plan,
                         struct pcollect_error *error);
void pc_cgroup_index_free(struct pc_cgroup_index *index);

/* These two return 0 or a negative errno, and pass over what is known already. */
int pc_cgroup_index_walk(struct pc_cgroup_index *index);
int pc_cgroup_index_add(struct pc_cgroup_index *index, uint64_t id, const char *path);

/* NULL if it is outside the target, or unknown. It lasts until the next sweep. */
static inline struct pc_cgroup *pc_cgroup_index_find(const struct pc_cgroup_index *index,
                                                     uint64_t id)
{
    unsigned long inode = (unsigned long)id;
    return pc_map_get(&index->by_id, &inode, sizeof(inode));
}

/* Tells of each scope that has been removed, at this sweep and once more at the next, because the
 * last records of its tasks may come in between. Returns whether it has freed any cgroup. */
bool pc_cgroup_index_sweep(struct pc_cgroup_index *index,
                           void (*removed)(void *context, const char *path), void *context);

#endif
