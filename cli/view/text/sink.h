/* Where a report goes: append to `text`, and call pc_sink_spill now and then. */
#ifndef CLI_VIEW_TEXT_SINK_H
#define CLI_VIEW_TEXT_SINK_H

#include "cli/view/text/memory.h"

#include <pcollect/pcollect.h>
#include <stdio.h>
#include <sys/types.h>

struct pc_sink {
    FILE *file;
    const char *name;
    struct pc_buffer text;
    int error; /* of the first write that failed, as a negative errno */
};

/* NULL and "-" are standard output. */
int pc_sink_open(struct pc_sink *sink, const char *path, mode_t mode, struct pcollect_error *error);
void pc_sink_flush(struct pc_sink *sink);
/* Fails if anything was lost. Accepts a zeroed sink. */
int pc_sink_close(struct pc_sink *sink, struct pcollect_error *error);

static inline void pc_sink_spill(struct pc_sink *sink)
{
    if (sink->text.length >= 1 << 17)
        pc_sink_flush(sink);
}

#endif
