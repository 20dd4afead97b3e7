/* The notes that stand among a run's records: gaps, counts, pauses and steps of the wall clock.
 * docs/recording.md has their layout. */
#ifndef LIB_RECORDING_NOTES_H
#define LIB_RECORDING_NOTES_H

#include "lib/base/buffer.h"

#include <pcollect/recording.h>

enum {
    /* In the header's misc. It tells these notes from the ones that describe a recording. */
    PC_NOTE_AMONG_RECORDS = 0x7063,
    PC_LONGEST_NOTE_TEXT = 1024 /* of a group's name or a reason; the rest is cut off */
};

static inline bool pc_is_note(const struct perf_event_header *record)
{
    return record->type == PCOLLECT_RECORD_NOTE && record->misc == PC_NOTE_AMONG_RECORDS;
}

/* For a record that pc_is_note; 0 if it has no time. */
uint64_t pc_note_time(const struct perf_event_header *record);

/* `id` is that of a count's event. For other notes it is any that the recording knows. */
void pc_note_encode(struct pc_buffer *out, const struct pcollect_note *note, uint64_t id);

/* For a record that pc_is_note. Returns 1, 0 for a note of a later version, or -EBADMSG. */
int pc_note_decode(const struct pcollect_capture *capture, const struct perf_event_header *record,
                   struct pcollect_note *note);

/* The note between two recordings that are read, or were exported, as one. Nothing that the records
 * before it said about tasks and code holds after it. */
struct pc_seam {
    uint64_t wall_shift;  /* of what follows: see pc_ledger */
    bool same_run;        /* so gaps carry on across it */
    bool values_carry_on; /* those in samples, as in the rotated files of 0.1.0 */
};

void pc_seam_encode(struct pc_buffer *out, const struct pcollect_capture *last,
                    const struct pcollect_capture *next);
/* False for any other record. */
bool pc_seam_decode(const struct perf_event_header *record, struct pc_seam *seam);

#endif
