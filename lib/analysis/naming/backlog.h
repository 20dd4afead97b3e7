/* A live run's records, queued for a thread that may wait for files, so that whoever drains the
 * rings never does. Call the functions from one thread, the feeder. */
#ifndef LIB_ANALYSIS_NAMING_BACKLOG_H
#define LIB_ANALYSIS_NAMING_BACKLOG_H

#include "lib/base/buffer.h"
#include "lib/base/map.h"

#include <pcollect/recording.h>
#include <pthread.h>
#include <stdatomic.h>

/* Past this many bytes, feeders leave out samples. Past twice as many, they leave out all. */
enum { PC_MOST_BACKLOG = 64 << 20 };

struct pc_batch {
    struct pc_buffer records;
    size_t unsieved; /* the size of the records that these stand for */
    bool ends_round, flushes;
    bool lacks_records; /* of which not even the number is known */
    uint64_t handed_ns;

    struct pc_batch *next;
    struct pc_kept_capture *capture;
};

struct pc_backlog;

/* A capture lasts until a batch with another has been worked through. */
struct pc_backlog_worker {
    /* For each batch as soon as can be, ahead of any work on the batches before it. */
    void (*meet)(struct pc_backlog *backlog, const struct pcollect_records *records);
    void (*work)(struct pc_backlog *backlog, const struct pcollect_records *records,
                 const struct pc_batch *batch);
    void (*free)(struct pc_backlog *backlog); /* frees what the backlog is a part of */
};

struct pc_backlog {
    pthread_mutex_t lock; /* its user may guard the worker's results with it */
    atomic_size_t queued; /* bytes */
    int32_t tid;          /* 0 until the thread runs */
    bool in_thread;
    bool stuck; /* the thread has been given up on */

    const struct pc_backlog_worker *worker;
    struct pc_kept_capture *capture;
    struct pc_batch *filling;
    pthread_t thread;
    bool started;

    pthread_cond_t changed;
    struct pc_batch *first, **last;
    uint64_t progress_ns;
    bool busy, closing;
};

/* The backlog must not move. */
void pc_backlog_init(struct pc_backlog *backlog, const struct pc_backlog_worker *worker,
                     bool in_thread);
void pc_backlog_close(struct pc_backlog *backlog);

/* Copies the capture for the batches to come; hand over the one being filled first. Unless `groups`
 * is NULL, events of groups that are not in it get "" as their group. False without memory. */
bool pc_backlog_describe(struct pc_backlog *backlog, const struct pcollect_capture *capture,
                         const struct pc_map *groups);
/* The batch to add to. NULL without a capture, or without memory. */
struct pc_batch *pc_backlog_batch(struct pc_backlog *backlog);
void pc_backlog_hand_over(struct pc_backlog *backlog);
/* Has all that was handed over worked through: by the thread, for as long as that makes progress,
 * or else by the caller. */
void pc_backlog_catch_up(struct pc_backlog *backlog);

#define PC_BACKLOG_STUCK "a program's file could not be read in 30 s"

#endif
