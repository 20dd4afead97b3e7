#include "core/sample/state.h"
#include "lib/base/clock.h"
#include "lib/recording/record_build.h"
#include "lib/recording/tasks.h"

#include <stdlib.h>

/* A longer wait goes out in parts, so that live views, rotated files and killed runs have it. */
#define LONGEST_PART PC_SECOND
/* A thread that has exited leaves its CPU once more, never to return. */
#define REMEMBER_EXITS (10 * PC_SECOND)

/* Types of our own, for what takes its turn among the kernel's records. */
enum { GOES_BLIND = 1000, SEES_AGAIN, WOKEN, FOUND_ASLEEP, PAUSES, RESUMES };
enum { TIME_WORD = 4, DELIVERED_AT_ONCE = 256 << 10 };

enum waiter_state { RUNNING, BLOCKED, RUNNABLE, EXITED };

struct pc_waiter {
    struct pc_thread_id id;
    enum waiter_state state;
    bool seemed_gone;        /* at the last sweep */
    uint64_t since_ns;       /* from when its wait has yet to be delivered, or when it exited */
    struct pc_buffer sample; /* from when it left its CPU */
    LIST_ENTRY(pc_waiter) link;
};

static void lack_memory(struct pc_sampler *sampler)
{
    pc_sampler_gap(sampler, "there was no memory to follow every wait", sampler->waits.settled_ns,
                   pc_clock_ns(CLOCK_MONOTONIC));
}

static struct pc_waiter *find(const struct pc_waits *waits, pid_t tid)
{
    return pc_map_get(&waits->by_tid, &tid, sizeof tid);
}

static struct pc_waiter *find_or_add(struct pc_sampler *sampler, struct pc_thread_id id)
{
    struct pc_waits *waits = &sampler->waits;
    struct pc_waiter *waiter = find(waits, id.tid);
    if (waiter)
        return waiter;
    if ((waiter = calloc(1, sizeof *waiter)))
        waiter->id = id;
    if (!waiter || pc_map_put(&waits->by_tid, &waiter->id.tid, sizeof id.tid, waiter) < 0) {
        free(waiter);
        lack_memory(sampler);
        return NULL;
    }
    LIST_INSERT_HEAD(&waits->threads, waiter, link);
    return waiter;
}

static void forget(struct pc_waits *waits, struct pc_waiter *waiter)
{
    pc_map_remove(&waits->by_tid, &waiter->id.tid, sizeof waiter->id.tid);
    LIST_REMOVE(waiter, link);
    pc_buffer_free(&waiter->sample);
    free(waiter);
}

static bool is_waiting(const struct pc_waiter *waiter)
{
    return waiter->state == BLOCKED || waiter->state == RUNNABLE;
}

/* As with a clock, the sample stands at the end of the time that it is for. */
static void put_wait(struct pc_sampler *sampler, struct pc_waiter *waiter, uint64_t until_ns)
{
    struct pc_waits *waits = &sampler->waits;
    uint64_t counts_from_ns = waits->paused ? until_ns : waits->resumed_ns;
    if (is_waiting(waiter) && waiter->since_ns < counts_from_ns)
        waiter->since_ns = counts_from_ns;
    if (!is_waiting(waiter) || until_ns <= waiter->since_ns)
        return;
    uint64_t *words = (uint64_t *)waiter->sample.data, waited = until_ns - waiter->since_ns;
    bool cgroup_follows = waits->event->attr.fields.sample_type & PERF_SAMPLE_CGROUP;
    words[TIME_WORD] = until_ns > waits->settled_ns ? until_ns : waits->settled_ns;
    words[waits->event->period_word] = waited;
    words[waiter->sample.length / 8 - 1 - cgroup_follows] = waiter->state == RUNNABLE ? waited : 0;
    waiter->since_ns = until_ns;
    if (cgroup_follows) /* a long wait outlasts our memory of what has been named */
        pc_sampler_name_cgroup(sampler, words[waiter->sample.length / 8 - 1], waiter->id.tid);
    pc_buffer_append(&waits->out, words, waiter->sample.length);
    if (waits->out.failed)
        lack_memory(sampler);
    else
        sampler->context->health.samples++;
    if (waits->out.failed || waits->out.length >= DELIVERED_AT_ONCE)
        pc_sampler_deliver_from(sampler, &waits->out);
}

static void begin_wait(struct pc_sampler *sampler, const struct perf_event_header *sample)
{
    struct pc_waits *waits = &sampler->waits;
    const uint64_t *words = (const uint64_t *)sample;
    struct pc_thread_id id;
    memcpy(&id, &words[TIME_WORD - 1], sizeof id);
    bool found_asleep = sample->type == FOUND_ASLEEP;
    /* 0 is an idle CPU, and -1 a thread that is gone. Records know better than /proc. */
    if (id.tid <= 0 || (found_asleep && find(waits, id.tid)))
        return;
    if (waits->blindness) {
        pc_waits_add_unseen(sampler, id);
        return;
    }
    struct pc_waiter *waiter = find_or_add(sampler, id);
    if (!waiter || waiter->state == EXITED)
        return;
    waiter->sample.length = 0;
    waiter->sample.failed = waiter->seemed_gone = false;
    pc_buffer_append(&waiter->sample, sample, sample->size);
    waiter->since_ns = found_asleep ? waits->sighted_ns : words[TIME_WORD];
    waiter->state = waiter->sample.failed ? RUNNING : BLOCKED;
    if (waiter->sample.failed)
        lack_memory(sampler);
    else
        ((struct perf_event_header *)waiter->sample.data)->type = PERF_RECORD_SAMPLE;
}

static void take_switch(struct pc_sampler *sampler, uint16_t misc, const struct pc_sample_id *id)
{
    struct pc_waiter *waiter = find(&sampler->waits, id->tid);
    if (!waiter || !is_waiting(waiter))
        return;
    if (!(misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        put_wait(sampler, waiter, id->time_ns);
        waiter->state = RUNNING;
    } else if (misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) {
        waiter->state = RUNNABLE;
    }
}

static void take_wakeup(struct pc_sampler *sampler, const struct pc_sample_id *id)
{
    struct pc_waiter *waiter = find(&sampler->waits, id->tid);
    if (!waiter || waiter->state != BLOCKED)
        return;
    put_wait(sampler, waiter, id->time_ns);
    waiter->state = RUNNABLE;
}

static void take_exit(struct pc_sampler *sampler, const struct pc_sample_id *id)
{
    struct pc_waiter *waiter = find_or_add(sampler, (struct pc_thread_id){id->pid, id->tid});
    if (!waiter)
        return;
    waiter->state = EXITED;
    waiter->since_ns = id->time_ns;
    pc_buffer_free(&waiter->sample);
}

/* After a fork, or an exec by a thread that thereby takes its leader's number. */
static void take_reuse(struct pc_waits *waits, pid_t tid)
{
    struct pc_waiter *waiter = find(waits, tid);
    if (waiter)
        forget(waits, waiter);
}

/* Any thread may now wake unseen, so each wait counts up to here and must then be found anew. */
static void go_blind(struct pc_sampler *sampler, uint64_t time_ns)
{
    struct pc_waits *waits = &sampler->waits;
    waits->blindness++;
    for (struct pc_waiter *waiter = LIST_FIRST(&waits->threads), *next; waiter; waiter = next) {
        next = LIST_NEXT(waiter, link);
        if (waiter->state == EXITED)
            continue;
        put_wait(sampler, waiter, time_ns);
        pc_waits_add_unseen(sampler, waiter->id);
        forget(waits, waiter);
    }
}

/* Threads are followed through a pause, so a wait that outlasts it keeps its stack. */
static void take_pause(struct pc_sampler *sampler, uint64_t time_ns)
{
    struct pc_waiter *waiter;
    LIST_FOREACH(waiter, &sampler->waits.threads, link)
    put_wait(sampler, waiter, time_ns);
    sampler->waits.paused = true;
}

static void take_in_order(void *context, const struct perf_event_header *record)
{
    struct pc_sampler *sampler = context;
    struct pc_waits *waits = &sampler->waits;
    const struct pc_sample_id *id = pc_sample_id_of(record);
    const pid_t *tasks = (const pid_t *)(record + 1);
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
    case FOUND_ASLEEP:
        begin_wait(sampler, record);
        break;
    case PERF_RECORD_EXIT:
        take_exit(sampler, id);
        break;
    case PERF_RECORD_FORK:
        take_reuse(waits, tasks[2]);
        break;
    case PERF_RECORD_COMM:
        if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
            take_reuse(waits, id->tid);
        break;
    case WOKEN:
        take_wakeup(sampler, id);
        break;
    case GOES_BLIND:
        go_blind(sampler, id->time_ns);
        break;
    case SEES_AGAIN:
        waits->blindness -= waits->blindness > 0;
        waits->sighted_ns = id->time_ns;
        break;
    case PAUSES:
        take_pause(sampler, id->time_ns);
        break;
    case RESUMES:
        waits->paused = false;
        waits->resumed_ns = id->time_ns;
        break;
    default:
        take_switch(sampler, record->misc, id);
    }
}

void pc_waits_init(struct pc_sampler *sampler)
{
    sampler->waits.order = (struct pc_order){.deliver = take_in_order, .context = sampler};
    for (size_t i = 0; i < sampler->plan->events.count; i++)
        if (sampler->plan->events.items[i]->quantity->item->off_cpu)
            sampler->waits.event = &sampler->events[i];
}

void pc_waits_free(struct pc_waits *waits)
{
    for (struct pc_waiter *waiter = LIST_FIRST(&waits->threads), *next; waiter; waiter = next) {
        next = LIST_NEXT(waiter, link);
        forget(waits, waiter);
    }
    pc_map_free(&waits->by_tid);
    pc_order_free(&waits->order);
    pc_buffer_free(&waits->out);
    free(waits->unseen.items);
}

void pc_waits_add(struct pc_sampler *sampler, const struct perf_event_header *record,
                  uint64_t time_ns)
{
    if (pc_order_add(&sampler->waits.order, record, time_ns) < 0)
        lack_memory(sampler);
}

void pc_waits_add_unseen(struct pc_sampler *sampler, struct pc_thread_id thread)
{
    if (sampler->waits.event && PC_PUSH(&sampler->waits.unseen, thread) < 0)
        lack_memory(sampler);
}

static void add_mark(struct pc_sampler *sampler, uint32_t type, pid_t tid, uint64_t time_ns)
{
    struct {
        struct perf_event_header header;
        struct pc_sample_id id;
    } mark = {{type, 0, sizeof mark}, {.tid = tid, .time_ns = time_ns}};
    if (sampler->waits.event)
        pc_waits_add(sampler, &mark.header, time_ns);
}

void pc_waits_set_blind(struct pc_sampler *sampler, bool blind, uint64_t time_ns)
{
    add_mark(sampler, blind ? GOES_BLIND : SEES_AGAIN, 0, time_ns);
}

void pc_waits_set_paused(struct pc_sampler *sampler, bool paused, uint64_t time_ns)
{
    add_mark(sampler, paused ? PAUSES : RESUMES, 0, time_ns);
}

void pc_waits_add_wakeup(struct pc_sampler *sampler, pid_t tid, uint64_t time_ns)
{
    add_mark(sampler, WOKEN, tid, time_ns);
}

static int by_tid(const void *a, const void *b)
{
    return ((const struct pc_thread_id *)a)->tid - ((const struct pc_thread_id *)b)->tid;
}

/* Not at every drain: while records are being lost, reading /proc would lose more. */
void pc_waits_find_sleepers(struct pc_sampler *sampler, uint64_t now_ns, bool final)
{
    struct pc_waits *waits = &sampler->waits;
    if (!waits->unseen.count || !waits->event->id || waits->blindness ||
        (now_ns < waits->next_search_ns && !final))
        return;
    struct pc_buffer sample = {0};
    waits->sighted_ns = waits->sighted_ns ?: sampler->enabled_ns ?: sampler->started_ns;
    waits->next_search_ns = now_ns + LONGEST_PART / 4;
    qsort(waits->unseen.items, waits->unseen.count, sizeof *waits->unseen.items, by_tid);
    for (size_t i = 0; i < waits->unseen.count; i++) {
        struct pc_thread_id id = waits->unseen.items[i];
        /* A thread that sleeps now, and has not switched since we could see, has slept all along.
         */
        uint64_t looked_ns = sampler->stopped_ns ? waits->settled_ns : pc_clock_ns(CLOCK_MONOTONIC);
        sample.length = 0;
        if ((i && id.tid == waits->unseen.items[i - 1].tid) || find(waits, id.tid) ||
            !pc_sample_sleeper(sampler, id, &sample))
            continue;
        ((struct perf_event_header *)sample.data)->type = FOUND_ASLEEP;
        pc_waits_add(sampler, (const void *)sample.data, looked_ns);
    }
    waits->unseen.count = 0;
    pc_buffer_free(&sample);
}

/* A thread whose exit went unrecorded must not wait for ever. One that has only just gone gets the
 * time for its last records to be drained. */
static void sweep(struct pc_sampler *sampler, uint64_t now_ns)
{
    struct pc_waits *waits = &sampler->waits;
    for (struct pc_waiter *waiter = LIST_FIRST(&waits->threads), *next; waiter; waiter = next) {
        next = LIST_NEXT(waiter, link);
        if (waiter->since_ns + (waiter->state == EXITED ? REMEMBER_EXITS : LONGEST_PART) > now_ns)
            continue;
        if (waiter->state == EXITED || waiter->seemed_gone)
            forget(waits, waiter);
        else if (!(waiter->seemed_gone = pc_task_is_gone(waiter->id.tid)))
            put_wait(sampler, waiter, now_ns);
    }
    waits->next_sweep_ns = now_ns + LONGEST_PART / 8;
}

/* Whatever led to a record from before the drain was written before it, and so has been drained.
 * Later records wait for the next round. */
void pc_waits_deliver(struct pc_sampler *sampler, uint64_t now_ns)
{
    struct pc_waits *waits = &sampler->waits;
    if (!waits->event)
        return;
    pc_order_deliver_until(&waits->order, now_ns);
    if (now_ns >= waits->next_sweep_ns)
        sweep(sampler, now_ns);
    waits->settled_ns = now_ns;
    pc_sampler_deliver_from(sampler, &waits->out);
}
