#include "plugins/pfm/library.h"

#include "lib/base/ascii.h"

#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* The installed library may know more units than its header did. */
enum { UNIT_IDS = 2 * PFM_PMU_MAX, LONGEST_NAME = 512 };

/* Once it is set up, libpfm4 only reads its state. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned users;
static bool started_here; /* and not by the host, which may use the library too */

static bool find_unit(int id, pfm_pmu_info_t *unit)
{
    *unit = (pfm_pmu_info_t){.size = sizeof(*unit)};
    return pfm_get_pmu_info((pfm_pmu_t)id, unit) == PFM_SUCCESS && unit->is_present &&
           unit->type != PFM_PMU_TYPE_OS_GENERIC; /* the other sources have those */
}

bool pc_pfm_acquire(void)
{
    pthread_mutex_lock(&lock);
    if (!users)
        started_here = pfm_find_event("") == PFM_ERR_NOINIT;
    bool ready = pfm_initialize() == PFM_SUCCESS;
    users += ready;
    pthread_mutex_unlock(&lock);
    return ready;
}

void pc_pfm_release(void)
{
    pthread_mutex_lock(&lock);
    if (--users == 0 && started_here)
        pfm_terminate();
    pthread_mutex_unlock(&lock);
}

static int encode(const char *name, struct pc_pfm_code *code)
{
    struct perf_event_attr attr = {.size = sizeof(attr)};
    pfm_perf_encode_arg_t argument = {.size = sizeof(argument), .attr = &attr};
    int result = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH, PFM_OS_PERF_EVENT,
                                           &argument);
    *code = (struct pc_pfm_code){attr.type, attr.config, attr.config1, attr.config2,
                                 attr.exclude_user != attr.exclude_kernel};
    return result;
}

/* Asked for a bare name, libpfm4 would give only the first of a family of boxes or kinds of core.
 */
int pc_pfm_encode(const char *name, int (*visit)(void *context, struct pc_pfm_code code),
                  void *context, const char **problem)
{
    const char *event = strstr(name, "::");
    pfm_pmu_info_t unit;
    int result = 0;
    for (int id = 0; result == 0 && id < UNIT_IDS; id++) {
        if (!find_unit(id, &unit))
            continue;
        char full[LONGEST_NAME];
        int length = snprintf(full, sizeof(full), "%s::%s", unit.name, event ? event + 2 : name);
        if (length >= LONGEST_NAME || (event && !pc_same_word(full, name)))
            continue;
        struct pc_pfm_code code;
        int status = encode(full, &code);
        if (status == PFM_SUCCESS)
            result = visit(context, code);
        else if (status != PFM_ERR_NOTFOUND)
            *problem = pfm_strerror(status);
    }
    return result;
}

static int visit_event(int index, int (*visit)(void *, const char *, const char *), void *context)
{
    pfm_event_info_t event = {.size = sizeof(event)};
    if (pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
        return 0;
    int result = visit(context, event.name, event.desc);
    for (int i = 0; result == 0 && i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof(mask)};
        char name[LONGEST_NAME];
        if (pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        /* With a colon, a mask such as S or I would be taken for a modifier. */
        snprintf(name, sizeof(name), "%s.%s", event.name, mask.name);
        result = visit(context, name, mask.desc);
    }
    return result;
}

int pc_pfm_each(int (*visit)(void *context, const char *name, const char *description),
                void *context)
{
    pfm_pmu_info_t unit;
    int result = 0;
    for (int id = 0; result == 0 && id < UNIT_IDS; id++)
        for (int index = find_unit(id, &unit) ? unit.first_event : -1; result == 0 && index != -1;
             index = pfm_get_event_next(index))
            result = visit_event(index, visit, context);
    return result;
}
