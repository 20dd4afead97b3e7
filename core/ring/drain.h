/* Taking whole records out of rings: in pieces from one ring, or one by one from all in order. */
#ifndef CORE_RING_DRAIN_H
#define CORE_RING_DRAIN_H

#include "core/ring/rings.h"

/* Starts on what the ring holds now. False if that is nothing. */
bool pc_ring_begin(struct pc_ring_cursor *cursor, struct pc_ring *ring);
/* Replaces the buffer's contents with the next whole records, and frees their room in the ring.
 * False if there are no more; what is unreadable is dropped, and the cursor is then `damaged`.
 * Without memory the records stay, and the kernel counts what does not fit. */
bool pc_ring_next_piece(struct pc_ring_cursor *cursor, struct pc_buffer *piece);
/* Sets the ring's `crowded`. */
void pc_ring_end(const struct pc_ring_cursor *cursor, bool noticed_loss);

struct pc_ring_reader {
    void *context;
    /* The record lasts until the call returns, and is long enough to have PC_SAMPLE_ID_FIELDS.
     * PERF_RECORD_LOST comes here too, at the place where records are missing. `time_ns` is on our
     * monotonic clock, which in a time namespace the record's own times are not. */
    void (*record)(void *context, struct pc_ring *ring, const struct perf_event_header *record,
                   uint64_t time_ns);
    /* After the records: this ring has lost some, or was so full that it may have. With `damaged`,
     * they were dropped as unreadable, and no count of the kernel's includes them. */
    void (*crowded)(void *context, struct pc_ring *ring, bool damaged);
};

/* Gives all that the rings hold now, in time order: a task's birth on one CPU comes before what it
 * did on another. Samples must not have PERF_SAMPLE_IP. The callbacks must not drain. */
void pc_rings_drain(struct pc_rings *rings, const struct pc_ring_reader *reader);

/* What starts each sample that pc_rings_drain gives. */
struct pc_sample_start {
    struct perf_event_header header;
    uint64_t kernel_id;
    int32_t pid, tid;
    uint64_t time_ns;
    uint32_t cpu, reserved;
    uint64_t rest[];
};

#endif
