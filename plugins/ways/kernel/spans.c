#include "plugins/ways/kernel/spans.h"

#include "plugins/ways/kernel/cells.h"
#include "plugins/ways/kernel/operands.h"
#include "plugins/ways/kernel/starts.h"

int pc_check_span(struct pc_kernel_job *state)
{
    const struct pc_span *span = state->span;
    if (span->has_claims)
        return PC_REFUSE(state, "only user space follows a request from the task that made it");
    if (span->hears_everyone && !pc_is_runqueue(state) && !state->job->insists)
        return PC_REFUSE(state, "requests complete in interrupts, and the kernel skips a BPF "
                                "program there if it has interrupted another");
    if (span->within_thread && span->match_count > 1)
        return PC_REFUSE(state, "a program cannot find all that a thread has started, once it "
                                "matches other fields too");
    if (state->job->target == PC_JOB_CGROUPS && !span->within_thread && !span->hears_everyone)
        return PC_REFUSE(state, "programs do not know at once which cgroups are in the target, so "
                                "they could pair a start with another cgroup's end");
    return 0;
}

/* Each CPU has an idle task, and all of them have the id 0. */
static void emit_thread_match(struct pc_program *program)
{
    struct pc_code *code = &program->code;
    pc_label known = pc_new_label(code);
    pc_narrow(code, R0, sizeof(uint32_t), false);
    pc_jump_if(code, R0, BPF_JNE, 0, known);
    pc_load(code, R0, STACK, PC_AT_CPU_NUMBER);
    pc_do(code, BPF_XOR, R0, -1);
    pc_place(code, known);
    pc_store(code, STACK, PC_AT_MATCH, R0);
}

static void emit_match(struct pc_program *program, const struct pc_rule *rule, pc_label on_loss)
{
    const struct pc_kernel_job *state = program->state;
    if (state->span->within_thread) {
        pc_emit_ids(program);
        emit_thread_match(program);
        return;
    }
    for (size_t i = 0; i < state->span->match_count; i++) {
        struct pc_room room = {STACK, PC_AT_MATCH + state->starts.match_offsets[i],
                               state->starts.match_sizes[i]};
        pc_emit_operand(program, &rule->match[i], room, true, on_loss);
    }
}

/* Strays go into cells too, so that pcollect can leave out those of cgroups outside the target. An
 * unfinished one is of START, and there are VALUE of them. */
static void emit_stray_key(struct pc_program *program, int bucket)
{
    struct pc_code *code = &program->code;
    const struct pc_key_layout *key = &program->state->tables.key;
    pc_store_zeros(code, STACK, PC_AT_KEY, key->size);
    pc_emit_stray_place(program, bucket);
    if (key->start_cgroup < 0)
        return;
    if (bucket == PC_BUCKET_UNFINISHED)
        pc_load(code, R0, START, PC_START_KEY + key->start_cgroup);
    else
        pc_call(code, BPF_FUNC_get_current_cgroup_id);
    pc_store(code, STACK, PC_AT_KEY + key->cgroup, R0);
    pc_store(code, STACK, PC_AT_KEY + key->start_cgroup, R0);
}

static void emit_count_unfinished(struct pc_program *program)
{
    struct pc_code *code = &program->code;
    if (program->state->span->expects_strays)
        return;
    pc_label none = pc_new_label(code);
    pc_load(code, VALUE, START, OF_START(depth));
    pc_jump_if(code, VALUE, BPF_JEQ, 0, none);
    emit_stray_key(program, PC_BUCKET_UNFINISHED);
    pc_emit_add(program);
    pc_place(code, none);
}

static void emit_start(struct pc_program *program, const struct pc_rule *rule, pc_label unlock)
{
    struct pc_code *code = &program->code;
    const struct pc_kernel_job *state = program->state;
    const struct pc_key_layout *key = &state->tables.key;
    pc_emit_find_start(program, true, unlock);
    if (rule->action == PC_ACTION_START_IF_IDLE) {
        pc_load(code, R0, START, OF_START(depth));
        pc_jump_if(code, R0, BPF_JNE, 0, unlock);
    } else if (state->span->nests) {
        pc_emit_push(program);
    } else {
        emit_count_unfinished(program);
    }
    pc_store_number(code, START, OF_START(time_ns), 0);
    if (state->span->nests) {
        pc_load(code, R0, START, OF_START(depth));
        pc_do(code, BPF_ADD, R0, 1);
        pc_store(code, START, OF_START(depth), R0);
    } else {
        pc_store_number(code, START, OF_START(depth), 1);
    }
    if (key->start_cgroup >= 0) {
        pc_call(code, BPF_FUNC_get_current_cgroup_id);
        pc_store(code, START, PC_START_KEY + key->start_cgroup, R0);
    }
    if (rule->action == PC_ACTION_START_UNCOUNTED) {
        pc_store_number(code, START, OF_START(time_ns), PC_UNCOUNTED);
        return;
    }
    if (state->span->subject == PC_SUBJECT_OWNER)
        pc_emit_actor(program, START, PC_START_KEY, unlock);
    pc_emit_keys(program, rule, START, PC_START_KEY, unlock);
    pc_call(code, BPF_FUNC_ktime_get_ns); /* last, so that less of this program is in the span */
    pc_store(code, START, OF_START(time_ns), R0);
}

/* The clock can seem to run back by a few nanoseconds while the kernel adjusts it. */
void pc_emit_duration(struct pc_program *program)
{
    struct pc_code *code = &program->code;
    pc_label forward = pc_new_label(code);
    pc_do_with(code, BPF_MOV, VALUE, R0);
    pc_load(code, R0, START, OF_START(time_ns));
    pc_do_with(code, BPF_SUB, VALUE, R0);
    pc_jump_if(code, VALUE, BPF_JSGE, 0, forward);
    pc_do_with(code, BPF_SUB, VALUE, VALUE);
    pc_place(code, forward);
}

/* An end without a start may belong to one that found no room. */
static void emit_settle_lost_start(struct pc_program *program, pc_label settled)
{
    struct pc_code *code = &program->code;
    pc_label none_lost = pc_new_label(code);
    pc_emit_set_control(program, R1);
    pc_load(code, R0, R1, CONTROL(lost_starts));
    pc_jump_if(code, R0, BPF_JSLE, 0, none_lost);
    pc_set(code, R0, (uint64_t)-1);
    pc_atomic(code, BPF_ADD, R1, CONTROL(lost_starts), R0);
    pc_emit_count_loss(program, PC_LOSS_STARTS_FULL);
    pc_jump(code, settled);
    pc_place(code, none_lost);
}

/* After a skipped hit, the levels of a nest may be off by one. */
static void emit_unless_trusted(struct pc_program *program, pc_label untrusted)
{
    struct pc_code *code = &program->code;
    pc_label trusted = pc_new_label(code), lost = pc_new_label(code);
    pc_load(code, R0, START, OF_START(time_ns));
    pc_jump_if(code, R0, BPF_JEQ, PC_UNCOUNTED, untrusted);
    if (program->state->span->nests) {
        pc_jump_if(code, R0, BPF_JEQ, 0, lost);
        pc_emit_set_control(program, R1);
        pc_load(code, R1, R1, CONTROL(doubt_ns));
        pc_jump_if_with(code, R0, BPF_JGE, R1, trusted);
        pc_emit_count_loss(program, PC_LOSS_IN_DOUBT);
        pc_jump(code, untrusted);
    }
    pc_jump_if(code, R0, BPF_JNE, 0, trusted);
    pc_place(code, lost);
    pc_emit_count_loss(program, PC_LOSS_STARTS_FULL);
    pc_jump(code, untrusted);
    pc_place(code, trusted);
}

static void emit_end_key(struct pc_program *program, const struct pc_rule *rule, pc_label on_loss)
{
    const struct pc_kernel_job *state = program->state;
    pc_copy(&program->code, STACK, PC_AT_KEY, START, PC_START_KEY, state->tables.key.size);
    if (state->span->subject != PC_SUBJECT_OWNER)
        pc_emit_actor(program, STACK, PC_AT_KEY, on_loss);
    pc_emit_keys(program, rule, STACK, PC_AT_KEY, on_loss);
    pc_emit_place(program);
}

static void emit_end(struct pc_program *program, const struct pc_rule *rule, pc_label unlock,
                     pc_label finished)
{
    struct pc_code *code = &program->code;
    pc_label unstarted = pc_new_label(code), discard = pc_new_label(code), add = pc_new_label(code);
    pc_emit_find_start(program, false, unstarted);
    pc_load(code, R0, START, OF_START(depth));
    pc_jump_if(code, R0, BPF_JEQ, 0, unstarted);
    pc_emit_unless_cpu_wanted(program, discard);
    emit_unless_trusted(program, discard);
    pc_call(code, BPF_FUNC_ktime_get_ns);
    pc_emit_duration(program);
    emit_end_key(program, rule, discard);
    pc_emit_pop(program);
    pc_place(code, add);
    pc_emit_unlock_match(program);
    pc_emit_add(program);
    pc_jump(code, finished);

    pc_place(code, unstarted);
    emit_settle_lost_start(program, unlock);
    if (program->state->span->expects_strays)
        pc_jump(code, unlock);
    pc_set(code, VALUE, 1);
    emit_stray_key(program, PC_BUCKET_UNSTARTED);
    pc_jump(code, add);

    pc_place(code, discard);
    pc_emit_pop(program);
}

void pc_emit_span_rule(struct pc_program *program, const struct pc_rule *rule)
{
    struct pc_code *code = &program->code;
    pc_label unlock = pc_new_label(code), finished = pc_new_label(code);
    if (rule->frame.source != PC_OPERAND_NONE)
        PC_REFUSE_PROGRAM(program, "only user space pairs calls and returns by their stack frames");
    emit_match(program, rule, finished);
    pc_emit_lock_match(program, finished);
    if (rule->action == PC_ACTION_END) {
        emit_end(program, rule, unlock, finished);
    } else if (rule->action == PC_ACTION_CANCEL) {
        pc_emit_find_start(program, false, unlock);
        pc_emit_pop(program);
    } else {
        emit_start(program, rule, unlock);
    }
    pc_place(code, unlock);
    pc_emit_unlock_match(program);
    pc_place(code, finished);
}

void pc_emit_drop_thread(struct pc_program *program)
{
    pc_label none = pc_new_label(&program->code);
    emit_thread_match(program);
    pc_emit_find_start(program, false, none);
    emit_count_unfinished(program);
    pc_emit_release(program);
    pc_place(&program->code, none);
}
