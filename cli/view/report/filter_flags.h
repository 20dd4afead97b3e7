/* The flags that choose samples. */
#ifndef CLI_VIEW_REPORT_FILTER_FLAGS_H
#define CLI_VIEW_REPORT_FILTER_FLAGS_H

#include "cli/arguments.h"
#include "lib/analysis/profile/filter.h"
#include "lib/base/buffer.h"

/* Adds the value of --event, --comm, --pid, --tid, --cpu or --time, and ignores other flags. The
 * text must outlive the filter. */
int pc_filter_add_flag(struct pc_filter *filter, const char *flag, const char *text,
                       struct pcollect_error *error);
/* Appends those of the given flags that filter, as on a command line. */
void pc_put_filter_flags(struct pc_buffer *out, const struct pc_arguments *arguments);

#endif
