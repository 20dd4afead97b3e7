#include "lib/config/syntax.h"

#include "lib/base/ascii.h"
#include "lib/base/error.h"
#include "lib/config/constants.h"

#include <stdio.h>

enum { LONGEST_VARIABLE = 255 };

static const char escape_letters[] = "nrt\"\\", escaped[] = "\n\r\t\"\\";

static bool starts_with(const char *text, const char *end, const char *prefix)
{
    return (size_t)(end - text) >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

static const char *closing_quote(const char *quote, const char *end)
{
    for (const char *next = quote + 1; next < end; next++) {
        if (*next == *quote)
            return next;
        if (*quote == '"' && *next == '\\' && next + 1 < end)
            next++;
    }
    return NULL;
}

/* U+2018 to U+201F, which word processors put in place of ' and ". */
static bool is_curly_quote(const char *text, const char *end)
{
    return end - text >= 3 && starts_with(text, end, "\xe2\x80") &&
           ((unsigned char)text[2] & 0xf8) == 0x98;
}

static bool starts_comment(const char *text, char previous)
{
    return (*text == ';' || *text == '#') && pc_is_space(previous);
}

static bool awaits_operand(const char *text, size_t length)
{
    size_t end = pc_trimmed_length(text, length), start = end;
    while (start && pc_is_word(text[start - 1]))
        start--;
    if (start == end)
        return end && strchr("+-*/(,<>=:", text[end - 1]);
    return pc_spells(text + start, end - start, "if") ||
           pc_spells(text + start, end - start, "else") ||
           pc_spells(text + start, end - start, "and") ||
           pc_spells(text + start, end - start, "or");
}

/* Where an expression needs an operand, #num_cores is that and not a comment. So is a misspelling
 * of it, which then gets its own message. `before` is the line so far. */
static bool starts_constant(const char *text, const char *before, size_t length,
                            const struct pc_buffer *expression)
{
    char name[PC_LONGEST_SUGGESTION];
    struct pc_suggestion suggestion = {.typed = name};
    size_t indent = 0;
    while (indent < length && pc_is_space(before[indent]))
        indent++;
    bool is_expression =
        (expression && indent) ||
        (length - indent > strlen("expr") && pc_spells(before + indent, strlen("expr"), "expr"));
    if (*text != '#' || !is_expression ||
        !(indent < length ? awaits_operand(before, length)
                          : awaits_operand(expression->data, expression->length)))
        return false;
    snprintf(name, sizeof(name), "%.*s", (int)pc_word_length(text + 1, ""), text + 1);
    return *name && (pc_find_constant(&suggestion) != PC_CONSTANTS || *suggestion.best);
}

int pc_ini_clean_line(const char *line, size_t length, const struct pc_buffer *expression,
                      struct pc_buffer *clean, struct pcollect_error *error)
{
    const char *end = line + length;
    bool unclosed[2] = {false, false}; /* so that no quote is searched for twice in vain */
    clean->length = 0;
    char *out = pc_buffer_reserve(clean, length), previous = ' ';
    if (!out)
        return pc_no_memory(error);
    for (; line < end; previous = out[-1]) {
        if (starts_comment(line, previous) &&
            !starts_constant(line, clean->data, (size_t)(out - clean->data), expression))
            break;
        if ((unsigned char)*line < 0x80 && !pc_is_quote(*line)) {
            *out++ = *line++;
            continue;
        }
        /* Within a word, a quote is an apostrophe. */
        bool may_open = !pc_is_word(previous) && (unsigned char)previous < 0x80;
        const char *last = line;
        if (may_open && is_curly_quote(line, end))
            return pc_fail(error, -EINVAL, "%.3s is a curly quote; use a plain \" or '", line);
        if (may_open && pc_is_quote(*line) && !unclosed[*line == '"']) {
            const char *close = closing_quote(line, end);
            unclosed[*line == '"'] = !close;
            last = close ? close : line;
        }
        if (starts_with(line, end, "\xc2\xa0")) { /* a no-break space, as web pages have */
            *out++ = ' ';
            line += 2;
        } else {
            while (line <= last)
                *out++ = *line++;
        }
    }
    clean->length = pc_trimmed_length(clean->data, (size_t)(out - clean->data));
    clean->data[clean->length] = '\0';
    return 0;
}

size_t pc_ini_key_length(const char *line)
{
    size_t length = pc_word_length(line, "-.");
    const char *sign = pc_skip_space(line + length);
    if (*sign == '=')
        return sign[1] == '=' ? 0 : length;
    return *sign == ':' && (!sign[1] || pc_is_space(sign[1])) ? length : 0;
}

int pc_ini_unquote(char *text, struct pcollect_error *error)
{
    char quote = *text;
    if (!pc_is_quote(quote))
        return 0;
    const char *close = closing_quote(text, text + strlen(text));
    if (!close)
        return pc_fail(error, -EINVAL, "the closing %c is missing", quote);
    if (close[1])
        return 0;
    for (const char *next = text + 1; next < close; next++) {
        const char *letter = quote == '"' && *next == '\\' ? strchr(escape_letters, next[1]) : NULL;
        *text++ = (char)(letter ? escaped[letter - escape_letters] : *next);
        next += letter != NULL;
    }
    *text = '\0';
    return 0;
}

bool pc_ini_is_plain(const char *text, size_t length)
{
    if (!length || text[0] == ' ' || strchr(" \\", text[length - 1]) || pc_is_quote(text[0]))
        return false;
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)text[i] < ' ' || (unsigned char)text[i] > '~' ||
            starts_comment(text + i, (char)(i ? text[i - 1] : ' ')))
            return false;
    return true;
}

void pc_ini_write(struct pc_buffer *out, const char *text)
{
    size_t length = strlen(text);
    if (pc_ini_is_plain(text, length) && text[length - 1] != ',') {
        pc_buffer_text(out, text);
        return;
    }
    pc_buffer_char(out, '"');
    for (; *text; text++) {
        const char *special = strchr(escaped, *text);
        if (special)
            pc_buffer_char(out, '\\');
        pc_buffer_append(out, special ? &escape_letters[special - escaped] : text, 1);
    }
    pc_buffer_char(out, '"');
}

/* `*cursor` is just past a "${". */
static int expand_variable(struct pcollect_config *config, const char **cursor,
                           struct pc_buffer *out, struct pcollect_error *error)
{
    char name[LONGEST_VARIABLE + 1];
    size_t length = pc_word_length(*cursor, "");
    const char *after = *cursor + length, *close = after + strcspn(after, "{}");
    bool has_default = after[0] == ':' && after[1] == '-';
    if (!length || length > LONGEST_VARIABLE || *close != '}' || (close != after && !has_default))
        return pc_fail(error, -EINVAL,
                       "a variable is written ${NAME} or ${NAME:-default}; write $${ for a "
                       "literal ${");
    snprintf(name, sizeof(name), "%.*s", (int)length, *cursor);
    *cursor = close + 1;
    const char *value = config->lookup ? config->lookup(config->lookup_context, name) : NULL;
    if (has_default && (!value || !value[0])) {
        pc_buffer_append(out, after + 2, (size_t)(close - after - 2));
        return 0;
    }
    if (!value)
        return pc_fail(error, -EINVAL,
                       "the variable %s is not set; set it, or write ${%s:-default}", name, name);
    if (pc_config_charge(config, strlen(value), error) < 0)
        return -EINVAL;
    pc_buffer_text(out, value);
    return 0;
}

int pc_ini_expand(struct pcollect_config *config, const char *text, struct pc_buffer *out,
                  struct pcollect_error *error)
{
    while (*text) {
        if (text[0] == '$' && text[1] == '$' && text[2] == '{') {
            pc_buffer_text(out, "${");
            text += 3;
        } else if (text[0] == '$' && text[1] == '{') {
            text += 2;
            if (expand_variable(config, &text, out, error) < 0)
                return -EINVAL;
        } else {
            pc_buffer_char(out, *text++);
        }
    }
    return pc_buffer_string(out) ? 0 : pc_no_memory(error);
}

void pc_ini_escape_variables(struct pc_buffer *out, const char *text)
{
    for (; *text; text++) {
        if (text[0] == '$' && text[1] == '{')
            pc_buffer_char(out, '$');
        pc_buffer_char(out, *text);
    }
}
