/* CSV: one row for each reading. The columns depend on the config alone, never on what is found. */
#include "lib/base/escape.h"
#include "lib/containers/labels.h"
#include "plugins/outputs/linked.h"
#include "plugins/outputs/shared/rows.h"
#include "plugins/outputs/shared/scope.h"

#include <errno.h>
#include <stdlib.h>

static const char *const histogram_columns[PC_HISTOGRAM_FIGURES + 1] = {
    "count", "sum", "min", "max", "p50", "p90", "p99", "buckets"};
static const char *const cgroup_labels[] = {PC_CGROUP_LABEL_NAMES};

struct csv {
    struct pc_sheet sheet;
    unsigned keys;
    struct pc_arena arena;
    const char **labels;
    size_t label_count;
    PC_VECTOR(const char *) by; /* the fields that any event is split by */
    bool has_histograms, has_runs;
    struct pc_run_times times;
};

static void put_field(struct pc_buffer *text, const char *value)
{
    pc_buffer_char(text, ',');
    if (value)
        pc_escape_csv(text, value);
}

/* The field is empty if the scope has no key of that number. */
static void put_key(struct pc_buffer *text, const struct pcollect_scope *scope, size_t index)
{
    struct pcollect_key key;
    pc_buffer_char(text, ',');
    if (!pc_scope_key(scope, index, &key))
        return;
    if (pc_key_mimics_other(scope, &key))
        key.text = PC_ESCAPED_OTHER;
    pc_key_append(text, &key, pc_escape_csv);
}

static size_t find_by_key(const struct pcollect_scope *scope, const char *name)
{
    size_t i = 0;
    while (i < scope->by_count && strcmp(scope->by[i].name, name) != 0)
        i++;
    return PC_SCOPE_FIELDS + i;
}

static void put_head(void *context, struct pc_buffer *text, const struct pcollect_counts *counts,
                     const struct pcollect_reading *reading)
{
    const struct csv *csv = context;
    bool metric = reading->quantity->kind == PCOLLECT_KIND_METRIC;
    put_field(text, counts->group->name);
    put_field(text, metric ? NULL : reading->quantity->name);
    put_field(text, metric ? reading->quantity->name : NULL);
    for (size_t i = 0; i < PC_SCOPE_FIELDS; i++)
        if (csv->keys & pc_scope_fields[i].keys)
            put_key(text, reading->scope, i);
    for (size_t i = 0; i < csv->by.count; i++)
        put_key(text, reading->scope, find_by_key(reading->scope, csv->by.items[i]));
    pc_buffer_char(text, ',');
}

static void put_middle(void *context, struct pc_buffer *text, const struct pcollect_counts *counts,
                       const struct pcollect_reading *reading)
{
    enum pcollect_kind kind = reading->quantity->kind;
    (void)context;
    (void)counts;
    if (kind != PCOLLECT_KIND_COUNTER)
        put_field(text, NULL);
    put_field(text, reading->quantity->unit);
    pc_buffer_text(text, kind == PCOLLECT_KIND_METRIC ? ",,," : ",");
}

static void put_details(void *context, struct pc_buffer *text,
                        const struct pcollect_quantity *quantity, const char *reason,
                        const struct pcollect_histogram *histogram)
{
    static const char *const commas[PC_HISTOGRAM_FIGURES] = {",", ",", ",", ",", ",", ",", ","};
    const struct csv *csv = context;
    (void)quantity;
    put_field(text, reason);
    if (histogram) {
        pc_rows_put_figures(text, histogram, commas, "");
        pc_buffer_text(text, ",\"");
        pc_rows_put_buckets(text, histogram);
        pc_buffer_char(text, '"');
    } else if (csv->has_histograms) {
        pc_buffer_text(text, ",,,,,,,,");
    }
}

static void put_tail(void *context, struct pc_buffer *text, const struct pcollect_counts *counts,
                     const struct pcollect_reading *reading)
{
    const struct csv *csv = context;
    const struct pcollect_scope *scope = reading->scope;
    size_t own = scope->keys & PCOLLECT_PER_CGROUP ? scope->label_count : 0;
    for (size_t i = 0; i < csv->label_count; i++)
        put_field(text, pc_label_among(counts->labels, counts->label_count, csv->labels[i])
                            ?: pc_label_among(scope->labels, own, csv->labels[i]));
}

static const struct pc_dialect dialect = {
    .run_key = PC_WORD(","),
    .total_key = PC_WORD(","),
    .enabled_key = PC_WORD(","),
    .running_key = PC_WORD(","),
    .status_key = PC_WORD(","),
    .head = put_head,
    .middle = put_middle,
    .details = put_details,
    .tail = put_tail,
    .endings = {[PCOLLECT_STATUS_OK] = PC_WORD(",ok\n"),
                [PCOLLECT_STATUS_SCALED] = PC_WORD(",scaled\n"),
                [PCOLLECT_STATUS_PARTIAL] = PC_WORD(",partial\n"),
                [PC_NULL_TOTAL] = PC_WORD(",\n"),
                [PC_NO_TOTAL] = PC_WORD(",\n")}};

static int open_csv(const struct pcollect_host *host, struct pcollect_stream *stream, void **state)
{
    struct csv *csv = *state = calloc(1, sizeof(*csv));
    (void)host;
    if (!csv)
        return -ENOMEM;
    csv->sheet.stream = stream;
    return 0;
}

static int add_by_column(struct csv *csv, const char *name)
{
    for (size_t i = 0; i < csv->by.count; i++)
        if (strcmp(csv->by.items[i], name) == 0)
            return 0;
    const char *copy = pc_arena_strdup(&csv->arena, name);
    return copy ? PC_PUSH(&csv->by, copy) : -ENOMEM;
}

static int add_group_columns(struct csv *csv, const struct pcollect_group *group)
{
    csv->keys |= group->per;
    for (size_t i = 0; i < group->quantity_count; i++) {
        const struct pcollect_quantity *quantity = group->quantities[i];
        if (quantity->flags & PCOLLECT_QUANTITY_HISTOGRAM)
            csv->has_histograms = true;
        for (size_t j = 0; j < quantity->by_count; j++)
            if (add_by_column(csv, quantity->by[j]) < 0)
                return -ENOMEM;
    }
    return 0;
}

static int choose_columns(void *state, const struct pcollect_run *run)
{
    struct csv *csv = state;
    for (size_t i = 0; i < csv->sheet.kept.count; i++)
        csv->sheet.kept.items[i]->layout = 0;
    pc_run_times_configure(&csv->times, run);
    csv->has_runs = run->repeats > 0;
    csv->keys = 0;
    csv->has_histograms = false;
    csv->label_count = csv->by.count = 0;
    pc_arena_free(&csv->arena);
    for (size_t i = 0; i < run->group_count; i++)
        if (add_group_columns(csv, run->groups[i]) < 0)
            return -ENOMEM;
    csv->labels = PC_NEW(&csv->arena, const char *, run->label_count + PC_COUNT(cgroup_labels));
    if (!csv->labels)
        return -ENOMEM;
    for (size_t i = 0; i < run->label_count; i++) {
        csv->labels[csv->label_count] = pc_arena_strdup(&csv->arena, run->labels[i].name);
        if (!csv->labels[csv->label_count++])
            return -ENOMEM;
    }
    for (size_t i = 0; (csv->keys & PCOLLECT_PER_CGROUP) && i < PC_COUNT(cgroup_labels); i++)
        if (!pc_label_among(run->labels, run->label_count, cgroup_labels[i]))
            csv->labels[csv->label_count++] = cgroup_labels[i];
    return 0;
}

static void put_names(struct pc_buffer *page, const char *prefix, const char *const *names,
                      size_t count)
{
    struct pc_buffer name = {0};
    for (size_t i = 0; i < count; i++) {
        name.length = 0;
        pc_buffer_printf(&name, "%s.%s", prefix, names[i]);
        put_field(page, pc_buffer_string(&name));
    }
    page->failed |= name.failed;
    pc_buffer_free(&name);
}

/* `total_status` comes last, so that programs that count columns find the others where 0.1 had
 * them. */
static int write_header(void *state)
{
    struct csv *csv = state;
    struct pc_buffer *page = &csv->sheet.page;
    pc_buffer_text(page, csv->has_runs ? "time,run,group,event,metric" : "time,group,event,metric");
    for (size_t i = 0; i < PC_SCOPE_FIELDS; i++) {
        if (csv->keys & pc_scope_fields[i].keys)
            put_field(page, pc_scope_fields[i].name);
    }
    put_names(page, "by", csv->by.items, csv->by.count);
    pc_buffer_text(page, ",value,total,unit,raw,enabled_ns,running_ns,status,reason");
    if (csv->has_histograms)
        put_names(page, "histogram", histogram_columns, PC_COUNT(histogram_columns));
    put_names(page, "labels", csv->labels, csv->label_count);
    pc_buffer_text(page, ",total_status\n");
    return pc_sheet_finish(&csv->sheet);
}

static int write_counts(void *state, const struct pcollect_counts *counts)
{
    struct csv *csv = state;
    return pc_rows_write(&csv->sheet, &dialect, csv, &csv->times, counts);
}

static int close_csv(void *state)
{
    struct csv *csv = state;
    pc_sheet_free(&csv->sheet);
    pc_arena_free(&csv->arena);
    free(csv->by.items);
    free(csv);
    return 0;
}

const struct pcollect_output pc_csv_output = {
    .size = sizeof(pc_csv_output),
    .format = "csv",
    .flags = PCOLLECT_OUTPUT_STREAM | PCOLLECT_OUTPUT_COLUMNS | PCOLLECT_OUTPUT_BREAKDOWNS,
    .open = open_csv,
    .configure = choose_columns,
    .begin = write_header,
    .counts = write_counts,
    .close = close_csv};
