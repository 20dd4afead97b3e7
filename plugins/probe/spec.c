#include "plugins/probe/spec.h"

#include "lib/base/number.h"
#include "plugins/probe/fields.h"

#include <sys/stat.h>

#define NUMBER_TYPES "s8 s16 s32 s64 u8 u16 u32 u64"

static bool exists_before(char *text, char *colon)
{
    struct stat status;
    *colon = '\0';
    bool exists = stat(text, &status) == 0 && !S_ISDIR(status.st_mode);
    *colon = ':';
    return exists;
}

/* Both a path and a C++ name can have colons, but the name's come in pairs. */
static char *end_of_file_name(char *text)
{
    char *first = NULL, *last = strrchr(text, ':');
    for (char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
        if (colon[1] == ':' || (colon > text && colon[-1] == ':'))
            continue;
        first = first ?: colon;
        if (colon != last && exists_before(text, colon))
            return colon;
        if (colon == last && (colon == first || exists_before(text, colon)))
            return colon;
    }
    return first;
}

/* FUNCTION, FUNCTION+OFFSET or 0xADDRESS. A C++ operator can have a '+' of its own. */
static int parse_place(const struct pcollect_host *host, char *text, struct pc_probe_spec *parsed)
{
    char *plus = strrchr(text, '+');
    bool address = pc_after(text, "0x");
    parsed->function = address ? NULL : text;
    parsed->has_offset = !address && plus && pc_parse_u64(plus + 1, &parsed->offset) == 0;
    if (parsed->has_offset)
        *plus = '\0';
    bool stray_plus =
        plus && !parsed->has_offset && !strstr(text, "operator") && !strchr(text, '<');
    if (!*text || stray_plus || (address && pc_parse_u64(text, &parsed->offset) < 0))
        return host->fail(host, -EINVAL, "a probe goes on FUNCTION, FUNCTION+OFFSET or 0xADDRESS");
    if (parsed->on_return && parsed->has_offset && parsed->offset && parsed->kind == PC_KPROBE)
        return host->fail(host, -EINVAL, "a return probe takes no offset");
    return 0;
}

static int parse_kernel_place(const struct pcollect_host *host, char *text,
                              struct pc_probe_spec *parsed)
{
    if (pc_is_glob(text))
        return host->fail(host, -EINVAL, "a probe goes on one function, so it takes no glob");
    /* The name becomes part of a line that tracefs reads. */
    if (text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$:+")])
        return host->fail(host, -EINVAL, "no kernel function has such a name");
    if (strchr(text, ':'))
        parsed->file = strsep(&text, ":");
    return parse_place(host, text, parsed);
}

static int parse_static_probe(const struct pcollect_host *host, char *text,
                              struct pc_probe_spec *parsed)
{
    char *last = strrchr(text, ':'),
         *colon = last ? memrchr(text, ':', (size_t)(last - text)) : NULL;
    if (!colon || colon == text || colon + 1 == last || !last[1])
        return host->fail(
            host, -EINVAL,
            "a static probe needs a file, a provider and a name, as in "
            "usdt:python3:python:gc__start; 'pcollect list usdt:FILE' shows a file's");
    *colon = '\0';
    parsed->file = text;
    parsed->function = colon + 1;
    return 0;
}

static int parse_file_place(const struct pcollect_host *host, char *text,
                            struct pc_probe_spec *parsed)
{
    char *colon = end_of_file_name(text);
    if (!colon || colon == text)
        return host->fail(host, -EINVAL,
                          "a uprobe needs a file and a function, as in uprobe:libc:malloc");
    *colon = '\0';
    parsed->file = text;
    return parse_place(host, colon + 1, parsed);
}

/* The kernel can read a string only from memory that it may page in, which a kprobe may not. */
static int parse_term(const struct pcollect_host *host, struct pc_arena *arena,
                      const struct pcollect_term *term, struct pc_probe_spec *parsed)
{
    const char *types = parsed->kind == PC_KPROBE ? NUMBER_TYPES : NUMBER_TYPES " string";
    size_t field = pc_field_named(term->name);
    if (field > PC_RETVAL)
        return host->fail(host, -EINVAL,
                          "unknown term '%s': a probe takes name, period, freq and the types of "
                          "its fields, as in arg0=s32",
                          term->name);
    if (!term->value || !pc_is_among(term->value, strlen(term->value), types, ' '))
        return host->fail(host, -EINVAL, "the type of %s is one of: %s", term->name, types);
    if (parsed->types[field])
        return host->fail(host, -EINVAL, "'%s' is given twice", term->name);
    return (parsed->types[field] = pc_arena_strdup(arena, term->value)) ? 0 : -ENOMEM;
}

int pc_probe_spec_parse(const struct pcollect_host *host, struct pc_arena *arena,
                        const struct pcollect_spec *spec, struct pc_probe_spec *parsed)
{
    char *text = pc_arena_strdup(arena, spec->name);
    if (!text)
        return -ENOMEM;
    const char *kind = strsep(&text, ":");
    *parsed = (struct pc_probe_spec){.kind = *kind == 'k'                ? PC_KPROBE
                                             : strcmp(kind, "usdt") == 0 ? PC_USDT
                                                                         : PC_UPROBE,
                                     .on_return = strstr(kind, "ret")};
    int result = parsed->kind == PC_KPROBE ? parse_kernel_place(host, text, parsed)
                 : parsed->kind == PC_USDT ? parse_static_probe(host, text, parsed)
                                           : parse_file_place(host, text, parsed);
    for (size_t i = 0; result == 0 && i < spec->term_count; i++)
        result = parse_term(host, arena, &spec->terms[i], parsed);
    return result;
}
