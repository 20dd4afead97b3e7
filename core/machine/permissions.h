/* Why the kernel denies an event, and the smallest change that would allow it. */
#ifndef CORE_MACHINE_PERMISSIONS_H
#define CORE_MACHINE_PERMISSIONS_H

#include "core/machine/sysfs.h"

#include <pcollect/pcollect.h>

/* Each value is the highest perf_event_paranoid level that allows it without a capability. */
enum pc_access { PC_ACCESS_CPUS = 0, PC_ACCESS_KERNEL = 1, PC_ACCESS_USER = 2 };

struct pc_permissions {
    int paranoid;
    bool perfmon, admin; /* capabilities, which count only in the first user namespace */
    bool ptrace;
    bool root, user_namespace, seccomp, lockdown;
};

void pc_permissions_read(struct pc_permissions *permissions, struct pc_sysfs *sysfs);

/* `code` is -EACCES, -EPERM or -ENOSYS, and `task` is the watched one, or 0 or less.
 * Returns -EACCES, or -ENODEV if the kernel has no perf events at all. */
int pc_permissions_explain(const struct pc_permissions *permissions, enum pc_access access,
                           int task, int code, struct pcollect_error *error);

/* True if something holds a hardware counter for the kernel's own lockup detector. */
bool pc_nmi_watchdog_enabled(void);

#endif
