#include "core/plan/constants.h"

#include "core/plan/placement.h"
#include "lib/base/error.h"
#include "lib/base/number.h"
#include "lib/base/tsc.h"
#include "lib/config/constants.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    CORES = PCOLLECT_PER_CORE | PCOLLECT_PER_DIE | PCOLLECT_PER_PACKAGE,
    DIES = PCOLLECT_PER_DIE | PCOLLECT_PER_PACKAGE,
    PLACE_KEYS = 5,
    LONGEST_PATH = 512
};

/* Where a CPU is, by two sets of `per` keys. */
struct address {
    int scope[PLACE_KEYS], unit[PLACE_KEYS];
};

struct census {
    size_t scopes, fewest, most; /* the last two are of the units in a scope */
};

static int locate(struct pc_topology *topology, int cpu, unsigned keys, int ids[PLACE_KEYS])
{
    static const struct {
        uint8_t key, level;
    } levels[] = {{PCOLLECT_PER_CORE, PC_LEVEL_CORE},
                  {PCOLLECT_PER_DIE, PC_LEVEL_DIE},
                  {PCOLLECT_PER_PACKAGE, PC_LEVEL_PACKAGE},
                  {PCOLLECT_PER_NODE, PC_LEVEL_NODE}};
    for (size_t i = 0; i < PC_COUNT(levels); i++)
        if ((keys & levels[i].key) && (ids[i] = pc_topology_id(topology, cpu, levels[i].level)) < 0)
            return ids[i];
    ids[PC_COUNT(levels)] = keys & PCOLLECT_PER_CPU ? cpu : 0;
    return 0;
}

static int compare_addresses(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct address));
}

static int take_census(const struct pc_plan *plan, const struct pc_cpuset *cpus,
                       unsigned scope_keys, unsigned unit_keys, struct census *census)
{
    struct pc_topology *topology = &plan->context->topology;
    struct address *all = calloc(pc_cpuset_count(cpus) + 1, sizeof(*all));
    size_t count = 0, units = 0;
    int result = all ? 0 : -ENOMEM;
    for (int cpu = -1; result == 0 && (cpu = pc_cpuset_next(cpus, cpu)) >= 0; count++)
        result = locate(topology, cpu, scope_keys, all[count].scope)
                     ?: locate(topology, cpu, unit_keys, all[count].unit);
    if (result == 0)
        qsort(all, count, sizeof(*all), compare_addresses);
    *census = (struct census){0};
    for (size_t i = 0; result == 0 && i < count; i++) {
        units += i == 0 || compare_addresses(&all[i], &all[i - 1]) != 0;
        if (i + 1 < count && memcmp(all[i].scope, all[i + 1].scope, sizeof(all->scope)) == 0)
            continue;
        census->fewest = census->scopes++ && census->fewest < units ? census->fewest : units;
        census->most = census->most > units ? census->most : units;
        units = 0;
    }
    free(all);
    return result;
}

int pc_count_place_scopes(const struct pc_plan *plan)
{
    struct pc_cpuset cpus;
    struct census census = {0};
    return pc_wanted_cpus(plan, &cpus)
               ?: take_census(plan, &cpus, plan->per, 0, &census) ?: (int)census.scopes;
}

int pc_cpus_of_kind(const struct pc_plan *plan, const char *pmu, struct pc_cpuset *cpus)
{
    char path[LONGEST_PATH];
    snprintf(path, sizeof(path), PC_PMU_DIRECTORY "/%s/cpus", pmu);
    return pc_topology_read_cpus(&plan->context->topology, path, cpus);
}

static int cpus_of(const struct pc_plan *plan, struct pc_extent extent, struct pc_cpuset *cpus)
{
    struct pc_cpuset kind;
    int result = pc_wanted_cpus(plan, cpus);
    if (!extent.of_scope)
        *cpus = plan->context->topology.online;
    if (result == 0 && extent.pmu && (result = pc_cpus_of_kind(plan, extent.pmu, &kind)) == 0)
        pc_cpuset_intersect(cpus, &kind);
    return result;
}

/* Each of these gives NAN for a constant that has no value here. */

static int count_units(const struct pc_plan *plan, struct pc_extent extent, unsigned keys,
                       double *value)
{
    struct pc_cpuset cpus;
    struct census census = {0};
    int result = cpus_of(plan, extent, &cpus)
                     ?: take_census(plan, &cpus, extent.of_scope ? plan->per : 0, keys, &census);
    *value = census.fewest == census.most ? (double)census.most : NAN;
    return result;
}

static int count_present(const struct pc_plan *plan, double *value)
{
    struct pc_cpuset cpus = {{0}};
    int result =
        pc_topology_read_cpus(&plan->context->topology, "devices/system/cpu/present", &cpus);
    *value = (double)pc_cpuset_count(&cpus);
    return result;
}

/* How many of the online CPUs share a core: at least, and at most. */
static int count_siblings(const struct pc_plan *plan, struct pc_extent extent,
                          struct census *census)
{
    struct pc_cpuset cpus;
    return cpus_of(plan, extent, &cpus)
               ?: take_census(plan, &cpus, CORES, PCOLLECT_PER_CPU, census);
}

static int has_siblings(const struct pc_plan *plan, struct pc_extent extent, double *value)
{
    struct census census = {0};
    int result = count_siblings(plan, (struct pc_extent){.pmu = extent.pmu}, &census);
    *value = census.most > 1;
    return result;
}

/* Whether each series holds all that its cores ran, on all of their threads. */
static int is_core_wide(const struct pc_plan *plan, struct pc_extent extent, double *value)
{
    struct census online = {0}, counted = {0};
    int result = count_siblings(plan, (struct pc_extent){extent.pmu, false}, &online)
                     ?: count_siblings(plan, (struct pc_extent){extent.pmu, true}, &counted);
    bool whole_cores = !plan->settings->cpus || counted.fewest >= online.most;
    *value = plan->settings->target == PC_TARGET_SYSTEM &&
             !(plan->per & ~(unsigned)(PC_PER_PLACE | PCOLLECT_PER_PMU)) &&
             (online.most < 2 || (whole_cores && !(plan->per & PCOLLECT_PER_CPU)));
    return result;
}

/* A file that is missing, or holds 0, leaves the value as it is. */
static int read_number(struct pc_sysfs *sysfs, const char *path, double *value)
{
    char text[32];
    uint64_t number;
    int result = pc_sysfs_read_text(sysfs, path, text, sizeof(text));
    if (result > 0 && pc_parse_u64(text, &number) == 0 && number)
        *value = (double)number;
    return result < 0 && result != -ENOENT ? result : 0;
}

struct slot_search {
    struct pc_sysfs *sysfs;
    const char *pmu;
    double *value;
};

static int read_slots(void *context, const char *pmu)
{
    const struct slot_search *search = context;
    char path[LONGEST_PATH];
    snprintf(path, sizeof(path), PC_PMU_DIRECTORY "/%s/caps/slots", pmu);
    bool wanted = !search->pmu || strcmp(search->pmu, pmu) == 0;
    return wanted ? read_number(search->sysfs, path, search->value) : 0;
}

static int find_tsc_rate(struct pc_context *context, double *value)
{
    int result = read_number(&context->sysfs, PC_TSC_RATE_FILE, value);
    if (isnan(*value) && context->sysfs.live &&
        (context->tsc_rate || (context->tsc_rate = pc_tsc_rate())))
        *value = (double)context->tsc_rate;
    return result;
}

/* Only root may read the table, but anyone can tell that it is there. */
static int has_persistent_memory(struct pc_sysfs *sysfs, double *value)
{
    int fd = pc_sysfs_open(sysfs, "firmware/acpi/tables/NFIT");
    if (fd >= 0)
        close(fd);
    *value = fd != -ENOENT;
    return fd >= 0 || fd == -ENOENT || fd == -EACCES ? 0 : fd;
}

static int work_out(const struct pc_plan *plan, enum pc_constant constant, struct pc_extent extent,
                    double *value)
{
    static const unsigned units[] = {PCOLLECT_PER_CPU, CORES, DIES, PCOLLECT_PER_PACKAGE};
    struct pc_sysfs *sysfs = &plan->context->sysfs;
    *value = NAN;
    switch (constant) {
    case PC_CONSTANT_CPUS_PRESENT:
        return count_present(plan, value);
    case PC_CONSTANT_SMT_ON:
        return has_siblings(plan, extent, value);
    case PC_CONSTANT_CORE_WIDE:
        return is_core_wide(plan, extent, value);
    case PC_CONSTANT_SLOTS:
        return pc_sysfs_list(sysfs, PC_PMU_DIRECTORY, read_slots,
                             &(struct slot_search){sysfs, extent.pmu, value});
    case PC_CONSTANT_TSC_RATE:
        return find_tsc_rate(plan->context, value);
    case PC_CONSTANT_HAS_PMEM:
        return has_persistent_memory(sysfs, value);
    default:
        return count_units(plan, extent, units[constant], value);
    }
}

int pc_plan_constant(const struct pc_plan *plan, const char *name, struct pc_extent extent,
                     double *value, struct pcollect_error *error)
{
    struct pc_suggestion suggestion = {.typed = name};
    enum pc_constant constant = pc_find_constant(&suggestion);
    if (constant == PC_CONSTANTS)
        return pc_fail(error, -EINVAL, "there is no constant #%.200s%s", name,
                       pc_suggestion_hint(&suggestion));
    int result = work_out(plan, constant, extent, value);
    if (result < 0)
        return pc_fail_topology(result, error);
    if (!isnan(*value))
        return 0;
    return pc_fail(error, -ENODEV, "#%s %s", name,
                   constant < PC_CONSTANT_CPUS_PRESENT
                       ? "is not the same in all of the group's scopes"
                       : "is not known for this machine");
}
