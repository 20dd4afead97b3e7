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
    const struct pc_plan *plan;
    struct pc_site site;
    PC_VECTOR(int) fds;
};

static bool is_here(const struct pc_cpuset *cpus)
{
    return !cpus || pc_cpuset_has(cpus, sched_getcpu());
}

static bool may_watch_cpu(int cpu)
{
    int fd = pc_open_idle(&(struct pc_site){.pid = -1, .cpu = cpu}, -1);
    if (fd >= 0)
        pc_perf_close(fd);
    return fd >= 0;
}

/* On this thread, or for another kind of core on one of those, where that is allowed. */
static struct pc_site site_for_task(const struct pc_event *event)
{
    int cpu = is_here(event->pmu_cpus) ? sched_getcpu() : pc_cpuset_next(event->pmu_cpus, -1);
    if (!is_here(event->pmu_cpus) && may_watch_cpu(cpu))
        return (struct pc_site){.pid = -1, .cpu = cpu};
    return (struct pc_site){.pid = 0, .cpu = pc_event_needs_cpu(event) ? cpu : -1};
}

static int begin(struct trial *trial, const struct pc_plan *plan, const struct pc_event *event,
                 struct pcollect_error *error)
{
    struct pc_cpuset cpus;
    *trial = (struct trial){.plan = plan};
    if (pc_plan_follows_tasks(plan) && !(event->source.flags & PCOLLECT_EVENT_SHARED_UNIT)) {
        trial->site = site_for_task(event);
        /* Without this, Arm's driver leaves a disabled leader out when it checks a group. */
        trial->site.enable_on_exec = true;
        return 0;
    }
    int result = pc_wanted_cpus(plan, &cpus);
    if (result < 0)
        return pc_fail_system(error, result, "cannot read the online CPUs");
    if (event->pmu_cpus)
        pc_cpuset_intersect(&cpus, event->pmu_cpus);
    if (event->pmu_cpus && pc_cpuset_count(&cpus) == 0)
        cpus = *event->pmu_cpus;
    trial->site = (struct pc_site){.pid = -1, .cpu = pc_cpuset_next(&cpus, -1)};
    return 0;
}

static void end(struct trial *trial)
{
    while (trial->fds.count)
        pc_perf_close(trial->fds.items[--trial->fds.count]);
    free(trial->fds.items);
}

static int add(struct trial *trial, const struct pc_event *event, int leader,
               struct pcollect_error *error)
{
    if (PC_RESERVE(&trial->fds, trial->fds.count + 1) < 0)
        return pc_no_memory(error);
    struct pc_opening opening = {.plan = trial->plan,
                                 .event = event,
                                 .site = &trial->site,
                                 .leader = leader,
                                 .may_concede = true,
                                 .is_trial = true};
    int fd = pc_open_event(&opening, error);
    if (fd >= 0)
        trial->fds.items[trial->fds.count++] = fd;
    return fd;
}

static int opens(const struct pc_plan *plan, const struct pc_event *event,
                 struct pcollect_error *error)
{
    struct trial trial;
    if (!event->source.attr)
        return 0;
    int result = begin(&trial, plan, event, error) ?: add(&trial, event, -1, error);
    end(&trial);
    return result >= 0 || result == -ESRCH ? 0 : result;
}

/* The group's own pinned events will hold their counters throughout the run. */
static void hold_pinned(struct trial *trial, const struct pc_findings *findings,
                        const struct pc_event *leader)
{
    const struct pc_plan *plan = trial->plan;
    struct pcollect_error ignored;
    for (size_t i = 0; i < plan->events.count && !leader->attr.fields.pinned; i++) {
        const struct pc_event *event = plan->events.items[i];
        if (!event->attr.fields.pinned || pc_is_refused(findings, event) ||
            strcmp(event->source.pmu ?: "", leader->source.pmu ?: "") != 0)
            continue;
        int fd = add(trial, event, -1, &ignored);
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

/* On another CPU or kind of core, this thread could not run a group however small it was. */
static bool can_run(const struct trial *trial, const struct pc_event *event)
{
    const struct pc_site *site = &trial->site;
    return site->pid < 0 ||
           (site->cpu < 0 ? is_here(event->pmu_cpus) : site->cpu == sched_getcpu());
}

static int fits(const struct pc_findings *findings, const struct pc_event *const *events,
                size_t count, bool patient, struct pcollect_error *error)
{
    const struct pc_event *first = events[0];
    struct trial trial;
    int leader = -1, result = begin(&trial, findings->plan, first, error);
    if (result == 0)
        hold_pinned(&trial, findings, first);
    for (size_t i = 0; result >= 0 && i < count; i++) {
        result = add(&trial, events[i], leader, error);
        if (leader < 0 && result >= 0)
            leader = result;
        if (result != -EACCES && result != -ENODEV)
            continue;
        /* A software event takes no counter; the real open will say what is wrong with it. */
        result = events[i]->source.flags & PCOLLECT_EVENT_SOFTWARE
                     ? 0
                     : pc_fail(error, -ENOSPC,
                               "PMU %s takes %zu of them and refuses %s: it is short of counters, "
                               "only a leader can be pinned, or a precise event is on another PMU",
                               events[i]->source.pmu ?: "?", i, events[i]->quantity->planned.name);
    }
    if (result >= 0 && leader >= 0 && can_run(&trial, first)) {
        result = runs(leader, count, patient, error);
        if (result == -ENOSPC && !can_run(&trial, first)) /* the thread has moved meanwhile */
            result = 0;
    }
    end(&trial);
    return result >= 0 || result == -ESRCH ? 0 : result;
}

/* A dummy event can be called invalid for no other reason, unlike the user's. */
static bool inherits_values(void)
{
    struct perf_event_attr attr = pc_idle_attr();
    attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_READ;
    int fd = pc_open_at(&attr, &(struct pc_site){.cpu = -1, .inherit = true}, -1);
    if (fd >= 0)
        pc_perf_close(fd);
    return fd != -EINVAL;
}

const struct pc_prober pc_kernel_prober = {opens, fits, inherits_values, pc_event_needs_cpu};

static bool is_unopened(const struct pc_findings *findings, const struct pc_event *event,
                        enum pc_home home)
{
    return !pc_is_refused(findings, event) && !findings->events[event->index].proven &&
           pc_plan_group_of(findings->plan, event)->home == home;
}

const struct pc_event *pc_first_unopened_event(const struct pc_findings *findings,
                                               enum pc_home home)
{
    for (size_t i = 0; i < findings->plan->events.count; i++)
        if (is_unopened(findings, findings->plan->events.items[i], home))
            return findings->plan->events.items[i];
    return NULL;
}

int pc_try_unopened_events(struct pc_findings *findings, enum pc_home home,
                           struct pcollect_error *error)
{
    for (size_t i = 0; i < findings->plan->events.count; i++) {
        const struct pc_event *event = findings->plan->events.items[i];
        if (is_unopened(findings, event, home) && opens(findings->plan, event, error) < 0 &&
            pc_findings_refuse(findings, event, error) < 0)
            return error->code;
    }
    return 0;
}
