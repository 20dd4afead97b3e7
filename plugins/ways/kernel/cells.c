#include "plugins/ways/kernel/cells.h"

#include "lib/base/histogram.h"
#include "plugins/ways/kernel/operands.h"

enum {
    WAYS = 4, /* a key may be in any of this many cells in a row */
    FEWEST_HASH_BITS = 6,
    MOST_HASH_BITS = 12,
    /* For all jobs of a group together. */
    TABLES_BUDGET = 32 << 20,
    RING_BUDGET_PER_CPU = 1 << 20,
    RING_BUDGET = 16 << 20,
    SMALLEST_RING = 1 << 18,
    PER_PLACE = PCOLLECT_PER_CPU | PCOLLECT_PER_CORE | PCOLLECT_PER_DIE | PCOLLECT_PER_PACKAGE |
                PCOLLECT_PER_NODE
};

#define TOTAL(member) ((int)offsetof(struct pc_totals, member))

/* ---- Layout ---- */

static int add_part(struct pc_key_layout *key, bool needed, int size)
{
    if (!needed)
        return -1;
    int offset = key->size;
    key->size += pc_whole_words(size);
    return offset;
}

/* Texts of several sizes fit the largest, because zeros end them. */
static int measure_key(struct pc_kernel_job *state, size_t index)
{
    const struct pc_breakdown *breakdown = state->breakdown;
    int *largest = &state->tables.key.key_sizes[index];
    for (size_t i = 0; i < breakdown->tap_count; i++) {
        for (size_t j = 0; j < breakdown->taps[i].rule_count; j++) {
            int size = pc_operand_size(&breakdown->taps[i].rules[j].keys[index]);
            if (size && *largest && size != *largest &&
                breakdown->keys[index].kind == PC_FIELD_ARRAY)
                return PC_REFUSE(state, "its events have arrays '%s' of different sizes",
                                 breakdown->keys[index].name);
            *largest = size > *largest ? size : *largest;
        }
    }
    return 0;
}

static int lay_out_key(struct pc_kernel_job *state)
{
    const struct pc_job *job = state->job;
    struct pc_key_layout *key = &state->tables.key;
    bool on_cgroups = job->target == PC_JOB_CGROUPS;
    key->place = add_part(
        key, state->breakdown->measure == PC_MEASURE_HISTOGRAM || job->per & PER_PLACE, PC_WORD);
    key->ids = add_part(key, pc_has_task_series(state), PC_WORD);
    key->comm = add_part(key, job->per & PCOLLECT_PER_COMM, PC_TASK_NAME_SIZE);
    key->cgroup = add_part(key, on_cgroups || job->per & PCOLLECT_PER_CGROUP, PC_WORD);
    key->start_cgroup =
        add_part(key, on_cgroups && state->span && state->span->within_thread, PC_WORD);
    for (size_t i = 0; i < state->breakdown->key_count; i++) {
        if (measure_key(state, i) < 0)
            return -ENOTSUP;
        key->keys[i] = add_part(key, true, key->key_sizes[i]);
    }
    if (key->size > PC_LARGEST_KEY)
        return PC_REFUSE(state, "its keys take %d bytes, and a program has room for %d", key->size,
                         PC_LARGEST_KEY);
    return 0;
}

static int count_possible_cpus(struct pc_kernel_job *state)
{
    const struct pcollect_host *host = state->host;
    struct pc_cpuset possible;
    char list[4096];
    if (host->read_file(host, "devices/system/cpu/possible", list, sizeof(list)) < 0 ||
        pc_cpuset_parse(&possible, list) < 0)
        return PC_REFUSE(state, "sysfs does not say how many CPUs there can be");
    PC_EACH_CPU (cpu, &possible)
        state->tables.cpu_count = cpu + 1;
    return 0;
}

static void size_tables(struct pc_tables *tables, int hash_bits)
{
    tables->hash_bits = hash_bits;
    tables->cell_count = ((size_t)1 << hash_bits) + WAYS - 1;
    tables->table_size = pc_whole_cache_lines(tables->cell_count * (size_t)tables->cell_size);
    tables->cpu_size = sizeof(struct pc_cpu) + 2 * tables->table_size;
}

int pc_cells_make(struct pc_kernel_job *state)
{
    static const int totals_sizes[] = {[PC_MEASURE_HITS] = TOTAL(sum_low),
                                       [PC_MEASURE_SUM] = TOTAL(min),
                                       [PC_MEASURE_HISTOGRAM] = sizeof(struct pc_totals)};
    const struct pc_job *job = state->job;
    struct pc_tables *tables = &state->tables;
    int result = lay_out_key(state) ?: count_possible_cpus(state);
    if (result < 0)
        return result;
    size_t cpus = (size_t)tables->cpu_count, ring_size = RING_BUDGET;
    tables->totals_size = totals_sizes[state->breakdown->measure];
    tables->cell_size = tables->totals_size + tables->key.size;
    size_tables(tables, tables->key.size ? MOST_HASH_BITS : FEWEST_HASH_BITS);
    while (tables->hash_bits > FEWEST_HASH_BITS &&
           tables->cpu_size * cpus * job->job_count > TABLES_BUDGET)
        size_tables(tables, tables->hash_bits - 1);
    size_t ring_budget =
        cpus * RING_BUDGET_PER_CPU < RING_BUDGET ? cpus * RING_BUDGET_PER_CPU : RING_BUDGET;
    while (ring_size > SMALLEST_RING && ring_size * job->job_count > ring_budget)
        ring_size /= 2;

    return pc_make_region(&state->objects, tables->cpu_size * cpus, &tables->region)
               ?: pc_bpf_ring_make(&state->objects, ring_size, &state->ring);
}

void pc_cells_note_wanted_cpus(struct pc_kernel_job *state)
{
    for (int cpu = 0; state->job->cpus && cpu < state->tables.cpu_count; cpu++)
        pc_cpu_of(&state->tables, cpu)->wanted = pc_cpuset_has(state->job->cpus, cpu);
}

/* ---- Keys ---- */

void pc_emit_actor(struct pc_program *program, enum pc_register base, int offset, pc_label on_loss)
{
    struct pc_code *code = &program->code;
    const struct pc_key_layout *key = &program->state->tables.key;
    if (key->ids >= 0) {
        pc_emit_local_ids(program, on_loss);
        pc_store(code, base, offset + key->ids, R0);
    }
    if (key->comm >= 0)
        pc_emit_task_name(program, base, offset + key->comm);
    if (key->cgroup >= 0) {
        pc_call(code, BPF_FUNC_get_current_cgroup_id);
        pc_store(code, base, offset + key->cgroup, R0);
    }
}

void pc_emit_keys(struct pc_program *program, const struct pc_rule *rule, enum pc_register base,
                  int offset, pc_label on_loss)
{
    const struct pc_key_layout *key = &program->state->tables.key;
    for (size_t i = 0; i < program->state->breakdown->key_count; i++) {
        struct pc_room room = {base, offset + key->keys[i], pc_whole_words(key->key_sizes[i])};
        if (rule->keys[i].source != PC_OPERAND_NONE)
            pc_emit_operand(program, &rule->keys[i], room, false, on_loss);
    }
}

/* R1 becomes pc_bucket_index(R0). BPF cannot count leading zeros, so this halves its way there. */
static void emit_bucket_of_magnitude(struct pc_code *code)
{
    pc_label found = pc_new_label(code);
    pc_do_with(code, BPF_MOV, R1, R0);
    pc_jump_if(code, R0, BPF_JEQ, 0, found);
    pc_do(code, BPF_SUB, R0, 1);
    pc_set(code, R1, 1);
    for (int shift = 32; shift; shift /= 2) {
        pc_label smaller = pc_new_label(code);
        pc_jump_if(code, R0, BPF_JLT, UINT64_C(1) << (shift + PC_BUCKET_BITS), smaller);
        pc_do(code, BPF_RSH, R0, shift);
        pc_do(code, BPF_ADD, R1, shift << PC_BUCKET_BITS);
        pc_place(code, smaller);
    }
    pc_do_with(code, BPF_ADD, R1, R0);
    pc_place(code, found);
}

/* Negates the target if R2 is all ones, and keeps it if R2 is 0. */
static void emit_apply_sign(struct pc_code *code, enum pc_register target)
{
    pc_do_with(code, BPF_XOR, target, R2);
    pc_do_with(code, BPF_SUB, target, R2);
}

static void emit_store_place(struct pc_program *program)
{
    struct pc_code *code = &program->code;
    pc_load(code, R0, STACK, PC_AT_CPU_NUMBER);
    pc_do(code, BPF_LSH, R1, 32);
    pc_do_with(code, BPF_OR, R0, R1);
    pc_store(code, STACK, PC_AT_KEY + program->state->tables.key.place, R0);
}

void pc_emit_place(struct pc_program *program)
{
    struct pc_code *code = &program->code;
    const struct pc_breakdown *breakdown = program->state->breakdown;
    if (program->state->tables.key.place < 0)
        return;
    if (breakdown->measure != PC_MEASURE_HISTOGRAM) {
        pc_set(code, R1, 0);
    } else if (!breakdown->is_signed) {
        pc_do_with(code, BPF_MOV, R0, VALUE);
        emit_bucket_of_magnitude(code);
    } else {
        pc_do_with(code, BPF_MOV, R0, VALUE);
        pc_do_with(code, BPF_MOV, R2, VALUE);
        pc_do(code, BPF_ARSH, R2, 63);
        emit_apply_sign(code, R0);
        emit_bucket_of_magnitude(code);
        emit_apply_sign(code, R1);
    }
    emit_store_place(program);
}

void pc_emit_stray_place(struct pc_program *program, int bucket)
{
    pc_set(&program->code, R1, (uint64_t)bucket);
    emit_store_place(program);
}

void pc_emit_unless_cpu_wanted(struct pc_program *program, pc_label unwanted)
{
    if (!program->state->job->cpus)
        return;
    pc_load(&program->code, R0, CPU, OF_CPU(wanted));
    pc_jump_if(&program->code, R0, BPF_JEQ, 0, unwanted);
}

/* ---- Adding ---- */

/* R0 becomes the high word of VALUE as a number of 128 bits. */
static void emit_high_word(struct pc_program *program)
{
    if (program->state->breakdown->is_signed) {
        pc_do_with(&program->code, BPF_MOV, R0, VALUE);
        pc_do(&program->code, BPF_ARSH, R0, 63);
    } else {
        pc_set(&program->code, R0, 0);
    }
}

static void emit_first_totals(struct pc_program *program, enum pc_register base, int offset)
{
    struct pc_code *code = &program->code;
    enum pc_measure measure = program->state->breakdown->measure;
    pc_store_number(code, base, offset + TOTAL(hits), 1);
    if (measure == PC_MEASURE_HITS)
        return;
    emit_high_word(program);
    pc_store(code, base, offset + TOTAL(sum_low), VALUE);
    pc_store(code, base, offset + TOTAL(sum_high), R0);
    if (measure == PC_MEASURE_SUM)
        return;
    pc_store(code, base, offset + TOTAL(min), VALUE);
    pc_store(code, base, offset + TOTAL(max), VALUE);
}

static void emit_extreme(struct pc_code *code, int offset, int test_to_keep)
{
    pc_label keep = pc_new_label(code);
    pc_load(code, R0, R3, offset);
    pc_jump_if_with(code, R0, test_to_keep, VALUE, keep);
    pc_store(code, R3, offset, VALUE);
    pc_place(code, keep);
}

/* To the cell at R3, whose hits are in R4. */
static void emit_further_totals(struct pc_program *program)
{
    struct pc_code *code = &program->code;
    const struct pc_breakdown *breakdown = program->state->breakdown;
    pc_do(code, BPF_ADD, R4, 1);
    pc_store(code, R3, TOTAL(hits), R4);
    if (breakdown->measure == PC_MEASURE_HITS)
        return;
    pc_label no_carry = pc_new_label(code);
    emit_high_word(program);
    pc_load(code, R1, R3, TOTAL(sum_low));
    pc_do_with(code, BPF_ADD, R1, VALUE);
    pc_store(code, R3, TOTAL(sum_low), R1);
    pc_jump_if_with(code, R1, BPF_JGE, VALUE, no_carry);
    pc_do(code, BPF_ADD, R0, 1);
    pc_place(code, no_carry);
    pc_load(code, R1, R3, TOTAL(sum_high));
    pc_do_with(code, BPF_ADD, R1, R0);
    pc_store(code, R3, TOTAL(sum_high), R1);
    if (breakdown->measure == PC_MEASURE_SUM)
        return;
    emit_extreme(code, TOTAL(min), breakdown->is_signed ? BPF_JSLE : BPF_JLE);
    emit_extreme(code, TOTAL(max), breakdown->is_signed ? BPF_JSGE : BPF_JGE);
}

/* R3 becomes the first cell that the key may be in. */
static void emit_find_row(struct pc_program *program)
{
    struct pc_code *code = &program->code;
    const struct pc_tables *tables = &program->state->tables;
    pc_load(code, R1, CPU, OF_CPU(table));
    pc_do(code, BPF_AND, R1, 1);
    pc_do_with(code, BPF_MOV, R2, R1);
    pc_do(code, BPF_MUL, R2, PC_WORD);
    pc_do_with(code, BPF_ADD, R2, CPU);
    pc_store_number(code, R2, OF_CPU(used), 1);
    pc_do(code, BPF_MUL, R1, (int32_t)tables->table_size);
    pc_do(code, BPF_MUL, R0, tables->cell_size);
    pc_set_sum(code, R3, CPU, sizeof(struct pc_cpu));
    pc_do_with(code, BPF_ADD, R3, R1);
    pc_do_with(code, BPF_ADD, R3, R0);
}

/* Goes on with R3 at the last cell of the row if all are taken by other keys. */
static void emit_search_row(struct pc_program *program, pc_label found, pc_label vacant)
{
    struct pc_code *code = &program->code;
    const struct pc_tables *tables = &program->state->tables;
    for (int way = 0; way < WAYS; way++) {
        pc_label other_key = pc_new_label(code);
        if (way)
            pc_do(code, BPF_ADD, R3, tables->cell_size);
        pc_load(code, R4, R3, TOTAL(hits));
        pc_jump_if(code, R4, BPF_JEQ, 0, vacant);
        for (int at = 0; at < tables->key.size; at += PC_WORD) {
            pc_load(code, R0, R3, tables->totals_size + at);
            pc_load(code, R1, STACK, PC_AT_KEY + at);
            pc_jump_if_with(code, R0, BPF_JNE, R1, other_key);
        }
        pc_jump(code, found);
        pc_place(code, other_key);
    }
}

/* Sends one cell of the row to pcollect, each in turn, and leaves R3 at it. */
static void emit_evict(struct pc_program *program, pc_label ring_full)
{
    struct pc_code *code = &program->code;
    const struct pc_tables *tables = &program->state->tables;
    pc_load(code, R0, CPU, OF_CPU(evictions));
    pc_do(code, BPF_ADD, R0, 1);
    pc_store(code, CPU, OF_CPU(evictions), R0);
    pc_do(code, BPF_AND, R0, WAYS - 1);
    pc_do(code, BPF_MUL, R0, tables->cell_size);
    pc_set_sum(code, R2, R3, -(WAYS - 1) * tables->cell_size);
    pc_do_with(code, BPF_ADD, R2, R0);
    pc_emit_send(program, tables->cell_size, ring_full);
    pc_load(code, R3, STACK, PC_AT_RECORD);
}

/*
 * Taking the lock also orders memory, so that pcollect, having switched tables and then seen the
 * lock free, knows that no program is left in the old one. The lock can be taken only by a program
 * that this one has interrupted, and then the hit goes through the ring.
 */
void pc_emit_add(struct pc_program *program)
{
    struct pc_code *code = &program->code;
    const struct pc_tables *tables = &program->state->tables;
    pc_label found = pc_new_label(code), vacant = pc_new_label(code), unlock = pc_new_label(code),
             locked_out = pc_new_label(code), added = pc_new_label(code);
    pc_emit_hash(program, PC_AT_KEY, tables->key.size, tables->hash_bits);
    pc_set(code, R1, 1);
    pc_atomic(code, BPF_XCHG, CPU, OF_CPU(busy), R1);
    pc_jump_if(code, R1, BPF_JNE, 0, locked_out);
    emit_find_row(program);
    emit_search_row(program, found, vacant);
    emit_evict(program, unlock);

    pc_place(code, vacant);
    pc_copy(code, R3, tables->totals_size, STACK, PC_AT_KEY, tables->key.size);
    emit_first_totals(program, R3, 0);
    pc_jump(code, unlock);

    pc_place(code, locked_out);
    emit_first_totals(program, STACK, PC_AT_KEY - tables->totals_size);
    pc_set_sum(code, R2, STACK, PC_AT_KEY - tables->totals_size);
    pc_emit_send(program, tables->cell_size, added);
    pc_jump(code, added);

    pc_place(code, found);
    emit_further_totals(program);
    pc_place(code, unlock);
    pc_unlock(code, CPU, OF_CPU(busy));
    pc_place(code, added);
}
