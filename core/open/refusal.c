#include "core/open/refusal.h"

#include "core/kernel/calls.h"
#include "core/machine/permissions.h"
#include "lib/base/error.h"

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
        if (modifiers->precise && tried->sample_type)
            return "its PMU cannot sample it this precisely; use fewer p, or P";
        if (tried->sample_type)
            return "its PMU cannot sample it with these settings; it may only be able to count";
        if (modifiers->flags)
            return "the kernel rejects it or its modifiers, which not every PMU can honour";
        return "the kernel rejects this event's encoding, or cannot count it on this target";
    default:
        return NULL;
    }
}

int pc_explain_refusal(const struct pc_opening *opening, const struct perf_event_attr *tried,
                       int code, struct pcollect_error *error)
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
    if (plugin->source.explain) {
        int verdict = plugin->source.explain(plugin->state, &event->source, code);
        if (pc_host_result(&plugin->host, verdict, error) < 0)
            return error->code = verdict == -EACCES ? -EACCES : -ENODEV;
    }
    if (code == -EACCES || code == -EPERM || code == -ENOSYS)
        return explain_denial(opening->plan, site, tried->exclude_kernel, code, error);
    const char *reason = unsupported_because(event, tried, code);
    if (!reason)
        return pc_fail_system(error, code, "cannot open it");
    return pc_fail(error, -ENODEV, "not supported: %s (%s)", reason, strerrorname_np(-code));
}
