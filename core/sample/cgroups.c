/*
 * A sample has its cgroup's number. The kernel gives the paths only of cgroups that are made while
 * it is watching, so the others are looked up when they are first sampled: a walk of them all would
 * slow every start. Paths have the time 0, since they hold for samples from any ring.
 */
#include "core/identity/cgroup_index.h"
#include "core/sample/state.h"
#include "lib/base/clock.h"
#include "lib/recording/record_build.h"

#include <stdlib.h>
#include <unistd.h>

/* Paths are then given again, so that neither we nor a rotating file keep all there ever were. */
#define FORGET_AFTER (60 * PC_SECOND)

struct search {
    struct pc_sampler *sampler;
    uint64_t id;
    struct pc_buffer records;
};

static bool is_named(const struct pc_sampled_cgroups *cgroups, uint64_t id)
{
    return pc_map_get(&cgroups->named, &id, sizeof id);
}

void pc_sampler_know_cgroup(struct pc_sampler *sampler, uint64_t id)
{
    struct pc_sampled_cgroups *cgroups = &sampler->cgroups;
    uint64_t *key = is_named(cgroups, id) ? NULL : pc_arena_copy(&cgroups->arena, &id, sizeof id);
    if (key) /* otherwise it is only looked up again */
        pc_map_put(&cgroups->named, key, sizeof id, key);
}

void pc_sampler_forget_cgroups(struct pc_sampler *sampler)
{
    pc_map_free(&sampler->cgroups.named);
    pc_arena_free(&sampler->cgroups.arena);
    sampler->cgroups.recent_id = 0;
}

static void put_path(struct search *search, uint64_t id, const char *path)
{
    size_t start = pc_record_begin(&search->records, PERF_RECORD_CGROUP, 0);
    pc_put_u64(&search->records, id);
    pc_put_text(&search->records, *path ? path : "/");
    pc_record_end(&search->records, start,
                  &(struct pc_sample_id){.id = search->sampler->sideband_id});
    pc_sampler_know_cgroup(search->sampler, id);
}

/* A 32-bit machine's inodes are the low halves of the ids. */
static bool has_inode(uint64_t id, ino_t inode)
{
    return (unsigned long)id == (unsigned long)inode;
}

static int take_walked(void *context, char *directory, const char *path, ino_t inode)
{
    struct search *search = context;
    (void)directory;
    if (has_inode(search->id, inode))
        put_path(search, search->id, path);
    else if (inode != PC_ROOT_CGROUP && !is_named(&search->sampler->cgroups, inode))
        put_path(search, inode, path);
    return 0;
}

static bool find_through(struct search *search, const struct pc_hierarchy *hierarchy, pid_t tid)
{
    struct pc_buffer path = {0};
    bool found = has_inode(search->id, pc_hierarchy_place_of(hierarchy, tid, &path)) &&
                 pc_buffer_string(&path);
    if (found)
        put_path(search, search->id, path.data);
    pc_buffer_free(&path);
    return found;
}

static struct pc_hierarchy *hierarchy_of(struct pc_sampler *sampler)
{
    struct pc_sampled_cgroups *cgroups = &sampler->cgroups;
    if (!cgroups->hierarchy &&
        (cgroups->hierarchy = PC_NEW(&sampler->arena, struct pc_hierarchy, 1)) &&
        pc_hierarchy_find(cgroups->hierarchy, sampler->plan, NULL) < 0)
        cgroups->hierarchy->root[0] = '\0';
    return cgroups->hierarchy && cgroups->hierarchy->root[0] ? cgroups->hierarchy : NULL;
}

/* Some kernels give the root's number for cgroups that have no state for perf events. */
static bool root_means_root(const struct pc_hierarchy *hierarchy)
{
    struct pc_cgroup_index index = {.hierarchy = *hierarchy};
    return pc_cgroup_index_is_sound(&index);
}

static void look_up(struct search *search, pid_t tid)
{
    static const char *const all[] = {"**"};
    struct pc_sampler *sampler = search->sampler;
    const struct pc_hierarchy *hierarchy = hierarchy_of(sampler);
    if (!hierarchy || (search->id == PC_ROOT_CGROUP && !root_means_root(hierarchy)) ||
        find_through(search, hierarchy, tid) || find_through(search, hierarchy, getpid()) ||
        sampler->cgroups.walked_ns == sampler->live->drained_ns)
        return;
    /* The thread has ended or moved. One walk serves all such samples of this round. */
    sampler->cgroups.walked_ns = sampler->live->drained_ns;
    pc_hierarchy_walk(hierarchy, &(struct pc_cgroup_walk){.globs = all,
                                                          .glob_count = 1,
                                                          .nested = true,
                                                          .context = search,
                                                          .match = take_walked});
}

void pc_sampler_name_cgroup(struct pc_sampler *sampler, uint64_t id, pid_t tid)
{
    struct pc_sampled_cgroups *cgroups = &sampler->cgroups;
    struct search search = {.sampler = sampler, .id = id};
    cgroups->recent_id = id;
    if (!id || is_named(cgroups, id))
        return;
    look_up(&search, tid);
    pc_sampler_know_cgroup(sampler, id);
    pc_sampler_deliver_from(sampler, &search.records);
    pc_buffer_free(&search.records);
}

void pc_sampler_age_cgroups(struct pc_sampler *sampler, uint64_t now_ns)
{
    if (now_ns < sampler->cgroups.forget_ns)
        return;
    pc_sampler_forget_cgroups(sampler);
    sampler->cgroups.forget_ns = now_ns + FORGET_AFTER;
}

uint64_t pc_sampler_cgroup_of(struct pc_sampler *sampler, pid_t tid)
{
    const struct pc_hierarchy *hierarchy = hierarchy_of(sampler);
    uint64_t id = hierarchy ? pc_hierarchy_cgroup_of(hierarchy, tid) : 0;
    pc_sampler_name_cgroup(sampler, id, tid);
    return id;
}
