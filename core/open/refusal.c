#include "core/open/refusal.h"

#include "core/kernel/calls.h"
#include "core/machine/permissions.h"
#include "lib/base/error.h"

#include <sched.h>
#include <sys/resource.h>

enum { OWN_DESCRIPTORS = 16 };

#define RAISE_THE_LIMIT "raise it with 'ulimit -n' or LimitNOFILE=, or watch fewer events or CPUs"

static unsigned long long descriptor_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) < 0 ? RLIM_INFINITY : limit.rlim_cur;
}

int pc_check_descriptors(size_t events, size_t others, struct pcollect_error *error)
{
    size_t needed = events + others + OWN_DESCRIPTORS;
    unsigned long long limit = descriptor_limit();
    if (needed <= limit)
        return 0;
    return pc_fail(error, -EMFILE,
                   "this run needs %zu file descriptors (%zu for its events), and the limit is "
                   "%llu; " RAISE_THE_LIMIT,
                   needed, events, limit);
}

/* True if the site takes no event at all, so that the fault is not the event's. */
static bool site_refuses(const struct pc_site *site, int code)
{
    int fd = pc_open_idle(site, -1);
    if (fd >= 0)
        pc_perf_close(fd);
    return fd == code;
}

static int explain_denial(const struct pc_plan *plan, const struct pc_site *site, bool user_only,
                          int code, struct pcollect_error *error)
{
    struct pc_permissions permissions;
    bool whole_cpu = site->pid < 0 || site->cgroup;
    enum pc_access access = whole_cpu ? PC_ACCESS_CPUS : PC_ACCESS_KERNEL;
    /* Where even user space is closed, opening that is the smallest step. */
    if (!whole_cpu && user_only)
        access = PC_ACCESS_USER;
    pc_permissions_read(&permissions, &plan->context->sysfs);
    return pc_permissions_explain(&permissions, access, whole_cpu ? 0 : site->pid, code, error);
}

/* One thing about an attr or its site that a PMU may object to. */
enum obstacle { PRECISION, STACKS, EXCLUSION, SAMPLING, COUNTING, TASK, OBSTACLES };

/* Takes the obstacle away, and returns what to say if that helps. NULL if it is not there. */
static const char *remove_obstacle(enum obstacle obstacle, const struct pc_opening *opening,
                                   struct perf_event_attr *attr, struct pc_site *site)
{
    const struct pc_event *event = opening->event;
    const uint64_t stacks = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    if (obstacle == PRECISION && attr->precise_ip) {
        attr->precise_ip = 0;
        return "its PMU cannot sample it this precisely, on this target and with these modifiers; "
               "use fewer p, or P";
    }
    if (obstacle == STACKS && (attr->sample_type & stacks)) {
        attr->sample_type &= ~stacks;
        return "its PMU cannot sample it with stacks";
    }
    if (obstacle == EXCLUSION && event->modifiers.flags) {
        attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 0;
        attr->exclude_idle = attr->exclude_guest = attr->exclude_host = 0;
        return "its PMU cannot leave out what its modifiers (u, k, h, G, H or I) say";
    }
    if (obstacle == SAMPLING && attr->sample_period) {
        attr->sample_period = attr->freq = attr->precise_ip = 0;
        attr->exclude_guest = event->attr.fields.exclude_guest;
        return "its PMU can count it, but cannot sample it with these settings";
    }
    if (obstacle == COUNTING && !attr->sample_period) {
        pc_shape_for_trial_samples(opening, attr);
        return "its PMU can sample it, but cannot count it; use 'record'";
    }
    if (obstacle == TASK && (site->pid >= 0 || site->cgroup)) {
        *site = (struct pc_site){.pid = -1, .cpu = site->cpu < 0 ? sched_getcpu() : site->cpu};
        return "its PMU cannot follow a task or a cgroup; measure whole CPUs with -a or -C";
    }
    return NULL;
}

/* Drivers give the same few codes for many causes, so the way to tell is to try without each. */
static const char *find_obstacle(const struct pc_opening *opening, const union pc_attr *tried,
                                 int code)
{
    if (!pc_event_is_hardware(opening->event) ||
        (code != -ENOENT && code != -EINVAL && code != -EOPNOTSUPP))
        return NULL;
    for (enum obstacle obstacle = PRECISION; obstacle < OBSTACLES; obstacle++) {
        union pc_attr attr = *tried;
        struct pc_site site = *opening->site;
        const char *reason = remove_obstacle(obstacle, opening, &attr.fields, &site);
        int fd = reason ? pc_open_at(&attr.fields, &site, opening->leader) : -1;
        if (fd >= 0) {
            pc_perf_close(fd);
            return reason;
        }
    }
    return NULL;
}

static const char *unsupported_because(const struct pc_event *event,
                                       const struct perf_event_attr *tried, int code)
{
    const struct pc_modifiers *modifiers = &event->modifiers;
    switch (code) {
    case -ENOENT:
    case -ENODEV:
    case -ENXIO:
        return "no PMU of this machine has this event";
    case -ENOSPC:
        return "the hardware has no free slot for it";
    case -EBUSY:
        return "another program has exclusive use of its PMU";
    case -E2BIG:
        return "it uses a field of perf_event_attr that this kernel does not have";
    case -EOPNOTSUPP:
    case -EINVAL:
        if (tried->sample_type)
            return "its PMU cannot sample it with these settings; it may only be able to count";
        if (modifiers->flags)
            return "the kernel rejects it or its modifiers, which not every PMU can honour";
        return "the kernel rejects this event's encoding, or cannot count it on this target";
    default:
        return NULL;
    }
}

/* People search for the code's name, which only glibc could give. */
static const char *name_of_refusal(int code)
{
    static const struct {
        int code;
        char name[sizeof("EOPNOTSUPP")];
    } names[] = {
        {EINVAL, "EINVAL"}, {EOPNOTSUPP, "EOPNOTSUPP"}, {ENOENT, "ENOENT"}, {ENODEV, "ENODEV"},
        {ENXIO, "ENXIO"},   {ENOSPC, "ENOSPC"},         {EBUSY, "EBUSY"},   {E2BIG, "E2BIG"}};
    for (size_t i = 0; i < PC_COUNT(names); i++)
        if (names[i].code == -code)
            return names[i].name;
    return strerror(-code);
}

int pc_explain_refusal(const struct pc_opening *opening, const union pc_attr *tried, int code,
                       struct pcollect_error *error)
{
    const struct pc_event *event = opening->event;
    const struct pc_site *site = opening->site;
    struct pc_plugin *plugin = event->plugin;
    /* A CPU that is leaving refuses events before sysfs shows it as offline. */
    if (code == -ESRCH || (code == -ENODEV && site->cpu >= 0 && site_refuses(site, code)))
        return pc_fail(error, -ESRCH, "its target has gone");
    if (code == -EMFILE)
        return pc_fail(error, code,
                       "the limit of %llu file descriptors is used up; " RAISE_THE_LIMIT,
                       descriptor_limit());
    if (site->cgroup && (code == -ENOENT || code == -EBADF) && site_refuses(site, code))
        return pc_fail(error, -ENOLINK, PC_NO_CGROUP_STATE);
    /* A follower's own rules explain more than any one obstacle. */
    const char *reason =
        event->source.flags & PCOLLECT_EVENT_FOLLOWS ? NULL : find_obstacle(opening, tried, code);
    if (!reason && plugin->source.explain) {
        int verdict = plugin->source.explain(plugin->state, &event->source, code);
        if (pc_host_result(&plugin->host, verdict, error) < 0)
            return error->code = verdict == -EACCES ? -EACCES : -ENODEV;
    }
    if (code == -EACCES || code == -EPERM || code == -ENOSYS)
        return explain_denial(opening->plan, site, tried->fields.exclude_kernel, code, error);
    reason = reason ?: unsupported_because(event, &tried->fields, code);
    if (!reason)
        return pc_fail_system(error, code, "cannot open it");
    return pc_fail(error, -ENODEV, "not supported: %s (%s)", reason, name_of_refusal(code));
}
