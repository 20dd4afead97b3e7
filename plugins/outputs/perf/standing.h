/* The notes that still hold when a recording is rotated, and that the next file must repeat in
 * order to stand alone. A zeroed struct has none. */
#ifndef PLUGINS_OUTPUTS_PERF_STANDING_H
#define PLUGINS_OUTPUTS_PERF_STANDING_H

#include "lib/base/buffer.h"
#include "lib/recording/ledger.h"

struct pc_standing_notes {
    struct pc_ledger ledger;
    uint64_t step_ns;      /* when the wall clock was last set, or 0 */
    uint64_t shift_before; /* the ledger's wall_shift until then */
};

/* Returns 0 or -ENOMEM. */
int pc_standing_notes_add(struct pc_standing_notes *standing, const struct pcollect_note *note);
/* `id` is one that the new file has declared. */
void pc_standing_notes_restate(const struct pc_standing_notes *standing, struct pc_buffer *out,
                               uint64_t id);

#endif
