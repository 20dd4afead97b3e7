/* Samples added up by distinct stack. A zeroed profile is empty. */
#ifndef LIB_ANALYSIS_PROFILE_PROFILE_H
#define LIB_ANALYSIS_PROFILE_PROFILE_H

#include "lib/analysis/symbols/binary.h"
#include "lib/recording/tasks.h"

enum pc_key {
    PC_KEY_COMM,
    PC_KEY_PID,
    PC_KEY_TID,
    PC_KEY_CPU,
    PC_KEY_DSO,
    PC_KEY_SYM,
    PC_KEY_LINE,
    PC_KEY_CGROUP,
    PC_KEY_COUNT
};

#define PC_KEY_BIT(key) (1u << (key))

/* Where a sample was taken. What no sort key asks for is zero, so that stacks merge. */
struct pc_origin {
    uint32_t event;
    int32_t pid, tid, cpu;
    char comm[PC_COMM_SIZE];
    const char *cgroup; /* one address for each path; NULL if it is unknown */
};

struct pc_amount {
    uint64_t samples;
    uint64_t weight; /* the events that they stand for */
};

struct pc_stack {
    struct pc_amount amount;
    uint32_t depth; /* at least 1 */
    struct pc_origin origin;
    uint32_t frames[]; /* innermost first */
};

struct pc_profile {
    PC_VECTOR(struct pc_stack *) stacks;
    struct pc_map by_content;
    struct pc_arena arena;
};

/* The stack with the same origin and frames, or NULL. */
struct pc_stack *pc_profile_find(const struct pc_profile *profile, const struct pc_stack *stack);
/* Adds the stack's amount to that of an equal stack, or keeps a copy. 0 or -ENOMEM. */
int pc_profile_add(struct pc_profile *profile, const struct pc_stack *stack);
void pc_profile_free(struct pc_profile *profile); /* leaves it empty */

/* Orders stacks by event, command and then names from the outermost frame in. */
void pc_profile_sort(struct pc_profile *profile, const struct pc_binaries *binaries);
void pc_profile_sort_by_event(struct pc_profile *profile);

struct pc_origin pc_origin_keep(const struct pc_origin *origin, unsigned key_bits);

static inline int32_t pc_origin_number(const struct pc_origin *origin, enum pc_key key)
{
    return key == PC_KEY_PID ? origin->pid : key == PC_KEY_TID ? origin->tid : origin->cpu;
}

static inline void pc_amount_add(struct pc_amount *sum, struct pc_amount more)
{
    sum->samples += more.samples;
    sum->weight += more.weight;
}

#endif
