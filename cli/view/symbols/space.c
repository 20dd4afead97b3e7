#include "cli/view/symbols/space.h"

struct pc_space *pc_space_new(uint32_t *versions)
{
    struct pc_space *space = PC_ALLOCATE(struct pc_space, 1);
    space->users = 1;
    space->version = ++*versions;
    return space;
}

void pc_space_release(struct pc_space *space)
{
    if (--space->users == 0) {
        free(space->mappings.items);
        free(space);
    }
}

static size_t first_ending_after(const struct pc_space *space, uint64_t address)
{
    size_t low = 0, high = space->mappings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (space->mappings.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct pc_mapping *pc_space_find(const struct pc_space *space, uint64_t address)
{
    size_t index = first_ending_after(space, address);
    return index < space->mappings.count && space->mappings.items[index].start <= address
               ? &space->mappings.items[index]
               : NULL;
}

static struct pc_space *unshare_space(struct pc_space *shared, uint32_t *versions)
{
    struct pc_space *space = pc_space_new(versions);
    for (size_t i = 0; i < shared->mappings.count; i++)
        PC_APPEND(&space->mappings, shared->mappings.items[i]);
    shared->users--;
    return space;
}

void pc_space_map(struct pc_space **owner, uint32_t *versions, const struct pc_mapping *mapping)
{
    if (mapping->end <= mapping->start)
        return;
    if ((*owner)->users > 1)
        *owner = unshare_space(*owner, versions);
    struct pc_space *space = *owner;
    pc_must_grow(PC_RESERVE(&space->mappings, space->mappings.count + 2));
    struct pc_mapping *items = space->mappings.items, pieces[3];
    size_t first = first_ending_after(space, mapping->start), after = first, count = 0;
    while (after < space->mappings.count && items[after].start < mapping->end)
        after++;
    if (after > first && items[first].start < mapping->start) {
        pieces[count] = items[first];
        pieces[count++].end = mapping->start;
    }
    pieces[count++] = *mapping;
    if (after > first && items[after - 1].end > mapping->end) {
        pieces[count] = items[after - 1];
        pieces[count].offset += mapping->end - pieces[count].start;
        pieces[count++].start = mapping->end;
    }
    memmove(items + first + count, items + after, (space->mappings.count - after) * sizeof(*items));
    memcpy(items + first, pieces, count * sizeof(*items));
    space->mappings.count += count - (after - first);
    space->version = ++*versions;
}
