/*
 * Reads INI text through inih.
 *
 * inih cuts long lines and section names, takes an indented key for a continuation, and can be
 * adjusted only through process-wide variables. So the reader below hands it just the "key =" of
 * each entry, and keeps the section and the whole value for the handler.
 */
#include "lib/config/ini.h"

#include "lib/base/ascii.h"
#include "lib/config/syntax.h"
#include "lib/config/values.h"

#include <ini.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

struct reader {
    struct pcollect_config *config;
    const char *path, *file; /* the file is what messages call the text */
    const char *base;        /* its directory, once a path has needed that */
    const char *next, *end;
    struct pc_buffer clean;
    const char *line; /* the current one, within `clean` and without its indent; NULL at the end */
    bool indented;
    unsigned number;
    struct pc_section *section;
    struct pc_buffer value, expanded;
    unsigned value_number, key_flags; /* of the entry that was last handed to inih */
    unsigned faulty_number;
    int result;
    struct pcollect_error *error;
};

static const char byte_order_mark[] = "\xef\xbb\xbf";

/* Moves to the next line that has more than a comment. */
static int advance(struct reader *reader)
{
    for (reader->line = NULL; !reader->line && reader->next < reader->end;) {
        const char *start = reader->next;
        /* On any line, because files get concatenated. */
        if (strncmp(start, byte_order_mark, strlen(byte_order_mark)) == 0)
            start += strlen(byte_order_mark);
        const char *end = start + strcspn(start, "\r\n");
        reader->faulty_number = ++reader->number;
        if (!*end && end < reader->end)
            return pc_fail(reader->error, -EINVAL,
                           "a NUL byte: this is not a text file, or is saved as UTF-16; save it "
                           "as UTF-8");
        reader->next = !*end ? end : end + 1 + (end[0] == '\r' && end[1] == '\n');
        int result = pc_ini_clean_line(start, (size_t)(end - start), &reader->clean, reader->error);
        if (result < 0)
            return result;
        if (reader->clean.length)
            reader->line = pc_skip_space(reader->clean.data);
    }
    reader->indented = reader->line != reader->clean.data;
    return 0;
}

static const char *origin_of(struct reader *reader, unsigned number)
{
    return pc_arena_printf(&reader->config->arena, "%s:%u", reader->file, number);
}

static int enter_section(struct reader *reader, enum pc_section_kind kind, const char *name)
{
    const char *origin = origin_of(reader, reader->number);
    int result = origin ? pc_config_section(reader->config, kind, name, origin, &reader->section,
                                            reader->error)
                        : pc_no_memory(reader->error);
    if (result != 0)
        return result;
    if (name[0] && reader->section->last_file == reader->file)
        return pc_fail(reader->error, -EINVAL, "[%s %.200s] is already on line %u",
                       pc_section_kind_name(kind), name, reader->section->last_line);
    reader->section->last_file = reader->file;
    reader->section->last_line = reader->number;
    reader->key_flags = 0;
    return 0;
}

static int read_header(struct reader *reader)
{
    char *text = reader->clean.data, *close = strrchr(text, ']');
    enum pc_section_kind kind;
    const char *name;
    if (!close)
        return pc_fail(reader->error, -EINVAL, "the section's closing ']' is missing");
    if (close[1] && close[1] != ';' && close[1] != '#')
        return pc_fail(reader->error, -EINVAL, "'%.40s' must not follow the section's ']'",
                       pc_skip_space(close + 1));
    text[pc_trimmed_length(text, (size_t)(close - text))] = '\0';
    if (pc_parse_header(pc_skip_space(reader->line + 1), &kind, &name, reader->error) < 0 ||
        (pc_is_quote(name[0]) && pc_ini_unquote(text + (name - text), reader->error) < 0))
        return -EINVAL;
    return enter_section(reader, kind, name);
}

/* Is the line the rest of a term list, such as "umask=1/" after "cpu/event=2,"? */
static bool continues_terms(const struct reader *reader, size_t key_length)
{
    return (reader->key_flags & PC_KEY_SPECS) && reader->line[key_length] == '=' &&
           strpbrk(reader->line, ",/") &&
           !pc_key_flags(reader->section->kind, reader->line, key_length);
}

static bool ends_with(const struct pc_buffer *text, char last)
{
    return text->length && text->data[text->length - 1] == last;
}

static int refuse_backslash(struct reader *reader)
{
    if ((reader->key_flags & PC_KEY_WRAPS) && ends_with(&reader->value, '\\'))
        return pc_fail(reader->error, -EINVAL,
                       "a backslash does not continue a line; just indent the next one");
    return 0;
}

static bool continues_value(const struct reader *reader)
{
    const struct pc_buffer *value = &reader->value;
    if (!reader->line || reader->line[0] == '[')
        return false;
    bool after_comma = ends_with(value, ',');
    size_t key_length = pc_ini_key_length(reader->line);
    if (key_length)
        return after_comma && continues_terms(reader, key_length);
    if (reader->key_flags & PC_KEY_WRAPS)
        return reader->indented || after_comma;
    return reader->indented && !value->length;
}

/* Joins the value's lines, and leaves the reader on the line after them. */
static int read_value(struct reader *reader, const char *first)
{
    struct pc_buffer *value = &reader->value;
    unsigned joined = reader->value_number = reader->number;
    int result;
    value->length = 0;
    pc_buffer_text(value, first);
    while ((result = refuse_backslash(reader) ?: advance(reader)) == 0 && continues_value(reader)) {
        if (!value->length)
            joined = reader->value_number = reader->number;
        else if (!(reader->key_flags & PC_KEY_LIST))
            pc_buffer_char(value, ' ');
        for (; (reader->key_flags & PC_KEY_LIST) && joined < reader->number; joined++)
            pc_buffer_char(value, '\n');
        pc_buffer_text(value, reader->line);
    }
    /* A list knows what to do with a comma at its end; no other value is meant to have one. */
    if (ends_with(value, ',') && !(reader->key_flags & PC_KEY_LIST))
        value->length = pc_trimmed_length(value->data, value->length - 1);
    return result ?: pc_buffer_string(value) ? 0 : pc_no_memory(reader->error);
}

static int not_an_entry(struct reader *reader)
{
    const char *advice = "";
    if (strstr(reader->line, "\xef\xbc\x9d"))
        advice = "; it has a full-width equals sign";
    else if (strncmp(reader->line, "//", 2) == 0)
        advice = "; a comment starts with ; or #";
    else if (strchr(reader->line, '='))
        advice = "; a key has only letters, digits and _, and one '=' after it";
    else if (reader->key_flags & PC_KEY_WRAPS)
        advice = "; to continue the line above, indent it";
    return pc_fail(reader->error, -EINVAL, "'%.60s' is neither 'key = value' nor a [section]%s",
                   reader->line, advice);
}

/* Where a line cannot be a continuation, "key:value" is an entry too. */
static size_t entry_key_length(const struct reader *reader)
{
    size_t word = pc_word_length(reader->line, "-.");
    if (*pc_skip_space(reader->line + word) == ':' && reader->section &&
        (!(reader->key_flags & PC_KEY_SPECS) ||
         pc_key_flags(reader->section->kind, reader->line, word)))
        return word;
    return pc_ini_key_length(reader->line);
}

static int read_entry(struct reader *reader, char *buffer, int size)
{
    size_t length = entry_key_length(reader);
    if (!length)
        return not_an_entry(reader);
    if (length > PC_LONGEST_KEY ||
        snprintf(buffer, (size_t)size, "%.*s=", (int)length, reader->line) >= size)
        return pc_fail(reader->error, -EINVAL, "the key is longer than the limit of %d bytes",
                       PC_LONGEST_KEY);
    if (!reader->section)
        return pc_fail(reader->error, -EINVAL,
                       "'%.*s' comes before any section, such as [collect] or [group NAME]",
                       (int)length, reader->line);
    reader->key_flags = pc_key_flags(reader->section->kind, reader->line, length);
    return read_value(reader, pc_skip_space(pc_skip_space(reader->line + length) + 1));
}

static char *read_for_inih(char *buffer, int size, void *context)
{
    struct reader *reader = context;
    while (reader->result == 0 && reader->line) {
        reader->faulty_number = reader->number;
        if (reader->line[0] != '[') {
            reader->result = read_entry(reader, buffer, size);
            return reader->result == 0 ? buffer : NULL;
        }
        reader->result = read_header(reader) ?: advance(reader);
    }
    return NULL;
}

int pc_fail_unreadable(struct pcollect_error *error, int code, const char *what)
{
    if (code == -ENOMEM)
        return pc_no_memory(error);
    pc_fail_system(error, code, "cannot read %s", what);
    if (code == -EIO || code == -EMFILE || code == -ENFILE) /* no fault of the config */
        return code;
    if (error)
        error->code = -EINVAL;
    return -EINVAL;
}

static int find_base(struct reader *reader)
{
    char resolved[PATH_MAX], *path = pc_arena_strdup(&reader->config->arena, reader->path);
    if (!path)
        return pc_no_memory(reader->error);
    if (!realpath(dirname(path), resolved))
        return pc_fail_unreadable(reader->error, -errno, "the directory of this file");
    reader->base = pc_arena_strdup(&reader->config->arena, resolved);
    return reader->base ? 0 : pc_no_memory(reader->error);
}

static int store(struct reader *reader, const char *key)
{
    struct pc_value value = {.key = key,
                             .text = reader->value.data,
                             .origin = origin_of(reader, reader->value_number),
                             .file = reader->file,
                             .line = reader->value_number};
    reader->faulty_number = reader->value_number;
    int result = value.origin ? pc_ini_unquote(reader->value.data, reader->error)
                              : pc_no_memory(reader->error);
    if (result == 0 && strstr(value.text, "${")) {
        reader->expanded.length = 0;
        result = pc_ini_expand(reader->config, value.text, &reader->expanded, reader->error);
        value.written = value.text;
        value.text = reader->expanded.data;
    }
    if (result == 0 && (reader->key_flags & PC_KEY_PATHS) && reader->path) {
        result = reader->base ? 0 : find_base(reader);
        value.base = reader->base;
    }
    return result ?: pc_config_add(reader->config, reader->section, &value, reader->error);
}

static int handle_entry(void *context, const char *section, const char *key, const char *value)
{
    struct reader *reader = context;
    (void)section;
    (void)value;
    reader->result = store(reader, key);
    return reader->result == 0;
}

int pc_ini_parse(struct pcollect_config *config, const char *text, size_t length, const char *path,
                 struct pcollect_error *error)
{
    struct reader reader = {.config = config,
                            .path = path,
                            .file = pc_arena_strdup(&config->arena, path ? path : "config"),
                            .next = text,
                            .end = text + length,
                            .error = error};
    if (!reader.file)
        return pc_no_memory(error);
    if (strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0)
        return pc_fail(error, -EINVAL, "%s:1: the file is saved as UTF-16; save it as UTF-8",
                       reader.file);
    if (pc_config_charge(config, length, error) < 0)
        return pc_blame(error, -EINVAL, reader.file);
    reader.result = advance(&reader);
    /* What inih is handed is always well formed, so by itself it fails only to allocate. */
    if (ini_parse_stream(read_for_inih, &reader, handle_entry, &reader) != 0 && reader.result == 0)
        reader.result = pc_no_memory(error);
    pc_buffer_free(&reader.clean);
    pc_buffer_free(&reader.value);
    pc_buffer_free(&reader.expanded);
    if (reader.result == -EINVAL)
        pc_fail_at(error, -EINVAL, "%s:%u", reader.file, reader.faulty_number);
    return reader.result;
}
