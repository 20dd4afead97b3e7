#include "cli/service.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/number.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MICROSECOND = 1000 };

static uint64_t variable_number(const char *name)
{
    const char *text = getenv(name);
    uint64_t number;
    return text && pc_parse_u64(text, &number) == 0 ? number : 0;
}

void pc_service_open(struct pc_service *service)
{
    *service = (struct pc_service){.fd = -1, .address.sun_family = AF_UNIX};
    const char *path = getenv("NOTIFY_SOCKET");
    size_t length = path ? strlen(path) : 0;
    if (length && length < sizeof(service->address.sun_path)) {
        memcpy(service->address.sun_path, path, length);
        if (path[0] == '@')
            service->address.sun_path[0] = '\0';
        service->address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
        service->fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

        uint64_t watched = variable_number("WATCHDOG_PID");
        if (!watched || watched == (uint64_t)getpid())
            service->watchdog_ns = variable_number("WATCHDOG_USEC") * (MICROSECOND / 2);
    }
    unsetenv("NOTIFY_SOCKET");
    unsetenv("WATCHDOG_USEC");
    unsetenv("WATCHDOG_PID");
}

void pc_service_close(struct pc_service *service)
{
    pc_close(&service->fd);
}

void pc_service_notify(const struct pc_service *service, const char *state)
{
    if (service->fd >= 0)
        sendto(service->fd, state, strlen(state), MSG_NOSIGNAL,
               (const struct sockaddr *)&service->address, service->address_size);
}

void pc_service_notify_reloading(const struct pc_service *service)
{
    char state[64];
    snprintf(state, sizeof(state), "RELOADING=1\nMONOTONIC_USEC=%" PRIu64,
             pc_clock_ns(CLOCK_MONOTONIC) / MICROSECOND);
    pc_service_notify(service, state);
}

uint64_t pc_service_keep_alive(struct pc_service *service)
{
    if (!service->watchdog_ns)
        return UINT64_MAX;
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC);
    if (now >= service->watchdog_due_ns) {
        pc_service_notify(service, "WATCHDOG=1");
        service->watchdog_due_ns = now + service->watchdog_ns;
    }
    return service->watchdog_due_ns;
}

/* Only trying tells: distributions patch what the paranoid levels above 2 demand. */
static bool may_watch_system(void)
{
    struct perf_event_attr attr = {.size = sizeof(attr),
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .disabled = 1};
    int fd = (int)syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);
    bool allowed = fd >= 0;
    pc_close(&fd);
    return allowed;
}

int pc_service_drop_admin(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, sets) < 0)
        return -errno;
    struct __user_cap_data_struct *set = &sets[CAP_TO_INDEX(CAP_SYS_ADMIN)], held = *set;
    set->effective &= ~CAP_TO_MASK(CAP_SYS_ADMIN);
    if (syscall(SYS_capset, &header, sets) < 0)
        return -errno;
    if (may_watch_system()) {
        set->permitted &= ~CAP_TO_MASK(CAP_SYS_ADMIN);
        set->inheritable &= ~CAP_TO_MASK(CAP_SYS_ADMIN);
    } else {
        *set = held;
    }
    return syscall(SYS_capset, &header, sets) < 0 ? -errno : 0;
}
