#include "plugins/ways/kernel/tasks.h"

#include "lib/base/file.h"
#include "lib/base/namespaces.h"
#include "lib/base/process_bits.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    MOST_IDS = 1 << 22,
    SET_SIZE = MOST_IDS / 8,
    MINOR_BITS = 20,
    TASK_DEAD = 0x80,
    MOST_LISTINGS = 16
};

static bool has(const struct pc_region *set, uint32_t id)
{
    const uint64_t *word = (const uint64_t *)set->memory + id % MOST_IDS / 64;
    return __atomic_load_n(word, __ATOMIC_SEQ_CST) >> id % 64 & 1;
}

static void mark(const struct pc_region *set, uint32_t id, bool in_set)
{
    uint64_t *word = (uint64_t *)set->memory + id % MOST_IDS / 64, bit = UINT64_C(1) << id % 64;
    if (in_set)
        __atomic_fetch_or(word, bit, __ATOMIC_SEQ_CST);
    else
        __atomic_fetch_and(word, ~bit, __ATOMIC_SEQ_CST);
}

/* R1 becomes the word of the id in R0, and R2 the number of its bit. */
static void emit_find_bit(struct pc_code *code, const struct pc_region *set)
{
    pc_do_with(code, BPF_MOV, R2, R0);
    pc_do(code, BPF_AND, R2, 63);
    pc_do(code, BPF_RSH, R0, 3);
    pc_do(code, BPF_AND, R0, SET_SIZE - PC_WORD);
    pc_set_address(code, R1, set->fd);
    pc_do_with(code, BPF_ADD, R1, R0);
}

void pc_emit_test_task(struct pc_program *program, const struct pc_region *set)
{
    struct pc_code *code = &program->code;
    emit_find_bit(code, set);
    pc_load(code, R0, R1, 0);
    pc_do_with(code, BPF_RSH, R0, R2);
    pc_do(code, BPF_AND, R0, 1);
}

void pc_emit_mark_task(struct pc_program *program, const struct pc_region *set, bool in_set)
{
    struct pc_code *code = &program->code;
    emit_find_bit(code, set);
    pc_set(code, R0, 1);
    pc_do_with(code, BPF_LSH, R0, R2);
    if (!in_set)
        pc_do(code, BPF_XOR, R0, -1);
    pc_atomic(code, in_set ? BPF_OR : BPF_AND, R1, 0, R0);
}

void pc_emit_unless_in_target(struct pc_program *program, pc_label outside)
{
    struct pc_code *code = &program->code;
    const struct pc_kernel_job *state = program->state;
    if (state->job->target == PC_JOB_TASKS) {
        pc_emit_ids(program);
        pc_emit_test_task(program, &state->tasks.watched);
        pc_jump_if(code, R0, BPF_JEQ, 0, outside);
    } else if (state->job->target == PC_JOB_CGROUPS) {
        pc_call(code, BPF_FUNC_get_current_cgroup_id);
        pc_do_with(code, BPF_MOV, R2, R0);
        pc_do(code, BPF_AND, R2, PC_OUTSIDE_CGROUPS - 1);
        pc_do(code, BPF_MUL, R2, PC_WORD);
        pc_emit_set_control(program, R1);
        pc_do_with(code, BPF_ADD, R1, R2);
        pc_load(code, R1, R1, CONTROL(outside_cgroups));
        pc_jump_if_with(code, R0, BPF_JEQ, R1, outside);
    }
}

void pc_emit_unless_last_switch(struct pc_program *program, pc_label alive)
{
    pc_load(&program->code, R0, HIT, PC_SWITCH_PREVIOUS_STATE * PC_WORD);
    pc_jump_if(&program->code, R0, BPF_JNE, TASK_DEAD, alive);
}

/* ---- 32-bit programs, whose system calls have other numbers ---- */

bool pc_hears_32_bit_calls(const struct pc_tap *tap)
{
    return sizeof(void *) == 8 && !pc_trace_format_find(tap->format, "__syscall_nr");
}

static void warn_of_hidden(struct pc_kernel_job *state)
{
    if (!state->has_warned)
        state->host->log(
            state->host, PCOLLECT_LOG_WARNING,
            "%s cannot examine every process that runs already (that takes "
            "CAP_SYS_PTRACE), and takes those for 64-bit ones when it names their calls",
            state->breakdown->name);
    state->has_warned = true;
}

/* The second look is for an exec that has come in between. */
static bool note_if_narrow(struct pc_kernel_job *state, pid_t tid)
{
    enum pc_process_bits bits = pc_process_bits(tid);
    if (bits == PC_PROCESS_HIDDEN)
        warn_of_hidden(state);
    if (bits != PC_PROCESS_32_BIT)
        return false;
    mark(&state->tasks.narrow, (uint32_t)tid, true);
    if (pc_process_bits(tid) == PC_PROCESS_NATIVE)
        mark(&state->tasks.narrow, (uint32_t)tid, false);
    return true;
}

static int examine_thread(void *state, const struct dirent *entry)
{
    note_if_narrow(state, (pid_t)strtol(entry->d_name, NULL, 10));
    return 0;
}

/* Tasks are listed in the order of their ids, so one that starts meanwhile is listed too. */
static int examine_process(void *state, const struct dirent *entry)
{
    char path[32];
    pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    if (pid > 0 && note_if_narrow(state, pid))
        pc_list_directory(AT_FDCWD, path, examine_thread, state);
    return 0;
}

int pc_tasks_find_narrow(struct pc_kernel_job *state)
{
    if (!state->tasks.narrow.memory || state->job->from_exec)
        return 0;
    if (!pc_proc_is_ours() || state->namespace_inode)
        return PC_REFUSE(state, "it cannot see which of the machine's processes are 32-bit");
    if (state->job->target == PC_JOB_TASKS)
        return 0; /* each is examined when it is watched */
    int result = pc_list_directory(AT_FDCWD, "/proc", examine_process, state);
    return result < 0 ? PC_REFUSE(state, "it cannot list /proc: %s", strerror(-result)) : 0;
}

/* ---- What the job needs ---- */

static bool uses_in_rule(const struct pc_rule *rule, enum pc_operand_source source,
                         bool within_thread)
{
    bool uses = rule->value.source == source;
    for (size_t i = 0; i < PC_MOST_KEYS; i++)
        uses |= rule->keys[i].source == source;
    for (size_t i = within_thread; i < PC_MOST_MATCHES; i++)
        uses |= rule->match[i].source == source;
    return uses;
}

static bool uses(const struct pc_kernel_job *state, const struct pc_tap *tap,
                 enum pc_operand_source source)
{
    for (size_t i = 0; i < tap->rule_count; i++)
        if (uses_in_rule(&tap->rules[i], source, state->span && state->span->within_thread))
            return true;
    return false;
}

/* Programs know tasks by their ids in the first namespace. A helper translates them, but only for a
 * task that is in pcollect's namespace itself, as a command is. */
static int enter_namespace(struct pc_kernel_job *state, bool names_tasks)
{
    const struct pc_job *job = state->job;
    struct stat namespace;
    if (!job->from_exec && (job->target == PC_JOB_TASKS || names_tasks))
        return PC_REFUSE(state,
                         "pcollect is in a pid namespace, whose ids BPF programs do not use");
    if (stat("/proc/self/ns/pid", &namespace) < 0)
        return PC_REFUSE(state, "/proc does not show which pid namespace pcollect is in");
    state->namespace_device =
        (uint64_t)major(namespace.st_dev) << MINOR_BITS | minor(namespace.st_dev);
    state->namespace_inode = namespace.st_ino;
    return 0;
}

static int load_note_launcher(struct pc_kernel_job *state)
{
    struct pc_program program;
    pc_program_begin(&program, state, PC_RAW);
    pc_emit_ids(&program);
    pc_do_with(&program.code, BPF_MOV, R2, R0);
    pc_do(&program.code, BPF_RSH, R2, 32);
    pc_emit_set_control(&program, R1);
    pc_store(&program.code, R1, CONTROL(launcher), R2);
    pc_return(&program.code);
    state->note_launcher = pc_program_load(&program);
    return state->note_launcher < 0 ? state->note_launcher : 0;
}

int pc_tasks_make(struct pc_kernel_job *state)
{
    const struct pc_job *job = state->job;
    struct pc_task_sets *sets = &state->tasks;
    bool names_tasks = pc_has_task_series(state) || job->per & PCOLLECT_PER_COMM;
    bool names_calls = false;
    for (size_t i = 0; i < state->breakdown->tap_count; i++) {
        const struct pc_tap *tap = &state->breakdown->taps[i];
        names_tasks |= uses(state, tap, PC_OPERAND_THREAD) || uses(state, tap, PC_OPERAND_PROCESS);
        names_tasks |= uses(state, tap, PC_OPERAND_COMM);
        names_calls |= uses(state, tap, PC_OPERAND_SYSCALL) && pc_hears_32_bit_calls(tap);
    }
    int result = pc_in_first_pid_namespace() ? 0 : enter_namespace(state, names_tasks);
    if (result == 0 && job->target == PC_JOB_TASKS)
        result = pc_make_region(&state->objects, SET_SIZE, &sets->watched);
    if (result == 0 && job->from_exec)
        result =
            pc_make_region(&state->objects, SET_SIZE, &sets->waiting) ?: load_note_launcher(state);
    if (result == 0 && names_calls)
        result = pc_make_region(&state->objects, SET_SIZE, &sets->narrow);
    return result;
}

/* False if it is watched already. */
static bool watch_thread(struct pc_kernel_job *state, pid_t tid)
{
    if (has(&state->tasks.watched, (uint32_t)tid))
        return false;
    if (state->tasks.narrow.memory)
        note_if_narrow(state, tid);
    mark(&state->tasks.watched, (uint32_t)tid, true);
    return true;
}

struct listing {
    struct pc_kernel_job *state;
    bool found_new;
};

static int watch_listed(void *context, const struct dirent *entry)
{
    struct listing *listing = context;
    listing->found_new |= watch_thread(listing->state, (pid_t)strtol(entry->d_name, NULL, 10));
    return 0;
}

/* The process may have started threads since the core listed it, and those may start more until
 * they are watched. A thread that is exiting looks new each time, hence the limit. */
static void watch_other_threads(struct pc_kernel_job *state, pid_t tid)
{
    char path[32];
    struct listing listing = {state, true};
    snprintf(path, sizeof(path), "/proc/%d/task", tid);
    for (int i = 0; listing.found_new && i < MOST_LISTINGS; i++) {
        listing.found_new = false;
        pc_list_directory(AT_FDCWD, path, watch_listed, &listing);
    }
}

int pc_tasks_watch(struct pc_kernel_job *state, const struct pc_job_subject *subject)
{
    if (state->job->target != PC_JOB_TASKS)
        return 0;
    state->control->inherits = subject->inherit || subject->from_exec;
    if (!subject->from_exec) {
        pid_t tid = subject->tid ?: gettid();
        if (watch_thread(state, tid) && subject->inherit)
            watch_other_threads(state, tid);
        return 0;
    }
    uint32_t own_thread;
    int result = pc_run_program(state->note_launcher, -1, &own_thread);
    if (result < 0)
        return state->host->fail(state->host, -EIO, "cannot run a BPF program: %s",
                                 strerror(-result));
    mark(&state->tasks.waiting, own_thread, true);
    return 0;
}
