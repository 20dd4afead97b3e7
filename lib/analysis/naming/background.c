#include "lib/analysis/naming/background.h"

#include "lib/analysis/naming/namer.h"
#include "lib/analysis/naming/sieve.h"
#include "lib/base/clock.h"
#include "lib/base/condition.h"
#include "lib/base/signals.h"
#include "lib/recording/attr.h"
#include "lib/recording/capture.h"

#include <stdatomic.h>
#include <unistd.h>

enum {
    MOST_QUEUED = 64 << 20, /* past this, samples go unnamed; past twice this, all records do */
    /* A reader holds records until their names come. This many of them are worth a wait. */
    MOST_AWAITED = 32 << 20,
    PATIENCE_SECONDS = 30
};

/* As much of a capture as decoding and unwinding take. */
struct description {
    struct pcollect_capture capture;
    struct pc_arena arena;
    struct description *older;
};

struct batch {
    struct batch *next;
    struct description *description;
    struct pc_buffer records;
    size_t unsieved; /* the size of the records that these stand for */
    bool ends_round, flushes;
};

struct pc_naming {
    /* The feeder's own. */
    struct pc_sieve sieve;
    struct description *description;
    struct batch *filling;
    bool in_thread, started, skipped, stuck;
    size_t awaited;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct batch *first, **last;
    struct pc_buffer notes;
    uint64_t rounds, progress_ns;
    bool busy, closing;
    atomic_size_t queued;
    atomic_bool failed;
    int32_t tid;

    /* The worker's own. */
    struct pc_namer namer;
    size_t since_mark;
    uint64_t mark_ns;
};

static void free_descriptions(struct description *description)
{
    for (struct description *older; description; description = older) {
        older = description->older;
        pc_arena_free(&description->arena);
        free(description);
    }
}

static void free_batches(struct batch *batch)
{
    for (struct batch *next; batch; batch = next) {
        next = batch->next;
        pc_buffer_free(&batch->records);
        free(batch);
    }
}

static void free_naming(struct pc_naming *naming)
{
    pc_namer_free(&naming->namer);
    free_batches(naming->first);
    free_batches(naming->filling);
    free_descriptions(naming->description);
    pc_buffer_free(&naming->notes);
    pthread_cond_destroy(&naming->changed);
    pthread_mutex_destroy(&naming->lock);
    free(naming);
}

static struct pcollect_records records_of(const struct batch *batch)
{
    return (struct pcollect_records){&batch->description->capture, batch->records.data,
                                     batch->records.length};
}

static void name_batch(struct pc_naming *naming, const struct batch *batch)
{
    struct pc_namer *namer = &naming->namer;
    struct pcollect_records records = records_of(batch);
    if ((naming->since_mark += batch->unsieved) > MOST_AWAITED) {
        naming->since_mark = 0;
        namer->patience_ns = naming->mark_ns;
        naming->mark_ns = namer->ordered_ns;
    }
    bool failed = (pc_namer_feed(namer, &records)
                       ?: batch->flushes ? pc_namer_flush(namer)
                                         : 0) < 0;
    free_descriptions(batch->description->older);
    batch->description->older = NULL;
    naming->queued -= records.size;
    pthread_mutex_lock(&naming->lock);
    if (!failed)
        pc_buffer_append(&naming->notes, namer->storing.notes.data, namer->storing.notes.length);
    else if (!naming->failed)
        pc_named_until_encode(&naming->notes, UINT64_MAX);
    naming->failed |= failed || naming->notes.failed;
    naming->rounds += batch->ends_round;
    naming->progress_ns = pc_clock_ns(CLOCK_MONOTONIC);
    pthread_mutex_unlock(&naming->lock);
    namer->storing.notes.length = 0;
}

/* Called with the lock held. Before each batch, all that have come meanwhile are met. */
static void work_off_queue(struct pc_naming *naming, bool meets)
{
    struct batch *mine = NULL, **end = &mine;
    naming->busy = true;
    while (mine || naming->first) {
        struct batch *fresh = *end = naming->first;
        naming->first = NULL;
        naming->last = &naming->first;
        pthread_mutex_unlock(&naming->lock);
        for (; fresh; end = &fresh->next, fresh = fresh->next) {
            struct pcollect_records records = records_of(fresh);
            if (meets)
                pc_namer_meet(&naming->namer, &records);
        }
        struct batch *batch = mine;
        if (!(mine = batch->next))
            end = &mine;
        name_batch(naming, batch);
        batch->next = NULL;
        free_batches(batch);
        pthread_mutex_lock(&naming->lock);
    }
    naming->busy = false;
}

static void *run_thread(void *context)
{
    struct pc_naming *naming = context;
    __atomic_store_n(&naming->tid, gettid(), __ATOMIC_RELAXED);
    pthread_mutex_lock(&naming->lock);
    while (!naming->closing) {
        work_off_queue(naming, true);
        pthread_cond_broadcast(&naming->changed);
        if (!naming->closing)
            pthread_cond_wait(&naming->changed, &naming->lock);
    }
    bool abandoned = naming->stuck;
    pthread_mutex_unlock(&naming->lock);
    if (abandoned)
        free_naming(naming);
    return NULL;
}

static struct batch *batch_to_fill(struct pc_naming *naming)
{
    if (!naming->filling && naming->description &&
        (naming->filling = calloc(1, sizeof(struct batch))))
        naming->filling->description = naming->description;
    naming->skipped |= !naming->filling && naming->description;
    return naming->filling;
}

static void hand_over(struct pc_naming *naming)
{
    struct batch *batch = naming->filling;
    if (!batch)
        return;
    naming->filling = NULL;
    naming->skipped |= batch->records.failed;
    naming->queued += batch->records.length;
    if (naming->in_thread && !naming->started)
        naming->in_thread = naming->started =
            pc_start_thread(&naming->thread, NULL, run_thread, naming) == 0;
    if (!naming->in_thread) {
        struct pcollect_records records = records_of(batch);
        pc_namer_meet(&naming->namer, &records);
        naming->awaited += batch->unsieved;
    }
    pthread_mutex_lock(&naming->lock);
    *naming->last = batch;
    naming->last = &batch->next;
    if (!naming->in_thread && (batch->flushes || naming->awaited > 4 * (size_t)MOST_AWAITED ||
                               naming->queued > MOST_QUEUED / 2)) {
        naming->awaited = 0;
        work_off_queue(naming, false);
    }
    pthread_mutex_unlock(&naming->lock);
    pthread_cond_broadcast(&naming->changed);
}

static struct pc_naming *open_naming(const struct pc_naming_options *options)
{
    struct pc_naming *naming = calloc(1, sizeof(*naming));
    if (!naming)
        return NULL;
    naming->in_thread = options->in_thread;
    naming->last = &naming->first;
    pthread_mutex_init(&naming->lock, NULL);
    pc_condition_init(&naming->changed);
    if (pc_namer_init(&naming->namer, options) == 0)
        return naming;
    free_naming(naming);
    return NULL;
}

static const int32_t *thread_of(struct pc_naming *naming)
{
    return &naming->tid;
}

static const struct pcollect_capture_event *copy_event(struct pc_arena *arena,
                                                       const struct pcollect_capture_event *event)
{
    struct pcollect_capture_event copy = {
        .index = event->index,
        .name = pc_arena_strdup(arena, event->name),
        .group = "",
        .attr = pc_arena_copy(arena, event->attr, sizeof(union pc_attr)),
        .ids = pc_arena_copy(arena, event->ids, event->id_count * sizeof(*event->ids)),
        .id_count = event->id_count,
        .tracepoint = pc_arena_strdup(arena, event->tracepoint ?: "")};
    return copy.name && copy.attr && copy.ids && copy.tracepoint
               ? pc_arena_copy(arena, &copy, sizeof(copy))
               : NULL;
}

static bool copy_capture(struct description *description, const struct pcollect_capture *capture)
{
    struct pc_arena *arena = &description->arena;
    const struct pcollect_capture_event **events =
        PC_NEW(arena, const struct pcollect_capture_event *, capture->event_count + 1);
    struct pcollect_capture_id *ids =
        PC_NEW(arena, struct pcollect_capture_id, capture->id_count + 1);
    for (size_t i = 0; events && i < capture->event_count; i++)
        if (!(events[i] = copy_event(arena, capture->events[i])))
            return false;
    if (!events || !ids)
        return false;
    description->capture = (struct pcollect_capture){
        .size = sizeof(*capture), .events = events, .event_count = capture->event_count};
    pc_capture_index_ids(&description->capture, ids);
    return true;
}

static void describe(struct pc_naming *naming, const struct pcollect_capture *capture)
{
    struct description *description = calloc(1, sizeof(*description));
    hand_over(naming);
    pc_sieve_describe(&naming->sieve, capture);
    if (description && copy_capture(description, capture)) {
        description->older = naming->description;
        naming->description = description;
    } else {
        free_descriptions(description);
        naming->skipped = true;
    }
}

static bool feed(struct pc_naming *naming, const struct pcollect_records *records)
{
    const struct perf_event_header *first = records->data;
    struct batch *batch = batch_to_fill(naming);
    if (!batch)
        return false;
    if (first->type == PCOLLECT_RECORD_ROUND) {
        pc_buffer_append(&batch->records, first, first->size);
        batch->ends_round = true;
        hand_over(naming);
        return false;
    }
    size_t queued = naming->queued + batch->records.length;
    naming->skipped |= queued >= MOST_QUEUED;
    batch->unsieved += records->size;
    return queued < 2 * (size_t)MOST_QUEUED &&
           pc_sieve_pass(&naming->sieve, records, queued < MOST_QUEUED, &batch->records);
}

static uint64_t take(struct pc_naming *naming, struct pc_buffer *notes)
{
    pthread_mutex_lock(&naming->lock);
    pc_buffer_append(notes, naming->notes.data, naming->notes.length);
    pc_buffer_free(&naming->notes);
    uint64_t rounds = naming->rounds;
    pthread_mutex_unlock(&naming->lock);
    return rounds;
}

/* A file on a dead network mount may never be read. */
static void await_thread(struct pc_naming *naming)
{
    pthread_mutex_lock(&naming->lock);
    naming->progress_ns = pc_clock_ns(CLOCK_MONOTONIC);
    while ((naming->first || naming->busy) && !naming->stuck) {
        uint64_t due_ns = naming->progress_ns + PATIENCE_SECONDS * PC_SECOND;
        struct timespec due = {(time_t)(due_ns / PC_SECOND), (long)(due_ns % PC_SECOND)};
        naming->stuck = pc_clock_ns(CLOCK_MONOTONIC) >= due_ns;
        pthread_cond_timedwait(&naming->changed, &naming->lock, &due);
    }
    pthread_mutex_unlock(&naming->lock);
}

static const char *catch_up(struct pc_naming *naming)
{
    if (batch_to_fill(naming))
        naming->filling->flushes = true;
    hand_over(naming);
    if (naming->started)
        await_thread(naming);
    return naming->stuck     ? "a program's file could not be read in 30 s"
           : naming->failed  ? "memory ran out"
           : naming->skipped ? "naming did not keep up with the samples"
                             : NULL;
}

static void close_naming(struct pc_naming *naming)
{
    pthread_t thread = naming->thread;
    bool started = naming->started, stuck = naming->stuck;
    pthread_mutex_lock(&naming->lock);
    naming->closing = true;
    pthread_cond_broadcast(&naming->changed);
    pthread_mutex_unlock(&naming->lock);
    if (stuck) { /* the thread frees everything, if it ever gets that far */
        pthread_detach(thread);
        return;
    }
    if (started)
        pthread_join(thread, NULL);
    free_naming(naming);
}

const struct pcollect_namer pc_background_namer = {.open = open_naming,
                                                   .thread = thread_of,
                                                   .describe = describe,
                                                   .feed = feed,
                                                   .take = take,
                                                   .catch_up = catch_up,
                                                   .close = close_naming};
