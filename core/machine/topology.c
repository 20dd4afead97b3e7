#include "core/machine/topology.h"

#include "lib/base/number.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ONLINE "devices/system/cpu/online"

enum { LONGEST_CPU_LIST = 5 * PC_MAX_CPUS };

int pc_topology_read_cpus(struct pc_topology *topology, const char *path, struct pc_cpuset *cpus)
{
    struct pc_buffer text = {0};
    int result = pc_sysfs_read_file(topology->sysfs, path, &text, LONGEST_CPU_LIST);
    if (result == 0)
        result = pc_cpuset_parse(cpus, text.data);
    pc_buffer_free(&text);
    return result;
}

int pc_topology_refresh(struct pc_topology *topology, int *kept_fd)
{
    struct pc_cpuset online;
    char text[LONGEST_CPU_LIST];
    if (*kept_fd < 0 && (*kept_fd = pc_sysfs_open(topology->sysfs, ONLINE)) < 0)
        return *kept_fd;
    ssize_t length = pread(*kept_fd, text, sizeof(text) - 1, 0);
    if (length < 0)
        return -errno;
    text[length] = '\0';
    int result = pc_cpuset_parse(&online, text);
    if (result < 0)
        return result;
    topology->online = online;
    topology->online_known = true;
    return 0;
}

int pc_topology_load(struct pc_topology *topology)
{
    int result =
        topology->online_known ? 0 : pc_topology_read_cpus(topology, ONLINE, &topology->online);
    topology->online_known = result == 0;
    return result;
}

static struct pc_cpu_place *place_of(struct pc_topology *topology, int cpu)
{
    if (PC_RESERVE(&topology->places, (size_t)cpu + 1) < 0)
        return NULL;
    while (topology->places.count <= (size_t)cpu)
        topology->places.items[topology->places.count++] = (struct pc_cpu_place){0};
    return &topology->places.items[cpu];
}

static int note_node(void *context, const char *name)
{
    struct pc_topology *topology = context;
    struct pc_cpuset cpus;
    char path[128];
    uint64_t node;
    if (strncmp(name, "node", 4) != 0 || pc_parse_u64(name + 4, &node) < 0)
        return 0;
    snprintf(path, sizeof(path), "devices/system/node/node%d/cpulist", (int)node);
    int result = pc_topology_read_cpus(topology, path, &cpus);
    if (result < 0)
        return result == -ENOENT ? 0 : result;
    PC_EACH_CPU (cpu, &cpus) {
        struct pc_cpu_place *place = place_of(topology, cpu);
        if (!place)
            return -ENOMEM;
        place->ids[PC_LEVEL_NODE] = (int)node;
        place->known |= 1u << PC_LEVEL_NODE;
    }
    return 0;
}

static int read_id(struct pc_topology *topology, int cpu, enum pc_level level)
{
    static const char *const files[] = {
        [PC_LEVEL_CORE_ID] = "topology/core_id",
        [PC_LEVEL_CLUSTER] = "topology/cluster_id",
        [PC_LEVEL_CACHE] = "cache/index3/id",
        [PC_LEVEL_DIE] = "topology/die_id",
        [PC_LEVEL_PACKAGE] = "topology/physical_package_id",
    };
    char path[128], text[32];
    uint64_t id;
    if (level == PC_LEVEL_NODE) {
        int result = pc_sysfs_list(topology->sysfs, "devices/system/node", note_node, topology);
        return result < 0 ? result : topology->places.items[cpu].ids[level];
    }
    snprintf(path, sizeof(path), "devices/system/cpu/cpu%d/%s", cpu, files[level]);
    int result = pc_sysfs_read_text(topology->sysfs, path, text, sizeof(text));
    if (result < 0)
        return result;
    /* The kernel writes -1 where firmware told it nothing. */
    return pc_parse_u64(text, &id) == 0 && id <= INT32_MAX ? (int)id : 0;
}

const struct pc_cpuset *pc_topology_present(struct pc_topology *topology)
{
    if (!topology->present_known &&
        pc_topology_read_cpus(topology, "devices/system/cpu/present", &topology->present) < 0)
        topology->present = (struct pc_cpuset){{0}};
    topology->present_known = true;
    return &topology->present;
}

/* An id that the machine has, or 0, or a negative errno. */
static int plain_id(struct pc_topology *topology, int cpu, enum pc_level level)
{
    const struct pc_cpu_place *remembered = place_of(topology, cpu);
    if (!remembered)
        return -ENOMEM;
    if (remembered->known & 1u << level)
        return remembered->ids[level];
    int id = read_id(topology, cpu, level);
    if (id < 0 && id != -ENOENT)
        return id;
    struct pc_cpu_place *place = &topology->places.items[cpu];
    place->ids[level] = id < 0 ? 0 : id;
    /* An offline CPU has no topology files, but will when it returns. */
    if (id >= 0 || pc_cpuset_has(&topology->online, cpu))
        place->known |= 1u << level;
    return place->ids[level];
}

/* Of two CPUs with the same package and core_id: 1 if they are threads of one core, 0 if not, or a
 * negative errno. */
static int are_siblings(struct pc_topology *topology, int a, int b)
{
    static const enum pc_level levels[] = {PC_LEVEL_CLUSTER, PC_LEVEL_DIE};
    for (size_t i = 0; i < PC_COUNT(levels); i++) {
        int of_a = plain_id(topology, a, levels[i]), of_b = plain_id(topology, b, levels[i]);
        if (of_a < 0 || of_b < 0 || of_a != of_b)
            return of_a < 0 ? of_a : of_b < 0 ? of_b : 0;
    }
    return 1;
}

/* A device tree starts core_id again in each cluster. A core keeps its core_id unless another in
 * its package has that number already, and then gets the one after their highest. */
static int number_core(struct pc_topology *topology, int cpu)
{
    int id = plain_id(topology, cpu, PC_LEVEL_CORE_ID);
    int package = id < 0 ? id : plain_id(topology, cpu, PC_LEVEL_PACKAGE);
    if (package < 0)
        return package;
    struct pc_cpu_place *place = &topology->places.items[cpu];
    if (!(place->known & 1u << PC_LEVEL_CORE_ID))
        return 0;
    int highest = 0, number = id, sibling = 0;
    for (int i = 0; !sibling && (size_t)i < topology->places.count; i++) {
        const struct pc_cpu_place *other = &topology->places.items[i];
        if (!(other->known & 1u << PC_LEVEL_CORE) || other->ids[PC_LEVEL_PACKAGE] != package)
            continue;
        if (other->ids[PC_LEVEL_CORE_ID] == id && (sibling = are_siblings(topology, cpu, i)) < 0)
            return sibling;
        if (other->ids[PC_LEVEL_CORE] > highest)
            highest = other->ids[PC_LEVEL_CORE];
        if (sibling || other->ids[PC_LEVEL_CORE] == id)
            number = sibling ? other->ids[PC_LEVEL_CORE] : -1;
    }
    place->known |= 1u << PC_LEVEL_CORE;
    return place->ids[PC_LEVEL_CORE] = number >= 0 ? number : highest + (highest < INT32_MAX);
}

int pc_topology_id(struct pc_topology *topology, int cpu, enum pc_level level)
{
    if (level != PC_LEVEL_CORE)
        return plain_id(topology, cpu, level);
    /* In the order of the CPUs, so that a number does not depend on which are watched. */
    while (topology->next_to_number < cpu) {
        int result = number_core(topology, topology->next_to_number);
        if (result < 0)
            return result;
        topology->next_to_number++;
    }
    if (topology->next_to_number == cpu)
        topology->next_to_number++;
    const struct pc_cpu_place *place = place_of(topology, cpu);
    return place && (place->known & 1u << PC_LEVEL_CORE) ? place->ids[PC_LEVEL_CORE]
                                                         : number_core(topology, cpu);
}

void pc_topology_free(struct pc_topology *topology)
{
    free(topology->places.items);
}
