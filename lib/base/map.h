/* A hash table from byte strings to pointers. A zeroed map is empty. It does not copy keys. */
#ifndef LIB_BASE_MAP_H
#define LIB_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct pc_map {
    struct pc_map_slot *slots;
    size_t count, capacity;
};

uint64_t pc_hash(const void *key, size_t length);
void *pc_map_get(const struct pc_map *map, const void *key, size_t length);      /* or NULL */
int pc_map_put(struct pc_map *map, const void *key, size_t length, void *value); /* 0 or -ENOMEM */
void pc_map_remove(struct pc_map *map, const void *key, size_t length);
void pc_map_free(struct pc_map *map);

static inline void *pc_map_get_text(const struct pc_map *map, const char *key)
{
    return pc_map_get(map, key, strlen(key));
}

static inline int pc_map_put_text(struct pc_map *map, const char *key, void *value)
{
    return pc_map_put(map, key, strlen(key), value);
}

#endif
