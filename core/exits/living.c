/*
 * The counts of heirs that have not ended. The kernel gives only their sum. If all who may have
 * added to it have the same series, it is theirs. Otherwise each that lasts is given *twins*, which
 * are copies of the events on that task alone, and what they counted before is in doubt.
 */
#include "core/collection/gaps.h"
#include "core/exits/state.h"
#include "core/kernel/calls.h"
#include "core/read/collect.h"

#define IN_ONE_SUM                                                                                 \
    "tasks that started during the run are in one sum with the one that started them; counting "   \
    "at switches, which takes CAP_PERFMON, has no such gap"

enum { MOST_TWINS = 4096, MOST_ENDED_HEIRS = 64, READS_FOR_A_LULL = 3 };

static bool is_hardware(const struct pc_account *account)
{
    return !(account->instance->kernel_group->flags & PCOLLECT_EVENT_SOFTWARE);
}

/* Alone, each can be closed alone. A member that cannot count alone stays without. */
static int open_twin(const struct pc_exits *exits, const struct pc_account *account, pid_t tid)
{
    const struct pc_findings *findings = exits->collection->findings;
    struct pcollect_error ignored;
    struct pc_opening opening = {
        .plan = exits->plan,
        .event = account->event,
        .site = &(struct pc_site){.pid = tid, .cpu = account->instance->cpu},
        .leader = -1,
        .concessions = findings->events[account->event->index].concessions,
    };
    opening.concessions.user_only = findings->quantities[account->event->quantity->index].user_only;
    int fd = pc_open_event(&opening, &ignored);
    if (fd >= 0)
        pc_perf_ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    return fd < 0 ? -1 : fd;
}

static void open_twins(struct pc_exits *exits, struct pc_heir *heir, bool hardware_too)
{
    for (size_t i = 0; i < heir->line->accounts.count && exits->twin_count < MOST_TWINS; i++) {
        const struct pc_account *account = &heir->line->accounts.items[i];
        struct pc_share *share = &heir->shares[i];
        if (share->twin >= 0 || (is_hardware(account) && !hardware_too))
            continue;
        share->twin = open_twin(exits, account, heir->tid);
        share->by_twin = (struct pc_amount){0};
        exits->twin_count += share->twin >= 0;
    }
}

void pc_heir_close_twin(struct pc_exits *exits, struct pc_share *share)
{
    if (share->twin < 0)
        return;
    pc_perf_close(share->twin);
    share->twin = -1;
    exits->twin_count--;
}

static bool have_same_series(const struct pc_exits *exits, const struct pc_heir *a,
                             const struct pc_heir *b)
{
    return a->thread == b->thread && a->process == b->process &&
           (!(exits->plan->per & PCOLLECT_PER_COMM) || strcmp(a->name, b->name) == 0);
}

static void read_twins(struct pc_exits *exits, struct pc_line *line)
{
    for (size_t i = 0; i < line->heirs.count; i++) {
        struct pc_heir *heir = line->heirs.items[i];
        for (size_t j = 0; j < line->accounts.count; j++) {
            struct pc_account *account = &line->accounts.items[j];
            struct pc_share *share = &heir->shares[j];
            union pc_single_read twin;
            if (share->twin < 0 || share->superseded ||
                pc_perf_read(share->twin, &twin, sizeof(twin)) != sizeof(twin))
                continue;
            struct pc_amount step = pc_amount_advance(
                &share->by_twin, (struct pc_amount){twin.read.values[0], twin.read.enabled_ns,
                                                    twin.read.running_ns});
            account->steady &= !step.value;
            pc_amount_add(&share->credited, step);
            pc_heir_credit(exits, account, heir, step);
        }
    }
}

/* Those whose counts the kernel has not reported would otherwise pile up until the interval ends.
 */
static void drop_unreported(struct pc_exits *exits, struct pc_line *line)
{
    size_t ended = 0;
    for (size_t i = 0; i < line->heirs.count; i++)
        ended += line->heirs.items[i]->ended;
    if (ended <= MOST_ENDED_HEIRS)
        return;
    read_twins(exits, line);
    for (size_t i = line->heirs.count; i-- > 1;) {
        struct pc_heir *heir = line->heirs.items[i], *first = line->heirs.items[0];
        for (size_t j = 0; heir->ended && j < line->accounts.count; j++) {
            if (!heir->shares[j].open)
                continue;
            if (have_same_series(exits, heir, first)) {
                first->shares[j].open = first->shares[j].blurred = true;
                continue;
            }
            line->accounts.items[j].abandoned = true;
            pc_heir_mark(exits, &line->accounts.items[j], heir, PC_SEEN_NOTHING, IN_ONE_SUM);
        }
        if (heir->ended)
            pc_heir_drop(exits, line, i);
    }
}

static bool lasts(const struct pc_exits *exits, const struct pc_heir *heir)
{
    return !heir->ended && heir->checks > exits->hears_exits;
}

static bool has_several_series(const struct pc_exits *exits, const struct pc_line *line)
{
    for (size_t i = 0; i < line->heirs.count; i++)
        if (!line->heirs.items[i]->ended &&
            !have_same_series(exits, line->heirs.items[i], line->heirs.items[0]))
            return true;
    return false;
}

void pc_exits_check(struct pc_exits *exits)
{
    /* A command's tasks mostly end before it does, and a twin takes a counter from the others. */
    bool hardware_too =
        !exits->hears_exits || exits->plan->interval_ns || exits->plan->settings->id_count;
    for (size_t i = 0; i < exits->lines.count; i++) {
        struct pc_line *line = exits->lines.items[i];
        drop_unreported(exits, line);
        bool mixed = has_several_series(exits, line);
        for (size_t j = 0; j < line->heirs.count; j++) {
            struct pc_heir *heir = line->heirs.items[j];
            heir->checks++;
            if (!mixed || !lasts(exits, heir) || heir->has_twins)
                continue;
            heir->has_twins = true;
            open_twins(exits, heir, hardware_too);
        }
    }
}

void pc_exits_give_twins(struct pc_exits *exits)
{
    pc_exits_drain(exits);
    for (size_t i = 0; i < exits->lines.count; i++) {
        struct pc_line *line = exits->lines.items[i];
        bool mixed = has_several_series(exits, line);
        for (size_t j = 0; mixed && j < line->heirs.count; j++) {
            struct pc_heir *heir = line->heirs.items[j];
            if (heir->ended)
                continue;
            heir->has_twins = true;
            open_twins(exits, heir, true);
        }
    }
}

static void read_totals(struct pc_exits *exits, struct pc_line *line)
{
    struct pc_group_read *read = exits->read;
    for (size_t first = 0; first < line->accounts.count;) {
        struct pc_account *accounts = &line->accounts.items[first];
        struct pc_instance *instance = accounts->instance;
        size_t count = instance->open_count;
        ssize_t length = pc_read_kernel_group(instance->leader, read, count);
        bool whole = length == (ssize_t)(sizeof(*read) + count * sizeof(uint64_t));
        for (size_t i = 0; whole && i < count; i++) {
            accounts[i].total =
                (struct pc_amount){read->values[i], read->enabled_ns, read->running_ns};
            accounts[i].steady = true;
        }
        if (!whole)
            pc_gap_report(exits->collection, line->subject, instance, exits->interval_started_ns,
                          length == 0 ? "it lost its pinned counter" : "it could not be read");
        first += count;
    }
}

/* The only heir that may have counted the rest, or one of several with the same series, or NULL. */
static struct pc_heir *find_claimant(const struct pc_exits *exits, const struct pc_line *line,
                                     size_t index, size_t *claimants)
{
    struct pc_heir *first = NULL;
    bool agree = true;
    for (size_t i = 0; i < line->heirs.count; i++) {
        struct pc_heir *heir = line->heirs.items[i];
        if (!heir->shares[index].open)
            continue;
        first = first ?: heir;
        agree &= have_same_series(exits, first, heir);
        ++*claimants;
    }
    return agree ? first : NULL;
}

static void settle_account(struct pc_exits *exits, struct pc_line *line, size_t index)
{
    struct pc_account *account = &line->accounts.items[index];
    struct pc_amount credited = account->credited;
    struct pc_amount rest = pc_amount_advance(&credited, account->total);
    bool exact = account->steady && !account->inexact && !account->abandoned;
    size_t claimants = 0;
    struct pc_heir *claimant = find_claimant(exits, line, index, &claimants);
    bool is_known = exact && (claimant || !rest.value);
    if (claimant && exact) {
        pc_heir_credit(exits, account, claimant, rest);
        pc_amount_add(&claimant->shares[index].credited, rest);
    } else if (rest.value && (claimants || exact || account->abandoned)) {
        pc_heir_credit(exits, account, NULL, rest);
        pc_heir_mark(exits, account, NULL, PC_SEEN_GAP, IN_ONE_SUM);
    }
    for (size_t i = 0; i < line->heirs.count; i++) {
        struct pc_heir *heir = line->heirs.items[i];
        struct pc_share *share = &heir->shares[index];
        if (!share->open)
            continue;
        pc_heir_mark(exits, account, heir, is_known ? 0 : PC_SEEN_NOTHING,
                     is_known ? NULL : IN_ONE_SUM);
        share->blurred |= !is_known || (claimants > 1 && rest.value);
        share->open = share->twin < 0 && !share->closed;
    }
    /* Twins and the total are never read at the same moment, so they drift apart. */
    if (account->steady)
        account->credited = account->total;
    account->inexact = !account->steady;
    account->abandoned = false;
}

static bool is_steady(const struct pc_line *line)
{
    for (size_t i = 0; i < line->accounts.count; i++)
        if (!line->accounts.items[i].steady)
            return false;
    return true;
}

/* Before the totals are read, to know who can have added to them, and after, to know that no heir
 * has been credited with more than they hold. */
static void catch_up(struct pc_exits *exits)
{
    pc_exits_drain(exits);
    for (size_t i = 0; i < exits->lines.count; i++)
        read_twins(exits, exits->lines.items[i]);
}

void pc_exits_settle(struct pc_exits *exits)
{
    bool steady = false;
    catch_up(exits);
    for (int tries = 0; !steady && tries < READS_FOR_A_LULL; tries++) {
        for (size_t i = 0; i < exits->lines.count; i++)
            if (tries == 0 || !is_steady(exits->lines.items[i]))
                read_totals(exits, exits->lines.items[i]);
        catch_up(exits);
        steady = true;
        for (size_t i = 0; i < exits->lines.count; i++)
            steady &= is_steady(exits->lines.items[i]);
    }
    for (size_t i = 0; i < exits->lines.count; i++)
        for (size_t j = 0; j < exits->lines.items[i]->accounts.count; j++)
            settle_account(exits, exits->lines.items[i], j);
}
