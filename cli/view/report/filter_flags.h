/* The flags that choose samples. */
#ifndef CLI_VIEW_REPORT_FILTER_FLAGS_H
#define CLI_VIEW_REPORT_FILTER_FLAGS_H

#include "lib/analysis/profile/filter.h"

/* Adds the value of --event, --comm, --pid, --tid, --cpu or --time, and ignores other flags. The
 * text must outlive the filter. */
int pc_filter_add_flag(struct pc_filter *filter, const char *flag, const char *text,
                       struct pcollect_error *error);

#endif
