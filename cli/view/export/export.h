/* A whole profile in other tools' formats. Folded stacks and the page need it sorted. */
#ifndef CLI_VIEW_EXPORT_EXPORT_H
#define CLI_VIEW_EXPORT_EXPORT_H

#include "cli/view/text/sink.h"
#include "lib/analysis/profile/analysis.h"

/* One event's stacks, each with its samples or, `by_weight`, the events that they stand for. */
void pc_export_folded(const struct pc_analysis *analysis, uint32_t event, bool by_weight,
                      struct pc_sink *sink);

struct pc_page_facts {
    const char *title;
    const char *damage; /* why the recording is incomplete, or NULL */
    const char *filter; /* the flags that chose the samples, or "" */
};

void pc_export_html(const struct pc_analysis *analysis, const struct pc_page_facts *facts,
                    struct pc_sink *sink);

#endif
