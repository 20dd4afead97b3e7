/*
 * The names that a kubelet leaves on its node, whatever the runtime is. For each container that it
 * has started, it makes the link
 *
 *     /var/log/containers/POD_NAMESPACE_CONTAINER-ID.log
 *         -> /var/log/pods/NAMESPACE_POD_UID/CONTAINER/N.log
 *
 * Only the names of files are read. The folders are watched, so that a name is learnt even if its
 * file is soon removed.
 */
#ifndef LIB_CONTAINERS_KUBELET_H
#define LIB_CONTAINERS_KUBELET_H

#include "lib/base/map.h"
#include "lib/base/vector.h"

#include <stdbool.h>

#define PC_KUBELET_LOGS "/var/log"

/* A name is kept after its file has gone, until at least this many newer ones have been learnt. */
enum { PC_REMEMBERED_NAMES = 1024 };

struct pc_kubelet_name {
    const char *key;                     /* the start of a container's id, or a pod's UID */
    const char *pod, *space, *container; /* `container` is "" for a pod */
    uint64_t generation;                 /* the last in which its file was seen */
    char text[];
};

enum pc_kubelet_folder { PC_CONTAINER_LOGS, PC_POD_LOGS, PC_KUBELET_FOLDERS };

/* A zeroed one is ready, and opens nothing until it is asked for a name. Use it from one thread. */
struct pc_kubelet {
    const char *logs; /* in place of PC_KUBELET_LOGS, or NULL */
    bool in_use, has_inotify;
    int inotify;
    int watches[PC_KUBELET_FOLDERS]; /* 0 for a folder that has to be listed to be up to date */
    int problem;                     /* why the containers' folder cannot be listed, or 0 */
    bool names_containers;           /* that folder has had a link */
    PC_VECTOR(struct pc_kubelet_name *) names;
    struct pc_map by_key;
    size_t added; /* in this generation */
    uint64_t generation, revision;
};

void pc_kubelet_free(struct pc_kubelet *kubelet);

/* Takes in what is new, for about one system call. The number grows when names have been added. */
uint64_t pc_kubelet_refresh(struct pc_kubelet *kubelet);

/* These refresh if they have to. The result is NULL, or lasts until the next call. */
const struct pc_kubelet_name *pc_kubelet_container(struct pc_kubelet *kubelet, const char *id);
const struct pc_kubelet_name *pc_kubelet_pod(struct pc_kubelet *kubelet, const char *uid);

/* Learns from one entry of the containers' folder. `target` is NULL if the link has gone. */
void pc_kubelet_take_link(struct pc_kubelet *kubelet, const char *name, const char *target);

#endif
