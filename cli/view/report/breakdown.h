/* report --by, --sum and --histogram: adds up a recording's samples as a live run does its hits. */
#ifndef CLI_VIEW_REPORT_BREAKDOWN_H
#define CLI_VIEW_REPORT_BREAKDOWN_H

#include "cli/view/report/breakdown_flags.h"
#include "cli/view/report/recorded_series.h"
#include "lib/analysis/profile/analysis.h"

struct pc_recorded_breakdown {
    struct pc_analysis *analysis;
    struct pc_breakdown_flags flags;
    struct pc_recorded_series series;
    PC_VECTOR(struct pc_recorded_job *) jobs; /* like the capture's events */
    struct pc_buffer key_texts;
};

/* Makes the analysis give it the samples. It must not move. Free it even after a failure. */
int pc_recorded_breakdown_init(struct pc_recorded_breakdown *breakdown,
                               struct pc_analysis *analysis, const struct pc_arguments *arguments,
                               struct pcollect_error *error);
/* Once all has been read. Fails if the flags do not fit the events. `damage` is the reader's. */
int pc_recorded_breakdown_finish(struct pc_recorded_breakdown *breakdown, const char *damage,
                                 struct pcollect_error *error);
void pc_recorded_breakdown_print(struct pc_recorded_breakdown *breakdown, const char *title,
                                 bool json, struct pc_sink *sink);
void pc_recorded_breakdown_free(struct pc_recorded_breakdown *breakdown);

#endif
