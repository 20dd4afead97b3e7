#include "core/machine/describe.h"

#include "core/machine/cgroup_mount.h"
#include "core/machine/permissions.h"
#include "lib/base/arena.h"
#include "lib/base/file.h"
#include "lib/base/namespaces.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/utsname.h>

struct description {
    void (*visit)(void *context, const char *name, const char *value);
    void *context;
    struct pc_buffer value;
    struct pc_arena arena;
    PC_VECTOR(char *) pmus;
};

/* Hands over the value that has been built up. */
static void state(struct description *description, const char *name)
{
    if (pc_buffer_string(&description->value))
        description->visit(description->context, name, description->value.data);
    description->value.length = 0;
}

static void state_text(struct description *description, const char *name, const char *text)
{
    pc_buffer_text(&description->value, text);
    state(description, name);
}

static int note_pmu(void *context, const char *name)
{
    struct description *description = context;
    char *copy = pc_arena_strdup(&description->arena, name);
    return copy ? PC_PUSH(&description->pmus, copy) : -ENOMEM;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static int describe_pmus(struct description *description, struct pc_sysfs *sysfs)
{
    int result = pc_sysfs_list(sysfs, PC_PMU_DIRECTORY, note_pmu, description);
    if (result < 0 && result != -ENOENT)
        return result;
    if (description->pmus.count)
        qsort(description->pmus.items, description->pmus.count, sizeof(char *), compare_names);
    for (size_t i = 0; i < description->pmus.count; i++)
        pc_buffer_printf(&description->value, "%s%s", i ? " " : "", description->pmus.items[i]);
    state(description, "pmus");

    int events = pc_sysfs_open(sysfs, PC_TRACING_DIRECTORY "/events");
    state_text(description, "tracepoints",
               events >= 0         ? "available"
               : events == -EACCES ? "denied: this user can neither read nor mount tracefs"
                                   : "none: there is no tracefs");
    pc_close(&events);
    return 0;
}

static const char *allowed_text(const struct pc_permissions *permissions)
{
    if (permissions->admin || (permissions->perfmon && permissions->paranoid <= 2) ||
        permissions->paranoid <= PC_ACCESS_CPUS)
        return "whole CPUs, cgroups and tasks";
    if (permissions->paranoid == PC_ACCESS_KERNEL)
        return "this user's tasks";
    if (permissions->paranoid == PC_ACCESS_USER)
        return "this user's tasks, in user space only";
    return "perhaps nothing: Debian's and Ubuntu's kernels want more privilege at this level";
}

static void describe_permissions(struct description *description, struct pc_sysfs *sysfs)
{
    struct pc_permissions permissions;
    pc_permissions_read(&permissions, sysfs);
    pc_buffer_printf(&description->value, "%d", permissions.paranoid);
    state(description, "perf_event_paranoid");
    state_text(description, "capability",
               permissions.admin     ? "CAP_SYS_ADMIN"
               : permissions.perfmon ? "CAP_PERFMON"
                                     : "none");
    state_text(description, "may_watch", allowed_text(&permissions));
    state_text(description, "seccomp", permissions.seccomp ? "on" : "off");
    state_text(description, "lockdown", permissions.lockdown ? "confidentiality" : "no obstacle");
    state_text(description, "nmi_watchdog",
               pc_nmi_watchdog_enabled() ? "on: it may hold one hardware counter" : "off");
}

static void describe_surroundings(struct description *description)
{
    struct pc_cgroup_mount mount;
    if (pc_find_cgroup_mount(&mount, NULL, true) < 0)
        pc_buffer_text(&description->value, "none: no hierarchy with perf_event is mounted");
    else if (mount.whole)
        pc_buffer_printf(&description->value, "v%d at %s", mount.v1 ? 1 : 2, mount.directory);
    else
        pc_buffer_printf(&description->value, PC_ONLY_OWN_CGROUPS, mount.directory);
    state(description, "cgroups");
    state_text(description, "processes",
               pc_in_first_pid_namespace() ? "all"
                                           : "only those of this pid namespace; " PC_SHARE_PIDS);
}

static void describe_rlimit(struct description *description, const char *name, int resource,
                            unsigned divisor)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) < 0 || limit.rlim_cur == RLIM_INFINITY)
        pc_buffer_text(&description->value, "unlimited");
    else
        pc_buffer_printf(&description->value, "%llu", (unsigned long long)limit.rlim_cur / divisor);
    state(description, name);
}

static void describe_limits(struct description *description)
{
    static const char *const sysctls[] = {"/proc/sys/kernel/perf_event_mlock_kb",
                                          "/proc/sys/kernel/perf_event_max_sample_rate",
                                          "/proc/sys/kernel/perf_event_max_stack"};
    describe_rlimit(description, "descriptor_limit", RLIMIT_NOFILE, 1);
    describe_rlimit(description, "locked_memory_limit_kb", RLIMIT_MEMLOCK, 1024);
    for (size_t i = 0; i < PC_COUNT(sysctls); i++) {
        char text[32];
        if (pc_read_text(AT_FDCWD, sysctls[i], text, sizeof(text)) > 0)
            state_text(description, strrchr(sysctls[i], '/') + 1, text);
    }
}

int pc_describe_machine(struct pc_topology *topology,
                        void (*visit)(void *context, const char *name, const char *value),
                        void *context)
{
    struct description description = {.visit = visit, .context = context};
    struct utsname system;
    int result = pc_topology_load(topology);
    if (result < 0)
        return result;
    if (topology->sysfs->live && uname(&system) == 0) {
        pc_buffer_printf(&description.value, "%s %s", system.release, system.machine);
        state(&description, "kernel");
    }
    pc_cpuset_format(&topology->online, &description.value);
    state(&description, "cpus");
    result = describe_pmus(&description, topology->sysfs);
    if (result == 0 && topology->sysfs->live) {
        describe_permissions(&description, topology->sysfs);
        describe_surroundings(&description);
        describe_limits(&description);
    }
    if (description.value.failed)
        result = -ENOMEM;
    pc_buffer_free(&description.value);
    pc_arena_free(&description.arena);
    free(description.pmus.items);
    return result;
}
