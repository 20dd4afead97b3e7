/* Where the cgroup hierarchy that perf events follow is mounted. */
#ifndef CORE_MACHINE_CGROUP_MOUNT_H
#define CORE_MACHINE_CGROUP_MOUNT_H

#include <limits.h>
#include <stdbool.h>

/* The inode of a hierarchy's root, and the number that the kernel gives that cgroup. */
enum { PC_ROOT_CGROUP = 1 };

#define PC_ONLY_OWN_CGROUPS                                                                        \
    "%s is only a part of the cgroup hierarchy, as in a container; mount the host's too (Docker: " \
    "-v /sys/fs/cgroup:/host/sys/fs/cgroup:ro; Kubernetes: a hostPath volume)"

#define PC_SHARE_PIDS "share the host's (Docker: --pid host; Kubernetes: hostPID: true)"

struct pc_cgroup_mount {
    char directory[PATH_MAX];
    bool v1;
    bool whole; /* a container's own mount shows only its part */
};

/* Of several mounts, the first that is `whole` as wanted, else the first. `within` may be NULL, or
 * limits them to a directory and those below. Returns 0, -ENODEV if there is none, or an errno. */
int pc_find_cgroup_mount(struct pc_cgroup_mount *mount, const char *within, bool whole);

#endif
