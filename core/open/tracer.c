#include "core/open/tracer.h"

#include "core/kernel/calls.h"

struct pc_tracer_hold pc_tracer_hold(const struct pc_subject *subject)
{
    struct pc_tracer_hold hold = {{-1, -1}};
    const struct pc_counter *tracer = NULL;
    size_t opens = 0;
    for (size_t i = 0; i < subject->instances.count; i++) {
        const struct pc_instance *instance = subject->instances.items[i];
        for (size_t j = 0; !instance->open && j < instance->count; j++) {
            const struct pc_counter *counter = instance->members[j].counter;
            if (counter->source.flags & PCOLLECT_EVENT_TAKES_FUNCTIONS && counter->source.attr &&
                counter->source.data && !counter->refused) {
                tracer = counter;
                opens++;
            }
        }
    }
    for (size_t i = 0; opens > PC_COUNT(hold.fds) && i < PC_COUNT(hold.fds); i++) {
        struct perf_event_attr attr = {.size = sizeof(attr),
                                       .type = tracer->attr.fields.type,
                                       .config = tracer->attr.fields.config,
                                       .disabled = 1};
        hold.fds[i] = pc_perf_open(&attr, 0, -1, -1, 0);
    }
    return hold;
}

void pc_tracer_release(struct pc_tracer_hold hold)
{
    for (size_t i = 0; i < PC_COUNT(hold.fds); i++)
        if (hold.fds[i] >= 0)
            pc_perf_close(hold.fds[i]);
}
