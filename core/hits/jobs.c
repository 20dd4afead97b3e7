/* A job for each breakdown, and the choice of its way. */
#include "core/hits/hits.h"
#include "core/hits/state.h"
#include "core/plan/breakdowns.h"
#include "lib/base/error.h"
#include "lib/base/namespaces.h"
#include "lib/breakdown/operand.h"

#include <stdlib.h>

static struct pc_job describe_job(const struct pc_plan *plan, const struct pc_breakdown *breakdown,
                                  size_t job_count)
{
    const struct pc_group_settings *settings = plan->settings;
    return (struct pc_job){
        .breakdown = breakdown,
        .target = pc_plan_follows_tasks(plan)            ? PC_JOB_TASKS
                  : settings->target == PC_TARGET_SYSTEM ? PC_JOB_SYSTEM
                                                         : PC_JOB_CGROUPS,
        .per = plan->per,
        .cpus = settings->cpus,
        .from_exec = settings->target == PC_TARGET_COMMAND,
        .insists = settings->aggregate != PC_AGGREGATE_AUTO,
        .job_count = job_count,
    };
}

static void init_job(struct pc_hits *hits, struct pc_hit_job *job,
                     const struct pc_event *first_event)
{
    const struct pc_breakdown *breakdown = first_event->quantity->breakdown;
    *job = (struct pc_hit_job){.results = pc_hit_results(),
                               .job = describe_job(hits->plan, breakdown, hits->jobs.count),
                               .hits = hits,
                               .quantity = first_event->quantity,
                               .first_event = first_event};
    job->job.results = &job->results;
    if (hits->plan->settings->packages)
        job->job.cpus = &hits->wanted_cpus;
    for (size_t i = 0; i < breakdown->tap_count; i++)
        job->needs_names |= pc_tap_reads(&breakdown->taps[i], PC_OPERAND_COMM);
}

/* Why the hits of the rings cannot give this job's results, or NULL. */
static const char *obstacle_to_rings(const struct pc_plan *plan, const struct pc_job *job)
{
    const struct pc_span *span = job->breakdown->span;
    if (span && span->subject == PC_SUBJECT_MATCHED && pc_plan_needs_owners(plan) &&
        !pc_in_first_pid_namespace())
        return "its tracepoints name threads by their ids outside this pid namespace; it can "
               "measure the whole system (-a), with no `per` of tasks or cgroups";
    return NULL;
}

static const char *obstacle_to_kernel(const struct pc_plan *plan)
{
    struct pc_hierarchy hierarchy;
    if (pc_plan_tells_cgroups_apart(plan) && pc_hierarchy_find(&hierarchy, plan, NULL) == 0 &&
        hierarchy.v1)
        return "perf events follow cgroup v1 here, and BPF programs know only v2";
    return NULL;
}

static int create_state(const struct pc_plan *plan, const struct pc_job *job, const char *name,
                        struct pc_plugin **plugin, void **state, struct pcollect_error *error)
{
    int result = pc_registry_find_way(plan->registry, name, plugin, error);
    if (result == -ENOENT)
        return pc_fail(error, -ENOTSUP, "the plugin ways/%s.so is not installed", name);
    if (result < 0)
        return result;
    const struct pcollect_way *way = (*plugin)->descriptor.way;
    if (strcmp(way->version, pcollect_version()) != 0)
        return pc_fail(error, -ENOTSUP, "the plugin ways/%s.so is from pcollect %s", name,
                       way->version);
    const char *obstacle = way->hit ? obstacle_to_rings(plan, job) : obstacle_to_kernel(plan);
    if (obstacle)
        return pc_fail(error, -ENOTSUP, "%s", obstacle);
    return pc_host_result(&(*plugin)->host, way->create(&(*plugin)->host.table, job, state), error);
}

bool pc_hits_suit_kernel(const struct pc_plan *plan, const struct pc_breakdown *breakdown,
                         size_t count)
{
    struct pc_job job = describe_job(plan, breakdown, count);
    struct pcollect_error error;
    struct pc_plugin *plugin;
    void *state = NULL;
    job.is_trial = true;
    /* A config that sizes the rings means them to be used. */
    if (plan->settings->ring_size ||
        create_state(plan, &job, "kernel", &plugin, &state, &error) < 0)
        return false;
    plugin->descriptor.way->destroy(state);
    return true;
}

static int try_way(struct pc_hit_job *job, const char *name, struct pcollect_error *error)
{
    struct pc_plugin *plugin;
    int result = create_state(job->hits->plan, &job->job, name, &plugin, &job->state, error);
    if (result < 0)
        return result;
    const struct pcollect_way *way = plugin->descriptor.way;
    job->plugin = plugin;
    job->way = way;
    job->from_rings = way->hit != NULL;
    job->borrows_names = !way->hit && job->job.per & (PCOLLECT_PER_THREAD | PCOLLECT_PER_PROCESS);
    job->hits->collection->findings->quantities[job->quantity->index].way = name;
    return 0;
}

static bool is_refusal(int code)
{
    return code == -ENOTSUP || code == -EACCES || code == -ENODEV;
}

static int choose_way(struct pc_hit_job *job, struct pcollect_error *error)
{
    struct pc_findings *findings = job->hits->collection->findings;
    enum pc_aggregate wanted = job->hits->plan->settings->aggregate;
    int result = try_way(job, wanted == PC_AGGREGATE_USER ? "user" : "kernel", error);
    if (wanted == PC_AGGREGATE_AUTO && is_refusal(result)) {
        if (!(findings->quantities[job->quantity->index].why_not_kernel =
                  pc_arena_strdup(&findings->arena, error->message)))
            return pc_no_memory(error);
        result = try_way(job, "user", error);
    }
    if (!is_refusal(result))
        return result;
    pc_fail(error, result == -EACCES ? result : -ENODEV,
            "its hits cannot be added up in %s, because %s",
            wanted == PC_AGGREGATE_KERNEL ? "the kernel (aggregate = kernel)" : "user space",
            error->message);
    return pc_findings_refuse(findings, job->first_event, error);
}

static bool starts_breakdown(const struct pc_event *event)
{
    return event->quantity->breakdown && event->tap == 0;
}

int pc_hit_jobs_create(struct pc_hits *hits, struct pcollect_error *error)
{
    const struct pc_plan *plan = hits->plan;
    const struct pc_placement *placement = &hits->collection->placement;
    for (size_t i = 0; i < plan->events.count; i++)
        hits->jobs.count += starts_breakdown(plan->events.items[i]);
    hits->jobs.items = calloc(hits->jobs.count + 1, sizeof(*hits->jobs.items));
    hits->job_of = PC_NEW(&hits->arena, struct pc_hit_job *, plan->quantities.count);
    if (!hits->jobs.items || !hits->job_of) {
        hits->jobs.count = 0;
        return pc_no_memory(error);
    }
    int result = 0;
    for (size_t i = 0, next = 0; result == 0 && i < plan->events.count; i++) {
        const struct pc_event *event = plan->events.items[i];
        if (!starts_breakdown(event))
            continue;
        struct pc_hit_job *job = hits->job_of[event->quantity->index] = &hits->jobs.items[next++];
        init_job(hits, job, event);
        /* What another machine's kernel can do is not known, so its plan has the rings' cost. */
        if (!plan->context->sysfs.live)
            job->from_rings = plan->settings->aggregate != PC_AGGREGATE_KERNEL;
        else if (!pc_is_refused(hits->collection->findings, event))
            result = choose_way(job, error);
    }
    for (size_t i = 0; result == 0 && i < placement->groups.count; i++) {
        struct pc_placed_group *placed = placement->groups.items[i];
        if (placed->planned->method == PC_METHOD_HITS)
            placed->stays_closed =
                !hits->job_of[placed->planned->events[0]->quantity->index]->from_rings;
    }
    return result;
}

void pc_hit_jobs_destroy(struct pc_hits *hits)
{
    for (size_t i = 0; i < hits->jobs.count; i++)
        if (hits->jobs.items[i].way)
            hits->jobs.items[i].way->destroy(hits->jobs.items[i].state);
    free(hits->jobs.items);
}
