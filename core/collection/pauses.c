#include "core/collection/pauses.h"

#include "core/collection/gaps.h"
#include "lib/base/clock.h"

#include <errno.h>

int pc_pauses_prepare(struct pc_collection *collection)
{
    size_t count = collection->plan->quantities.count;
    if (collection->pauses)
        return 0;
    struct pc_pauses *pauses =
        pc_arena_alloc(&collection->arena, 1, sizeof(*pauses) + count * sizeof(struct pc_pause));
    if (!pauses || !(pauses->chosen = PC_NEW(&collection->arena, bool, count + 1)))
        return -ENOMEM;
    collection->pauses = pauses;
    return 0;
}

int pc_collection_begin_head_start(struct pc_collection *collection)
{
    size_t count = collection->plan->quantities.count;
    if (collection->head_start)
        return 0;
    if (!(collection->head_start = PC_NEW(&collection->arena, bool, count + 1)))
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        collection->head_start[i] = !pc_quantity_is_paused(collection, i);
    collection->consumer->kind->pausing(collection->consumer, collection->head_start, true);
    return 0;
}

void pc_collection_end_head_start(struct pc_collection *collection)
{
    if (collection->head_start)
        collection->consumer->kind->pausing(collection->consumer, collection->head_start, false);
    collection->head_start = NULL;
}

uint64_t pc_pauses_add_time(struct pc_collection *collection, uint64_t now_ns)
{
    struct pc_pauses *pauses = collection->pauses;
    if (!pauses)
        return now_ns;
    uint64_t step = now_ns > pauses->timed_ns ? now_ns - pauses->timed_ns : 0;
    if (pauses->whole.lasts)
        pauses->whole.ns += step;
    else
        for (size_t i = 0; i < collection->plan->quantities.count; i++)
            pauses->quantities[i].ns += pauses->quantities[i].lasts ? step : 0;
    return pauses->timed_ns += step;
}

void pc_pauses_begin_interval(struct pc_collection *collection, uint64_t now_ns)
{
    struct pc_pauses *pauses = collection->pauses;
    if (!pauses)
        return;
    pauses->timed_ns = now_ns;
    pauses->whole.ns = 0;
    for (size_t i = 0; i < collection->plan->quantities.count; i++)
        pauses->quantities[i].ns = 0;
}

/* If it cannot be stopped it runs on, which only costs time. */
void pc_instance_join_pause(struct pc_collection *collection, const struct pc_subject *subject,
                            struct pc_instance *instance)
{
    struct pc_consumer *consumer = collection->consumer;
    if (!pc_collection_is_paused(collection) || !collection->running || !instance->open ||
        subject->site.pid >= 0 || subject->home == PC_HOME_DEVICE ||
        (consumer->kind->runs_in_pause && consumer->kind->runs_in_pause(consumer, instance)))
        return;
    instance->resting = true;
    pc_instance_switch(instance, consumer, false);
}

static void wake(struct pc_collection *collection, struct pc_subject *subject,
                 struct pc_instance *instance)
{
    if (instance->resting && pc_instance_switch(instance, collection->consumer, true) < 0)
        pc_gap_begin(collection, subject, instance, pc_clock_ns(CLOCK_MONOTONIC),
                     "it could not be enabled after a pause");
    instance->resting = false;
}

void pc_collection_set_resting(struct pc_collection *collection, bool resting)
{
    for (size_t i = 0; i < collection->subjects.count; i++) {
        struct pc_subject *subject = collection->subjects.items[i];
        for (size_t j = 0; j < subject->instances.count; j++) {
            if (resting)
                pc_instance_join_pause(collection, subject, subject->instances.items[j]);
            else
                wake(collection, subject, subject->instances.items[j]);
        }
    }
}

void pc_collection_pause(struct pc_collection *collection, bool paused)
{
    struct pc_pauses *pauses = collection->pauses;
    size_t count = collection->plan->quantities.count;
    bool changes = false, all_paused = paused, were_all_paused = pauses->whole.lasts;
    for (size_t i = 0; i < count; i++) {
        pauses->chosen[i] &= pauses->quantities[i].lasts != paused;
        changes |= pauses->chosen[i];
        all_paused &= pauses->chosen[i] || pauses->quantities[i].lasts;
    }
    if (!changes)
        return;
    /* Events run, and gaps are told, on both sides of the moment that the consumer chooses. */
    if (were_all_paused)
        pc_collection_set_resting(collection, false);
    if (all_paused)
        pc_gaps_suspend(collection);
    pc_pauses_add_time(collection, pc_clock_ns(CLOCK_MONOTONIC));
    collection->consumer->kind->pausing(collection->consumer, pauses->chosen, paused);
    for (size_t i = 0; i < count; i++)
        pauses->quantities[i].lasts ^= pauses->chosen[i];
    pauses->whole.lasts = all_paused;
    if (were_all_paused)
        pc_gaps_resume(collection);
    if (all_paused)
        pc_collection_set_resting(collection, true);
}
