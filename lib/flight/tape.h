/* The last stretch of what an output was given, in bounded memory. Of what is older, it keeps only
 * the tasks and maps that later samples need. Times are on the monotonic clock. A zeroed tape with
 * its first two fields set is empty. Functions that return an int give 0 or -ENOMEM. */
#ifndef LIB_FLIGHT_TAPE_H
#define LIB_FLIGHT_TAPE_H

#include "lib/flight/copies.h"
#include "lib/recording/history.h"
#include "lib/recording/last_values.h"
#include "lib/recording/ledger.h"
#include "lib/recording/names.h"

/* What one call brought. A replay shares entries with the tape, so that they can outlast it. */
struct pc_tape_entry {
    struct pc_tape_entry *next;
    unsigned users;
    uint64_t time_ns;    /* when it came. Its records are older. */
    uint64_t wall_shift; /* before it came: see pc_ledger */
    struct pc_copy *run;
    struct pc_copy *capture, *layout; /* the first for records, the second for an interval */
    size_t size, charge;              /* of the data, and of all that it has cost */
    uint64_t data[];
};

/* The notes of names that came in one spell. They have all that the samples of that spell need. */
struct pc_tape_names {
    struct pc_buffer notes;
    uint64_t first_ns, last_ns;
};

struct pc_tape {
    uint64_t most_bytes;
    uint64_t began_ns;   /* before anything was measured */
    uint64_t horizon_ns; /* what came before this is let go. Raise it as time passes. */

    struct pc_tape_entry *first, *last;
    uint64_t bytes;
    uint64_t cut_ns; /* up to this time, something was let go for lack of room; or 0 */
    struct pc_copy *run, *capture;
    PC_VECTOR(struct pc_copy *) layouts; /* the latest of each group */
    struct pc_history history;           /* of the entries that have been let go */
    struct pc_ledger ledger;
    struct pc_last_values values; /* in the entries, each is the advance since the one before */
    PC_VECTOR(struct pc_tape_names) names;
    struct pc_seen named; /* what the last of those has */
};

int pc_tape_configure(struct pc_tape *tape, const struct pcollect_run *run);
int pc_tape_describe(struct pc_tape *tape, const struct pcollect_capture *capture);
int pc_tape_add_records(struct pc_tape *tape, const struct pcollect_records *records,
                        uint64_t now_ns);
int pc_tape_add_counts(struct pc_tape *tape, const struct pcollect_counts *counts, uint64_t now_ns);
/* From a namer that `repeats`. */
int pc_tape_add_names(struct pc_tape *tape, const struct pc_buffer *notes, uint64_t now_ns);
void pc_tape_free(struct pc_tape *tape);

void pc_tape_entry_release(struct pc_tape_entry *entry);

#endif
