/*
 * Whose a slice is. Its last sample names the task and the cgroup, and that is the answer unless
 * the task was renamed or moved in the middle. One that does that to itself makes a cut. One to
 * which another task does it, while it runs, leaves the slice in doubt.
 */
#include "core/switches/state.h"
#include "lib/base/clock.h"
#include "lib/recording/record_build.h"

#define LONGEST_MOVE_NS (2 * PC_SECOND)
#define RENAMED_UNSEEN "a task was renamed while it ran, and its counts cannot be parted there"
#define MOVED_UNSEEN                                                                               \
    "a task was moved to another cgroup while it ran, and its counts cannot be parted there"

static void name_owner(const struct pc_switches *switches, struct pc_owner *owner, const char *name)
{
    bool has_number = owner->key.thread || owner->key.process;
    memcpy(owner->name, name, PC_COMM_SIZE);
    owner->key.has_comm = (switches->plan->per & PCOLLECT_PER_COMM) || !has_number;
    if (owner->key.has_comm)
        memcpy(owner->key.comm, name, PC_COMM_SIZE);
}

static int place_of(const struct pc_switches *switches, int cpu)
{
    return switches->plan->per & PC_PER_PLACE ? cpu : -1;
}

struct pc_owner pc_unknown_owner(const struct pc_switches *switches, int cpu)
{
    static const char unknown[PC_COMM_SIZE] = PC_UNKNOWN_NAME;
    struct pc_owner owner = {.in_target = switches->plan->settings->target == PC_TARGET_SYSTEM,
                             .key.cpu = place_of(switches, cpu)};
    if (switches->plan->per & PC_PER_TASK)
        name_owner(switches, &owner, unknown);
    return owner;
}

static void begin_doubt(struct pc_cpu_lanes *cpu, const char *reason)
{
    if (!cpu->doubt.reason)
        cpu->doubt = (struct pc_doubt){reason, cpu->owner, cpu->owner, .before_is_known = true};
}

static void check_name(const struct pc_switches *switches, struct pc_cpu_lanes *cpu,
                       const struct pc_task *task)
{
    static const char unknown[PC_COMM_SIZE] = PC_UNKNOWN_NAME;
    bool joined = task->facts.earlier_membership != task->facts.membership;
    bool by_name = switches->plan->per & PCOLLECT_PER_COMM;
    if (task->facts.renamed_ns <= cpu->cut_ns || !(joined || by_name))
        return;
    begin_doubt(cpu, RENAMED_UNSEEN);
    cpu->doubt.before.in_target &= !joined;
    cpu->owner.in_target &= !joined;
    if (by_name) {
        name_owner(switches, &cpu->doubt.before, task->facts.earlier_name);
        name_owner(switches, &cpu->owner, unknown);
    }
}

/* ---- Moves between cgroups ---- */

static bool may_have_entered(const struct pc_switches *switches, uint64_t cgroup, uint64_t since_ns)
{
    size_t count = switches->move_count;
    for (size_t back = 1; back <= count && back <= PC_REMEMBERED_MOVES; back++) {
        const struct pc_move *move = &switches->moves[(count - back) % PC_REMEMBERED_MOVES];
        if (move->time_ns <= since_ns)
            break;
        if (move->cgroup == cgroup)
            return true;
    }
    return switches->forgotten_ns > since_ns;
}

static uint64_t raw_number(const struct pc_trace_field *field, const struct pc_cutter *cutter,
                           const struct pc_sample_start *sample)
{
    const struct pc_group_read *values = (const void *)sample->rest;
    const uint32_t *size = (const void *)&values->values[2 * cutter->lane->value_count];
    const char *raw = (const char *)(size + 1), *end = (const char *)sample + sample->header.size;
    struct pc_trace_value value;
    if (raw >= end || !pc_trace_field_value(field, raw, (size_t)(end - raw), &value))
        return 0;
    return pc_trace_number(field, value.data);
}

/* Returns the cgroup that some task has been moved into. */
static uint64_t note_move(struct pc_switches *switches, const struct pc_cutter *cutter,
                          const struct pc_sample_start *sample)
{
    struct pc_move *move = &switches->moves[switches->move_count++ % PC_REMEMBERED_MOVES];
    pid_t tid = (pid_t)raw_number(switches->moved_task, cutter, sample);
    struct pc_task *moved = pc_identity_known_task(&switches->identity, tid);
    if (move->time_ns > switches->forgotten_ns)
        switches->forgotten_ns = move->time_ns;
    *move = (struct pc_move){raw_number(switches->moved_into, cutter, sample), sample->time_ns};
    if (moved && switches->identity.in_first_namespace && moved->thread.process->pid != sample->pid)
        moved->facts.maybe_moved = true;
    return move->cgroup;
}

/* A child's cgroup is not known at its birth if its parent has been running since the start. */
static uint64_t cgroup_before_own_move(const struct pc_switches *switches,
                                       const struct pc_task *task)
{
    if (task && !task->facts.cgroup)
        task = pc_identity_known_task(&switches->identity, task->facts.parent);
    return task && !task->facts.maybe_moved ? task->facts.cgroup : PC_SOME_CGROUP;
}

static bool count_alike(const struct pc_switches *switches, uint64_t one, uint64_t other)
{
    const struct pc_cgroup *a = pc_cgroup_index_find(&switches->identity.cgroups, one),
                           *b = pc_cgroup_index_find(&switches->identity.cgroups, other);
    if (!one || !a || !b)
        return one && a == b;
    return !(switches->plan->per & PCOLLECT_PER_CGROUP) ||
           strcmp(a->scopes[a->scope_count - 1], b->scopes[b->scope_count - 1]) == 0;
}

static void doubt_cgroup(const struct pc_switches *switches, struct pc_cpu_lanes *cpu,
                         uint64_t before)
{
    if (count_alike(switches, before, cpu->owner.key.cgroup))
        return;
    begin_doubt(cpu, MOVED_UNSEEN);
    cpu->doubt.before.key.cgroup = before;
    cpu->doubt.before_is_known = before != PC_SOME_CGROUP;
    cpu->owner.key.cgroup = PC_SOME_CGROUP;
}

/* Its first slice was taken for that of a child born in another cgroup, but it was moving there. */
static void regret_first_slice(struct pc_switches *switches, const struct pc_cpu_lanes *cpu,
                               uint64_t born_in)
{
    struct pc_owner before = cpu->owner, after = cpu->owner;
    before.key.cgroup = born_in;
    for (size_t i = 0; i < switches->plan->events.count; i++) {
        pc_mark_owner(switches, &before, switches->plan->events.items[i], MOVED_UNSEEN);
        pc_mark_owner(switches, &after, switches->plan->events.items[i], MOVED_UNSEEN);
    }
}

/* The task is in the cgroup that it has just moved some task into, so that was likely itself. */
static void check_own_move(struct pc_switches *switches, struct pc_cpu_lanes *cpu,
                           const struct pc_task *task)
{
    uint64_t before = cgroup_before_own_move(switches, task);
    if (task && task->facts.born_in && task->facts.first_slice_counted)
        regret_first_slice(switches, cpu, task->facts.born_in);
    if (before)
        cpu->owner.key.cgroup = before;
    else
        doubt_cgroup(switches, cpu, before);
}

/* Returns false if the task is in the middle of being moved. */
static bool check_cgroup(struct pc_switches *switches, struct pc_cpu_lanes *cpu,
                         struct pc_task *task, uint64_t time_ns)
{
    uint64_t now = cpu->owner.key.cgroup, before = task ? task->facts.cgroup : PC_SOME_CGROUP;
    if (before == now)
        return true;
    bool hears_moves = switches->tracepoints[PC_CUT_MOVE];
    if (hears_moves ? may_have_entered(switches, now, cpu->cut_ns) : before) {
        doubt_cgroup(switches, cpu, before);
        return true;
    }
    /* A move is reported when it is complete. Until then, the task counts where it was. */
    if (!before || !task->facts.seen_ns || may_have_entered(switches, now, task->facts.seen_ns))
        return true;
    task->facts.moving_ns = task->facts.moving_ns ?: time_ns;
    if (time_ns - task->facts.moving_ns > LONGEST_MOVE_NS) {
        doubt_cgroup(switches, cpu, before);
        return true;
    }
    cpu->owner.key.cgroup = before;
    return false;
}

static void find_cgroup(struct pc_switches *switches, struct pc_cpu_lanes *cpu,
                        const struct pc_cutter *cutter, const struct pc_sample_start *sample,
                        struct pc_task *task)
{
    uint64_t cgroup = ((const uint64_t *)sample)[sample->header.size / sizeof(uint64_t) - 1];
    bool is_idle = sample->tid == 0 && switches->identity.in_first_namespace;
    bool is_move = cutter->lane && cutter->cut == PC_CUT_MOVE;
    cpu->owner.key.cgroup = cgroup;
    if (is_move && raw_number(switches->moved_into, cutter, sample) == cgroup)
        check_own_move(switches, cpu, task);
    else if (!is_idle && !check_cgroup(switches, cpu, task, sample->time_ns))
        task = NULL;
    if (is_move)
        note_move(switches, cutter, sample);
    if (!task)
        return;
    bool unexplained = !task->facts.seen_ns && !is_move && task->facts.cgroup != cgroup;
    task->facts.born_in = unexplained ? task->facts.cgroup : PC_SOME_CGROUP;
    task->facts.first_slice_counted = false;
    task->facts.cgroup = cgroup;
    task->facts.seen_ns = sample->time_ns;
    task->facts.maybe_moved = false;
    task->facts.moving_ns = 0;
    cpu->newborn = task->facts.born_in ? task->thread.tid : 0;
}

void pc_find_owner(struct pc_switches *switches, struct pc_cpu_lanes *cpu,
                   const struct pc_cutter *cutter, const struct pc_sample_start *sample)
{
    struct pc_identity *identity = &switches->identity;
    struct pc_origin origin;
    /* The kernel may have freed a task's ids before its last switch. */
    struct pc_task *task = sample->tid < 0 ? pc_identity_known_task(identity, cpu->exited)
                                           : pc_identity_task(identity, sample->pid, sample->tid);
    cpu->doubt.reason = NULL;
    cpu->newborn = 0;
    cpu->owner = (struct pc_owner){.in_target = pc_identity_in_target(identity, task),
                                   .key.cpu = place_of(switches, cpu->cpu)};
    if (cpu->owner.in_target) {
        pc_identity_describe(identity, task, sample->tid, &origin);
        cpu->owner.key.thread = origin.thread;
        cpu->owner.key.process = origin.process;
        if (origin.comm)
            name_owner(switches, &cpu->owner, origin.comm);
    }
    if (switches->by_cgroup)
        find_cgroup(switches, cpu, cutter, sample, task);
    if (task && cpu->owner.in_target)
        check_name(switches, cpu, task);
}

void pc_owners_take_news(struct pc_switches *switches, struct pc_cpu_lanes *cpu,
                         const struct perf_event_header *record, struct pc_task *task)
{
    const struct pc_sample_id *writer =
        (const void *)((const char *)record + record->size - sizeof(*writer));
    if (record->type == PERF_RECORD_EXIT && cpu)
        cpu->exited = task->thread.tid;
    /* It has named itself, so a cut came just before. */
    if (record->type == PERF_RECORD_COMM && writer->tid == task->thread.tid &&
        switches->tracepoints[PC_CUT_RENAME] && task->facts.renamed_ns == writer->time_ns)
        task->facts.renamed_ns = 0;
}
