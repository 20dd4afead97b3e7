/* Rewrites the records of several recordings so that they can stand in one file: under ids that are
 * the file's own, and with no process taken for an earlier recording's of the same number. */
#ifndef LIB_RECORDING_WRITER_SPLICE_H
#define LIB_RECORDING_WRITER_SPLICE_H

#include "lib/base/arena.h"
#include "lib/base/buffer.h"
#include "lib/base/map.h"
#include "lib/base/vector.h"

#include <pcollect/recording.h>

struct pc_spliced_task {
    int32_t pid, tid;
};

/* A zeroed splice is empty. */
struct pc_splice {
    /* The ids of counters whose values are in samples. Others go by their event's joint id. */
    PC_VECTOR(struct pcollect_capture_id) counters;
    struct pc_map counters_by_old_id;
    PC_VECTOR(struct pc_spliced_task) tasks; /* of the recording at hand */
    struct pc_map tasks_by_tid;
    struct pc_arena arena; /* the keys of both maps */
};

/* `capture` is a pc_joint's part. The record that is appended has PERF_SAMPLE_IDENTIFIER, whether
 * or not its event had. Returns false if it had to be left out; without memory, `out` fails. */
bool pc_splice_record(struct pc_splice *splice, const struct pcollect_capture *capture,
                      const struct perf_event_header *record, struct pc_buffer *out);
void pc_splice_free(struct pc_splice *splice);

#endif
