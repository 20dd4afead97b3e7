#include "lib/recording/ledger.h"

#include "lib/base/clock.h"
#include "lib/base/format.h"
#include "lib/recording/attr.h"
#include "lib/recording/notes.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_NOTICES = 10, /* of gaps, and again of counts */
    NOTICE_SIZE = 2 * PC_LONGEST_NOTE_TEXT + 256
};

void pc_ledger_anchor(struct pc_ledger *ledger, const struct pcollect_capture *capture)
{
    ledger->wall_shift = capture->clock_ns ? capture->wall_ns - capture->clock_ns : 0;
}

static bool has_cause(const struct pc_kept_gap *gap, const char *group, const char *reason)
{
    return strncmp(gap->reason, reason, PC_LONGEST_NOTE_TEXT) == 0 &&
           strncmp(gap->group, group, PC_LONGEST_NOTE_TEXT) == 0;
}

/* The kept gap that a note is about, or that it has to be joined to for lack of room. */
static struct pc_kept_gap *find_gap(struct pc_ledger *ledger, const struct pcollect_gap *gap)
{
    struct pc_kept_gap *kept = ledger->gaps.items;
    size_t count = ledger->gaps.count;
    for (size_t i = count; i-- > 0;)
        if (kept[i].number == gap->number && !kept[i].of_earlier_run)
            return &kept[i];
    for (size_t i = count; count >= PC_MOST_KEPT_GAPS && i-- > 0;)
        if (has_cause(&kept[i], gap->group, gap->reason))
            return &kept[i];
    return count > PC_MOST_KEPT_GAPS ? &kept[PC_MOST_KEPT_GAPS] : NULL;
}

static struct pc_kept_gap *new_gap(struct pc_ledger *ledger, const struct pcollect_gap *gap)
{
    bool room = ledger->gaps.count < PC_MOST_KEPT_GAPS;
    struct pc_kept_gap kept = {
        .group = strndup(gap->group, PC_LONGEST_NOTE_TEXT),
        .reason = strndup(room ? gap->reason : "there were more causes than can be listed",
                          PC_LONGEST_NOTE_TEXT),
        .start_ns = gap->start_ns,
        .start_shift = ledger->wall_shift};
    if (kept.group && kept.reason && PC_PUSH(&ledger->gaps, kept) == 0)
        return &ledger->gaps.items[ledger->gaps.count - 1];
    free(kept.group);
    free(kept.reason);
    return NULL;
}

static int add_gap(struct pc_ledger *ledger, const struct pcollect_gap *gap)
{
    struct pc_kept_gap *kept = find_gap(ledger, gap) ?: new_gap(ledger, gap);
    if (!kept)
        return -ENOMEM;
    if (kept->of_earlier_run) /* there is no room for it, and its times are on another clock */
        return 0;
    kept->number = gap->number;
    if (gap->start_ns < kept->start_ns)
        kept->start_ns = gap->start_ns;
    kept->end_ns = gap->end_ns;
    kept->end_shift = ledger->wall_shift;
    return 0;
}

static struct pc_kept_count *find_count(const struct pc_ledger *ledger,
                                        const struct pcollect_capture_event *event)
{
    return event->id_count ? pc_map_get(&ledger->counts_by_id, event->ids, sizeof *event->ids)
                           : NULL;
}

static struct pc_kept_count *new_count(struct pc_ledger *ledger,
                                       const struct pcollect_capture_event *event)
{
    struct pc_kept_count *kept = PC_NEW(&ledger->arena, struct pc_kept_count, 1);
    if (!kept || !(kept->name = pc_arena_strdup(&ledger->arena, event->name)))
        return NULL;
    kept->id = event->ids[0];
    kept->unit = pc_attr_is_clock(event->attr) ? "ns" : "events";
    kept->every_hit = pc_attr_samples_every_hit(event->attr);
    int result = PC_PUSH(&ledger->counts, kept)
                     ?: pc_map_put(&ledger->counts_by_id, &kept->id, sizeof kept->id, kept);
    return result < 0 ? NULL : kept;
}

static int add_count(struct pc_ledger *ledger, const struct pcollect_sampled_count *count)
{
    struct pc_kept_count *kept =
        find_count(ledger, count->event) ?: new_count(ledger, count->event);
    if (!kept)
        return -ENOMEM;
    kept->counted += count->counted;
    kept->unsampled += count->unsampled;
    /* In a rotated file, some of it may have been counted in the file before. */
    if (kept->unsampled > kept->counted)
        kept->unsampled = kept->counted;
    return 0;
}

int pc_ledger_add(struct pc_ledger *ledger, const struct pcollect_note *note)
{
    if (note->time_ns > ledger->latest_ns)
        ledger->latest_ns = note->time_ns;
    if (note->kind == PCOLLECT_NOTE_GAP)
        return add_gap(ledger, &note->gap);
    if (note->kind == PCOLLECT_NOTE_COUNT)
        return add_count(ledger, &note->count);
    if (note->kind == PCOLLECT_NOTE_CLOCK)
        ledger->wall_shift = note->wall_ns - note->time_ns;
    return 0;
}

void pc_ledger_end_run(struct pc_ledger *ledger)
{
    for (size_t i = 0; i < ledger->gaps.count; i++) {
        struct pc_kept_gap *gap = &ledger->gaps.items[i];
        if (!gap->end_ns) {
            gap->end_ns = pc_ledger_end_of(ledger, gap);
            gap->end_shift = ledger->wall_shift;
        }
        gap->of_earlier_run = true;
    }
    ledger->latest_ns = 0;
}

static void free_gap(struct pc_kept_gap *gap)
{
    free(gap->group);
    free(gap->reason);
}

void pc_ledger_forget_gaps_before(struct pc_ledger *ledger, uint64_t time_ns)
{
    size_t lasting = 0;
    for (size_t i = 0; i < ledger->gaps.count; i++) {
        if (ledger->gaps.items[i].end_ns && ledger->gaps.items[i].end_ns <= time_ns)
            free_gap(&ledger->gaps.items[i]);
        else
            ledger->gaps.items[lasting++] = ledger->gaps.items[i];
    }
    ledger->gaps.count = lasting;
}

void pc_ledger_free(struct pc_ledger *ledger)
{
    for (size_t i = 0; i < ledger->gaps.count; i++)
        free_gap(&ledger->gaps.items[i]);
    free(ledger->gaps.items);
    free(ledger->counts.items);
    pc_map_free(&ledger->counts_by_id);
    pc_arena_free(&ledger->arena);
    *ledger = (struct pc_ledger){0};
}

uint64_t pc_ledger_end_of(const struct pc_ledger *ledger, const struct pc_kept_gap *gap)
{
    uint64_t end = gap->end_ns ?: ledger->latest_ns;
    return end > gap->start_ns ? end : gap->start_ns;
}

const struct pc_kept_count *pc_ledger_count_of(const struct pc_ledger *ledger,
                                               const struct pcollect_capture_event *event)
{
    return find_count(ledger, event);
}

/* Any profile of short tasks misses a little, since each ends partway through a period. */
bool pc_count_falls_short(const struct pc_kept_count *count)
{
    return count->unsampled > (count->every_hit ? 0 : count->counted / 4);
}

bool pc_ledger_misses_something(const struct pc_ledger *ledger)
{
    for (size_t i = 0; i < ledger->counts.count; i++)
        if (pc_count_falls_short(ledger->counts.items[i]))
            return true;
    return ledger->gaps.count;
}

static const char *number_text(char text[PC_NUMBER_SIZE + 1], uint64_t number)
{
    *pc_format_thousands(text, pc_format_u64(text, number)) = '\0';
    return text;
}

/* Of all gaps with the cause of `first`. */
static void describe_gaps(const struct pc_ledger *ledger, const struct pc_kept_gap *first,
                          char notice[NOTICE_SIZE])
{
    char count_text[PC_NUMBER_SIZE + 1], length[PC_NUMBER_SIZE + 1];
    uint64_t count = 0, ns = 0;
    for (const struct pc_kept_gap *gap = first; gap < ledger->gaps.items + ledger->gaps.count;
         gap++) {
        if (has_cause(gap, first->group, first->reason)) {
            count++;
            ns += pc_ledger_end_of(ledger, gap) - gap->start_ns;
        }
    }
    *pc_format_seconds(length, ns, ns < PC_MILLISECOND ? 6 : 3) = '\0';
    snprintf(notice, NOTICE_SIZE, "%s gap%s of %s s%s in group '%s': %s",
             count == 1 ? "a" : number_text(count_text, count), count == 1 ? "" : "s", length,
             count == 1 ? "" : " in all", first->group, first->reason);
}

static void describe_shortfall(const struct pc_kept_count *count, char notice[NOTICE_SIZE])
{
    char sampled[PC_NUMBER_SIZE + 1], counted[PC_NUMBER_SIZE + 1];
    const char *hint = count->every_hit ? ""
                       : strcmp(count->unit, "ns") == 0
                           ? ": tasks end within a period, or the timer cannot keep up"
                           : ": a task that ends within a period gives no sample for it";
    snprintf(notice, NOTICE_SIZE,
             "the samples of %.*s stand for only %s of the %s %s that were counted%s",
             PC_LONGEST_NOTE_TEXT, count->name,
             number_text(sampled, count->counted - count->unsampled),
             number_text(counted, count->counted), count->unit, hint);
}

static void visit_gaps(const struct pc_ledger *ledger,
                       void (*visit)(void *context, const char *text), void *context)
{
    const struct pc_kept_gap *told[MOST_NOTICES];
    size_t causes = 0, untold = 0;
    char notice[NOTICE_SIZE];
    for (size_t i = 0; i < ledger->gaps.count; i++) {
        const struct pc_kept_gap *gap = &ledger->gaps.items[i];
        size_t cause = 0;
        while (cause < causes && !has_cause(gap, told[cause]->group, told[cause]->reason))
            cause++;
        untold += cause == MOST_NOTICES;
        if (cause < causes || cause == MOST_NOTICES)
            continue;
        told[causes++] = gap;
        describe_gaps(ledger, gap, notice);
        visit(context, notice);
    }
    if (untold) {
        snprintf(notice, sizeof notice, "%zu more gaps, with other causes", untold);
        visit(context, notice);
    }
}

void pc_ledger_notices(const struct pc_ledger *ledger,
                       void (*visit)(void *context, const char *text), void *context)
{
    char notice[NOTICE_SIZE];
    size_t short_events = 0;
    visit_gaps(ledger, visit, context);
    for (size_t i = 0; i < ledger->counts.count; i++) {
        if (pc_count_falls_short(ledger->counts.items[i]) && ++short_events <= MOST_NOTICES) {
            describe_shortfall(ledger->counts.items[i], notice);
            visit(context, notice);
        }
    }
    if (short_events > MOST_NOTICES) {
        snprintf(notice, sizeof notice,
                 "the samples of %zu more events stand for less than was counted",
                 short_events - MOST_NOTICES);
        visit(context, notice);
    }
}
