/* `report --samples`: every sample as text, or as a line of JSON. */
#ifndef CLI_VIEW_REPORT_LISTING_H
#define CLI_VIEW_REPORT_LISTING_H

#include "cli/view/report/trace_text.h"
#include "cli/view/text/sink.h"
#include "lib/analysis/profile/analysis.h"
#include "lib/recording/sample_json.h"
#include "lib/recording/tracefmt.h"

struct pc_listing {
    /* Set these, and zero the rest. */
    const struct pc_analysis *analysis;
    struct pc_sink *sink;
    bool with_lines;                 /* for each frame */
    struct pc_trace_text trace_text; /* its kernel */

    PC_VECTOR(struct pc_trace_format) formats; /* by event */
    struct pc_arena arena;
    struct pc_sample_json json;
};

/* For pc_analysis.on_sample, with a listing as the context. */
void pc_list_as_text(void *context, const struct pcollect_sample *sample,
                     const struct pc_share *share, const struct pc_thread *thread);
void pc_list_as_json(void *context, const struct pcollect_sample *sample,
                     const struct pc_share *share, const struct pc_thread *thread);
void pc_listing_free(struct pc_listing *listing);

#endif
