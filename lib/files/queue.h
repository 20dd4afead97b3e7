/* Bytes on their way to a destination, in chunks that never move: one thread can write some while
 * another adds more. The caller locks. A zeroed queue is empty. */
#ifndef LIB_FILES_QUEUE_H
#define LIB_FILES_QUEUE_H

#include <stdbool.h>
#include <stddef.h>

enum pc_entry_kind {
    PC_ENTRY_BYTES,   /* bytes that belong together, such as a row */
    PC_ENTRY_PART,    /* the start or middle of such bytes, if they do not fit one chunk */
    PC_ENTRY_ROTATE,  /* what follows goes to a new file, because this one is full */
    PC_ENTRY_DISPLACE /* the same, because this one cannot be continued */
};

struct pc_queue {
    struct pc_chunk *first, *last, *spares;
    size_t spare_count, unused; /* `unused` spares were not needed since the last trim */
    size_t moves;               /* entries that start a new file */
    size_t torn;                /* bytes taken since the last whole entry */
};

/* What to do next: write bytes, or move the file. */
struct pc_step {
    enum pc_entry_kind kind;
    const char *data;
    size_t length;
};

/* Adds all or, with -ENOMEM, nothing. Returns 1 if a chunk was filled, which is worth a write. */
int pc_queue_add(struct pc_queue *queue, enum pc_entry_kind kind, const char *data, size_t length);
/* Makes what was added so far due, which lets pc_queue_peek return it. */
void pc_queue_release(struct pc_queue *queue);

/* False if nothing is due. */
bool pc_queue_peek(const struct pc_queue *queue, struct pc_step *step);
/* The step was taken: `length` bytes of it, or 0 for a move. */
void pc_queue_advance(struct pc_queue *queue, size_t length);

/* Gives back the memory that was not needed since the last call. */
void pc_queue_trim(struct pc_queue *queue);
void pc_queue_free(struct pc_queue *queue);

#endif
