/* Looks for what the kernel let a group's events miss, and makes gaps of it. */
#include "core/collection/doubts.h"
#include "core/engine/engine.h"
#include "core/engine/group.h"
#include "lib/base/clock.h"

#define LOOK_INTERVAL_NS PC_SECOND

static bool may_miss_something(const struct pc_group *group)
{
    return group->findings.has_doubts || group->target.misses_32_bit;
}

void pc_group_look_for_unseen(struct pc_group *group, bool after_read)
{
    if (!may_miss_something(group))
        return;
    pc_collection_report_doubts(&group->collection, group->looked_ns, after_read);
    if (group->target.misses_32_bit)
        pc_target_report_32_bit(&group->target, group->looked_ns);
    if (!after_read)
        group->looked_ns = pc_clock_ns(CLOCK_MONOTONIC);
}

static void look_regularly(void *context, uint64_t now_ns)
{
    struct pc_group *group = context;
    pc_group_look_for_unseen(group, false);
    pc_loop_set_timer(&group->engine->context.loop, &group->look, now_ns + LOOK_INTERVAL_NS);
}

void pc_group_start_looking(struct pc_group *group, uint64_t now_ns)
{
    group->looked_ns = now_ns;
    group->look = (struct pc_timer){.fire = look_regularly, .context = group};
    if (may_miss_something(group) && !group->plan.needs.gives_readings)
        pc_loop_set_timer(&group->engine->context.loop, &group->look, now_ns + LOOK_INTERVAL_NS);
}
