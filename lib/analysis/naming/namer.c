#include "lib/analysis/naming/namer.h"

#include "lib/base/clock.h"

#define SWEEP_INTERVAL PC_SECOND
enum { MOST_SYMBOL_BYTES = 32 << 20, MOST_ORDERED_BYTES = 64 << 20 };

static void take_record(void *context, const struct perf_event_header *record)
{
    struct pc_namer *namer = context;
    struct pc_resolver *resolver = &namer->resolver;
    struct pcollect_sample sample;
    struct pc_sideband other;
    if (pc_resolver_status(resolver) < 0)
        return;
    if (record->type == PERF_RECORD_SAMPLE) {
        if (pc_sample_decode(namer->capture, record, &sample) < 0)
            return;
        struct pc_thread *thread = pc_task_tree_thread(&resolver->tasks, sample.pid, sample.tid);
        if (pc_allocated(&resolver->binaries, thread))
            pc_resolve(resolver, thread, &sample, record->misc & PERF_RECORD_MISC_CPUMODE_MASK,
                       true);
    } else if (pc_sideband_decode(namer->capture, record, &other) == 0) {
        /* A reader must know which version of a file this maps before it gets to the record. */
        struct pc_binary *binary = pc_reach_renew(&namer->upkeep.reach, resolver, &other);
        resolver->binaries.time_ns = other.time_ns;
        if (binary && binary->version)
            pc_storing_put_version(&resolver->binaries, binary);
        pc_resolver_apply(resolver, &other);
    }
}

int pc_namer_init(struct pc_namer *namer, const struct pc_naming_options *options)
{
    *namer = (struct pc_namer){
        .options = *options,
        .order = {.deliver = take_record, .context = namer, .most_bytes = MOST_ORDERED_BYTES}};
    pc_upkeep_init(&namer->upkeep, &namer->resolver, options->in_thread);
    int result = pc_resolver_init(&namer->resolver, &(struct pc_symbol_sources){.live = true});
    namer->resolver.binaries.storing = &namer->storing;
    /* Lines are too many to repeat, and an agent has no memory to spare for debug info. */
    namer->storing.with_lines = !namer->options.repeats;
    return result;
}

void pc_namer_free(struct pc_namer *namer)
{
    pc_order_free(&namer->order);
    pc_storing_free(&namer->storing);
    pc_upkeep_free(&namer->upkeep);
    pc_resolver_free(&namer->resolver);
}

static void sweep(struct pc_namer *namer)
{
    if (!pc_upkeep_is_due(&namer->upkeep, SWEEP_INTERVAL, namer->order.newest))
        return;
    pc_storing_retry(&namer->resolver.binaries, namer->patience_ns);
    pc_storing_flush(&namer->resolver.binaries);
    pc_upkeep_sweep(&namer->upkeep, namer->ordered_ns);
}

static void say_named(struct pc_namer *namer)
{
    const struct pc_storing *storing = &namer->storing;
    uint64_t until_ns = namer->ordered_ns;
    if (storing->unsettled.count && storing->unsettled.items[0].time_ns <= until_ns)
        until_ns = storing->unsettled.items[0].time_ns - 1;
    pc_storing_flush(&namer->resolver.binaries);
    if (until_ns > namer->named_ns)
        pc_named_until_encode(&namer->storing.notes, namer->named_ns = until_ns);
    pc_allocated(&namer->resolver.binaries, !storing->notes.failed);
}

static void start_epoch(struct pc_namer *namer)
{
    namer->resolver.binaries.epoch++;
    if (namer->options.repeats) {
        pc_seen_clear(&namer->storing.seen);
        pc_resolver_clear_cache(&namer->resolver);
    }
}

static void end_round(struct pc_namer *namer)
{
    start_epoch(namer);
    if (namer->order.final > namer->ordered_ns)
        namer->ordered_ns = namer->order.final;
    pc_order_end_round(&namer->order);
    if (!namer->options.may_lag)
        pc_storing_retry(&namer->resolver.binaries, UINT64_MAX);
    /* What is in use stays, or it would be read again in every epoch. */
    pc_binaries_trim(&namer->resolver.binaries, MOST_SYMBOL_BYTES,
                     namer->resolver.binaries.epoch - 1);
    sweep(namer);
    say_named(namer);
}

int pc_namer_feed(struct pc_namer *namer, const struct pcollect_records *records)
{
    const struct perf_event_header *record;
    if (records->capture != namer->capture) {
        pc_order_flush(&namer->order);
        namer->capture = records->capture;
        pc_resolver_describe(&namer->resolver, namer->capture);
    }
    for (size_t offset = 0; pc_resolver_status(&namer->resolver) == 0 &&
                            (record = pc_record_next(records, &offset));) {
        struct pcollect_records one = {records->capture, record, record->size};
        if (record->type == PCOLLECT_RECORD_ROUND)
            end_round(namer);
        else
            pc_allocated(&namer->resolver.binaries, pc_order_feed(&namer->order, &one) == 0);
    }
    return pc_resolver_status(&namer->resolver);
}

int pc_namer_flush(struct pc_namer *namer)
{
    if (pc_resolver_status(&namer->resolver) < 0)
        return -ENOMEM;
    start_epoch(namer);
    pc_order_flush(&namer->order);
    namer->resolver.binaries.epoch++;
    pc_storing_retry(&namer->resolver.binaries, UINT64_MAX);
    namer->ordered_ns = namer->order.newest;
    say_named(namer);
    return pc_resolver_status(&namer->resolver);
}
