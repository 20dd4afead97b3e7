#include "cli/view/text/columns.h"

#include "lib/base/dump_label.h"
#include "lib/base/escape.h"
#include "lib/base/format.h"

void pc_put_spaces(struct pc_buffer *out, size_t count)
{
    memset(pc_must(pc_buffer_reserve(out, count)), ' ', count);
    out->length += count;
}

size_t pc_text_width(const char *text)
{
    return pc_display_width(text, strlen(text));
}

static void pad(struct pc_buffer *out, const char *text, size_t width)
{
    size_t used = width ? pc_text_width(text) : 0;
    pc_put_spaces(out, width > used ? width - used : 0);
}

void pc_put_left(struct pc_buffer *out, const char *text, size_t width)
{
    pc_buffer_text(out, text);
    pad(out, text, width);
}

void pc_put_clipped(struct pc_buffer *out, const char *text, size_t width)
{
    if (pc_text_width(text) <= width) {
        pc_put_left(out, text, width);
        return;
    }
    size_t length = pc_display_prefix(text, strlen(text), width - 1);
    pc_buffer_append(out, text, length);
    pc_put_left(out, "~", width - pc_display_width(text, length));
}

void pc_put_right(struct pc_buffer *out, const char *text, size_t width)
{
    pad(out, text, width);
    pc_buffer_text(out, text);
}

static size_t format_count(char text[PC_NUMBER_SIZE], uint64_t count)
{
    char *end = pc_format_thousands(text, pc_format_u64(text, count));
    *end = '\0';
    return (size_t)(end - text);
}

size_t pc_count_width(uint64_t count)
{
    char text[PC_NUMBER_SIZE];
    return format_count(text, count);
}

void pc_put_count(struct pc_buffer *out, uint64_t count, size_t width)
{
    char text[PC_NUMBER_SIZE];
    format_count(text, count);
    pc_put_right(out, text, width);
}

void pc_put_percent(struct pc_buffer *out, uint64_t part, uint64_t whole, size_t width)
{
    char text[PC_NUMBER_SIZE];
    memcpy(pc_format_fixed(text, whole ? 100.0 * (double)part / (double)whole : 0, 2), "%", 2);
    pc_put_right(out, text, width);
}

void pc_put_losses(struct pc_buffer *out, uint64_t lost, bool more)
{
    if (lost || !more) {
        pc_put_count(out, lost, 0);
        pc_buffer_text(out, more ? " lost and more missing" : " lost");
    } else {
        pc_buffer_text(out, "some missing");
    }
}

void pc_put_notice_line(void *out, const char *text)
{
    pc_buffer_text(out, "Note: ");
    pc_escape_terminal(out, text);
    pc_buffer_char(out, '\n');
}

void pc_put_dump_line(struct pc_buffer *out, const struct pcollect_capture *capture)
{
    const char *cause = pc_dump_cause(capture->labels, capture->label_count);
    if (!cause)
        return;
    pc_buffer_text(out, "Dumped because of: ");
    pc_escape_terminal(out, cause);
    pc_buffer_char(out, '\n');
}
