/* The text has the shape of `perf script`'s, which many tools parse. */
#include "cli/view/report/listing.h"

#include "lib/base/escape.h"
#include "lib/base/format.h"

static const struct pc_trace_format *format_of(struct pc_listing *listing, size_t event)
{
    while (listing->formats.count <= event) {
        const char *text = listing->analysis->capture->events[listing->formats.count]->format;
        struct pc_trace_format format;
        if (!text || pc_trace_format_parse(&listing->arena, text, &format) < 0)
            format = (struct pc_trace_format){0};
        PC_APPEND(&listing->formats, format);
    }
    return &listing->formats.items[event];
}

static char *start_writing(struct pc_buffer *out, size_t numbers, size_t text)
{
    return pc_must(pc_buffer_reserve(out, numbers * PC_NUMBER_SIZE + text));
}

static void put_field(struct pc_buffer *out, const struct pc_trace_field *field,
                      const struct pc_trace_value *value)
{
    pc_buffer_char(out, ' ');
    pc_escape_terminal(out, field->name);
    pc_buffer_char(out, '=');
    if (field->kind == PC_FIELD_TEXT)
        pc_escape_terminal_bytes(out, (const char *)value->data, value->size);
    else
        pc_put_trace_numbers(out, field, value, false);
}

static void put_fields(struct pc_listing *listing, const struct pcollect_sample *sample)
{
    const struct pc_trace_format *format = format_of(listing, sample->event->index);
    struct pc_trace_value value;
    for (size_t i = 0; i < format->field_count; i++)
        if (!format->fields[i].common &&
            pc_trace_field_value(&format->fields[i], sample->raw, sample->raw_size, &value))
            put_field(&listing->sink->text, &format->fields[i], &value);
}

static const struct pc_frame *frame_of(const struct pc_listing *listing, size_t index)
{
    const struct pc_resolver *resolver = &listing->analysis->resolver;
    return resolver->binaries.frames.items[resolver->frames[index].place.frame];
}

static void put_frame(const struct pc_listing *listing, size_t index, char before)
{
    const struct pc_resolved_frame *resolved = &listing->analysis->resolver.frames[index];
    const struct pc_frame *frame = frame_of(listing, index);
    struct pc_buffer *out = &listing->sink->text;
    size_t object = strlen(frame->binary->name);
    char *at = start_writing(out, 2, frame->length + object + 16);
    *at++ = before;
    at = pc_format_hex(at, resolved->address);
    *at++ = ' ';
    at = mempcpy(at, frame->name, frame->length);
    if (frame->named)
        at = pc_format_hex(mempcpy(at, "+0x", 3), resolved->place.offset);
    at = mempcpy(mempcpy(mempcpy(at, " (", 2), frame->binary->name, object), ")\n", 2);
    out->length = (size_t)(at - out->data);
}

static void put_heading(const struct pc_listing *listing, const struct pcollect_sample *sample,
                        const struct pc_share *share, const struct pc_thread *thread)
{
    struct pc_buffer *out = &listing->sink->text;
    const char *event = listing->analysis->events.items[share->event->index].name;
    pc_escape_terminal(out, thread->comm);
    char *at = start_writing(out, 6, strlen(event) + 32);
    *at++ = ' ';
    at = pc_format_i64(at, sample->pid);
    *at++ = '/';
    at = pc_format_i64(at, sample->tid);
    if (sample->cpu >= 0) {
        at = stpcpy(at, sample->cpu < 10 ? " [00" : sample->cpu < 100 ? " [0" : " [");
        at = stpcpy(pc_format_i64(at, sample->cpu), "]");
    }
    at = pc_format_seconds(stpcpy(at, " "), sample->time_ns, 6);
    at = pc_format_u64(stpcpy(at, ": "), share->period);
    at = stpcpy(stpcpy(stpcpy(at, " "), event), ":");
    if (sample->address)
        at = pc_format_hex(stpcpy(at, " address=0x"), sample->address);
    out->length = (size_t)(at - out->data);
}

static bool shows_stack(const struct pc_listing *listing, const struct pcollect_sample *sample)
{
    return listing->analysis->callers && (sample->stack || sample->user_stack);
}

void pc_list_as_text(void *context, const struct pcollect_sample *sample,
                     const struct pc_share *share, const struct pc_thread *thread)
{
    struct pc_listing *listing = context;
    put_heading(listing, sample, share, thread);
    if (sample->raw && share->event == sample->event)
        put_fields(listing, sample);
    if (shows_stack(listing, sample)) {
        pc_buffer_char(&listing->sink->text, '\n');
        for (size_t i = 0; i < listing->analysis->resolver.depth; i++)
            put_frame(listing, i, '\t');
        pc_buffer_char(&listing->sink->text, '\n');
    } else {
        put_frame(listing, 0, ' ');
    }
    pc_sink_spill(listing->sink);
}

void pc_list_as_json(void *context, const struct pcollect_sample *sample,
                     const struct pc_share *share, const struct pc_thread *thread)
{
    struct pc_listing *listing = context;
    struct pc_buffer *out = &listing->sink->text;
    pc_sample_json_open(&listing->json, out, listing->analysis->capture, sample, share,
                        listing->analysis->tally.ledger.wall_shift);
    pc_buffer_text(out, ",\"comm\":");
    pc_escape_json(out, thread->comm);
    pc_buffer_text(out, ",\"symbol\":");
    pc_escape_json(out, frame_of(listing, 0)->name);
    pc_buffer_text(out, ",\"dso\":");
    pc_escape_json(out, frame_of(listing, 0)->binary->name);
    if (shows_stack(listing, sample)) {
        for (size_t i = 0; i < listing->analysis->resolver.depth; i++) {
            pc_buffer_text(out, i ? "," : ",\"stack\":[");
            pc_escape_json_bytes(out, frame_of(listing, i)->name, frame_of(listing, i)->length);
        }
        pc_buffer_char(out, ']');
    }
    pc_buffer_text(out, "}\n");
    pc_sink_spill(listing->sink);
}

void pc_listing_free(struct pc_listing *listing)
{
    free(listing->formats.items);
    pc_arena_free(&listing->arena);
    pc_sample_json_free(&listing->json);
}
