/* What a cgroup's path alone says about its owner. */
#ifndef LIB_CONTAINERS_PATH_H
#define LIB_CONTAINERS_PATH_H

#include <stdbool.h>
#include <stddef.h>

enum { PC_CONTAINER_ID_LENGTH = 64 };

struct pc_path_part {
    const char *start; /* NULL if the path has none */
    size_t length;
};

/* Of nested ones, the innermost. */
struct pc_cgroup_owner {
    struct pc_path_part unit, container_id;
    struct pc_path_part pod_uid; /* systemd's names have "_" for each "-" */
    bool container_in_pod;       /* of Kubernetes, and not inside another container of that pod */
    bool container_in_podman_pod;
    bool is_container; /* the cgroup is the container's own, and not one below that */
};

struct pc_cgroup_owner pc_cgroup_owner_of(const char *path);

#endif
