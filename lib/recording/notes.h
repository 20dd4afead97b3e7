/* The notes that stand among a run's records: gaps, counts and steps of the wall clock.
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

/* `id` is that of a count's event. For other notes it is any that the recording knows. */
void pc_note_encode(struct pc_buffer *out, const struct pcollect_note *note, uint64_t id);

/* For a record that pc_is_note. Returns 1, 0 for a note of a later version, or -EBADMSG. */
int pc_note_decode(const struct pcollect_capture *capture, const struct perf_event_header *record,
                   struct pcollect_note *note);

#endif
