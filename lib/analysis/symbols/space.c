#include "lib/analysis/symbols/space.h"

#include <errno.h>

enum { MOST_ADDED = 2 }; /* by a mapping that splits another */

struct pc_space *pc_space_new(uint32_t *versions)
{
    struct pc_space *space = malloc(sizeof(*space));
    if (space)
        *space = (struct pc_space){.users = 1, .version = ++*versions};
    return space;
}

static void free_mappings(struct pc_space *space)
{
    if (space->mappings)
        free(space->mappings - space->before);
}

void pc_space_release(struct pc_space *space)
{
    if (space && --space->users == 0) {
        free_mappings(space);
        free(space);
    }
}

static size_t first_ending_after(const struct pc_space *space, uint64_t address)
{
    size_t low = 0, high = space->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (space->mappings[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct pc_mapping *pc_space_find(const struct pc_space *space, uint64_t address)
{
    size_t index = first_ending_after(space, address);
    return index < space->count && space->mappings[index].start <= address ? &space->mappings[index]
                                                                           : NULL;
}

/* `from` may be the space itself. */
static int copy_with_room(struct pc_space *space, const struct pc_space *from)
{
    size_t room = from->count / 2 + MOST_ADDED;
    struct pc_mapping *mappings = calloc(from->count + 2 * room, sizeof(*mappings));
    if (!mappings)
        return -ENOMEM;
    mappings += room;
    if (from->count)
        memcpy(mappings, from->mappings, from->count * sizeof(*mappings));
    free_mappings(space);
    space->mappings = mappings;
    space->count = from->count;
    space->before = space->after = room;
    return 0;
}

/* Replaces those from `first` to just before `end`, and moves whichever side is shorter. */
static void splice_in(struct pc_space *space, size_t first, size_t end,
                      const struct pc_mapping *pieces, size_t count)
{
    ptrdiff_t more = (ptrdiff_t)count - (ptrdiff_t)(end - first);
    struct pc_mapping *old = space->mappings;
    if (first < space->count - end) {
        space->mappings = memmove(old - more, old, first * sizeof(*old));
        space->before -= (size_t)more;
    } else {
        memmove(old + first + count, old + end, (space->count - end) * sizeof(*old));
        space->after -= (size_t)more;
    }
    memcpy(space->mappings + first, pieces, count * sizeof(*old));
    space->count += (size_t)more;
}

int pc_space_map(struct pc_space **owner, uint32_t *versions, const struct pc_mapping *mapping)
{
    struct pc_space *space = *owner, *old = space;
    if (mapping->end <= mapping->start)
        return 0;
    if (!old || old->users > 1) {
        if (!(space = pc_space_new(versions)))
            return -ENOMEM;
        *owner = space;
        if (old) {
            old->users--;
            space->program = old->program;
        }
    }
    if ((space->before < MOST_ADDED || space->after < MOST_ADDED) &&
        copy_with_room(space, old ?: space) < 0)
        return -ENOMEM;
    struct pc_mapping *items = space->mappings, pieces[1 + MOST_ADDED];
    size_t first = first_ending_after(space, mapping->start), after = first, count = 0;
    while (after < space->count && items[after].start < mapping->end)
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
    if (!space->program && mapping->binary->identity->kind == PC_BINARY_FILE)
        space->program = mapping->binary;
    splice_in(space, first, after, pieces, count);
    space->version = ++*versions;
    return 0;
}

/* No record says that a file was unmapped. The program itself never is. A library may have been,
 * so there the memory must look like huge pages that were fitted into its text. */
static bool is_moved(const struct pc_space *space, const struct pc_mapping *old,
                     const struct pc_mapping *anonymous, bool huge)
{
    enum { HUGE_PAGE = 2 << 20 };
    bool inside = old->start <= anonymous->start && anonymous->end <= old->end;
    return old->binary == space->program ||
           (old->binary->identity->kind == PC_BINARY_FILE &&
            (huge || (inside && (anonymous->start | anonymous->end) % HUGE_PAGE == 0)));
}

int pc_space_map_anonymous(struct pc_space **owner, uint32_t *versions,
                           const struct pc_mapping *mapping, bool huge)
{
    struct pc_mapping rest = *mapping;
    while (*owner && rest.start < rest.end) {
        const struct pc_space *space = *owner;
        size_t i = first_ending_after(space, rest.start);
        while (i < space->count && space->mappings[i].start < rest.end &&
               !is_moved(space, &space->mappings[i], mapping, huge))
            i++;
        if (i == space->count || space->mappings[i].start >= rest.end)
            break;
        struct pc_mapping before = {rest.start, space->mappings[i].start, rest.offset, rest.binary};
        rest.offset += space->mappings[i].end - rest.start;
        rest.start = space->mappings[i].end;
        if (pc_space_map(owner, versions, &before) < 0)
            return -ENOMEM;
    }
    return pc_space_map(owner, versions, &rest);
}
