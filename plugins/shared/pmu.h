/*
 * The PMUs that sysfs describes. Each file is read when first needed, and then remembered.
 *
 * A lookup that fails for any reason but absence finds nothing and sets `error`, so a run of
 * lookups needs one pc_pmus_result at its end.
 */
#ifndef PLUGINS_SHARED_PMU_H
#define PLUGINS_SHARED_PMU_H

#include "lib/base/arena.h"
#include "lib/base/map.h"
#include "lib/base/suggest.h"
#include "lib/base/vector.h"
#include "plugins/shared/source.h"

#define PC_DEVICES "bus/event_source/devices"

struct pc_pmus {
    const struct pcollect_host *host;
    struct pc_arena arena;
    struct pc_map files, directories; /* by path */
    bool cores_known;
    struct pc_names cores;
    int error;
    const char *unreadable; /* the file that gave it, or NULL */
};

/* These two fit a source whose only state is a pc_pmus. */
int pc_pmus_create(const struct pcollect_host *host, void **state);
void pc_pmus_destroy(void *state);
void pc_pmus_free(struct pc_pmus *pmus);

/* `result`, unless a lookup has failed. */
int pc_pmus_result(const struct pc_pmus *pmus, int result);
/* Keeps the failure of a read, unless it only says that nothing is there. */
void pc_pmus_note_failure(struct pc_pmus *pmus, int result, const char *path);
void *pc_pmus_alloc(struct pc_pmus *pmus, size_t count, size_t size);

struct pc_names pc_pmus_all(struct pc_pmus *pmus);
/* Those that count the CPUs' own events: several on a hybrid machine, none in most guests. */
struct pc_names pc_pmus_cores(struct pc_pmus *pmus);
/* The PMU of that name or alias, else the boxes of that family or the matches of that glob. */
struct pc_names pc_pmus_match(struct pc_pmus *pmus, const char *pattern);

/* The text of a file in the PMU's directory, or NULL. */
const char *pc_pmu_file(struct pc_pmus *pmus, const char *pmu, const char *format, ...)
    PCOLLECT_PRINTF(3, 4);
struct pc_names pc_pmu_directory(struct pc_pmus *pmus, const char *pmu, const char *directory);

int pc_pmu_type(struct pc_pmus *pmus, const char *pmu, uint32_t *type);
bool pc_pmu_is_core(struct pc_pmus *pmus, const char *pmu);
bool pc_pmu_is_shared(struct pc_pmus *pmus, const char *pmu); /* it has a cpumask */
/* The CPUs on which it counts, or NULL for all. */
const char *pc_pmu_cpus(struct pc_pmus *pmus, const char *pmu);
/* The name that all boxes of its kind answer to: uncore_imc for uncore_imc_3. */
const char *pc_pmu_family(struct pc_pmus *pmus, const char *pmu);

/* False for the files that only qualify an event, such as NAME.scale. */
bool pc_is_event_file(const char *name);
/* The PMU's own spelling of an event's name, or NULL. */
const char *pc_pmu_find_event(struct pc_pmus *pmus, const char *pmu, const char *name);
void pc_pmu_suggest_event(struct pc_pmus *pmus, const char *pmu, struct pc_suggestion *suggestion);

/* Fails with -ENODEV, saying that there is no core PMU. */
int pc_fail_without_pmu(struct pc_pmus *pmus);

#endif
