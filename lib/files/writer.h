/*
 * A queue in front of a destination, emptied by a thread of its own or else by the caller. What a
 * full disk or pipe does not take stays queued, so the output goes on exactly where it stopped.
 * Call everything from one thread. Failures are negative errnos.
 */
#ifndef LIB_FILES_WRITER_H
#define LIB_FILES_WRITER_H

#include "lib/files/destination.h"
#include "lib/files/queue.h"

struct pc_writer;

struct pc_writer_state {
    size_t backlog;       /* bytes that are queued and not yet written */
    int failure;          /* of the latest write, or 0 */
    int last_error;       /* of the latest write that failed, or 0 */
    unsigned faults;      /* how often writing has begun to fail */
    unsigned removals;    /* of earlier files, to make room */
    uint64_t progress_ns; /* when something was last written, or 0 */
    ino_t inode;          /* of the file being written, or 0 */
    bool moving;          /* that file is still to be moved aside */
    bool dead;            /* writing has failed for good */
};

struct pc_writer *pc_writer_new(void); /* NULL if memory ran out */
/* The destination is not used before the first flush, and is closed when the writer is freed. */
struct pc_destination *pc_writer_destination(struct pc_writer *writer);

/* Once, before the first flush: the destination is ready, or has failed for good with `code`. */
void pc_writer_begin(struct pc_writer *writer, int code);
void pc_writer_set_policy(struct pc_writer *writer, const struct pc_file_policy *policy);

/* As pc_queue_add. */
int pc_writer_add(struct pc_writer *writer, enum pc_entry_kind kind, const void *data,
                  size_t length);

/* Starts the thread unless it runs. Returns a descriptor that becomes readable when `failure` or
 * `removals` changes. The writer owns it. */
int pc_writer_start_thread(struct pc_writer *writer);
bool pc_writer_is_thread(const struct pc_writer *writer, pid_t tid);

/* Wakes the thread. Without one, writes what can be written now: -EAGAIN if a pipe is full. */
int pc_writer_flush(struct pc_writer *writer);
/* Waits until the thread has written all that is due, or until that monotonic time. */
void pc_writer_await(struct pc_writer *writer, uint64_t until_ns);
void pc_writer_trim(struct pc_writer *writer); /* as pc_queue_trim */
struct pc_writer_state pc_writer_state(struct pc_writer *writer);

/* Writes the rest for as long as `keep_waiting` returns true, which is given `progress_ns`. Then
 * closes the destination and frees the writer. The backlog that is returned was lost. */
struct pc_writer_state pc_writer_finish(struct pc_writer *writer,
                                        bool (*keep_waiting)(void *context, uint64_t progress_ns),
                                        void *context);

#endif
