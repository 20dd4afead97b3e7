#include "core/ring/drain.h"

#include "lib/recording/record_build.h"

enum {
    PIECE_SIZE = 256 * 1024, /* several of the largest record, and still within the CPU's cache */
    SMALLEST_RECORD = sizeof(struct perf_event_header) + sizeof(struct pc_sample_id)
};

static uint64_t head_of(const struct pc_ring *ring)
{
    return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

static void free_room(const struct pc_ring_cursor *cursor)
{
    __atomic_store_n(&cursor->ring->page->data_tail, cursor->tail, __ATOMIC_RELEASE);
}

/* A whole word is never split by the ring's end. */
static const void *word_at(const struct pc_ring *ring, uint64_t position)
{
    return ring->data + (position & (ring->size - 1));
}

static size_t room_to_end(const struct pc_ring *ring, uint64_t position)
{
    return ring->size - (position & (ring->size - 1));
}

static void copy_out(const struct pc_ring *ring, uint64_t position, size_t size, char *into)
{
    size_t first = size < room_to_end(ring, position) ? size : room_to_end(ring, position);
    memcpy(into, word_at(ring, position), first);
    memcpy(into + first, ring->data, size - first);
}

static bool fits(const struct perf_event_header *record, size_t smallest, uint64_t room)
{
    return record->size >= smallest && record->size % 8 == 0 && record->size <= room;
}

static void drop_rest(struct pc_ring_cursor *cursor)
{
    pc_log(cursor->ring->rings->engine, PCOLLECT_LOG_ERROR,
           "the ring of CPU %d holds a record of an impossible size; skipping %llu bytes",
           cursor->ring->cpu, (unsigned long long)(cursor->head - cursor->tail));
    cursor->tail = cursor->head;
    cursor->damaged = true;
}

bool pc_ring_begin(struct pc_ring_cursor *cursor, struct pc_ring *ring)
{
    uint64_t head = head_of(ring), tail = ring->page->data_tail;
    *cursor = (struct pc_ring_cursor){
        .ring = ring, .start = tail, .tail = tail, .head = head, .due = head};
    return head != tail;
}

void pc_ring_end(const struct pc_ring_cursor *cursor, bool noticed_loss)
{
    struct pc_ring *ring = cursor->ring;
    /* It may have filled while it was drained, so what counts is where its head is now. */
    ring->crowded = noticed_loss || head_of(ring) - cursor->start > ring->size / 4 * 3;
}

static size_t whole_records(const char *data, size_t size)
{
    size_t length = 0;
    while (size - length >= sizeof(struct perf_event_header)) {
        const struct perf_event_header *record = (const void *)(data + length);
        if (!fits(record, sizeof *record, size - length))
            break;
        length += record->size;
    }
    return length;
}

bool pc_ring_next_piece(struct pc_ring_cursor *cursor, struct pc_buffer *piece)
{
    uint64_t left = cursor->head - cursor->tail;
    size_t size = left < PIECE_SIZE ? (size_t)left : PIECE_SIZE;
    piece->length = 0;
    if (!left || !pc_buffer_reserve(piece, size))
        return false;
    if (left <= cursor->ring->size) {
        copy_out(cursor->ring, cursor->tail, size, piece->data);
        piece->length = whole_records(piece->data, size);
    }
    cursor->tail += piece->length;
    if (!piece->length)
        drop_rest(cursor);
    free_room(cursor);
    return piece->length;
}

/* Finds the time of the record at the tail. False if there is none. */
static bool look_ahead(struct pc_ring_cursor *cursor)
{
    uint64_t left = cursor->head - cursor->tail;
    const struct perf_event_header *record = word_at(cursor->ring, cursor->tail);
    if (!left)
        return false;
    if (left > cursor->ring->size || !fits(record, SMALLEST_RECORD, left)) {
        drop_rest(cursor);
        return false;
    }
    size_t offset =
        record->type == PERF_RECORD_SAMPLE
            ? offsetof(struct pc_sample_start, time_ns)
            : record->size - sizeof(struct pc_sample_id) + offsetof(struct pc_sample_id, time_ns);
    cursor->time_ns = *(const uint64_t *)word_at(cursor->ring, cursor->tail + offset);
    return true;
}

static void give_record(struct pc_ring_cursor *cursor, const struct pc_ring_reader *reader)
{
    struct pc_ring *ring = cursor->ring;
    const struct perf_event_header *record = word_at(ring, cursor->tail);
    size_t size = record->size;
    if (size > room_to_end(ring, cursor->tail)) {
        copy_out(ring, cursor->tail, size, ring->rings->wrapped);
        record = ring->rings->wrapped;
    }
    cursor->noticed_loss |= record->type == PERF_RECORD_LOST;
    reader->record(reader->context, ring, record,
                   cursor->time_ns + (uint64_t)ring->rings->clock_offset_ns);
    cursor->tail += size;
    if (cursor->tail - ring->page->data_tail >= ring->size / 16)
        free_room(cursor);
}

static void sift_down(struct pc_ring_cursor *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].time_ns < heap[child].time_ns;
        if (heap[at].time_ns <= heap[child].time_ns)
            return;
        struct pc_ring_cursor moved = heap[at];
        heap[at] = heap[child];
        heap[child] = moved;
    }
}

static void take_off_heap(struct pc_ring_cursor *heap, size_t *count, size_t at)
{
    struct pc_ring_cursor moved = heap[at];
    heap[at] = heap[--*count];
    heap[*count] = moved;
}

static bool is_owing(const struct pc_ring_cursor *cursor)
{
    return cursor->tail < cursor->due;
}

static void merge(struct pc_ring_cursor *heap, size_t count, const struct pc_ring_reader *reader)
{
    size_t owing = 0;
    for (size_t i = count; i-- > 0;) {
        heap[i].head = head_of(heap[i].ring);
        if (look_ahead(&heap[i]))
            owing += is_owing(&heap[i]);
        else
            take_off_heap(heap, &count, i);
    }
    for (size_t i = count / 2; i-- > 0;)
        sift_down(heap, count, i);
    while (owing) {
        owing -= is_owing(heap);
        give_record(heap, reader);
        bool more = look_ahead(heap);
        owing += is_owing(heap);
        if (!more)
            take_off_heap(heap, &count, 0);
        sift_down(heap, count, 0);
    }
}

/* The heads are read twice. Whatever led to a record of the first reading was written before that
 * record, and so is in the second. Newer records wait for the next drain. */
void pc_rings_drain(struct pc_rings *rings, const struct pc_ring_reader *reader)
{
    struct pc_ring_cursor *cursors = rings->cursors.items;
    size_t count = 0;
    for (size_t cpu = 0; cpu < rings->by_cpu.count; cpu++)
        if (rings->by_cpu.items[cpu])
            pc_ring_begin(&cursors[count++], rings->by_cpu.items[cpu]);
    merge(cursors, count, reader);
    for (const struct pc_ring_cursor *cursor = cursors; cursor < cursors + count; cursor++) {
        if (cursor->tail == cursor->start)
            continue;
        free_room(cursor);
        pc_ring_end(cursor, cursor->noticed_loss);
        if (cursor->ring->crowded || cursor->damaged)
            reader->crowded(reader->context, cursor->ring, cursor->damaged);
    }
}
