/* Remembers the cell of each actor and keys, so that a hit costs one look-up and no text. */
#ifndef LIB_BREAKDOWN_CELLS_H
#define LIB_BREAKDOWN_CELLS_H

#include "lib/base/arena.h"
#include "lib/base/buffer.h"
#include "lib/base/map.h"
#include "lib/breakdown/way.h"

#define PC_NO_MEMORY_FOR_HITS "memory ran out while hits were added up"

struct pc_cells {
    const struct pc_job *job;
    struct pc_buffer key; /* of the cell that is being looked for */
    size_t actor_size;    /* at its start */
    struct pc_map known;
    struct pc_arena arena;
    size_t bytes;
    const struct pc_known_cell *latest;
};

/* Starts a key. Then append the packed value of each of the breakdown's keys to `key`. */
void pc_cells_begin(struct pc_cells *cells, const struct pc_actor *actor);
/* Adds one hit to the cell of that key. `value` matters only for a sum or a histogram. */
void pc_cells_add(struct pc_cells *cells, struct pc_results *results, const struct pc_actor *actor,
                  uint64_t value);

/* Once the cells may have moved. */
void pc_cells_forget(struct pc_cells *cells);
void pc_cells_free(struct pc_cells *cells);

#endif
