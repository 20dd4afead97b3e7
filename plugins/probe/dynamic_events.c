#include "plugins/probe/dynamic_events.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "plugins/probe/fields.h"
#include "plugins/probe/find_file.h"
#include "plugins/shared/tracefs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#define TRACEFS "kernel/tracing"
#define DEFINITIONS "dynamic_events"
#define PREFIX PC_PROBE_SYSTEM "/p"

enum {
    MOST_RETURNS_AWAITED = 4096, /* by one kretprobe: the kernel's own limit */
    LARGEST_LIST = 64 << 20,
    OWNER_BITS = 48,
    REMOVAL_TRIES = 200
};

bool pc_dynamic_events_are_writable(const struct pcollect_host *host)
{
    int tracefs = host->open_file(host, TRACEFS);
    /* Unlike access(), this also heeds capabilities and lockdown. */
    int fd = tracefs < 0 ? -1 : openat(tracefs, DEFINITIONS, O_WRONLY | O_APPEND | O_CLOEXEC);
    bool writable = fd >= 0;
    pc_close(&fd);
    pc_close(&tracefs);
    return writable;
}

static int command(const struct pc_dynamic_events *events, const char *line)
{
    return write(events->fd, line, strlen(line)) < 0 ? -errno : 0;
}

static int try_removal(const struct pc_dynamic_events *events, const char *name, size_t length)
{
    char line[sizeof("-:" PC_PROBE_SYSTEM "/\n") + PC_DYNAMIC_NAME_SIZE];
    snprintf(line, sizeof(line), "-:" PC_PROBE_SYSTEM "/%.*s\n", (int)length, name);
    return command(events, line);
}

static struct flock lock_of(uint64_t owner)
{
    return (struct flock){.l_type = F_WRLCK, .l_start = (off_t)owner, .l_len = 1};
}

static int remove_abandoned(const struct pc_dynamic_events *events)
{
    struct pc_buffer list = {0};
    int result = pc_read_whole(events->host, TRACEFS "/" DEFINITIONS, &list, LARGEST_LIST);
    for (char *rest = result == 0 ? list.data : NULL, *line; (line = strsep(&rest, "\n"));) {
        const char *digits = pc_after(strchrnul(line, ':'), ":" PREFIX);
        char *end = NULL;
        struct flock lock = lock_of(digits ? strtoull(digits, &end, 16) : 0);
        if (!digits || end != digits + OWNER_BITS / 4 || *end != '_')
            continue;
        size_t length = strcspn(digits - 1, " ");
        if (length < PC_DYNAMIC_NAME_SIZE && fcntl(events->fd, F_OFD_GETLK, &lock) == 0 &&
            lock.l_type == F_UNLCK)
            try_removal(events, digits - 1, length);
    }
    pc_buffer_free(&list);
    return result;
}

static int become_owner(struct pc_dynamic_events *events)
{
    const struct pcollect_host *host = events->host;
    int tracefs = host->open_file(host, TRACEFS);
    if (tracefs < 0)
        return tracefs;
    /* Never O_TRUNC, which removes everyone's events. */
    events->fd = openat(tracefs, DEFINITIONS, O_WRONLY | O_APPEND | O_CLOEXEC);
    int result = events->fd < 0 ? -errno : 0;
    close(tracefs);
    if (getrandom(&events->owner, sizeof(events->owner), GRND_NONBLOCK) < 0)
        events->owner = pc_clock_ns(CLOCK_MONOTONIC);
    events->owner &= (UINT64_C(1) << OWNER_BITS) - 1;
    struct flock lock = lock_of(events->owner);
    if (result == 0 && fcntl(events->fd, F_OFD_SETLK, &lock) < 0)
        result = -errno;
    if (result == 0)
        result = remove_abandoned(events);
    if (result < 0)
        pc_close(&events->fd);
    return result;
}

int pc_dynamic_events_name(struct pc_dynamic_events *events, char name[PC_DYNAMIC_NAME_SIZE])
{
    int result = events->fd < 0 ? become_owner(events) : 0;
    if (result < 0)
        return pc_fail_tracefs(events->host, result);
    snprintf(name, PC_DYNAMIC_NAME_SIZE, "p%0*" PRIx64 "_%u", OWNER_BITS / 4, events->owner,
             events->names_given++);
    return 0;
}

static void append_place(struct pc_buffer *line, int pinned, const struct pc_probe_site *site)
{
    char path[PC_FD_PATH_SIZE];
    if (site->symbol)
        pc_buffer_printf(line, " %s+%" PRIu64, site->symbol, site->offset);
    else
        pc_buffer_printf(line, " %s%s0x%" PRIx64, pinned < 0 ? "" : pc_fd_path(pinned, path),
                         pinned < 0 ? "" : ":", site->offset);
    if (site->semaphore)
        pc_buffer_printf(line, "(0x%" PRIx64 ")", site->semaphore);
}

int pc_dynamic_event_add(struct pc_dynamic_events *events, const char *name, int pinned,
                         const struct pc_probe_sites *sites, const struct pc_probe_site *site,
                         const char *const types[PC_PROBE_FIELDS])
{
    struct pc_buffer line = {0};
    pc_buffer_char(&line, sites->hooks_return ? 'r' : 'p');
    if (sites->hooks_return && pinned < 0)
        pc_buffer_printf(&line, "%d", MOST_RETURNS_AWAITED);
    pc_buffer_printf(&line, ":" PC_PROBE_SYSTEM "/%s", name);
    append_place(&line, pinned, site);
    /* The kernel's return probes have that in the same place, so both kinds have one layout. */
    if (sites->caller)
        pc_buffer_printf(&line, " caller=%s:x%zu", sites->caller, 8 * sizeof(long));
    for (size_t i = 0; i < PC_PROBE_FIELDS; i++) {
        const char *fetch = sites->types[i] ? site->fetches[i] : "\\0";
        if (types[i] && strcmp(types[i], "string") == 0)
            pc_buffer_printf(&line, " %s=+0(%s):string", pc_field_name(i), fetch);
        else if (types[i])
            pc_buffer_printf(&line, " %s=%s:%s", pc_field_name(i), fetch, types[i]);
    }
    pc_buffer_char(&line, '\n');
    int result = pc_buffer_string(&line) ? command(events, line.data) : -ENOMEM;
    pc_buffer_free(&line);
    return result;
}

/* A task that is just exiting may still hold its copy of the event. */
void pc_dynamic_event_remove(struct pc_dynamic_events *events, const char *name)
{
    for (int i = 0; try_removal(events, name, strlen(name)) == -EBUSY && i < REMOVAL_TRIES; i++)
        nanosleep(&(struct timespec){.tv_nsec = 5 * PC_MILLISECOND}, NULL);
}

/* Each site has a line: NAME HITS MISSES. */
int pc_dynamic_event_misses(const struct pc_dynamic_events *events, const char *name,
                            uint64_t *misses)
{
    struct pc_buffer list = {0};
    int result = pc_read_whole(events->host, TRACEFS "/kprobe_profile", &list, LARGEST_LIST);
    *misses = 0;
    for (char *rest = result == 0 ? list.data : NULL, *line; (line = strsep(&rest, "\n"));) {
        const char *numbers = pc_after(line + strspn(line, " "), name);
        if (numbers && *numbers == ' ')
            *misses += strtoull(strrchr(numbers, ' '), NULL, 10);
    }
    pc_buffer_free(&list);
    return result;
}
