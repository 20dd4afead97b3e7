#include "core/target/command_cgroup.h"

#include "core/target/hierarchy.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <pcollect/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

#define PREFIX "pcollect-command-"

enum { LARGEST_LIST = 64 << 20, EVICTION_ROUNDS = 100, DEEPEST_CGROUP = 64 };

struct eviction {
    int directory;
    int destination; /* its cgroup.procs */
    int depth;
};

static void move_processes(const struct eviction *eviction)
{
    struct pc_buffer pids = {0};
    if (pc_read_file(eviction->directory, "cgroup.procs", &pids, LARGEST_LIST) == 0)
        for (char *rest = pids.data, *pid; (pid = strsep(&rest, "\n")) && *pid;)
            /* 0 is a process in another pid namespace, but would move this one. */
            if (strcmp(pid, "0") != 0 && write(eviction->destination, pid, strlen(pid)) < 0 &&
                errno != ESRCH)
                break;
    pc_buffer_free(&pids);
}

static int evict_child(void *context, const struct dirent *entry);

/* Empties and removes a cgroup below `parent->directory`, and all below that. */
static int evict(const struct eviction *parent, const char *name)
{
    struct eviction eviction = {openat(parent->directory, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                                parent->destination, parent->depth + 1};
    if (eviction.directory >= 0 && eviction.depth <= DEEPEST_CGROUP) {
        pc_list_directory(eviction.directory, ".", evict_child, &eviction);
        move_processes(&eviction);
    }
    pc_close(&eviction.directory);
    return unlinkat(parent->directory, name, AT_REMOVEDIR) < 0 ? -errno : 0;
}

static int evict_child(void *context, const struct dirent *entry)
{
    if (entry->d_type == DT_DIR)
        evict(context, entry->d_name);
    return 0;
}

/* Its processes may fork as they are moved, and those that are exiting cannot be moved. */
static void dissolve(int above, const char *name)
{
    struct eviction eviction = {above, openat(above, "cgroup.procs", O_WRONLY | O_CLOEXEC), 0};
    for (int i = 0; i < EVICTION_ROUNDS && evict(&eviction, name) == -EBUSY; i++)
        nanosleep(&(struct timespec){.tv_nsec = PC_MILLISECOND}, NULL);
    pc_close(&eviction.destination);
}

/* Opens a directory and takes its lock, which goes with the process that holds it. */
static int lock(int parent, const char *name, int how)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && flock(fd, how) == 0)
        return fd;
    int failure = -errno;
    pc_close(&fd);
    return failure;
}

static int remove_if_abandoned(void *above, const struct dirent *entry)
{
    if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) != 0)
        return 0;
    int fd = lock(*(int *)above, entry->d_name, LOCK_EX | LOCK_NB);
    if (fd >= 0)
        dissolve(*(int *)above, entry->d_name);
    pc_close(&fd);
    return 0;
}

/* Until it is locked, another run may take it for an abandoned one. -EAGAIN if that happened. */
static int make_and_lock(struct pc_command_cgroup *cgroup, char *directory)
{
    memset(directory + strlen(directory) - strlen("XXXXXX"), 'X', strlen("XXXXXX"));
    if (!mkdtemp(directory))
        return -errno;
    cgroup->fd = lock(AT_FDCWD, directory, LOCK_EX | LOCK_NB);
    cgroup->procs = cgroup->fd < 0 ? -1 : openat(cgroup->fd, "cgroup.procs", O_WRONLY | O_CLOEXEC);
    if (cgroup->procs >= 0)
        return 0;
    int failure = cgroup->fd < 0 ? cgroup->fd : -errno;
    pc_close(&cgroup->fd);
    rmdir(directory);
    return failure == -ENOENT || failure == -ENODEV ? -EAGAIN : failure;
}

static int make_directory(struct pc_command_cgroup *cgroup, struct pcollect_error *error)
{
    struct pc_hierarchy hierarchy;
    struct pc_buffer lines = {0};
    char *directory = NULL;
    int result = pc_hierarchy_find_own(&hierarchy, error);
    if (result < 0)
        return result;
    result = pc_read_file(AT_FDCWD, "/proc/self/cgroup", &lines, LARGEST_LIST);
    char own[PATH_MAX] = "";
    if (result == 0 && snprintf(own, sizeof(own), "%s%s", hierarchy.root,
                                pc_cgroup_path_among(lines.data, hierarchy.v1)) >= PATH_MAX)
        result = -ENAMETOOLONG;
    /* Anywhere else, the command would escape the limits of the cgroup that it was started in. */
    if (result == 0 && !pc_cgroup_holds_us(own)) {
        pc_buffer_free(&lines);
        return pc_fail(error, -ENODEV,
                       "cannot find our own cgroup in %s, which was mounted in another cgroup "
                       "namespace; mount it again in this one",
                       hierarchy.root);
    }
    if (result == 0 && asprintf(&directory, "%s/" PREFIX "XXXXXX", own) < 0) {
        directory = NULL;
        result = -ENOMEM;
    }
    pc_buffer_free(&lines);
    for (int i = 0; directory && i < EVICTION_ROUNDS && (!i || result == -EAGAIN); i++)
        result = make_and_lock(cgroup, directory);
    if (result < 0) {
        free(directory);
        return pc_fail_system(error, result, "cannot make one in %s", hierarchy.root);
    }
    cgroup->directory = directory;
    cgroup->v1 = hierarchy.v1;
    int above = openat(cgroup->fd, "..", O_PATH | O_CLOEXEC);
    if (above >= 0)
        pc_list_directory(above, ".", remove_if_abandoned, &above);
    pc_close(&above);
    return 0;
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
    if (pc_hierarchy_find_own(&hierarchy, NULL) < 0 || hierarchy.v1)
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
    if (!cgroup->directory)
        return 0;
    prctl(PR_SET_NAME, PCOLLECT_STARTING_COMM);
    /* The function tracer sees the end of this call, so it avoids write(2), which people trace. */
    struct iovec self = {(void *)"0", 1};
    return pwritev(cgroup->procs, &self, 1, 0) < 0 ? -errno : 0;
}

void pc_command_cgroup_remove(struct pc_command_cgroup *cgroup)
{
    if (!cgroup->directory)
        return;
    pc_close(&cgroup->procs);
    int above = cgroup->fd < 0 ? -1 : openat(cgroup->fd, "..", O_PATH | O_CLOEXEC);
    if (rmdir(cgroup->directory) < 0 && above >= 0)
        dissolve(above, basename(cgroup->directory));
    pc_close(&above);
    pc_close(&cgroup->fd);
    free(cgroup->directory);
    cgroup->directory = NULL;
}
