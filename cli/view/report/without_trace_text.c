/* Takes the place of trace_text.c in a build without libtraceevent. */
#include "cli/view/report/trace_text.h"

const char *pc_trace_text_of(struct pc_trace_text *text, const struct pcollect_sample *sample,
                             const struct pc_trace_format *format)
{
    (void)text, (void)sample, (void)format;
    return NULL;
}

void pc_trace_text_free(struct pc_trace_text *text)
{
    (void)text;
}
