/* Debug info that lies in further files: .dwo files and .dwp packages, and dwz's supplements. */
#ifndef LIB_ANALYSIS_DWARF_SPLIT_H
#define LIB_ANALYSIS_DWARF_SPLIT_H

#include "lib/analysis/dwarf/debuginfod.h"
#include "lib/analysis/dwarf/unit.h"

struct pc_split_files {
    /* Set these, and zero the rest. */
    struct pc_dwarf_context *context;
    const char *root;       /* stands in for "/"; may be empty */
    const char *program;    /* its path under the root */
    const char *debug_file; /* the real path of the file with the skeletons */
    struct pc_debuginfod *servers;

    PC_VECTOR(struct pc_dwarf_file *) files;
    struct pc_dwarf_file *package;
    bool looked_for_package;
};

/* Sets file->supplement, if the file names one. */
void pc_split_find_supplement(struct pc_split_files *split, struct pc_dwarf_file *file);
/* The unit that a prepared skeleton stands for, or NULL. */
struct pc_unit *pc_split_find_unit(struct pc_split_files *split, struct pc_unit *skeleton);

#endif
