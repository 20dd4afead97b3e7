#include "lib/config/spec.h"

#include "lib/base/ascii.h"
#include "lib/base/error.h"
#include "lib/base/number.h"

/* After a ':', a '/' is usually part of a path or of a breakpoint's length. */
static bool opens_terms(const char *slash, bool after_colon)
{
    size_t word = pc_word_length(slash + 1, "-");
    return !after_colon || (word && slash[1 + word] == '=');
}

/* The names of C++, Rust and Go functions can hold spaces, and commas and braces within brackets.
 */
static bool names_a_function(const char *text)
{
    text += strncmp(text, "latency:", strlen("latency:")) == 0 ? strlen("latency:") : 0;
    return strncmp(text, "uprobe:", strlen("uprobe:")) == 0 ||
           strncmp(text, "uretprobe:", strlen("uretprobe:")) == 0;
}

/* How far it is to the bracket that closes the one at text[at], or 0. */
static size_t bracket_length(const char *text, size_t at)
{
    static const char brackets[] = "<>(){}[]";
    const char *open = strchr(brackets, text[at]);
    size_t before = at - (at && text[at - 1] == '<'), keyword = strlen("operator");
    if (!open || (open - brackets) % 2 ||
        (*open == '<' && before >= keyword &&
         memcmp(text + before - keyword, "operator", keyword) == 0))
        return 0;
    for (size_t length = 0, depth = 0;
         text[at + length] && text[at + length] != '\n' && length < PC_LONGEST_SPEC; length++) {
        char next = text[at + length];
        depth += next == open[0];
        if (next == open[1] && !(next == '>' && text[at + length - 1] == '-') && --depth == 0)
            return length;
    }
    return 0;
}

/* The length of the name: up to the '/' of a term list, or one of `stops`. */
static size_t name_length(const char *text, const char *stops)
{
    bool after_colon = false;
    size_t length = 0;
    for (bool function = names_a_function(text); text[length]; length++) {
        size_t bracketed = function ? bracket_length(text, length) : 0;
        if (!bracketed && !pc_is_word(text[length]) && strchr(stops, text[length]))
            break;
        length += bracketed;
        after_colon |= text[length] == ':';
        if (text[length] == '/' && opens_terms(text + length, after_colon))
            break;
    }
    return length;
}

/* The ',' or '/' after a term, or the end of the text. */
static const char *term_end(const char *term)
{
    const char *end = term + strcspn(term, "=,/");
    if (*end != '=')
        return end;
    end = pc_skip_space(end + 1);
    const char *quote = pc_is_quote(*end) ? strchr(end + 1, *end) : NULL;
    end = quote ? quote : end;
    return end + strcspn(end, ",/");
}

/* The '/' that closes the term list opened by `slash`, or the end of the text. */
static const char *terms_end(const char *slash, size_t *count)
{
    const char *end = slash;
    *count = 0;
    do {
        end = term_end(end + 1);
        ++*count;
    } while (*end == ',');
    return end;
}

size_t pc_spec_length(const char *text, const char *stops)
{
    size_t count;
    const char *end = text + name_length(text, stops);
    if (*end == '/') {
        end = terms_end(end, &count);
        end += strcspn(end, stops);
    }
    return (size_t)(end - text);
}

static char *copy_trimmed(struct pc_arena *arena, const char *start, const char *end)
{
    while (start < end && pc_is_space(*start))
        start++;
    return pc_arena_strndup(arena, start, pc_trimmed_length(start, (size_t)(end - start)));
}

static int parse_term(struct pc_arena *arena, const char *start, const char *end,
                      struct pcollect_term *term, struct pcollect_error *error)
{
    const char *equals = memchr(start, '=', (size_t)(end - start));
    char *value = equals ? copy_trimmed(arena, equals + 1, end) : NULL;
    term->name = copy_trimmed(arena, start, equals ? equals : end);
    if (!term->name || (equals && !value))
        return pc_no_memory(error);
    if (!term->name[0])
        return pc_fail(error, -EINVAL, "a term has no name");
    if (strpbrk(term->name, " \t\n"))
        return pc_fail(error, -EINVAL, "a comma is missing in '%s'", term->name);
    if (value && pc_is_quote(value[0])) {
        char *quote = strchr(value + 1, value[0]);
        if (!quote || quote[1])
            return pc_fail(error, -EINVAL, "the value of '%s' must end with its closing quote",
                           term->name);
        *quote = '\0';
        value++;
    }
    if (value && !value[0])
        return pc_fail(error, -EINVAL, "'%s=' has no value", term->name);
    term->value = value;
    return 0;
}

/* The terms that the core applies itself, in the order of `common_terms`. */
enum common_term { NAME, PERIOD, FREQ, PERCORE, CALL_GRAPH, STACK_SIZE, COMMON_TERMS };

static const char common_terms[COMMON_TERMS][12] = {"name",    "period",     "freq",
                                                    "percore", "call-graph", "stack-size"};

static int take_number(const struct pcollect_term *term, uint64_t most, uint64_t *number,
                       struct pcollect_error *error)
{
    if (pc_parse_u64(term->value, number) == 0 && *number > 0 && *number <= most)
        return 0;
    return pc_fail(error, -EINVAL, "%s must be a whole number from 1 to %s, not '%s'", term->name,
                   most == PC_LARGEST_STACK ? "65528" : "2^63-1", term->value);
}

static int take_call_graph(const char *value, struct pc_parsed_spec *parsed,
                           struct pcollect_error *error)
{
    parsed->has_call_graph = true;
    parsed->call_graph = strcmp(value, "fp") == 0      ? PC_STACK_FP
                         : strcmp(value, "dwarf") == 0 ? PC_STACK_DWARF
                                                       : PC_STACK_NONE;
    if (parsed->call_graph != PC_STACK_NONE || strcmp(value, "no") == 0 ||
        strcmp(value, "none") == 0)
        return 0;
    return pc_fail(error, -EINVAL, "call-graph is fp, dwarf or no, not '%s'", value);
}

static int take_common_term(enum common_term which, const struct pcollect_term *term,
                            struct pc_parsed_spec *parsed, struct pcollect_error *error)
{
    if (!term->value && which != PERCORE)
        return pc_fail(error, -EINVAL, "'%s' needs a value", term->name);
    switch (which) {
    case PERIOD:
        return take_number(term, INT64_MAX, &parsed->period, error);
    case FREQ:
        return take_number(term, INT64_MAX, &parsed->frequency, error);
    case STACK_SIZE:
        return take_number(term, PC_LARGEST_STACK, &parsed->stack_size, error);
    case CALL_GRAPH:
        return take_call_graph(term->value, parsed, error);
    case PERCORE:
        parsed->per_core = !term->value || strcmp(term->value, "1") == 0;
        return parsed->per_core || strcmp(term->value, "0") == 0
                   ? 0
                   : pc_fail(error, -EINVAL, "percore is 0 or 1, not '%s'", term->value);
    default:
        parsed->label = term->value;
        return 0;
    }
}

/* Returns 1 if the term is a common one. `seen` has a bit for each of those so far. */
static int take_if_common(const struct pcollect_term *term, unsigned *seen,
                          struct pc_parsed_spec *parsed, struct pcollect_error *error)
{
    enum common_term which = NAME;
    while (which < COMMON_TERMS && strcmp(term->name, common_terms[which]) != 0)
        which++;
    if (which == COMMON_TERMS)
        return 0;
    if (*seen >> which & 1)
        return pc_fail(error, -EINVAL, "'%s' is given twice", term->name);
    *seen |= 1u << which;
    int result = take_common_term(which, term, parsed, error);
    if (result == 0 && parsed->period && parsed->frequency)
        return pc_fail(error, -EINVAL, "give period or freq, not both");
    return result ?: 1;
}

static int parse_terms(struct pc_arena *arena, const char *slash, struct pc_parsed_spec *parsed,
                       struct pcollect_error *error)
{
    size_t count;
    unsigned seen = 0;
    const char *close = terms_end(slash, &count);
    if (!*close)
        return pc_fail(error, -EINVAL, "the terms have no closing '/'");
    struct pcollect_term *terms = PC_NEW(arena, struct pcollect_term, count);
    parsed->modifier_text = pc_arena_strdup(arena, close + 1);
    if (!terms || !parsed->modifier_text)
        return pc_no_memory(error);
    parsed->spec.has_terms = true;
    parsed->spec.terms = terms;
    for (const char *end = pc_skip_space(slash + 1) == close ? close : slash; end != close;) {
        struct pcollect_term *term = &terms[parsed->spec.term_count];
        const char *start = end + 1;
        end = term_end(start);
        int common = parse_term(arena, start, end, term, error)
                         ?: take_if_common(term, &seen, parsed, error);
        if (common < 0)
            return common;
        parsed->spec.term_count += !common;
    }
    if (parsed->stack_size && parsed->call_graph != PC_STACK_DWARF)
        return pc_fail(error, -EINVAL, "stack-size needs call-graph=dwarf beside it");
    if (close[1] == ':')
        return pc_fail(error, -EINVAL, "modifiers follow the closing '/' with no ':'");
    return close[1] ? pc_modifiers_parse(close + 1, strlen(close + 1), &parsed->modifiers, error)
                    : 0;
}

static int take_modifiers(struct pc_arena *arena, struct pc_parsed_spec *parsed,
                          struct pcollect_error *error)
{
    const char *name = parsed->spec.name;
    size_t length = strlen(name), kept = pc_modifiers_split(name, length, &parsed->modifiers);
    if (name[length - 1] == ':')
        return pc_fail(error, -EINVAL, "nothing follows the ':'");
    if (kept == length)
        return 0;
    parsed->modifier_text = name + kept + 1;
    parsed->whole_name = name;
    parsed->spec.name = pc_arena_strndup(arena, name, kept);
    return parsed->spec.name ? 0 : pc_no_memory(error);
}

static int parse(struct pc_arena *arena, const char *text, struct pc_parsed_spec *parsed,
                 struct pcollect_error *error)
{
    if (strnlen(text, PC_LONGEST_SPEC + 1) > PC_LONGEST_SPEC)
        return pc_fail(error, -EINVAL, "it is longer than the limit of %d bytes", PC_LONGEST_SPEC);
    size_t length = name_length(text, ",{}");
    if (text[length] && text[length] != '/')
        return pc_fail(error, -EINVAL, "one event is expected here, with no '%c'", text[length]);
    if (length == 0 || text[0] == ':')
        return pc_fail(error, -EINVAL, "the name is missing");
    parsed->spec.name = pc_arena_strndup(arena, text, length);
    if (!parsed->spec.name)
        return pc_no_memory(error);
    /* Only a path or a function's name can hold white space. */
    if (!names_a_function(text) &&
        strcspn(parsed->spec.name, " \t\n") < strcspn(parsed->spec.name, "/"))
        return pc_fail(error, -EINVAL, "it has a space in it; separate events with commas");
    return text[length] ? parse_terms(arena, text + length, parsed, error)
                        : take_modifiers(arena, parsed, error);
}

int pc_spec_parse(struct pc_arena *arena, const char *text, struct pc_parsed_spec *parsed,
                  struct pcollect_error *error)
{
    *parsed = (struct pc_parsed_spec){.spec.size = sizeof(parsed->spec), .modifier_text = ""};
    int result = parse(arena, text, parsed, error);
    return result == -EINVAL ? pc_fail_at(error, result, "bad event '%.200s'", text) : result;
}
