/* The config as INI text that reads back the same. */
#include "lib/base/ascii.h"
#include "lib/base/url.h"
#include "lib/config/syntax.h"
#include "lib/config/values.h"

/* Would each of the list's lines be read back as a continuation? */
static bool can_wrap(const char *text)
{
    for (const char *line = text; *line; line += strspn(line, "\n")) {
        size_t length = strcspn(line, "\n");
        if (!pc_ini_is_plain(line, length) ||
            (line != text && (line[0] == '[' || pc_ini_key_length(line))))
            return false;
        line += length;
    }
    return text[0] && text[strlen(text) - 1] != '\n';
}

static void write_wrapped(struct pc_buffer *out, const char *text, size_t indent)
{
    for (; *text; text++) {
        pc_buffer_char(out, *text);
        if (text[0] == '\n' && text[1] != '\n')
            pc_buffer_printf(out, "%*s", (int)indent, "");
    }
}

/* The printed config may be saved anywhere, so paths no longer depend on where this one was. Only
 * one that starts with a variable must stay as it is. `text` has its variables as written. */
static const char *with_absolute_paths(struct pc_arena *arena, const struct pc_value *value,
                                       const char *text, struct pc_buffer *list)
{
    struct pc_words paths;
    struct pc_buffer base = {0};
    int result = pc_split_words(arena, text, &paths, NULL);
    if (result < 0 || (value->written && strpbrk(text, "\"'")))
        return result == -ENOMEM ? NULL : text;
    pc_ini_escape_variables(&base, value->base);
    const char *directory = pc_buffer_string(&base) ? pc_arena_strdup(arena, base.data) : NULL;
    pc_buffer_free(&base);
    for (size_t i = 0; directory && i < paths.count; i++) {
        const char *path = paths.items[i], *variable = strrchr(path, '{');
        if (value->written && variable && !strchr(variable, '}')) /* a default that is a list */
            return text;
        if (strncmp(path, "${", 2) != 0 && !(path = pc_path_from(arena, directory, path)))
            return NULL;
        bool plain = !strpbrk(path, ",\n") && !pc_is_space(path[strlen(path) - 1]);
        const char *quote = plain ? "" : strchr(path, '\'') ? "\"" : "'";
        if (!plain && strchr(path, *quote)) /* it has both kinds of quote */
            return text;
        pc_buffer_printf(list, "%s%s%s%s", i ? ", " : "", quote, path, quote);
    }
    return directory ? pc_buffer_string(list) : NULL;
}

/* Outputs refuse secrets in the config, except in a URL's query. But a config can be printed before
 * any output has checked it, so passwords and tokens are hidden here too. */
static const char *without_credentials(struct pc_buffer *hidden, const char *output_key,
                                       const char *text)
{
    if (pc_find_word("password token bearer_token", output_key) >= 0)
        return PC_HIDDEN;
    const char *host = text + pc_word_length(text, "+-.");
    if (strncmp(host, "://", 3) == 0)
        host += 3;
    else if (pc_find_word("url proxy", output_key) >= 0)
        host = text;
    else
        return text;
    /* A password may hold a '/' or '?', but with no ':' before it an '@' comes after the host. */
    size_t stop = strcspn(host, ":/?");
    const char *at = host[stop] == ':' ? strrchr(host, '@') : memrchr(host, '@', stop);
    if (at) {
        /* After a port, the '@' may be within the query, and then the rest is a secret too. */
        bool in_query = memchr(host, '?', (size_t)(at - host));
        pc_buffer_printf(hidden, "%.*s" PC_HIDDEN, (int)(host - text), text);
        text = in_query ? "@" : at;
    }
    pc_url_hide_query(hidden, text);
    return pc_buffer_string(hidden);
}

static void write_value(struct pc_buffer *out, const struct pc_value *value, unsigned flags,
                        bool of_output)
{
    struct pc_arena arena = {0};
    struct pc_buffer paths = {0}, literal = {0}, hidden = {0};
    const char *text = value->written;
    if (!text) {
        pc_ini_escape_variables(&literal, value->text);
        text = pc_buffer_string(&literal);
    }
    if (text && value->base)
        text = with_absolute_paths(&arena, value, text, &paths);
    if (text && !(flags & PC_KEY_LIST))
        text = without_credentials(&hidden, of_output ? value->key : "", text);
    pc_buffer_printf(out, "%s = ", value->key);
    if (!text)
        out->failed = true;
    else if ((flags & PC_KEY_LIST) && can_wrap(text))
        write_wrapped(out, text, strlen(value->key) + strlen(" = "));
    else
        pc_ini_write(out, text);
    pc_buffer_char(out, '\n');
    pc_buffer_free(&paths);
    pc_buffer_free(&literal);
    pc_buffer_free(&hidden);
    pc_arena_free(&arena);
}

static void write_section(struct pc_buffer *out, const struct pc_section *section)
{
    pc_buffer_printf(out, "%s[%s", out->length ? "\n" : "", pc_section_kind_name(section->kind));
    if (section->name[0]) {
        pc_buffer_char(out, ' ');
        pc_ini_write(out, section->name);
    }
    pc_buffer_text(out, "]\n");
    for (const struct pc_value *first = section->values; first; first = first->next_key) {
        unsigned flags = pc_key_flags(section->kind, first->key, strlen(first->key));
        for (const struct pc_value *value = first; value; value = value->more)
            write_value(out, value, flags, section->kind == PC_SECTION_OUTPUT);
    }
}

int pcollect_config_print(const struct pcollect_config *config, char **text,
                          struct pcollect_error *error)
{
    struct pc_buffer out = {0};
    for (size_t kind = 0; config && kind < PC_SECTION_KINDS; kind++)
        for (size_t i = 0; i < config->sections[kind].all.count; i++)
            write_section(&out, config->sections[kind].all.items[i]);
    *text = pc_buffer_string(&out);
    if (*text)
        return 0;
    pc_buffer_free(&out);
    return pc_no_memory(error);
}
