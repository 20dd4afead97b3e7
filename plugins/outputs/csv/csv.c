/* CSV: one row for each reading. The columns depend on the config alone, never on what is found. */
#include "lib/base/escape.h"
#include "plugins/outputs/linked.h"
#include "plugins/outputs/shared/rows.h"
#include "plugins/outputs/shared/scope.h"

#include <errno.h>
#include <stdlib.h>

static const char *const cgroup_labels[] = {"unit", "container_id", "pod_uid"};

struct csv {
    struct pc_sheet sheet;
    unsigned keys;
    struct pc_arena arena;
    const char **labels;
    size_t label_count;
};

static const char *find_label(const struct pcollect_label *labels, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(labels[i].name, name) == 0)
            return labels[i].value;
    }
    return NULL;
}

static void put_field(struct pc_buffer *text, const char *value)
{
    pc_buffer_char(text, ',');
    if (value)
        pc_escape_csv(text, value);
}

static void put_head(void *context, struct pc_buffer *text, const struct pcollect_counts *counts,
                     const struct pcollect_reading *reading)
{
    const struct csv *csv = context;
    bool metric = reading->quantity->kind == PCOLLECT_KIND_METRIC;
    put_field(text, counts->group->name);
    put_field(text, metric ? NULL : reading->quantity->name);
    put_field(text, metric ? reading->quantity->name : NULL);
    for (size_t i = 0; i < PC_SCOPE_FIELDS; i++) {
        if (!(csv->keys & pc_scope_fields[i].key))
            continue;
        pc_buffer_char(text, ',');
        if (reading->scope->keys & pc_scope_fields[i].key)
            pc_scope_append(text, reading->scope, &pc_scope_fields[i], pc_escape_csv);
    }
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

static void put_tail(void *context, struct pc_buffer *text, const struct pcollect_counts *counts,
                     const struct pcollect_reading *reading)
{
    const struct csv *csv = context;
    const struct pcollect_scope *scope = reading->scope;
    size_t own = scope->keys & PCOLLECT_PER_CGROUP ? scope->label_count : 0;
    put_field(text, reading->quantity->reason);
    for (size_t i = 0; i < csv->label_count; i++)
        put_field(text, find_label(scope->labels, own, csv->labels[i])
                            ?: find_label(counts->labels, counts->label_count, csv->labels[i]));
    pc_buffer_char(text, '\n');
}

static const struct pc_dialect dialect = {.total_key = PC_WORD(","),
                                          .enabled_key = PC_WORD(","),
                                          .running_key = PC_WORD(","),
                                          .status_key = PC_WORD(","),
                                          .head = put_head,
                                          .middle = put_middle,
                                          .tail = put_tail};

static int open_csv(const struct pcollect_host *host, struct pcollect_stream *stream, void **state)
{
    struct csv *csv = *state = calloc(1, sizeof(*csv));
    (void)host;
    if (!csv)
        return -ENOMEM;
    csv->sheet.stream = stream;
    return 0;
}

static int choose_columns(void *state, const struct pcollect_run *run)
{
    struct csv *csv = state;
    for (size_t i = 0; i < csv->sheet.kept.count; i++)
        csv->sheet.kept.items[i]->layout = 0;
    csv->keys = 0;
    for (size_t i = 0; i < run->group_count; i++)
        csv->keys |= run->groups[i]->per;
    pc_arena_free(&csv->arena);
    csv->label_count = 0;
    csv->labels = PC_NEW(&csv->arena, const char *, run->label_count + PC_COUNT(cgroup_labels));
    if (!csv->labels)
        return -ENOMEM;
    for (size_t i = 0; i < run->label_count; i++) {
        csv->labels[csv->label_count] = pc_arena_strdup(&csv->arena, run->labels[i].name);
        if (!csv->labels[csv->label_count++])
            return -ENOMEM;
    }
    for (size_t i = 0; (csv->keys & PCOLLECT_PER_CGROUP) && i < PC_COUNT(cgroup_labels); i++)
        csv->labels[csv->label_count++] = cgroup_labels[i];
    return 0;
}

static int write_header(void *state)
{
    struct csv *csv = state;
    struct pc_buffer *page = &csv->sheet.page;
    pc_buffer_text(page, "time,group,event,metric");
    for (size_t i = 0; i < PC_SCOPE_FIELDS; i++) {
        if (csv->keys & pc_scope_fields[i].key)
            put_field(page, pc_scope_fields[i].name);
    }
    pc_buffer_text(page, ",value,total,unit,raw,enabled_ns,running_ns,status,reason");
    struct pc_buffer name = {0};
    for (size_t i = 0; i < csv->label_count; i++) {
        name.length = 0;
        pc_buffer_printf(&name, "labels.%s", csv->labels[i]);
        put_field(page, pc_buffer_string(&name));
    }
    page->failed |= name.failed;
    pc_buffer_free(&name);
    pc_buffer_char(page, '\n');
    return pc_sheet_finish(&csv->sheet);
}

static int write_counts(void *state, const struct pcollect_counts *counts)
{
    struct csv *csv = state;
    return pc_rows_write(&csv->sheet, &dialect, csv, counts);
}

static int close_csv(void *state)
{
    struct csv *csv = state;
    pc_sheet_free(&csv->sheet);
    pc_arena_free(&csv->arena);
    free(csv);
    return 0;
}

const struct pcollect_output pc_csv_output = {.size = sizeof(pc_csv_output),
                                              .format = "csv",
                                              .flags =
                                                  PCOLLECT_OUTPUT_STREAM | PCOLLECT_OUTPUT_COLUMNS,
                                              .open = open_csv,
                                              .configure = choose_columns,
                                              .begin = write_header,
                                              .counts = write_counts,
                                              .close = close_csv};
