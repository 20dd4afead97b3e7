#include "core/machine/cgroup_mount.h"

#include "core/machine/mounts.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

struct search {
    struct pc_cgroup_mount *best;
    const char *within;
    bool whole, v1, found;
};

static bool lies_within(const char *path, const char *directory)
{
    size_t length = strlen(directory);
    return strncmp(path, directory, length) == 0 && (!path[length] || path[length] == '/');
}

static bool consider(void *context, const char *directory)
{
    struct search *search = context;
    struct stat status;
    struct statfs filesystem;
    /* The table also lists mounts that later ones cover. */
    if ((search->within && !lies_within(directory, search->within)) ||
        statfs(directory, &filesystem) < 0 || stat(directory, &status) < 0 ||
        filesystem.f_type != (search->v1 ? CGROUP_SUPER_MAGIC : CGROUP2_SUPER_MAGIC))
        return false;
    bool whole = status.st_ino == PC_ROOT_CGROUP;
    if (!search->found || whole == search->whole) {
        snprintf(search->best->directory, PATH_MAX, "%s", directory);
        search->best->v1 = search->v1;
        search->best->whole = whole;
    }
    search->found = true;
    return whole == search->whole;
}

int pc_find_cgroup_mount(struct pc_cgroup_mount *mount, const char *within, bool whole)
{
    char real[PATH_MAX];
    if (within && !realpath(within, real))
        return -errno;
    /* While a v1 hierarchy has the controller, v2 does not. */
    struct search search = {mount, within ? real : NULL, whole, .v1 = true};
    int result = pc_visit_mounts("cgroup", "perf_event", consider, &search);
    search.v1 = false;
    if (result == -ENODEV && !search.found)
        result = pc_visit_mounts("cgroup2", NULL, consider, &search);
    return search.found ? 0 : result;
}
