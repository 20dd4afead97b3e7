/* A file of counts, as one value for each series and run. */
#ifndef CLI_VIEW_DIFF_COUNT_FILE_H
#define CLI_VIEW_DIFF_COUNT_FILE_H

#include "cli/view/text/memory.h"
#include "lib/statistics/runs.h"

#include <pcollect/pcollect.h>

/* In the keys of these series, each name and each value is safe to print, and ends with a tab. */
#define PC_KEY_END "\t"

struct pc_count_group {
    const char *name;
    size_t runs, intervals; /* the second is of all runs together */
};

struct pc_count_series {
    const struct pc_count_group *group;
    bool is_metric;
    bool in_total; /* it is a part of the series of its name that has no keys */
};

struct pc_count_file {
    struct pc_runs runs;
    PC_VECTOR(struct pc_count_series) series; /* like the list of `runs` */
    PC_VECTOR(struct pc_count_group *) groups;
    bool rounded; /* by a spreadsheet */
};

/* "-" is standard input. Free the file even after a failure. */
int pc_count_file_read(struct pc_count_file *file, const char *path, struct pcollect_error *error);
void pc_count_file_free(struct pc_count_file *file);

#endif
