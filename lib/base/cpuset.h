/* Sets of CPU numbers, and the kernel's list syntax for them. A zeroed set is empty. */
#ifndef LIB_BASE_CPUSET_H
#define LIB_BASE_CPUSET_H

#include "lib/base/buffer.h"

#include <stdint.h>

enum { PC_MAX_CPUS = 8192 }; /* the kernel's own limit */

struct pc_cpuset {
    uint64_t words[PC_MAX_CPUS / 64];
};

static inline bool pc_cpuset_has(const struct pc_cpuset *set, int cpu)
{
    return cpu >= 0 && cpu < PC_MAX_CPUS && (set->words[cpu / 64] >> (cpu % 64) & 1);
}

static inline void pc_cpuset_add(struct pc_cpuset *set, int cpu)
{
    set->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

static inline void pc_cpuset_remove(struct pc_cpuset *set, int cpu)
{
    set->words[cpu / 64] &= ~(UINT64_C(1) << (cpu % 64));
}

/* Replaces the set with a list such as "0-3, 8". -EINVAL, or -ERANGE past PC_MAX_CPUS. */
int pc_cpuset_parse(struct pc_cpuset *set, const char *list);
void pc_cpuset_format(const struct pc_cpuset *set, struct pc_buffer *text);
int pc_cpuset_next(const struct pc_cpuset *set, int after); /* -1 at the end */
size_t pc_cpuset_count(const struct pc_cpuset *set);
void pc_cpuset_intersect(struct pc_cpuset *set, const struct pc_cpuset *other);
void pc_cpuset_unite(struct pc_cpuset *set, const struct pc_cpuset *other);
void pc_cpuset_subtract(struct pc_cpuset *set, const struct pc_cpuset *other);

#define PC_EACH_CPU(cpu, set)                                                                      \
    for (int(cpu) = pc_cpuset_next(set, -1); (cpu) >= 0; (cpu) = pc_cpuset_next(set, cpu))

#endif
