#include "lib/analysis/naming/sieve.h"

#include "lib/analysis/profile/resolver.h"
#include "lib/recording/history.h"
#include "lib/recording/names.h"
#include "lib/recording/record_build.h"

enum { MILLISECOND_BITS = 20 };

/* How each of pcollect's samples starts, unless it has a data address. */
struct sample_start {
    struct perf_event_header header;
    uint64_t id, ip, task, time_ns, cpu;
};

void pc_sieve_describe(struct pc_sieve *sieve, const struct pcollect_capture *capture)
{
    const uint64_t needed = PC_SAMPLE_ID_FIELDS | PERF_SAMPLE_IP;
    const uint64_t harmless =
        PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW | PERF_SAMPLE_READ | PERF_SAMPLE_CGROUP;
    sieve->by_address = true;
    for (size_t i = 0; i < capture->event_count; i++)
        sieve->by_address &= (capture->events[i]->attr->sample_type & ~harmless) == needed &&
                             !pc_traces_functions(capture->events[i]);
}

/* The event and CPU are part of it, since only within one ring is the first also the oldest. */
static uint64_t hash_of_start(uint64_t id, uint64_t ip, uint64_t task, uint64_t time_ns,
                              uint64_t cpu)
{
    return pc_hash_with(pc_hash_with(ip, task << 8),
                        (time_ns >> MILLISECOND_BITS) + (cpu << 32) + (id << 48));
}

/* The registers come just before the copy. */
static uint64_t hash_of_copy(const struct pcollect_sample *sample)
{
    const char *copy = sample->user_stack, *start = (const char *)sample->user_registers ?: copy;
    return pc_hash(start, (size_t)(copy - start) + sample->user_stack_size);
}

/* 0 for a sample that cannot be told from others. */
static uint64_t hash_of(const struct pcollect_capture *capture,
                        const struct perf_event_header *record)
{
    struct pcollect_sample sample;
    /* Copies of the stack repeat only in waits, most of which give two samples with one copy. */
    if (pc_sample_decode(capture, record, &sample) < 0 ||
        (sample.user_stack && !pc_event_is_off_cpu(sample.event)) || sample.branch_count ||
        pc_traces_functions(sample.event))
        return 0;
    uint64_t hash = hash_of_start(sample.id, sample.ip, (uint32_t)sample.tid, sample.time_ns,
                                  (uint32_t)sample.cpu);
    for (size_t i = 0; i < sample.stack_depth; i++)
        hash = pc_hash_with(hash, sample.stack[i]);
    return sample.user_stack ? pc_hash_with(hash, hash_of_copy(&sample)) : hash;
}

static bool is_new(struct pc_sieve *sieve, const struct pcollect_capture *capture,
                   const struct perf_event_header *record)
{
    const struct sample_start *start = (const void *)record;
    uint64_t hash =
        sieve->by_address && record->size >= sizeof(*start)
            ? hash_of_start(start->id, start->ip, start->task, start->time_ns, start->cpu)
            : hash_of(capture, record);
    uint64_t *recent = &sieve->recent[hash >> (64 - PC_SIEVE_BITS)];
    if (hash && *recent == hash)
        return false;
    *recent = hash;
    return true;
}

bool pc_sieve_pass(struct pc_sieve *sieve, const struct pcollect_records *records, bool samples,
                   struct pc_buffer *out)
{
    const struct perf_event_header *record;
    bool executed = false;
    for (size_t offset = 0; (record = pc_record_next(records, &offset));) {
        if (record->type == PERF_RECORD_SAMPLE
                ? !samples || !is_new(sieve, records->capture, record)
                : !pc_history_takes(record))
            continue;
        pc_buffer_append(out, record, record->size);
        executed |= record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
    }
    return executed;
}
