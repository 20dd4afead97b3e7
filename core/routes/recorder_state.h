/* What the parts of the flight recorder share. */
#ifndef CORE_ROUTES_RECORDER_STATE_H
#define CORE_ROUTES_RECORDER_STATE_H

#include "core/routes/dump.h"
#include "core/routes/recorder_settings.h"
#include "lib/flight/schedule.h"
#include "lib/recording/writer/recorded_names.h"

/* A reload that changes the output's keys hands this to the new output, with all that it holds. */
struct pc_recorder {
    struct pc_output *owner;
    struct pc_output *heir; /* during such a reload */
    struct pc_host host;    /* the namer's, which outlasts the owner's */

    struct pc_tape tape;
    struct pc_recorded_names names;
    uint64_t rounds; /* that the namer has been fed */

    struct pc_schedule schedule;
    struct pc_seen true_scopes; /* of the trigger, in its latest interval */
    struct pc_timer timer;
    unsigned drains;              /* since the first waiting dump was due */
    uint64_t due_ns, drained_ns;  /* when that was seen, and when the first drain was over */
    uint64_t awaited_rounds;      /* that the namer must finish for it */
    struct pc_dump_file *writing; /* or NULL */
    bool writing_counts_as_kept;
    bool ending; /* nothing more will come, so no dump waits for its end */
    struct pc_dump_files files;
    int failure; /* of the first dump that was lost */
};

/* An output's state. In a reload, two of these lead to one recorder for a moment. */
struct pc_recorder_handle {
    struct pc_output *output;
    struct pc_recorder *recorder; /* NULL once it has been handed over */
    int claim;                    /* on the output's path, or -1 */
    bool writes_path;             /* when it is closed, because the run has ended */
};

static inline struct pc_recorder *pc_recorder_of(const void *state)
{
    return ((const struct pc_recorder_handle *)state)->recorder;
}

/* Moves the dumps on from the loop, as soon as the first is due. */
void pc_recorder_schedule(struct pc_recorder *recorder);
void pc_recorder_take_names(struct pc_recorder *recorder);
/* Writes all dumps that are left, however long that takes, and with `last` the path itself. */
void pc_recorder_finish(struct pc_recorder *recorder, bool last);

#endif
