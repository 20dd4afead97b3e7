/* The flags that choose samples. */
#ifndef CLI_VIEW_REPORT_FILTER_FLAGS_H
#define CLI_VIEW_REPORT_FILTER_FLAGS_H

#include "cli/arguments.h"
#include "lib/analysis/profile/filter.h"
#include "lib/base/buffer.h"

/* Adds --event, --comm, --pid, --tid, --cpu, --time and --wall-clock. The arguments must outlive
 * the filter. */
int pc_filter_from_flags(struct pc_filter *filter, const struct pc_arguments *arguments,
                         struct pcollect_error *error);
/* Appends those of the given flags that filter, as on a command line. */
void pc_put_filter_flags(struct pc_buffer *out, const struct pc_arguments *arguments);

#endif
