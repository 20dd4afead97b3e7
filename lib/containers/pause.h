/* Tells a pod's pause container, which only holds its namespaces, from the containers that work. */
#ifndef LIB_CONTAINERS_PAUSE_H
#define LIB_CONTAINERS_PAUSE_H

#include "lib/containers/kubelet.h"

enum pc_pause {
    PC_PAUSE_NO,
    PC_PAUSE_UNLESS_NAMED, /* it is one, or the kubelet is about to name it */
    PC_PAUSE_YES
};

/* `root` is where the hierarchy is mounted, and `path` a cgroup in it. */
enum pc_pause pc_cgroup_is_pause(struct pc_kubelet *kubelet, const char *root, const char *path);

#endif
