/* The debug sections of one ELF file. They are read and decompressed only as far as they are used,
 * so a few hot functions of a huge program cost little. */
#ifndef LIB_ANALYSIS_DWARF_FILE_H
#define LIB_ANALYSIS_DWARF_FILE_H

#include "lib/analysis/elf/file.h"
#include "lib/base/arena.h"
#include "lib/base/map.h"
#include "lib/base/vector.h"

enum pc_debug_section_id {
    PC_DEBUG_INFO,
    PC_DEBUG_ABBREV,
    PC_DEBUG_ARANGES,
    PC_DEBUG_LINE,
    PC_DEBUG_STR,
    PC_DEBUG_LINE_STR,
    PC_DEBUG_STR_OFFSETS,
    PC_DEBUG_ADDR,
    PC_DEBUG_RANGES,
    PC_DEBUG_RNGLISTS,
    PC_DEBUG_CU_INDEX,
    PC_DEBUG_SUP,
    PC_DEBUG_ALTLINK,
    PC_DEBUG_SECTION_COUNT
};

/* What all files with one binary's debug info share. */
struct pc_dwarf_context {
    struct pc_arena arena;
    const char *problem; /* the first reason why answers may be missing, or NULL */
    bool out_of_memory;
};

struct pc_debug_section {
    struct pc_dwarf_file *file;
    uint8_t *data;
    uint64_t size;                       /* 0 if the file has no such section */
    uint64_t stored_offset, stored_size; /* of the bytes that are still to be read from the file */
    bool *has_block;                     /* if it is not compressed */
    unsigned compression;                /* an ELFCOMPRESS_ value, or 0 */
    struct pc_decompressor *decompressor;
    uint64_t decompressed;
    bool is_lent; /* all of `data` is there, and is another's to free */
};

struct pc_dwarf_file {
    struct pc_dwarf_context *context;
    int fd; /* -1 once everything has been read */
    bool big_endian;
    uint64_t first_code; /* linkers move the functions that they discard below this address */
    struct pc_debug_section sections[PC_DEBUG_SECTION_COUNT];
    struct pc_dwarf_file *supplement; /* what dwz moved out of this file, or NULL */

    /* These belong to unit.c and entry.c. */
    struct pc_abbreviations *last_abbreviations;
    struct pc_map units, abbreviations; /* by offset */
    PC_VECTOR(struct pc_unit *) all_units;
    PC_VECTOR(struct pc_unit *) first_units; /* in the file's order, as far as it was scanned */
};

/* NULL if `elf` has no debug sections. `elf` may be closed afterwards. */
struct pc_dwarf_file *pc_dwarf_file_open(struct pc_dwarf_context *context, struct pc_elf *elf);
/* Reads the rest and closes the descriptor. */
void pc_dwarf_file_detach(struct pc_dwarf_file *file);
void pc_dwarf_file_close(struct pc_dwarf_file *file);

/* Makes the bytes from `start` to `end` readable. Returns how far they are, which may be further,
 * or 0 after a failure. */
uint64_t pc_debug_section_load(struct pc_debug_section *section, uint64_t start, uint64_t end);

/* Reads all of one that is not among a file's `sections`, such as "debug_frame". Set its `file`
 * first. Its size stays 0 if it cannot be had. */
void pc_debug_section_read(struct pc_debug_section *section, struct pc_elf *elf, const char *name);
void pc_debug_section_free(struct pc_debug_section *section);

void pc_dwarf_problem(struct pc_dwarf_context *context, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void pc_dwarf_damaged(struct pc_dwarf_context *context);

static inline uint64_t pc_dwarf_number(const uint8_t *bytes, size_t size, bool big_endian)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[big_endian ? i : size - 1 - i];
    return number;
}

/* Returns whether an allocation succeeded, and remembers if not. */
static inline bool pc_dwarf_allocated(struct pc_dwarf_context *context, bool succeeded)
{
    if (!succeeded)
        context->out_of_memory = true;
    return succeeded;
}

#endif
