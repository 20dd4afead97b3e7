#include "plugins/ways/kernel/lifecycle.h"

#include "plugins/shared/tracefs.h"
#include "plugins/ways/kernel/operands.h"
#include "plugins/ways/kernel/runqueue.h"
#include "plugins/ways/kernel/spans.h"
#include "plugins/ways/kernel/tasks.h"

#include <limits.h>
#include <stdio.h>

enum { LARGEST_FORMAT = 1 << 16, EXEC_OLD_ID = 1 /* among the arguments */ };

typedef void emit_fn(struct pc_program *program, const struct pc_trace_format *format);

static bool has_thread_starts(const struct pc_kernel_job *state)
{
    return state->span && state->span->within_thread;
}

/* For a tracepoint, as SYSTEM/EVENT, whose record is needed or that has no raw form. Returns the
 * program. */
static int attach_to_record(struct pc_kernel_job *state, const char *name, emit_fn *emit)
{
    char path[PATH_MAX];
    struct pc_arena arena = {0};
    struct pc_buffer text = {0};
    struct pc_trace_format format = {0};
    snprintf(path, sizeof(path), PC_TRACE_EVENTS "/%s/format", name);
    int fd = pc_read_whole(state->host, path, &text, LARGEST_FORMAT)
                 ?: pc_trace_format_parse(&arena, text.data, &format);
    if (fd == 0) {
        struct pc_program program;
        pc_program_begin(&program, state, PC_RECORD);
        pc_emit_remember_ids(&program);
        emit(&program, &format);
        fd = pc_program_load(&program);
    } else if (fd != -ENOMEM) {
        fd = PC_REFUSE(state, "it needs the tracepoint %s: %s", name, strerror(-fd));
    }
    int event = fd < 0 ? fd : pc_open_tracepoint(&state->objects, format.id);
    pc_buffer_free(&text);
    pc_arena_free(&arena);
    return event < 0 ? event : pc_attach_to_event(&state->objects, fd, event) ?: fd;
}

static void begin_raw(struct pc_program *program, struct pc_kernel_job *state)
{
    pc_program_begin(program, state, PC_RAW);
    pc_emit_remember_ids(program);
    pc_emit_find_cpu(program);
}

/* The id in VALUE joins the set if R0 is not 0, and otherwise leaves it: the id may have been
 * another task's. */
static void emit_mark_as(struct pc_program *program, const struct pc_region *set)
{
    struct pc_code *code = &program->code;
    pc_label leave = pc_new_label(code), marked = pc_new_label(code);
    pc_jump_if(code, R0, BPF_JEQ, 0, leave);
    pc_do_with(code, BPF_MOV, R0, VALUE);
    pc_emit_mark_task(program, set, true);
    pc_jump(code, marked);
    pc_place(code, leave);
    pc_do_with(code, BPF_MOV, R0, VALUE);
    pc_emit_mark_task(program, set, false);
    pc_place(code, marked);
}

/* ---- A new task, before it can run ---- */

static void emit_inherit(struct pc_program *program, const struct pc_trace_format *format)
{
    struct pc_code *code = &program->code;
    const struct pc_task_sets *sets = &program->state->tasks;
    const struct pc_trace_field *child = pc_trace_format_find(format, "pid");
    if (!child) {
        PC_REFUSE_PROGRAM(program, "task:task_newtask has no field 'pid'");
        return;
    }
    pc_emit_field(program, child);
    pc_do_with(code, BPF_MOV, VALUE, R0);
    const struct pc_region *of_threads[] = {&sets->watched, &sets->waiting};
    for (size_t i = 0; i < PC_COUNT(of_threads); i++) {
        if (!of_threads[i]->memory)
            continue;
        pc_emit_ids(program);
        pc_emit_test_task(program, of_threads[i]);
        pc_emit_set_control(program, R1);
        pc_load(code, R1, R1, CONTROL(inherits));
        pc_do_with(code, BPF_AND, R0, R1);
        emit_mark_as(program, of_threads[i]);
    }
    if (sets->narrow.memory) {
        pc_emit_ids(program);
        pc_emit_test_task(program, &sets->narrow);
        emit_mark_as(program, &sets->narrow);
    }
}

/* ---- exec ---- */

/* An exec enables a command's perf events just before it renames the task, long before
 * sched_process_exec. The launcher's own threads are renamed without an exec. */
static int attach_rename(struct pc_kernel_job *state)
{
    const struct pc_task_sets *sets = &state->tasks;
    struct pc_program program;
    struct pc_code *code = &program.code;
    begin_raw(&program, state);
    pc_emit_add_held_wait(&program);
    if (sets->waiting.memory) {
        pc_emit_ids(&program);
        pc_do(code, BPF_RSH, R0, 32);
        pc_emit_set_control(&program, R1);
        pc_load(code, R1, R1, CONTROL(launcher));
        pc_jump_if_with(code, R0, BPF_JEQ, R1, program.done);
        pc_emit_ids(&program);
        pc_emit_test_task(&program, &sets->waiting);
        pc_jump_if(code, R0, BPF_JEQ, 0, program.done);
        pc_emit_ids(&program);
        pc_emit_mark_task(&program, &sets->waiting, false);
        pc_emit_ids(&program);
        pc_emit_mark_task(&program, &sets->watched, true);
    }
    return pc_program_attach(&program, "task_rename");
}

/*
 * No program can see whether a task is 32-bit, but the tracepoints of single system calls are
 * silent in one that is. So every exec counts as 32-bit until its return is heard. Only x86 gives
 * that return the number that exec has in the new program.
 */
static void emit_presume_narrow(struct pc_program *program)
{
    const struct pc_region *narrow = &program->state->tasks.narrow;
#ifndef __x86_64__
    pc_label was_wide = pc_new_label(&program->code);
    pc_emit_unless_in_target(program, was_wide);
    pc_emit_ids(program);
    pc_emit_test_task(program, narrow);
    pc_jump_if(&program->code, R0, BPF_JEQ, 0, was_wide);
    pc_emit_count_loss(program, PC_LOSS_UNKNOWN_BITS);
    pc_place(&program->code, was_wide);
#endif
    pc_emit_ids(program);
    pc_emit_mark_task(program, narrow, true);
}

static void emit_prove_wide(struct pc_program *program, const struct pc_trace_format *format)
{
    (void)format;
    pc_emit_ids(program);
    pc_emit_mark_task(program, &program->state->tasks.narrow, false);
}

/* A thread that calls exec takes the id of its process, whose first thread has just ended. */
static int attach_exec(struct pc_kernel_job *state)
{
    const struct pc_task_sets *sets = &state->tasks;
    struct pc_program program;
    struct pc_code *code = &program.code;
    begin_raw(&program, state);
    if (sets->narrow.memory)
        emit_presume_narrow(&program);
    pc_emit_ids(&program);
    pc_narrow(code, R0, sizeof(uint32_t), false);
    pc_do_with(code, BPF_MOV, VALUE, R0);
    pc_load(code, R0, HIT, EXEC_OLD_ID * PC_WORD);
    pc_jump_if_with(code, R0, BPF_JEQ, VALUE, program.done);
    if (sets->watched.memory) {
        pc_emit_test_task(&program, &sets->watched);
        emit_mark_as(&program, &sets->watched);
    }
    if (has_thread_starts(state)) {
        pc_load(code, R0, HIT, EXEC_OLD_ID * PC_WORD);
        pc_emit_drop_thread(&program);
    }
    return pc_program_attach(&program, "sched_process_exec");
}

/* ---- The end ---- */

/* A thread leaves a target of tasks when it starts to exit, and makes no system call after that. */
static bool is_heard_while_exiting(const struct pc_kernel_job *state)
{
    for (size_t i = 0; state->job->target != PC_JOB_TASKS && i < state->breakdown->tap_count; i++)
        if (!strstr(state->breakdown->taps[i].event->tracepoint, "syscalls:"))
            return true;
    return false;
}

static int attach_exit(struct pc_kernel_job *state)
{
    struct pc_program program;
    begin_raw(&program, state);
    pc_emit_add_held_wait(&program);
    if (state->tasks.watched.memory) {
        pc_emit_unless_in_target(&program, program.done);
        pc_emit_ids(&program);
        pc_emit_mark_task(&program, &state->tasks.watched, false);
    }
    if (has_thread_starts(state) && !is_heard_while_exiting(state)) {
        pc_emit_ids(&program);
        pc_emit_drop_thread(&program);
    }
    return pc_program_attach(&program, "sched_process_exit");
}

static int attach_last_switch(struct pc_kernel_job *state)
{
    struct pc_program program;
    pc_program_begin(&program, state, PC_RAW);
    pc_emit_unless_last_switch(&program, program.done);
    pc_emit_find_cpu(&program);
    pc_emit_ids(&program);
    pc_emit_drop_thread(&program);
    return pc_program_attach(&program, "sched_switch");
}

static int attach_exec_returns(struct pc_kernel_job *state)
{
    int result = attach_to_record(state, "syscalls/sys_exit_execve", emit_prove_wide);
#ifndef __x86_64__
    if (result >= 0)
        result = attach_to_record(state, "syscalls/sys_exit_execveat", emit_prove_wide);
#endif
    return result < 0 ? result : 0;
}

int pc_lifecycle_attach(struct pc_kernel_job *state)
{
    const struct pc_task_sets *sets = &state->tasks;
    bool has_sets = sets->watched.memory || sets->narrow.memory;
    int result = sets->narrow.memory ? attach_exec_returns(state) : 0;
    if (result == 0 && has_sets &&
        (state->follow_forks = attach_to_record(state, "task/task_newtask", emit_inherit)) < 0)
        result = state->follow_forks;
    if (result == 0 && (sets->waiting.memory || pc_holds_waits(state)))
        result = attach_rename(state);
    if (result == 0 && (has_sets || has_thread_starts(state)))
        result = attach_exec(state);
    if (result == 0 &&
        (sets->watched.memory || (has_thread_starts(state) && !is_heard_while_exiting(state))))
        result = attach_exit(state);
    if (result == 0 && has_thread_starts(state) && is_heard_while_exiting(state))
        result = attach_last_switch(state);
    return result;
}
