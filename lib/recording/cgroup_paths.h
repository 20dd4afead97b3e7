/* The paths of the cgroups that samples name by number. A zeroed one is empty. */
#ifndef LIB_RECORDING_CGROUP_PATHS_H
#define LIB_RECORDING_CGROUP_PATHS_H

#include "lib/base/arena.h"
#include "lib/base/map.h"

#include <stdint.h>

/* There is one for each path, so they can be told apart by their addresses. */
struct pc_cgroup_path {
    const char *text;
    const char *json; /* as a member, with a comma before it */
    size_t json_length;
};

struct pc_cgroup_paths {
    struct pc_map by_id, by_text;
    struct pc_arena arena;
    uint64_t recent_id;
    const struct pc_cgroup_path *recent;
};

/* Replaces any path that the id had. 0 or -ENOMEM. */
int pc_cgroup_paths_add(struct pc_cgroup_paths *paths, uint64_t id, const char *text);
/* NULL if no record has named it. */
const struct pc_cgroup_path *pc_cgroup_paths_find(struct pc_cgroup_paths *paths, uint64_t id);
/* For another recording, whose ids may mean other cgroups. What has been found stays valid. */
void pc_cgroup_paths_forget_ids(struct pc_cgroup_paths *paths);
void pc_cgroup_paths_free(struct pc_cgroup_paths *paths);

#endif
