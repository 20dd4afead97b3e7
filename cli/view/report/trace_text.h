/* A tracepoint's fields as its `print fmt` has them, with flags and states by name. libtraceevent
 * does that work, and is loaded for the first tracepoint that needs it. */
#ifndef CLI_VIEW_REPORT_TRACE_TEXT_H
#define CLI_VIEW_REPORT_TRACE_TEXT_H

#include "lib/analysis/symbols/kernel.h"
#include "lib/recording/tracefmt.h"

#include <pcollect/recording.h>

/* Set `kernel`, which names addresses, and zero the rest. */
struct pc_trace_text {
    struct pc_kernel *kernel;
    struct pc_trace_library *library;
    PC_VECTOR(struct pc_parsed_tracepoint) events; /* like the capture's */
    bool unavailable;
};

/* NULL where the fields are to be listed one by one. It lasts until the next call. */
const char *pc_trace_text_of(struct pc_trace_text *text, const struct pcollect_sample *sample,
                             const struct pc_trace_format *format);
void pc_trace_text_free(struct pc_trace_text *text);

#endif
