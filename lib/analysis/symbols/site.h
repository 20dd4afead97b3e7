/* A site is one address of a binary, with the frames that stand for it in a stack. */
#ifndef LIB_ANALYSIS_SYMBOLS_SITE_H
#define LIB_ANALYSIS_SYMBOLS_SITE_H

#include "lib/analysis/symbols/binary.h"

/* What is wanted of an address beyond its symbol. */
enum pc_detail {
    PC_DETAIL_INLINED = 1 << 0,
    PC_DETAIL_LINES = 1 << 1,
    PC_DETAIL_ADDRESSES = 1 << 2 /* stacks keep each site as one frame */
};

struct pc_source_file {
    const char *path; /* as first seen, and safe to print */
    /* These point into one text, its shortest path. The first is its last part. The second also has
     * as many folders as tell it from the other files that have been seen. */
    const char *name, *distinct_name, *shortest_path;
};

struct pc_source_line {
    const struct pc_source_file *file;
    uint64_t number;
    const char *text; /* "name:number" */
};

struct pc_site {
    struct pc_site_key {
        uint64_t address;
        uint64_t symbol; /* its frame; generated code may change at one address */
    } key;
    uint32_t frame; /* with PC_DETAIL_ADDRESSES, the one that stands for this site alone */
    uint32_t count;
    struct pc_site_level {
        uint32_t function;
        uint32_t at_line; /* the function at its line, or just the function if none is known */
    } levels[];           /* the inlined functions from the innermost out, then the symbol */
};

/* `symbol` is the frame that has the address. NULL if there is nothing to add to that. `details`
 * must be the same in all calls. */
const struct pc_site *pc_site_get(struct pc_binaries *binaries, uint32_t symbol, uint64_t address,
                                  unsigned details);

#endif
