/* What is mapped where in one address space. A child shares its parent's until either changes. */
#ifndef LIB_ANALYSIS_SYMBOLS_SPACE_H
#define LIB_ANALYSIS_SYMBOLS_SPACE_H

#include "lib/analysis/symbols/binary.h"

struct pc_mapping {
    uint64_t start, end, offset;
    struct pc_binary *binary;
};

struct pc_space {
    struct pc_mapping *mappings; /* sorted, and never overlapping */
    size_t count;
    /* Free places on both sides: the kernel hands out addresses downwards, and lists them upwards.
     */
    size_t before, after;
    const struct pc_binary *program; /* the first file that was mapped; only compare it */
    unsigned users;
    uint32_t version; /* no other space has it, and it changes when an address changes meaning */
};

struct pc_space *pc_space_new(uint32_t *versions); /* or NULL */
void pc_space_release(struct pc_space *space);     /* accepts NULL */

/* Replaces whatever the mapping covers. *owner may be NULL, for an empty space. 0 or -ENOMEM. */
int pc_space_map(struct pc_space **owner, uint32_t *versions, const struct pc_mapping *mapping);
/* The same for anonymous memory, except that code which has only been moved there, as to huge
 * pages, keeps its file. */
int pc_space_map_anonymous(struct pc_space **owner, uint32_t *versions,
                           const struct pc_mapping *mapping, bool huge);
const struct pc_mapping *pc_space_find(const struct pc_space *space, uint64_t address);

#endif
