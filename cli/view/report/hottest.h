#ifndef CLI_VIEW_REPORT_HOTTEST_H
#define CLI_VIEW_REPORT_HOTTEST_H

#include "cli/view/report/request.h"
#include "cli/view/text/sink.h"
#include "lib/analysis/profile/analysis.h"

/* A table for each group of events, or its rows as JSON lines. The profile is sorted by event. */
void pc_print_hottest(const struct pc_analysis *analysis, const struct pc_request *request,
                      struct pc_sink *sink);

#endif
