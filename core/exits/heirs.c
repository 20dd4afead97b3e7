/* Heirs as they start, take names and end. */
#include "core/exits/state.h"

#include <stdlib.h>

struct exit_record {
    struct perf_event_header header;
    pid_t pid, tid;
    uint64_t words[]; /* in the event's read_format */
};

static struct pc_heir *heir_with(const struct pc_exits *exits, pid_t tid)
{
    return pc_map_get(&exits->heirs, &tid, sizeof(tid));
}

static void name_heir(struct pc_exits *exits, struct pc_heir *heir, struct pc_task *task)
{
    struct pc_origin origin;
    pc_identity_describe(&exits->identity, task, heir->tid, &origin);
    heir->thread = origin.thread;
    heir->process = origin.process;
    memcpy(heir->name, origin.comm, PC_COMM_SIZE);
}

struct pc_heir *pc_heir_add(struct pc_exits *exits, struct pc_line *line, pid_t pid, pid_t tid)
{
    struct pc_heir *heir = calloc(1, sizeof(*heir) + line->accounts.count * sizeof(*heir->shares));
    if (heir)
        *heir = (struct pc_heir){.line = line, .tid = tid};
    pc_map_remove(&exits->heirs, &tid, sizeof(tid));
    if (!heir || PC_RESERVE(&line->heirs, line->heirs.count + 1) < 0 ||
        pc_map_put(&exits->heirs, &heir->tid, sizeof(tid), heir) < 0) {
        free(heir);
        exits->identity.stale = true;
        return NULL;
    }
    for (size_t i = 0; i < line->accounts.count; i++)
        heir->shares[i] = (struct pc_share){.twin = -1, .open = true};
    name_heir(exits, heir, pc_identity_task(&exits->identity, pid, tid));
    return line->heirs.items[line->heirs.count++] = heir;
}

void pc_heir_drop(struct pc_exits *exits, struct pc_line *line, size_t index)
{
    struct pc_heir *heir = line->heirs.items[index];
    for (size_t i = line->accounts.count; i-- > 0;)
        pc_heir_close_twin(exits, &heir->shares[i]);
    if (heir_with(exits, heir->tid) == heir)
        pc_map_remove(&exits->heirs, &heir->tid, sizeof(heir->tid));
    line->heirs.items[index] = line->heirs.items[--line->heirs.count];
    free(heir);
}

static void take_news(void *context, struct pc_ring *ring, const struct perf_event_header *record,
                      uint64_t time_ns)
{
    struct pc_exits *exits = context;
    struct pc_task *task = pc_identity_take(&exits->identity, record, time_ns);
    struct pc_heir *heir = task ? heir_with(exits, task->thread.tid) : NULL;
    (void)ring;
    if (!task)
        return;
    /* A command's trackers start at its exec, so they have not seen its birth. */
    if ((record->type == PERF_RECORD_FORK && (!heir || heir->ended)) ||
        (record->type == PERF_RECORD_COMM && !heir)) {
        const struct pc_heir *parent = heir_with(exits, task->facts.parent);
        struct pc_line *line = parent                    ? parent->line
                               : exits->lines.count == 1 ? exits->lines.items[0]
                                                         : NULL;
        if (line)
            pc_heir_add(exits, line, task->thread.process->pid, task->thread.tid);
        return;
    }
    if (!heir)
        return;
    heir->renamed |= task->facts.renamed_ns == time_ns && (exits->plan->per & PCOLLECT_PER_COMM);
    heir->ended |= record->type == PERF_RECORD_EXIT;
    name_heir(exits, heir, task);
}

static void take_crowding(void *context, struct pc_ring *ring, bool damaged)
{
    pc_identity_check_losses(&((struct pc_exits *)context)->identity, ring, damaged);
}

static void take_exit(struct pc_exits *exits, struct pc_line *line, size_t index,
                      const struct exit_record *record)
{
    struct pc_account *account = &line->accounts.items[index];
    bool leads = account->fd == account->instance->leader;
    if (record->header.size < sizeof(*record) + (leads ? 4 : 3) * sizeof(uint64_t))
        return;
    struct pc_amount final = {record->words[leads ? 3 : 0], record->words[1], record->words[2]};
    struct pc_heir *heir = heir_with(exits, record->tid);
    account->steady = false;
    /* A thread that has executed a program ends under the number of its leader. */
    if (!heir || heir->line != line || heir->shares[index].closed ||
        record->tid == line->subject->site.pid) {
        if (!(heir = pc_heir_add(exits, line, record->pid, record->tid)))
            return;
        heir->ended = true;
    }
    struct pc_share *share = &heir->shares[index];
    share->closed = exits->hears_exits = true;
    if (share->blurred)
        return;
    pc_heir_credit(exits, account, heir, pc_amount_advance(&share->credited, final));
    share->open = false;
    share->superseded = true;
}

static void take_exits(struct pc_exits *exits, struct pc_line *line, size_t index)
{
    struct pc_account *account = &line->accounts.items[index];
    while (account->exits.page && pc_ring_next_piece(&account->cursor, &exits->piece)) {
        for (size_t at = 0; at < exits->piece.length;) {
            const struct exit_record *record = (const void *)(exits->piece.data + at);
            at += record->header.size;
            if (record->header.type == PERF_RECORD_READ)
                take_exit(exits, line, index, record);
        }
    }
}

static bool is_paid_off(const struct pc_heir *heir)
{
    for (size_t i = 0; i < heir->line->accounts.count; i++)
        if (!heir->shares[i].superseded)
            return false;
    return true;
}

/* The exits are noted before the births are taken, so that each one's birth is known. */
void pc_exits_drain(struct pc_exits *exits)
{
    for (size_t i = 0; i < exits->lines.count; i++) {
        struct pc_line *line = exits->lines.items[i];
        for (size_t j = 0; j < line->accounts.count; j++)
            if (line->accounts.items[j].exits.page)
                pc_ring_begin(&line->accounts.items[j].cursor, &line->accounts.items[j].exits);
    }
    pc_rings_drain(&exits->rings, &(struct pc_ring_reader){exits, take_news, take_crowding});
    for (size_t i = 0; i < exits->lines.count; i++) {
        struct pc_line *line = exits->lines.items[i];
        for (size_t j = 0; j < line->accounts.count; j++)
            take_exits(exits, line, j);
        for (size_t j = line->heirs.count; j-- > 0;)
            if (is_paid_off(line->heirs.items[j]))
                pc_heir_drop(exits, line, j);
    }
}
