/* Symbols sorted by address. A zeroed table is empty. */
#ifndef LIB_ANALYSIS_SYMBOLS_TABLE_H
#define LIB_ANALYSIS_SYMBOLS_TABLE_H

#include "lib/analysis/sort.h"
#include "lib/base/buffer.h"
#include "lib/base/vector.h"

#include <stdint.h>

struct pc_symbol {
    uint64_t start;
    uint32_t size;
    uint32_t name; /* offset in `names`, after a byte that holds the rank */
};

#define PC_SYMBOLS_TOO_LARGE "its symbols take more than four times symbol_cache"

struct pc_symbols {
    PC_VECTOR(struct pc_symbol) list;
    struct pc_buffer names;
    size_t most_bytes;             /* 0: no limit */
    bool out_of_memory, too_large; /* so symbols are missing */
};

/* A function that was at its address only for a time: generated, or in a module. */
struct pc_placed_code {
    uint64_t start, size;
    uint64_t version; /* differs if the same function comes to the same address again */
    const char *name;
    const char *owner; /* its module, in brackets; or NULL */
};

/* Of several names for one address the highest rank stays; with PC_RANK_LATEST, the last added. */
enum pc_rank {
    PC_RANK_LATEST = 0,
    PC_RANK_PRESENT = 1 << 0,
    PC_RANK_GLOBAL = 1 << 1,
    PC_RANK_STRONG = 1 << 2,
    PC_RANK_SIZED = 1 << 3
};

/* A symbol with just this name is the preamble of the next one, whose name completes it. */
#define PC_PREAMBLE "__cfi_"

void pc_symbols_add(struct pc_symbols *table, uint64_t start, uint64_t size, unsigned rank,
                    const char *name, size_t length);

/* Only sorts, by address and then in the order of adding. */
void pc_symbols_order(struct pc_symbols *table);
/* Sorts, drops lesser aliases, and ends each symbol without PC_RANK_SIZED where the next one
 * starts. */
void pc_symbols_sort(struct pc_symbols *table);

const struct pc_symbol *pc_symbols_find(const struct pc_symbols *table, uint64_t address);
void pc_symbols_free(struct pc_symbols *table);

/* The best of the names at that address, demangled. The caller frees it. NULL without memory. */
char *pc_symbol_readable_name(const struct pc_symbols *table, const struct pc_symbol *symbol);

#endif
