/* Where in its source a binary's code came from. */
#ifndef LIB_ANALYSIS_SYMBOLS_SOURCE_H
#define LIB_ANALYSIS_SYMBOLS_SOURCE_H

#include "lib/analysis/dwarf/lookup.h"
#include "lib/analysis/symbols/kernel.h"

/* As pc_dwarf_lookup, for one of a loaded binary's own addresses. Its debug info is opened
 * when the recording first lacks an answer. Without memory it gives 0, and the binaries remember.
 */
size_t pc_binary_source(struct pc_binaries *binaries, struct pc_binary *binary, uint64_t address,
                        bool with_lines, const struct pc_source_level **levels);

/* True once it is known that pc_binary_source has nothing for any address. */
bool pc_binary_has_no_source(const struct pc_binary *binary);

/* For a recorder: makes `binary->dwarf` ready, if the file itself has debug info. Debug files are
 * left for a report to read, which finds them by build id. */
bool pc_binary_borrow_dwarf(struct pc_binaries *binaries, struct pc_binary *binary);
/* Closes the borrowed files, which would keep their file systems from being unmounted. What has
 * been read of them is kept. */
void pc_binaries_return_dwarf(struct pc_binaries *binaries);

/* Whether there is a vmlinux with debug info for the recorded kernel. If so, the image's own
 * addresses are the recorded ones plus its `source_shift`. */
bool pc_kernel_has_source(struct pc_kernel *kernel);

/* Why lines or inlined frames that the binary should have may be missing, or NULL. */
const char *pc_binary_source_problem(const struct pc_binary *binary);

#endif
