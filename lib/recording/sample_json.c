#include "lib/recording/sample_json.h"

#include "lib/base/escape.h"
#include "lib/base/format.h"
#include "lib/recording/tracefmt.h"

#include <errno.h>
#include <stdlib.h>

struct piece {
    const char *text;
    size_t length;
};

struct json_field {
    const struct pc_trace_field *field;
    struct piece key; /* with its colon */
};

struct pc_json_event {
    struct piece names, labels;
    struct json_field *fields;
    size_t field_count;
};

static struct piece keep(struct pc_sample_json *json, struct pc_buffer *text)
{
    struct piece piece = {pc_arena_strndup(&json->arena, text->data ?: "", text->length),
                          text->length};
    text->failed |= !piece.text;
    text->length = 0;
    return piece;
}

static void prepare_fields(struct pc_sample_json *json, struct pc_json_event *prepared,
                           const char *format_text, struct pc_buffer *text)
{
    struct pc_trace_format format;
    int result = pc_trace_format_parse_for_showing(&json->arena, format_text, &format);
    if (result == 0)
        prepared->fields = PC_NEW(&json->arena, struct json_field, format.field_count + 1);
    text->failed |= !prepared->fields && result != -EBADMSG;
    for (size_t i = 0; prepared->fields && i < format.field_count; i++) {
        if (format.fields[i].common)
            continue;
        pc_escape_json(text, format.fields[i].name);
        pc_buffer_char(text, ':');
        prepared->fields[prepared->field_count++] =
            (struct json_field){&format.fields[i], keep(json, text)};
    }
}

static const struct pc_json_event *prepare(struct pc_sample_json *json,
                                           const struct pcollect_capture_event *event)
{
    const struct pcollect_capture *capture = json->capture;
    struct pc_json_event *prepared = PC_NEW(&json->arena, struct pc_json_event, 1);
    struct pc_buffer text = {0};
    if (!prepared)
        return NULL;
    pc_buffer_text(&text, ",\"group\":");
    pc_escape_json(&text, event->group);
    pc_buffer_text(&text, ",\"event\":");
    pc_escape_json(&text, event->name);
    prepared->names = keep(json, &text);
    for (size_t i = 0; i < capture->label_count; i++) {
        pc_buffer_text(&text, i ? "," : ",\"labels\":{");
        pc_escape_json(&text, capture->labels[i].name);
        pc_buffer_char(&text, ':');
        pc_escape_json(&text, capture->labels[i].value);
        pc_buffer_text(&text, i + 1 == capture->label_count ? "}" : "");
    }
    prepared->labels = keep(json, &text);
    if (event->format)
        prepare_fields(json, prepared, event->format, &text);
    bool failed = text.failed;
    pc_buffer_free(&text);
    return failed ? NULL : prepared;
}

static const struct pc_json_event *prepared_for(struct pc_sample_json *json,
                                                const struct pcollect_capture *capture,
                                                const struct pcollect_capture_event *event)
{
    if (json->capture != capture || json->revision != capture->revision) {
        pc_sample_json_free(json);
        json->capture = capture;
        json->revision = capture->revision;
    }
    while (json->events.count <= event->index)
        if (PC_PUSH(&json->events, NULL) < 0)
            return NULL;
    const struct pc_json_event **slot = &json->events.items[event->index];
    return *slot ?: (*slot = prepare(json, event));
}

void pc_put_address(struct pc_buffer *out, uint64_t address, bool quoted)
{
    char *at = pc_buffer_reserve(out, PC_NUMBER_SIZE + 4);
    if (!at)
        return;
    *at = '"';
    at = pc_format_hex(mempcpy(at + quoted, "0x", 2), address);
    *at = '"';
    out->length = (size_t)(at + quoted - out->data);
}

void pc_put_trace_numbers(struct pc_buffer *out, const struct pc_trace_field *field,
                          const struct pc_trace_value *value, bool quoted)
{
    bool array = field->kind == PC_FIELD_ARRAY;
    if (array)
        pc_buffer_char(out, '[');
    for (size_t next = 0; next < value->size; next += field->element_size) {
        uint64_t number = pc_trace_number(field, value->data + next);
        if (next)
            pc_buffer_char(out, ',');
        if (field->address)
            pc_put_address(out, number, quoted);
        else if (field->is_signed)
            pc_buffer_i64(out, (int64_t)number);
        else
            pc_buffer_u64(out, number);
    }
    if (array)
        pc_buffer_char(out, ']');
}

static void put_value(struct pc_buffer *out, const struct pc_trace_field *field,
                      const struct pcollect_sample *sample)
{
    struct pc_trace_value value;
    if (!pc_trace_field_value(field, sample->raw, sample->raw_size, &value))
        pc_buffer_text(out, "null");
    else if (field->kind == PC_FIELD_TEXT)
        pc_escape_json_bytes(out, (const char *)value.data, value.size);
    else
        pc_put_trace_numbers(out, field, &value, true);
}

static void put_fields(struct pc_buffer *out, const struct pc_json_event *prepared,
                       const struct pcollect_sample *sample)
{
    pc_buffer_text(out, ",\"fields\":{");
    for (size_t i = 0; i < prepared->field_count; i++) {
        if (i)
            pc_buffer_char(out, ',');
        pc_buffer_append(out, prepared->fields[i].key.text, prepared->fields[i].key.length);
        put_value(out, prepared->fields[i].field, sample);
    }
    pc_buffer_char(out, '}');
}

#define PUT(at, literal) mempcpy(at, literal, sizeof(literal) - 1)

void pc_sample_json_open(struct pc_sample_json *json, struct pc_buffer *out,
                         const struct pcollect_capture *capture,
                         const struct pcollect_sample *sample, const struct pc_share *share,
                         uint64_t wall_shift, const struct pc_buffer *labels)
{
    const struct pc_json_event *prepared = prepared_for(json, capture, share->event);
    uint64_t type = sample->event->attr->sample_type;
    char *at = prepared
                   ? pc_buffer_reserve(out, prepared->names.length + 8 * (size_t)PC_NUMBER_SIZE)
                   : NULL;
    if (!at) {
        out->failed = true;
        return;
    }
    at = PUT(at, "{\"time\":");
    at = type & PERF_SAMPLE_TIME ? pc_format_seconds(at, sample->time_ns + wall_shift, 9)
                                 : PUT(at, "null");
    at = mempcpy(at, prepared->names.text, prepared->names.length);
    if (type & PERF_SAMPLE_TID) {
        at = pc_format_i64(PUT(at, ",\"pid\":"), sample->pid);
        at = pc_format_i64(PUT(at, ",\"tid\":"), sample->tid);
    }
    if (type & PERF_SAMPLE_CPU)
        at = pc_format_i64(PUT(at, ",\"cpu\":"), sample->cpu);
    at = pc_format_u64(PUT(at, ",\"period\":"), share->period);
    if (type & PERF_SAMPLE_IP)
        at = PUT(pc_format_hex(PUT(at, ",\"ip\":\"0x"), sample->ip), "\"");
    if (type & PERF_SAMPLE_ADDR)
        at = PUT(pc_format_hex(PUT(at, ",\"addr\":\"0x"), sample->address), "\"");
    out->length = (size_t)(at - out->data);
    if (prepared->fields && sample->raw && share->event == sample->event)
        put_fields(out, prepared, sample);
    if (labels)
        pc_buffer_append(out, labels->data, labels->length);
    else
        pc_buffer_append(out, prepared->labels.text, prepared->labels.length);
    out->failed |= labels && labels->failed;
}

static void put_date(struct pc_buffer *out, uint64_t ns)
{
    char text[PC_NUMBER_SIZE];
    pc_buffer_append(out, text, (size_t)(pc_format_seconds(text, ns, 9) - text));
}

void pc_put_gap_members(struct pc_buffer *out, uint64_t start_date_ns, uint64_t end_date_ns,
                        const char *group, const char *reason)
{
    pc_buffer_text(out, "\"start\":");
    put_date(out, start_date_ns);
    pc_buffer_text(out, ",\"end\":");
    if (end_date_ns)
        put_date(out, end_date_ns);
    else
        pc_buffer_text(out, "null");
    pc_buffer_text(out, ",\"group\":");
    pc_escape_json(out, group);
    pc_buffer_text(out, ",\"reason\":");
    pc_escape_json(out, reason);
}

void pc_sample_json_free(struct pc_sample_json *json)
{
    free(json->events.items);
    pc_arena_free(&json->arena);
    *json = (struct pc_sample_json){0};
}
