#include "lib/analysis/naming/background.h"

#include "lib/analysis/naming/backlog.h"
#include "lib/analysis/naming/namer.h"
#include "lib/analysis/naming/profiling.h"
#include "lib/analysis/naming/sieve.h"

/* A reader holds records until their names come. This many of them are worth a wait. */
enum { MOST_AWAITED = 32 << 20 };

struct pc_naming {
    struct pc_backlog backlog; /* first, so that it leads back here */

    /* The feeder's own. */
    struct pc_sieve sieve;
    bool skipped;
    size_t awaited;

    /* Under the backlog's lock. */
    struct pc_buffer notes;
    uint64_t rounds;
    atomic_bool failed;

    /* The worker's own. */
    struct pc_namer namer;
    size_t since_mark;
    uint64_t mark_ns;
};

static void free_naming(struct pc_backlog *backlog)
{
    struct pc_naming *naming = (struct pc_naming *)backlog;
    pc_namer_free(&naming->namer);
    pc_buffer_free(&naming->notes);
    free(naming);
}

static void meet_batch(struct pc_backlog *backlog, const struct pcollect_records *records)
{
    pc_upkeep_meet(&((struct pc_naming *)backlog)->namer.upkeep, records);
}

static void name_batch(struct pc_backlog *backlog, const struct pcollect_records *records,
                       const struct pc_batch *batch)
{
    struct pc_naming *naming = (struct pc_naming *)backlog;
    struct pc_namer *namer = &naming->namer;
    if ((naming->since_mark += batch->unsieved) > MOST_AWAITED) {
        naming->since_mark = 0;
        namer->patience_ns = naming->mark_ns;
        naming->mark_ns = namer->ordered_ns;
    }
    bool failed = (pc_namer_feed(namer, records) ?: batch->flushes ? pc_namer_flush(namer) : 0) < 0;
    pthread_mutex_lock(&backlog->lock);
    if (!failed)
        pc_buffer_append(&naming->notes, namer->storing.notes.data, namer->storing.notes.length);
    else if (!naming->failed)
        pc_named_until_encode(&naming->notes, UINT64_MAX);
    naming->failed |= failed || naming->notes.failed;
    naming->rounds += batch->ends_round;
    pthread_mutex_unlock(&backlog->lock);
    namer->storing.notes.length = 0;
}

static struct pc_batch *batch_to_fill(struct pc_naming *naming)
{
    struct pc_batch *batch = pc_backlog_batch(&naming->backlog);
    naming->skipped |= !batch && naming->backlog.capture;
    return batch;
}

static void hand_over(struct pc_naming *naming)
{
    struct pc_backlog *backlog = &naming->backlog;
    if (!backlog->filling)
        return;
    naming->skipped |= backlog->filling->records.failed;
    naming->awaited += backlog->filling->unsieved;
    pc_backlog_hand_over(backlog);
    if (naming->awaited <= 4 * (size_t)MOST_AWAITED && backlog->queued <= PC_MOST_BACKLOG / 2)
        return;
    naming->awaited = 0;
    if (!backlog->in_thread)
        pc_backlog_catch_up(backlog);
}

static struct pc_naming *open_naming(const struct pc_naming_options *options)
{
    static const struct pc_backlog_worker worker = {meet_batch, name_batch, free_naming};
    struct pc_naming *naming = calloc(1, sizeof(*naming));
    if (!naming)
        return NULL;
    pc_backlog_init(&naming->backlog, &worker, options->in_thread);
    if (pc_namer_init(&naming->namer, options) == 0)
        return naming;
    pc_backlog_close(&naming->backlog);
    return NULL;
}

static const int32_t *thread_of(struct pc_naming *naming)
{
    return &naming->backlog.tid;
}

static void describe(struct pc_naming *naming, const struct pcollect_capture *capture)
{
    hand_over(naming);
    pc_sieve_describe(&naming->sieve, capture);
    naming->skipped |= !pc_backlog_describe(&naming->backlog, capture, NULL);
}

static bool feed(struct pc_naming *naming, const struct pcollect_records *records)
{
    const struct perf_event_header *first = records->data;
    struct pc_batch *batch = batch_to_fill(naming);
    if (!batch)
        return false;
    if (first->type == PCOLLECT_RECORD_ROUND) {
        pc_buffer_append(&batch->records, first, first->size);
        batch->ends_round = true;
        hand_over(naming);
        return false;
    }
    size_t queued = naming->backlog.queued + batch->records.length;
    naming->skipped |= queued >= PC_MOST_BACKLOG;
    batch->unsieved += records->size;
    return queued < 2 * (size_t)PC_MOST_BACKLOG &&
           pc_sieve_pass(&naming->sieve, records, queued < PC_MOST_BACKLOG, &batch->records);
}

static uint64_t take(struct pc_naming *naming, struct pc_buffer *notes)
{
    pthread_mutex_lock(&naming->backlog.lock);
    pc_buffer_append(notes, naming->notes.data, naming->notes.length);
    pc_buffer_free(&naming->notes);
    uint64_t rounds = naming->rounds;
    pthread_mutex_unlock(&naming->backlog.lock);
    return rounds;
}

static const char *catch_up(struct pc_naming *naming)
{
    if (batch_to_fill(naming))
        naming->backlog.filling->flushes = true;
    hand_over(naming);
    naming->awaited = 0;
    pc_backlog_catch_up(&naming->backlog);
    return naming->backlog.stuck ? PC_BACKLOG_STUCK
           : naming->failed      ? "memory ran out"
           : naming->skipped     ? "naming did not keep up with the samples"
                                 : NULL;
}

static void close_naming(struct pc_naming *naming)
{
    pc_backlog_close(&naming->backlog);
}

const struct pcollect_namer pc_background_namer = {.open = open_naming,
                                                   .thread = thread_of,
                                                   .describe = describe,
                                                   .feed = feed,
                                                   .take = take,
                                                   .catch_up = catch_up,
                                                   .close = close_naming,
                                                   .profiler = &pc_background_profiler};
