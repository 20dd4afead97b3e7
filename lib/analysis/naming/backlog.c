#include "lib/analysis/naming/backlog.h"

#include "lib/base/arena.h"
#include "lib/base/clock.h"
#include "lib/base/condition.h"
#include "lib/base/signals.h"
#include "lib/recording/attr.h"
#include "lib/recording/capture.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 30,
    STACK_SIZE = 8 << 20 /* demangling recurses, and musl's default is 128 KiB */
};

/* As much of a capture as decoding, unwinding and labelling take. */
struct pc_kept_capture {
    struct pcollect_capture capture;
    struct pc_arena arena;
    struct pc_kept_capture *older;
};

static void free_captures(struct pc_kept_capture *kept)
{
    for (struct pc_kept_capture *older; kept; kept = older) {
        older = kept->older;
        pc_arena_free(&kept->arena);
        free(kept);
    }
}

static void free_batches(struct pc_batch *batch)
{
    for (struct pc_batch *next; batch; batch = next) {
        next = batch->next;
        pc_buffer_free(&batch->records);
        free(batch);
    }
}

static void free_backlog(struct pc_backlog *backlog)
{
    struct pc_kept_capture *captures = backlog->capture;
    free_batches(backlog->first);
    free_batches(backlog->filling);
    pthread_cond_destroy(&backlog->changed);
    pthread_mutex_destroy(&backlog->lock);
    backlog->worker->free(backlog);
    free_captures(captures);
}

static struct pcollect_records records_of(const struct pc_batch *batch)
{
    return (struct pcollect_records){&batch->capture->capture, batch->records.data,
                                     batch->records.length};
}

static void work_off_batch(struct pc_backlog *backlog, struct pc_batch *batch)
{
    struct pcollect_records records = records_of(batch);
    backlog->worker->work(backlog, &records, batch);
    free_captures(batch->capture->older);
    batch->capture->older = NULL;
    backlog->queued -= records.size;
    batch->next = NULL;
    free_batches(batch);
}

/* Called with the lock held. Before each batch, all that have come meanwhile are met. */
static void work_off_queue(struct pc_backlog *backlog, bool meets)
{
    struct pc_batch *mine = NULL, **end = &mine;
    backlog->busy = true;
    while (mine || backlog->first) {
        struct pc_batch *fresh = *end = backlog->first;
        backlog->first = NULL;
        backlog->last = &backlog->first;
        pthread_mutex_unlock(&backlog->lock);
        for (; fresh; end = &fresh->next, fresh = fresh->next) {
            struct pcollect_records records = records_of(fresh);
            if (meets)
                backlog->worker->meet(backlog, &records);
        }
        struct pc_batch *batch = mine;
        if (!(mine = batch->next))
            end = &mine;
        work_off_batch(backlog, batch);
        pthread_mutex_lock(&backlog->lock);
        backlog->progress_ns = pc_clock_ns(CLOCK_MONOTONIC);
    }
    backlog->busy = false;
}

static void *run_thread(void *context)
{
    struct pc_backlog *backlog = context;
    __atomic_store_n(&backlog->tid, gettid(), __ATOMIC_RELAXED);
    pthread_mutex_lock(&backlog->lock);
    while (!backlog->closing) {
        work_off_queue(backlog, true);
        pthread_cond_broadcast(&backlog->changed);
        if (!backlog->closing)
            pthread_cond_wait(&backlog->changed, &backlog->lock);
    }
    bool abandoned = backlog->stuck;
    pthread_mutex_unlock(&backlog->lock);
    if (abandoned)
        free_backlog(backlog);
    return NULL;
}

static bool start_thread(struct pc_backlog *backlog)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int result = pc_start_thread(&backlog->thread, &attributes, run_thread, backlog);
    pthread_attr_destroy(&attributes);
    return result == 0;
}

void pc_backlog_init(struct pc_backlog *backlog, const struct pc_backlog_worker *worker,
                     bool in_thread)
{
    *backlog =
        (struct pc_backlog){.worker = worker, .in_thread = in_thread, .last = &backlog->first};
    pthread_mutex_init(&backlog->lock, NULL);
    pc_condition_init(&backlog->changed);
}

struct pc_batch *pc_backlog_batch(struct pc_backlog *backlog)
{
    if (!backlog->filling && backlog->capture &&
        (backlog->filling = calloc(1, sizeof(struct pc_batch))))
        backlog->filling->capture = backlog->capture;
    return backlog->filling;
}

void pc_backlog_hand_over(struct pc_backlog *backlog)
{
    struct pc_batch *batch = backlog->filling;
    if (!batch)
        return;
    backlog->filling = NULL;
    batch->handed_ns = pc_clock_ns(CLOCK_MONOTONIC);
    backlog->queued += batch->records.length;
    if (backlog->in_thread && !backlog->started)
        backlog->in_thread = backlog->started = start_thread(backlog);
    if (!backlog->in_thread) {
        struct pcollect_records records = records_of(batch);
        backlog->worker->meet(backlog, &records);
    }
    pthread_mutex_lock(&backlog->lock);
    *backlog->last = batch;
    backlog->last = &batch->next;
    pthread_mutex_unlock(&backlog->lock);
    pthread_cond_broadcast(&backlog->changed);
}

/* A file on a dead network mount may never be read. */
void pc_backlog_catch_up(struct pc_backlog *backlog)
{
    pthread_mutex_lock(&backlog->lock);
    if (!backlog->started)
        work_off_queue(backlog, false);
    backlog->progress_ns = pc_clock_ns(CLOCK_MONOTONIC);
    while ((backlog->first || backlog->busy) && !backlog->stuck) {
        uint64_t due_ns = backlog->progress_ns + PATIENCE_SECONDS * PC_SECOND;
        struct timespec due = pc_timespec(due_ns);
        backlog->stuck = pc_clock_ns(CLOCK_MONOTONIC) >= due_ns;
        pthread_cond_timedwait(&backlog->changed, &backlog->lock, &due);
    }
    pthread_mutex_unlock(&backlog->lock);
}

void pc_backlog_close(struct pc_backlog *backlog)
{
    pthread_t thread = backlog->thread;
    bool started = backlog->started, stuck = backlog->stuck;
    pthread_mutex_lock(&backlog->lock);
    backlog->closing = true;
    pthread_cond_broadcast(&backlog->changed);
    pthread_mutex_unlock(&backlog->lock);
    if (stuck) { /* the thread frees everything, if it ever gets that far */
        pthread_detach(thread);
        return;
    }
    if (started)
        pthread_join(thread, NULL);
    free_backlog(backlog);
}

/* NULL stays NULL. */
static bool keep_text(struct pc_arena *arena, const char **text)
{
    return !*text || (*text = pc_arena_strdup(arena, *text));
}

static const struct pcollect_capture_event *copy_event(struct pc_arena *arena,
                                                       const struct pcollect_capture_event *event,
                                                       const struct pc_map *groups)
{
    struct pcollect_capture_event copy = {
        .index = event->index,
        .name = event->name,
        .group = !groups || pc_map_get_text(groups, event->group) ? event->group : "",
        .attr = pc_arena_copy(arena, event->attr, sizeof(union pc_attr)),
        .ids = pc_arena_copy(arena, event->ids, event->id_count * sizeof(*event->ids)),
        .id_count = event->id_count,
        .pmu = event->pmu,
        .tracepoint = event->tracepoint,
        .spec = event->spec};
    return copy.attr && copy.ids && keep_text(arena, &copy.name) && keep_text(arena, &copy.group) &&
                   keep_text(arena, &copy.pmu) && keep_text(arena, &copy.tracepoint) &&
                   keep_text(arena, &copy.spec)
               ? pc_arena_copy(arena, &copy, sizeof(copy))
               : NULL;
}

static bool copy_capture(struct pc_kept_capture *kept, const struct pcollect_capture *capture,
                         const struct pc_map *groups)
{
    struct pc_arena *arena = &kept->arena;
    const struct pcollect_capture_event **events =
        PC_NEW(arena, const struct pcollect_capture_event *, capture->event_count + 1);
    struct pcollect_capture_id *ids =
        PC_NEW(arena, struct pcollect_capture_id, capture->id_count + 1);
    struct pcollect_label *labels =
        pc_arena_copy(arena, capture->labels, capture->label_count * sizeof(*labels));
    if (!events || !ids || !labels)
        return false;
    for (size_t i = 0; i < capture->event_count; i++)
        if (!(events[i] = copy_event(arena, capture->events[i], groups)))
            return false;
    for (size_t i = 0; i < capture->label_count; i++)
        if (!keep_text(arena, &labels[i].name) || !keep_text(arena, &labels[i].value))
            return false;
    kept->capture = (struct pcollect_capture){.size = sizeof(*capture),
                                              .events = events,
                                              .event_count = capture->event_count,
                                              .labels = labels,
                                              .label_count = capture->label_count,
                                              .holds_names = capture->holds_names};
    pc_capture_index_ids(&kept->capture, ids);
    return true;
}

bool pc_backlog_describe(struct pc_backlog *backlog, const struct pcollect_capture *capture,
                         const struct pc_map *groups)
{
    struct pc_kept_capture *kept = calloc(1, sizeof(*kept));
    if (!kept || !copy_capture(kept, capture, groups)) {
        free_captures(kept);
        return false;
    }
    kept->older = backlog->capture;
    backlog->capture = kept;
    return true;
}
