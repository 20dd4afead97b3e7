#include "plugins/ways/kernel/taps.h"

#include "plugins/shared/source.h"
#include "plugins/ways/kernel/cells.h"
#include "plugins/ways/kernel/filter.h"
#include "plugins/ways/kernel/operands.h"
#include "plugins/ways/kernel/spans.h"
#include "plugins/ways/kernel/tasks.h"

#include <stdlib.h>
#include <sys/utsname.h>

/* Before Linux 6.7, the kernel does not count the runs that it skips. */
static bool counts_skipped_runs(void)
{
    struct utsname system;
    char *rest;
    uname(&system);
    long major = strtol(system.release, &rest, 10);
    return major > 6 || (major == 6 && strtol(rest + 1, NULL, 10) >= 7);
}

static bool is_on_registers(const struct pc_tap *tap)
{
    return tap->event->flags & PCOLLECT_EVENT_FIELDS_IN_REGISTERS;
}

static int check_tap(struct pc_kernel_job *state, const struct pc_tap *tap)
{
    const char *name = tap->event->tracepoint;
    if (is_on_registers(tap))
        return counts_skipped_runs() ? 0
                                     : PC_REFUSE(state, "before Linux 6.7, nothing tells when the "
                                                        "kernel skips a kprobe's BPF program");
    if (!name || tap->event->probe || pc_after(name, "ftrace:") ||
        pc_trace_format_find(tap->format, "__probe_ip") ||
        pc_trace_format_find(tap->format, "__probe_func"))
        return PC_REFUSE(state, "of probes, BPF programs can stand in only for kprobes on the "
                                "kernel's own functions, system calls aside");
    if (state->job->target == PC_JOB_SYSTEM || pc_is_runqueue(state))
        return 0;
    bool on_tasks = state->job->target == PC_JOB_TASKS;
    if (on_tasks &&
        pc_is_one_of(name, "sched:sched_waking sched:sched_wakeup sched:sched_wakeup_new "
                           "sched:sched_stat_wait sched:sched_stat_sleep "
                           "sched:sched_stat_iowait sched:sched_stat_blocked"))
        return PC_REFUSE(state, "the kernel counts %s for the task that it names too", name);
    if (on_tasks && pc_is_one_of(name, "task:task_rename sched:sched_process_exit"))
        return PC_REFUSE(state, "%s fires just as a task joins or leaves the target", name);
    return 0;
}

int pc_check_taps(struct pc_kernel_job *state)
{
    if (state->job->job_count * state->breakdown->tap_count > PC_MOST_TAPS)
        return PC_REFUSE(state, "its group would need programs for more than %d events",
                         PC_MOST_TAPS);
    int result = 0;
    for (size_t i = 0; result == 0 && i < state->breakdown->tap_count; i++)
        result = check_tap(state, &state->breakdown->taps[i]);
    return result;
}

static void emit_add_rule(struct pc_program *program, const struct pc_rule *rule, pc_label next)
{
    pc_emit_unless_cpu_wanted(program, next);
    if (program->state->breakdown->measure != PC_MEASURE_HITS) {
        pc_emit_number(program, &rule->value, next);
        pc_do_with(&program->code, BPF_MOV, VALUE, R0);
    }
    pc_emit_actor(program, STACK, PC_AT_KEY, next);
    pc_emit_keys(program, rule, STACK, PC_AT_KEY, next);
    pc_emit_place(program);
    pc_emit_add(program);
}

static void emit_tap(struct pc_program *program)
{
    const struct pc_kernel_job *state = program->state;
    pc_emit_leave_if_off(program);
    if (state->job->target == PC_JOB_TASKS || (state->span && state->span->within_thread))
        pc_emit_remember_ids(program);
    pc_emit_unless_in_target(program, program->done);
    pc_emit_filter(program);
    pc_emit_find_cpu(program);
    for (size_t i = 0; i < program->tap->rule_count; i++) {
        const struct pc_rule *rule = &program->tap->rules[i];
        pc_label next = pc_new_label(&program->code);
        pc_emit_conditions(program, rule, next);
        if (state->span)
            pc_emit_span_rule(program, rule);
        else
            emit_add_rule(program, rule, next);
        pc_place(&program->code, next);
    }
}

/* The tracepoints of single system calls are made up by the tracer, from raw_syscalls. */
static bool has_raw_form(const struct pc_tap *tap)
{
    return !pc_after(tap->event->tracepoint, "syscalls:") && !is_on_registers(tap);
}

/* Only programs of one kind run in a set order. */
static bool shares_tracepoint(const struct pc_breakdown *breakdown, const struct pc_tap *tap)
{
    for (size_t i = 0; i < breakdown->tap_count; i++)
        if (&breakdown->taps[i] != tap && breakdown->taps[i].format->id == tap->format->id)
            return true;
    return false;
}

/* ---- Where the kernel does not count the runs that it skips ---- */

/* R0 becomes the tap's count of runs on this CPU. Returns where that is kept. */
static int emit_runs(struct pc_program *program, size_t index)
{
    int offset = OF_CPU(runs) + (int)index * PC_WORD;
    pc_emit_find_cpu(program);
    pc_load(&program->code, R0, CPU, offset);
    return offset;
}

/* The tap's program counts its runs. A raw program, which is not skipped, runs after it and takes
 * one off: where there is none, the first was skipped. */
static int add_witness(struct pc_kernel_job *state, size_t index)
{
    struct pc_program program;
    pc_program_begin(&program, state, PC_RAW);
    pc_label skipped = pc_new_label(&program.code);
    int offset = emit_runs(&program, index);
    pc_jump_if(&program.code, R0, BPF_JEQ, 0, skipped);
    pc_do(&program.code, BPF_SUB, R0, 1);
    pc_store(&program.code, CPU, offset, R0);
    pc_jump(&program.code, program.done);
    pc_place(&program.code, skipped);
    pc_emit_leave_if_off(&program);
    pc_emit_count_loss(&program, PC_LOSS_SKIPPED);
    return pc_program_attach(&program, state->breakdown->taps[index].format->name);
}

/* ---- Attaching ---- */

static int attach_to_event(struct pc_kernel_job *state, size_t index)
{
    const struct pc_tap *tap = &state->breakdown->taps[index];
    bool witnessed = has_raw_form(tap) && !counts_skipped_runs();
    struct pc_program program;
    pc_program_begin(&program, state, is_on_registers(tap) ? PC_REGISTERS : PC_RECORD);
    program.tap = tap;
    if (witnessed) {
        int offset = emit_runs(&program, index);
        pc_do(&program.code, BPF_ADD, R0, 1);
        pc_store(&program.code, CPU, offset, R0);
    }
    emit_tap(&program);
    int fd = pc_program_load(&program);
    int event = fd < 0 ? fd : pc_open_tracepoint(&state->objects, tap->event->attr->config);
    if (event < 0)
        return event;
    return (witnessed ? add_witness(state, index) : 0)
               ?: pc_attach_to_event(&state->objects, fd, event);
}

/* A raw program is cheaper, since the kernel makes no record for it. Nor is it skipped while
 * another program runs, or the cause that others are. */
static int attach_tap(struct pc_kernel_job *state, size_t index)
{
    const struct pc_tap *tap = &state->breakdown->taps[index];
    if (!has_raw_form(tap) || shares_tracepoint(state->breakdown, tap))
        return attach_to_event(state, index);
    struct pc_program program;
    pc_program_begin(&program, state, PC_RAW);
    program.tap = tap;
    emit_tap(&program);
    if (program.failure || !program.needs_record)
        return pc_program_attach(&program, tap->format->name);
    pc_code_free(&program.code);
    return attach_to_event(state, index);
}

/* Programs run in the order in which they were attached, and the later tap is to be first. */
int pc_taps_attach(struct pc_kernel_job *state)
{
    int result = 0;
    for (size_t i = state->breakdown->tap_count; result == 0 && i-- > 0;)
        result = attach_tap(state, i);
    return result;
}
