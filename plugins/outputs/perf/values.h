/* Samples under ":S" carry running totals, and readers take each sample's advance. So in a rotated
 * file the totals must start from 0 again, or its first sample would stand for the whole run so
 * far. A zeroed struct is at the start of a run. */
#ifndef PLUGINS_OUTPUTS_PERF_VALUES_H
#define PLUGINS_OUTPUTS_PERF_VALUES_H

#include "lib/recording/last_values.h"

#include <pcollect/recording.h>

struct pc_file_values {
    struct pc_last_values in_run, in_file;
};

/* Rewrites the records, which must be the caller's own copy. Returns 0 or -ENOMEM. */
int pc_file_values_rebase(struct pc_file_values *values, const struct pcollect_records *records);
void pc_file_values_begin_file(struct pc_file_values *values);
void pc_file_values_free(struct pc_file_values *values);

#endif
