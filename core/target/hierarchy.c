#include "core/target/hierarchy.h"

#include "core/machine/mounts.h"
#include "lib/base/error.h"
#include "lib/base/file.h"
#include "lib/base/vector.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEEPEST_CGROUP = 64 };

int pc_hierarchy_find(struct pc_hierarchy *hierarchy, struct pcollect_error *error)
{
    /* While a v1 hierarchy has the controller, v2 does not. */
    int result = pc_find_mount("cgroup", "perf_event", hierarchy->root);
    hierarchy->v1 = result == 0;
    if (result == -ENODEV)
        result = pc_find_mount("cgroup2", NULL, hierarchy->root);
    if (result == -ENODEV)
        return pc_fail(
            error, result,
            "neither cgroup v2 nor a v1 hierarchy with perf_event is mounted; run 'mount "
            "-t cgroup2 none /sys/fs/cgroup'");
    return result < 0 ? pc_fail_system(error, result, "cannot read the mount table") : 0;
}

/* One directory of the walk, with what is left of each glob that got this far. */
struct level {
    const struct pc_cgroup_walk *walk;
    char *directory;
    size_t root_length, length, depth;
    PC_VECTOR(const char *) rests;
};

static bool starts_with_any_depth(const char *rest)
{
    return strncmp(rest, "**", 2) == 0 && (rest[2] == '/' || !rest[2]);
}

static const char *after_first_name(const char *rest)
{
    rest += strcspn(rest, "/");
    return rest + strspn(rest, "/");
}

static int add_rest(struct level *level, const char *rest)
{
    for (;; rest = after_first_name(rest)) {
        for (size_t i = 0; i < level->rests.count; i++)
            if (level->rests.items[i] == rest)
                return 0;
        if (PC_PUSH(&level->rests, rest) < 0)
            return -ENOMEM;
        if (!starts_with_any_depth(rest))
            return 0;
    }
}

static bool first_name_matches(const char *rest, const char *name)
{
    char glob[NAME_MAX + 1];
    snprintf(glob, sizeof(glob), "%.*s", (int)strcspn(rest, "/"), rest);
    /* systemd's names have backslashes in them, which people copy as they are. */
    return fnmatch(glob, name, FNM_NOESCAPE) == 0;
}

static int visit_level(struct level *level, ino_t inode);

static int visit_child(void *context, const struct dirent *entry)
{
    const struct level *parent = context;
    struct level child = {parent->walk, parent->directory, parent->root_length,
                          parent->length + 1 + strlen(entry->d_name), .depth = parent->depth + 1};
    int result = 0;
    if (entry->d_type != DT_DIR || child.length >= PATH_MAX)
        return 0;
    for (size_t i = 0; result == 0 && i < parent->rests.count; i++) {
        const char *rest = parent->rests.items[i];
        if (starts_with_any_depth(rest))
            result = add_rest(&child, rest);
        else if (*rest && first_name_matches(rest, entry->d_name))
            result = add_rest(&child, after_first_name(rest));
    }
    snprintf(child.directory + parent->length, PATH_MAX - parent->length, "/%s", entry->d_name);
    if (result == 0 && child.rests.count)
        result = visit_level(&child, entry->d_ino);
    free(child.rests.items);
    return result;
}

static int visit_level(struct level *level, ino_t inode)
{
    const struct pc_cgroup_walk *walk = level->walk;
    char *directory = level->directory;
    bool matched = false, deeper = false;
    int result = 0;
    for (size_t i = 0; i < level->rests.count; i++)
        *(*level->rests.items[i] ? &deeper : &matched) = true;
    if (matched)
        result = walk->match(walk->context, directory, directory + level->root_length, inode);
    if (result != 0 || !deeper || (matched && !walk->nested) || level->depth == DEEPEST_CGROUP)
        return result;
    if (walk->enter)
        result = walk->enter(walk->context, directory);
    if (result == 0)
        result = pc_list_directory(AT_FDCWD, directory, visit_child, level);
    /* It was removed while we looked. */
    return result == -ENOENT || result == -ENODEV ? 0 : result;
}

int pc_hierarchy_walk(const struct pc_hierarchy *hierarchy, const struct pc_cgroup_walk *walk)
{
    char directory[PATH_MAX + 1];
    size_t length = strlen(hierarchy->root);
    struct level root = {walk, directory, length, length, .depth = 0};
    int result = 0;
    snprintf(directory, sizeof(directory), "%s/", hierarchy->root);
    for (size_t i = 0; result == 0 && i < walk->glob_count; i++) {
        /* A glob may also be written with the mount point in front. */
        const char *glob = walk->globs[i];
        if (length > 1 && strncmp(glob, hierarchy->root + 1, length - 1) == 0 &&
            strchr("/", glob[length - 1]))
            glob += length - 1 + strspn(glob + length - 1, "/");
        result = add_rest(&root, glob);
    }
    if (result == 0)
        result = visit_level(&root, 0);
    free(root.rests.items);
    return result;
}
