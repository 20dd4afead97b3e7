/*
 * These follow the rules of lib/breakdown/latency.c, but on raw tracepoints: most wakeups come in
 * interrupts, where the kernel skips any other kind of program if it has interrupted one.
 *
 * A raw tracepoint gives only the address of a task, which serves as its match. Helpers tell only
 * of the running task, and when a wait ends that is still the previous one. So the CPU holds the
 * wait, until the task that it belongs to leaves, changes its name or is interrupted by pcollect.
 */
#include "plugins/ways/kernel/runqueue.h"

#include "plugins/ways/kernel/cells.h"
#include "plugins/ways/kernel/spans.h"
#include "plugins/ways/kernel/starts.h"
#include "plugins/ways/kernel/tasks.h"

enum { WOKEN_TASK = 0 }; /* among the arguments */

bool pc_holds_waits(const struct pc_kernel_job *state)
{
    const struct pc_key_layout *key = &state->tables.key;
    return pc_is_runqueue(state) && (state->job->target != PC_JOB_SYSTEM || key->ids >= 0 ||
                                     key->comm >= 0 || key->cgroup >= 0);
}

/* `held_wait` is one more than the wait, so that 0 can mean none. */
void pc_emit_add_held_wait(struct pc_program *program)
{
    struct pc_code *code = &program->code;
    if (!pc_holds_waits(program->state))
        return;
    pc_label none = pc_new_label(code);
    pc_set(code, VALUE, 0);
    pc_atomic(code, BPF_XCHG, CPU, OF_CPU(held_wait), VALUE);
    pc_jump_if(code, VALUE, BPF_JEQ, 0, none);
    pc_do(code, BPF_SUB, VALUE, 1);
    pc_emit_unless_in_target(program, none);
    pc_emit_actor(program, STACK, PC_AT_KEY, none);
    pc_emit_place(program);
    pc_emit_add(program);
    pc_place(code, none);
}

void pc_add_held_waits(struct pc_kernel_job *state)
{
    uint32_t result;
    for (int cpu = 0; state->add_held >= 0 && cpu < state->tables.cpu_count; cpu++)
        if (__atomic_load_n(&pc_cpu_of(&state->tables, cpu)->held_wait, __ATOMIC_RELAXED))
            pc_run_program(state->add_held, cpu, &result);
}

static void emit_find_task(struct pc_program *program, int argument, bool create, pc_label none)
{
    pc_load(&program->code, R0, HIT, argument * PC_WORD);
    pc_store(&program->code, STACK, PC_AT_MATCH, R0);
    pc_emit_find_start(program, create, none);
}

static void emit_start_waiting(struct pc_code *code)
{
    pc_store(code, START, OF_START(time_ns), R0);
    pc_store_number(code, START, OF_START(depth), 1);
}

/* The lock of the task's run queue keeps all these programs from using one start at once. */
static int attach_wakeup(struct pc_kernel_job *state, const char *event, bool only_if_idle)
{
    struct pc_program program;
    pc_program_begin(&program, state, PC_RAW);
    pc_emit_leave_if_off(&program);
    emit_find_task(&program, WOKEN_TASK, true, program.done);
    if (only_if_idle) {
        pc_load(&program.code, R0, START, OF_START(depth));
        pc_jump_if(&program.code, R0, BPF_JNE, 0, program.done);
    }
    pc_call(&program.code, BPF_FUNC_ktime_get_ns);
    emit_start_waiting(&program.code);
    return pc_program_attach(&program, event);
}

static void emit_previous_task(struct pc_program *program)
{
    struct pc_code *code = &program->code;
    pc_label runnable = pc_new_label(code), left = pc_new_label(code);
    pc_load(code, R0, HIT, PC_SWITCH_PREEMPTED * PC_WORD);
    pc_jump_if(code, R0, BPF_JNE, 0, runnable);
    pc_load(code, R0, HIT, PC_SWITCH_PREVIOUS_STATE * PC_WORD);
    pc_jump_if(code, R0, BPF_JEQ, 0, runnable);
    emit_find_task(program, PC_SWITCH_PREVIOUS, false, left);
    pc_store_number(code, START, OF_START(depth), 0);
    pc_emit_unless_last_switch(program, left);
    pc_emit_release(program);
    pc_jump(code, left);

    pc_place(code, runnable);
    pc_emit_ids(program);
    pc_jump_if(code, R0, BPF_JEQ, 0, left); /* the idle task never waits */
    emit_find_task(program, PC_SWITCH_PREVIOUS, true, left);
    pc_load(code, R0, STACK, PC_AT_TIME);
    emit_start_waiting(code);
    pc_place(code, left);
}

static void emit_next_task(struct pc_program *program)
{
    struct pc_code *code = &program->code;
    emit_find_task(program, PC_SWITCH_NEXT, false, program->done);
    pc_load(code, R0, START, OF_START(depth));
    pc_jump_if(code, R0, BPF_JEQ, 0, program->done);
    pc_store_number(code, START, OF_START(depth), 0);
    pc_emit_unless_cpu_wanted(program, program->done);
    pc_load(code, R0, STACK, PC_AT_TIME);
    pc_emit_duration(program);
    if (pc_holds_waits(program->state)) {
        pc_do(code, BPF_ADD, VALUE, 1);
        pc_store(code, CPU, OF_CPU(held_wait), VALUE);
    } else {
        pc_emit_place(program);
        pc_emit_add(program);
    }
}

static int attach_switch(struct pc_kernel_job *state)
{
    struct pc_program program;
    pc_program_begin(&program, state, PC_RAW);
    pc_emit_find_cpu(&program);
    pc_emit_add_held_wait(&program);
    pc_emit_leave_if_off(&program);
    pc_call(&program.code, BPF_FUNC_ktime_get_ns);
    pc_store(&program.code, STACK, PC_AT_TIME, R0);
    emit_previous_task(&program);
    emit_next_task(&program);
    return pc_program_attach(&program, "sched_switch");
}

static int load_add_held(struct pc_kernel_job *state)
{
    struct pc_program program;
    pc_program_begin(&program, state, PC_RAW);
    pc_emit_find_cpu(&program);
    pc_emit_add_held_wait(&program);
    state->add_held = pc_program_load(&program);
    return state->add_held < 0 ? state->add_held : 0;
}

int pc_runqueue_attach(struct pc_kernel_job *state)
{
    if (state->breakdown->key_count)
        return PC_REFUSE(state, "the scheduler's raw tracepoints, which it would use, have no "
                                "fields for 'by'");
    return (pc_holds_waits(state) ? load_add_held(state) : 0)
               ?: attach_switch(state)
               ?: attach_wakeup(state, "sched_wakeup", true)
               ?: attach_wakeup(state, "sched_wakeup_new", false);
}
