/* Makes the kernel's records fit a run inside a pid or time namespace. */
#ifndef CORE_SAMPLE_NAMESPACES_H
#define CORE_SAMPLE_NAMESPACES_H

#include "lib/base/buffer.h"

#include <linux/perf_event.h>
#include <stdint.h>

struct pc_namespace_view {
    bool differs;      /* from the kernel's; if not, records need no change */
    bool has_outside;  /* there are tasks that have no pid here */
    int64_t offset_ns; /* of our monotonic clock */
};

int pc_namespace_view_read(struct pc_namespace_view *view); /* 0 or a negative errno */

/* Moves a record's times to our clock. Returns false for a name, map, birth or end of an outside
 * task, which would pass for that of every other. */
bool pc_namespace_view_adapt(const struct pc_namespace_view *view,
                             struct perf_event_header *record);

#endif
