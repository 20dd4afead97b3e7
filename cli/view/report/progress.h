/* A line on the terminal that tells how far a long read has come. */
#ifndef CLI_VIEW_REPORT_PROGRESS_H
#define CLI_VIEW_REPORT_PROGRESS_H

#include <pcollect/recording.h>

struct pc_progress {
    uint64_t due_ns;
    bool shown;
};

void pc_progress_start(struct pc_progress *progress, bool wanted);
void pc_progress_update(struct pc_progress *progress, const struct pcollect_reader_state *state);
void pc_progress_end(struct pc_progress *progress);

#endif
