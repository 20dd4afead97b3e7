#include "plugins/shared/filter.h"

#include "lib/base/ascii.h"
#include "plugins/shared/tracefs.h"

enum { DEEPEST_NESTING = 64 };

struct parser {
    const struct pcollect_host *host;
    struct pc_arena *arena;
    struct pc_filter *filter;
    const char *at;
    int depth;
};

static int expected(const struct parser *parser, const char *what)
{
    const struct pcollect_host *host = parser->host;
    if (!*parser->at)
        return host->fail(host, -EINVAL, "the filter ends where it needs %s", what);
    return host->fail(host, -EINVAL, "the filter needs %s at '%.40s'", what, parser->at);
}

static void advance(struct parser *parser, size_t length)
{
    parser->at = pc_skip_space(parser->at + length);
}

static bool take(struct parser *parser, const char *token)
{
    if (!pc_after(parser->at, token))
        return false;
    advance(parser, strlen(token));
    return true;
}

static const char *take_one(struct parser *parser, const char *const *tokens)
{
    while (*tokens && !take(parser, *tokens))
        tokens++;
    return *tokens;
}

static int add_step(struct parser *parser, struct pc_filter_step step)
{
    parser->filter->steps[parser->filter->count++] = step;
    return 0;
}

static int parse_value(struct parser *parser, struct pc_comparison *comparison)
{
    const char *start = parser->at, *end;
    if (pc_is_quote(*start)) {
        comparison->quote = *start++;
        if (!(end = strchr(start, comparison->quote)))
            return expected(parser, "a closing quote for the text");
    } else {
        end = start + pc_trimmed_length(start, strcspn(start, "()&|"));
        if (end == start || *start == '=')
            return expected(parser, "a value");
    }
    comparison->value = pc_arena_strndup(parser->arena, start, (size_t)(end - start));
    parser->at = end + (comparison->quote != 0);
    comparison->end = (size_t)(parser->at - parser->filter->text);
    advance(parser, 0);
    return comparison->value ? 0 : -ENOMEM;
}

static int parse_comparison(struct parser *parser)
{
    static const char *const suffixes[] = {".ustring", ".function", NULL};
    static const char *const relations[] = {"==", "!=", "<=", ">=", "<", ">", "~", "&", NULL};
    struct pc_comparison comparison = {.start = (size_t)(parser->at - parser->filter->text)};
    size_t length = pc_word_length(parser->at, "");
    if (!length)
        return expected(parser, "the name of a field");
    if (pc_after(parser->at, "args->") || pc_after(parser->at, "args."))
        return expected(parser, "the name of a field, without args->");
    if (!(comparison.field = pc_arena_strndup(parser->arena, parser->at, length)))
        return -ENOMEM;
    advance(parser, length);
    comparison.suffix = take_one(parser, suffixes) ?: "";
    if (pc_after(parser->at, "&&") || !(comparison.relation = take_one(parser, relations)))
        return expected(parser, "one of == != < <= > >= & ~");
    return parse_value(parser, &comparison)
               ?: add_step(parser, (struct pc_filter_step){PC_FILTER_COMPARE, comparison});
}

static int parse_chain(struct parser *parser, enum pc_filter_step_kind kind);

static int parse_operand(struct parser *parser)
{
    if (++parser->depth > DEEPEST_NESTING)
        return parser->host->fail(parser->host, -EINVAL, "the filter is nested more than %d deep",
                                  DEEPEST_NESTING);
    int result;
    if (take(parser, "!"))
        result = parse_operand(parser)
                     ?: add_step(parser, (struct pc_filter_step){.kind = PC_FILTER_NOT});
    else if (take(parser, "("))
        result = parse_chain(parser, PC_FILTER_OR)
                     ?: take(parser, ")") ? 0
                                          : expected(parser, "&&, || or )");
    else
        result = parse_comparison(parser);
    parser->depth--;
    return result;
}

static int parse_link(struct parser *parser, enum pc_filter_step_kind kind)
{
    return kind == PC_FILTER_OR ? parse_chain(parser, PC_FILTER_AND) : parse_operand(parser);
}

static int parse_chain(struct parser *parser, enum pc_filter_step_kind kind)
{
    int result = parse_link(parser, kind);
    while (result == 0 && take(parser, kind == PC_FILTER_OR ? "||" : "&&"))
        result =
            parse_link(parser, kind) ?: add_step(parser, (struct pc_filter_step){.kind = kind});
    return result;
}

int pc_filter_parse(const struct pcollect_host *host, struct pc_arena *arena, const char *text,
                    struct pc_filter *filter)
{
    size_t length = strlen(text);
    if (length > PC_LONGEST_FILTER)
        return host->fail(host, -EINVAL, "the filter has %zu characters, and the kernel takes %d",
                          length, PC_LONGEST_FILTER);
    /* Each step takes at least one character. */
    *filter = (struct pc_filter){text, PC_NEW(arena, struct pc_filter_step, length + 1), 0};
    if (!filter->steps)
        return -ENOMEM;
    struct parser parser = {host, arena, filter, text, 0};
    advance(&parser, 0);
    int result = parse_chain(&parser, PC_FILTER_OR);
    return result == 0 && *parser.at ? expected(&parser, "&& or ||") : result;
}

bool pc_filter_is_negated(const struct pc_filter *filter, size_t step)
{
    bool negated = false;
    size_t later_operands = 0; /* that no operator has joined to ours yet */
    while (++step < filter->count) {
        enum pc_filter_step_kind kind = filter->steps[step].kind;
        if (kind == PC_FILTER_COMPARE)
            later_operands++;
        else if (kind == PC_FILTER_NOT)
            negated ^= later_operands == 0;
        else if (later_operands)
            later_operands--;
    }
    return negated;
}
