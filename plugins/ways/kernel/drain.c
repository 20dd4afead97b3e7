#include "plugins/ways/kernel/drain.h"

#include "lib/base/clock.h"
#include "lib/base/histogram.h"
#include "lib/base/namespaces.h"
#include "lib/base/wide.h"
#include "plugins/ways/kernel/runqueue.h"
#include "plugins/ways/kernel/starts.h"

#include <string.h>

/* A program takes well under a microsecond, unless its virtual CPU is not running. */
#define PATIENCE_NS (200 * PC_MILLISECOND)

#define TRY_USER "; aggregate = user does not have this limit"

static const char *const reasons[PC_LOSS_KINDS] = {
    [PC_LOSS_SKIPPED] = "the kernel skipped hits that came while another BPF program was running "
                        "on their CPU" TRY_USER,
    [PC_LOSS_IN_DOUBT] = "spans were left out, because a hit was missed while they were open",
    [PC_LOSS_RING_FULL] =
        "hits were lost: new keys came faster than pcollect could take them from the kernel",
    [PC_LOSS_STARTS_FULL] = "spans were lost: more were open at once than the kernel's map holds",
    [PC_LOSS_CONTENDED] = "hits were lost: several CPUs had the same match at once" TRY_USER,
    [PC_LOSS_NESTED_NAMESPACE] = "hits were lost in a nested pid namespace, whose ids a BPF "
                                 "program cannot translate" TRY_USER,
    [PC_LOSS_UNKNOWN_BITS] =
        "a 32-bit program called exec, so its system calls may have the wrong names" TRY_USER};

static void report_gap(struct pc_kernel_job *state, const char *reason)
{
    state->job->results->gap(state->job->results, reason);
}

/* ---- Cells ---- */

static uint64_t word_at(const char *key, int offset)
{
    uint64_t word = 0;
    if (offset >= 0)
        memcpy(&word, key + offset, sizeof(word));
    return word;
}

/* Programs are told of a cgroup that is not, so that they spend no more cells on it. */
static bool is_in_target(struct pc_kernel_job *state, uint64_t cgroup)
{
    struct pc_results *results = state->job->results;
    if (state->job->target != PC_JOB_CGROUPS || results->covers(results, cgroup))
        return true;
    __atomic_store_n(&state->control->outside_cgroups[cgroup % PC_OUTSIDE_CGROUPS], cgroup,
                     __ATOMIC_RELAXED);
    return false;
}

static bool find_series(struct pc_kernel_job *state, const char *key, struct pc_cell *series)
{
    const struct pc_key_layout *layout = &state->tables.key;
    uint64_t ids = word_at(key, layout->ids);
    struct pc_actor actor = {.pid = (int32_t)(ids >> 32), .tid = (int32_t)ids};
    struct pc_key_value values[PC_MOST_KEYS] = {0};
    actor.cpu = (int32_t)word_at(key, layout->place);
    actor.cgroup = word_at(key, layout->cgroup);
    if (layout->comm >= 0)
        strncpy(actor.comm, key + layout->comm, sizeof(actor.comm) - 1);
    for (size_t i = 0; i < state->breakdown->key_count; i++) {
        enum pc_field_kind kind = state->breakdown->keys[i].kind;
        const char *bytes = key + layout->keys[i];
        size_t size = (size_t)layout->key_sizes[i];
        if (kind == PC_FIELD_NUMBER)
            values[i].number = word_at(bytes, 0);
        else
            values[i] = (struct pc_key_value){0, bytes,
                                              kind == PC_FIELD_TEXT ? strnlen(bytes, size) : size};
    }
    return state->job->results->find(state->job->results, &actor, values, series);
}

static void add_totals(struct pc_kernel_job *state, const struct pc_cell *series, int bucket,
                       const struct pc_totals *totals)
{
    struct pcollect_wide sum = {totals->sum_low, (int64_t)totals->sum_high};
    if (state->breakdown->measure == PC_MEASURE_HITS)
        pc_wide_add(series->count, pc_wide(totals->hits, false));
    else if (state->breakdown->measure == PC_MEASURE_SUM)
        pc_wide_add(series->count, sum);
    else if (pc_histogram_add_bucket(series->histogram, bucket, totals->hits) < 0)
        report_gap(state, "memory ran out");
    else
        pc_histogram_add_summary(series->histogram, totals->hits, sum, totals->min, totals->max);
}

static void take_cell(void *context, const void *cell)
{
    struct pc_kernel_job *state = context;
    const struct pc_tables *tables = &state->tables;
    struct pc_results *results = state->job->results;
    const char *key = (const char *)cell + tables->totals_size;
    struct pc_totals totals = {0};
    memcpy(&totals, cell, (size_t)tables->totals_size);
    int bucket = (int32_t)(word_at(key, tables->key.place) >> 32);
    bool ended_inside = is_in_target(state, word_at(key, tables->key.cgroup));
    bool began_inside = tables->key.start_cgroup < 0
                            ? ended_inside
                            : is_in_target(state, word_at(key, tables->key.start_cgroup));
    struct pc_cell series;
    if (began_inside != ended_inside) {
        *(began_inside ? &results->unfinished : &results->unstarted) += totals.hits;
    } else if (!ended_inside) {
        return;
    } else if (bucket >= PC_BUCKET_UNFINISHED) {
        *(bucket == PC_BUCKET_UNFINISHED ? &results->unfinished : &results->unstarted) +=
            totals.sum_low;
    } else if (find_series(state, key, &series)) {
        add_totals(state, &series, bucket, &totals);
        for (size_t i = 0; i < series.more_count; i++)
            add_totals(state, &series.more[i], bucket, &totals);
    }
}

static void take_table(struct pc_kernel_job *state, struct pc_cpu *cpu, uint64_t table)
{
    const struct pc_tables *tables = &state->tables;
    char *cell = (char *)(cpu + 1) + table * tables->table_size;
    for (size_t i = 0; i < tables->cell_count; i++, cell += tables->cell_size) {
        uint64_t *hits = (uint64_t *)(void *)cell;
        if (*hits) {
            take_cell(state, cell);
            *hits = 0;
        }
    }
    cpu->used[table] = 0;
}

/* Turns the programs to the other table, and waits for the one that may still be in this. */
static bool take_cpu(struct pc_kernel_job *state, struct pc_cpu *cpu, uint64_t give_up_ns)
{
    uint64_t table = cpu->table;
    if (!__atomic_load_n(&cpu->used[table], __ATOMIC_ACQUIRE) && !cpu->used[!table])
        return true;
    __atomic_store_n(&cpu->table, !table, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&cpu->busy, __ATOMIC_SEQ_CST))
        if (pc_clock_ns(CLOCK_MONOTONIC) > give_up_ns)
            return false; /* the table stays as it is, and is taken when its turn comes again */
    take_table(state, cpu, table);
    return true;
}

bool pc_drain_ring(struct pc_kernel_job *state)
{
    bool whole = pc_bpf_ring_drain(&state->ring, take_cell, state);
    __atomic_store_n(&state->control->reader_woken, 0, __ATOMIC_SEQ_CST);
    return whole;
}

static void take_hits(struct pc_kernel_job *state)
{
    uint64_t give_up_ns = pc_clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
    bool whole = true;
    pc_add_held_waits(state);
    for (int cpu = 0; cpu < state->tables.cpu_count; cpu++)
        whole &= take_cpu(state, pc_cpu_of(&state->tables, cpu), give_up_ns);
    while (!pc_drain_ring(state) && whole)
        whole = pc_clock_ns(CLOCK_MONOTONIC) <= give_up_ns;
    if (!whole)
        report_gap(state, "a CPU stalled in the middle of a hit, so that its hits come late");
}

/* ---- Gaps ---- */

/* From now on, no start that is open is trusted to be the one that an end belongs to. */
static void doubt_open_starts(struct pc_kernel_job *state)
{
    int64_t offset_ns = 0;
    pc_monotonic_offset(&offset_ns);
    __atomic_store_n(&state->control->doubt_ns, pc_clock_ns(CLOCK_MONOTONIC) - (uint64_t)offset_ns,
                     __ATOMIC_RELAXED);
}

uint64_t pc_count_all_skipped_runs(const struct pc_kernel_job *state)
{
    uint64_t count = 0;
    for (size_t i = 0; i < state->objects.programs.count; i++)
        count += pc_count_skipped_runs(state->objects.programs.items[i]);
    return count;
}

static void report_losses(struct pc_kernel_job *state)
{
    uint64_t skipped_runs = pc_count_all_skipped_runs(state);
    if (skipped_runs && state->follow_forks >= 0 && pc_count_skipped_runs(state->follow_forks))
        report_gap(state, "the kernel skipped the BPF program that follows new tasks, so one may "
                          "be missing" TRY_USER);
    if (skipped_runs != state->skipped_runs) {
        report_gap(state, reasons[PC_LOSS_SKIPPED]);
        doubt_open_starts(state);
    }
    state->skipped_runs = skipped_runs;
    for (int loss = 0; loss < PC_LOSS_KINDS; loss++) {
        uint64_t count = __atomic_load_n(&state->control->losses[loss], __ATOMIC_RELAXED);
        if (count == state->losses[loss])
            continue;
        report_gap(state, reasons[loss]);
        if (loss == PC_LOSS_SKIPPED || loss == PC_LOSS_CONTENDED)
            doubt_open_starts(state);
        if (loss != PC_LOSS_UNKNOWN_BITS) /* that process stays in doubt */
            state->losses[loss] = count;
    }
}

void pc_drain_all(struct pc_kernel_job *state)
{
    take_hits(state);
    report_losses(state);
    /* The news of a cgroup may have been lost, and have been made up for since. */
    for (size_t i = 0; state->job->target == PC_JOB_CGROUPS && i < PC_OUTSIDE_CGROUPS; i++)
        __atomic_store_n(&state->control->outside_cgroups[i], 0, __ATOMIC_RELAXED);
}

static void count_unfinished(struct pc_kernel_job *state, const struct pc_start *start)
{
    if (is_in_target(state, word_at((const char *)(start + 1), state->tables.key.start_cgroup)))
        state->job->results->unfinished += start->depth;
}

void pc_drop_starts(struct pc_kernel_job *state)
{
    if (state->span)
        pc_starts_clear(state, state->span->expects_strays ? NULL : count_unfinished);
}
