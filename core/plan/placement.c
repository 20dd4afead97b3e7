#include "core/plan/placement.h"

#include "lib/base/error.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static int fail_topology(int code, struct pcollect_error *error)
{
    return pc_fail_system(error, code, "cannot read the CPUs in devices/system/cpu under sysfs");
}

int pc_wanted_cpus(const struct pc_plan *plan, struct pc_cpuset *wanted)
{
    struct pc_topology *topology = &plan->context->topology;
    int result = pc_topology_load(topology);
    *wanted = topology->online;
    if (plan->settings->cpus)
        pc_cpuset_intersect(wanted, plan->settings->cpus);
    if (result < 0 || !plan->settings->packages)
        return result;
    PC_EACH_CPU (cpu, wanted) {
        int package = pc_topology_id(topology, cpu, PC_LEVEL_PACKAGE);
        if (package < 0)
            return package;
        if (!pc_cpuset_has(plan->settings->packages, package))
            pc_cpuset_remove(wanted, cpu);
    }
    return 0;
}

/* An empty result is an error; a fleet's config may well name more than one machine has. */
int pc_check_wanted_cpus(const struct pc_plan *plan, struct pcollect_error *error)
{
    const struct pc_group_settings *settings = plan->settings;
    struct pc_topology *topology = &plan->context->topology;
    struct pc_cpuset wanted, packages = {{0}};
    if (!settings->cpus && !settings->packages)
        return 0;
    int result = pc_wanted_cpus(plan, &wanted);
    if (result < 0)
        return fail_topology(result, error);
    struct pc_cpuset absent = settings->cpus ? *settings->cpus : wanted;
    pc_cpuset_subtract(&absent, &topology->online);
    struct pc_buffer text = {0};
    if (pc_cpuset_count(&wanted) == 0) {
        pc_buffer_text(&text, "it names no online CPU; this machine has CPUs ");
        pc_cpuset_format(&topology->online, &text);
        PC_EACH_CPU (cpu, &topology->online) {
            int package = pc_topology_id(topology, cpu, PC_LEVEL_PACKAGE);
            if (package >= 0 && package < PC_MAX_CPUS)
                pc_cpuset_add(&packages, package);
        }
        pc_buffer_text(&text, " and packages ");
        pc_cpuset_format(&packages, &text);
        result = pc_fail(error, -ENODEV, "%s: group %s: %s", settings->origin, settings->name,
                         pc_buffer_string(&text) ?: "it names no online CPU");
    } else if (pc_cpuset_count(&absent)) {
        pc_cpuset_format(&absent, &text);
        pc_log(plan->context, PCOLLECT_LOG_WARNING,
               "group %s: CPUs %s are not online; each is counted once it is", settings->name,
               pc_buffer_string(&text) ?: "that it names");
    }
    pc_buffer_free(&text);
    return result;
}

void pc_plan_reread_pmu_cpus(struct pc_plan *plan)
{
    for (size_t i = 0; i < plan->counters.count; i++) {
        struct pc_counter *counter = plan->counters.items[i];
        const struct pcollect_event *source = &counter->source;
        struct pc_cpuset cpus;
        char path[PATH_MAX];
        if (!(source->flags & PCOLLECT_EVENT_PMU_CPUS) || !source->pmu || !counter->cpus)
            continue;
        snprintf(path, sizeof(path), "bus/event_source/devices/%s/%s", source->pmu,
                 source->flags & PCOLLECT_EVENT_SHARED_UNIT ? "cpumask" : "cpus");
        if (pc_topology_read_cpus(&plan->context->topology, path, &cpus) == 0)
            *counter->cpus = cpus;
    }
}

int pc_cpu_closeness(struct pc_topology *topology, int a, int b)
{
    static const enum pc_level outside_in[] = {PC_LEVEL_PACKAGE, PC_LEVEL_DIE, PC_LEVEL_CACHE,
                                               PC_LEVEL_CORE};
    int shared = 0;
    for (; shared < (int)PC_COUNT(outside_in); shared++) {
        int of_a = pc_topology_id(topology, a, outside_in[shared]);
        int of_b = pc_topology_id(topology, b, outside_in[shared]);
        if (of_a < 0 || of_b < 0)
            return of_a < 0 ? of_a : of_b;
        if (of_a != of_b)
            break;
    }
    return shared + (a == b);
}

/* A cpumask has one CPU for each unit, so the unit that serves a CPU is that of the closest. */
static int choose_units(struct pc_topology *topology, const struct pc_cpuset *cpumask,
                        const struct pc_cpuset *wanted, struct pc_cpuset *sites)
{
    *sites = (struct pc_cpuset){{0}};
    PC_EACH_CPU (cpu, wanted) {
        struct pc_cpuset closest = {{0}};
        int best = 0;
        PC_EACH_CPU (unit, cpumask) {
            int shared = pc_cpu_closeness(topology, cpu, unit);
            if (shared < 0)
                return shared;
            if (shared > best)
                closest = (struct pc_cpuset){{0}};
            if (shared >= best) {
                pc_cpuset_add(&closest, unit);
                best = shared;
            }
        }
        pc_cpuset_unite(sites, &closest);
    }
    return 0;
}

/* Keeps the CPU that a package had before, so that a change elsewhere does not count it twice. */
static int keep_one_per_package(struct pc_topology *topology, struct pc_cpuset *sites,
                                const struct pc_cpuset *earlier)
{
    struct pc_cpuset seen = {{0}}, kept = {{0}};
    const struct pc_cpuset *in_turn[] = {earlier, sites};
    for (size_t i = 0; i < PC_COUNT(in_turn); i++) {
        PC_EACH_CPU (cpu, in_turn[i]) {
            int package = pc_topology_id(topology, cpu, PC_LEVEL_PACKAGE);
            if (package < 0)
                return package;
            if (!pc_cpuset_has(&seen, package % PC_MAX_CPUS))
                pc_cpuset_add(&kept, cpu);
            pc_cpuset_add(&seen, package % PC_MAX_CPUS);
        }
    }
    *sites = kept;
    return 0;
}

/* Sysfs forgets an offline CPU's package, and that is when its unit's next reader is sought. */
static int remember_packages(struct pc_topology *topology, const struct pc_cpuset *cpus)
{
    PC_EACH_CPU (cpu, cpus) {
        int package = pc_topology_id(topology, cpu, PC_LEVEL_PACKAGE);
        if (package < 0)
            return package;
    }
    return 0;
}

static int place(struct pc_plan *plan, struct pc_batch *batch, const struct pc_cpuset *wanted)
{
    struct pc_topology *topology = &plan->context->topology;
    struct pc_cpuset earlier = batch->sites;
    int result = 0;
    if (batch->cpus && (batch->flags & PCOLLECT_EVENT_SHARED_UNIT)) {
        batch->sites = *batch->cpus;
        if (plan->settings->cpus || plan->settings->packages)
            result = choose_units(topology, batch->cpus, wanted, &batch->sites);
        else if (plan->context->sysfs.live)
            result = remember_packages(topology, batch->cpus);
    } else {
        batch->sites = *wanted;
        if (batch->cpus)
            pc_cpuset_intersect(&batch->sites, batch->cpus);
    }
    pc_cpuset_intersect(&earlier, &batch->sites);
    if (result == 0 && (batch->flags & PCOLLECT_EVENT_PER_PACKAGE))
        result = keep_one_per_package(topology, &batch->sites, &earlier);
    return result;
}

static bool splits_by_place(const struct pc_group_settings *settings)
{
    return settings->sampling || settings->cpus || settings->packages ||
           (settings->per & PC_PER_PLACE);
}

/* Pools if each of its events has a counter for every kind of core, and nothing tells them apart.
 */
static int mark_pooled(struct pc_plan *plan)
{
    struct pc_topology *topology = &plan->context->topology;
    int result = pc_topology_load(topology);
    size_t *covered = calloc(plan->events.count, sizeof(*covered));
    if (result < 0 || !covered) {
        free(covered);
        return result ?: -ENOMEM;
    }
    for (size_t i = 0; i < plan->counters.count; i++) {
        const struct pc_counter *counter = plan->counters.items[i];
        struct pc_cpuset cpus = topology->online;
        if (counter->cpus)
            pc_cpuset_intersect(&cpus, counter->cpus);
        if (!counter->refused)
            covered[counter->event->index] += pc_cpuset_count(&cpus);
    }
    bool whole = true;
    for (size_t i = 0; i < plan->counters.count; i++) {
        const struct pc_counter *counter = plan->counters.items[i];
        if (counter->cpus && !counter->refused)
            whole &= covered[counter->event->index] == pc_cpuset_count(&topology->online);
    }
    for (size_t i = 0; i < plan->batches.count; i++)
        plan->batches.items[i].pooled = whole && plan->batches.items[i].cpus;
    free(covered);
    return 0;
}

static bool has_kinds_of_core(const struct pc_plan *plan)
{
    for (size_t i = 0; i < plan->batches.count; i++)
        if (plan->batches.items[i].cpus && !plan->batches.items[i].per_cpu)
            return true;
    return false;
}

static void choose_home(const struct pc_plan *plan, struct pc_batch *batch)
{
    if (batch->count && !batch->counters[0]->source.attr) {
        batch->home = PC_HOME_MACHINE;
        batch->per_cpu = batch->cpus != NULL;
    } else if ((batch->flags & PCOLLECT_EVENT_NO_INHERIT) &&
               plan->settings->target == PC_TARGET_COMMAND) {
        batch->home = PC_HOME_COMMAND_CGROUP;
        batch->per_cpu = true;
    } else {
        batch->per_cpu |= !pc_plan_follows_tasks(plan) || splits_by_place(plan->settings);
    }
}

int pc_plan_sites(struct pc_plan *plan, struct pcollect_error *error)
{
    struct pc_cpuset wanted;
    bool wanted_known = false;
    int result = 0;
    for (size_t i = 0; i < plan->batches.count; i++)
        choose_home(plan, &plan->batches.items[i]);
    if (!plan->placed && has_kinds_of_core(plan) && !(plan->settings->per & PCOLLECT_PER_PMU))
        result = mark_pooled(plan);
    plan->placed = true;
    for (size_t i = 0; result == 0 && i < plan->batches.count; i++) {
        struct pc_batch *batch = &plan->batches.items[i];
        batch->pooled &= !batch->per_cpu;
        batch->per_cpu |= batch->cpus && !batch->pooled;
        if (!batch->per_cpu)
            continue;
        if (!wanted_known)
            result = pc_wanted_cpus(plan, &wanted);
        wanted_known = true;
        if (result == 0)
            result = place(plan, batch, &wanted);
    }
    return result < 0 ? fail_topology(result, error) : 0;
}

bool pc_batch_needs_reference(const struct pc_plan *plan, const struct pc_batch *batch)
{
    bool inherited = plan->settings->target != PC_TARGET_THREADS;
    return (batch->per_cpu || (inherited && pc_batch_is_pinned(batch))) &&
           batch->home == PC_HOME_TARGET && pc_plan_follows_tasks(plan) &&
           !(batch->flags & PCOLLECT_EVENT_SOFTWARE) && !plan->settings->sampling;
}
