/*
 * Starts are in a hash map, by their match and a level: 0 for the newest, and from 1 on for those
 * that it is nested in. Where the match is a task, its start stays until the task ends, and is in a
 * slot of a plain array if it can get one, which saves each hit a call.
 */
#include "plugins/ways/kernel/starts.h"

#include "lib/base/file.h"
#include "plugins/ways/kernel/operands.h"

#include <fcntl.h>
#include <stdlib.h>

enum {
    SLOT_BITS = 12,
    LOCK_BITS = 10,
    FEWEST_STARTS = 1 << 14,
    FEWEST_STARTS_BY_FIELD = 1 << 16,
    STARTS_PER_THREAD = 4, /* that the machine has when the job starts */
    MOST_SPINS = 512,
    MOST_LEVELS_RELEASED = 64
};

struct taken_start {
    uint64_t match[PC_LARGEST_MATCH / PC_WORD + 1]; /* with its level */
    struct pc_start start;
    char key[PC_LARGEST_KEY];
};

static bool is_by_task(const struct pc_kernel_job *state)
{
    return state->span->within_thread || pc_is_runqueue(state);
}

static int lay_out_match(struct pc_kernel_job *state)
{
    const struct pc_breakdown *breakdown = state->breakdown;
    struct pc_starts *starts = &state->starts;
    for (size_t index = 0; index < state->span->match_count; index++) {
        int largest = 0;
        for (size_t i = 0; i < breakdown->tap_count; i++) {
            for (size_t j = 0; j < breakdown->taps[i].rule_count; j++) {
                const struct pc_operand *match = &breakdown->taps[i].rules[j].match[index];
                int size = pc_operand_size(match);
                if (largest && size != largest && match->field.kind == PC_FIELD_ARRAY)
                    return PC_REFUSE(state, "it matches arrays of different sizes");
                largest = size > largest ? size : largest;
            }
        }
        starts->match_offsets[index] = starts->match_size;
        starts->match_size += starts->match_sizes[index] = pc_whole_words(largest);
    }
    if (starts->match_size > PC_LARGEST_MATCH)
        return PC_REFUSE(state, "what it matches takes %d bytes, and a program has room for %d",
                         starts->match_size, PC_LARGEST_MATCH);
    return 0;
}

static size_t count_threads(void)
{
    char text[128];
    const char *slash =
        pc_read_text(AT_FDCWD, "/proc/loadavg", text, sizeof(text)) < 0 ? NULL : strchr(text, '/');
    return slash ? strtoul(slash + 1, NULL, 10) : 0;
}

static void emit_map_call(struct pc_program *program, enum bpf_func_id helper)
{
    pc_set_map(&program->code, R1, program->state->starts.map);
    pc_set_sum(&program->code, R2, STACK, PC_AT_MATCH);
    pc_call(&program->code, helper);
}

/* A system call could do this, but would make the kernel skip the programs of other jobs. */
static int load_take(struct pc_kernel_job *state)
{
    struct pc_starts *starts = &state->starts;
    struct pc_program program;
    struct pc_code *code = &program.code;
    int result = pc_make_region(&state->objects, sizeof(struct taken_start), &starts->taken);
    if (result < 0)
        return result;
    pc_program_begin(&program, state, PC_RAW);
    pc_set_address(code, START, starts->taken.fd);
    pc_copy(code, STACK, PC_AT_MATCH, START, offsetof(struct taken_start, match),
            starts->map_key_size);
    emit_map_call(&program, BPF_FUNC_map_lookup_elem);
    pc_jump_if(code, R0, BPF_JEQ, 0, program.done);
    pc_do_with(code, BPF_MOV, R1, R0);
    pc_copy(code, START, offsetof(struct taken_start, start), R1, 0, starts->start_size);
    emit_map_call(&program, BPF_FUNC_map_delete_elem);
    starts->take = pc_program_load(&program);
    return starts->take < 0 ? starts->take : 0;
}

int pc_starts_make(struct pc_kernel_job *state)
{
    struct pc_starts *starts = &state->starts;
    if (lay_out_match(state) < 0)
        return -ENOTSUP;
    size_t fewest = is_by_task(state) ? FEWEST_STARTS : FEWEST_STARTS_BY_FIELD;
    size_t capacity = STARTS_PER_THREAD * count_threads();
    starts->map_key_size = starts->match_size + (state->span->nests ? PC_WORD : 0);
    starts->start_size = PC_START_KEY + state->tables.key.size;
    starts->slot_size = (int)pc_whole_cache_lines((size_t)starts->start_size);
    starts->map = pc_make_map(&state->objects, BPF_MAP_TYPE_HASH, (size_t)starts->map_key_size,
                              (size_t)starts->start_size, capacity > fewest ? capacity : fewest);
    int result = starts->map < 0 ? starts->map : load_take(state);
    if (result < 0)
        return result;
    return is_by_task(state)
               ? pc_make_region(&state->objects, (size_t)starts->slot_size << SLOT_BITS,
                                &starts->slots)
               : pc_make_region(&state->objects, PC_WORD << LOCK_BITS, &starts->locks);
}

void pc_starts_clear(struct pc_kernel_job *state,
                     void (*visit)(struct pc_kernel_job *state, const struct pc_start *start))
{
    const struct pc_starts *starts = &state->starts;
    for (size_t at = 0; at < starts->slots.size; at += (size_t)starts->slot_size) {
        struct pc_start *start = (void *)((char *)starts->slots.memory + at);
        if (visit && start->depth)
            visit(state, start);
        *start = (struct pc_start){0};
    }
    struct taken_start *taken = starts->taken.memory;
    uint64_t next[PC_COUNT(taken->match)] = {0};
    for (bool more = pc_next_in_map(starts->map, NULL, next); more;) {
        uint32_t result;
        memcpy(taken->match, next, sizeof(next));
        more = pc_next_in_map(starts->map, taken->match, next);
        taken->start.depth = 0;
        pc_run_program(starts->take, -1, &result);
        if (visit && taken->start.depth && !taken->match[starts->match_size / PC_WORD])
            visit(state, &taken->start);
    }
    state->control->lost_starts = 0;
}

static int level_at(const struct pc_program *program)
{
    return PC_AT_MATCH + program->state->starts.match_size;
}

static void emit_newest_level(struct pc_program *program)
{
    if (program->state->span->nests)
        pc_store_number(&program->code, STACK, level_at(program), 0);
}

static void emit_lose_start(struct pc_program *program, pc_label then)
{
    pc_emit_count_loss(program, PC_LOSS_STARTS_FULL);
    pc_atomic(&program->code, BPF_ADD, R1, CONTROL(lost_starts), R0);
    pc_jump(&program->code, then);
}

static void emit_try_slot(struct pc_program *program, pc_label found)
{
    struct pc_code *code = &program->code;
    const struct pc_starts *starts = &program->state->starts;
    pc_emit_hash(program, PC_AT_MATCH, PC_WORD, SLOT_BITS);
    pc_do(code, BPF_MUL, R0, starts->slot_size);
    pc_set_address(code, START, starts->slots.fd);
    pc_do_with(code, BPF_ADD, START, R0);
    pc_load(code, R0, START, OF_START(slot_owner));
    pc_load(code, R1, STACK, PC_AT_MATCH);
    pc_jump_if_with(code, R0, BPF_JEQ, R1, found);
}

static void emit_take_slot(struct pc_code *code, pc_label taken)
{
    pc_set(code, R0, 0);
    pc_load(code, R1, STACK, PC_AT_MATCH);
    pc_atomic(code, BPF_CMPXCHG, START, OF_START(slot_owner), R1);
    pc_jump_if(code, R0, BPF_JEQ, 0, taken);
}

void pc_emit_find_start(struct pc_program *program, bool create, pc_label none)
{
    struct pc_code *code = &program->code;
    const struct pc_starts *starts = &program->state->starts;
    pc_label in_map = pc_new_label(code), found = pc_new_label(code);
    if (starts->slots.memory)
        emit_try_slot(program, found);
    emit_newest_level(program);
    emit_map_call(program, BPF_FUNC_map_lookup_elem);
    pc_jump_if(code, R0, BPF_JNE, 0, in_map);
    if (!create)
        pc_jump(code, none);
    if (starts->slots.memory)
        emit_take_slot(code, found);
    pc_store_zeros(code, STACK, PC_AT_KEY - PC_START_KEY, starts->start_size);
    pc_set_sum(code, R3, STACK, PC_AT_KEY - PC_START_KEY);
    pc_set(code, R4, BPF_NOEXIST);
    emit_map_call(program, BPF_FUNC_map_update_elem);
    emit_map_call(program, BPF_FUNC_map_lookup_elem);
    pc_jump_if(code, R0, BPF_JNE, 0, in_map);
    emit_lose_start(program, none);
    pc_place(code, in_map);
    pc_do_with(code, BPF_MOV, START, R0);
    pc_place(code, found);
}

/* A start that finds no room still counts in the depth, so that each end is paired with its own.
 * It comes back with a time of 0, and is a loss then. */
void pc_emit_push(struct pc_program *program)
{
    struct pc_code *code = &program->code;
    pc_label saved = pc_new_label(code);
    pc_load(code, R0, START, OF_START(depth));
    pc_jump_if(code, R0, BPF_JEQ, 0, saved);
    pc_store(code, STACK, level_at(program), R0);
    pc_do_with(code, BPF_MOV, R3, START);
    pc_set(code, R4, BPF_ANY);
    emit_map_call(program, BPF_FUNC_map_update_elem);
    pc_place(code, saved);
}

void pc_emit_pop(struct pc_program *program)
{
    struct pc_code *code = &program->code;
    const struct pc_kernel_job *state = program->state;
    pc_label was_last = pc_new_label(code), popped = pc_new_label(code);
    if (state->span->nests) {
        pc_load(code, R0, START, OF_START(depth));
        pc_jump_if(code, R0, BPF_JLE, 1, was_last);
        pc_do(code, BPF_SUB, R0, 1);
        pc_store(code, START, OF_START(depth), R0);
        pc_store(code, STACK, level_at(program), R0);
        pc_store_number(code, START, OF_START(time_ns), 0);
        emit_map_call(program, BPF_FUNC_map_lookup_elem);
        pc_jump_if(code, R0, BPF_JEQ, 0, popped);
        pc_do_with(code, BPF_MOV, R1, R0);
        pc_copy(code, START, OF_START(time_ns), R1, OF_START(time_ns),
                state->starts.start_size - OF_START(time_ns));
        emit_map_call(program, BPF_FUNC_map_delete_elem);
        pc_jump(code, popped);
    }
    pc_place(code, was_last);
    if (is_by_task(state))
        pc_store_number(code, START, OF_START(depth), 0);
    else
        emit_map_call(program, BPF_FUNC_map_delete_elem);
    pc_place(code, popped);
}

/* A program may not loop for long. Deeper levels stay until another thread with that id nests as
 * deep, and are never taken for its own. */
static void emit_release_levels(struct pc_program *program)
{
    struct pc_code *code = &program->code;
    pc_label next = pc_new_label(code), released = pc_new_label(code);
    pc_set(code, VALUE, 1);
    pc_place(code, next);
    pc_load(code, R0, START, OF_START(depth));
    pc_jump_if_with(code, VALUE, BPF_JGE, R0, released);
    pc_store(code, STACK, level_at(program), VALUE);
    emit_map_call(program, BPF_FUNC_map_delete_elem);
    pc_do(code, BPF_ADD, VALUE, 1);
    pc_jump_if(code, VALUE, BPF_JLE, MOST_LEVELS_RELEASED, next);
    pc_place(code, released);
    emit_newest_level(program);
}

void pc_emit_release(struct pc_program *program)
{
    struct pc_code *code = &program->code;
    pc_label in_map = pc_new_label(code), released = pc_new_label(code);
    if (program->state->span->nests)
        emit_release_levels(program);
    pc_load(code, R0, START, OF_START(slot_owner));
    pc_jump_if(code, R0, BPF_JEQ, 0, in_map);
    pc_store_number(code, START, OF_START(depth), 0);
    pc_unlock(code, START, OF_START(slot_owner));
    pc_jump(code, released);
    pc_place(code, in_map);
    emit_map_call(program, BPF_FUNC_map_delete_elem);
    pc_place(code, released);
}

void pc_emit_lock_match(struct pc_program *program, pc_label contended)
{
    struct pc_code *code = &program->code;
    const struct pc_starts *starts = &program->state->starts;
    if (!starts->locks.memory)
        return;
    pc_label again = pc_new_label(code), locked = pc_new_label(code);
    pc_emit_hash(program, PC_AT_MATCH, starts->match_size, LOCK_BITS);
    pc_do(code, BPF_MUL, R0, PC_WORD);
    pc_set_address(code, R2, starts->locks.fd);
    pc_do_with(code, BPF_ADD, R2, R0);
    pc_store(code, STACK, PC_AT_LOCK, R2);
    pc_set(code, VALUE, MOST_SPINS);
    pc_place(code, again);
    pc_set(code, R1, 1);
    pc_atomic(code, BPF_XCHG, R2, 0, R1);
    pc_jump_if(code, R1, BPF_JEQ, 0, locked);
    pc_do(code, BPF_SUB, VALUE, 1);
    pc_jump_if(code, VALUE, BPF_JNE, 0, again);
    pc_emit_count_loss(program, PC_LOSS_CONTENDED);
    pc_jump(code, contended);
    pc_place(code, locked);
}

void pc_emit_unlock_match(struct pc_program *program)
{
    if (!program->state->starts.locks.memory)
        return;
    pc_load(&program->code, R2, STACK, PC_AT_LOCK);
    pc_unlock(&program->code, R2, 0);
}
