/*
 * A sampler's gaps, as notes among its records: those of the account, and those that only the
 * sampler can know. Gaps with one reason that are close together become one, and a gap that keeps
 * growing is noted again only now and then, so that no storm of them floods a recording.
 */
#include "core/sample/state.h"
#include "lib/base/clock.h"

#include <stdlib.h>

#define CLOSE_TOGETHER_NS PC_SECOND
#define NOTE_AGAIN_NS PC_SECOND

/* A lasting gap of the account, by which its end is told from a gap that is only told once. */
struct pc_begun_gap {
    struct {
        const void *subject, *instance, *reason;
        uint64_t start_ns;
    } key;
    struct pc_begun_gap *next_spare;
};

static struct pc_sampler_gap *latest_with(struct pc_sampler_gaps *gaps, const char *reason)
{
    for (size_t i = gaps->recent.count; i-- > 0;)
        if (gaps->recent.items[i].reason == reason)
            return &gaps->recent.items[i];
    return NULL;
}

/* NULL without memory. The gap is then noted once, with no length. */
static struct pc_sampler_gap *widen(struct pc_sampler *sampler, const char *reason,
                                    uint64_t start_ns, uint64_t end_ns)
{
    struct pc_sampler_gaps *gaps = &sampler->gaps;
    struct pc_sampler_gap *gap = latest_with(gaps, reason);
    if (!gap || (!gap->lasting && start_ns > gap->end_ns + CLOSE_TOGETHER_NS)) {
        struct pc_sampler_gap fresh = {.reason = reason, .start_ns = start_ns, .end_ns = start_ns};
        if (PC_PUSH(&gaps->recent, fresh) < 0) {
            gaps->unkept = fresh;
            gaps->unkept.changed = true;
            return NULL;
        }
        gap = &gaps->recent.items[gaps->recent.count - 1];
    }
    gap->changed |= !gap->lasting || start_ns < gap->start_ns;
    gap->start_ns = start_ns < gap->start_ns ? start_ns : gap->start_ns;
    gap->end_ns = end_ns > gap->end_ns ? end_ns : gap->end_ns;
    return gap;
}

void pc_sampler_gap(struct pc_sampler *sampler, const char *reason, uint64_t start_ns,
                    uint64_t end_ns)
{
    struct pc_sampler_gap *gap = widen(sampler, reason, start_ns, end_ns);
    if (gap && !end_ns)
        gap->lasting++;
}

void pc_sampler_end_gap(struct pc_sampler *sampler, const char *reason, uint64_t end_ns)
{
    struct pc_sampler_gap *gap = latest_with(&sampler->gaps, reason);
    if (!gap || !gap->lasting)
        return;
    gap->changed |= --gap->lasting == 0;
    gap->end_ns = end_ns > gap->end_ns ? end_ns : gap->end_ns;
}

/* Without memory for this, the gap lasts until the run ends. */
static void remember_begun(struct pc_sampler *sampler, const struct pc_begun_gap *model)
{
    struct pc_sampler_gaps *gaps = &sampler->gaps;
    struct pc_begun_gap *begun = gaps->spare ?: PC_NEW(&sampler->arena, struct pc_begun_gap, 1);
    if (!begun)
        return;
    gaps->spare = begun->next_spare;
    *begun = *model;
    pc_map_put(&gaps->begun, &begun->key, sizeof begun->key, begun);
}

void pc_sampler_take_gap(struct pc_sampler *sampler, const struct pc_gap *gap)
{
    struct pc_sampler_gaps *gaps = &sampler->gaps;
    struct pc_begun_gap model = {.key = {gap->subject, gap->instance, gap->reason, gap->start_ns}};
    struct pc_begun_gap *begun = pc_map_get(&gaps->begun, &model.key, sizeof model.key);
    if (!begun) {
        pc_sampler_gap(sampler, gap->reason, gap->start_ns, gap->end_ns);
        if (!gap->end_ns)
            remember_begun(sampler, &model);
    } else if (gap->end_ns) {
        pc_sampler_end_gap(sampler, gap->reason, gap->end_ns);
        pc_map_remove(&gaps->begun, &model.key, sizeof model.key);
        begun->next_spare = gaps->spare;
        gaps->spare = begun;
    }
}

/* Unlike counts, samples have no row in which to give such an event a status. */
void pc_sampler_find_absent_events(struct pc_sampler *sampler)
{
    const struct pc_plan *plan = sampler->plan;
    for (size_t i = 0; i < plan->quantities.count; i++) {
        const struct pc_quantity_findings *quantity = &sampler->findings->quantities[i];
        bool absent = quantity->status != PCOLLECT_STATUS_OK;
        if (sampler->gaps.told_absent[i] || !(absent || quantity->incomplete))
            continue;
        const char *cause = quantity->shown.reason ?: "the kernel refuses it";
        const char *reason =
            pc_arena_printf(&sampler->arena, "%s is %s: %s", quantity->shown.name,
                            absent ? "not sampled" : "sampled on only some of its PMUs", cause);
        pc_sampler_gap(sampler, reason ?: cause, sampler->started_ns, 0);
        sampler->gaps.told_absent[i] = true;
        if (absent)
            pc_log(sampler->context, PCOLLECT_LOG_WARNING, "group '%s' does not sample %s: %s",
                   plan->settings->name, quantity->shown.name, cause);
    }
}

/* With `final`, a gap that lasts is given an end. Should the run go on, it is then noted again. */
static void note_gap(struct pc_sampler *sampler, struct pc_sampler_gap *gap, uint64_t now_ns,
                     bool final)
{
    uint64_t end_ns = !gap->lasting ? gap->end_ns : final ? now_ns : 0;
    gap->number = gap->number ?: ++sampler->live->last_gap_number;
    struct pcollect_note note = {.kind = PCOLLECT_NOTE_GAP,
                                 .time_ns = now_ns,
                                 .gap = {gap->number, gap->start_ns,
                                         end_ns && end_ns < gap->start_ns ? gap->start_ns : end_ns,
                                         sampler->plan->settings->name, gap->reason}};
    pc_live_capture_note(sampler->live, sampler, &note);
    gap->changed = gap->lasting && final;
    gap->note_again_ns = final ? 0 : now_ns + NOTE_AGAIN_NS;
}

void pc_sampler_note_gaps(struct pc_sampler *sampler, uint64_t now_ns, bool final)
{
    struct pc_sampler_gaps *gaps = &sampler->gaps;
    size_t kept = 0;
    if (gaps->unkept.changed)
        note_gap(sampler, &gaps->unkept, now_ns, final);
    for (size_t i = 0; i < gaps->recent.count; i++) {
        struct pc_sampler_gap *gap = &gaps->recent.items[i];
        bool due = sampler->context->account_wanted || now_ns >= gap->note_again_ns;
        if (final ? gap->changed || gap->lasting : gap->changed && due)
            note_gap(sampler, gap, now_ns, final);
        if (gap->changed || gap->lasting || now_ns <= gap->end_ns + CLOSE_TOGETHER_NS)
            gaps->recent.items[kept++] = *gap;
    }
    gaps->recent.count = kept;
}

void pc_sampler_free_gaps(struct pc_sampler *sampler)
{
    free(sampler->gaps.recent.items);
    pc_map_free(&sampler->gaps.begun);
}
