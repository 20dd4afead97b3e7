#include "core/collection/gaps.h"

#include "core/collection/pauses.h"
#include "lib/base/clock.h"

enum { MOST_REASONS = 1024 };

static const char *keep_reason(struct pc_collection *collection, const char *reason)
{
    char *kept = pc_map_get_text(&collection->reasons, reason);
    if (kept)
        return kept;
    if (collection->reasons.count < MOST_REASONS &&
        (kept = pc_arena_strdup(&collection->arena, reason)) &&
        pc_map_put_text(&collection->reasons, kept, kept) == 0)
        return kept;
    return "part of the target went unobserved, and there is no room to keep the cause";
}

static void tell(struct pc_collection *collection, struct pc_gap gap)
{
    if (collection->consumer->kind->gap && !pc_collection_is_paused(collection))
        collection->consumer->kind->gap(collection->consumer, &gap);
}

void pc_gap_report(struct pc_collection *collection, const struct pc_subject *subject,
                   const struct pc_instance *instance, uint64_t start_ns, const char *reason)
{
    tell(collection,
         (struct pc_gap){subject, instance, NULL, start_ns, pc_clock_ns(CLOCK_MONOTONIC),
                         keep_reason(collection, reason)});
}

void pc_gap_report_everywhere(struct pc_collection *collection, const struct pc_event *event,
                              uint64_t start_ns, const char *reason)
{
    tell(collection, (struct pc_gap){NULL, NULL, event, start_ns, pc_clock_ns(CLOCK_MONOTONIC),
                                     keep_reason(collection, reason)});
}

void pc_gap_begin(struct pc_collection *collection, struct pc_subject *subject,
                  struct pc_instance *instance, uint64_t start_ns, const char *reason)
{
    struct pc_lasting_gap *gap = instance ? &instance->gap : &subject->gap;
    if (gap->reason)
        return;
    *gap = (struct pc_lasting_gap){keep_reason(collection, reason), start_ns};
    tell(collection, (struct pc_gap){subject, instance, NULL, start_ns, 0, gap->reason});
}

void pc_gap_end(struct pc_collection *collection, struct pc_subject *subject,
                struct pc_instance *instance)
{
    struct pc_lasting_gap *gap = instance ? &instance->gap : &subject->gap, ended = *gap;
    gap->reason = NULL;
    if (ended.reason)
        pc_gap_report(collection, subject, instance, ended.start_ns, ended.reason);
}

static void tell_lasting(struct pc_collection *collection, const struct pc_subject *subject,
                         const struct pc_instance *instance, struct pc_lasting_gap *gap,
                         bool begins)
{
    if (!gap->reason)
        return;
    uint64_t now_ns = pc_clock_ns(CLOCK_MONOTONIC);
    gap->start_ns = begins ? now_ns : gap->start_ns;
    tell(collection,
         (struct pc_gap){subject, instance, NULL, gap->start_ns, begins ? 0 : now_ns, gap->reason});
}

static void tell_all_lasting(struct pc_collection *collection, bool begins)
{
    for (size_t i = 0; i < collection->subjects.count; i++) {
        struct pc_subject *subject = collection->subjects.items[i];
        tell_lasting(collection, subject, NULL, &subject->gap, begins);
        for (size_t j = 0; j < subject->instances.count; j++)
            tell_lasting(collection, subject, subject->instances.items[j],
                         &subject->instances.items[j]->gap, begins);
    }
}

void pc_gaps_suspend(struct pc_collection *collection)
{
    tell_all_lasting(collection, false);
}

void pc_gaps_resume(struct pc_collection *collection)
{
    tell_all_lasting(collection, true);
}
