#include "lib/analysis/naming/upkeep.h"

#include "lib/base/clock.h"

/* Up to twice as long, for programs that run again and again. */
#define KEPT_UNMAPPED (15 * PC_SECOND)

void pc_upkeep_init(struct pc_upkeep *upkeep, struct pc_resolver *resolver, bool may_read)
{
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC);
    *upkeep = (struct pc_upkeep){.resolver = resolver, .swept_ns = now, .marked_ns = now};
    pc_reach_init(&upkeep->reach, may_read);
}

void pc_upkeep_free(struct pc_upkeep *upkeep)
{
    pc_reach_free(&upkeep->reach);
}

void pc_upkeep_meet(struct pc_upkeep *upkeep, const struct pcollect_records *records)
{
    const struct pcollect_capture *capture = records->capture;
    struct pc_resolver *resolver = upkeep->resolver;
    const struct perf_event_header *record;
    struct pc_sideband other;
    if (pc_resolver_status(resolver) < 0)
        return;
    for (size_t i = 0; i < capture->event_count; i++) {
        upkeep->reach.unwinds |= capture->events[i]->attr->sample_type & PERF_SAMPLE_STACK_USER;
        if (!capture->events[i]->attr->exclude_kernel && !resolver->kernel.looked_epoch)
            pc_kernel_look(&resolver->kernel);
    }
    for (size_t offset = 0; (record = pc_record_next(records, &offset));)
        if (record->type != PERF_RECORD_SAMPLE && pc_sideband_decode(capture, record, &other) == 0)
            pc_reach_meet(&upkeep->reach, resolver, &other);
}

bool pc_upkeep_is_due(const struct pc_upkeep *upkeep, uint64_t interval_ns, uint64_t reached_ns)
{
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC);
    return now - upkeep->swept_ns >= interval_ns && reached_ns + 2 * PC_SECOND >= now;
}

void pc_upkeep_sweep(struct pc_upkeep *upkeep, uint64_t resolved_ns)
{
    struct pc_binaries *binaries = &upkeep->resolver->binaries;
    struct pc_reach *reach = &upkeep->reach;
    uint64_t now = upkeep->swept_ns = pc_clock_ns(CLOCK_MONOTONIC);
    if (now - upkeep->marked_ns > KEPT_UNMAPPED) {
        upkeep->marked_ns = now;
        upkeep->marks[0] = upkeep->marks[1];
        upkeep->marks[1] = binaries->epoch;
    }
    for (size_t i = 0; i < reach->open.count; i++)
        if (reach->open.items[i].binary->used < upkeep->marks[0])
            reach->open.items[i].binary->used = upkeep->marks[0];
    pc_resolver_sweep(upkeep->resolver, resolved_ns, binaries->epoch + 1 - upkeep->marks[0]);
    pc_reach_release(reach, binaries);
}
