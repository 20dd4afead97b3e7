/* While a recording is made: turns all that is looked up in binaries into notes of names.
 * A zeroed struct is empty. Running out of memory shows in the binaries. */
#ifndef LIB_ANALYSIS_SYMBOLS_STORING_H
#define LIB_ANALYSIS_SYMBOLS_STORING_H

#include "lib/analysis/symbols/binary.h"
#include "lib/recording/names.h"

/* Generated code that was sampled before its runtime had written of it, or of what came after. */
struct pc_unsettled {
    struct pc_binary *binary;
    uint64_t address, time_ns;
    uint64_t changes; /* of its files, at the last try */
};

struct pc_storing {
    struct pc_buffer notes; /* whole ones, for the caller to take */
    struct pc_seen seen;    /* clear it to have everything stored again */
    struct pc_map drafts_by_binary;
    PC_VECTOR(struct pc_draft *) drafts;
    PC_VECTOR(struct pc_unsettled) unsettled; /* the oldest first */
    uint64_t retries;
    bool with_lines;
};

/* Whether nothing of this type has been stored for this key, such as an address. It says so once.
 */
bool pc_storing_is_new(struct pc_binaries *binaries, const struct pc_binary *binary, unsigned type,
                       uint64_t key);
/* Stores an entry, which holds from the sample at hand on. */
void pc_storing_put(struct pc_binaries *binaries, struct pc_binary *binary, unsigned type,
                    const void *data, size_t size);

/* Says which contents a file with no build id has from now on. */
void pc_storing_put_version(struct pc_binaries *binaries, struct pc_binary *binary);
/* Stores how a loaded file is laid out, or which binary it is the same as. */
void pc_storing_introduce(struct pc_binaries *binaries, struct pc_binary *binary);
void pc_storing_put_symbol(struct pc_binaries *binaries, struct pc_binary *binary,
                           const struct pc_symbol *symbol);
void pc_storing_put_code(struct pc_binaries *binaries, struct pc_binary *binary,
                         const struct pc_placed_code *code);
/* Stands in for pc_binary_place. All places in a binary get one frame, which saves making names. */
struct pc_place pc_storing_place(struct pc_binaries *binaries, struct pc_binary *binary,
                                 uint64_t address);

/* Looks again for the generated code that is unsettled, and gives up on what was sampled before
 * `patience_ns`. Returns the time of the oldest that is left, or UINT64_MAX. */
uint64_t pc_storing_retry(struct pc_binaries *binaries, uint64_t patience_ns);
/* Moves the entries so far into `notes`. Call it before any binary is freed. */
void pc_storing_flush(struct pc_binaries *binaries);
void pc_storing_free(struct pc_storing *storing);

#endif
