#include "plugins/outputs/shared/times.h"

#include "lib/base/map.h"
#include "lib/base/wide.h"

static const struct pcollect_quantity quantities[PC_RUN_TIMES] = {
    {.name = PC_WALL_TIME, .unit = "ns", .scale = 1},
    {.name = "user_time", .unit = "ns", .scale = 1},
    {.name = "system_time", .unit = "ns", .scale = 1}};

static uint64_t hash_of(const struct pcollect_group *group)
{
    return pc_hash(group->name, strlen(group->name));
}

void pc_run_times_configure(struct pc_run_times *times, const struct pcollect_run *run)
{
    times->wanted = 0;
    if (!run->repeats || !run->group_count)
        return;
    const struct pcollect_group *group = run->groups[0];
    times->group_hash = hash_of(group);
    times->wanted = (1u << PC_RUN_TIMES) - 1;
    for (size_t i = 0; i < group->quantity_count; i++)
        for (size_t j = 0; j < PC_RUN_TIMES; j++)
            if (strcmp(group->quantities[i]->name, quantities[j].name) == 0)
                times->wanted &= ~(1u << j);
}

static void add_reading(struct pc_run_times *times, size_t which, uint64_t ns)
{
    static const struct pcollect_scope no_scope;
    const struct pcollect_repetition *repetition = times->counts.repetition;
    size_t index = times->counts.reading_count++;
    bool known = which == 0 || (repetition->has_cpu_times && !repetition->paused_ns);
    const char *why_unknown =
        repetition->paused_ns
            ? "the command's own account includes its pauses; count this as an event, with -e"
            : "the command had not ended";
    enum pcollect_status status = !known                 ? PCOLLECT_STATUS_NOT_COUNTED
                                  : repetition->finished ? PCOLLECT_STATUS_OK
                                                         : PCOLLECT_STATUS_PARTIAL;
    times->readings[index] = (struct pcollect_reading){.quantity = &quantities[which],
                                                       .scope = &no_scope,
                                                       .status = status,
                                                       .value = (double)ns,
                                                       .total = (double)ns,
                                                       .count = ns,
                                                       .total_count = ns,
                                                       .raw = ns,
                                                       .enabled_ns = repetition->wall_ns,
                                                       .running_ns = repetition->wall_ns};
    times->details[index] = (struct pcollect_detail){
        .reason = !known                 ? why_unknown
                  : repetition->finished ? NULL
                                         : "the run failed or was cut short",
        .total_status = status == PCOLLECT_STATUS_OK ? status : PCOLLECT_STATUS_PARTIAL,
        .count = pc_wide(ns, false),
        .total = pc_wide(ns, false)};
    times->detail_list[index] = &times->details[index];
}

const struct pcollect_counts *pc_run_times_after(struct pc_run_times *times,
                                                 const struct pcollect_counts *counts)
{
    const struct pcollect_repetition *repetition = counts->repetition;
    if (!times->wanted || !repetition || !repetition->ended ||
        hash_of(counts->group) != times->group_hash)
        return NULL;
    const uint64_t values[] = {repetition->wall_ns, repetition->user_ns, repetition->system_ns};
    times->counts = *counts;
    times->counts.readings = times->readings;
    times->counts.details = times->detail_list;
    times->counts.reading_count = 0;
    for (size_t i = 0; i < PC_RUN_TIMES; i++)
        if (times->wanted >> i & 1)
            add_reading(times, i, values[i]);
    return &times->counts;
}
