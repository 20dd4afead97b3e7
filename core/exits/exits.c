/* The method's life, and what it hears from the counting consumer. */
#include "core/exits/exits.h"

#include "core/exits/state.h"
#include "core/kernel/calls.h"
#include "core/plan/attribution.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <stdlib.h>

enum {
    TRACKERS_BYTE_RATE = 512 << 10,
    /* Of rings for exits. A command and a process's first thread start most tasks. */
    FIRST_RINGS_BYTES = 1 << 20,
    LARGE_RING = 128 << 10,
    SMALL_RING = 4 << 10,
    MOST_SMALL_RINGS = 512
};

static struct pc_exits *exits_of(const struct pc_consumer *consumer)
{
    return (struct pc_exits *)consumer;
}

static void on_filling(void *exits)
{
    if (((struct pc_exits *)exits)->started)
        pc_exits_drain(exits);
}

/* Without exit records, a task has only what its twins count, so it should get them soon. */
static uint64_t check_interval(const struct pc_exits *exits)
{
    return (exits->hears_exits ? 50 : 5) * PC_MILLISECOND;
}

static void on_check(void *context, uint64_t now_ns)
{
    struct pc_exits *exits = context;
    pc_exits_drain(exits);
    pc_exits_check(exits);
    pc_loop_set_timer(&exits->plan->context->loop, &exits->check, now_ns + check_interval(exits));
}

static int create(struct pc_consumer **made, struct pc_collection *collection,
                  struct pc_series_table *table, struct pcollect_error *error)
{
    const struct pc_plan *plan = collection->plan;
    struct pc_exits *exits = malloc(sizeof(*exits));
    if (!exits)
        return pc_no_memory(error);
    *exits = (struct pc_exits){
        .consumer.kind = &pc_exits_method.functions,
        .collection = collection,
        .plan = plan,
        .table = table,
        .hears_exits = pc_kernel_reports_exits(),
        .check = {.fire = on_check, .context = exits},
        .read = malloc(sizeof(struct pc_group_read) + plan->events.count * sizeof(uint64_t)),
    };
    *made = &exits->consumer;
    int result = exits->read ? pc_topology_load(&plan->context->topology) : -ENOMEM;
    if (result < 0)
        return pc_fail_system(error, result, "cannot prepare to count by task");
    pc_rings_init(&exits->rings, plan, TRACKERS_BYTE_RATE);
    exits->rings.filling = on_filling;
    exits->rings.context = exits;
    pc_identity_init(&exits->identity, collection, table, &exits->rings);
    return 0;
}

static void destroy(struct pc_consumer *consumer)
{
    struct pc_exits *exits = exits_of(consumer);
    pc_loop_set_timer(&exits->plan->context->loop, &exits->check, 0);
    pc_identity_free(&exits->identity);
    pc_rings_free(&exits->rings);
    pc_map_free(&exits->lines_by_task);
    pc_map_free(&exits->heirs);
    pc_buffer_free(&exits->piece);
    free(exits->lines.items);
    free(exits->unscaled.items);
    free(exits->read);
    free(exits);
}

/* Rings for exits and twins are done without if they cannot be had. */
static struct pc_cost cost(const struct pc_consumer *consumer, size_t subjects)
{
    const struct pc_exits *exits = exits_of(consumer);
    return (struct pc_cost){(subjects + 1) *
                                pc_cpuset_count(&exits->plan->context->topology.online),
                            pc_rings_locked_bytes(&exits->rings)};
}

static void shape(struct pc_consumer *consumer, const struct pc_event *event, bool leader,
                  struct perf_event_attr *attr)
{
    (void)consumer, (void)event;
    pc_shape_for_reading(leader, attr);
    attr->read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr->inherit_stat = attr->inherit;
}

static struct pc_line *line_of(const struct pc_exits *exits, const struct pc_subject *subject)
{
    return pc_map_get(&exits->lines_by_task, &subject->site.pid, sizeof(pid_t));
}

static void drop_line(struct pc_exits *exits, struct pc_line *line)
{
    size_t index = exits->lines.count - 1;
    while (exits->lines.items[index] != line)
        index--;
    exits->lines.items[index] = exits->lines.items[--exits->lines.count];
    while (line->heirs.count)
        pc_heir_drop(exits, line, line->heirs.count - 1);
    for (size_t i = 0; i < line->accounts.count; i++) {
        struct pc_account *account = &line->accounts.items[i];
        exits->ring_count -= account->exits.page != NULL;
        pc_ring_close_alone(&account->exits);
    }
    if (line->anchor >= 0)
        pc_perf_close(line->anchor);
    pc_identity_unwatch_task(&exits->identity, line->subject->site.pid);
    pc_map_remove(&exits->lines_by_task, &line->subject->site.pid, sizeof(pid_t));
    free(line->accounts.items);
    free(line->heirs.items);
    free(line);
}

static int add_line(struct pc_exits *exits, const struct pc_subject *subject,
                    struct pcollect_error *error)
{
    struct pc_line *line = calloc(1, sizeof(*line));
    if (!line || PC_PUSH(&exits->lines, line) < 0) {
        free(line);
        return pc_no_memory(error);
    }
    *line = (struct pc_line){.subject = subject, .anchor = -1};
    int result = pc_map_put(&exits->lines_by_task, &subject->site.pid, sizeof(pid_t), line) < 0
                     ? pc_no_memory(error)
                     : pc_identity_watch_task(&exits->identity, subject->site, error);
    if (result < 0)
        drop_line(exits, line);
    return result;
}

/* The kernel saves work by swapping a parent's events with its child's when all were inherited. A
 * child that ended with the originals would report nothing. One event that is not inherited
 * prevents that: a ring's owner does, but before Linux 6.2 hardware events need one of their own
 * kind. */
static int open_anchor(const struct pc_exits *exits, const struct pc_account *account, pid_t tid)
{
    struct pcollect_error ignored;
    struct pc_opening opening = {.plan = exits->plan,
                                 .event = account->event,
                                 .site = &(struct pc_site){.pid = tid, .cpu = -1},
                                 .leader = -1,
                                 .may_concede = true};
    return pc_open_event(&opening, &ignored);
}

/* Each event has a ring of its own, because the kernel keeps only one event's writers apart. */
static void prepare_for_exits(struct pc_exits *exits, struct pc_line *line,
                              struct pc_account *account)
{
    const struct pc_subject *subject = line->subject;
    pid_t tid = subject->site.pid;
    bool is_first = tid == 0;
    for (size_t i = 0; i < exits->plan->settings->id_count; i++)
        is_first |= tid == exits->plan->settings->ids[i];
    if (!subject->site.inherit || (!is_first && exits->ring_count >= MOST_SMALL_RINGS))
        return;
    size_t share = FIRST_RINGS_BYTES /
                   (exits->plan->events.count * pc_instances_of(account->instance->placed) ?: 1);
    size_t size = !is_first ? SMALL_RING : share < LARGE_RING ? share : LARGE_RING;
    if (pc_ring_open_alone(&account->exits, &exits->rings, account->fd, tid, account->instance->cpu,
                           size) < 0)
        return;
    exits->ring_count++;
    if (line->anchor < 0 && !(account->instance->kernel_group->flags & PCOLLECT_EVENT_SOFTWARE))
        line->anchor = open_anchor(exits, account, tid);
}

static int opened(struct pc_consumer *consumer, const struct pc_subject *subject,
                  struct pc_instance *instance, struct pcollect_error *error)
{
    struct pc_exits *exits = exits_of(consumer);
    int result = line_of(exits, subject) ? 0 : add_line(exits, subject, error);
    if (result < 0)
        return result;
    struct pc_line *line = line_of(exits, subject);
    if (line->heirs.count)
        return pc_fail(error, -ENODEV, "tasks that run already cannot be given more events");
    if (PC_RESERVE(&line->accounts, line->accounts.count + instance->open_count) < 0) {
        if (!line->open_instances)
            drop_line(exits, line);
        return pc_no_memory(error);
    }
    for (size_t i = 0; i < instance->kernel_group->count; i++) {
        if (instance->fds[i] < 0)
            continue;
        struct pc_account *account = &line->accounts.items[line->accounts.count++];
        *account = (struct pc_account){instance, instance->kernel_group->events[i],
                                       instance->fds[i], .times_quantity = true};
        for (const struct pc_account *earlier = line->accounts.items;
             earlier < account && account->times_quantity; earlier++)
            account->times_quantity = earlier->event->quantity != account->event->quantity;
        prepare_for_exits(exits, line, account);
    }
    line->open_instances++;
    instance->consumer_state = line;
    return 0;
}

/* A task's instances are only ever closed together. */
static void closing(struct pc_consumer *consumer, struct pc_instance *instance)
{
    struct pc_line *line = instance->consumer_state;
    instance->consumer_state = NULL;
    if (--line->open_instances == 0)
        drop_line(exits_of(consumer), line);
}

static void pausing(struct pc_consumer *consumer, const bool *chosen, bool paused)
{
    struct pc_exits *exits = exits_of(consumer);
    (void)chosen;
    if (!exits->started)
        return;
    if (!paused)
        pc_exits_give_twins(exits);
    pc_exits_settle(exits);
    /* All that was counted under an old name has now been credited or left out. */
    for (size_t i = 0; i < exits->lines.count; i++)
        for (size_t j = 0; j < exits->lines.items[i]->heirs.count; j++)
            exits->lines.items[i]->heirs.items[j]->renamed = false;
}

static void started(struct pc_consumer *consumer)
{
    struct pc_exits *exits = exits_of(consumer);
    exits->started = true;
    exits->interval_started_ns = pc_clock_ns(CLOCK_MONOTONIC);
    exits->identity.stale |= pc_identity_start(&exits->identity) < 0;
    for (size_t i = 0; i < exits->lines.count; i++) {
        struct pc_line *line = exits->lines.items[i];
        pid_t tid = line->subject->site.pid;
        /* Its process is known from the survey. */
        if (tid > 0)
            pc_heir_add(exits, line, pc_identity_known_task(&exits->identity, tid) ? -1 : tid, tid);
    }
    pc_loop_set_timer(&exits->plan->context->loop, &exits->check,
                      exits->interval_started_ns + check_interval(exits));
}

static void mark_line(struct pc_exits *exits, const struct pc_line *line, const char *reason)
{
    for (size_t i = 0; reason && i < line->accounts.count; i++)
        pc_mark(pc_series_marks_of(exits->table, line->accounts.items[i].event->quantity),
                PC_SEEN_GAP, reason);
}

/* One that is found between an interval's end and its delivery reaches into the next interval. */
static void take_gap(struct pc_consumer *consumer, const struct pc_gap *gap)
{
    struct pc_line *line = line_of(exits_of(consumer), gap->subject);
    if (!line || (gap->instance && gap->instance->kernel_group->method != PC_METHOD_EXITS))
        return;
    mark_line(exits_of(consumer), line, gap->reason);
    line->next_gap = gap->reason;
}

static void close_interval(struct pc_exits *exits, struct pc_line *line)
{
    for (size_t i = 0; i < line->accounts.count; i++)
        pc_series_marks_of(exits->table, line->accounts.items[i].event->quantity)->seen |=
            PC_SEEN_IDLE;
    mark_line(exits, line, line->subject->gap.reason ?: line->next_gap);
    line->next_gap = NULL;
    /* The record of a task's end comes just before those of its counts. */
    for (size_t i = line->heirs.count; i-- > 0;) {
        struct pc_heir *heir = line->heirs.items[i];
        heir->renamed = false;
        if (!heir->ended)
            continue;
        pc_identity_recall_end(&exits->identity, heir->thread, heir->process);
        if (heir->intervals_ended++)
            pc_heir_drop(exits, line, i);
    }
}

static void end_interval(struct pc_consumer *consumer)
{
    struct pc_exits *exits = exits_of(consumer);
    if (!exits->started)
        return;
    pc_exits_settle(exits);
    pc_exits_scale(exits);
    for (size_t i = 0; i < exits->lines.count; i++)
        close_interval(exits, exits->lines.items[i]);
    pc_identity_end_interval(&exits->identity);
    exits->interval_started_ns = pc_clock_ns(CLOCK_MONOTONIC);
}

const struct pc_method_kind pc_exits_method = {
    .functions =
        {
            .destroy = destroy,
            .cost = cost,
            .shape = shape,
            .opened = opened,
            .pausing = pausing,
            .closing = closing,
            .gap = take_gap,
            .started = started,
            .end_interval = end_interval,
        },
    .create = create,
};
