/*
 * Probes that are defined in tracefs, where they are tracepoints like any other: children inherit
 * them, they have fields, and the kernel counts their misses.
 *
 * They outlive a process that is killed. So each name holds its owner's number, and the owner keeps
 * a lock on the byte of that number in the file dynamic_events. The kernel drops the lock with the
 * process, and every mount and namespace sees the same file.
 */
#ifndef PLUGINS_PROBE_DYNAMIC_EVENTS_H
#define PLUGINS_PROBE_DYNAMIC_EVENTS_H

#include "plugins/probe/sites.h"

enum { PC_DYNAMIC_NAME_SIZE = 32 };

struct pc_dynamic_events {
    const struct pcollect_host *host;
    int fd; /* -1 until the first is defined */
    uint64_t owner;
    unsigned names_given;
};

/* Whether this process may define them. */
bool pc_dynamic_events_are_writable(const struct pcollect_host *host);

/* Gives a name that nobody has. The first call removes the events of owners that have died. */
int pc_dynamic_events_name(struct pc_dynamic_events *events, char name[PC_DYNAMIC_NAME_SIZE]);

/* Adds a site to the event, which must not be open yet. `pinned` is the file's descriptor, or -1
 * for the kernel, and `types` are those of the fields. A failure is the kernel's, and has no
 * message. */
int pc_dynamic_event_add(struct pc_dynamic_events *events, const char *name, int pinned,
                         const struct pc_probe_sites *sites, const struct pc_probe_site *site,
                         const char *const types[PC_PROBE_FIELDS]);
void pc_dynamic_event_remove(struct pc_dynamic_events *events, const char *name);

/* How many hits a kprobe has missed, in any task. Returns 0 or a negative errno. */
int pc_dynamic_event_misses(const struct pc_dynamic_events *events, const char *name,
                            uint64_t *misses);

#endif
