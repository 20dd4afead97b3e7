/* Source lines and inlined calls in a recording. */
#ifndef LIB_ANALYSIS_SYMBOLS_STORED_LINES_H
#define LIB_ANALYSIS_SYMBOLS_STORED_LINES_H

#include "lib/analysis/dwarf/lookup.h"
#include "lib/analysis/symbols/binary.h"
#include "lib/recording/names.h"

/* While a recording is made: stores what the file's own debug info says of the address. */
void pc_storing_put_lines(struct pc_binaries *binaries, struct pc_binary *binary, uint64_t address);

/* For entries of the types PC_NAMES_TEXT and PC_NAMES_LINES. */
void pc_stored_take_lines(struct pc_binaries *binaries, struct pc_binary *binary,
                          const struct pc_names_entry *entry);
bool pc_stored_has_lines(const struct pc_binary *binary);
/* As pc_dwarf_lookup, but -ENOENT if the recording has nothing for the address. */
int pc_stored_find_lines(struct pc_binary *binary, uint64_t address, bool with_lines,
                         const struct pc_source_level **levels);

#endif
