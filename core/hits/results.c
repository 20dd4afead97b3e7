/* What a way calls: from its actors and keys to the group's series. */
#include "core/collection/gaps.h"
#include "core/hits/state.h"
#include "core/plan/breakdowns.h"
#include "core/target/thread.h"
#include "lib/breakdown/keys.h"

static struct pc_hit_job *job_of(struct pc_results *results)
{
    return (struct pc_hit_job *)results;
}

static void report_gap(struct pc_results *results, const char *reason)
{
    const struct pc_hit_job *job = job_of(results);
    /* One gap in an interval is enough, and a way may tell of one for each hit. */
    if (!(pc_series_marks_of(job->hits->table, job->quantity)->seen & PC_SEEN_GAP))
        pc_gap_report_everywhere(job->hits->collection, job->first_event,
                                 job->hits->interval_started_ns, reason);
}

/* A way that listens by itself may be ahead of the records that tell of new cgroups. */
static const struct pc_cgroup *find_cgroup(const struct pc_hit_job *job, uint64_t id)
{
    const struct pc_cgroup *cgroup = pc_cgroup_index_find(&job->hits->identity.cgroups, id);
    if (cgroup || job->from_rings)
        return cgroup;
    pc_hit_records_drain(job->hits);
    return pc_cgroup_index_find(&job->hits->identity.cgroups, id);
}

static bool covers(struct pc_results *results, uint64_t cgroup)
{
    return find_cgroup(job_of(results), cgroup) != NULL;
}

static bool find_series(const struct pc_hit_job *job, const struct pc_origin *origin,
                        struct pc_cell *cell)
{
    struct pc_series *series = pc_series_find(job->hits->table, origin, job->quantity, NULL);
    if (!series)
        return false;
    series->marks.seen |= PC_SEEN_COUNT;
    *cell = series->histograms ? (struct pc_cell){.histogram = &series->histograms->current}
                               : (struct pc_cell){.count = &series->count};
    return true;
}

/* A way that listens by itself knows only a task's ids, and its name where that is a key. It may be
 * ahead of the records that tell of new tasks. */
static struct pc_actor name_actor(struct pc_hits *hits, const struct pc_actor *heard)
{
    struct pc_actor actor = {.cpu = heard->cpu, .cgroup = heard->cgroup};
    if (heard->tid > 0 && !pc_identity_known_task(&hits->identity, heard->tid))
        pc_hit_records_drain(hits);
    pc_hit_actor(hits, pc_identity_task(&hits->identity, heard->pid, heard->tid), heard->tid,
                 &actor);
    if (hits->plan->per & PCOLLECT_PER_COMM)
        memcpy(actor.comm, heard->comm, sizeof(actor.comm));
    return actor;
}

static bool find(struct pc_results *results, const struct pc_actor *actor,
                 const struct pc_key_value *values, struct pc_cell *cell)
{
    const struct pc_hit_job *job = job_of(results);
    struct pc_hits *hits = job->hits;
    unsigned per = hits->plan->per;
    struct pc_actor named;
    if (pc_hit_job_is_paused(job)) /* a program was in the middle of this hit as the pause began */
        return false;
    if (job->borrows_names) {
        named = name_actor(hits, actor);
        actor = &named;
    }
    const struct pc_cgroup *cgroup =
        per & PCOLLECT_PER_CGROUP ? find_cgroup(job, actor->cgroup) : NULL;
    size_t more = cgroup ? cgroup->scope_count - 1 : 0;
    struct pcollect_key keys[PC_MOST_KEYS];
    char comm[PC_TASK_NAME_SIZE + 1] = "";
    memcpy(comm, actor->comm, sizeof(actor->comm));
    struct pc_origin origin = {.cpu = actor->cpu,
                               .thread = actor->tid,
                               .process = actor->pid,
                               .comm = per & PC_PER_TASK ? comm : NULL,
                               .cgroup = cgroup ? cgroup->scopes[0] : PC_UNKNOWN_NAME,
                               .pmu = job->first_event->source.pmu,
                               .by = keys};
    if (pc_keys_show(job->job.breakdown, values, hits->plan->context->sysfs.root, &hits->key_texts,
                     keys) < 0 ||
        PC_RESERVE(&hits->more_cells, more) < 0) {
        report_gap(results, "memory ran out");
        return false;
    }
    bool found = find_series(job, &origin, cell);
    for (size_t i = 0; found && i < more; i++) {
        origin.cgroup = cgroup->scopes[i + 1];
        found = find_series(job, &origin, &hits->more_cells.items[i]);
    }
    cell->more = hits->more_cells.items;
    cell->more_count = more;
    return found;
}

static bool identify(struct pc_results *results, pid_t tid, struct pc_actor *actor)
{
    struct pc_hits *hits = job_of(results)->hits;
    struct pc_identity *identity = &hits->identity;
    *actor = (struct pc_actor){0};
    if (!pc_plan_needs_owners(hits->plan))
        return true;
    struct pc_task *task = pc_identity_known_task(identity, tid);
    if (!task && !identity->picks_tasks)
        task = pc_identity_task(identity, pc_process_of(tid), tid);
    if (!pc_identity_in_target(identity, task))
        return false;
    pc_hit_actor(hits, task, tid, actor);
    return true;
}

static uint64_t cgroup_of(struct pc_results *results, pid_t tid)
{
    const struct pc_identity *identity = &job_of(results)->hits->identity;
    const struct pc_task *task = pc_identity_known_task(identity, tid);
    return pc_hierarchy_cgroup_of(&identity->cgroups.hierarchy, tid)
               ?: task ? task->facts.cgroup
                       : 0;
}

struct pc_results pc_hit_results(void)
{
    return (struct pc_results){.find = find,
                               .gap = report_gap,
                               .identify = identify,
                               .cgroup_of = cgroup_of,
                               .covers = covers};
}
