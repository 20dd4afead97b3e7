#include "cli/view/export/export.h"
#include "lib/base/escape.h"
#include "lib/base/format.h"

/* A semicolon separates frames, and Java's and Rust's names have their own. */
static void hide_separators(struct pc_buffer *line, size_t start)
{
    for (char *at = pc_must_string(line) + start; (at = strchr(at, ';'));)
        *at = ':';
}

static void put_stack(const struct pc_analysis *analysis, const struct pc_stack *stack,
                      struct pc_buffer *line)
{
    line->length = 0;
    pc_escape_terminal(line, stack->origin.comm);
    hide_separators(line, 0);
    for (uint32_t i = stack->depth; i-- > 0;) {
        const struct pc_frame *frame = analysis->resolver.binaries.frames.items[stack->frames[i]];
        if (line->length)
            pc_buffer_char(line, ';');
        size_t start = line->length;
        pc_buffer_append(line, frame->name, frame->length);
        if (frame->line) {
            pc_buffer_char(line, ' ');
            pc_buffer_text(line, frame->line->text);
        }
        hide_separators(line, start);
    }
}

static void put_line(const struct pc_buffer *line, uint64_t value, struct pc_sink *sink)
{
    if (!value)
        return;
    pc_buffer_append(&sink->text, line->data, line->length);
    pc_buffer_char(&sink->text, ' ');
    pc_buffer_u64(&sink->text, value);
    pc_buffer_char(&sink->text, '\n');
    pc_sink_spill(sink);
}

void pc_export_folded(const struct pc_analysis *analysis, uint32_t event, bool by_weight,
                      struct pc_sink *sink)
{
    /* Stacks that differ only in their objects read the same, and are next to each other. */
    struct pc_buffer lines[2] = {0}, *held = &lines[0], *next = &lines[1];
    uint64_t value = 0;
    for (size_t i = 0; i < analysis->profile.stacks.count; i++) {
        const struct pc_stack *stack = analysis->profile.stacks.items[i];
        if (stack->origin.event != event)
            continue;
        put_stack(analysis, stack, next);
        if (strcmp(pc_must_string(held), pc_must_string(next)) != 0) {
            put_line(held, value, sink);
            struct pc_buffer *written = held;
            held = next;
            next = written;
            value = 0;
        }
        value += by_weight ? stack->amount.weight : stack->amount.samples;
    }
    put_line(held, value, sink);
    pc_buffer_free(&lines[0]);
    pc_buffer_free(&lines[1]);
}
