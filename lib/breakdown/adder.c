#include "lib/breakdown/adder.h"

#include "lib/breakdown/operand.h"

#include <stdlib.h>

#define TOO_SHORT "a record was too short for the fields of its tracepoint"
#define END_MAY_BE_LOST "a span was open while records were lost, so its length is not known"
#define TOO_DEEP "spans nested deeper than the limit of 16,384, and the outer ones were forgotten"
#define TOO_MANY "more spans were open at once than fit in 32 MiB, and the oldest were forgotten"

enum { COMMON_PID_OFFSET = 4 };

void pc_adder_init(struct pc_adder *adder, const struct pc_job *job)
{
    *adder = (struct pc_adder){.job = job, .cells.job = job, .spans.span = job->breakdown->span};
}

void pc_adder_free(struct pc_adder *adder)
{
    pc_cells_free(&adder->cells);
    pc_open_spans_free(&adder->spans);
    pc_buffer_free(&adder->packed);
    for (size_t cpu = 0; cpu < adder->held.count; cpu++)
        pc_buffer_free(&adder->held.items[cpu].keys);
    free(adder->held.items);
}

static bool is_on_wanted_cpu(const struct pc_adder *adder, const struct pc_hit *hit)
{
    return !adder->job->cpus || pc_cpuset_has(adder->job->cpus, hit->actor.cpu);
}

/* From here on, a function gives NULL, or the reason why the hit is missing from the results. */

static const char *add(struct pc_adder *adder, struct pc_results *results,
                       const struct pc_rule *rule, const struct pc_hit *hit)
{
    const struct pc_breakdown *breakdown = adder->job->breakdown;
    struct pc_key_value value = {0};
    if (!hit->in_target || !is_on_wanted_cpu(adder, hit))
        return NULL;
    pc_cells_begin(&adder->cells, &hit->actor);
    for (size_t i = 0; i < breakdown->key_count; i++)
        if (!pc_operand_pack(&rule->keys[i], hit, &adder->cells.key))
            return TOO_SHORT;
    if (breakdown->measure != PC_MEASURE_HITS && !pc_operand_read(&rule->value, hit, &value))
        return TOO_SHORT;
    pc_cells_add(&adder->cells, results, &hit->actor, value.number);
    return NULL;
}

/* The running thread's id in the first pid namespace, which is 0 only for an idle task. */
static uint32_t outer_id(const struct pc_hit *hit)
{
    uint32_t id = 0;
    if (hit->raw_size >= COMMON_PID_OFFSET + sizeof(id))
        memcpy(&id, (const char *)hit->raw + COMMON_PID_OFFSET, sizeof(id));
    return id;
}

/* Idle tasks share the id 0, and so do tasks outside pcollect's pid namespace. */
static uint64_t running_thread(const struct pc_hit *hit)
{
    if (hit->tid > 0)
        return (uint64_t)hit->tid;
    return outer_id(hit) ? UINT64_C(1) << 32 | outer_id(hit)
                         : UINT64_C(2) << 32 | (uint32_t)hit->actor.cpu;
}

/* Packs the match operands into adder->packed. */
static const char *pack_match(struct pc_adder *adder, const struct pc_rule *rule,
                              const struct pc_hit *hit)
{
    struct pc_buffer *packed = &adder->packed;
    packed->length = 0;
    packed->failed = false;
    for (size_t i = 0; i < adder->spans.span->match_count; i++) {
        if (rule->match[i].source == PC_OPERAND_THREAD) {
            uint64_t thread = running_thread(hit);
            pc_buffer_append(packed, &thread, sizeof(thread));
        } else if (!pc_operand_pack(&rule->match[i], hit, packed)) {
            return TOO_SHORT;
        }
    }
    return packed->failed ? PC_NO_MEMORY_FOR_HITS : NULL;
}

static void drop_top(struct pc_adder *adder, struct pc_span_stack *stack)
{
    pc_spans_pop(&adder->spans, stack);
    adder->spans.dropped++;
}

static const char *start(struct pc_adder *adder, struct pc_span_stack *stack,
                         const struct pc_rule *rule, const struct pc_hit *hit)
{
    struct pc_buffer *keys = &adder->packed;
    struct pc_key_value frame = {0};
    if (stack->top && rule->action == PC_ACTION_START_IF_IDLE)
        return NULL;
    if (stack->top && !adder->spans.span->nests)
        drop_top(adder, stack);
    keys->length = 0;
    for (size_t i = 0; i < adder->job->breakdown->key_count; i++)
        if (rule->keys[i].source != PC_OPERAND_NONE && !pc_operand_pack(&rule->keys[i], hit, keys))
            return TOO_SHORT;
    if (rule->frame.source != PC_OPERAND_NONE && !pc_operand_read(&rule->frame, hit, &frame))
        return TOO_SHORT;
    struct pc_start *pushed =
        keys->failed ? NULL : pc_spans_push(&adder->spans, stack, keys->length);
    if (!pushed)
        return PC_NO_MEMORY_FOR_HITS;
    pushed->time_ns = hit->time_ns;
    pushed->frame = frame.number;
    pushed->counts = rule->action != PC_ACTION_START_UNCOUNTED;
    pushed->owner = stack->claimed ? stack->claim : (struct pc_owner){hit->actor, hit->in_target};
    stack->claimed = false;
    if (keys->length)
        memcpy(pushed->keys, keys->data, keys->length);
    return NULL;
}

/* False if it is not in the target. */
static bool find_subject(const struct pc_adder *adder, struct pc_results *results,
                         const struct pc_rule *rule, const struct pc_hit *hit,
                         const struct pc_start *started, struct pc_actor *actor)
{
    struct pc_key_value thread, comm;
    if (adder->spans.span->subject == PC_SUBJECT_RUNNING) {
        *actor = hit->actor;
        return hit->in_target;
    }
    if (adder->spans.span->subject == PC_SUBJECT_OWNER) {
        *actor = started->owner.actor;
        return started->owner.in_target;
    }
    if (!pc_operand_read(&rule->match[0], hit, &thread) ||
        !results->identify(results, (pid_t)thread.number, actor))
        return false;
    if (pc_operand_read(&rule->subject_comm, hit, &comm) && comm.size) {
        memset(actor->comm, 0, sizeof(actor->comm));
        memcpy(actor->comm, comm.bytes,
               comm.size < sizeof(actor->comm) ? comm.size : sizeof(actor->comm) - 1);
    }
    return true;
}

/* Its keys are in adder->cells. */
static const char *hold(struct pc_adder *adder, const struct pc_rule *rule,
                        const struct pc_hit *hit, const struct pc_actor *actor,
                        uint64_t duration_ns)
{
    const struct pc_cells *cells = &adder->cells;
    struct pc_key_value thread;
    while (adder->held.count <= (size_t)actor->cpu)
        if (PC_PUSH(&adder->held, (struct pc_held_span){0}) < 0)
            return PC_NO_MEMORY_FOR_HITS;
    struct pc_held_span *held = &adder->held.items[actor->cpu];
    pc_operand_read(&rule->match[0], hit, &thread);
    held->keys.length = 0;
    if (cells->key.length > cells->actor_size)
        pc_buffer_append(&held->keys, cells->key.data + cells->actor_size,
                         cells->key.length - cells->actor_size);
    if (held->keys.failed || cells->key.failed)
        return PC_NO_MEMORY_FOR_HITS;
    *held = (struct pc_held_span){(pid_t)thread.number, *actor, duration_ns, held->keys};
    return NULL;
}

static void release(struct pc_adder *adder, struct pc_results *results, struct pc_held_span *held,
                    uint64_t cgroup)
{
    held->tid = 0;
    held->actor.cgroup = cgroup;
    if (adder->job->target == PC_JOB_CGROUPS && !results->covers(results, cgroup))
        return;
    pc_cells_begin(&adder->cells, &held->actor);
    pc_buffer_append(&adder->cells.key, held->keys.data, held->keys.length);
    pc_cells_add(&adder->cells, results, &held->actor, held->duration_ns);
}

static const char *finish(struct pc_adder *adder, struct pc_results *results,
                          const struct pc_rule *rule, const struct pc_hit *hit,
                          const struct pc_start *started)
{
    const struct pc_breakdown *breakdown = adder->job->breakdown;
    const char *earlier = started->keys;
    struct pc_actor actor;
    if (!started->counts || !is_on_wanted_cpu(adder, hit) ||
        !find_subject(adder, results, rule, hit, started, &actor))
        return NULL;
    if (started->time_ns <= adder->lost_until_ns)
        return END_MAY_BE_LOST;
    actor.cpu = hit->actor.cpu;
    pc_cells_begin(&adder->cells, &actor);
    for (size_t i = 0; i < breakdown->key_count; i++) {
        if (rule->keys[i].source == PC_OPERAND_NONE) {
            struct pc_key_value value;
            const char *next = pc_value_unpack(earlier, breakdown->keys[i].kind, &value);
            pc_buffer_append(&adder->cells.key, earlier, (size_t)(next - earlier));
            earlier = next;
        } else if (!pc_operand_pack(&rule->keys[i], hit, &adder->cells.key)) {
            return TOO_SHORT;
        }
    }
    uint64_t duration_ns = hit->time_ns > started->time_ns ? hit->time_ns - started->time_ns : 0;
    if (adder->spans.span->subject == PC_SUBJECT_MATCHED &&
        (adder->job->target == PC_JOB_CGROUPS || (adder->job->per & PCOLLECT_PER_CGROUP)))
        return hold(adder, rule, hit, &actor, duration_ns);
    pc_cells_add(&adder->cells, results, &actor, duration_ns);
    return NULL;
}

/* Forgetting a start costs nothing until an end turns up that may have been its own. */
static const char *end_without_start(struct pc_adder *adder, struct pc_results *results,
                                     struct pc_span_stack *stack)
{
    if (stack && stack->forgotten && !stack->top) {
        stack->forgotten--;
        return TOO_DEEP;
    }
    if (adder->spans.forgotten) {
        adder->spans.forgotten--;
        return TOO_MANY;
    }
    results->unstarted++;
    return NULL;
}

static const char *end(struct pc_adder *adder, struct pc_results *results,
                       struct pc_span_stack *stack, const struct pc_rule *rule,
                       const struct pc_hit *hit)
{
    struct pc_key_value frame = {0};
    if (rule->frame.source != PC_OPERAND_NONE && !pc_operand_read(&rule->frame, hit, &frame))
        return TOO_SHORT;
    while (stack && stack->top && stack->top->frame < frame.number)
        drop_top(adder, stack);
    if (!stack || !stack->top || stack->top->frame != frame.number)
        return end_without_start(adder, results, stack);
    return finish(adder, results, rule, hit, pc_spans_pop(&adder->spans, stack));
}

static void cancel(struct pc_adder *adder, struct pc_span_stack *stack)
{
    if (!stack || !stack->top)
        return;
    stack->claim = pc_spans_pop(&adder->spans, stack)->owner;
    stack->claimed = adder->spans.span->has_claims;
}

static const char *follow_span(struct pc_adder *adder, struct pc_results *results,
                               const struct pc_rule *rule, const struct pc_hit *hit)
{
    bool closes = rule->action == PC_ACTION_END || rule->action == PC_ACTION_CANCEL;
    const char *missing = pack_match(adder, rule, hit);
    if (missing)
        return missing;
    const struct pc_buffer *match = &adder->packed;
    struct pc_span_stack *stack = closes ? pc_spans_find(&adder->spans, match->data, match->length)
                                         : pc_spans_open(&adder->spans, match->data, match->length);
    if (rule->action == PC_ACTION_END) {
        missing = end(adder, results, stack, rule, hit);
    } else if (rule->action == PC_ACTION_CANCEL) {
        cancel(adder, stack);
    } else if (!stack) {
        missing = PC_NO_MEMORY_FOR_HITS;
    } else if (rule->action == PC_ACTION_CLAIM) {
        stack->claim = (struct pc_owner){hit->actor, hit->in_target};
        stack->claimed = true;
    } else {
        missing = start(adder, stack, rule, hit);
    }
    if (stack)
        pc_spans_tidy(&adder->spans, stack);
    return missing;
}

static const char *apply(struct pc_adder *adder, struct pc_results *results,
                         const struct pc_rule *rule, const struct pc_hit *hit)
{
    for (size_t i = 0; i < rule->condition_count; i++) {
        const struct pc_condition *condition = &rule->conditions[i];
        struct pc_key_value value;
        if (!pc_operand_read(&condition->number, hit, &value))
            return TOO_SHORT;
        if (((value.number & condition->mask) == condition->value) == condition->unequal)
            return NULL;
    }
    return rule->action == PC_ACTION_ADD ? add(adder, results, rule, hit)
                                         : follow_span(adder, results, rule, hit);
}

void pc_adder_hit(struct pc_adder *adder, struct pc_results *results, const struct pc_hit *hit)
{
    const struct pc_tap *tap = &adder->job->breakdown->taps[hit->tap];
    struct pc_held_span *held =
        (size_t)hit->actor.cpu < adder->held.count ? &adder->held.items[hit->actor.cpu] : NULL;
    if (held && held->tid) /* another thread is running only if records were lost */
        release(adder, results, held,
                (uint32_t)held->tid == outer_id(hit) ? hit->actor.cgroup
                                                     : results->cgroup_of(results, held->tid));
    for (size_t i = 0; i < tap->rule_count; i++) {
        const char *missing = apply(adder, results, &tap->rules[i], hit);
        if (missing)
            results->gap(results, missing);
    }
}

void pc_adder_thread_gone(struct pc_adder *adder, pid_t tid)
{
    if (adder->spans.span)
        pc_spans_drop_thread(&adder->spans, (uint64_t)tid);
}

void pc_adder_hits_lost(struct pc_adder *adder, uint64_t until_ns)
{
    if (until_ns > adder->lost_until_ns)
        adder->lost_until_ns = until_ns;
}

void pc_adder_collect(struct pc_adder *adder, struct pc_results *results, bool last)
{
    for (struct pc_held_span *held = adder->held.items;
         held && held < adder->held.items + adder->held.count; held++)
        if (held->tid)
            release(adder, results, held, results->cgroup_of(results, held->tid));
    if (last)
        pc_open_spans_free(&adder->spans);
    results->unfinished += adder->spans.dropped;
    adder->spans.dropped = 0;
    pc_cells_forget(&adder->cells);
}
