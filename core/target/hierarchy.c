#include "core/target/hierarchy.h"

#include "lib/base/error.h"
#include "lib/base/file.h"
#include "lib/base/namespaces.h"
#include "lib/base/vector.h"
#include "lib/containers/path.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEEPEST_CGROUP = 64, LARGEST_PROCESS_LIST = 64 << 20 };

static int take_mount(struct pc_hierarchy *hierarchy, const struct pc_entry *root, bool whole,
                      struct pcollect_error *error)
{
    struct pc_cgroup_mount mount;
    int result = pc_find_cgroup_mount(&mount, root ? root->value : NULL, whole);
    if (result == -ENODEV && root)
        return pc_fail(error, result,
                       "%s: neither cgroup v2 nor a v1 hierarchy with perf_event is mounted at "
                       "cgroup_root %s; mount the host's /sys/fs/cgroup there",
                       root->origin, root->value);
    if (result == -ENODEV)
        return pc_fail(
            error, result,
            "neither cgroup v2 nor a v1 hierarchy with perf_event is mounted; run 'mount "
            "-t cgroup2 none /sys/fs/cgroup'");
    if (result < 0 && root)
        return pc_fail_system(error, result, "%s: cannot use cgroup_root %s", root->origin,
                              root->value);
    if (result < 0)
        return pc_fail_system(error, result, "cannot read the mount table");
    snprintf(hierarchy->root, sizeof(hierarchy->root), "%s", mount.directory);
    hierarchy->v1 = mount.v1;
    hierarchy->whole = mount.whole;
    return 0;
}

int pc_hierarchy_find(struct pc_hierarchy *hierarchy, const struct pc_plan *plan,
                      struct pcollect_error *error)
{
    hierarchy->context = plan->context;
    return take_mount(hierarchy, plan->settings->cgroup_root, true, error);
}

int pc_hierarchy_find_own(struct pc_hierarchy *hierarchy, struct pcollect_error *error)
{
    hierarchy->context = NULL;
    return take_mount(hierarchy, NULL, pc_in_first_cgroup_namespace(), error);
}

bool pc_cgroup_holds_us(const char *directory)
{
    char path[PATH_MAX + 16];
    struct pc_buffer pids = {0};
    bool found = false;
    snprintf(path, sizeof(path), "%s/cgroup.procs", directory);
    char *rest = pc_read_file(AT_FDCWD, path, &pids, LARGEST_PROCESS_LIST) == 0 ? pids.data : NULL;
    while (rest && !found)
        found = strtol(strsep(&rest, "\n"), NULL, 10) == getpid();
    pc_buffer_free(&pids);
    return found;
}

static const char any_depth[] = "**";

/* One directory of the walk, with what is left of each glob that got this far. */
struct level {
    const struct pc_cgroup_walk *walk;
    char *directory;
    size_t root_length, length, depth;
    PC_VECTOR(const char *) rests;
    const char
        *way_on; /* the rest of the one path that is followed, or NULL to read the directory */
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

static int visit_named(const struct level *parent, const char *name, ino_t inode,
                       const char *way_on)
{
    struct level child = {parent->walk,
                          parent->directory,
                          parent->root_length,
                          parent->length + 1 + strlen(name),
                          .depth = parent->depth + 1,
                          .way_on = way_on};
    int result = 0;
    if (child.length >= PATH_MAX)
        return 0;
    for (size_t i = 0; result == 0 && i < parent->rests.count; i++) {
        const char *rest = parent->rests.items[i];
        if (starts_with_any_depth(rest))
            result = add_rest(&child, rest);
        else if (*rest && first_name_matches(rest, name))
            result = add_rest(&child, after_first_name(rest));
    }
    snprintf(child.directory + parent->length, PATH_MAX - parent->length, "/%s", name);
    if (result == 0 && child.rests.count)
        result = visit_level(&child, inode);
    free(child.rests.items);
    return result;
}

static int visit_child(void *parent, const struct dirent *entry)
{
    return entry->d_type == DT_DIR ? visit_named(parent, entry->d_name, entry->d_ino, NULL) : 0;
}

static int visit_next_on_way(const struct level *level)
{
    char name[NAME_MAX + 1];
    snprintf(name, sizeof(name), "%.*s", (int)strcspn(level->way_on, "/"), level->way_on);
    return *name ? visit_named(level, name, 0, after_first_name(level->way_on)) : 0;
}

/* A directory has two links, and one more from each directory in it. */
static bool is_leaf(const char *directory)
{
    struct stat status;
    return stat(directory, &status) == 0 && status.st_nlink == 2;
}

static int visit_level(struct level *level, ino_t inode)
{
    const struct pc_cgroup_walk *walk = level->walk;
    char *directory = level->directory;
    bool matched = false, deeper = false;
    int result = 0;
    for (size_t i = 0; i < level->rests.count; i++)
        *(*level->rests.items[i] ? &deeper : &matched) = true;
    if (matched && walk->only_containers) {
        struct pc_cgroup_owner owner = pc_cgroup_owner_of(directory + level->root_length);
        matched = walk->descendants ? owner.container_id.length > 0 : owner.is_container;
    }
    if (matched)
        result = walk->match(walk->context, directory, directory + level->root_length, inode);
    if (result == 0 && matched && walk->descendants) {
        deeper = !is_leaf(directory);
        result = add_rest(level, any_depth);
    } else if (matched && !walk->nested) {
        deeper = false;
    }
    if (result != 0 || !deeper)
        return result;
    if (level->way_on)
        return (walk->enter ? walk->enter(walk->context, directory) : 0)
                   ?: visit_next_on_way(level);
    if (level->depth == DEEPEST_CGROUP)
        return 0;
    if (walk->enter)
        result = walk->enter(walk->context, directory);
    if (result == 0)
        result = pc_list_directory(AT_FDCWD, directory, visit_child, level);
    /* It was removed while we looked. */
    return result == -ENOENT || result == -ENODEV ? 0 : result;
}

static int visit_root(const struct pc_hierarchy *hierarchy, const struct pc_cgroup_walk *walk,
                      const char *way_on)
{
    char directory[PATH_MAX + 1];
    size_t length = strlen(hierarchy->root);
    struct level root = {walk, directory, length, length, .way_on = way_on};
    struct stat status = {0};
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
    if (!way_on)
        stat(directory, &status);
    if (result == 0)
        result = visit_level(&root, status.st_ino);
    free(root.rests.items);
    return result;
}

int pc_hierarchy_walk(const struct pc_hierarchy *hierarchy, const struct pc_cgroup_walk *walk)
{
    return visit_root(hierarchy, walk, NULL);
}

int pc_hierarchy_follow(const struct pc_hierarchy *hierarchy, const struct pc_cgroup_walk *walk,
                        const char *path)
{
    return visit_root(hierarchy, walk, path + strspn(path, "/"));
}

long long pc_hierarchy_population(const struct pc_hierarchy *hierarchy)
{
    static const char key[] = "nr_descendants ";
    char path[PATH_MAX + 16], text[4096];
    snprintf(path, sizeof(path), "%s/cgroup.stat", hierarchy->root);
    if (hierarchy->v1 || pc_read_text(AT_FDCWD, path, text, sizeof(text)) < 0 ||
        strncmp(text, key, strlen(key)) != 0)
        return -1;
    return strtoll(text + strlen(key), NULL, 10);
}

/* Each line is ID:CONTROLLERS:PATH; that of v2 names no controller. */
const char *pc_cgroup_path_among(char *lines, bool v1)
{
    for (char *line; (line = strsep(&lines, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && (v1 ? strstr(controllers, "perf_event") != NULL : !controllers[0]))
            return line;
    }
    return "/";
}

/* As our cgroup namespace shows it. It points into `lines`. NULL if the task has gone. */
static const char *read_place(const struct pc_hierarchy *hierarchy, pid_t tid,
                              struct pc_buffer *lines)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/cgroup", tid);
    return pc_read_file(AT_FDCWD, tid ? path : "/proc/self/cgroup", lines,
                        PC_LARGEST_CGROUP_LIST) == 0
               ? pc_cgroup_path_among(lines->data, hierarchy->v1)
               : NULL;
}

static int stop_at_our_cgroup(void *found, char *directory, const char *path, ino_t inode)
{
    (void)inode;
    if (!pc_cgroup_holds_us(directory))
        return 0;
    pc_buffer_text(found, path);
    return 1;
}

/* The kernel does not tell where a namespace starts, but our own cgroup has a path in both. */
static const char *find_namespace_root(const struct pc_hierarchy *hierarchy)
{
    static const char *const all[] = {any_depth};
    struct pc_buffer lines = {0}, outer = {0};
    const char *inner = read_place(hierarchy, 0, &lines), *root = NULL;
    pc_hierarchy_walk(hierarchy, &(struct pc_cgroup_walk){.globs = all,
                                                          .glob_count = 1,
                                                          .nested = true,
                                                          .context = &outer,
                                                          .match = stop_at_our_cgroup});
    size_t below = inner && inner[1] ? strlen(inner) : 0;
    if (inner && outer.length && outer.length >= below && pc_buffer_string(&outer) &&
        strncmp(outer.data + outer.length - below, inner, below) == 0)
        root = pc_arena_strndup(&hierarchy->context->arena, outer.data, outer.length - below);
    pc_buffer_free(&lines);
    pc_buffer_free(&outer);
    return root;
}

/* Where the paths in /proc start, within the hierarchy. NULL if that cannot be told. */
static const char *namespace_root(const struct pc_hierarchy *hierarchy)
{
    struct pc_context *context = hierarchy->context;
    if (!hierarchy->whole || !context)
        return "";
    if (!context->cgroup_namespace_sought)
        context->cgroup_namespace =
            pc_in_first_cgroup_namespace() ? "" : find_namespace_root(hierarchy);
    context->cgroup_namespace_sought = true;
    return context->cgroup_namespace;
}

/* A task outside our cgroup namespace has a path that starts with "/..". */
static bool join_place(char path[PATH_MAX], const char *start, const char *place)
{
    size_t length = strcmp(start, "/") == 0 ? 0 : strlen(start);
    for (; strncmp(place, "/..", 3) == 0 && strchr("/", place[3]); place += 3) {
        if (!length)
            return false;
        while (start[--length] != '/')
            continue;
    }
    if (strcmp(place, "/") == 0 || !place[0])
        place = length ? "" : "/";
    return snprintf(path, PATH_MAX, "%.*s%s", (int)length, start, place) < PATH_MAX;
}

ino_t pc_hierarchy_place_of(const struct pc_hierarchy *hierarchy, pid_t tid,
                            struct pc_buffer *place)
{
    char below_root[PATH_MAX], path[2 * PATH_MAX];
    struct pc_buffer lines = {0};
    struct stat status = {0};
    const char *start = namespace_root(hierarchy);
    const char *shown = start && tid > 0 ? read_place(hierarchy, tid, &lines) : NULL;
    if (shown && join_place(below_root, start, shown)) {
        snprintf(path, sizeof(path), "%s%s", hierarchy->root, below_root);
        stat(path, &status);
        if (place)
            pc_buffer_text(place, below_root);
    }
    pc_buffer_free(&lines);
    return status.st_ino;
}

ino_t pc_hierarchy_cgroup_of(const struct pc_hierarchy *hierarchy, pid_t tid)
{
    return pc_hierarchy_place_of(hierarchy, tid, NULL);
}
