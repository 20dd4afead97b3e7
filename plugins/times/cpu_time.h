/* The kernel's accounts of CPU time. Failures are negative errnos. */
#ifndef PLUGINS_TIMES_CPU_TIME_H
#define PLUGINS_TIMES_CPU_TIME_H

#include "lib/base/buffer.h"

#include <stdint.h>

struct pc_cpu_time {
    uint64_t user_ns, system_ns;
};

/* /proc/stat, which is read once for all CPUs. A zeroed one has not been read. */
struct pc_machine_times {
    struct pc_buffer text;
    uint64_t read_ns;
};

/* Each of these adds to `time`. */
int pc_add_time_of_cpu(struct pc_machine_times *machine, int cpu, struct pc_cpu_time *time);
/* All threads of a process, or one thread, without children. */
int pc_add_time_of_task(long id, bool whole_process, struct pc_cpu_time *time);
/* The children of the calling thread and theirs, and all that this process has waited for. */
int pc_add_time_of_children(struct pc_cpu_time *time);

#endif
