/* A comparison as JSON Lines: one object for each row. */
#include "cli/view/diff/comparison.h"
#include "cli/view/diff/count_file.h"
#include "lib/base/escape.h"
#include "lib/base/format.h"

#include <math.h>

static void put_text(struct pc_buffer *out, const char *key, const char *text)
{
    pc_buffer_printf(out, ",\"%s\":", key);
    pc_escape_json(out, text);
}

static void put_number(struct pc_buffer *out, const char *key, double number)
{
    pc_buffer_printf(out, ",\"%s\":", key);
    if (isfinite(number))
        pc_buffer_double(out, number);
    else
        pc_buffer_text(out, "null");
}

static void put_keys(struct pc_buffer *out, const char *keys)
{
    bool is_name = true;
    pc_buffer_text(out, ",\"keys\":{");
    for (const char *at = keys; *at; is_name = !is_name) {
        size_t length = strcspn(at, PC_KEY_END);
        pc_buffer_text(out, !is_name ? ":" : at == keys ? "" : ",");
        pc_escape_json_bytes(out, at, length);
        at += length + 1;
    }
    pc_buffer_char(out, '}');
}

static void put_side(struct pc_buffer *out, const struct pc_comparison *comparison,
                     const struct pc_compared *row, int which)
{
    const struct pc_side *side = &row->sides[which];
    pc_buffer_text(out, which == PC_BEFORE ? ",\"before\":" : ",\"after\":");
    if (!side->present && row->subject != PC_SUBJECT_FUNCTION) {
        pc_buffer_text(out, "null");
        return;
    }
    pc_buffer_text(out, comparison->of_recordings ? "{\"samples\":" : "{\"runs\":");
    pc_buffer_u64(out, side->count);
    put_number(out, "value", pcollect_status_has_value(side->status) ? side->estimate.value : NAN);
    if (!comparison->of_recordings) {
        put_number(out, "stddev", side->count > 1 ? side->deviation : NAN);
        put_number(out, "outliers", (double)side->outliers);
    }
    put_text(out, "status", pcollect_status_name(side->status));
    if (side->reason)
        put_text(out, "reason", side->reason);
    pc_buffer_char(out, '}');
}

static void put_row(struct pc_buffer *out, const struct pc_comparison *comparison,
                    const struct pc_compared *row)
{
    static const char *const verdicts[] = {"more",         "less",     "noise",       "same",
                                           "too_few_runs", "no_value", "only_before", "only_after"};
    const struct pc_change *change = &row->change;
    enum pc_verdict verdict = pc_verdict_of(row);
    bool known = verdict < PC_VERDICT_NO_VALUE;
    pc_buffer_text(out, row->subject == PC_SUBJECT_METRIC ? "{\"metric\":" : "{\"event\":");
    pc_escape_json(out, row->subject == PC_SUBJECT_FUNCTION ? row->group : row->name);
    if (row->subject == PC_SUBJECT_FUNCTION) {
        put_text(out, "sym", row->name);
        put_text(out, "dso", row->object);
    } else if (!comparison->of_recordings) {
        put_text(out, "group", row->group);
        put_keys(out, row->keys);
    }
    put_text(out, "unit", row->unit);
    put_side(out, comparison, row, PC_BEFORE);
    put_side(out, comparison, row, PC_AFTER);
    put_number(out, "difference", known ? change->difference : NAN);
    put_number(out, "margin", known ? change->margin : NAN);
    put_number(out, "percent", known ? 100 * change->relative : NAN);
    put_number(out, "percent_low", known ? 100 * change->relative_low : NAN);
    put_number(out, "percent_high", known ? 100 * change->relative_high : NAN);
    put_text(out, "verdict", verdicts[verdict]);
    pc_buffer_text(out, row->averaged ? ",\"averaged\":true}\n" : "}\n");
}

void pc_print_comparison_json(const struct pc_comparison *comparison, size_t limit,
                              struct pc_sink *sink)
{
    size_t rank = 0;
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct pc_compared *row = &comparison->rows.items[i];
        rank = row->subject == PC_SUBJECT_FUNCTION ? rank + 1 : 0;
        if (rank <= limit)
            put_row(&sink->text, comparison, row);
        pc_sink_spill(sink);
    }
}
