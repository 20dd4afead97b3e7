/* Tracepoints' ids and the filter ioctl. */
#ifndef PLUGINS_SHARED_TRACEFS_H
#define PLUGINS_SHARED_TRACEFS_H

#include "plugins/shared/source.h"

#define PC_TRACE_EVENTS "kernel/tracing/events"
/* The probes of running pcollects, which come and go with them. */
#define PC_PROBE_SYSTEM "pcollect"

enum { PC_LONGEST_FILTER = 4095 }; /* the kernel's own limit */

/* Fills in the attr of SYSTEM:EVENT. A failure has no message yet: -ENOENT if there is none. */
int pc_tracepoint_attr(const struct pcollect_host *host, const char *system, const char *event,
                       struct perf_event_attr *attr);

/* Says why a file of tracefs could not be read. */
int pc_fail_tracefs(const struct pcollect_host *host, int code);

/* Applies the filter that the event carries as its data, if it has one. */
int pc_attach_filter(const struct pcollect_host *host, const struct pcollect_event *event, int fd);

#endif
