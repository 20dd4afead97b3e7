/* Finding the very file that was recorded, and never another of the same name. */
#ifndef LIB_ANALYSIS_SYMBOLS_LOCATE_H
#define LIB_ANALYSIS_SYMBOLS_LOCATE_H

#include "lib/analysis/elf/file.h"
#include "lib/analysis/symbols/binary.h"

/* On failure the binary gets a notice that says why. */
bool pc_locate_binary(struct pc_binaries *binaries, struct pc_binary *binary, struct pc_elf *file);

/* A process's own view finds a container's files, and those that an upgrade has replaced. Returns
 * a descriptor, or -1. */
int pc_open_through_process(struct pc_binaries *binaries, const struct pc_binary *binary);

static inline uint64_t pc_file_version(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
}

/* By build id, then by the name and checksum in .gnu_debuglink. */
bool pc_locate_debug_file(struct pc_binaries *binaries, const struct pc_binary *binary,
                          struct pc_elf *file, struct pc_elf *debug);

bool pc_locate_vmlinux(struct pc_binaries *binaries, const struct pc_build_id *id,
                       struct pc_elf *file);

/* Whether the recorded kernel's release is that of the running one. */
bool pc_same_release(const struct pc_symbol_sources *sources);

#endif
