#include "lib/base/escape.h"

#include "lib/base/vector.h"

#include <stdint.h>

enum { NOT_UTF8 = 0x110000 };

static const char replacement[] = "\xef\xbf\xbd";

struct character {
    uint32_t code;
    size_t size;
};

static struct character decode(const char *text, size_t length)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const struct character invalid = {NOT_UTF8, 1};
    uint32_t code = (unsigned char)text[0];
    if (code < 0x80)
        return (struct character){code, 1};
    size_t size = code >= 0xf0 ? 4 : code >= 0xe0 ? 3 : 2;
    if (code < 0xc0 || code > 0xf4 || size > length)
        return invalid;
    code &= 0x7fu >> size;
    for (size_t i = 1; i < size; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return invalid;
        code = code << 6 | (text[i] & 0x3f);
    }
    if (code < smallest[size] || code >= NOT_UTF8 || (code >= 0xd800 && code <= 0xdfff))
        return invalid;
    return (struct character){code, size};
}

bool pc_is_utf8(const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        struct character character = decode(text, (size_t)(end - text));
        if (character.code == NOT_UTF8)
            return false;
        text += character.size;
    }
    return true;
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

bool pc_is_harmless(const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        struct character character = decode(text, (size_t)(end - text));
        if (character.code == NOT_UTF8 || (is_control(character.code) && !strchr("\t\n", *text)))
            return false;
        text += character.size;
    }
    return true;
}

/* Appends what stands for a character, or returns false to have it copied. */
typedef bool replace_fn(struct pc_buffer *buffer, const char *bytes, struct character character);

static void escape(struct pc_buffer *buffer, const char *text, size_t length, replace_fn *replace)
{
    for (const char *end = text + length; text < end;) {
        const char *plain = text;
        while (text < end && *text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
            text++;
        pc_buffer_append(buffer, plain, (size_t)(text - plain));
        if (text == end)
            break;
        struct character character = decode(text, (size_t)(end - text));
        if (!replace(buffer, text, character))
            pc_buffer_append(buffer, text, character.size);
        text += character.size;
    }
}

static bool replace_invalid(struct pc_buffer *buffer, const char *bytes, struct character character)
{
    (void)bytes;
    if (character.code == NOT_UTF8)
        pc_buffer_text(buffer, replacement);
    return character.code == NOT_UTF8;
}

static bool replace_in_json(struct pc_buffer *buffer, const char *bytes, struct character character)
{
    if (*bytes == '"' || *bytes == '\\')
        pc_buffer_append(buffer, (char[]){'\\', *bytes}, 2);
    else if (*bytes == '\n')
        pc_buffer_text(buffer, "\\n");
    else if (is_control(character.code))
        pc_buffer_printf(buffer, "\\u%04x", character.code);
    else
        return replace_invalid(buffer, bytes, character);
    return true;
}

static bool replace_control(struct pc_buffer *buffer, const char *bytes, struct character character)
{
    if (character.code != NOT_UTF8 && !is_control(character.code))
        return false;
    for (size_t i = 0; i < character.size; i++)
        pc_buffer_printf(buffer, "\\x%02x", (unsigned char)bytes[i]);
    return true;
}

static bool replace_in_lines(struct pc_buffer *buffer, const char *bytes,
                             struct character character)
{
    return *bytes != '\n' && replace_control(buffer, bytes, character);
}

static bool replace_in_csv(struct pc_buffer *buffer, const char *bytes, struct character character)
{
    if (*bytes == '"')
        pc_buffer_char(buffer, '"');
    return *bytes != '\t' && *bytes != '\r' && replace_in_lines(buffer, bytes, character);
}

void pc_escape_json_bytes(struct pc_buffer *buffer, const char *text, size_t length)
{
    pc_buffer_char(buffer, '"');
    escape(buffer, text, length, replace_in_json);
    pc_buffer_char(buffer, '"');
}

void pc_escape_json(struct pc_buffer *buffer, const char *text)
{
    pc_escape_json_bytes(buffer, text, strlen(text));
}

void pc_escape_utf8(struct pc_buffer *buffer, const char *text)
{
    escape(buffer, text, strlen(text), replace_invalid);
}

/* A spreadsheet that splits rows at ';' or tabs misses a field's quotes, and starts a cell after
 * each of those and after a line end. */
void pc_escape_csv(struct pc_buffer *buffer, const char *text)
{
    bool quoted = strpbrk(text, ",;\"\t\r\n") != NULL;
    pc_buffer_append(buffer, "\"", quoted);
    for (const char *start = text; *text;) {
        char first = text[strspn(text, text == start ? " \n" : " \"")];
        if (first && strchr(text == start ? "=+-@\t\r" : "=+-@", first))
            pc_buffer_char(buffer, '\'');
        size_t length = strcspn(text, ";\t\r\n");
        length += text[length] != '\0';
        escape(buffer, text, length, replace_in_csv);
        text += length;
    }
    pc_buffer_append(buffer, "\"", quoted);
}

void pc_escape_terminal_bytes(struct pc_buffer *buffer, const char *text, size_t length)
{
    escape(buffer, text, length, replace_control);
}

void pc_escape_terminal(struct pc_buffer *buffer, const char *text)
{
    pc_escape_terminal_bytes(buffer, text, strlen(text));
}

void pc_escape_terminal_lines(struct pc_buffer *buffer, const char *text)
{
    escape(buffer, text, strlen(text), replace_in_lines);
}

/* wcwidth() would depend on the host's locale. These are Unicode's main blocks of combining marks,
 * East Asian wide characters and emoji. */
static size_t columns_of(uint32_t code)
{
    static const struct {
        uint32_t first, last, columns;
    } blocks[] = {
        {0x0300, 0x036f, 0},   {0x1100, 0x115f, 2},   {0x1ab0, 0x1aff, 0},   {0x1dc0, 0x1dff, 0},
        {0x200b, 0x200f, 0},   {0x20d0, 0x20ff, 0},   {0x2e80, 0x303e, 2},   {0x3041, 0xa4cf, 2},
        {0xac00, 0xd7a3, 2},   {0xf900, 0xfaff, 2},   {0xfe00, 0xfe0f, 0},   {0xfe20, 0xfe2f, 0},
        {0xfe30, 0xfe6f, 2},   {0xfeff, 0xfeff, 0},   {0xff01, 0xff60, 2},   {0xffe0, 0xffe6, 2},
        {0x1f300, 0x1f64f, 2}, {0x1f680, 0x1f6ff, 2}, {0x1f900, 0x1faff, 2}, {0x20000, 0x3fffd, 2}};
    for (size_t i = 0; i < PC_COUNT(blocks) && code >= blocks[i].first; i++) {
        if (code <= blocks[i].last)
            return blocks[i].columns;
    }
    return 1;
}

/* Takes characters while they fit in *columns, which is left with the room that remains. */
static size_t take_columns(const char *text, size_t length, size_t *columns)
{
    size_t taken = 0;
    while (taken < length) {
        struct character character = decode(text + taken, length - taken);
        size_t needed = columns_of(character.code);
        if (needed > *columns)
            break;
        *columns -= needed;
        taken += character.size;
    }
    return taken;
}

size_t pc_display_width(const char *text, size_t length)
{
    size_t room = SIZE_MAX;
    take_columns(text, length, &room);
    return SIZE_MAX - room;
}

size_t pc_display_prefix(const char *text, size_t length, size_t columns)
{
    return take_columns(text, length, &columns);
}
