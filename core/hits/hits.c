#include "core/hits/hits.h"

#include "core/hits/state.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <inttypes.h>
#include <stdlib.h>

#define EACH_WORKING_JOB(job, hits)                                                                \
    for (struct pc_hit_job * (job) = (hits)->jobs.items;                                           \
         (job) < (hits)->jobs.items + (hits)->jobs.count; (job)++)                                 \
        if ((job)->way)

static struct pc_hits *hits_of(const struct pc_consumer *method)
{
    return (struct pc_hits *)method;
}

static int create(struct pc_consumer **made, struct pc_collection *collection,
                  struct pc_series_table *table, struct pcollect_error *error)
{
    struct pc_hits *hits = calloc(1, sizeof(*hits));
    if (!hits)
        return pc_no_memory(error);
    hits->consumer.kind = &pc_hits_method.functions;
    hits->collection = collection;
    hits->plan = collection->plan;
    hits->table = table;
    *made = &hits->consumer;
    int result = pc_wanted_cpus(hits->plan, &hits->wanted_cpus);
    result = result < 0 ? pc_fail_topology(result, error) : pc_hit_jobs_create(hits, error);
    if (result == 0)
        pc_hit_records_init(hits);
    return result;
}

static void destroy(struct pc_consumer *method)
{
    struct pc_hits *hits = hits_of(method);
    pc_hit_jobs_destroy(hits);
    pc_hit_records_free(hits);
    pc_buffer_free(&hits->key_texts);
    free(hits->more_cells.items);
    pc_arena_free(&hits->arena);
    free(hits);
}

static struct pc_cost cost(const struct pc_consumer *method, size_t subjects)
{
    const struct pc_hits *hits = hits_of(method);
    size_t cpus = pc_cpuset_count(&hits->plan->context->topology.online);
    size_t trackers = !hits->follows_tasks ? 0 : hits->on_cpus ? 1 : subjects;
    if (!hits->rings.engine)
        return (struct pc_cost){0};
    return (struct pc_cost){cpus * (1 + trackers), pc_rings_locked_bytes(&hits->rings)};
}

static void shape(struct pc_consumer *method, const struct pc_event *event, bool leader,
                  struct perf_event_attr *attr)
{
    (void)leader;
    pc_hit_records_shape(hits_of(method), event, attr);
}

static int opened(struct pc_consumer *method, const struct pc_subject *subject,
                  struct pc_instance *instance, struct pcollect_error *error)
{
    return pc_hit_records_follow(hits_of(method), subject, error)
               ?: pc_hit_records_add_feed(hits_of(method), instance, error);
}

static void closing(struct pc_consumer *method, struct pc_instance *instance)
{
    pc_hit_records_remove_feed(hits_of(method), instance);
}

static void subject_leaving(struct pc_consumer *method, struct pc_subject *subject)
{
    (void)subject;
    pc_hit_records_drain(hits_of(method));
}

static void instance_leaving(struct pc_consumer *method, struct pc_subject *subject,
                             struct pc_instance *instance)
{
    (void)instance;
    subject_leaving(method, subject);
}

static void cpus_changed(struct pc_consumer *method)
{
    struct pc_hits *hits = hits_of(method);
    pc_hit_records_drain(hits);
    pc_wanted_cpus(hits->plan, &hits->wanted_cpus);
    if (hits->follows_tasks)
        pc_identity_follow_cpus(&hits->identity);
}

/* ---- Gaps ---- */

static void mark(struct pc_hit_job *job, const char *reason)
{
    pc_mark(pc_series_marks_of(job->hits->table, job->quantity), PC_SEEN_GAP, reason);
    if (job->way && job->from_rings)
        job->way->hits_lost(job->state, pc_clock_ns(CLOCK_MONOTONIC));
}

/* Series are found by their keys and not by subject, so a gap anywhere is one in all of them. */
static void mark_subject(struct pc_hits *hits, const struct pc_subject *subject,
                         const struct pc_instance *instance, const char *reason)
{
    if (instance && instance->kernel_group->method == PC_METHOD_HITS)
        mark(hits->job_of[instance->kernel_group->events[0]->quantity->index], reason);
    EACH_WORKING_JOB(job, hits)
    if (!instance && pc_plan_group_of(hits->plan, job->first_event)->home == subject->home)
        mark(job, reason);
}

static void take_gap(struct pc_consumer *method, const struct pc_gap *gap)
{
    mark_subject(hits_of(method), gap->subject, gap->instance, gap->reason);
}

static void mark_lasting_gaps(struct pc_hits *hits)
{
    for (size_t i = 0; i < hits->collection->subjects.count; i++) {
        const struct pc_subject *subject = hits->collection->subjects.items[i];
        if (subject->gap.reason)
            mark_subject(hits, subject, NULL, subject->gap.reason);
        for (size_t j = 0; j < subject->instances.count; j++)
            if (subject->instances.items[j]->gap.reason)
                mark_subject(hits, subject, subject->instances.items[j],
                             subject->instances.items[j]->gap.reason);
    }
}

/* ---- The run ---- */

static int start_listening(struct pc_hit_job *job, struct pcollect_error *error)
{
    const struct pc_collection *collection = job->hits->collection;
    int result = job->job.target == PC_JOB_SYSTEM
                     ? job->way->watch(job->state, &(struct pc_job_subject){.tid = -1})
                     : 0;
    for (size_t i = 0;
         result >= 0 && job->job.target == PC_JOB_TASKS && i < collection->subjects.count; i++) {
        const struct pc_subject *subject = collection->subjects.items[i];
        if (subject->home == PC_HOME_TARGET)
            result = job->way->watch(
                job->state, &(struct pc_job_subject){subject->site.pid, subject->site.inherit,
                                                     subject->site.enable_on_exec});
    }
    if (result >= 0 && !pc_hit_job_is_paused(job))
        result = job->way->turn(job->state, true);
    return pc_host_result(&job->plugin->host, result, error);
}

static void give_up(struct pc_hit_job *job, const struct pcollect_error *error)
{
    struct pc_findings *findings = job->hits->collection->findings;
    pc_log(job->hits->plan->context, PCOLLECT_LOG_ERROR, "%s: %s", job->quantity->planned.name,
           error->message);
    pc_findings_give_up(findings, job->quantity,
                        error->code == -EACCES ? PCOLLECT_STATUS_DENIED
                                               : PCOLLECT_STATUS_UNSUPPORTED,
                        pc_arena_strdup(&findings->arena, error->message) ?: "memory ran out");
}

static void started(struct pc_consumer *method)
{
    struct pc_hits *hits = hits_of(method);
    struct pcollect_error error;
    hits->interval_started_ns = pc_clock_ns(CLOCK_MONOTONIC);
    /* No instance has asked for it if the kernel adds up all the hits. */
    int result =
        hits->follows_tasks && hits->on_cpus ? pc_identity_watch_cpus(&hits->identity, &error) : 0;
    if (result == 0 && hits->follows_tasks && (result = pc_identity_start(&hits->identity)) < 0)
        pc_fail_system(&error, result, "cannot list the tasks and cgroups that are there");
    EACH_WORKING_JOB(job, hits)
    if (result < 0 || (!job->from_rings && start_listening(job, &error) < 0))
        give_up(job, &error);
}

/* A span counts only if no pause comes between its ends, so a pause drops the starts that are open
 * as the end of a run does. */
static void pausing(struct pc_consumer *method, const bool *chosen, bool paused)
{
    struct pc_hits *hits = hits_of(method);
    struct pcollect_error error;
    if (!hits->collection->running)
        return;
    pc_hit_losses_settle(hits);
    EACH_WORKING_JOB(job, hits)
    {
        if (!chosen[job->quantity->index])
            continue;
        job->way->collect(job->state, &job->results, paused);
        if (!paused && !job->from_rings &&
            pc_host_result(&job->plugin->host, job->way->turn(job->state, true), &error) < 0)
            give_up(job, &error);
    }
}

static void collect(struct pc_hit_job *job, bool last)
{
    struct pc_quantity_account *account = &job->hits->table->accounts[job->quantity->index];
    job->way->collect(job->state, &job->results, last);
    account->unfinished = job->results.unfinished - job->unfinished;
    account->unstarted = job->results.unstarted - job->unstarted;
    job->unfinished = job->results.unfinished;
    job->unstarted = job->results.unstarted;
}

static void end_interval(struct pc_consumer *method)
{
    struct pc_hits *hits = hits_of(method);
    pc_hit_losses_settle(hits);
    mark_lasting_gaps(hits);
    EACH_WORKING_JOB(job, hits)
    {
        collect(job, false);
        pc_series_marks_of(hits->table, job->quantity)->seen |= PC_SEEN_IDLE;
    }
    if (hits->follows_tasks)
        pc_identity_end_interval(&hits->identity);
    pc_hit_records_forget_ended(hits);
    hits->interval_started_ns = pc_clock_ns(CLOCK_MONOTONIC);
}

static void delivered(struct pc_consumer *method, bool last)
{
    struct pc_hits *hits = hits_of(method);
    EACH_WORKING_JOB(job, hits)
    {
        const struct pc_span *span = job->job.breakdown->span;
        if (!last || !span || span->expects_strays)
            continue;
        collect(job, true);
        if (job->unfinished || job->unstarted)
            pc_log(hits->plan->context, PCOLLECT_LOG_INFO,
                   "%s: its histogram leaves out starts with no end (%" PRIu64
                   ") and ends with no start (%" PRIu64 ")",
                   job->quantity->planned.name, job->unfinished, job->unstarted);
    }
}

const struct pc_method_kind pc_hits_method = {
    .functions = {.destroy = destroy,
                  .cost = cost,
                  .shape = shape,
                  .opened = opened,
                  .closing = closing,
                  .subject_leaving = subject_leaving,
                  .instance_leaving = instance_leaving,
                  .cpus_changed = cpus_changed,
                  .gap = take_gap,
                  .pausing = pausing,
                  .started = started,
                  .end_interval = end_interval},
    .create = create,
    .delivered = delivered,
};
