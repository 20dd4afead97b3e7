#include "lib/files/queue.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

/* Chunks come from mmap, because malloc would not give back the memory that a stalled output
 * needed. */
enum { CHUNK_SIZE = 256 << 10, KEPT_SPARES = 1 };

/* The end of an entry. */
struct mark {
    uint32_t end : 30, kind : 2;
};

/* Bytes fill a chunk from the front, and their marks from the back. */
struct pc_chunk {
    struct pc_chunk *next;
    size_t length, taken;      /* bytes: added, and written */
    size_t marks, due, passed; /* entries: added, released for writing, and done with */
    char bytes[];
};

enum { PAYLOAD = CHUNK_SIZE - sizeof(struct pc_chunk) - sizeof(struct mark) };

static struct mark *mark_at(struct pc_chunk *chunk, size_t index)
{
    return (struct mark *)((char *)chunk + CHUNK_SIZE) - 1 - index;
}

static bool has_room(const struct pc_chunk *chunk, size_t length)
{
    return chunk && chunk->length + chunk->marks * sizeof(struct mark) + length <= PAYLOAD;
}

static void add_spare(struct pc_queue *queue, struct pc_chunk *chunk)
{
    chunk->next = queue->spares;
    queue->spares = chunk;
    queue->spare_count++;
}

static struct pc_chunk *take_spare(struct pc_queue *queue)
{
    struct pc_chunk *chunk = queue->spares;
    queue->spares = chunk->next;
    if (--queue->spare_count < queue->unused)
        queue->unused = queue->spare_count;
    return chunk;
}

static void start_chunk(struct pc_queue *queue)
{
    struct pc_chunk *chunk = take_spare(queue);
    *chunk = (struct pc_chunk){0};
    pc_queue_release(queue);
    *(queue->last ? &queue->last->next : &queue->first) = chunk;
    queue->last = chunk;
}

int pc_queue_add(struct pc_queue *queue, enum pc_entry_kind kind, const char *data, size_t length)
{
    const struct pc_chunk *before = queue->last;
    while (!has_room(before, length) && queue->spare_count <= length / PAYLOAD) {
        void *chunk =
            mmap(NULL, CHUNK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (chunk == MAP_FAILED)
            return -ENOMEM;
        add_spare(queue, chunk);
    }
    do {
        size_t part = length < PAYLOAD ? length : PAYLOAD;
        if (!has_room(queue->last, part))
            start_chunk(queue);
        struct pc_chunk *chunk = queue->last;
        memcpy(chunk->bytes + chunk->length, data, part);
        chunk->length += part;
        data += part;
        length -= part;
        *mark_at(chunk, chunk->marks++) =
            (struct mark){(uint32_t)chunk->length, length ? PC_ENTRY_PART : kind};
    } while (length);
    queue->moves += kind >= PC_ENTRY_ROTATE;
    return queue->last != (before ?: queue->first);
}

void pc_queue_release(struct pc_queue *queue)
{
    if (queue->last)
        queue->last->due = queue->last->marks;
}

bool pc_queue_peek(const struct pc_queue *queue, struct pc_step *step)
{
    struct pc_chunk *chunk = queue->first;
    if (!chunk || chunk->passed == chunk->due)
        return false;
    size_t last = chunk->passed;
    enum pc_entry_kind kind = mark_at(chunk, last)->kind;
    while (kind < PC_ENTRY_ROTATE && last + 1 < chunk->due &&
           mark_at(chunk, last + 1)->kind < PC_ENTRY_ROTATE)
        last++;
    *step = (struct pc_step){kind, chunk->bytes + chunk->taken,
                             mark_at(chunk, last)->end - chunk->taken};
    return true;
}

void pc_queue_advance(struct pc_queue *queue, size_t length)
{
    struct pc_chunk *chunk = queue->first;
    chunk->taken += length;
    queue->torn += length;
    if (length == 0) {
        chunk->passed++;
        queue->moves--;
    }
    for (; length && chunk->passed < chunk->due; chunk->passed++) {
        const struct mark *mark = mark_at(chunk, chunk->passed);
        if (mark->kind >= PC_ENTRY_ROTATE || mark->end > chunk->taken)
            break;
        if (mark->kind == PC_ENTRY_BYTES)
            queue->torn = chunk->taken - mark->end;
    }
    if (chunk->passed < chunk->marks)
        return;
    if (chunk->next) {
        queue->first = chunk->next;
        add_spare(queue, chunk);
    } else {
        *chunk = (struct pc_chunk){0}; /* reused, so a writer that keeps up touches no new page */
    }
}

void pc_queue_trim(struct pc_queue *queue)
{
    for (; queue->unused && queue->spare_count > KEPT_SPARES; queue->unused--) {
        struct pc_chunk *chunk = queue->spares;
        queue->spares = chunk->next;
        queue->spare_count--;
        munmap(chunk, CHUNK_SIZE);
    }
    queue->unused = queue->spare_count;
}

static void unmap_all(struct pc_chunk *chunk)
{
    for (struct pc_chunk *next; chunk; chunk = next) {
        next = chunk->next;
        munmap(chunk, CHUNK_SIZE);
    }
}

void pc_queue_free(struct pc_queue *queue)
{
    unmap_all(queue->first);
    unmap_all(queue->spares);
}
