/* From the rings to the ways that are given their hits. */
#include "core/hits/state.h"
#include "core/plan/breakdowns.h"
#include "core/ring/drain.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/breakdown/operand.h"

#include <stdlib.h>

struct pass {
    struct pc_hits *hits;
    struct pc_tap_feed *recent[2]; /* a span's two ends take turns */
};

enum { CGROUP_RECORD_RATE = 1 }; /* in bytes a second: as good as none */

void pc_hit_records_forget_ended(struct pc_hits *hits)
{
    if (hits->identity.keeps_ended)
        pc_identity_forget_ended(&hits->identity);
}

/* The kernel's hits are taken too, while the tasks that they are of still have names. */
static void on_filling(void *context)
{
    struct pc_hits *hits = context;
    pc_hit_records_drain(hits);
    for (struct pc_hit_job *job = hits->jobs.items; job < hits->jobs.items + hits->jobs.count;
         job++)
        if (job->borrows_names)
            job->way->collect(job->state, &job->results, false);
    pc_hit_records_forget_ended(hits);
}

void pc_hit_records_init(struct pc_hits *hits)
{
    const struct pc_plan *plan = hits->plan;
    bool any = false, spans = false, lends_names = false, reads_names = false;
    hits->follows_tasks = hits->on_cpus = pc_plan_tells_cgroups_apart(plan);
    for (const struct pc_hit_job *job = hits->jobs.items; job < hits->jobs.items + hits->jobs.count;
         job++) {
        const struct pc_span *span = job->job.breakdown->span;
        lends_names |= job->borrows_names;
        if (!job->from_rings)
            continue;
        any = true;
        spans |= span != NULL;
        reads_names |= job->needs_names;
        hits->follows_tasks |=
            job->needs_names || (plan->per & PC_PER_TASK) ||
            (span && (span->within_thread || (span->hears_everyone && pc_plan_needs_owners(plan))));
        hits->on_cpus |= !pc_plan_follows_tasks(plan) ||
                         pc_plan_group_of(plan, job->first_event)->home != PC_HOME_TARGET;
    }
    hits->follows_tasks |= lends_names;
    hits->on_cpus |= lends_names;
    if (!any && !hits->follows_tasks)
        return;
    pc_rings_init(&hits->rings, plan, any ? 0 : CGROUP_RECORD_RATE);
    hits->rings.on_every_cpu = spans;
    hits->rings.filling = on_filling;
    hits->rings.context = hits;
    if (hits->follows_tasks)
        pc_identity_init(&hits->identity, hits->collection, hits->table, &hits->rings);
    hits->identity.needs_names |= reads_names;
    hits->identity.keeps_ended = lends_names;
}

void pc_hit_records_free(struct pc_hits *hits)
{
    pc_identity_free(&hits->identity);
    pc_rings_free(&hits->rings);
    pc_map_free(&hits->tracked_threads);
    pc_map_free(&hits->taps);
}

/* ---- Opening ---- */

void pc_hit_records_shape(struct pc_hits *hits, const struct pc_event *event,
                          struct perf_event_attr *attr)
{
    const struct pc_tap *tap = &event->quantity->breakdown->taps[event->tap];
    attr->sample_type = attr->type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_RAW : 0;
    attr->freq = attr->precise_ip = 0;
    attr->sample_period = 1;
    attr->exclude_callchain_user = !!(event->source.flags & PCOLLECT_EVENT_NO_USER_STACK);
    /* Without it, a hit that adds many nanoseconds or bytes would give a record for each. */
    if (!(event->source.flags & PCOLLECT_EVENT_ADDS_ONE))
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    /* The registers come with their width. The tracepoints of single calls leave out 32-bit ones.
     */
    if (sizeof(long) > sizeof(uint32_t) && pc_tap_reads(tap, PC_OPERAND_SYSCALL) &&
        !pc_trace_format_find(tap->format, "__syscall_nr")) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER;
        attr->sample_regs_user = 1;
    }
    if (pc_plan_tells_cgroups_apart(hits->plan))
        attr->sample_type |= PERF_SAMPLE_CGROUP;
    pc_rings_shape(&hits->rings, attr);
}

int pc_hit_records_follow(struct pc_hits *hits, const struct pc_subject *subject,
                          struct pcollect_error *error)
{
    if (!hits->follows_tasks)
        return 0;
    if (hits->on_cpus)
        return pc_identity_watch_cpus(&hits->identity, error);
    if (pc_map_get(&hits->tracked_threads, &subject->site.pid, sizeof(pid_t)))
        return 0;
    pid_t *tid = pc_arena_copy(&hits->arena, &subject->site.pid, sizeof(pid_t));
    if (!tid || pc_map_put(&hits->tracked_threads, tid, sizeof(*tid), tid) < 0)
        return pc_no_memory(error);
    return pc_identity_watch_task(&hits->identity, subject->site, error);
}

int pc_hit_records_add_feed(struct pc_hits *hits, struct pc_instance *instance,
                            struct pcollect_error *error)
{
    const struct pc_event *event = instance->kernel_group->events[0];
    union pc_attr attr = event->attr;
    int result = pc_rings_open(&hits->rings, instance->cpu, error);
    if (result < 0)
        return result;
    struct pc_ring *ring = pc_rings_on(&hits->rings, instance->cpu);
    struct pc_tap_feed *feed = malloc(sizeof(*feed));
    if (!feed)
        return pc_no_memory(error);
    pc_hit_records_shape(hits, event, &attr.fields);
    *feed = (struct pc_tap_feed){.job = hits->job_of[event->quantity->index],
                                 .tap = event->tap,
                                 .sample_type = attr.fields.sample_type,
                                 .hears_everyone = instance->kernel_group->home == PC_HOME_CPUS};
    result = pc_ring_add_feed(ring, &feed->feed, instance->leader, attr.fields.read_format);
    if (result == 0 &&
        (result = pc_map_put(&hits->taps, &feed->feed.kernel_id, sizeof(uint64_t), feed)) < 0)
        pc_ring_remove_feed(ring, &feed->feed);
    if (result == 0) {
        instance->consumer_state = feed;
        return 0;
    }
    free(feed);
    return pc_fail_system(error, result, "cannot lead an event's hits into a ring");
}

void pc_hit_records_remove_feed(struct pc_hits *hits, struct pc_instance *instance)
{
    struct pc_tap_feed *feed = instance->consumer_state;
    pc_map_remove(&hits->taps, &feed->feed.kernel_id, sizeof(uint64_t));
    pc_ring_remove_feed(pc_rings_on(&hits->rings, instance->cpu), &feed->feed);
    free(feed);
    instance->consumer_state = NULL;
}

/* ---- Draining ---- */

void pc_hit_actor(struct pc_hits *hits, struct pc_task *task, pid_t tid, struct pc_actor *actor)
{
    struct pc_origin origin;
    pc_identity_describe(&hits->identity, task, tid, &origin);
    actor->pid = origin.process;
    actor->tid = origin.thread;
    if (origin.comm)
        memcpy(actor->comm, origin.comm, sizeof(actor->comm));
}

/* False if the record is too short for what it should have. */
static bool decode(const struct pc_sample_start *sample, uint64_t sample_type, struct pc_hit *hit)
{
    const uint64_t *word = sample->rest + !!(sample_type & PERF_SAMPLE_PERIOD);
    const uint64_t *end = (const uint64_t *)sample + sample->header.size / sizeof(*word);
    if (word > end)
        return false;
    if (sample_type & PERF_SAMPLE_CGROUP)
        hit->actor.cgroup = *--end;
    if (sample_type & PERF_SAMPLE_RAW) {
        uint32_t size;
        if (word >= end)
            return false;
        memcpy(&size, word, sizeof(size));
        if (size > (size_t)(end - word) * sizeof(*word) - sizeof(size))
            return false;
        hit->raw = (const char *)word + sizeof(size);
        hit->raw_size = size;
        word += (size + sizeof(size)) / sizeof(*word);
    }
    hit->is_32_bit =
        (sample_type & PERF_SAMPLE_REGS_USER) && word < end && *word == PERF_SAMPLE_REGS_ABI_32;
    return true;
}

static void describe_task(struct pc_hits *hits, const struct pc_tap_feed *feed, struct pc_hit *hit)
{
    struct pc_identity *identity = &hits->identity;
    struct pc_task *task = pc_identity_task(identity, hit->pid, hit->tid);
    if (task)
        task->facts.cgroup = hit->actor.cgroup;
    if (hits->plan->settings->target == PC_TARGET_CGROUPS)
        hit->in_target = pc_cgroup_index_find(&identity->cgroups, hit->actor.cgroup) != NULL;
    else if (feed->hears_everyone)
        hit->in_target = pc_identity_in_target(identity, task);
    if (hits->plan->per & PC_PER_TASK)
        pc_hit_actor(hits, task, hit->tid, &hit->actor);
    if (feed->job->needs_names)
        hit->comm = pc_identity_name(identity, task, hit->tid);
}

static struct pc_tap_feed *feed_with(struct pass *pass, uint64_t kernel_id)
{
    for (size_t i = 0; i < PC_COUNT(pass->recent); i++)
        if (pass->recent[i] && pass->recent[i]->feed.kernel_id == kernel_id)
            return pass->recent[i];
    pass->recent[1] = pass->recent[0];
    return pass->recent[0] = pc_map_get(&pass->hits->taps, &kernel_id, sizeof(kernel_id));
}

static void take_sample(struct pass *pass, const struct pc_sample_start *sample, uint64_t time_ns)
{
    struct pc_tap_feed *feed = feed_with(pass, sample->kernel_id);
    if (!feed)
        return;
    struct pc_hit_job *job = feed->job;
    struct pc_hit hit = {.tap = feed->tap,
                         .time_ns = time_ns,
                         .pid = sample->pid,
                         .tid = sample->tid,
                         .actor.cpu = (int32_t)sample->cpu,
                         .in_target = true};
    if (!decode(sample, feed->sample_type, &hit)) {
        pc_hit_job_lose(job, hit.time_ns, "a record of a hit was damaged");
        return;
    }
    uint64_t weight = feed->sample_type & PERF_SAMPLE_PERIOD ? sample->rest[0] : 1;
    feed->accounted += weight;
    feed->since_read += time_ns > feed->read_ns ? weight : 0;
    if (pass->hits->follows_tasks)
        describe_task(pass->hits, feed, &hit);
    if (!pc_hit_job_is_paused(job))
        job->way->hit(job->state, &job->results, &hit);
}

/* A birth ends what an earlier thread of that number left open, even if its exit was not seen. */
static void take_other(struct pc_hits *hits, struct pc_ring *ring,
                       const struct perf_event_header *record, uint64_t time_ns)
{
    const struct pc_task *task =
        hits->follows_tasks ? pc_identity_take(&hits->identity, record, time_ns) : NULL;
    if (record->type == PERF_RECORD_LOST)
        pc_hit_losses_check_ring(hits, ring, time_ns, !hits->rings.counts_losses);
    bool is_birth_or_end =
        task && (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT);
    for (struct pc_hit_job *job = hits->jobs.items; job < hits->jobs.items + hits->jobs.count;
         job++) {
        if (record->type == PERF_RECORD_THROTTLE)
            pc_hit_job_lose(job, time_ns, "the kernel throttled an event that fired too often");
        else if (is_birth_or_end && job->from_rings && job->way)
            job->way->thread_gone(job->state, task->thread.tid);
    }
}

static void on_record(void *context, struct pc_ring *ring, const struct perf_event_header *record,
                      uint64_t time_ns)
{
    if (record->type == PERF_RECORD_SAMPLE)
        take_sample(context, (const struct pc_sample_start *)record, time_ns);
    else
        take_other(((struct pass *)context)->hits, ring, record, time_ns);
}

static void on_crowded(void *context, struct pc_ring *ring, bool damaged)
{
    struct pc_hits *hits = ((struct pass *)context)->hits;
    pc_hit_losses_check_ring(hits, ring, pc_clock_ns(CLOCK_MONOTONIC),
                             damaged || !hits->rings.counts_losses);
    if (hits->follows_tasks)
        pc_identity_check_losses(&hits->identity, ring, damaged);
}

void pc_hit_records_drain(struct pc_hits *hits)
{
    struct pass pass = {.hits = hits};
    if (hits->rings.engine)
        pc_rings_drain(&hits->rings, &(struct pc_ring_reader){&pass, on_record, on_crowded});
}
