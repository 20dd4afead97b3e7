/* CSV as pcollect writes it, and as a spreadsheet saves that again in any locale. */
#include "cli/view/diff/count_rows.h"
#include "lib/base/ascii.h"
#include "lib/base/error.h"
#include "lib/base/format.h"
#include "lib/base/number.h"

#include <math.h>
#include <strings.h>

enum { LONGEST_NUMBER = 64, MOST_TITLE_LINES = 100, LONGEST_HEADER = 1 << 20 };

typedef PC_VECTOR(char *) cells;

struct column {
    enum pc_field field;
    const char *by; /* the name of its key, or NULL */
};

struct csv {
    struct pc_row_reader *reader;
    char delimiter;
    int decimal_mark; /* or 0 while it is not known */
    bool time_has_point;
    size_t line; /* at which the next record starts */
    cells cells;
    PC_VECTOR(struct column) columns;
    struct pc_count_row row;
};

/* ---- Records ---- */

/* Moves a quoted field's text to `*out`, and returns what follows it, or NULL if it never ends. */
static char *unquote(struct csv *csv, char *at, char **out)
{
    for (at++; *at; at++) {
        if (*at == '"' && *++at != '"')
            return at;
        csv->line += *at == '\n';
        *(*out)++ = *at;
    }
    return NULL;
}

/* Splits one record in place. Returns the start of the next, or NULL if a quote never ends. */
static char *split_record(struct csv *csv, char *at)
{
    csv->cells.count = 0;
    for (;;) {
        char *start = at += strspn(at, " "), *out = start;
        if (*at == '"' && !(at = unquote(csv, at, &out)))
            return NULL;
        while (*at && *at != csv->delimiter && *at != '\n' && *at != '\r')
            *out++ = *at++;
        char end = *at;
        at += (end != '\0') + (end == '\r' && at[1] == '\n');
        start[pc_trimmed_length(start, (size_t)(out - start))] = '\0';
        PC_APPEND(&csv->cells, start + strspn(start, " "));
        if (end != csv->delimiter) {
            csv->line++;
            return at;
        }
    }
}

static bool is_header(const cells *record)
{
    unsigned long found = 0;
    for (size_t i = 0; i < record->count; i++)
        found |= 1ul << pc_field_named(record->items[i]);
    return (found >> PC_FIELD_VALUE & 1) && (found >> PC_FIELD_EVENT & 1);
}

static int take_header(struct csv *csv)
{
    bool seen[PC_FIELDS + 1] = {0};
    csv->columns.count = 0;
    for (size_t i = 0; i < csv->cells.count; i++) {
        const char *name = csv->cells.items[i];
        enum pc_field field = pc_field_named(name);
        if (field < PC_FIELDS && seen[field])
            return pc_fail(csv->reader->error, -EINVAL, "two columns are named '%s'", name);
        seen[field] = true;
        PC_APPEND(&csv->columns,
                  (struct column){field, strncasecmp(name, "by.", 3) == 0 ? name + 3 : NULL});
    }
    csv->row.tells_totals = seen[PC_FIELD_TOTAL];
    return 0;
}

/* Passes over titles, and sets the delimiter. NULL if there is no header. */
static char *find_header(struct csv *csv, char *at)
{
    for (size_t line = 1; *at && line <= MOST_TITLE_LINES; line++) {
        size_t length = strcspn(at, "\r\n");
        for (const char *delimiter = ",;\t|"; *delimiter && length < LONGEST_HEADER; delimiter++) {
            char *copy = pc_must(strndup(at, length));
            csv->delimiter = *delimiter;
            bool found = split_record(csv, copy) && is_header(&csv->cells);
            free(copy);
            csv->line = line;
            if (found)
                return at;
        }
        at += length + (at[length] != '\0') + (at[length] == '\r' && at[length + 1] == '\n');
    }
    return NULL;
}

/* ---- Numbers ---- */

/* Without the spaces and apostrophes that group digits. False if it is too long for a number. */
static bool copy_without_spaces(char out[LONGEST_NUMBER], const char *text)
{
    static const char *const spaces[] = {" ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"};
    size_t length = 0;
    while (*text && length + 1 < LONGEST_NUMBER) {
        size_t skipped = 0;
        for (size_t i = 0; !pc_is_digit(*text) && !skipped && i < PC_COUNT(spaces); i++)
            skipped = strncmp(text, spaces[i], strlen(spaces[i])) == 0 ? strlen(spaces[i]) : 0;
        if (!skipped)
            out[length++] = *text;
        text += skipped ?: 1;
    }
    out[length] = '\0';
    return !*text;
}

static int other_mark(int mark)
{
    return mark == '.' ? ',' : '.';
}

/* The decimal mark that a number shows its file to have, or 0 if it could be either. */
static int decimal_mark_of(const char *number)
{
    const char *first = strpbrk(number, ".,"), *last = first;
    for (const char *next = first; next; next = strpbrk(next + 1, ".,"))
        last = next;
    if (!first)
        return 0;
    if (first != last)
        return *first == *last ? other_mark(*last) : *last;
    number += *number == '-';
    bool may_group = *number != '0' && first > number && first - number <= 3 &&
                     strlen(first + 1) == 3 && strspn(first + 1, "0123456789") == 3;
    return may_group ? 0 : *first;
}

/* Leaves it as C spells numbers. False if the other mark does not stand between thousands. */
static bool remove_grouping(char *number, int decimal_mark)
{
    char *out = number;
    for (const char *at = number; *at; at++) {
        if (*at != other_mark(decimal_mark))
            *out++ = (char)(*at == decimal_mark ? '.' : *at);
        else if (strspn(at + 1, "0123456789") != 3)
            return false;
    }
    *out = '\0';
    return true;
}

static int take_number(struct csv *csv, enum pc_field field, const char *text)
{
    char number[LONGEST_NUMBER];
    bool fits = copy_without_spaces(number, text);
    int own = decimal_mark_of(number), mark = own ?: csv->decimal_mark;
    if (!mark && (csv->delimiter == ',' || !strpbrk(number, csv->time_has_point ? "," : ".,")))
        mark = '.';
    if (!mark)
        return pc_fail(csv->reader->error, -EINVAL,
                       "the %s '%s' could have decimals or thousands; save the file without "
                       "separators of thousands",
                       pc_field_names[field], text);
    if (fits && remove_grouping(number, mark) &&
        pc_parse_double(number, &csv->row.numbers[field], NULL) == 0) {
        /* A spreadsheet with decimal commas may have left the time alone, as text. */
        if (field == PC_FIELD_TIME && own == '.')
            csv->time_has_point = true;
        else if (own)
            csv->decimal_mark = own;
        csv->reader->rounded |= field == PC_FIELD_VALUE && strstr(number, "E+");
        return 0;
    }
    /* It only tells one reading from the next, so any spelling of a date will do. */
    if (field == PC_FIELD_TIME) {
        csv->row.numbers[field] = NAN;
        csv->row.texts[field] = text;
        return 0;
    }
    return pc_fail(csv->reader->error, -EINVAL, "the %s '%.100s' is not a number",
                   pc_field_names[field], text);
}

/* ---- Rows ---- */

/* pcollect puts an apostrophe before what a spreadsheet would run. */
static const char *unguarded(const char *text)
{
    return text + (text[0] == '\'' && text[1] && strchr("=+-@", text[1]));
}

/* A column of keys that has empty cells comes back from a data frame as 1.0, 2.0 and so on. */
static void drop_zero_decimal(char *key)
{
    char *end = key + (*key == '-');
    size_t digits = strspn(end, "0123456789");
    if (digits && strcmp(end + digits, ".0") == 0)
        end[digits] = '\0';
}

static int take_record(struct csv *csv)
{
    bool empty = true;
    int result = 0;
    pc_count_row_clear(&csv->row);
    for (size_t i = 0; result == 0 && i < csv->cells.count; i++) {
        char *text = csv->cells.items[i];
        if (!*text)
            continue;
        empty = false;
        if (i >= csv->columns.count)
            return pc_fail(csv->reader->error, -EINVAL, "the row has more fields than the header");
        struct column column = csv->columns.items[i];
        if (column.by || (column.field >= PC_FIELD_NODE && column.field <= PC_FIELD_CPU))
            drop_zero_decimal(text);
        if (column.by)
            PC_APPEND(&csv->row.by, (struct pcollect_label){column.by, unguarded(text)});
        else if (column.field < PC_NUMBER_FIELDS)
            result = take_number(csv, column.field, text);
        else if (column.field < PC_FIELDS)
            csv->row.texts[column.field] = unguarded(text);
    }
    return result || empty
               ? result
               : csv->reader->visit(csv->reader->context, &csv->row, csv->reader->error);
}

/* Files that were joined have a header each. A row's first cell is seldom a column's name. */
static bool is_next_header(const struct csv *csv)
{
    return !csv->columns.count ||
           (pc_field_named(csv->cells.items[0]) < PC_FIELDS && is_header(&csv->cells));
}

int pc_read_csv_rows(struct pc_row_reader *reader, char *text)
{
    struct csv csv = {.reader = reader};
    char *at = find_header(&csv, text);
    int result = at ? 0
                    : pc_fail(reader->error, -EINVAL,
                              "%s is neither a recording nor counts as CSV or JSON Lines; write "
                              "counts with 'pcollect stat -r 10 -o NAME.csv'",
                              reader->path);
    while (result == 0 && at && *at) {
        size_t line = csv.line;
        at = split_record(&csv, at);
        result = !at                    ? pc_fail(reader->error, -EINVAL, "a quote never ends")
                 : is_next_header(&csv) ? take_header(&csv)
                                        : take_record(&csv);
        if (result < 0)
            pc_fail_at(reader->error, result, "%s:%zu", reader->path, line);
    }
    free(csv.cells.items);
    free(csv.columns.items);
    free(csv.row.by.items);
    return result;
}
