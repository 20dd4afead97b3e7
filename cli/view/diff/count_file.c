#include "cli/view/diff/count_file.h"

#include "cli/view/diff/count_rows.h"
#include "lib/base/ascii.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <iconv.h>
#include <math.h>
#include <strings.h>
#include <unistd.h>

enum { LARGEST_FILE = 1 << 30, MOST_KEYS = 64 };

#define LARGEST_VALUE 1e100 /* so that squares stay finite */

/* One figure of one row. */
struct entry {
    struct pc_run_series *series;
    struct pc_count_group *group;
    const char *reason;
    double time, run, value;
    size_t row;
    enum pcollect_status status;
    bool is_row;    /* it is the row's own value, and its series has no other row at that time */
    bool continues; /* its total holds earlier intervals */
    bool has_total; /* that is not 0 */
};

enum time_form { NO_TIME, SECONDS, DATE };

struct loader {
    enum time_form time_form; /* of the first row */
    struct pc_count_file *file;
    PC_VECTOR(struct entry) entries;
    struct pc_map groups, dates;
    struct pc_buffer name, keys;
    const char *reason; /* the last that a row had */
    size_t rows;
};

/* ---- From rows to entries ---- */

static const char *text_of(const struct pc_count_row *row, enum pc_field field)
{
    return row->texts[field] ?: "";
}

static const char *keep(struct loader *loader, const char *text)
{
    return pc_must(pc_arena_strdup(&loader->file->runs.arena, text));
}

static struct pc_count_group *group_named(struct loader *loader, const char *name)
{
    struct pc_count_group *group = pc_map_get_text(&loader->groups, name);
    if (group)
        return group;
    group = pc_must(PC_NEW(&loader->file->runs.arena, struct pc_count_group, 1));
    group->name = keep(loader, name);
    pc_must_succeed(pc_map_put_text(&loader->groups, group->name, group));
    PC_APPEND(&loader->file->groups, group);
    return group;
}

/* Times that a spreadsheet has made dates of are numbered in the order in which they come. */
static double time_of(struct loader *loader, const struct pc_count_row *row)
{
    const char *date = row->texts[PC_FIELD_TIME];
    if (!date)
        return isnan(row->numbers[PC_FIELD_TIME]) ? 0 : row->numbers[PC_FIELD_TIME];
    double *number = pc_map_get_text(&loader->dates, date);
    if (!number) {
        number = pc_must(PC_NEW(&loader->file->runs.arena, double, 1));
        *number = (double)loader->dates.count;
        pc_must_succeed(pc_map_put_text(&loader->dates, keep(loader, date), number));
    }
    return *number;
}

static void put_key(struct pc_buffer *keys, const char *prefix, const char *name, const char *value)
{
    if (!*value)
        return;
    pc_buffer_text(keys, prefix);
    size_t start = keys->length;
    pc_escape_terminal(keys, name);
    for (size_t i = start; i < keys->length; i++)
        keys->data[i] = pc_lower(keys->data[i]);
    pc_buffer_text(keys, PC_KEY_END);
    pc_escape_terminal(keys, value);
    pc_buffer_text(keys, PC_KEY_END);
}

static int compare_keys(const void *left, const void *right)
{
    return strcasecmp(((const struct pcollect_label *)left)->name,
                      ((const struct pcollect_label *)right)->name);
}

/* The numbers of processes and threads differ from run to run, so they go by their names. */
static const char *keys_of(struct loader *loader, struct pc_count_row *row)
{
    loader->keys.length = 0;
    for (enum pc_field field = PC_FIELD_NODE; field < PC_FIELDS; field++)
        put_key(&loader->keys, "", pc_field_names[field], text_of(row, field));
    PC_SORT(&row->by, compare_keys);
    for (size_t i = 0; i < row->by.count; i++)
        put_key(&loader->keys, "by.", row->by.items[i].name, row->by.items[i].value);
    return pc_must_string(&loader->keys);
}

static void add_entry(struct loader *loader, const struct pc_series_name *id,
                      struct pc_count_series facts, struct entry entry)
{
    struct pc_count_file *file = loader->file;
    entry.series = pc_must(pc_runs_series(&file->runs, id));
    if (entry.series->place == file->series.count)
        PC_APPEND(&file->series, facts);
    /* A row without a value does not tell a counter from a level. */
    if (pcollect_status_has_value(entry.status))
        entry.series->id.adds_up = id->adds_up;
    PC_APPEND(&loader->entries, entry);
}

/* The total comes first. Cgroups have none, since one may hold another. */
static void add_figure(struct loader *loader, const struct pc_count_row *row,
                       struct pc_series_name id, struct entry entry)
{
    struct pc_count_series facts = {entry.group, !*text_of(row, PC_FIELD_EVENT), false};
    if (id.adds_up && *id.keys && !*text_of(row, PC_FIELD_CGROUP)) {
        struct pc_series_name all = id;
        struct entry part = entry;
        all.keys = "";
        part.is_row = false;
        add_entry(loader, &all, facts, part);
        facts.in_total = true;
    }
    add_entry(loader, &id, facts, entry);
}

static void add_histogram(struct loader *loader, const struct pc_count_row *row,
                          struct pc_series_name id, struct entry entry)
{
    const char *name = id.name;
    id.unit = text_of(row, PC_FIELD_UNIT);
    entry.is_row = false;
    for (enum pc_field field = PC_FIELD_SUM; field <= PC_FIELD_P99; field++) {
        if (isnan(entry.value = row->numbers[field]))
            continue;
        loader->name.length = 0;
        pc_buffer_printf(&loader->name, "%s%s", name, strchr(pc_field_names[field], '.'));
        id.name = pc_must_string(&loader->name);
        id.adds_up = field == PC_FIELD_SUM;
        add_figure(loader, row, id, entry);
    }
}

static int status_of(const struct pc_count_row *row, enum pcollect_status *status,
                     struct pcollect_error *error)
{
    const char *word = text_of(row, PC_FIELD_STATUS);
    if (!*word)
        return pc_fail(error, -EINVAL,
                       "the row has no status, so it is not one of pcollect's counts");
    for (*status = 0; !pc_same_word(word, pcollect_status_name(*status)); (*status)++)
        if (*status == PCOLLECT_STATUS_DENIED)
            return pc_fail(error, -EINVAL, "'%.100s' is not a status", word);
    if (pcollect_status_has_value(*status) && isnan(row->numbers[PC_FIELD_VALUE]))
        return pc_fail(error, -EINVAL, "the row has no value, though its status is %s", word);
    return 0;
}

/* A row with a time unlike the others' would be taken for a run of its own. */
static int check_time(struct loader *loader, const struct pc_count_row *row,
                      struct pcollect_error *error)
{
    enum time_form form = row->texts[PC_FIELD_TIME]            ? DATE
                          : isnan(row->numbers[PC_FIELD_TIME]) ? NO_TIME
                                                               : SECONDS;
    if (loader->rows == 1)
        loader->time_form = form;
    return form == loader->time_form
               ? 0
               : pc_fail(
                     error, -EINVAL,
                     "this row or the first has a wrong time: all must be numbers, or all dates");
}

static int take_row(void *context, struct pc_count_row *row, struct pcollect_error *error)
{
    struct loader *loader = context;
    const char *event = text_of(row, PC_FIELD_EVENT), *reason = text_of(row, PC_FIELD_REASON);
    double value = row->numbers[PC_FIELD_VALUE], total = row->numbers[PC_FIELD_TOTAL];
    bool by_task = *text_of(row, PC_FIELD_PROCESS) || *text_of(row, PC_FIELD_THREAD);
    struct entry entry = {.time = time_of(loader, row),
                          .run = isnan(row->numbers[PC_FIELD_RUN]) ? 0 : row->numbers[PC_FIELD_RUN],
                          .value = value,
                          .row = loader->rows++,
                          .is_row = !by_task,
                          .continues = !isnan(total) && total != value,
                          .has_total = !isnan(total) && total != 0};
    if (!*event && !*text_of(row, PC_FIELD_METRIC))
        return pc_fail(error, -EINVAL, "the row names no event or metric");
    for (enum pc_field field = PC_FIELD_VALUE; field < PC_NUMBER_FIELDS; field++)
        if (fabs(row->numbers[field]) > LARGEST_VALUE)
            return pc_fail(error, -EINVAL, "its %s is too large to be a reading",
                           pc_field_names[field]);
    if (row->by.count > MOST_KEYS)
        return pc_fail(error, -EINVAL, "the row has more than %d keys", MOST_KEYS);
    if (status_of(row, &entry.status, error) < 0 || check_time(loader, row, error) < 0)
        return -EINVAL;
    if (*reason && (!loader->reason || strcmp(loader->reason, reason) != 0))
        loader->reason = keep(loader, reason);
    entry.reason = *reason ? loader->reason : NULL;
    entry.group = group_named(loader, text_of(row, PC_FIELD_GROUP));
    struct pc_series_name id = {
        .group = entry.group->name,
        .name = *event ? event : text_of(row, PC_FIELD_METRIC),
        .keys = keys_of(loader, row),
        .unit = isnan(row->numbers[PC_FIELD_SUM]) ? text_of(row, PC_FIELD_UNIT) : "",
        .adds_up = *event && (!row->tells_totals || isnan(value) || !isnan(total)),
        .zero_if_absent = by_task || row->by.count || *text_of(row, PC_FIELD_COMM) ||
                          *text_of(row, PC_FIELD_CGROUP)};
    add_figure(loader, row, id, entry);
    add_histogram(loader, row, id, entry);
    return 0;
}

/* ---- From entries to runs ---- */

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return (a->group == b->group ? 0 : strcmp(a->group->name, b->group->name))
               ?: PC_COMPARE(a->time, b->time)
               ?: PC_COMPARE(a->run, b->run) ?: PC_COMPARE(a->row, b->row);
}

/* The entries of one reading of one group. */
struct interval {
    const struct entry *first, *end;
    bool continues, has_total;
};

/* Where times have been rounded, a series that comes again shows that the next one has begun.
 * `seen_in` has the interval that each series was last seen in. */
static struct interval interval_at(const struct entry *first, const struct entry *end,
                                   const struct entry **seen_in)
{
    struct interval interval = {first, first, false, false};
    const struct entry *row = first;
    for (const struct entry *entry = first; entry < end; interval.end = ++entry) {
        row = entry->row == row->row ? row : entry;
        if (entry->group != first->group || entry->time != first->time || entry->run != first->run)
            break;
        if (entry->is_row && seen_in[entry->series->place] == first) {
            interval.end = row;
            break;
        }
        if (entry->is_row)
            seen_in[entry->series->place] = first;
    }
    for (const struct entry *entry = first; entry < interval.end; entry++) {
        interval.continues |= entry->continues;
        interval.has_total |= entry->has_total;
    }
    return interval;
}

/* Runs that were appended to one file need have no numbers, but their totals start from 0. */
static bool starts_run(const struct interval *interval, const struct interval *previous,
                       bool file_has_intervals)
{
    if (!previous->first || previous->first->group != interval->first->group ||
        previous->first->run != interval->first->run)
        return true;
    return !interval->continues && (previous->has_total || !file_has_intervals);
}

static void sort_into_runs(struct loader *loader)
{
    struct pc_runs *runs = &loader->file->runs;
    const struct entry **seen_in = PC_ALLOCATE(const struct entry *, runs->list.count);
    const struct entry *entry = loader->entries.items, *end = entry + loader->entries.count;
    struct interval previous = {0};
    bool has_intervals = false;
    PC_SORT(&loader->entries, compare_entries);
    for (size_t i = 0; i < loader->entries.count; i++)
        has_intervals |= loader->entries.items[i].continues;
    while (entry < end) {
        struct interval interval = interval_at(entry, end, seen_in);
        entry->group->runs += starts_run(&interval, &previous, has_intervals);
        entry->group->intervals++;
        for (; entry < interval.end; entry++)
            pc_must_succeed(pc_runs_add(runs, entry->series, entry->group->runs, entry->value,
                                        entry->status, entry->reason));
        previous = interval;
    }
    free(seen_in);
}

/* ---- The file ---- */

/* What Windows calls Unicode text. */
static bool convert_utf16(struct pc_buffer *text)
{
    struct pc_buffer converted = {0};
    size_t left = text->length, room = 2 * left;
    char *in = text->data, *out = pc_must(pc_buffer_reserve(&converted, room));
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool opened = (intptr_t)converter != -1;
    bool done = opened && iconv(converter, &in, &left, &out, &room) != SIZE_MAX;
    if (opened)
        iconv_close(converter);
    converted.length = (size_t)(out - converted.data);
    pc_buffer_free(text);
    *text = converted;
    return done;
}

static int read_text(const char *path, struct pc_buffer *text, struct pcollect_error *error)
{
    int result = strcmp(path, "-") == 0 ? pc_read_all(STDIN_FILENO, text, LARGEST_FILE)
                                        : pc_read_file(AT_FDCWD, path, text, LARGEST_FILE);
    if (result == -EFBIG)
        return pc_fail(error, -EINVAL, "%s is larger than the limit of 1 GiB", path);
    if (result < 0)
        return pc_fail(error, -EINVAL, "cannot read %s: %s", path, strerror(-result));
    const char *start = pc_must_string(text);
    bool is_utf16 = strncmp(start, "\xff\xfe", 2) == 0 || strncmp(start, "\xfe\xff", 2) == 0;
    if ((is_utf16 && !convert_utf16(text)) || strlen(pc_must_string(text)) < text->length)
        return pc_fail(error, -EINVAL,
                       "%s is not text; give counts as CSV or JSON Lines, or a recording as a file",
                       path);
    return 0;
}

int pc_count_file_read(struct pc_count_file *file, const char *path, struct pcollect_error *error)
{
    struct loader loader = {.file = file};
    struct pc_row_reader reader = {path, take_row, &loader, error, false};
    struct pc_buffer text = {0};
    *file = (struct pc_count_file){0};
    int result = read_text(path, &text, error);
    if (result == 0) {
        char *start = text.data + (strncmp(text.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
        const char *first = start + strspn(start, "[ \t\r\n");
        if (*first)
            result = *first == '{' ? pc_read_json_rows(&reader, start)
                                   : pc_read_csv_rows(&reader, start);
    }
    pc_buffer_free(&text);
    if (result == 0 && !loader.rows)
        result = pc_fail(error, -EINVAL, "%s has no counts", path);
    if (result == 0)
        sort_into_runs(&loader);
    file->rounded = reader.rounded;
    free(loader.entries.items);
    pc_map_free(&loader.groups);
    pc_map_free(&loader.dates);
    pc_buffer_free(&loader.name);
    pc_buffer_free(&loader.keys);
    return result;
}

void pc_count_file_free(struct pc_count_file *file)
{
    pc_runs_free(&file->runs);
    free(file->series.items);
    free(file->groups.items);
}
