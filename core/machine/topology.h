/* Which CPUs there are and where they sit. Read only when asked for, and then remembered. */
#ifndef CORE_MACHINE_TOPOLOGY_H
#define CORE_MACHINE_TOPOLOGY_H

#include "core/machine/sysfs.h"
#include "lib/base/cpuset.h"
#include "lib/base/vector.h"

/* A cache is the last-level one. A core is numbered within its package, across clusters and dies.
 */
enum pc_level {
    PC_LEVEL_CORE,
    PC_LEVEL_CORE_ID, /* the kernel's number, which may start again in each cluster */
    PC_LEVEL_CLUSTER,
    PC_LEVEL_CACHE,
    PC_LEVEL_DIE,
    PC_LEVEL_PACKAGE,
    PC_LEVEL_NODE,
    PC_LEVELS
};

struct pc_cpu_place {
    int ids[PC_LEVELS];
    unsigned known; /* a bit for each level */
};

struct pc_topology {
    struct pc_sysfs *sysfs;
    bool online_known, present_known;
    struct pc_cpuset online, present;
    int next_to_number; /* the cores of the CPUs below this have numbers, if they were online */
    PC_VECTOR(struct pc_cpu_place) places; /* indexed by CPU */
};

/* Both fill topology->online. Failures are negative errnos. */
int pc_topology_load(struct pc_topology *topology);
/* Opening the file costs more than reading it, so the caller keeps it: negative at first. */
int pc_topology_refresh(struct pc_topology *topology, int *kept_fd);

/* The CPUs that were there, online or not, when this was first asked. Empty if sysfs does not say.
 */
const struct pc_cpuset *pc_topology_present(struct pc_topology *topology);

/* Reads a file under sysfs that lists CPUs. */
int pc_topology_read_cpus(struct pc_topology *topology, const char *path, struct pc_cpuset *cpus);

/* The CPU's id at a level: 0 where the machine does not say, or a negative errno. */
int pc_topology_id(struct pc_topology *topology, int cpu, enum pc_level level);
void pc_topology_free(struct pc_topology *topology);

#endif
