#include "core/collection/doubts.h"

#include "core/collection/gaps.h"
#include "core/open/doubts.h"

void pc_collection_report_doubts(struct pc_collection *collection, uint64_t since_ns,
                                 bool after_read)
{
    struct pc_findings *findings = collection->findings;
    if (!findings->has_doubts)
        return;
    for (size_t i = 0; i < collection->subjects.count; i++)
        for (size_t j = 0; j < collection->subjects.items[i]->instances.count; j++)
            pc_doubts_read(collection->subjects.items[i]->instances.items[j]->doubts);
    for (size_t i = 0; i < collection->plan->events.count; i++) {
        if (!findings->events[i].doubted)
            continue;
        findings->events[i].doubted = after_read;
        pc_gap_report_everywhere(collection, collection->plan->events.items[i], since_ns,
                                 "the kernel could not read a string that the filter tests, as its "
                                 "page was not in memory; such calls are left out");
    }
}
