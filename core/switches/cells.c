/* From an owner to its series. A cell remembers them, so that a slice costs one look-up. */
#include "core/switches/state.h"

#include <stdlib.h>

enum { MOST_CELL_BYTES = 16 << 20, SMALLEST_SHARE = 32 };

struct pc_owner_cell {
    struct pc_owner_key key;
    const struct pc_cgroup *cgroup; /* or NULL */
    size_t scope_count;
    const char *row_name; /* of a thread or process, or NULL */
    bool has_series;
    struct pc_series *series[]; /* for each event, one for each scope; NULL until it is needed */
};

void pc_owner_cells_free(struct pc_switches *switches)
{
    pc_map_free(&switches->cells);
    pc_arena_free(&switches->cell_arena);
    switches->cell_bytes = 0;
}

void pc_owner_cells_refresh(struct pc_switches *switches)
{
    uint64_t removals = switches->table->removals + switches->identity.removals;
    if (removals == switches->removals && switches->cell_bytes < MOST_CELL_BYTES)
        return;
    switches->removals = removals;
    pc_owner_cells_free(switches);
    for (size_t i = 0; i < switches->cpus.count; i++) {
        struct pc_cpu_lanes *cpu = switches->cpus.items[i];
        if (cpu)
            cpu->owner.cell = cpu->previous.cell = cpu->doubt.before.cell = cpu->doubt.after.cell =
                NULL;
    }
}

static struct pc_owner_cell *add_cell(struct pc_switches *switches, const struct pc_owner_key *key)
{
    const struct pc_plan *plan = switches->plan;
    const struct pc_cgroup *cgroup = pc_cgroup_index_find(&switches->identity.cgroups, key->cgroup);
    if (!cgroup && plan->settings->target == PC_TARGET_CGROUPS)
        return NULL;
    size_t scopes = cgroup ? cgroup->scope_count : 1;
    size_t size = sizeof(struct pc_owner_cell) + scopes * plan->events.count * sizeof(void *);
    struct pc_owner_cell *cell = pc_arena_alloc(&switches->cell_arena, 1, size);
    if (cell)
        *cell = (struct pc_owner_cell){.key = *key, .cgroup = cgroup, .scope_count = scopes};
    if (!cell || pc_map_put(&switches->cells, &cell->key, sizeof(*key), cell) < 0) {
        for (size_t i = 0; i < plan->quantities.count; i++)
            pc_mark(&switches->table->accounts[i].marks, PC_SEEN_GAP, "memory ran out");
        return NULL;
    }
    switches->cell_bytes += size;
    return cell;
}

/* NULL if the owner has no series. */
static struct pc_owner_cell *cell_of(struct pc_switches *switches, struct pc_owner *owner)
{
    if (owner->cell)
        return owner->cell;
    struct pc_owner_cell *cell = owner->cell =
        pc_map_get(&switches->cells, &owner->key, sizeof(owner->key))
            ?: add_cell(switches, &owner->key);
    /* Finding the series again gives the row its new name. */
    if (cell && cell->row_name && strncmp(cell->row_name, owner->name, PC_COMM_SIZE) != 0)
        memset(cell->series, 0, cell->scope_count * switches->plan->events.count * sizeof(void *));
    return cell;
}

static struct pc_series *find(struct pc_switches *switches, struct pc_origin *origin,
                              const struct pc_event *event, struct pc_row **row)
{
    origin->pmu = event->source.pmu ?: event->plugin->descriptor.name;
    return pc_series_find(switches->table, origin, event->quantity, row);
}

__attribute__((noinline)) static struct pc_series *find_series(struct pc_switches *switches,
                                                               const struct pc_owner *owner,
                                                               const struct pc_event *event,
                                                               size_t scope)
{
    struct pc_owner_cell *cell = owner->cell;
    struct pc_row *row;
    struct pc_origin origin = {
        .cpu = cell->key.cpu,
        .thread = cell->key.thread,
        .process = cell->key.process,
        .comm = switches->plan->per & PC_PER_TASK ? owner->name : NULL,
        .cgroup = cell->cgroup ? cell->cgroup->scopes[scope] : PC_UNKNOWN_NAME,
    };
    struct pc_series *series = find(switches, &origin, event, &row);
    if (series && row->scope.comm == row->comm)
        cell->row_name = row->comm;
    cell->has_series = true;
    return series;
}

/* The owner's cell must have been found. NULL in a pause, or if memory ran out, which has been
 * marked. */
static inline struct pc_series *series_of(struct pc_switches *switches,
                                          const struct pc_owner *owner,
                                          const struct pc_event *event, size_t scope)
{
    if (pc_series_is_paused(switches->table, event->quantity))
        return NULL;
    struct pc_series **series =
        &owner->cell->series[event->index * owner->cell->scope_count + scope];
    return *series ?: (*series = find_series(switches, owner, event, scope));
}

static void add(struct pc_switches *switches, struct pc_series *series, uint64_t value,
                struct pc_times times)
{
    pc_wide_add(&series->count, pc_wide(value, false));
    series->raw += value;
    series->enabled_ns += times.enabled_ns;
    series->running_ns += times.running_ns;
    series->marks.seen |= times.running_ns || value ? PC_SEEN_COUNT : 0;
    if (times.running_ns >= times.enabled_ns || (series->marks.seen & PC_SEEN_SCALING))
        return;
    series->marks.seen |= PC_SEEN_SCALING;
    if (PC_PUSH(&switches->unscaled, series) < 0)
        pc_mark(&series->marks, PC_SEEN_GAP, "memory ran out");
}

static bool tells_anything(const struct pc_lane *lane, struct pc_times times)
{
    for (size_t i = 0; i < lane->member_count; i++)
        if (lane->members[i].step && lane->members[i].kind != PC_MEMBER_LATE)
            return true;
    return times.running_ns < times.enabled_ns;
}

void pc_credit(struct pc_switches *switches, struct pc_owner *owner, const struct pc_lane *lane,
               struct pc_times times)
{
    const struct pc_owner_cell *cell = cell_of(switches, owner);
    /* Of all the machine's tasks, only those that have set an event off are worth a series. */
    if (!cell ||
        !(cell->has_series || switches->identity.picks_tasks || tells_anything(lane, times)))
        return;
    for (size_t i = 0; i < lane->member_count; i++) {
        const struct pc_lane_member *member = &lane->members[i];
        for (size_t scope = 0; scope < cell->scope_count; scope++) {
            struct pc_series *series = series_of(switches, owner, member->event, scope);
            if (series)
                add(switches, series, member->kind == PC_MEMBER_LATE ? 0 : member->step, times);
        }
    }
}

void pc_credit_late(struct pc_switches *switches, struct pc_owner *owner,
                    const struct pc_lane_member *member)
{
    const struct pc_owner_cell *cell = cell_of(switches, owner);
    for (size_t scope = 0; cell && scope < cell->scope_count; scope++) {
        struct pc_series *series = series_of(switches, owner, member->event, scope);
        if (series)
            add(switches, series, member->step, (struct pc_times){0});
    }
}

void pc_mark_owner(struct pc_switches *switches, struct pc_owner *owner,
                   const struct pc_event *event, const char *reason)
{
    const struct pc_owner_cell *cell = owner->in_target ? cell_of(switches, owner) : NULL;
    for (size_t scope = 0; cell && scope < cell->scope_count; scope++) {
        struct pc_series *series = series_of(switches, owner, event, scope);
        if (series)
            pc_mark(&series->marks, PC_SEEN_GAP, reason);
    }
}

static void show_kernel_group(struct pc_switches *switches, struct pc_origin origin,
                              const struct pc_placed_group *placed)
{
    PC_EACH_CPU (cpu, &placed->cpus) {
        origin.cpu = cpu;
        for (size_t i = 0; i < placed->planned->count; i++)
            find(switches, &origin, placed->planned->events[i], NULL);
        /* One that is not counted says so in each row. */
        for (size_t i = 0; i < switches->plan->quantities.count; i++)
            if (switches->collection->findings->quantities[i].status != PCOLLECT_STATUS_OK &&
                !switches->plan->quantities.items[i]->planned.by_count)
                pc_series_find(switches->table, &origin, switches->plan->quantities.items[i], NULL);
        if (!(switches->plan->per & PC_PER_PLACE))
            return;
    }
}

void pc_show_idle(struct pc_switches *switches, struct pc_origin origin)
{
    const struct pc_placement *placement = &switches->collection->placement;
    for (size_t i = 0; i < placement->groups.count; i++)
        if (placement->groups.items[i]->planned->method == PC_METHOD_SWITCHES)
            show_kernel_group(switches, origin, placement->groups.items[i]);
}

/* A single slice is too short to be scaled by itself. */
void pc_owner_cells_scale(struct pc_switches *switches)
{
    for (size_t i = 0; i < switches->unscaled.count; i++) {
        struct pc_series *series = switches->unscaled.items[i];
        pc_series_scale(series);
        if (series->running_ns < series->enabled_ns / SMALLEST_SHARE)
            pc_mark(&series->marks, PC_SEEN_GAP,
                    "events take turns, and too little of its time had a counter for an estimate");
    }
    switches->unscaled.count = 0;
}
