#include "cli/view/report/progress.h"

#include "lib/base/clock.h"

#include <stdio.h>
#include <unistd.h>

static const uint64_t quiet_ns = 400 * PC_MILLISECOND, step_ns = 100 * PC_MILLISECOND;

void pc_progress_start(struct pc_progress *progress, bool wanted)
{
    *progress = (struct pc_progress){.due_ns = wanted && isatty(STDERR_FILENO)
                                                   ? pc_clock_ns(CLOCK_MONOTONIC_COARSE) + quiet_ns
                                                   : UINT64_MAX};
}

void pc_progress_update(struct pc_progress *progress, const struct pcollect_reader_state *state)
{
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC_COARSE);
    if (now < progress->due_ns)
        return;
    *progress = (struct pc_progress){now + step_ns, true};
    double read = (double)state->bytes_read, total = (double)state->bytes_total;
    if (state->bytes_total >= state->bytes_read)
        fprintf(stderr, "\rReading: %.0f%% of %.1f MB", 100 * read / total, total / 1e6);
    else
        fprintf(stderr, "\rReading: %.1f MB", read / 1e6);
}

void pc_progress_end(struct pc_progress *progress)
{
    if (progress->shown)
        fprintf(stderr, "\r%32s\r", "");
}
