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

static struct pc_text_span span_from(const struct pc_buffer *text, size_t start)
{
    size_t length = text->length - start;
    return (struct pc_text_span){start, length,
                                 length ? pc_display_width(text->data + start, length) : 0};
}

static struct pc_text_span keep(struct pc_buffer *text, const char *words)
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

/* One key of all the rows in a section. */
struct key_column {
    const char *name; /* NULL if no row has it */
    size_t width;
    bool is_text;
};

static struct pc_text_span keep_key(struct pc_buffer *text, const struct pcollect_scope *scope,
                                    struct pcollect_key key)
{
    size_t start = text->length;
    if (pc_key_mimics_other(scope, &key))
        key.text = PC_ESCAPED_OTHER;
    pc_key_append(text, &key, pc_escape_terminal);
    return span_from(text, start);
}

static size_t key_width(struct pc_buffer *text, const struct pcollect_scope *scope,
                        struct pcollect_key key)
{
    struct pc_text_span span = keep_key(text, scope, key);
    text->length = span.start;
    return span.width;
}

static struct pcollect_key heading_of(const char *name)
{
    return (struct pcollect_key){.text = name};
}

static const struct pcollect_scope no_scope;

/* Numbers go to the right and text to the left. With `no_scope`, this gives the heading. */
static struct pc_text_span keep_scope(struct pc_buffer *text, const struct pcollect_scope *scope,
                                      const struct key_column *columns, size_t count)
{
    size_t start = text->length;
    for (size_t i = 0; i < count; i++) {
        if (!columns[i].name)
            continue;
        struct pcollect_key key = heading_of(scope == &no_scope ? columns[i].name : "");
        pc_scope_key(scope, i, &key);
        if (!columns[i].is_text)
            pc_table_pad(text, key_width(text, scope, key), columns[i].width);
        size_t width = keep_key(text, scope, key).width;
        if (columns[i].is_text)
            pc_table_pad(text, width, columns[i].width);
        pc_table_pad(text, 0, GAP);
    }
    return span_from(text, start);
}

static void measure_scope(struct pc_buffer *text, const struct pcollect_scope *scope,
                          struct key_column *columns, size_t count)
{
    struct pcollect_key key;
    for (size_t i = 0; i < count; i++) {
        if (!pc_scope_key(scope, i, &key))
            continue;
        if (!columns[i].name)
            columns[i].width = key_width(text, &no_scope, heading_of(key.name));
        columns[i].name = key.name;
        columns[i].is_text |= key.text && !scope->other;
        widen(&columns[i].width, key_width(text, scope, key), WIDEST_FIELD);
    }
}

static int lay_out_rows(struct pc_kept_text *kept, struct pc_table_section *section)
{
    size_t key_count = pc_scope_key_count(section->columns->scope), row_count = 0;
    struct pc_table_cell *cells = section->cells;
    for (size_t i = 0; i < section->cell_count; i++)
        row_count += i == 0 || cells[i].reading->scope != cells[i - 1].reading->scope;
    struct key_column *keys = PC_NEW(&kept->arena, struct key_column, key_count);
    section->rows = PC_NEW(&kept->arena, struct pc_table_row, row_count + 1);
    if (!keys || !section->rows)
        return -ENOMEM;
    for (size_t i = 0; i < section->cell_count; i++) {
        if (i == 0 || cells[i].reading->scope != cells[i - 1].reading->scope) {
            section->rows[section->row_count++].cells = &cells[i];
            measure_scope(&kept->text, cells[i].reading->scope, keys, key_count);
        }
        section->rows[section->row_count - 1].cell_count++;
    }
    section->scope_heading = keep_scope(&kept->text, &no_scope, keys, key_count);
    for (struct pc_table_row *row = section->rows; row < section->rows + row_count; row++)
        row->scope = keep_scope(&kept->text, row->cells->reading->scope, keys, key_count);
    return 0;
}

static bool is_histogram(const struct pc_table_column *column)
{
    return column->quantity->flags & PCOLLECT_QUANTITY_HISTOGRAM;
}

/* One that has no value is better told with the others that have none. */
static bool is_in_tree(const struct pc_table_column *column)
{
    return column->quantity->parent && !column->quantity->reason;
}

static bool belongs_in(const struct pc_table_section *section, const struct pc_table_column *column)
{
    const struct pcollect_scope *own = column->scope, *theirs = section->columns->scope;
    if (section->histogram || is_histogram(column) || own->by_count != theirs->by_count ||
        section->tree != is_in_tree(column))
        return false;
    for (size_t i = 0; i < own->by_count; i++)
        if (strcmp(own->by[i].name, theirs->by[i].name) != 0)
            return false;
    return true;
}

static int add_column(struct pc_kept_text *kept, struct pc_table_section **link,
                      struct pc_table_column *column, const struct pcollect_group *group)
{
    while (*link && !belongs_in(*link, column))
        link = &(*link)->next;
    if (!*link && !(*link = PC_NEW(&kept->arena, struct pc_table_section, 1)))
        return -ENOMEM;
    struct pc_table_section *section = column->section = *link;
    *(section->columns ? &section->last_column->next : &section->columns) = column;
    section->last_column = column;
    section->histogram = section->grid = is_histogram(column);
    section->tree = is_in_tree(column);
    section->ranked = pc_is_by_subject(group) || column->scope->by_count;
    if (column->quantity->flags & PCOLLECT_QUANTITY_MATCHED)
        section->has_matches = true;
    column->name = keep(&kept->text, column->quantity->name);
    column->unit = keep(&kept->text, pc_cell_unit(column->quantity));
    widen(&section->name_width, column->name.width, WIDEST_NAME);
    widen(&section->unit_width, column->unit.width, WIDEST_NAME);
    return 0;
}

static int make_sections(struct pc_kept_text *kept, const struct pcollect_counts *counts,
                         struct pc_table_column *columns, struct pc_table_section **first)
{
    const struct pcollect_group *group = counts->group;
    bool repeats = group->interval_ns || group->per, any_available = false;
    for (size_t i = 0, place = 0; i < counts->reading_count; i++) {
        struct pc_table_column *column = &columns[place = pc_quantity_index(counts, i, place)];
        if (!column->scope || !column->scope->by_count)
            column->scope = counts->readings[i].scope;
    }
    for (size_t i = 0; i < group->quantity_count; i++)
        any_available |= !group->quantities[i]->reason;
    for (size_t i = 0; i < group->quantity_count; i++) {
        columns[i].quantity = group->quantities[i];
        bool hidden = columns[i].quantity->reason && repeats && any_available;
        if (columns[i].scope && !hidden && add_column(kept, first, &columns[i], group) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* Counts each section's cells, and once there is room for them, fills them in. */
static void deal_cells(const struct pcollect_counts *counts, struct pc_table_column *columns)
{
    for (size_t i = 0, place = 0; i < counts->reading_count; i++) {
        struct pc_table_column *column = &columns[place = pc_quantity_index(counts, i, place)];
        struct pc_table_section *section = column->section;
        if (!section)
            continue;
        if (section->cells)
            section->cells[section->cell_count] =
                (struct pc_table_cell){&counts->readings[i], column, i};
        section->cell_count++;
    }
}

int pc_table_lay_out(struct pc_kept_text *kept, const struct pcollect_counts *counts)
{
    struct pc_table_section *first = NULL;
    struct pc_table_column *columns =
        PC_NEW(&kept->arena, struct pc_table_column, counts->group->quantity_count + 1);
    if (!columns || make_sections(kept, counts, columns, &first) < 0)
        return -ENOMEM;
    deal_cells(counts, columns);
    for (struct pc_table_section *section = first; section; section = section->next) {
        if (!(section->cells = PC_NEW(&kept->arena, struct pc_table_cell, section->cell_count)))
            return -ENOMEM;
        section->cell_count = 0;
    }
    deal_cells(counts, columns);
    for (struct pc_table_section *section = first; section; section = section->next) {
        if (lay_out_rows(kept, section) < 0)
            return -ENOMEM;
        if (section->tree)
            pc_tree_lay_out(section);
    }
    kept->index = first;
    return pc_buffer_string(&kept->text) ? 0 : -ENOMEM;
}
