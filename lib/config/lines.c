#include "lib/config/lines.h"

#include "lib/base/ascii.h"
#include "lib/base/error.h"
#include "lib/config/syntax.h"

static const char byte_order_mark[] = "\xef\xbb\xbf";

/* Moves to the next line that has more than a comment. */
static int advance(struct pc_ini_lines *lines)
{
    for (lines->line = NULL; !lines->line && lines->next < lines->end;) {
        const char *start = lines->next;
        /* On any line, because files get concatenated. */
        if (strncmp(start, byte_order_mark, strlen(byte_order_mark)) == 0)
            start += strlen(byte_order_mark);
        const char *end = start + strcspn(start, "\r\n");
        lines->number = ++lines->lines_read;
        if (!*end && end < lines->end)
            return pc_fail(lines->error, -EINVAL,
                           "a NUL byte: this is not a text file, or is saved as UTF-16; save it "
                           "as UTF-8");
        lines->next = !*end ? end : end + 1 + (end[0] == '\r' && end[1] == '\n');
        int result =
            pc_ini_clean_line(start, (size_t)(end - start),
                              lines->key_flags & PC_KEY_EXPRESSION ? &lines->prepared : NULL,
                              &lines->clean, lines->error);
        if (result < 0)
            return result;
        if (lines->clean.length)
            lines->line = pc_skip_space(lines->clean.data);
    }
    lines->indented = lines->line != lines->clean.data;
    return 0;
}

static int prepare_header(struct pc_ini_lines *lines)
{
    const char *close = strrchr(lines->line, ']');
    if (!close)
        return pc_fail(lines->error, -EINVAL, "the section's closing ']' is missing");
    if (close[1] && close[1] != ';' && close[1] != '#')
        return pc_fail(lines->error, -EINVAL, "'%.40s' must not follow the section's ']'",
                       pc_skip_space(close + 1));
    pc_buffer_append(&lines->prepared, lines->line, (size_t)(close + 1 - lines->line));
    lines->value_start = 0;
    lines->key_flags = 0;
    return 0;
}

static bool has_value(const struct pc_ini_lines *lines)
{
    return lines->prepared.length > lines->value_start;
}

static bool value_ends_with(const struct pc_ini_lines *lines, char last)
{
    return has_value(lines) && lines->prepared.data[lines->prepared.length - 1] == last;
}

static int refuse_backslash(struct pc_ini_lines *lines)
{
    if ((lines->key_flags & PC_KEY_WRAPS) && value_ends_with(lines, '\\'))
        return pc_fail(lines->error, -EINVAL,
                       "a backslash does not continue a line; just indent the next one");
    return 0;
}

/* Is the line the rest of a term list, such as "umask=1/" after "cpu/event=2,"? */
static bool continues_terms(const struct pc_ini_lines *lines, enum pc_section_kind kind,
                            size_t key_length)
{
    return (lines->key_flags & PC_KEY_SPECS) && lines->line[key_length] == '=' &&
           strpbrk(lines->line, ",/") && !pc_key_flags(kind, lines->line, key_length);
}

static bool continues_value(const struct pc_ini_lines *lines, enum pc_section_kind kind)
{
    if (!lines->line || lines->line[0] == '[')
        return false;
    bool after_comma = value_ends_with(lines, ',');
    if (!after_comma && !lines->indented)
        return false;
    size_t key_length = pc_ini_key_length(lines->line);
    if (key_length)
        return after_comma && continues_terms(lines, kind, key_length);
    return (lines->key_flags & PC_KEY_WRAPS) || (lines->indented && !has_value(lines));
}

/* Appends the value's further lines, and stops on the line after them. */
static int join_value(struct pc_ini_lines *lines, enum pc_section_kind kind)
{
    struct pc_buffer *prepared = &lines->prepared;
    bool is_list = lines->key_flags & PC_KEY_LIST;
    unsigned first = lines->lines_read, joined = first;
    int result;
    while ((result = refuse_backslash(lines) ?: advance(lines)) == 0 &&
           continues_value(lines, kind)) {
        if (!has_value(lines))
            first = joined = lines->lines_read;
        else if (!is_list)
            pc_buffer_char(prepared, ' ');
        for (; is_list && joined < lines->lines_read; joined++)
            pc_buffer_char(prepared, '\n');
        pc_buffer_text(prepared, lines->line);
    }
    if (result < 0)
        return result;
    /* A list knows what to do with a comma at its end; no other value is meant to have one. */
    if (!is_list && value_ends_with(lines, ','))
        prepared->length = pc_trimmed_length(prepared->data, prepared->length - 1);
    lines->number = first;
    return 0;
}

static int not_an_entry(const struct pc_ini_lines *lines)
{
    const char *advice = "";
    if (strstr(lines->line, "\xef\xbc\x9d"))
        advice = "; it has a full-width equals sign";
    else if (strncmp(lines->line, "//", 2) == 0)
        advice = "; a comment starts with ; or #";
    else if (strchr(lines->line, '='))
        advice = "; a key has only letters, digits and _, and one '=' after it";
    else if (lines->key_flags & PC_KEY_WRAPS)
        advice = "; to continue the line above, indent it";
    return pc_fail(lines->error, -EINVAL, "'%.60s' is neither 'key = value' nor a [section]%s",
                   lines->line, advice);
}

/* "key:value" is an entry too, except after a list of events, where it is more likely a tracepoint
 * that was not indented. */
static size_t entry_key_length(const struct pc_ini_lines *lines, const struct pc_section *section)
{
    size_t word = pc_word_length(lines->line, "-.");
    if (*pc_skip_space(lines->line + word) == ':' && section &&
        (!(lines->key_flags & PC_KEY_SPECS) || pc_key_flags(section->kind, lines->line, word)))
        return word;
    return pc_ini_key_length(lines->line);
}

static int prepare_entry(struct pc_ini_lines *lines, const struct pc_section *section)
{
    size_t length = entry_key_length(lines, section);
    if (!length)
        return not_an_entry(lines);
    if (length > PC_LONGEST_KEY)
        return pc_fail(lines->error, -EINVAL, "the key is longer than the limit of %d bytes",
                       PC_LONGEST_KEY);
    if (!section)
        return pc_fail(lines->error, -EINVAL,
                       "'%.*s' comes before any section, such as [collect] or [group NAME]",
                       (int)length, lines->line);
    /* The spaces around the sign go, since there may be more of them than inih has room for. */
    const char *sign = pc_skip_space(lines->line + length);
    pc_buffer_append(&lines->prepared, lines->line, length);
    pc_buffer_char(&lines->prepared, *sign);
    pc_buffer_text(&lines->prepared, pc_skip_space(sign + 1));
    lines->value_start = length + 1;
    lines->key_flags = pc_key_flags(section->kind, lines->line, length);
    return join_value(lines, section->kind);
}

int pc_ini_lines_next(struct pc_ini_lines *lines, const struct pc_section *section)
{
    /* To find where a value ends, the line after it has been read already. */
    int result = lines->value_start ? 0 : advance(lines);
    if (result < 0 || !lines->line)
        return result;
    lines->number = lines->lines_read;
    lines->prepared.length = 0;
    result = lines->line[0] == '[' ? prepare_header(lines) : prepare_entry(lines, section);
    return result ?: pc_buffer_string(&lines->prepared) ? 1 : pc_no_memory(lines->error);
}

void pc_ini_lines_free(struct pc_ini_lines *lines)
{
    pc_buffer_free(&lines->prepared);
    pc_buffer_free(&lines->clean);
}
