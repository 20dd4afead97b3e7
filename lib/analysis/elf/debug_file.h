/* Finding a file by its build id, and a stripped file's symbols. Each function returns 1 with the
 * file open, 0 if there is none, or -ENOMEM. `root` stands in for "/", and may be empty. */
#ifndef LIB_ANALYSIS_ELF_DEBUG_FILE_H
#define LIB_ANALYSIS_ELF_DEBUG_FILE_H

#include "lib/analysis/elf/file.h"

#define PC_DEBUG_DIRECTORY "/usr/lib/debug"

/* Both follow an attempt to open the file, and close it if it is the wrong one. */
int pc_elf_keep_if(struct pc_elf *file, bool right);
int pc_elf_keep_with_id(struct pc_elf *file, const struct pc_build_id *id);

/* Looks in the .build-id folder of `directory`. */
int pc_elf_open_by_id(struct pc_elf *file, const char *root, const char *directory,
                      const uint8_t *id, size_t id_size, const char *suffix);

int pc_debug_file_by_id(const char *root, const struct pc_elf *file, struct pc_elf *debug);
/* By the name and checksum in the .gnu_debuglink of the file at `path`. */
int pc_debug_file_by_link(const char *root, const char *path, struct pc_elf *file,
                          struct pc_elf *debug);

#endif
