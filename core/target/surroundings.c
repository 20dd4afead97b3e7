#include "core/target/surroundings.h"

#include "core/machine/permissions.h"
#include "core/target/hierarchy.h"
#include "lib/base/namespaces.h"

#include <stdio.h>
#include <unistd.h>

static void check_processes(const struct pc_plan *plan)
{
    if (!pc_in_first_pid_namespace()) {
        pc_log(plan->context, PCOLLECT_LOG_WARNING,
               "group %s: the tasks outside this pid namespace all go by the name " PC_OUTSIDE_NAME
               "; " PC_SHARE_PIDS,
               plan->settings->name);
        return;
    }
    /* Other users know that they cannot look at root's processes. */
    if (!plan->needs.takes_records || geteuid() != 0)
        return;
    struct pc_permissions permissions;
    pc_permissions_read(&permissions, &plan->context->sysfs);
    if (!permissions.ptrace)
        pc_log(plan->context, PCOLLECT_LOG_WARNING,
               "group %s: the code of most processes that are running already cannot be named, "
               "since root lacks CAP_SYS_PTRACE here; add it (Docker: --cap-add SYS_PTRACE; "
               "Kubernetes: securityContext.capabilities.add)",
               plan->settings->name);
}

static bool has_pods(const struct pc_hierarchy *hierarchy)
{
    static const char *const tops[] = {"kubepods", "kubepods.slice", "kubelet/kubepods",
                                       "kubelet.slice"};
    for (size_t i = 0; i < PC_COUNT(tops); i++) {
        char path[PATH_MAX + 32];
        snprintf(path, sizeof(path), "%s/%s", hierarchy->root, tops[i]);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

/* From here on the kubelet's links are also watched, so that none comes and goes unseen. */
static void check_pod_names(const struct pc_plan *plan)
{
    struct pc_kubelet *kubelet = &plan->context->kubelet;
    struct pc_hierarchy hierarchy;
    if (pc_hierarchy_find(&hierarchy, plan, NULL) < 0 || !has_pods(&hierarchy))
        return;
    kubelet->in_use = true;
    pc_kubelet_refresh(kubelet);
    if (kubelet->problem)
        pc_log(plan->context, PCOLLECT_LOG_WARNING,
               "group %s: pods will have no names, since " PC_KUBELET_LOGS "/containers cannot be "
               "read (%s); in a container, mount the host's in the same place",
               plan->settings->name, strerror(-kubelet->problem));
}

void pc_check_surroundings(const struct pc_plan *plan)
{
    if (pc_plan_follows_tasks(plan))
        return;
    if (plan->needs.takes_records || (plan->per & PC_PER_TASK))
        check_processes(plan);
    if ((plan->per & PCOLLECT_PER_CGROUP) || plan->needs.takes_records)
        check_pod_names(plan);
}
