#include "core/open/trial.h"

#include "core/kernel/calls.h"
#include "core/machine/permissions.h"
#include "core/open/event.h"
#include "core/plan/placement.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <sched.h>
#include <stdlib.h>

/* The kernel rotates a PMU's groups every 1 to 10 ms. */
#define PATIENCE_NS (250 * PC_MILLISECOND)

struct trial {
    struct pc_plan *plan;
    struct pc_site site;
    PC_VECTOR(int) fds;
};

static int begin(struct trial *trial, struct pc_plan *plan, const struct pc_counter *counter,
                 struct pcollect_error *error)
{
    struct pc_cpuset cpus;
    *trial = (struct trial){.plan = plan, .site = {.pid = 0, .cpu = -1}};
    if (pc_plan_follows_tasks(plan) && !(counter->source.flags & PCOLLECT_EVENT_SHARED_UNIT))
        return 0;
    int result = pc_wanted_cpus(plan, &cpus);
    if (result < 0)
        return pc_fail_system(error, result, "cannot read the online CPUs");
    if (counter->cpus)
        pc_cpuset_intersect(&cpus, counter->cpus);
    if (counter->cpus && pc_cpuset_count(&cpus) == 0)
        cpus = *counter->cpus;
    trial->site = (struct pc_site){.pid = -1, .cpu = pc_cpuset_next(&cpus, -1)};
    return 0;
}

static void end(struct trial *trial)
{
    while (trial->fds.count)
        pc_perf_close(trial->fds.items[--trial->fds.count]);
    free(trial->fds.items);
}

static int add(struct trial *trial, struct pc_counter *counter, int leader,
               struct pcollect_error *error)
{
    if (PC_RESERVE(&trial->fds, trial->fds.count + 1) < 0)
        return pc_no_memory(error);
    bool proven = counter->proven;
    int fd = pc_open_counter(trial->plan, NULL, counter, &trial->site, leader, error);
    if (fd >= 0)
        trial->fds.items[trial->fds.count++] = fd;
    /* The real target, or sampling, may yet refuse it. */
    counter->proven = proven;
    return fd;
}

static int opens(struct pc_plan *plan, struct pc_counter *counter, struct pcollect_error *error)
{
    struct trial trial;
    if (!counter->source.attr)
        return 0;
    int result = begin(&trial, plan, counter, error) ?: add(&trial, counter, -1, error);
    end(&trial);
    return result >= 0 || result == -ESRCH ? 0 : result;
}

/* The group's own pinned events will hold their counters throughout the run. */
static void hold_pinned(struct trial *trial, const struct pc_counter *leader)
{
    const struct pc_plan *plan = trial->plan;
    struct pcollect_error ignored;
    for (size_t i = 0; i < plan->counters.count && !leader->attr.fields.pinned; i++) {
        struct pc_counter *counter = plan->counters.items[i];
        if (!counter->attr.fields.pinned || counter->refused ||
            strcmp(counter->source.pmu ?: "", leader->source.pmu ?: "") != 0)
            continue;
        int fd = add(trial, counter, -1, &ignored);
        if (fd >= 0)
            pc_perf_ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    }
}

const char *pc_counter_holders(void)
{
    return pc_nmi_watchdog_enabled() ? "the NMI watchdog (sysctl kernel.nmi_watchdog) or a pinned "
                                       "event holds some of them"
                                     : "pinned events hold some of them";
}

/* Opening proves little: drivers check a group loosely, and as if all counters were free. */
static int runs(int leader, size_t count, bool patient, struct pcollect_error *error)
{
    size_t size = sizeof(struct pc_group_read) + count * sizeof(uint64_t);
    struct pc_group_read *read = calloc(1, size);
    if (!read)
        return pc_no_memory(error);
    uint64_t deadline = pc_clock_ns(CLOCK_MONOTONIC) + (patient ? PATIENCE_NS : 0);
    pc_perf_ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
    while (pc_perf_read(leader, read, size) > 0 && !read->running_ns &&
           (!read->enabled_ns || patient) &&
           pc_clock_ns(CLOCK_MONOTONIC) < deadline + PC_MILLISECOND)
        continue;
    bool ran = read->running_ns > 0;
    free(read);
    return ran ? 0
               : pc_fail(error, -ENOSPC,
                         "the kernel takes them but never runs them, because the PMU has too few "
                         "counters or %s",
                         pc_counter_holders());
}

static int fits(struct pc_plan *plan, struct pc_counter *const *counters, size_t count,
                bool patient, struct pcollect_error *error)
{
    const struct pc_counter *first = counters[0];
    struct trial trial;
    int leader = -1, result = begin(&trial, plan, first, error);
    if (result == 0)
        hold_pinned(&trial, first);
    for (size_t i = 0; result >= 0 && i < count; i++) {
        result = add(&trial, counters[i], leader, error);
        if (leader < 0 && result >= 0)
            leader = result;
        if (result != -EACCES && result != -ENODEV)
            continue;
        /* A software event takes no counter; the real open will say what is wrong with it. */
        result = counters[i]->source.flags & PCOLLECT_EVENT_SOFTWARE
                     ? 0
                     : pc_fail(error, -ENOSPC,
                               "PMU %s takes %zu of them and refuses %s, for want of counters or "
                               "because only a leader can be pinned",
                               counters[i]->source.pmu ?: "?", i, counters[i]->event->key);
    }
    /* On another kind of core, this thread could not run the group however small it was. */
    bool can_run_here =
        trial.site.cpu >= 0 || !first->cpus || pc_cpuset_has(first->cpus, sched_getcpu());
    if (result >= 0 && leader >= 0 && can_run_here)
        result = runs(leader, count, patient, error);
    end(&trial);
    return result >= 0 || result == -ESRCH ? 0 : result;
}

const struct pc_prober pc_kernel_prober = {opens, fits};
