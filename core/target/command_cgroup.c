#include "core/target/command_cgroup.h"

#include "core/target/hierarchy.h"
#include "lib/base/error.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

enum { LARGEST_LIST = 64 << 20, EVICTION_ROUNDS = 100 };

static int open_procs(const char *directory, const char *relative, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%scgroup.procs", directory, relative);
    int fd = open(path, flags | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static bool holds_us(const char *directory)
{
    char path[PATH_MAX + 16];
    struct pc_buffer pids = {0};
    bool found = false;
    snprintf(path, sizeof(path), "%s/cgroup.procs", directory);
    char *rest = pc_read_file(AT_FDCWD, path, &pids, LARGEST_LIST) == 0 ? pids.data : NULL;
    while (rest && !found)
        found = strtol(strsep(&rest, "\n"), NULL, 10) == getpid();
    pc_buffer_free(&pids);
    return found;
}

static int make_directory(struct pc_command_cgroup *cgroup, struct pcollect_error *error)
{
    struct pc_hierarchy hierarchy;
    struct pc_buffer lines = {0};
    char *directory = NULL;
    int result = pc_hierarchy_find(&hierarchy, error);
    if (result < 0)
        return result;
    result = pc_read_file(AT_FDCWD, "/proc/self/cgroup", &lines, LARGEST_LIST);
    char own[PATH_MAX] = "";
    if (result == 0 && snprintf(own, sizeof(own), "%s%s", hierarchy.root,
                                pc_cgroup_path_among(lines.data, hierarchy.v1)) >= PATH_MAX)
        result = -ENAMETOOLONG;
    /* Anywhere else, the command would escape the limits of the cgroup that it was started in. */
    if (result == 0 && !holds_us(own)) {
        pc_buffer_free(&lines);
        return pc_fail(error, -ENODEV,
                       "cannot find our own cgroup in %s, which was mounted in another cgroup "
                       "namespace; mount it again in this one",
                       hierarchy.root);
    }
    if (result == 0 && asprintf(&directory, "%s/pcollect-XXXXXX", own) < 0) {
        directory = NULL;
        result = -ENOMEM;
    }
    pc_buffer_free(&lines);
    if (result == 0 && !mkdtemp(directory))
        result = -errno;
    if (result < 0) {
        free(directory);
        return pc_fail_system(error, result, "cannot make one in %s", hierarchy.root);
    }
    cgroup->directory = directory;
    cgroup->procs = open_procs(directory, "", O_WRONLY);
    return cgroup->procs < 0 ? pc_fail_system(error, cgroup->procs, "%s", directory) : 0;
}

int pc_command_cgroup_make(struct pc_command_cgroup *cgroup, struct pcollect_error *error)
{
    int result = cgroup->directory ? 0 : make_directory(cgroup, error);
    return result < 0 ? pc_fail_at(error, result,
                                   "the kernel cannot hand it on intact to a command's threads "
                                   "and children, so it takes a cgroup to count it right")
                      : 0;
}

bool pc_command_cgroup_awaken(void)
{
    struct pc_hierarchy hierarchy;
    char names[256];
    if (pc_hierarchy_find(&hierarchy, NULL) < 0 || hierarchy.v1)
        return false;
    int root = open(hierarchy.root, O_PATH | O_CLOEXEC), control = -1;
    if (root >= 0 && pc_read_text(root, "cgroup.subtree_control", names, sizeof(names)) == 0 &&
        pc_read_text(root, "cgroup.controllers", names, sizeof(names)) > 0)
        control = openat(root, "cgroup.subtree_control", O_WRONLY | O_CLOEXEC);
    /* The last is the newest, and the least likely to be wanted by anyone just now. */
    const char *space = control < 0 ? NULL : strrchr(names, ' '), *name = space ? space + 1 : names;
    bool done =
        control >= 0 && dprintf(control, "+%s", name) > 0 && dprintf(control, "-%s", name) > 0;
    pc_close(&control);
    pc_close(&root);
    return done;
}

int pc_command_cgroup_enter(const struct pc_command_cgroup *cgroup)
{
    /* The return from this call is counted, so it avoids write(2), which people do probe. */
    struct iovec self = {(void *)"0", 1};
    return cgroup->directory && pwritev(cgroup->procs, &self, 1, 0) < 0 ? -errno : 0;
}

static void evict(const char *directory)
{
    struct pc_buffer pids = {0};
    int inside = open_procs(directory, "", O_RDONLY);
    int above = open_procs(directory, "../", O_WRONLY);
    if (inside >= 0 && above >= 0 && pc_read_all(inside, &pids, LARGEST_LIST) == 0)
        for (char *rest = pids.data, *pid; (pid = strsep(&rest, "\n")) && *pid;)
            if (write(above, pid, strlen(pid)) < 0 && errno != ESRCH)
                break;
    pc_buffer_free(&pids);
    pc_close(&inside);
    pc_close(&above);
}

void pc_command_cgroup_remove(struct pc_command_cgroup *cgroup)
{
    if (!cgroup->directory)
        return;
    pc_close(&cgroup->procs);
    for (int i = 0; i < EVICTION_ROUNDS && rmdir(cgroup->directory) < 0 && errno == EBUSY; i++)
        evict(cgroup->directory);
    free(cgroup->directory);
    cgroup->directory = NULL;
}
