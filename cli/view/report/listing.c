/* The text has the shape of `perf script`'s, which many tools parse. */
#include "cli/view/report/listing.h"

#include "lib/base/escape.h"
#include "lib/base/format.h"

static const struct pc_trace_format *format_of(struct pc_listing *listing, size_t event)
{
    while (listing->formats.count <= event) {
        const char *text = listing->analysis->capture->events[listing->formats.count]->format;
        struct pc_trace_format format;
        if (!text || pc_trace_format_parse_for_showing(&listing->arena, text, &format) < 0)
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
    const char *text = pc_trace_text_of(&listing->trace_text, sample, format);
    struct pc_trace_value value;
    if (text) {
        pc_buffer_char(&listing->sink->text, ' ');
        pc_escape_terminal(&listing->sink->text, text);
        return;
    }
    for (size_t i = 0; i < format->field_count; i++)
        if (!format->fields[i].common &&
            pc_trace_field_value(&format->fields[i], sample->raw, sample->raw_size, &value))
            put_field(&listing->sink->text, &format->fields[i], &value);
}

static const struct pc_frame *frame_numbered(const struct pc_listing *listing, uint32_t id)
{
    return listing->analysis->resolver.binaries.frames.items[id];
}

static size_t level_count(const struct pc_resolved_frame *resolved)
{
    return resolved->site ? resolved->site->count : 1;
}

/* The levels of an address are its inlined functions, from the innermost out, then its symbol. */
static const struct pc_frame *frame_at(const struct pc_listing *listing,
                                       const struct pc_resolved_frame *resolved, size_t level)
{
    return frame_numbered(listing, resolved->site ? resolved->site->levels[level].at_line
                                                  : resolved->place.frame);
}

static void put_frame(const struct pc_listing *listing, const struct pc_resolved_frame *resolved,
                      const struct pc_frame *frame, const struct pc_source_line *line, char before)
{
    struct pc_buffer *out = &listing->sink->text;
    const char *object = frame->inlined ? "inlined" : frame->binary->name;
    size_t object_length = strlen(object), line_length = line ? strlen(line->text) : 0;
    char *at = start_writing(out, 2, frame->length + object_length + line_length + 16);
    *at++ = before;
    at = pc_format_hex(at, resolved->address);
    *at++ = ' ';
    at = mempcpy(at, frame->name, frame->length);
    if (frame->named && !frame->inlined)
        at = pc_format_hex(mempcpy(at, "+0x", 3), resolved->place.offset);
    at = mempcpy(mempcpy(at, " (", 2), object, object_length);
    *at++ = ')';
    if (line) {
        *at++ = ' ';
        at = mempcpy(at, line->text, line_length);
    }
    *at++ = '\n';
    out->length = (size_t)(at - out->data);
}

static void put_stack(const struct pc_listing *listing)
{
    const struct pc_resolver *resolver = &listing->analysis->resolver;
    for (size_t i = 0; i < resolver->depth; i++) {
        for (size_t level = 0; level < level_count(&resolver->frames[i]); level++) {
            const struct pc_frame *frame = frame_at(listing, &resolver->frames[i], level);
            put_frame(listing, &resolver->frames[i], frame, frame->line, '\t');
        }
    }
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
        put_stack(listing);
        pc_buffer_char(&listing->sink->text, '\n');
    } else {
        const struct pc_resolved_frame *leaf = listing->analysis->resolver.frames;
        put_frame(listing, leaf, frame_numbered(listing, leaf->place.frame),
                  frame_at(listing, leaf, 0)->line, ' ');
    }
    pc_sink_spill(listing->sink);
}

static void put_json_stack(const struct pc_listing *listing, const char *before, bool of_lines)
{
    const struct pc_resolver *resolver = &listing->analysis->resolver;
    struct pc_buffer *out = &listing->sink->text;
    for (size_t i = 0; i < resolver->depth; i++) {
        for (size_t level = 0; level < level_count(&resolver->frames[i]); level++, before = ",") {
            const struct pc_frame *frame = frame_at(listing, &resolver->frames[i], level);
            pc_buffer_text(out, before);
            if (!of_lines)
                pc_escape_json_bytes(out, frame->name, frame->length);
            else if (frame->line)
                pc_escape_json(out, frame->line->text);
            else
                pc_buffer_text(out, "null");
        }
    }
    pc_buffer_char(out, ']');
}

void pc_list_as_json(void *context, const struct pcollect_sample *sample,
                     const struct pc_share *share, const struct pc_thread *thread)
{
    struct pc_listing *listing = context;
    struct pc_buffer *out = &listing->sink->text;
    pc_sample_json_open(&listing->json, out, listing->analysis->capture, sample, share,
                        listing->analysis->tally.ledger.wall_shift, NULL);
    const char *text = sample->raw && share->event == sample->event
                           ? pc_trace_text_of(&listing->trace_text, sample,
                                              format_of(listing, sample->event->index))
                           : NULL;
    if (text) {
        pc_buffer_text(out, ",\"text\":");
        pc_escape_json(out, text);
    }
    pc_put_cgroup_member(out, &listing->analysis->tally);
    pc_buffer_text(out, ",\"comm\":");
    pc_escape_json(out, thread->comm);
    const struct pc_resolved_frame *leaf = listing->analysis->resolver.frames;
    const struct pc_frame *symbol = frame_numbered(listing, leaf->place.frame);
    const struct pc_source_line *line = frame_at(listing, leaf, 0)->line;
    pc_buffer_text(out, ",\"symbol\":");
    pc_escape_json(out, symbol->name);
    pc_buffer_text(out, ",\"dso\":");
    pc_escape_json(out, symbol->binary->name);
    if (line) {
        pc_buffer_text(out, ",\"line\":");
        pc_escape_json(out, line->text);
        pc_buffer_text(out, ",\"file\":");
        pc_escape_json(out, line->file->path);
    }
    if (shows_stack(listing, sample))
        put_json_stack(listing, ",\"stack\":[", false);
    if (shows_stack(listing, sample) && listing->with_lines)
        put_json_stack(listing, ",\"lines\":[", true);
    pc_buffer_text(out, "}\n");
    pc_sink_spill(listing->sink);
}

void pc_listing_free(struct pc_listing *listing)
{
    pc_trace_text_free(&listing->trace_text);
    free(listing->formats.items);
    pc_arena_free(&listing->arena);
    pc_sample_json_free(&listing->json);
}
