#include "lib/recording/history.h"

#include "lib/base/arena.h"
#include "lib/base/map.h"
#include "lib/base/vector.h"
#include "lib/recording/record.h"
#include "lib/recording/tasks.h"

#include <errno.h>
#include <stdlib.h>

enum { SMALLEST_PRUNED = 1 << 20, MOST_CGROUPS = 1 << 16 };

struct entry {
    uint64_t time;
    size_t offset;
};

/* What is known of a thread from the records that are later than the one at hand. */
struct outlook {
    int32_t tid;
    bool unneeded; /* it ends, or is replaced, before anything still to come needs it */
    bool renamed;
    struct perf_event_header *exit; /* that made it unneeded, or NULL */
    uint64_t era;                   /* changes at each fork that needs the maps of that moment */
};

struct pruning {
    struct pc_arena arena;
    struct pc_map threads, maps;
    size_t cgroups;
    bool failed;
};

static void *remember(struct pruning *pruning, struct pc_map *map, const void *value, size_t size,
                      size_t key_size)
{
    void *copy = pc_arena_copy(&pruning->arena, value, size);
    pruning->failed |= !copy || pc_map_put(map, copy, key_size, copy) < 0;
    return copy;
}

static struct outlook *outlook_of(struct pruning *pruning, int32_t tid)
{
    return pc_map_get(&pruning->threads, &tid, sizeof tid)
               ?: remember(pruning, &pruning->threads, &(struct outlook){.tid = tid},
                           sizeof(struct outlook), sizeof tid);
}

static bool is_first_sight(struct pruning *pruning, const struct outlook *process, uint64_t start,
                           uint64_t length)
{
    uint64_t key[] = {(uint64_t)process->tid, process->era, start, length};
    return !pc_map_get(&pruning->maps, key, sizeof key) &&
           remember(pruning, &pruning->maps, key, sizeof key, sizeof key);
}

/* The first thread can end long before its process. */
static bool has_ended(const struct pc_sideband *exit)
{
    return exit->tid != exit->pid || pc_task_is_gone(exit->pid);
}

/* A living child needs its parent's records. The parent's exit is kept with them, so that a later
 * pruning can drop them all once the child has ended. */
static void need_again(struct outlook *parent)
{
    parent->unneeded = false;
    if (parent->exit)
        parent->exit->type = PERF_RECORD_EXIT;
}

static bool needs_fork(struct pruning *pruning, const struct pc_sideband *fork,
                       struct outlook *child)
{
    bool needed = !child->unneeded;
    child->unneeded = true; /* whatever had this number before is gone */
    if (!needed)
        return false;
    struct outlook *thread = outlook_of(pruning, fork->parent.tid);
    struct outlook *process = outlook_of(pruning, fork->parent.pid);
    if (thread && !child->renamed) {
        need_again(thread);
        thread->renamed = false;
    }
    if (process && fork->pid != fork->parent.pid) {
        need_again(process);
        process->era++;
    }
    return true;
}

/* Called for each record from the latest back. A `recent` record is always kept, because samples
 * from its time may be yet to come. */
static bool is_needed(struct pruning *pruning, struct perf_event_header *header,
                      const struct pc_sideband *record, bool recent)
{
    struct outlook *thread = outlook_of(pruning, record->tid);
    struct outlook *process = outlook_of(pruning, record->pid);
    if (!thread || !process)
        return true;
    bool needed = recent || !thread->unneeded;
    switch (record->kind) {
    case PC_SIDEBAND_EXIT:
        if (recent || !has_ended(record))
            return true;
        thread->unneeded = true;
        thread->exit = header;
        return false;
    case PC_SIDEBAND_FORK:
        return needs_fork(pruning, record, thread) || recent;
    case PC_SIDEBAND_NAME:
        needed &= recent || !thread->renamed || record->name.exec;
        thread->renamed |= !recent;
        thread->unneeded |= record->name.exec && !recent;
        return needed;
    case PC_SIDEBAND_MAP:
        return recent || (!process->unneeded &&
                          is_first_sight(pruning, process, record->map.start, record->map.length));
    case PC_SIDEBAND_CGROUP: /* nothing tells of their end, but those in use are named again */
        return is_first_sight(pruning, &(struct outlook){.tid = -2}, record->cgroup.id, 0) &&
               ++pruning->cgroups <= MOST_CGROUPS;
    default: /* the kernel's code has no process, and its removal hides what was there */
        return recent ||
               (is_first_sight(pruning, &(struct outlook){.tid = -1}, record->symbol.start, 0) &&
                !record->symbol.removed);
    }
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? 1 : -1;
    return a->offset < b->offset ? 1 : -1;
}

/* Sets the type of each record that is no longer needed to 0. */
static int mark_unneeded(struct pc_history *history, const struct pcollect_capture *capture)
{
    struct pcollect_records all = {capture, history->records.data, history->records.length};
    struct pruning pruning = {0};
    PC_VECTOR(struct entry) entries = {0};
    const struct perf_event_header *record;
    for (size_t at = 0, next = 0; (record = pc_record_next(&all, &next)); at = next)
        pruning.failed |=
            PC_PUSH(&entries, (struct entry){pc_record_time(capture, record), at}) < 0;
    if (entries.count)
        qsort(entries.items, entries.count, sizeof *entries.items, compare_entries);
    for (size_t i = 0; i < entries.count && !pruning.failed; i++) {
        size_t at = entries.items[i].offset;
        struct perf_event_header *header = (void *)(history->records.data + at);
        struct pc_sideband sideband;
        if (pc_sideband_decode(capture, header, &sideband) < 0 ||
            (!is_needed(&pruning, header, &sideband,
                        sideband.time_ns && at >= history->round_ends[0]) &&
             !pruning.failed))
            header->type = 0;
    }
    free(entries.items);
    pc_map_free(&pruning.threads);
    pc_map_free(&pruning.maps);
    pc_arena_free(&pruning.arena);
    return pruning.failed ? -ENOMEM : 0;
}

int pc_history_prune(struct pc_history *history, const struct pcollect_capture *capture,
                     uint64_t id)
{
    char *data = history->records.data;
    size_t kept = 0, ends[PC_HISTORY_RECENT_ROUNDS] = {0};
    if (!data)
        return 0;
    int result = mark_unneeded(history, capture);
    for (size_t at = 0, size; at < history->records.length; at += size) {
        const struct perf_event_header *record = (const void *)(data + at);
        size = record->size;
        if (!record->type)
            continue;
        memmove(data + kept, record, size - sizeof id);
        memcpy(data + kept + size - sizeof id, &id, sizeof id);
        kept += size;
        for (size_t i = 0; i < PC_COUNT(ends); i++)
            ends[i] = at < history->round_ends[i] ? kept : ends[i];
    }
    memcpy(history->round_ends, ends, sizeof ends);
    history->records.length = history->pruned_length = kept;
    return result;
}

int pc_history_add(struct pc_history *history, const struct pcollect_records *records)
{
    const struct perf_event_header *record;
    size_t offset = 0;
    while ((record = pc_record_next(records, &offset))) {
        if (pc_history_takes(record)) {
            pc_buffer_append(&history->records, record, record->size);
        } else if (record->type == PCOLLECT_RECORD_ROUND) {
            for (size_t i = 1; i < PC_HISTORY_RECENT_ROUNDS; i++)
                history->round_ends[i - 1] = history->round_ends[i];
            history->round_ends[PC_HISTORY_RECENT_ROUNDS - 1] = history->records.length;
        }
    }
    if (history->records.failed) {
        history->records.failed = false;
        return -ENOMEM;
    }
    return history->records.length > 2 * history->pruned_length + SMALLEST_PRUNED
               ? pc_history_prune(history, records->capture, 0)
               : 0;
}
