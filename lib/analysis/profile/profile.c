#include "lib/analysis/profile/profile.h"

#include "lib/analysis/symbols/site.h"

#include <errno.h>

static size_t key_size(const struct pc_stack *stack)
{
    _Static_assert(offsetof(struct pc_stack, frames) ==
                       offsetof(struct pc_stack, origin) + sizeof(struct pc_origin),
                   "the origin and the frames are hashed as one");
    return sizeof(stack->origin) + stack->depth * sizeof(*stack->frames);
}

struct pc_stack *pc_profile_find(const struct pc_profile *profile, const struct pc_stack *stack)
{
    return pc_map_get(&profile->by_content, &stack->origin, key_size(stack));
}

int pc_profile_add(struct pc_profile *profile, const struct pc_stack *stack)
{
    size_t key = key_size(stack);
    struct pc_stack *known = pc_profile_find(profile, stack);
    if (known) {
        pc_amount_add(&known->amount, stack->amount);
        return 0;
    }
    known = pc_arena_copy(&profile->arena, stack, offsetof(struct pc_stack, origin) + key);
    if (!known)
        return -ENOMEM;
    return pc_map_put(&profile->by_content, &known->origin, key, known)
               ?: PC_PUSH(&profile->stacks, known);
}

void pc_profile_free(struct pc_profile *profile)
{
    free(profile->stacks.items);
    pc_map_free(&profile->by_content);
    pc_arena_free(&profile->arena);
    *profile = (struct pc_profile){0};
}

static int by_name_and_line(const struct pc_frame *a, const struct pc_frame *b)
{
    return strcmp(a->name, b->name)
               ?: strcmp(a->line ? a->line->text : "", b->line ? b->line->text : "");
}

static int by_names(const void *left, const void *right, void *context)
{
    const struct pc_stack *a = *(struct pc_stack *const *)left;
    const struct pc_stack *b = *(struct pc_stack *const *)right;
    struct pc_frame *const *frames = context;
    int order =
        PC_COMPARE(a->origin.event, b->origin.event) ?: strcmp(a->origin.comm, b->origin.comm);
    for (uint32_t i = 1; !order && i <= a->depth && i <= b->depth; i++) {
        uint32_t first = a->frames[a->depth - i], second = b->frames[b->depth - i];
        order = first == second ? 0 : by_name_and_line(frames[first], frames[second]);
    }
    return order ?: PC_COMPARE(a->depth, b->depth);
}

void pc_profile_sort(struct pc_profile *profile, const struct pc_binaries *binaries)
{
    if (profile->stacks.count)
        qsort_r(profile->stacks.items, profile->stacks.count, sizeof(struct pc_stack *), by_names,
                binaries->frames.items);
}

static int by_event(const void *left, const void *right)
{
    const struct pc_stack *const *a = left, *const *b = right;
    return PC_COMPARE((*a)->origin.event, (*b)->origin.event);
}

void pc_profile_sort_by_event(struct pc_profile *profile)
{
    PC_SORT(&profile->stacks, by_event);
}

struct pc_origin pc_origin_keep(const struct pc_origin *origin, unsigned key_bits)
{
    struct pc_origin kept = {.event = origin->event,
                             .pid = key_bits & PC_KEY_BIT(PC_KEY_PID) ? origin->pid : 0,
                             .tid = key_bits & PC_KEY_BIT(PC_KEY_TID) ? origin->tid : 0,
                             .cpu = key_bits & PC_KEY_BIT(PC_KEY_CPU) ? origin->cpu : 0};
    if (key_bits & PC_KEY_BIT(PC_KEY_COMM))
        memcpy(kept.comm, origin->comm, sizeof(kept.comm));
    if (key_bits & PC_KEY_BIT(PC_KEY_CGROUP))
        kept.cgroup = origin->cgroup;
    return kept;
}
