#include "core/count/counting.h"

#include "core/collection/pauses.h"
#include "core/exits/exits.h"
#include "core/hits/hits.h"
#include "core/read/reads.h"
#include "core/switches/switches.h"
#include "lib/base/error.h"

#include <stdlib.h>

static const struct pc_method_kind *const method_kinds[PC_METHODS] = {
    [PC_METHOD_READS] = &pc_reads_method,
    [PC_METHOD_HITS] = &pc_hits_method,
    [PC_METHOD_SWITCHES] = &pc_switches_method,
    [PC_METHOD_EXITS] = &pc_exits_method,
};

struct counting {
    struct pc_consumer consumer; /* first, so that it leads back here */
    const struct pc_sink *sink;
    const struct pc_collection *collection;
    struct pc_series_table table;
    struct pc_consumer *methods[PC_METHODS]; /* NULL for those that the plan does not use */
};

static struct counting *counting_of(const struct pc_consumer *consumer)
{
    return (struct counting *)consumer;
}

static struct pc_consumer *method_of(const struct pc_consumer *consumer,
                                     const struct pc_instance *instance)
{
    return counting_of(consumer)->methods[instance->kernel_group->method];
}

/* Calls a function on each method that has it. */
#define TELL_ALL(consumer, function, ...)                                                          \
    for (size_t each = 0; each < PC_METHODS; each++) {                                             \
        struct pc_consumer *method = counting_of(consumer)->methods[each];                         \
        if (method && method->kind->function)                                                      \
            method->kind->function(method, ##__VA_ARGS__);                                         \
    }

static int create(struct pc_consumer **made, struct pc_collection *collection,
                  const struct pc_sink *sink, struct pcollect_error *error)
{
    struct counting *counting = calloc(1, sizeof(*counting));
    if (!counting)
        return pc_no_memory(error);
    *counting = (struct counting){
        .consumer.kind = &pc_counting_kind, .sink = sink, .collection = collection};
    *made = &counting->consumer;
    int result =
        pc_series_init(&counting->table, collection->findings) < 0 ? pc_no_memory(error) : 0;
    for (size_t i = 0; result == 0 && i < PC_METHODS; i++)
        if (pc_plan_uses(collection->plan, i))
            result =
                method_kinds[i]->create(&counting->methods[i], collection, &counting->table, error);
    return result;
}

static void destroy(struct pc_consumer *consumer)
{
    TELL_ALL(consumer, destroy)
    pc_series_free(&counting_of(consumer)->table);
    free(counting_of(consumer));
}

static struct pc_cost cost(const struct pc_consumer *consumer, size_t subjects)
{
    struct pc_cost sum = {0};
    for (size_t i = 0; i < PC_METHODS; i++) {
        const struct pc_consumer *method = counting_of(consumer)->methods[i];
        if (!method || !method->kind->cost)
            continue;
        struct pc_cost own = method->kind->cost(method, subjects);
        sum.descriptors += own.descriptors;
        sum.locked_bytes += own.locked_bytes;
    }
    return sum;
}

static void shape(struct pc_consumer *consumer, const struct pc_event *event, bool leader,
                  struct perf_event_attr *attr)
{
    struct counting *counting = counting_of(consumer);
    struct pc_consumer *method =
        counting->methods[pc_plan_group_of(counting->table.plan, event)->method];
    if (method->kind->shape)
        method->kind->shape(method, event, leader, attr);
}

static int instance_added(struct pc_consumer *consumer, struct pc_subject *subject,
                          struct pc_instance *instance)
{
    struct pc_consumer *method = method_of(consumer, instance);
    return method->kind->instance_added ? method->kind->instance_added(method, subject, instance)
                                        : 0;
}

static void instance_dropped(struct pc_consumer *consumer, struct pc_instance *instance)
{
    struct pc_consumer *method = method_of(consumer, instance);
    if (method->kind->instance_dropped)
        method->kind->instance_dropped(method, instance);
}

static int opened(struct pc_consumer *consumer, const struct pc_subject *subject,
                  struct pc_instance *instance, struct pcollect_error *error)
{
    struct pc_consumer *method = method_of(consumer, instance);
    return method->kind->opened ? method->kind->opened(method, subject, instance, error) : 0;
}

static int switching(struct pc_consumer *consumer, struct pc_instance *instance, bool on)
{
    struct pc_consumer *method = method_of(consumer, instance);
    return method->kind->switching ? method->kind->switching(method, instance, on) : 0;
}

static void closing(struct pc_consumer *consumer, struct pc_instance *instance)
{
    struct pc_consumer *method = method_of(consumer, instance);
    if (method->kind->closing)
        method->kind->closing(method, instance);
}

static bool has_ended(struct pc_consumer *consumer, struct pc_subject *subject,
                      struct pc_instance *instance, bool cpu_was_offline)
{
    struct pc_consumer *method = method_of(consumer, instance);
    return method->kind->has_ended
               ? method->kind->has_ended(method, subject, instance, cpu_was_offline)
               : cpu_was_offline;
}

static void subject_named(struct pc_consumer *consumer, const struct pc_subject *subject,
                          const char *comm)
{
    TELL_ALL(consumer, subject_named, subject, comm)
}

static void subject_leaving(struct pc_consumer *consumer, struct pc_subject *subject)
{
    TELL_ALL(consumer, subject_leaving, subject)
}

static void instance_leaving(struct pc_consumer *consumer, struct pc_subject *subject,
                             struct pc_instance *instance)
{
    struct pc_consumer *method = method_of(consumer, instance);
    if (method->kind->instance_leaving)
        method->kind->instance_leaving(method, subject, instance);
}

static void cpus_changed(struct pc_consumer *consumer)
{
    TELL_ALL(consumer, cpus_changed)
}

static void take_gap(struct pc_consumer *consumer, const struct pc_gap *gap)
{
    struct pc_series_table *table = &counting_of(consumer)->table;
    if (gap->subject) {
        TELL_ALL(consumer, gap, gap)
        return;
    }
    for (size_t i = 0; i < table->plan->quantities.count; i++)
        if (!gap->event || gap->event->quantity->index == i)
            pc_mark(&table->accounts[i].marks, PC_SEEN_GAP, gap->reason);
}

static void started(struct pc_consumer *consumer)
{
    TELL_ALL(consumer, started)
}

static void end_interval(struct pc_consumer *consumer)
{
    TELL_ALL(consumer, end_interval)
}

/* A gauge is a level, which is as true in a pause as at any other time. */
static bool can_pause(const struct pc_series_table *table, size_t quantity)
{
    return table->plan->quantities.items[quantity]->planned.kind != PCOLLECT_KIND_GAUGE;
}

/* Methods go on marking a quantity while it is paused, so its marks are put aside meanwhile. */
static void pausing(struct pc_consumer *consumer, const bool *chosen, bool paused)
{
    struct pc_series_table *table = &counting_of(consumer)->table;
    TELL_ALL(consumer, pausing, chosen, paused)
    for (size_t i = 0; i < table->plan->quantities.count; i++) {
        struct pc_quantity_account *account = &table->accounts[i];
        if (!chosen[i] || !can_pause(table, i))
            continue;
        account->paused = paused;
        if (paused)
            account->marks_before_pause = account->marks;
        else
            account->marks = account->marks_before_pause;
    }
}

static bool runs_in_pause(struct pc_consumer *consumer, const struct pc_instance *instance)
{
    struct pc_consumer *method = method_of(consumer, instance);
    for (size_t i = 0; i < instance->kernel_group->count; i++)
        if (!can_pause(&counting_of(consumer)->table,
                       instance->kernel_group->events[i]->quantity->index))
            return true;
    return method->kind->runs_in_pause && method->kind->runs_in_pause(method, instance);
}

static int make_readings(struct counting *counting, struct pcollect_counts *counts)
{
    struct pc_series_table *table = &counting->table;
    const struct pc_pauses *pauses = counting->collection->pauses;
    size_t count = pauses ? table->plan->quantities.count : 0;
    for (size_t i = 0; i < count; i++) {
        struct pc_quantity_account *account = &table->accounts[i];
        account->paused_ns = can_pause(table, i) ? pauses->quantities[i].ns : 0;
        if (!account->paused)
            continue;
        account->marks = account->marks_before_pause;
        account->marks.seen |= PC_SEEN_IDLE;
    }
    int result = pc_series_readings(table, counts);
    for (size_t i = 0; result == 0 && i < count; i++)
        table->accounts[i].marks_before_pause = (struct pc_marks){0};
    return result;
}

static int deliver(struct pc_consumer *consumer, struct pcollect_counts *counts)
{
    struct counting *counting = counting_of(consumer);
    int result = make_readings(counting, counts);
    if (result < 0)
        return result;
    counting->sink->counts(counting->sink->context, counts);
    for (size_t i = 0; i < PC_METHODS; i++)
        if (counting->methods[i] && method_kinds[i]->delivered)
            method_kinds[i]->delivered(counting->methods[i], counts->last);
    return 0;
}

static int succeed(struct pc_consumer *consumer, const struct pc_consumer *predecessor)
{
    return pc_series_continue(&counting_of(consumer)->table, &counting_of(predecessor)->table);
}

const struct pc_consumer_kind pc_counting_kind = {
    .needs = {.gives_readings = true},
    .create = create,
    .destroy = destroy,
    .cost = cost,
    .shape = shape,
    .instance_added = instance_added,
    .instance_dropped = instance_dropped,
    .opened = opened,
    .switching = switching,
    .closing = closing,
    .subject_named = subject_named,
    .subject_leaving = subject_leaving,
    .instance_leaving = instance_leaving,
    .cpus_changed = cpus_changed,
    .has_ended = has_ended,
    .gap = take_gap,
    .pausing = pausing,
    .runs_in_pause = runs_in_pause,
    .started = started,
    .end_interval = end_interval,
    .deliver = deliver,
    .succeed = succeed,
};

int pc_counting_read(struct pc_consumer *consumer, struct pcollect_counts *counts)
{
    end_interval(consumer);
    return pc_series_readings(&counting_of(consumer)->table, counts);
}

void pc_counting_start_over(struct pc_consumer *consumer)
{
    pc_series_forget_totals(&counting_of(consumer)->table);
}
