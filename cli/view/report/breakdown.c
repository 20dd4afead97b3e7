#include "cli/view/report/breakdown.h"

#include "cli/process.h"
#include "lib/base/error.h"
#include "lib/breakdown/adder.h"
#include "lib/breakdown/compile.h"
#include "lib/breakdown/keys.h"

/* One event of the capture. */
struct pc_recorded_job {
    struct pc_results results; /* first, so that they lead back here */
    struct pc_recorded_breakdown *whole;
    struct pc_recorded_quantity *quantity; /* NULL if it is not added up */
    const char *misfit;                    /* why not, if it was selected */
    struct pc_trace_format format;
    struct pc_job job;
    struct pc_adder adder;
};

static const char *keep(struct pc_recorded_breakdown *breakdown, const char *text)
{
    return pc_must(pc_arena_strdup(&breakdown->series.arena, text));
}

static bool find(struct pc_results *results, const struct pc_actor *actor,
                 const struct pc_key_value *values, struct pc_cell *cell)
{
    const struct pc_recorded_job *job = (struct pc_recorded_job *)results;
    struct pcollect_key keys[PC_MOST_KEYS];
    pc_must_succeed(pc_keys_show(job->job.breakdown, values, -1, &job->whole->key_texts, keys));
    *cell = pc_recorded_series_find(&job->whole->series, job->quantity, actor, keys);
    return true;
}

static void fall_short(struct pc_results *results, const char *reason)
{
    const struct pc_recorded_job *job = (struct pc_recorded_job *)results;
    job->quantity->shortfall = job->quantity->shortfall ?: keep(job->whole, reason);
}

static int compile(struct pc_recorded_job *job, const struct pcollect_capture_event *event,
                   struct pcollect_error *error)
{
    struct pc_arena *arena = &job->whole->series.arena;
    const struct pc_item *item = pc_breakdown_flags_for(&job->whole->flags, event->name);
    struct pc_ingredient ingredient = {.name = event->name, .format = &job->format};
    struct pc_breakdown *compiled;
    struct pc_recipe recipe;
    if (!event->format || pc_trace_format_parse(arena, event->format, &job->format) < 0)
        return pc_fail(error, -EINVAL, "%s is not a tracepoint or a probe with fields",
                       event->name);
    if (item->breakdown && !(event->attr->sample_type & PERF_SAMPLE_RAW))
        return pc_fail(error, -EINVAL, "%s was recorded without its fields", event->name);
    if ((job->whole->series.per & PCOLLECT_PER_CPU) &&
        !(event->attr->sample_type & PERF_SAMPLE_CPU))
        return pc_fail(error, -EINVAL, "--per: the samples of %s do not say their CPU",
                       event->name);
    int result = pc_recipe_for(arena, item, item->alternatives, false, &recipe, error)
                     ?: pc_breakdown_compile(arena, &recipe, &ingredient, 1, &compiled, error);
    if (result == 0)
        job->job = (struct pc_job){.breakdown = compiled, .per = job->whole->series.per};
    return result;
}

static void add_job(struct pc_recorded_breakdown *breakdown)
{
    size_t index = breakdown->jobs.count;
    const struct pc_event_view *view = &breakdown->analysis->events.items[index];
    struct pc_recorded_job *job =
        pc_must(PC_NEW(&breakdown->series.arena, struct pc_recorded_job, 1));
    struct pcollect_error error;
    job->results = (struct pc_results){.find = find, .gap = fall_short};
    job->whole = breakdown;
    PC_APPEND(&breakdown->jobs, job);
    if (!view->selected)
        return;
    const struct pcollect_capture_event *event = breakdown->analysis->capture->events[index];
    if (compile(job, event, &error) < 0) {
        job->misfit = keep(breakdown, error.message);
        return;
    }
    /* A reload leaves an event in the recording once more. */
    job->quantity =
        breakdown->jobs.items[view->first]->quantity
            ?: pc_recorded_series_add(&breakdown->series, event->name, job->job.breakdown);
    pc_adder_init(&job->adder, &job->job);
}

static void take_sample(void *context, const struct pcollect_sample *sample,
                        const struct pc_share *share, const struct pc_thread *thread)
{
    struct pc_recorded_breakdown *breakdown = context;
    while (breakdown->jobs.count <= share->event->index)
        add_job(breakdown);
    struct pc_recorded_job *job = breakdown->jobs.items[share->event->index];
    if (!job->quantity)
        return;
    if (share->event != sample->event) {
        fall_short(&job->results,
                   "it has no samples of its own, only values in those of its leader");
        return;
    }
    struct pc_hit hit = {.pid = sample->pid,
                         .tid = sample->tid,
                         .comm = thread->comm,
                         .actor = {sample->pid, sample->tid, .cpu = sample->cpu},
                         .in_target = true,
                         .raw = sample->raw,
                         .raw_size = sample->raw_size};
    if ((breakdown->series.per & (PCOLLECT_PER_THREAD | PCOLLECT_PER_COMM)) == 0 &&
        sample->pid != sample->tid)
        thread = pc_map_get(&breakdown->analysis->resolver.tasks.threads, &sample->pid,
                            sizeof(sample->pid))
                     ?: thread;
    memcpy(hit.actor.comm, thread->comm, strnlen(thread->comm, sizeof(hit.actor.comm)));
    pc_adder_hit(&job->adder, &job->results, &hit);
}

int pc_recorded_breakdown_init(struct pc_recorded_breakdown *breakdown,
                               struct pc_analysis *analysis, const struct pc_arguments *arguments,
                               struct pcollect_error *error)
{
    *breakdown = (struct pc_recorded_breakdown){.analysis = analysis};
    int result = pc_breakdown_flags_parse(&breakdown->flags, arguments, error);
    if (result < 0)
        return result;
    breakdown->series.per = breakdown->flags.group->per;
    breakdown->series.most = breakdown->flags.group->max_series ?: PC_DEFAULT_MAX_SERIES;
    analysis->on_sample = take_sample;
    analysis->context = breakdown;
    analysis->without_frames = true;
    return 0;
}

static void check_whole(struct pc_recorded_job *job, const struct pcollect_capture_event *event,
                        const char *damage)
{
    const struct pc_tally *tally = &job->whole->analysis->tally;
    const struct pc_kept_count *count = pc_ledger_count_of(&tally->ledger, event);
    const struct perf_event_attr *attr = event->attr;
    struct pc_results *results = &job->results;
    /* With its period in each sample, a tracepoint gives one for every hit whatever the period. */
    if (attr->freq || (attr->sample_period > 1 && !(attr->sample_type & PERF_SAMPLE_PERIOD)))
        fall_short(results,
                   "only some of its hits were sampled; record it with no frequency or period");
    if (pc_tally_lost(tally, event))
        fall_short(results, "some of its samples were lost");
    if (pc_tally_of(tally, event).throttles)
        fall_short(results, "the kernel throttled its samples");
    for (size_t i = 0; i < tally->ledger.gaps.count; i++)
        if (!tally->ledger.gaps.items[i].group || !tally->ledger.gaps.items[i].group[0] ||
            strcmp(tally->ledger.gaps.items[i].group, event->group) == 0)
            fall_short(results, tally->ledger.gaps.items[i].reason);
    if (count && pc_count_falls_short(count))
        fall_short(results, "the kernel counted more hits than it gave samples for");
    if (damage || tally->damaged)
        fall_short(results, "the recording is incomplete");
    if (tally->lost_sideband && (job->job.per & ~(unsigned)PCOLLECT_PER_CPU))
        fall_short(results, "records of process names were lost");
}

/* Flags with no -e are for the events that they fit. */
int pc_recorded_breakdown_finish(struct pc_recorded_breakdown *breakdown, const char *damage,
                                 struct pcollect_error *error)
{
    const struct pcollect_capture *capture = breakdown->analysis->capture;
    while (breakdown->jobs.count < capture->event_count)
        add_job(breakdown);
    bool must_fit = breakdown->flags.events.count || !breakdown->series.quantities.count;
    for (size_t i = 0; i < breakdown->jobs.count; i++) {
        struct pc_recorded_job *job = breakdown->jobs.items[i];
        if (job->misfit && must_fit)
            return pc_fail(error, -EINVAL, "%s", job->misfit);
        if (job->misfit)
            pc_say("left out: %s", job->misfit);
        if (job->quantity)
            check_whole(job, capture->events[i], damage);
    }
    return 0;
}

void pc_recorded_breakdown_print(struct pc_recorded_breakdown *breakdown, const char *title,
                                 bool json, struct pc_sink *sink)
{
    const struct pc_analysis *analysis = breakdown->analysis;
    uint64_t duration = pc_analysis_sampled_time(analysis);
    struct pcollect_counts interval = {
        .labels = analysis->capture->labels,
        .label_count = analysis->capture->label_count,
        .time_ns = analysis->last_time ? analysis->last_time + analysis->tally.ledger.wall_shift
                                       : analysis->capture->wall_ns,
        .elapsed_ns = duration,
        .duration_ns = duration};
    pc_recorded_series_print(&breakdown->series, title, interval, json, sink);
}

void pc_recorded_breakdown_free(struct pc_recorded_breakdown *breakdown)
{
    for (size_t i = 0; i < breakdown->jobs.count; i++)
        if (breakdown->jobs.items[i]->quantity)
            pc_adder_free(&breakdown->jobs.items[i]->adder);
    free(breakdown->jobs.items);
    pc_buffer_free(&breakdown->key_texts);
    pc_recorded_series_free(&breakdown->series);
    pc_breakdown_flags_free(&breakdown->flags);
}
