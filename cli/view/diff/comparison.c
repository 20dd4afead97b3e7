#include "cli/view/diff/comparison.h"

#include "lib/base/error.h"
#include "lib/base/escape.h"

enum pc_verdict pc_verdict_of(const struct pc_compared *row)
{
    const struct pc_side *before = &row->sides[PC_BEFORE], *after = &row->sides[PC_AFTER];
    /* A function that has no samples in one recording is 0 there. */
    if (row->subject != PC_SUBJECT_FUNCTION && (!before->present || !after->present))
        return before->present ? PC_VERDICT_ONLY_BEFORE : PC_VERDICT_ONLY_AFTER;
    if (!pcollect_status_has_value(before->status) || !pcollect_status_has_value(after->status))
        return PC_VERDICT_NO_VALUE;
    if (!row->change.has_interval)
        return PC_VERDICT_TOO_FEW_RUNS;
    if (pc_change_is_noise(&row->change))
        return row->change.margin > 0 ? PC_VERDICT_NOISE : PC_VERDICT_SAME;
    return row->change.difference > 0 ? PC_VERDICT_MORE : PC_VERDICT_LESS;
}

const char *pc_comparison_keep(struct pc_comparison *comparison, const char *text)
{
    struct pc_buffer safe = {0};
    pc_escape_terminal(&safe, text);
    const char *kept = pc_must(pc_arena_strdup(&comparison->arena, pc_must_string(&safe)));
    pc_buffer_free(&safe);
    return kept;
}

void pc_comparison_note(struct pc_comparison *comparison, const char *format, ...)
{
    struct pcollect_error note;
    va_list args;
    va_start(args, format);
    pc_vfail(&note, 0, format, args);
    va_end(args);
    PC_APPEND(&comparison->notes, pc_comparison_keep(comparison, note.message));
}

void pc_comparison_free(struct pc_comparison *comparison)
{
    free(comparison->rows.items);
    free(comparison->notes.items);
    pc_arena_free(&comparison->arena);
}
