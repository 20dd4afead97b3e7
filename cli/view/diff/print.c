/* A comparison as tables: one for counts, or one for each event of two recordings. */
#include "cli/view/diff/comparison.h"
#include "cli/view/diff/count_file.h"
#include "cli/view/text/columns.h"
#include "lib/base/escape.h"
#include "lib/base/format.h"
#include "plugins/outputs/table/cells.h"

#include <math.h>

enum column { BEFORE, AFTER, CHANGE, INTERVAL, VERDICT, COLUMNS };
enum { GAP = 2, FEWEST_FOLDED = 5 };

void pc_put_compared_name(struct pc_buffer *out, const struct pc_comparison *comparison,
                          const struct pc_compared *row)
{
    if (comparison->several_groups)
        pc_buffer_printf(out, "[%s] ", row->group);
    pc_buffer_text(out, row->name);
    bool is_name = true;
    for (const char *at = row->keys; *at; is_name = !is_name) {
        at += is_name && strncmp(at, "by.", 3) == 0 ? 3 : 0;
        size_t length = strcspn(at, PC_KEY_END);
        pc_buffer_char(out, is_name ? ' ' : '=');
        pc_buffer_append(out, at, length);
        at += length + 1;
    }
    if (*row->object)
        pc_buffer_printf(out, *row->object == '[' ? " %s" : " (%s)", row->object);
}

void pc_put_relative(struct pc_buffer *out, double relative)
{
    double percent = 100 * fabs(relative);
    if (isnan(relative))
        return;
    pc_buffer_text(out, relative > 0 ? "+" : relative < 0 ? "-" : "");
    pc_buffer_printf(out, percent > 0 && percent < 0.1 ? "%.1g%%" : "%.1f%%", percent);
}

static void put_amount(struct pc_buffer *out, const struct pc_compared *row, double amount,
                       bool with_sign)
{
    char text[PC_CELL_SIZE];
    bool is_time = strcmp(row->unit, "ns") == 0;
    char *end = is_time ? pc_format_time(text, fabs(amount)) : pc_cell_amount(text, fabs(amount));
    pc_buffer_text(out, amount < 0 ? "-" : with_sign && amount > 0 ? "+" : "");
    pc_buffer_append(out, text, (size_t)(end - text));
    if (!is_time && *row->unit)
        pc_buffer_printf(out, " %s", row->unit);
}

static void put_side(struct pc_buffer *out, const struct pc_compared *row, int which)
{
    const struct pc_side *side = &row->sides[which];
    if (!side->present)
        pc_buffer_char(out, '-');
    else if (!pcollect_status_has_value(side->status))
        pc_buffer_text(out, pcollect_status_name(side->status));
    else
        put_amount(out, row, side->estimate.value, false);
}

/* Functions are ranked by their difference, so that is what they show. */
static bool shows_difference(const struct pc_comparison *comparison, const struct pc_compared *row)
{
    return comparison->of_recordings || isnan(row->change.relative);
}

static void put_interval(struct pc_buffer *out, const struct pc_comparison *comparison,
                         const struct pc_compared *row)
{
    const struct pc_change *change = &row->change;
    if (shows_difference(comparison, row) || isnan(change->relative_low)) {
        put_amount(out, row, change->difference - change->margin, true);
        pc_buffer_text(out, " to ");
        put_amount(out, row, change->difference + change->margin, true);
    } else {
        pc_put_relative(out, change->relative_low);
        pc_buffer_text(out, " to ");
        pc_put_relative(out, change->relative_high);
    }
}

static void put_verdict(struct pc_buffer *out, const struct pc_compared *row)
{
    static const char *const words[] = {"more",         "less",     "noise",       "same",
                                        "too few runs", "no value", "only before", "only after"};
    const struct pc_side *before = &row->sides[PC_BEFORE], *after = &row->sides[PC_AFTER];
    enum pcollect_status worst = before->status > after->status ? before->status : after->status;
    pc_buffer_text(out, words[pc_verdict_of(row)]);
    if (worst != PCOLLECT_STATUS_OK && pcollect_status_has_value(worst))
        pc_buffer_printf(out, ", %s", pcollect_status_name(worst));
    pc_buffer_text(out, before->outliers || after->outliers ? ", outliers" : "");
    pc_buffer_text(out, row->averaged ? ", averaged" : "");
}

/* With no row, it gives the heading. */
static const char *cell_of(struct pc_buffer *out, const struct pc_comparison *comparison,
                           const struct pc_compared *row, enum column column)
{
    static const char *const headings[COLUMNS] = {"before", "after", "change", "95% interval",
                                                  "verdict"};
    if (!row)
        return headings[column];
    enum pc_verdict verdict = pc_verdict_of(row);
    out->length = 0;
    if (column == BEFORE || column == AFTER) {
        put_side(out, row, column == BEFORE ? PC_BEFORE : PC_AFTER);
    } else if (column == CHANGE && verdict < PC_VERDICT_NO_VALUE) {
        if (shows_difference(comparison, row))
            put_amount(out, row, row->change.difference, true);
        pc_buffer_text(out, out->length && !isnan(row->change.relative) ? ", " : "");
        pc_put_relative(out, row->change.relative);
    } else if (column == INTERVAL && verdict < PC_VERDICT_SAME) {
        put_interval(out, comparison, row);
    } else if (column == VERDICT) {
        put_verdict(out, row);
    }
    return pc_must_string(out);
}

struct table {
    const struct pc_comparison *comparison;
    struct pc_sink *sink;
    PC_VECTOR(const struct pc_compared *) rows; /* the first is NULL, for the heading */
    size_t widths[COLUMNS];
    struct pc_buffer cell;
};

static void put_line(struct table *table, const struct pc_compared *row)
{
    struct pc_buffer *out = &table->sink->text;
    for (enum column column = 0; column < COLUMNS; column++) {
        const char *text = cell_of(&table->cell, table->comparison, row, column);
        pc_put_spaces(out, GAP);
        (column == VERDICT ? pc_put_left : pc_put_right)(out, text, table->widths[column]);
    }
    pc_put_spaces(out, GAP);
    if (!row)
        pc_buffer_text(out, table->comparison->of_recordings ? "function" : "series");
    else if (table->comparison->of_recordings && row->subject == PC_SUBJECT_EVENT)
        pc_buffer_text(out, "(all)");
    else
        pc_put_compared_name(out, table->comparison, row);
    pc_buffer_char(out, '\n');
    pc_sink_spill(table->sink);
}

static bool is_always_zero(const struct pc_compared *row)
{
    return pc_verdict_of(row) == PC_VERDICT_SAME && row->change.before.value == 0 &&
           !row->sides[PC_BEFORE].status && !row->sides[PC_AFTER].status;
}

static void put_table(const struct pc_comparison *comparison, const struct pc_compared *rows,
                      size_t count, struct pc_sink *sink)
{
    struct table table = {.comparison = comparison, .sink = sink};
    size_t zeros = 0;
    for (size_t i = 0; i < count; i++)
        zeros += is_always_zero(&rows[i]);
    PC_APPEND(&table.rows, NULL);
    for (size_t i = 0; i < count; i++)
        if (zeros < FEWEST_FOLDED || !is_always_zero(&rows[i]))
            PC_APPEND(&table.rows, &rows[i]);
    for (size_t i = 0; i < table.rows.count; i++) {
        for (enum column column = 0; column < COLUMNS; column++) {
            size_t width =
                pc_text_width(cell_of(&table.cell, comparison, table.rows.items[i], column));
            table.widths[column] = width > table.widths[column] ? width : table.widths[column];
        }
    }
    for (size_t i = 0; i < table.rows.count; i++)
        put_line(&table, table.rows.items[i]);
    if (zeros >= FEWEST_FOLDED)
        pc_buffer_printf(&sink->text, "  (%zu rows of zeros are left out)\n", zeros);
    free(table.rows.items);
    pc_buffer_free(&table.cell);
}

static void put_title(const struct pc_comparison *comparison, const struct pc_compared *rows,
                      size_t count, struct pc_buffer *out)
{
    if (comparison->of_recordings)
        pc_buffer_printf(out, "%s: ", rows->name);
    for (int side = 0; side < PC_SIDES; side++) {
        uint64_t most = 0;
        for (size_t i = 0; i < count; i++)
            most = rows[i].sides[side].count > most ? rows[i].sides[side].count : most;
        pc_buffer_text(out, side == PC_BEFORE ? "before is " : ", after is ");
        pc_escape_terminal(out, comparison->paths[side]);
        pc_buffer_text(out, " (");
        pc_put_count(out, most, 0);
        pc_buffer_printf(out, " %s%s)", comparison->of_recordings ? "sample" : "run",
                         most == 1 ? "" : "s");
    }
    pc_buffer_text(out, "\n\n");
}

void pc_print_comparison(const struct pc_comparison *comparison, size_t limit, struct pc_sink *sink)
{
    const struct pc_compared *rows = comparison->rows.items;
    for (size_t first = 0, next = 0; first < comparison->rows.count; first = next) {
        while (++next < comparison->rows.count &&
               (!comparison->of_recordings || rows[next].subject == PC_SUBJECT_FUNCTION))
            continue;
        size_t count = next - first;
        size_t shown = comparison->of_recordings && count - 1 > limit ? limit + 1 : count;
        pc_buffer_text(&sink->text, first ? "\n" : "");
        put_title(comparison, rows + first, count, &sink->text);
        put_table(comparison, rows + first, shown, sink);
        if (shown < count)
            pc_buffer_printf(&sink->text, "  (%zu more; -n 0 shows all)\n", count - shown);
    }
    pc_buffer_text(&sink->text, comparison->notes.count ? "\n" : "");
    for (size_t i = 0; i < comparison->notes.count; i++)
        pc_put_notice_line(&sink->text, comparison->notes.items[i]);
}
