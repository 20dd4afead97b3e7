#include "plugins/shared/tracefs.h"

#include "lib/base/number.h"

#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

int pc_tracepoint_attr(const struct pcollect_host *host, const char *system, const char *event,
                       struct perf_event_attr *attr)
{
    char path[PATH_MAX], text[32];
    snprintf(path, sizeof(path), PC_TRACE_EVENTS "/%s/%s/id", system, event);
    int result = host->read_file(host, path, text, sizeof(text));
    if (result < 0)
        return result == -ENOTDIR || result == -ENAMETOOLONG ? -ENOENT : result;
    uint64_t id;
    if (pc_parse_u64(text, &id) < 0)
        return -EBADMSG;
    *attr =
        (struct perf_event_attr){.size = sizeof(*attr), .type = PERF_TYPE_TRACEPOINT, .config = id};
    return 0;
}

#define USUAL_PLACE "/sys/kernel/tracing"

static bool is_mounted(void)
{
    struct statfs filesystem;
    return statfs(USUAL_PLACE, &filesystem) == 0 && filesystem.f_type == TRACEFS_MAGIC;
}

int pc_fail_tracefs(const struct pcollect_host *host, int code)
{
    if (code == -EPERM)
        return host->fail(host, -EACCES,
                          "the kernel keeps tracefs closed, even to root (it may be locked down)");
    if (code == -EACCES && geteuid() == 0 && !is_mounted())
        return host->fail(
            host, -EACCES,
            "tracefs is not mounted, and root lacks CAP_SYS_ADMIN here to mount it; in "
            "a container, mount the host's " USUAL_PLACE " in the same place");
    if (code == -EACCES)
        return host->fail(host, -EACCES,
                          "this user may not read tracefs: run as root, or mount it for a group "
                          "(mount -t tracefs -o %sgid=GROUP,mode=750 tracefs " USUAL_PLACE ")",
                          is_mounted() ? "remount," : "");
    if (code == -ENODEV || code == -ENOENT)
        return host->fail(host, -ENODEV,
                          host->live ? "this kernel has no tracefs, so it has no tracepoints"
                                     : "this sysfs tree has no kernel/tracing/events");
    return pc_fail_to_read(host, code, "tracefs");
}

int pc_attach_filter(const struct pcollect_host *host, const struct pcollect_event *event, int fd)
{
    int result = event->data ? host->ioctl(host, fd, PERF_EVENT_IOC_SET_FILTER, event->data) : 0;
    if (result >= 0)
        return 0;
    return host->fail(host, result, "the kernel refuses the filter '%.200s': %s",
                      (const char *)event->data, strerror(-result));
}
