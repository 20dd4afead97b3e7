/*
 * A pause container's cgroup is named like any other. But it is the first of its pod, and the only
 * one that gets no link from the kubelet. The kubelet starts a pod's containers one by one, so once
 * a later one has a cgroup, no link is still to come for an earlier one.
 */
#include "lib/containers/pause.h"

#include "lib/base/file.h"
#include "lib/base/namespaces.h"
#include "lib/containers/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

/* The command line of a cgroup's only process, with spaces. False if it has none, or several. */
static bool read_only_command(const char *directory, const char *below, char *command, size_t size)
{
    char path[2 * PATH_MAX + 32];
    snprintf(path, sizeof(path), "%s%s/cgroup.procs", directory, below);
    long long pid = pc_read_number(AT_FDCWD, path, 0);
    snprintf(path, sizeof(path), "/proc/%lld/cmdline", pid);
    int length = pid > 0 && pc_proc_is_ours() ? pc_read_text(AT_FDCWD, path, command, size) : 0;
    for (int i = 0; i < length; i++)
        if (!command[i])
            command[i] = ' ';
    return length > 0;
}

static bool runs_pause(const char *directory)
{
    static const char *const programs[] = {"/pause", "/usr/bin/pod", "/catatonit -P"};
    char command[64];
    /* crun keeps the processes in a cgroup below the one that systemd made. */
    if (!read_only_command(directory, "", command, sizeof(command)) &&
        !read_only_command(directory, "/container", command, sizeof(command)))
        return false;
    for (size_t i = 0; i < PC_COUNT(programs); i++)
        if (strcmp(command, programs[i]) == 0)
            return true;
    return false;
}

struct siblings {
    const char *parent;
    struct pc_path_part pod_uid;
    ino_t own; /* the kernel numbers cgroups in the order of their making */
    bool has_older, has_younger;
};

static int compare_sibling(void *context, const struct dirent *entry)
{
    struct siblings *siblings = context;
    char path[2 * PATH_MAX + NAME_MAX + 2];
    if (entry->d_type != DT_DIR)
        return 0;
    snprintf(path, sizeof(path), "%s/%s", siblings->parent, entry->d_name);
    struct pc_cgroup_owner owner = pc_cgroup_owner_of(path);
    if (!owner.is_container || owner.pod_uid.length != siblings->pod_uid.length ||
        memcmp(owner.pod_uid.start, siblings->pod_uid.start, owner.pod_uid.length) != 0)
        return 0;
    siblings->has_older |= entry->d_ino < siblings->own;
    siblings->has_younger |= entry->d_ino > siblings->own;
    return 0;
}

static enum pc_pause judge_by_age(char *directory, struct pc_path_part pod_uid)
{
    struct stat status;
    if (stat(directory, &status) < 0)
        return errno == ENOENT ? PC_PAUSE_UNLESS_NAMED : PC_PAUSE_NO;
    struct siblings siblings = {directory, pod_uid, .own = status.st_ino};
    *strrchr(directory, '/') = '\0';
    int result = pc_list_directory(AT_FDCWD, directory, compare_sibling, &siblings);
    if (siblings.has_older || (result < 0 && result != -ENOENT))
        return PC_PAUSE_NO;
    return siblings.has_younger ? PC_PAUSE_YES : PC_PAUSE_UNLESS_NAMED;
}

enum pc_pause pc_cgroup_is_pause(struct pc_kubelet *kubelet, const char *root, const char *path)
{
    char directory[2 * PATH_MAX];
    struct pc_cgroup_owner owner = pc_cgroup_owner_of(path);
    if (!owner.is_container || !(owner.container_in_pod || owner.container_in_podman_pod) ||
        (owner.container_in_pod && pc_kubelet_container(kubelet, owner.container_id.start)))
        return PC_PAUSE_NO;
    snprintf(directory, sizeof(directory), "%s/%s", root, path + strspn(path, "/"));
    if (!owner.container_in_pod || !kubelet->names_containers)
        return runs_pause(directory) ? PC_PAUSE_YES : PC_PAUSE_NO;
    enum pc_pause verdict = judge_by_age(directory, owner.pod_uid);
    /* Its link may have been made while the cgroups were listed. */
    return pc_kubelet_container(kubelet, owner.container_id.start) ? PC_PAUSE_NO : verdict;
}
