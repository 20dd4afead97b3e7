#include "lib/analysis/naming/profiling.h"

#include "lib/analysis/naming/backlog.h"
#include "lib/analysis/naming/profiler.h"
#include "lib/base/clock.h"
#include "lib/recording/record_build.h"

/* Waking the thread costs more than naming a few samples, so they are saved up. */
#define USUAL_BATCH (200 * PC_MILLISECOND)
#define LONGEST_BATCH PC_SECOND /* even an empty one, so that what has gone is forgotten */
enum { LARGEST_BATCH = 1 << 20 };

/* A step is taken after the records of the batch that it was given with. It has the room for its
 * result, so that no lack of memory leaves a profile unanswered. */
struct step {
    struct step *next;
    uint64_t batch; /* counted from 1 */
    enum pc_profile_step kind;
    uint64_t time_ns;
    struct pc_finished_profile profile;
};

struct pc_profiling {
    struct pc_backlog backlog; /* first, so that it leads back here */

    /* The feeder's own. */
    uint64_t handed, handed_ns;
    bool maps_code; /* a record in the batch does, and its file may soon be gone */
    bool lacks_records;

    /* Under the backlog's lock, the oldest first. */
    struct step *waiting, *finished;

    /* The worker's own. */
    struct pc_profiler profiler;
    uint64_t worked;
};

static void free_steps(struct step *step)
{
    for (struct step *next; step; step = next) {
        next = step->next;
        pc_buffer_free(&step->profile.bytes);
        free(step);
    }
}

static void put_step(struct pc_profiling *profiling, struct step **list, struct step *step)
{
    pthread_mutex_lock(&profiling->backlog.lock);
    while (*list)
        list = &(*list)->next;
    *list = step;
    pthread_mutex_unlock(&profiling->backlog.lock);
}

/* The first in the list, unless it came with a later batch. */
static struct step *take_step(struct pc_profiling *profiling, struct step **list, uint64_t batch)
{
    pthread_mutex_lock(&profiling->backlog.lock);
    struct step *step = *list && (*list)->batch <= batch ? *list : NULL;
    if (step) {
        *list = step->next;
        step->next = NULL;
    }
    pthread_mutex_unlock(&profiling->backlog.lock);
    return step;
}

static void free_profiling(struct pc_backlog *backlog)
{
    struct pc_profiling *profiling = (struct pc_profiling *)backlog;
    free_steps(profiling->waiting);
    free_steps(profiling->finished);
    pc_profiler_free(&profiling->profiler);
    free(profiling);
}

static void meet_batch(struct pc_backlog *backlog, const struct pcollect_records *records)
{
    pc_profiler_meet(&((struct pc_profiling *)backlog)->profiler, records);
}

static void add_batch(struct pc_backlog *backlog, const struct pcollect_records *records,
                      const struct pc_batch *batch)
{
    struct pc_profiling *profiling = (struct pc_profiling *)backlog;
    struct pc_profiler *profiler = &profiling->profiler;
    if (batch->lacks_records)
        pc_profiler_miss(profiler);
    pc_profiler_feed(profiler, records);
    profiling->worked++;
    for (struct step *step;
         (step = take_step(profiling, &profiling->waiting, profiling->worked));) {
        pc_profiler_step(profiler, step->profile.id, step->kind, step->time_ns,
                         &step->profile.bytes);
        if (step->kind == PC_PROFILE_FINISH)
            put_step(profiling, &profiling->finished, step);
        else
            free(step);
    }
    pc_profiler_tidy(profiler, batch->handed_ns);
}

static void hand_over(struct pc_profiling *profiling)
{
    struct pc_batch *batch = pc_backlog_batch(&profiling->backlog);
    if (!batch)
        return;
    batch->lacks_records = profiling->lacks_records || batch->records.failed;
    profiling->maps_code = profiling->lacks_records = false;
    profiling->handed++;
    profiling->handed_ns = pc_clock_ns(CLOCK_MONOTONIC);
    pc_backlog_hand_over(&profiling->backlog);
    if (!profiling->backlog.in_thread)
        pc_backlog_catch_up(&profiling->backlog);
}

static struct pc_profiling *open_profiling(const struct pc_profiling_options *options)
{
    static const struct pc_backlog_worker worker = {meet_batch, add_batch, free_profiling};
    static const struct pcollect_capture nothing = {.size = sizeof(nothing)};
    struct pc_profiling *profiling = calloc(1, sizeof(*profiling));
    if (!profiling)
        return NULL;
    pc_backlog_init(&profiling->backlog, &worker, options->in_thread);
    if (pc_profiler_init(&profiling->profiler, options->symbol_cache) == 0 &&
        pc_backlog_describe(&profiling->backlog, &nothing, NULL))
        return profiling;
    pc_backlog_close(&profiling->backlog);
    return NULL;
}

static const int32_t *thread_of(struct pc_profiling *profiling)
{
    return &profiling->backlog.tid;
}

static int describe(struct pc_profiling *profiling, const struct pcollect_capture *capture,
                    const struct pc_map *groups)
{
    if (profiling->backlog.filling)
        hand_over(profiling);
    return pc_backlog_describe(&profiling->backlog, capture, groups) ? 0 : -ENOMEM;
}

/* Keeps what samples depend on, and the number of samples. */
static void add_without_samples(struct pc_buffer *out, const struct pcollect_records *records)
{
    const struct perf_event_header *record;
    struct pc_sample_id id = {0};
    struct pcollect_sample sample;
    uint64_t dropped = 0;
    for (size_t offset = 0; (record = pc_record_next(records, &offset));) {
        if (record->type != PERF_RECORD_SAMPLE) {
            pc_buffer_append(out, record, record->size);
        } else if (pc_sample_decode(records->capture, record, &sample) == 0) {
            if (dropped && sample.id != id.id) {
                pc_record_loss(out, true, dropped, &id);
                dropped = 0;
            }
            id = (struct pc_sample_id){.time_ns = sample.time_ns, .id = sample.id};
            dropped++;
        }
    }
    if (dropped)
        pc_record_loss(out, true, dropped, &id);
}

/* Returns whether a cgroup was made. The path of an older one comes from no task. */
static bool look_through(struct pc_profiling *profiling, const struct pcollect_records *records)
{
    const struct perf_event_header *record;
    bool made_cgroup = false;
    for (size_t offset = 0; (record = pc_record_next(records, &offset));) {
        profiling->maps_code |= record->type == PERF_RECORD_MMAP2;
        made_cgroup |= record->type == PERF_RECORD_CGROUP && pc_sample_id_of(record)->tid;
    }
    return made_cgroup;
}

static uint64_t age_of_batch(const struct pc_profiling *profiling)
{
    return pc_clock_ns(CLOCK_MONOTONIC) - profiling->handed_ns;
}

static bool feed(struct pc_profiling *profiling, const struct pcollect_records *records)
{
    const struct perf_event_header *first = records->data;
    struct pc_batch *batch = pc_backlog_batch(&profiling->backlog);
    size_t queued = profiling->backlog.queued;
    if (!batch || queued >= 2 * (size_t)PC_MOST_BACKLOG) {
        profiling->lacks_records = true;
        return false;
    }
    if (queued < PC_MOST_BACKLOG)
        pc_buffer_append(&batch->records, records->data, records->size);
    else
        add_without_samples(&batch->records, records);
    bool made_cgroup = look_through(profiling, records);
    if (batch->records.length >= LARGEST_BATCH ||
        (first->type == PCOLLECT_RECORD_ROUND &&
         (profiling->maps_code || age_of_batch(profiling) >= USUAL_BATCH)))
        hand_over(profiling);
    return made_cgroup;
}

static int give_step(struct pc_profiling *profiling, uint64_t id, enum pc_profile_step kind,
                     uint64_t now_ns)
{
    struct step *step = malloc(sizeof(*step));
    if (!step)
        return -ENOMEM;
    *step = (struct step){NULL, profiling->handed + 1, kind, now_ns, {.id = id}};
    put_step(profiling, &profiling->waiting, step);
    hand_over(profiling);
    return 0;
}

static bool poll_profiles(struct pc_profiling *profiling, struct pc_finished_profile *finished)
{
    if (age_of_batch(profiling) >= LONGEST_BATCH)
        hand_over(profiling);
    struct step *step = take_step(profiling, &profiling->finished, UINT64_MAX);
    if (!step)
        return false;
    *finished = step->profile;
    free(step);
    return true;
}

static bool is_behind(struct pc_profiling *profiling)
{
    return profiling->backlog.queued > 0;
}

static const char *catch_up(struct pc_profiling *profiling)
{
    hand_over(profiling);
    pc_backlog_catch_up(&profiling->backlog);
    return profiling->backlog.stuck ? PC_BACKLOG_STUCK : NULL;
}

static void close_profiling(struct pc_profiling *profiling)
{
    pc_backlog_close(&profiling->backlog);
}

const struct pcollect_profiler pc_background_profiler = {.open = open_profiling,
                                                         .thread = thread_of,
                                                         .describe = describe,
                                                         .feed = feed,
                                                         .step = give_step,
                                                         .poll = poll_profiles,
                                                         .is_behind = is_behind,
                                                         .catch_up = catch_up,
                                                         .close = close_profiling};
