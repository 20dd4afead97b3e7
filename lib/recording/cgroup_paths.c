#include "lib/recording/cgroup_paths.h"

#include "lib/base/escape.h"

#include <errno.h>

static struct pc_cgroup_path *make_path(struct pc_cgroup_paths *paths, const char *text)
{
    struct pc_cgroup_path *path = PC_NEW(&paths->arena, struct pc_cgroup_path, 1);
    struct pc_buffer json = {0};
    pc_buffer_text(&json, ",\"cgroup\":");
    pc_escape_json(&json, text);
    if (path && !json.failed)
        *path = (struct pc_cgroup_path){pc_arena_strdup(&paths->arena, text),
                                        pc_arena_copy(&paths->arena, json.data, json.length),
                                        json.length};
    pc_buffer_free(&json);
    return path && path->text && path->json &&
                   pc_map_put_text(&paths->by_text, path->text, path) == 0
               ? path
               : NULL;
}

int pc_cgroup_paths_add(struct pc_cgroup_paths *paths, uint64_t id, const char *text)
{
    struct pc_cgroup_path *path = pc_map_get_text(&paths->by_text, text) ?: make_path(paths, text);
    if (path && path == pc_map_get(&paths->by_id, &id, sizeof id))
        return 0;
    const uint64_t *key = path ? pc_arena_copy(&paths->arena, &id, sizeof id) : NULL;
    paths->recent_id = 0;
    paths->recent = NULL;
    return key ? pc_map_put(&paths->by_id, key, sizeof id, path) : -ENOMEM;
}

const struct pc_cgroup_path *pc_cgroup_paths_find(struct pc_cgroup_paths *paths, uint64_t id)
{
    if (id != paths->recent_id) {
        paths->recent_id = id;
        paths->recent = pc_map_get(&paths->by_id, &id, sizeof id);
    }
    return paths->recent;
}

void pc_cgroup_paths_forget_ids(struct pc_cgroup_paths *paths)
{
    pc_map_free(&paths->by_id);
    paths->recent_id = 0;
    paths->recent = NULL;
}

void pc_cgroup_paths_free(struct pc_cgroup_paths *paths)
{
    pc_cgroup_paths_forget_ids(paths);
    pc_map_free(&paths->by_text);
    pc_arena_free(&paths->arena);
}
