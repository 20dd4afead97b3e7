/* Whether this kernel, and our privileges, let a group be counted at switches. */
#include "core/kernel/calls.h"
#include "core/machine/permissions.h"
#include "core/switches/state.h"
#include "core/switches/switches.h"
#include "lib/base/error.h"

#include <sched.h>

static int try_cutter(const struct pc_plan *plan, struct pcollect_error *error)
{
    struct perf_event_attr attr = pc_switch_cutter_attr(pc_plan_tells_cgroups_apart(plan));
    struct pc_permissions permissions;
    int fd = pc_open_at(&attr, &(struct pc_site){.pid = -1, .cpu = sched_getcpu()}, -1);
    if (fd >= 0)
        pc_perf_close(fd);
    if (fd == -EINVAL)
        return pc_fail(error, -ENODEV,
                       "this kernel cannot tell a sample's cgroup, which takes Linux 5.7 and "
                       "CONFIG_CGROUP_PERF");
    if (fd != -EACCES && fd != -EPERM && fd != -ENOSYS)
        return 0; /* the real open will say what else is wrong */
    pc_permissions_read(&permissions, &plan->context->sysfs);
    return pc_permissions_explain(&permissions, PC_ACCESS_CPUS, 0, fd, error);
}

/* Without a cut at its exec, a command's first slice could not be told from ours. */
static int try_command(const struct pc_plan *plan, struct pcollect_error *error)
{
    struct pc_arena arena = {0};
    struct pc_trace_format format;
    int result = pc_cut_format(&plan->context->sysfs, PC_CUT_RENAME, &arena, &format);
    pc_arena_free(&arena);
    return result == 0 ? 0
                       : pc_fail(error, result == -EACCES ? result : -ENODEV,
                                 "counting a command by cgroup needs the tracepoint "
                                 "task:task_rename, which cannot be read");
}

int pc_switches_try(const struct pc_plan *plan, struct pcollect_error *error)
{
    if (!plan->context->sysfs.live)
        return 0;
    int result = try_cutter(plan, error);
    if (result == 0 && plan->settings->target == PC_TARGET_COMMAND)
        result = try_command(plan, error);
    if (result == 0 && pc_plan_tells_cgroups_apart(plan))
        result = pc_cgroup_index_try(plan, error);
    return result;
}
