#include "plugins/outputs/table/layout.h"

#include "lib/base/escape.h"
#include "plugins/outputs/shared/scope.h"
#include "plugins/outputs/table/cells.h"

#include <errno.h>

/* One longer name pushes its own row along, and leaves the others close to their numbers. */
enum { WIDEST_NAME = 48, WIDEST_FIELD = 100, GAP = 2 };

void pc_table_pad(struct pc_buffer *text, size_t used, size_t width)
{
    char *end = used < width ? pc_buffer_reserve(text, width - used) : NULL;
    if (end) {
        memset(end, ' ', width - used);
        text->length += width - used;
    }
}

static struct pc_span span_from(const struct pc_buffer *text, size_t start)
{
    size_t length = text->length - start;
    return (struct pc_span){start, length,
                            length ? pc_display_width(text->data + start, length) : 0};
}

static struct pc_span keep(struct pc_buffer *text, const char *words)
{
    size_t start = text->length;
    pc_escape_terminal(text, words);
    return span_from(text, start);
}

static void widen(size_t *width, size_t wanted, size_t most)
{
    if (wanted > *width && wanted <= most)
        *width = wanted;
}

static size_t field_width(struct pc_buffer *text, const struct pcollect_scope *scope,
                          const struct pc_scope_field *field)
{
    size_t start = text->length;
    if (scope->keys & field->key)
        pc_scope_append(text, scope, field, pc_escape_terminal);
    size_t width = span_from(text, start).width;
    text->length = start;
    return width;
}

/* Numbers go to the right and text to the left. A NULL scope gives the heading. */
static struct pc_span keep_scope(struct pc_buffer *text, const struct pcollect_scope *scope,
                                 const size_t widths[PC_SCOPE_FIELDS])
{
    size_t start = text->length;
    for (size_t i = 0; i < PC_SCOPE_FIELDS; i++) {
        const struct pc_scope_field *field = &pc_scope_fields[i];
        if (!widths[i])
            continue;
        size_t width = scope ? field_width(text, scope, field) : strlen(field->name);
        if (!field->is_text)
            pc_table_pad(text, width, widths[i]);
        if (!scope)
            pc_buffer_text(text, field->name);
        else if (scope->keys & field->key)
            pc_scope_append(text, scope, field, pc_escape_terminal);
        if (field->is_text)
            pc_table_pad(text, width, widths[i]);
        pc_table_pad(text, 0, GAP);
    }
    return span_from(text, start);
}

static int lay_out_scopes(struct pc_table_layout *layout, struct pc_kept_text *kept,
                          const struct pcollect_counts *counts)
{
    size_t widths[PC_SCOPE_FIELDS] = {0};
    for (size_t i = 0; i < counts->reading_count; i++) {
        const struct pcollect_scope *scope = counts->readings[i].scope;
        if (!pc_starts_scope(counts, i))
            continue;
        layout->scope_count++;
        for (size_t j = 0; j < PC_SCOPE_FIELDS; j++) {
            if (!(scope->keys & pc_scope_fields[j].key))
                continue;
            widen(&widths[j], strlen(pc_scope_fields[j].name), WIDEST_FIELD);
            widen(&widths[j], field_width(&kept->text, scope, &pc_scope_fields[j]), WIDEST_FIELD);
        }
    }
    struct pc_span *next = layout->scopes =
        PC_NEW(&kept->arena, struct pc_span, layout->scope_count + 1);
    if (!next)
        return -ENOMEM;
    layout->scope_heading = keep_scope(&kept->text, NULL, widths);
    for (size_t i = 0; i < counts->reading_count; i++) {
        if (pc_starts_scope(counts, i))
            *next++ = keep_scope(&kept->text, counts->readings[i].scope, widths);
    }
    return 0;
}

/* A scope has its readings in the order of the quantities, but need not have them all. */
static int find_columns(struct pc_table_layout *layout, const struct pcollect_counts *counts)
{
    size_t column = 0;
    for (size_t i = 0; i < counts->reading_count; i++) {
        column = pc_starts_scope(counts, i) ? 0 : column + 1;
        while (column < layout->column_count &&
               counts->group->quantities[column] != counts->readings[i].quantity)
            column++;
        if (column == layout->column_count)
            return -EPROTO;
        layout->column_of[i] = (uint32_t)column;
    }
    return 0;
}

int pc_table_lay_out(struct pc_kept_text *kept, const struct pcollect_counts *counts)
{
    const struct pcollect_group *group = counts->group;
    struct pc_table_layout *layout = kept->index = PC_NEW(&kept->arena, struct pc_table_layout, 1);
    if (!layout)
        return -ENOMEM;
    layout->column_count = group->quantity_count;
    layout->columns = PC_NEW(&kept->arena, struct pc_table_column, group->quantity_count + 1);
    layout->column_of = PC_NEW(&kept->arena, uint32_t, counts->reading_count + 1);
    if (!layout->columns || !layout->column_of)
        return -ENOMEM;
    bool repeats = group->interval_ns || group->per, any_available = false;
    for (size_t i = 0; i < group->quantity_count; i++)
        any_available |= !group->quantities[i]->reason;
    for (size_t i = 0; i < group->quantity_count; i++) {
        struct pc_table_column *column = &layout->columns[i];
        column->hidden = group->quantities[i]->reason && repeats && any_available;
        if (column->hidden)
            continue;
        column->name = keep(&kept->text, group->quantities[i]->name);
        column->unit = keep(&kept->text, pc_cell_unit(group->quantities[i]));
        widen(&layout->name_width, column->name.width, WIDEST_NAME);
        widen(&layout->unit_width, column->unit.width, WIDEST_NAME);
    }
    int result = lay_out_scopes(layout, kept, counts) ?: find_columns(layout, counts);
    return result ?: pc_buffer_string(&kept->text) ? 0 : -ENOMEM;
}
