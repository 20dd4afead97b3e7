/*
 * Reads INI text: lines.c prepares each line, inih splits it, and the handler here stores the
 * parts.
 *
 * inih cuts long lines and section names, and takes a ";" within quotes for a comment. Only
 * process-wide variables could change that. So where inih would lose the end of a value or of a
 * section's name, that end is held back, and the handler appends it to what inih gives.
 */
#include "lib/config/ini.h"

#include "lib/base/ascii.h"
#include "lib/base/format.h"
#include "lib/config/lines.h"
#include "lib/config/syntax.h"
#include "lib/config/values.h"

#include <ini.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>

enum {
    INIH_LONGEST_SECTION = 49,
    INIH_LINE_RESERVE = 4 /* for a closing "]", and the "\r\n" and NUL that inih expects room for */
};

struct reader {
    struct pcollect_config *config;
    const char *path, *file; /* the file is what messages call the text */
    const char *base;        /* its directory, once a path has needed that */
    struct pc_ini_lines lines;
    const char *held_back; /* the end of the prepared line, which inih was not given */
    size_t held_back_length;
    bool header_pending; /* inih has read a header that the handler has not yet seen */
    struct pc_section *section;
    struct pc_buffer whole, expanded;
    int result;
    struct pcollect_error *error;
};

/* Could inih take it for the start of a comment, the end of a header or, in some locale, a space?
 */
static bool may_mislead_inih(char character)
{
    return character == ';' || character == '#' || character == ']' ||
           (unsigned char)character >= 0x80;
}

/* Copies as much of the text as inih will leave unchanged, and holds back the rest. Returns the end
 * of the copy. */
static char *hand_over(struct reader *reader, const char *text, size_t length, char *out,
                       size_t room)
{
    size_t safe = 0, most = length < room ? length : room;
    while (safe < most && !may_mislead_inih(text[safe]))
        safe++;
    safe = pc_trimmed_length(text, safe);
    reader->held_back = text + safe;
    reader->held_back_length = length - safe;
    return mempcpy(out, text, safe);
}

static int give_line(struct reader *reader, char *buffer, size_t room)
{
    const struct pc_buffer *line = &reader->lines.prepared;
    char *end = buffer;
    if (reader->lines.value_start > room)
        return pc_fail(reader->error, -EINVAL, "the key is longer than inih has room for");
    if (reader->lines.value_start) {
        end = hand_over(reader, line->data, line->length, end, room);
    } else {
        *end++ = '[';
        end = hand_over(reader, line->data + 1, line->length - 2, end,
                        room > INIH_LONGEST_SECTION ? INIH_LONGEST_SECTION : room - 1);
        *end++ = ']';
        reader->header_pending = true;
    }
    *end = '\0';
    return 0;
}

static char *read_for_inih(char *buffer, int size, void *context)
{
    struct reader *reader = context;
    if (reader->result < 0)
        return NULL;
    /* inih calls the handler only for entries, and a section may have none. So an entry without a
     * key follows each header. */
    if (reader->header_pending)
        return memcpy(buffer, "=", sizeof("="));
    int found = pc_ini_lines_next(&reader->lines, reader->section);
    reader->result =
        found > 0 ? give_line(reader, buffer, (size_t)size - INIH_LINE_RESERVE) : found;
    return found > 0 && reader->result == 0 ? buffer : NULL;
}

/* "FILE:LINE". Every line gets one, so it is made without printf, which is slow. */
static const char *origin_of_line(struct reader *reader)
{
    char number[PC_NUMBER_SIZE];
    size_t digits = (size_t)(pc_format_u64(number, reader->lines.number) - number);
    char *origin =
        PC_NEW(&reader->config->arena, char, strlen(reader->file) + sizeof(":") + digits);
    if (origin)
        memcpy(stpcpy(stpcpy(origin, reader->file), ":"), number, digits);
    return origin;
}

static int enter_section(struct reader *reader, char *header)
{
    enum pc_section_kind kind;
    const char *name;
    header[pc_trimmed_length(header, strlen(header))] = '\0';
    if (pc_parse_header(pc_skip_space(header), &kind, &name, reader->error) < 0 ||
        (pc_is_quote(name[0]) && pc_ini_unquote(header + (name - header), reader->error) < 0))
        return -EINVAL;
    const char *origin = origin_of_line(reader);
    int result = origin ? pc_config_section(reader->config, kind, name, origin, &reader->section,
                                            reader->error)
                        : pc_no_memory(reader->error);
    if (result != 0)
        return result;
    if (name[0] && reader->section->last_file == reader->file)
        return pc_fail(reader->error, -EINVAL, "[%s %.200s] is already on line %u",
                       pc_section_kind_name(kind), name, reader->section->last_line);
    reader->section->last_file = reader->file;
    reader->section->last_line = reader->lines.number;
    return 0;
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

static int store(struct reader *reader, const char *key, char *text)
{
    struct pc_value value = {.key = key,
                             .text = text,
                             .origin = origin_of_line(reader),
                             .file = reader->file,
                             .line = reader->lines.number};
    int result = value.origin ? pc_ini_unquote(text, reader->error) : pc_no_memory(reader->error);
    if (result == 0 && strstr(text, "${")) {
        reader->expanded.length = 0;
        result = pc_ini_expand(reader->config, text, &reader->expanded, reader->error);
        value.written = text;
        value.text = reader->expanded.data;
    }
    if (result == 0 && (reader->lines.key_flags & PC_KEY_PATHS) && reader->path) {
        result = reader->base ? 0 : find_base(reader);
        value.base = reader->base;
    }
    return result ?: pc_config_add(reader->config, reader->section, &value, reader->error);
}

static int handle_entry(void *context, const char *section, const char *key, const char *value)
{
    struct reader *reader = context;
    bool is_header = reader->header_pending;
    reader->header_pending = false;
    reader->whole.length = 0;
    pc_buffer_text(&reader->whole, is_header ? section : value);
    pc_buffer_append(&reader->whole, reader->held_back, reader->held_back_length);
    char *whole = pc_buffer_string(&reader->whole);
    if (!whole)
        reader->result = pc_no_memory(reader->error);
    else
        reader->result = is_header ? enter_section(reader, whole) : store(reader, key, whole);
    return reader->result == 0;
}

int pc_ini_parse(struct pcollect_config *config, const char *text, size_t length, const char *path,
                 struct pcollect_error *error)
{
    struct reader reader = {.config = config,
                            .path = path,
                            .file = pc_arena_strdup(&config->arena, path ? path : "config"),
                            .lines = {.next = text, .end = text + length, .error = error},
                            .error = error};
    if (!reader.file)
        return pc_no_memory(error);
    if (strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0)
        return pc_fail(error, -EINVAL, "%s:1: the file is saved as UTF-16; save it as UTF-8",
                       reader.file);
    if (pc_config_charge(config, length, error) < 0)
        return pc_blame(error, -EINVAL, reader.file);
    /* What inih is handed is always well formed, so by itself it fails only to allocate. */
    if (ini_parse_stream(read_for_inih, &reader, handle_entry, &reader) != 0 && reader.result == 0)
        reader.result = pc_no_memory(error);
    if (reader.result == -EINVAL)
        pc_fail_at(error, -EINVAL, "%s:%u", reader.file, reader.lines.number);
    pc_ini_lines_free(&reader.lines);
    pc_buffer_free(&reader.whole);
    pc_buffer_free(&reader.expanded);
    return reader.result;
}
