#include "lib/breakdown/cells.h"

#include "lib/base/histogram.h"
#include "lib/base/wide.h"
#include "lib/breakdown/operand.h"

/* Keys that went into (other) are remembered too, so there may be any number of them. */
enum { MOST_BYTES = 4 << 20, MAP_SLOTS_SIZE = 64 /* roughly, for each cell */ };

enum {
    PER_NAME = PCOLLECT_PER_COMM | PCOLLECT_PER_THREAD | PCOLLECT_PER_PROCESS,
    PER_PLACE = PCOLLECT_PER_CPU | PCOLLECT_PER_CORE | PCOLLECT_PER_DIE | PCOLLECT_PER_PACKAGE |
                PCOLLECT_PER_NODE
};

struct pc_known_cell {
    struct pc_cell cell;
    size_t size;
    char key[];
};

void pc_cells_begin(struct pc_cells *cells, const struct pc_actor *actor)
{
    unsigned per = cells->job->per;
    struct pc_buffer *key = &cells->key;
    key->length = 0;
    if (per & (PCOLLECT_PER_THREAD | PCOLLECT_PER_PROCESS | PER_PLACE)) {
        const int32_t numbers[] = {per & PCOLLECT_PER_THREAD    ? actor->tid
                                   : per & PCOLLECT_PER_PROCESS ? actor->pid
                                                                : 0,
                                   per & PER_PLACE ? actor->cpu : 0};
        pc_buffer_append(key, numbers, sizeof(numbers));
    }
    if (per & PER_NAME)
        pc_buffer_append(key, actor->comm, sizeof(actor->comm));
    if (per & PCOLLECT_PER_CGROUP)
        pc_buffer_append(key, &actor->cgroup, sizeof(actor->cgroup));
    cells->actor_size = key->length;
}

static void remember(struct pc_cells *cells, const struct pc_cell *cell)
{
    size_t size = cells->key.length;
    if (cells->bytes > MOST_BYTES)
        pc_cells_forget(cells);
    struct pc_known_cell *known = pc_arena_alloc(&cells->arena, 1, sizeof(*known) + size);
    if (!known)
        return;
    size_t more_size = cell->more_count * sizeof(*cell);
    *known = (struct pc_known_cell){*cell, size};
    if (more_size && !(known->cell.more = pc_arena_copy(&cells->arena, cell->more, more_size)))
        return;
    if (size)
        memcpy(known->key, cells->key.data, size);
    cells->bytes += sizeof(*known) + size + more_size + MAP_SLOTS_SIZE;
    cells->latest = known;
    pc_map_put(&cells->known, known->key, size, known); /* a failure only costs time */
}

static bool ask_for_cell(struct pc_cells *cells, struct pc_results *results,
                         const struct pc_actor *actor, struct pc_cell *cell)
{
    const struct pc_breakdown *breakdown = cells->job->breakdown;
    struct pc_key_value values[PC_MOST_KEYS];
    const char *packed = breakdown->key_count ? cells->key.data + cells->actor_size : NULL;
    for (size_t i = 0; i < breakdown->key_count; i++)
        packed = pc_value_unpack(packed, breakdown->keys[i].kind, &values[i]);
    if (!results->find(results, actor, values, cell))
        return false;
    remember(cells, cell);
    return true;
}

static void add_to(const struct pc_cell *cell, const struct pc_breakdown *breakdown,
                   struct pc_results *results, uint64_t value)
{
    if (!cell->histogram)
        pc_wide_add(cell->count, breakdown->measure == PC_MEASURE_SUM
                                     ? pc_wide(value, breakdown->is_signed)
                                     : pc_wide(1, false));
    else if (pc_histogram_add(cell->histogram, value) < 0)
        results->gap(results, PC_NO_MEMORY_FOR_HITS);
}

void pc_cells_add(struct pc_cells *cells, struct pc_results *results, const struct pc_actor *actor,
                  uint64_t value)
{
    const struct pc_breakdown *breakdown = cells->job->breakdown;
    const struct pc_known_cell *known = cells->latest;
    const struct pc_buffer *key = &cells->key;
    struct pc_cell cell;
    if (key->failed) {
        cells->key.failed = false;
        results->gap(results, PC_NO_MEMORY_FOR_HITS);
        return;
    }
    if (!known || known->size != key->length ||
        (key->length && memcmp(known->key, key->data, key->length) != 0))
        known = cells->latest = pc_map_get(&cells->known, key->data, key->length);
    if (known)
        cell = known->cell;
    else if (!ask_for_cell(cells, results, actor, &cell))
        return;
    add_to(&cell, breakdown, results, value);
    for (size_t i = 0; i < cell.more_count; i++)
        add_to(&cell.more[i], breakdown, results, value);
}

void pc_cells_forget(struct pc_cells *cells)
{
    pc_map_free(&cells->known);
    pc_arena_free(&cells->arena);
    cells->bytes = 0;
    cells->latest = NULL;
}

void pc_cells_free(struct pc_cells *cells)
{
    pc_cells_forget(cells);
    pc_buffer_free(&cells->key);
}
