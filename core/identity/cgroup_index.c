#include "core/identity/cgroup_index.h"

#include "core/kernel/calls.h"
#include "core/open/event.h"
#include "core/open/refusal.h"
#include "lib/base/error.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum state { STATE_UNKNOWN, STATE_PRESENT, STATE_MISSING };

static int try_cgroup(void *context, char *directory, const char *path, ino_t inode)
{
    int folder = open(directory, O_RDONLY | O_CLOEXEC);
    (void)context, (void)path, (void)inode;
    if (folder < 0)
        return STATE_UNKNOWN;
    int fd = pc_open_idle(&(struct pc_site){folder, sched_getcpu(), .cgroup = true}, -1);
    if (fd >= 0)
        pc_perf_close(fd);
    pc_close(&folder);
    return fd >= 0 ? STATE_PRESENT : access(directory, F_OK) == 0 ? STATE_MISSING : STATE_UNKNOWN;
}

/* Until some controller has been enabled, v2 gives new cgroups no perf_event state. */
static enum state state_of(const struct pc_hierarchy *hierarchy)
{
    static const char *const any[] = {"*"};
    char path[PATH_MAX + 32], controllers[256];
    snprintf(path, sizeof(path), "%s/cgroup.subtree_control", hierarchy->root);
    if (hierarchy->v1 || pc_read_text(AT_FDCWD, path, controllers, sizeof(controllers)) > 0)
        return STATE_PRESENT;
    int result = pc_hierarchy_walk(
        hierarchy, &(struct pc_cgroup_walk){.globs = any, .glob_count = 1, .match = try_cgroup});
    return result < 0 ? STATE_UNKNOWN : (enum state)result;
}

int pc_cgroup_index_try(const struct pc_plan *plan, struct pcollect_error *error)
{
    struct pc_hierarchy hierarchy;
    if (pc_hierarchy_find(&hierarchy, plan, error) < 0)
        return error->code = -ENODEV;
    if (!hierarchy.whole)
        return pc_fail(
            error, -ENODEV,
            "the kernel reports cgroups by their paths from the root, and " PC_ONLY_OWN_CGROUPS,
            hierarchy.root);
    enum state state = state_of(&hierarchy);
    if (state == STATE_MISSING || (state == STATE_UNKNOWN && plan->settings->cgroup_count))
        return pc_fail(error, -ENODEV, PC_NO_CGROUP_STATE);
    return 0;
}

bool pc_cgroup_index_is_sound(struct pc_cgroup_index *index)
{
    enum state state = index->proven ? STATE_PRESENT : state_of(&index->hierarchy);
    index->proven = state == STATE_PRESENT;
    return state != STATE_MISSING;
}

int pc_cgroup_index_init(struct pc_cgroup_index *index, const struct pc_plan *plan,
                         struct pcollect_error *error)
{
    *index = (struct pc_cgroup_index){
        .plan = plan, .population = -1, .proven = plan->settings->cgroup_count};
    return pc_hierarchy_find(&index->hierarchy, plan, error);
}

static void free_cgroup(struct pc_cgroup *cgroup)
{
    for (size_t i = 0; i < cgroup->scope_count; i++)
        free(cgroup->scopes[i]);
    free(cgroup->path);
    free(cgroup);
}

void pc_cgroup_index_free(struct pc_cgroup_index *index)
{
    for (size_t i = 0; i < index->all.count; i++)
        free_cgroup(index->all.items[i]);
    free(index->all.items);
    pc_map_free(&index->by_id);
}

static int add_scope(void *context, char *directory, const char *path, ino_t inode)
{
    struct pc_cgroup *cgroup = context;
    (void)directory, (void)inode;
    if (!(cgroup->scopes[cgroup->scope_count] = strdup(path)))
        return -ENOMEM;
    cgroup->scope_count++;
    cgroup->is_scope = strcmp(path, cgroup->path) == 0;
    return 0;
}

static int find_scopes(const struct pc_cgroup_index *index, struct pc_cgroup *cgroup)
{
    const struct pc_group_settings *settings = index->plan->settings;
    struct pc_cgroup_walk walk = pc_walk_of_target(settings, cgroup);
    walk.nested = settings->per & PCOLLECT_PER_CGROUP;
    walk.match = add_scope;
    return settings->cgroup_count ? pc_hierarchy_follow(&index->hierarchy, &walk, cgroup->path)
                                  : add_scope(cgroup, NULL, cgroup->path, 0);
}

int pc_cgroup_index_add(struct pc_cgroup_index *index, uint64_t id, const char *path)
{
    size_t levels = 1;
    struct pc_cgroup *known = pc_cgroup_index_find(index, id);
    index->changed = true;
    if (known && strcmp(known->path, path) == 0)
        return 0;
    if (known) { /* it has been renamed, and the sweep will miss the old one */
        pc_map_remove(&index->by_id, &known->id, sizeof(known->id));
        known->id = 0;
    }
    for (const char *at = path; *at; at++)
        levels += *at == '/';
    struct pc_cgroup *cgroup = calloc(1, sizeof(*cgroup) + levels * sizeof(char *));
    if (!cgroup)
        return -ENOMEM;
    *cgroup = (struct pc_cgroup){.id = (unsigned long)id, .path = strdup(path), .fresh = true};
    int result = cgroup->path ? find_scopes(index, cgroup) : -ENOMEM;
    if (result == 0 && cgroup->scope_count)
        result = PC_RESERVE(&index->all, index->all.count + 1)
                     ?: pc_map_put(&index->by_id, &cgroup->id, sizeof(cgroup->id), cgroup);
    if (result == 0 && cgroup->scope_count)
        index->all.items[index->all.count++] = cgroup;
    else
        free_cgroup(cgroup);
    return result;
}

static int add_match(void *index, char *directory, const char *path, ino_t inode)
{
    (void)directory;
    return pc_cgroup_index_add(index, inode, path);
}

int pc_cgroup_index_walk(struct pc_cgroup_index *index)
{
    static const char *const root[] = {""};
    const struct pc_group_settings *settings = index->plan->settings;
    struct pc_cgroup_walk walk =
        settings->cgroup_count
            ? pc_walk_of_target(settings, index)
            : (struct pc_cgroup_walk){.globs = root, .glob_count = 1, .context = index};
    walk.descendants = true;
    walk.match = add_match;
    return pc_hierarchy_walk(&index->hierarchy, &walk);
}

/* The inode of whatever has that path now, or 0. */
static ino_t inode_at(const struct pc_cgroup_index *index, const struct pc_cgroup *cgroup)
{
    char directory[2 * PATH_MAX];
    struct stat status;
    snprintf(directory, sizeof(directory), "%s%s", index->hierarchy.root, cgroup->path);
    return stat(directory, &status) == 0 ? status.st_ino : errno == ENOENT ? 0 : cgroup->id;
}

bool pc_cgroup_index_sweep(struct pc_cgroup_index *index,
                           void (*removed)(void *context, const char *path), void *context)
{
    /* If none was made and their number is the same, none was removed. */
    long long population = pc_hierarchy_population(&index->hierarchy);
    size_t kept = 0, count = index->all.count;
    if (!index->changed && population >= 0 && population == index->population)
        return false;
    index->population = population;
    index->changed = false;
    for (size_t i = 0; i < count; i++) {
        struct pc_cgroup *cgroup = index->all.items[i];
        ino_t inode = inode_at(index, cgroup);
        cgroup->fresh = false;
        cgroup->sweeps_gone += !inode || inode != cgroup->id;
        index->changed |= cgroup->sweeps_gone > 0;
        if (!inode && cgroup->is_scope)
            removed(context, cgroup->path);
        if (cgroup->sweeps_gone < 2) {
            index->all.items[kept++] = cgroup;
            continue;
        }
        pc_map_remove(&index->by_id, &cgroup->id, sizeof(cgroup->id));
        free_cgroup(cgroup);
    }
    index->all.count = kept;
    /* Only in v1 can a cgroup be renamed, and no record tells of that. */
    if (index->hierarchy.v1)
        pc_cgroup_index_walk(index);
    return kept < count;
}
