/* JSON Lines: one object for each reading or sample. */
#include "lib/base/escape.h"
#include "plugins/outputs/jsonl/labels.h"
#include "plugins/outputs/jsonl/samples.h"
#include "plugins/outputs/linked.h"
#include "plugins/outputs/shared/rows.h"
#include "plugins/outputs/shared/scope.h"

#include <errno.h>
#include <stdlib.h>

struct jsonl {
    struct pc_sheet sheet;
    struct pc_run_times times;
    struct pc_jsonl_samples *samples;
};

static void put_scope(struct pc_buffer *text, const struct pcollect_scope *scope)
{
    struct pcollect_key key;
    for (size_t i = 0; i < pc_scope_key_count(scope); i++) {
        if (!pc_scope_key(scope, i, &key))
            continue;
        pc_buffer_text(text, i == PC_SCOPE_FIELDS ? ",\"by\":{" : ",");
        pc_escape_json(text, key.name);
        pc_buffer_char(text, ':');
        pc_key_append(text, &key, pc_escape_json);
    }
    if (scope->by_count)
        pc_buffer_char(text, '}');
    if (scope->other)
        pc_buffer_text(text, ",\"other\":true");
}

static void put_head(void *context, struct pc_buffer *text, const struct pcollect_counts *counts,
                     const struct pcollect_reading *reading)
{
    (void)context;
    pc_buffer_text(text, ",\"group\":");
    pc_escape_json(text, counts->group->name);
    pc_buffer_text(text, reading->quantity->kind == PCOLLECT_KIND_METRIC ? ",\"metric\":"
                                                                         : ",\"event\":");
    pc_escape_json(text, reading->quantity->name);
    put_scope(text, reading->scope);
    pc_buffer_text(text, ",\"value\":");
}

static void put_middle(void *context, struct pc_buffer *text, const struct pcollect_counts *counts,
                       const struct pcollect_reading *reading)
{
    (void)context;
    (void)counts;
    pc_buffer_text(text, ",\"unit\":");
    pc_escape_json(text, reading->quantity->unit);
    if (reading->quantity->kind != PCOLLECT_KIND_METRIC)
        pc_buffer_text(text, ",\"raw\":");
}

static void put_details(void *context, struct pc_buffer *text,
                        const struct pcollect_quantity *quantity, const char *reason,
                        const struct pcollect_histogram *histogram)
{
    static const char *const keys[PC_HISTOGRAM_FIGURES] = {
        "{\"count\":", ",\"sum\":", ",\"min\":", ",\"max\":",
        ",\"p50\":",   ",\"p90\":", ",\"p99\":"};
    (void)context;
    pc_buffer_char(text, '"'); /* ends the status */
    if (reason) {
        pc_buffer_text(text, ",\"reason\":");
        pc_escape_json(text, reason);
    }
    if (quantity->flags & PCOLLECT_QUANTITY_HISTOGRAM)
        pc_buffer_text(text, histogram ? ",\"histogram\":" : ",\"histogram\":null");
    if (!histogram)
        return;
    pc_rows_put_figures(text, histogram, keys, "null");
    pc_buffer_text(text, ",\"buckets\":");
    pc_rows_put_buckets(text, histogram);
    pc_buffer_char(text, '}');
}

static void put_tail(void *context, struct pc_buffer *text, const struct pcollect_counts *counts,
                     const struct pcollect_reading *reading)
{
    const struct pcollect_scope *scope = reading->scope;
    size_t own = scope->keys & PCOLLECT_PER_CGROUP ? scope->label_count : 0;
    (void)context;
    pc_put_labels_member(text, counts->labels, counts->label_count, scope->labels, own);
}

static const struct pc_dialect dialect = {
    .time_key = PC_WORD("{\"time\":"),
    .run_key = PC_WORD(",\"run\":"),
    .total_key = PC_WORD(",\"total\":"),
    .enabled_key = PC_WORD(",\"enabled_ns\":"),
    .running_key = PC_WORD(",\"running_ns\":"),
    .status_key = PC_WORD(",\"status\":\""),
    .null = PC_WORD("null"),
    .head = put_head,
    .middle = put_middle,
    .details = put_details,
    .tail = put_tail,
    .endings = {[PCOLLECT_STATUS_OK] = PC_WORD(",\"total_status\":\"ok\"}\n"),
                [PCOLLECT_STATUS_SCALED] = PC_WORD(",\"total_status\":\"scaled\"}\n"),
                [PCOLLECT_STATUS_PARTIAL] = PC_WORD(",\"total_status\":\"partial\"}\n"),
                [PC_NULL_TOTAL] = PC_WORD(",\"total_status\":null}\n"),
                [PC_NO_TOTAL] = PC_WORD("}\n")}};

static int open_jsonl(const struct pcollect_host *host, struct pcollect_stream *stream,
                      void **state)
{
    struct jsonl *jsonl = *state = calloc(1, sizeof(*jsonl));
    (void)host;
    if (!jsonl)
        return -ENOMEM;
    jsonl->sheet.stream = stream;
    return 0;
}

static int configure(void *state, const struct pcollect_run *run)
{
    pc_run_times_configure(&((struct jsonl *)state)->times, run);
    return 0;
}

static int write_counts(void *state, const struct pcollect_counts *counts)
{
    struct jsonl *jsonl = state;
    return pc_rows_write(&jsonl->sheet, &dialect, NULL, &jsonl->times, counts);
}

static int describe(void *state, const struct pcollect_capture *capture)
{
    struct jsonl *jsonl = state;
    return pc_jsonl_samples_describe(&jsonl->samples, jsonl->sheet.stream, capture);
}

static int write_records(void *state, const struct pcollect_records *records)
{
    struct jsonl *jsonl = state;
    return pc_jsonl_samples_add(jsonl->samples, records);
}

static int close_jsonl(void *state)
{
    struct jsonl *jsonl = state;
    int result = pc_jsonl_samples_close(jsonl->samples);
    pc_sheet_free(&jsonl->sheet);
    free(jsonl);
    return result;
}

const struct pcollect_output pc_jsonl_output = {.size = sizeof(pc_jsonl_output),
                                                .format = "jsonl",
                                                .flags = PCOLLECT_OUTPUT_STREAM |
                                                         PCOLLECT_OUTPUT_BREAKDOWNS,
                                                .open = open_jsonl,
                                                .configure = configure,
                                                .counts = write_counts,
                                                .describe = describe,
                                                .records = write_records,
                                                .close = close_jsonl};
