/* Files from the debuginfod servers that DEBUGINFOD_URLS names. The client library, which reads
 * that variable and keeps a cache, is loaded at the first request. */
#ifndef LIB_ANALYSIS_DWARF_DEBUGINFOD_H
#define LIB_ANALYSIS_DWARF_DEBUGINFOD_H

#include "lib/analysis/elf/file.h"

/* A zeroed one is ready for use. */
struct pc_debuginfod {
    char problem[256]; /* why no more is asked of the servers, or "" */
    void *library;
    struct debuginfod_client *client;
};

enum pc_debuginfod_kind { PC_FETCH_DEBUG_INFO, PC_FETCH_EXECUTABLE };

/* As in debug_file.h: 1 with the file open, 0 or -ENOMEM. `servers` may be NULL. */
int pc_debuginfod_open(struct pc_debuginfod *servers, enum pc_debuginfod_kind kind,
                       const uint8_t *id, size_t id_size, struct pc_elf *file);
void pc_debuginfod_free(struct pc_debuginfod *servers);

#endif
