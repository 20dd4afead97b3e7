#include "core/machine/permissions.h"

#include "lib/base/error.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool has_capability(const struct __user_cap_data_struct *sets, int capability)
{
    return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

void pc_permissions_read(struct pc_permissions *permissions, struct pc_sysfs *sysfs)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};
    char text[256];
    *permissions = (struct pc_permissions){
        .paranoid = (int)pc_read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", 2),
        .root = geteuid() == 0,
        .seccomp = prctl(PR_GET_SECCOMP) > 0,
    };
    permissions->user_namespace =
        pc_read_text(AT_FDCWD, "/proc/self/uid_map", text, sizeof(text)) >= 0 &&
        !strstr(text, "4294967295");
    permissions->lockdown =
        pc_sysfs_read_text(sysfs, "kernel/security/lockdown", text, sizeof(text)) > 0 &&
        strstr(text, "[confidentiality]");
    if (!permissions->user_namespace && syscall(SYS_capget, &header, sets) == 0) {
        permissions->admin = has_capability(sets, CAP_SYS_ADMIN);
        permissions->ptrace = has_capability(sets, CAP_SYS_PTRACE);
        permissions->perfmon = permissions->admin || has_capability(sets, CAP_PERFMON);
    }
}

#define GIVE_ROOT(name)                                                                            \
    "root lacks CAP_" name " here, so add it (Docker: --cap-add " name                             \
    "; Kubernetes: securityContext.capabilities.add)"

static const char *missing_privilege(const struct pc_permissions *permissions)
{
    if (permissions->user_namespace)
        return "run outside this user namespace, whose capabilities do not count";
    if (permissions->paranoid <= 2)
        return permissions->root ? GIVE_ROOT("PERFMON") : "run with CAP_PERFMON";
    return permissions->root ? GIVE_ROOT("SYS_ADMIN") : "run as root";
}

static int blame_paranoid(const struct pc_permissions *permissions, enum pc_access access,
                          struct pcollect_error *error)
{
    static const char *const wanted[] = {
        [PC_ACCESS_CPUS] = "watching whole CPUs or cgroups",
        [PC_ACCESS_KERNEL] = "counting in the kernel",
        [PC_ACCESS_USER] = "counting even your own programs",
    };
    return pc_fail(error, -EACCES,
                   "permission denied: kernel.perf_event_paranoid is %d, which forbids %s; %s, or "
                   "run 'sysctl kernel.perf_event_paranoid=%d'",
                   permissions->paranoid, wanted[access], missing_privilege(permissions),
                   (int)access);
}

int pc_permissions_explain(const struct pc_permissions *permissions, enum pc_access access,
                           int task, int code, struct pcollect_error *error)
{
    /* The paranoid level answers EACCES; filters answer EPERM or ENOSYS. */
    if (permissions->seccomp && code != -EACCES)
        return pc_fail(
            error, -EACCES,
            "permission denied: a seccomp filter blocks perf_event_open; allow that "
            "call (Docker: --cap-add PERFMON; Kubernetes: the capability PERFMON; systemd: "
            "SystemCallFilter=perf_event_open)");
    if (code == -ENOSYS)
        return pc_fail(error, -ENODEV, "this kernel was built without CONFIG_PERF_EVENTS");
    if (!permissions->perfmon && permissions->paranoid > (int)access)
        return blame_paranoid(permissions, access, error);
    if (!permissions->admin && permissions->paranoid > 2)
        return pc_fail(error, -EACCES,
                       "permission denied: kernel.perf_event_paranoid is %d, at which this kernel "
                       "wants CAP_SYS_ADMIN; run 'sysctl kernel.perf_event_paranoid=2', where "
                       "CAP_PERFMON is enough",
                       permissions->paranoid);
    if (permissions->lockdown)
        return pc_fail(error, -EACCES,
                       "permission denied: the kernel is in lockdown (confidentiality), which "
                       "forbids this event; boot with lockdown=integrity");
    if (!permissions->perfmon && task > 0)
        return pc_fail(error, -EACCES,
                       "permission denied: task %d is another user's, or may not be traced; run as "
                       "its owner or with CAP_PERFMON",
                       task);
    if (!permissions->admin)
        return pc_fail(error, -EACCES,
                       "permission denied: the kernel keeps this event for programs with %s",
                       permissions->perfmon ? "CAP_SYS_ADMIN" : "CAP_PERFMON or CAP_SYS_ADMIN");
    return pc_fail(error, -EACCES,
                   "permission denied even with CAP_SYS_ADMIN: the event's driver or a security "
                   "module (SELinux, AppArmor) refuses it; see the kernel's log");
}

bool pc_nmi_watchdog_enabled(void)
{
    return pc_read_number(AT_FDCWD, "/proc/sys/kernel/nmi_watchdog", 0) > 0;
}
