#include "plugins/outputs/perf/standing.h"

#include "lib/recording/notes.h"

int pc_standing_notes_add(struct pc_standing_notes *standing, const struct pcollect_note *note)
{
    if (note->kind == PCOLLECT_NOTE_COUNT)
        return 0;
    if (note->kind == PCOLLECT_NOTE_CLOCK) {
        standing->step_ns = note->time_ns;
        standing->shift_before = standing->ledger.wall_shift;
    }
    int result = pc_ledger_add(&standing->ledger, note);
    pc_ledger_forget_gaps_before(&standing->ledger, UINT64_MAX);
    return result;
}

static void put_clock(struct pc_buffer *out, uint64_t time_ns, uint64_t shift, uint64_t id)
{
    struct pcollect_note note = {
        .kind = PCOLLECT_NOTE_CLOCK, .time_ns = time_ns, .wall_ns = time_ns + shift};
    pc_note_encode(out, &note, id);
}

void pc_standing_notes_restate(const struct pc_standing_notes *standing, struct pc_buffer *out,
                               uint64_t id)
{
    const struct pc_ledger *ledger = &standing->ledger;
    /* The file's own anchor is from after the step, but its first samples may be from before. */
    if (standing->step_ns) {
        put_clock(out, 0, standing->shift_before, id);
        put_clock(out, standing->step_ns, ledger->wall_shift, id);
    }
    for (size_t i = 0; i < ledger->gaps.count; i++) {
        const struct pc_kept_gap *gap = &ledger->gaps.items[i];
        struct pcollect_note note = {
            .kind = PCOLLECT_NOTE_GAP,
            .time_ns = gap->start_ns,
            .gap = {gap->number, gap->start_ns, 0, gap->group, gap->reason}};
        pc_note_encode(out, &note, id);
    }
}
