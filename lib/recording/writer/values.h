/* Samples under ":S" carry running totals, and readers take each sample's advance. So in a rotated
 * file or a dump the totals must start from 0 again, or its first sample would stand for the whole
 * run so far. These rewrite the records, which must be the caller's own copy, and return 0 or
 * -ENOMEM. */
#ifndef LIB_RECORDING_WRITER_VALUES_H
#define LIB_RECORDING_WRITER_VALUES_H

#include "lib/recording/last_values.h"

#include <pcollect/recording.h>

/* From the run's totals to advances, and from those to the totals of a file. */
int pc_values_to_advances(struct pc_last_values *in_run, const struct pcollect_records *records);
int pc_values_from_advances(struct pc_last_values *in_file, const struct pcollect_records *records);

#endif
