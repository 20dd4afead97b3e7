/* How this process's namespaces part its view of pids and time from the kernel's own. */
#ifndef LIB_BASE_NAMESPACES_H
#define LIB_BASE_NAMESPACES_H

#include <stdbool.h>
#include <stdint.h>

/* In any other pid namespace, records give pid 0 for the idle task and for all tasks outside. */
#define PC_OUTSIDE_NAME "[idle/outside]"

/* Only there are our pids those in the fields of tracepoints. */
bool pc_in_first_pid_namespace(void);

/* Only there are the paths in /proc/PID/cgroup whole. */
bool pc_in_first_cgroup_namespace(void);

/* False if /proc is missing or was mounted in another pid namespace, where /proc/N is not the task
 * that we know as N. */
bool pc_proc_is_ours(void);

/* What to add to the kernel's monotonic time, which records have, to get our CLOCK_MONOTONIC.
 * Returns 0 or a negative errno. */
int pc_monotonic_offset(int64_t *offset_ns);

#endif
