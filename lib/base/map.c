#include "lib/base/map.h"

#include <errno.h>
#include <stdlib.h>

struct pc_map_slot {
    const void *key; /* NULL: free */
    void *value;
    uint32_t length, hash;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 32;
}

uint64_t pc_hash(const void *key, size_t length)
{
    const unsigned char *bytes = key;
    uint64_t hash = length, word;
    for (; length >= sizeof(word); bytes += sizeof(word), length -= sizeof(word)) {
        memcpy(&word, bytes, sizeof(word));
        hash = mix(hash, word);
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | bytes[length - 1];
    return mix(mix(hash, word), 0);
}

/* The key's slot, or the free one where it belongs. */
static struct pc_map_slot *find(const struct pc_map *map, const void *key, size_t length,
                                uint32_t hash)
{
    for (size_t i = hash;; i++) {
        struct pc_map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->key ||
            (slot->hash == hash && slot->length == length && memcmp(slot->key, key, length) == 0))
            return slot;
    }
}

void *pc_map_get(const struct pc_map *map, const void *key, size_t length)
{
    return map->count ? find(map, key, length, (uint32_t)pc_hash(key, length))->value : NULL;
}

static int grow(struct pc_map *map)
{
    struct pc_map grown = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16};
    grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
    if (!grown.slots)
        return -ENOMEM;
    for (size_t i = 0; i < map->capacity; i++) {
        const struct pc_map_slot *slot = &map->slots[i];
        if (slot->key)
            *find(&grown, slot->key, slot->length, slot->hash) = *slot;
    }
    free(map->slots);
    *map = grown;
    return 0;
}

int pc_map_put(struct pc_map *map, const void *key, size_t length, void *value)
{
    if (map->count * 2 >= map->capacity && grow(map) < 0)
        return -ENOMEM;
    uint32_t hash = (uint32_t)pc_hash(key, length);
    struct pc_map_slot *slot = find(map, key, length, hash);
    map->count += !slot->key;
    *slot = (struct pc_map_slot){key, value, (uint32_t)length, hash};
    return 0;
}

void pc_map_remove(struct pc_map *map, const void *key, size_t length)
{
    if (!map->count)
        return;
    struct pc_map_slot *hole = find(map, key, length, (uint32_t)pc_hash(key, length));
    if (!hole->key)
        return;
    *hole = (struct pc_map_slot){0};
    map->count--;
    /* The entries after the hole may have probed past it, so each is placed again. */
    for (size_t i = (size_t)(hole - map->slots) + 1; map->slots[i & (map->capacity - 1)].key; i++) {
        struct pc_map_slot *slot = &map->slots[i & (map->capacity - 1)], moved = *slot;
        *slot = (struct pc_map_slot){0};
        *find(map, moved.key, moved.length, moved.hash) = moved;
    }
}

void pc_map_free(struct pc_map *map)
{
    free(map->slots);
    *map = (struct pc_map){0};
}
