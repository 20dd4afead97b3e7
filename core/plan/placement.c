#include "core/plan/placement.h"

#include "core/plan/kernel_groups.h"
#include "lib/base/error.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

int pc_fail_topology(int code, struct pcollect_error *error)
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

void pc_standby_cpus(const struct pc_plan *plan, struct pc_cpuset *standby)
{
    struct pc_topology *topology = &plan->context->topology;
    char smt[32];
    *standby = (struct pc_cpuset){{0}};
    if (!plan->needs.takes_records || !pc_plan_follows_tasks(plan) || !plan->context->sysfs.live)
        return;
    *standby = *pc_topology_present(topology);
    pc_cpuset_subtract(standby, &topology->online);
    /* With SMT off, half of all CPUs stay offline, and their events would only slow each fork. */
    if (pc_cpuset_count(standby) &&
        pc_sysfs_read_text(topology->sysfs, "devices/system/cpu/smt/control", smt, sizeof smt) >
            0 &&
        strstr(smt, "off"))
        *standby = (struct pc_cpuset){{0}};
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
        return pc_fail_topology(result, error);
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
                        const struct pc_cpuset *wanted, struct pc_cpuset *cpus)
{
    *cpus = (struct pc_cpuset){{0}};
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
        pc_cpuset_unite(cpus, &closest);
    }
    return 0;
}

/* Keeps the CPU that a package had before, so that a change elsewhere does not count it twice. */
static int keep_one_per_package(struct pc_topology *topology, struct pc_cpuset *cpus,
                                const struct pc_cpuset *earlier)
{
    struct pc_cpuset seen = {{0}}, kept = {{0}};
    const struct pc_cpuset *in_turn[] = {earlier, cpus};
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
    *cpus = kept;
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

/* A PMU lists only CPUs that are online, and picks another when one leaves. */
static void reread_pmu_cpus(struct pc_topology *topology, const struct pcollect_event *source,
                            struct pc_cpuset *cpus)
{
    struct pc_cpuset listed;
    char path[PATH_MAX];
    if (!(source->flags & PCOLLECT_EVENT_PMU_CPUS) || !source->pmu)
        return;
    snprintf(path, sizeof(path), PC_PMU_DIRECTORY "/%s/%s", source->pmu,
             source->flags & PCOLLECT_EVENT_SHARED_UNIT ? "cpumask" : "cpus");
    if (pc_topology_read_cpus(topology, path, &listed) == 0)
        *cpus = listed;
}

/* A span that ends on a wanted CPU may have started on any. */
static bool is_on_every_cpu(const struct pc_kernel_group *planned)
{
    const struct pc_breakdown *breakdown = planned->events[0]->quantity->breakdown;
    return breakdown && breakdown->span;
}

/* Sysfs does not know an offline CPU's package, and a driver may not know its PMU. */
static void add_standby_cpus(const struct pc_plan *plan, struct pc_placed_group *placed)
{
    const struct pc_kernel_group *planned = placed->planned;
    struct pc_cpuset standby;
    if (planned->home != PC_HOME_TARGET || planned->pmu_cpus || plan->settings->packages ||
        !(planned->flags & PCOLLECT_EVENT_SOFTWARE))
        return;
    pc_standby_cpus(plan, &standby);
    if (plan->settings->cpus && !is_on_every_cpu(planned))
        pc_cpuset_intersect(&standby, plan->settings->cpus);
    pc_cpuset_unite(&placed->cpus, &standby);
}

static int place(const struct pc_plan *plan, struct pc_placed_group *placed,
                 const struct pc_cpuset *wanted, bool cpus_changed)
{
    const struct pc_kernel_group *planned = placed->planned;
    struct pc_topology *topology = &plan->context->topology;
    if (is_on_every_cpu(planned))
        wanted = &topology->online;
    struct pc_cpuset earlier = placed->cpus,
                     pmu_cpus = planned->pmu_cpus ? *planned->pmu_cpus : *wanted;
    int result = 0;
    if (planned->pmu_cpus && cpus_changed)
        reread_pmu_cpus(topology, &planned->events[0]->source, &pmu_cpus);
    placed->cpus = pmu_cpus;
    if (!planned->pmu_cpus || !(planned->flags & PCOLLECT_EVENT_SHARED_UNIT))
        pc_cpuset_intersect(&placed->cpus, wanted);
    else if (plan->settings->cpus || plan->settings->packages)
        result = choose_units(topology, &pmu_cpus, wanted, &placed->cpus);
    else if (plan->context->sysfs.live)
        result = remember_packages(topology, &pmu_cpus);
    add_standby_cpus(plan, placed);
    pc_cpuset_intersect(&earlier, &placed->cpus);
    if (result == 0 && (planned->flags & PCOLLECT_EVENT_PER_PACKAGE))
        result = keep_one_per_package(topology, &placed->cpus, &earlier);
    return result;
}

static int place_all(struct pc_placement *placement, bool cpus_changed,
                     struct pcollect_error *error)
{
    struct pc_cpuset wanted;
    bool wanted_known = false;
    int result = 0;
    for (size_t i = 0; result == 0 && i < placement->groups.count; i++) {
        if (!placement->groups.items[i]->planned->per_cpu)
            continue;
        if (!wanted_known)
            result = pc_wanted_cpus(placement->plan, &wanted);
        wanted_known = true;
        if (result == 0)
            result = place(placement->plan, placement->groups.items[i], &wanted, cpus_changed);
    }
    return result < 0 ? pc_fail_topology(result, error) : 0;
}

int pc_placement_init(struct pc_placement *placement, const struct pc_plan *plan,
                      struct pcollect_error *error)
{
    size_t count = plan->kernel_groups.count;
    *placement = (struct pc_placement){.plan = plan};
    struct pc_placed_group *groups = PC_NEW(&placement->arena, struct pc_placed_group, count);
    if (!groups || PC_RESERVE(&placement->groups, count) < 0)
        return pc_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        groups[i].planned = &plan->kernel_groups.items[i];
        placement->groups.items[placement->groups.count++] = &groups[i];
    }
    return place_all(placement, false, error);
}

void pc_placement_free(struct pc_placement *placement)
{
    free(placement->groups.items);
    pc_arena_free(&placement->arena);
}

int pc_placement_follow_cpus(struct pc_placement *placement, struct pcollect_error *error)
{
    return place_all(placement, true, error);
}

int pc_placement_split(struct pc_placement *placement, const struct pc_placed_group *whole)
{
    size_t count = whole->planned->count, kept = 0;
    struct pc_kernel_group *singles = PC_NEW(&placement->arena, struct pc_kernel_group, count);
    struct pc_placed_group *placed = PC_NEW(&placement->arena, struct pc_placed_group, count);
    if (!singles || !placed || PC_RESERVE(&placement->groups, placement->groups.count + count) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < placement->groups.count; i++)
        if (placement->groups.items[i] != whole)
            placement->groups.items[kept++] = placement->groups.items[i];
    for (size_t i = 0; i < count; i++) {
        singles[i] = pc_kernel_group_of(&whole->planned->events[i], 1);
        singles[i].method = whole->planned->method;
        singles[i].home = whole->planned->home;
        singles[i].per_cpu = whole->planned->per_cpu;
        placed[i] = (struct pc_placed_group){&singles[i], .cpus = whole->cpus};
        placement->groups.items[kept++] = &placed[i];
    }
    placement->groups.count = kept;
    return 0;
}
