/* What the notes of a run add up to: its gaps, what each event counted, and how to date a sample.
 * It keeps no pointer into a capture, so it outlasts reloads. A zeroed ledger is empty. */
#ifndef LIB_RECORDING_LEDGER_H
#define LIB_RECORDING_LEDGER_H

#include "lib/base/arena.h"
#include "lib/base/map.h"
#include "lib/base/vector.h"

#include <pcollect/recording.h>

/* Past this many, a gap is joined to the last one with its reason. */
enum { PC_MOST_KEPT_GAPS = 1000 };

struct pc_kept_gap {
    uint64_t number;
    bool of_earlier_run;
    char *group, *reason;
    uint64_t start_ns, end_ns;       /* the end is 0 while it lasts: see pc_ledger_end_of */
    uint64_t start_shift, end_shift; /* the ledger's wall_shift at each */
};

struct pc_kept_count {
    uint64_t id; /* the event's first */
    const char *name, *unit;
    bool every_hit; /* should give a sample */
    uint64_t counted, unsampled;
};

struct pc_ledger {
    PC_VECTOR(struct pc_kept_gap) gaps;
    PC_VECTOR(struct pc_kept_count *) counts;
    struct pc_map counts_by_id;
    struct pc_arena arena;
    /* Added to a sample's time, modulo 2^64, it gives the date. 0 if nothing says what that is. */
    uint64_t wall_shift;
    uint64_t latest_ns; /* the last moment that is known to belong to the run */
};

/* Dates what follows by the capture's own anchor, until a note says otherwise. */
void pc_ledger_anchor(struct pc_ledger *ledger, const struct pcollect_capture *capture);
/* Returns 0 or -ENOMEM. Dates are right if notes and samples are taken in time order. */
int pc_ledger_add(struct pc_ledger *ledger, const struct pcollect_note *note);
/* What follows is of another run, with its own clock and its own numbers for gaps. */
void pc_ledger_end_run(struct pc_ledger *ledger);
/* Those that have ended by then. */
void pc_ledger_forget_gaps_before(struct pc_ledger *ledger, uint64_t time_ns);
void pc_ledger_free(struct pc_ledger *ledger);

/* A gap that still lasts reaches as far as the run is known to. */
uint64_t pc_ledger_end_of(const struct pc_ledger *ledger, const struct pc_kept_gap *gap);
/* NULL if no note has given the event's count. */
const struct pc_kept_count *pc_ledger_count_of(const struct pc_ledger *ledger,
                                               const struct pcollect_capture_event *event);
/* Do the samples stand for so much less than was counted that their reader must be told? */
bool pc_count_falls_short(const struct pc_kept_count *count);

/* Is there a gap, or an event whose samples fall short? */
bool pc_ledger_misses_something(const struct pc_ledger *ledger);
/* Visits a sentence for each cause of those. The text is not yet safe for a terminal. */
void pc_ledger_notices(const struct pc_ledger *ledger,
                       void (*visit)(void *context, const char *text), void *context);

#endif
