#include "lib/recording/last_values.h"

struct entry {
    uint64_t value;
    uint64_t key[2];
};

uint64_t *pc_last_value(struct pc_last_values *values, uint64_t id, int32_t tid)
{
    struct entry wanted = {.key = {id, (uint32_t)tid}};
    uint64_t *known = pc_map_get(&values->map, wanted.key, sizeof wanted.key);
    if (known)
        return known;
    struct entry *made = pc_arena_copy(&values->arena, &wanted, sizeof wanted);
    if (!made || pc_map_put(&values->map, made->key, sizeof made->key, &made->value) < 0)
        return NULL;
    return &made->value;
}

void pc_last_values_free(struct pc_last_values *values)
{
    pc_map_free(&values->map);
    pc_arena_free(&values->arena);
}
