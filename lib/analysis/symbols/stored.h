/* The names that a recording holds, as a report takes them in. storing.h is the other side. */
#ifndef LIB_ANALYSIS_SYMBOLS_STORED_H
#define LIB_ANALYSIS_SYMBOLS_STORED_H

#include "lib/analysis/symbols/binary.h"
#include "lib/recording/names.h"

/* How an entry for a symbol starts. Its name follows, and for a placed one its owner too. */
struct pc_symbol_entry {
    uint64_t start;
    uint32_t size;
    uint32_t version;
};

struct pc_stored_symbol {
    uint64_t start;
    uint32_t size;
    uint32_t frame;          /* 0 until the first hit */
    const char *name;        /* "" where the file had none */
    struct pc_binary *owner; /* in the kernel, a module; else NULL */
    bool placed;             /* other code may take its address */
};

struct pc_stored_symbols {
    PC_VECTOR(struct pc_stored_symbol) list;
    size_t sorted; /* so many at the start are */
};

struct pc_stored {
    struct pc_stored_symbols lasting, placed;
    struct pc_map rules;            /* for unwinding, by address */
    struct pc_map texts, lines;     /* by id, and by address */
    struct pc_source_level *levels; /* of the latest lookup of lines */
};

struct pc_names_subject pc_subject_of(const struct pc_binary *binary, uint64_t time_ns);

/* Call it when the samples have reached the note's time. Damaged entries are passed over. */
void pc_stored_take(struct pc_binaries *binaries, struct pc_names *names);
void pc_stored_free(struct pc_stored *stored);

/* NULL if the recording has nothing for the address. */
struct pc_stored_symbol *pc_stored_find(struct pc_binary *binary, uint64_t address);
struct pc_place pc_stored_place(struct pc_binaries *binaries, struct pc_binary *binary,
                                struct pc_stored_symbol *symbol, uint64_t address);

#endif
