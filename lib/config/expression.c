/* The parser of expressions. */
#include "lib/config/expression.h"

#include "lib/base/ascii.h"
#include "lib/base/error.h"
#include "lib/base/number.h"
#include "lib/base/suggest.h"
#include "lib/config/steps.h"

#include <math.h>
#include <stdlib.h>

enum { DEEPEST_NESTING = 64, LONGEST_EXPRESSION = 1 << 20 };

struct compiler {
    const char *cursor;
    const struct pc_vocabulary *vocabulary;
    PC_VECTOR(struct pc_step) steps;
    unsigned depth;
    struct pcollect_error *error;
};

static int emit(struct compiler *compiler, struct pc_step step)
{
    return PC_PUSH(&compiler->steps, step) < 0 ? pc_no_memory(compiler->error) : 0;
}

/* An operation on the last two values, which is done now if both are numbers. */
static int emit_operation(struct compiler *compiler, enum pc_operation operation)
{
    struct pc_step *right = &compiler->steps.items[compiler->steps.count - 1], *left = right - 1;
    if (left->operation != PC_OP_NUMBER || right->operation != PC_OP_NUMBER)
        return emit(compiler, (struct pc_step){.operation = operation});
    left->number = pc_steps_combine(operation, left->number, right->number);
    compiler->steps.count--;
    return 0;
}

/* The steps of A, CONDITION and B start at these places. */
static int emit_choice(struct compiler *compiler, size_t a, size_t condition, size_t b)
{
    struct pc_step *steps = compiler->steps.items;
    if (b != condition + 1 || steps[condition].operation != PC_OP_NUMBER ||
        isnan(steps[condition].number))
        return emit(compiler, (struct pc_step){.operation = PC_OP_CHOOSE});
    if (steps[condition].number != 0) {
        compiler->steps.count = condition;
    } else {
        memmove(steps + a, steps + b, (compiler->steps.count - b) * sizeof(*steps));
        compiler->steps.count -= b - a;
    }
    return 0;
}

static bool take_word(struct compiler *compiler, const char *word)
{
    const char *text = compiler->cursor = pc_skip_space(compiler->cursor);
    size_t length = pc_word_length(text, "");
    if (!pc_spells(text, length, word))
        return false;
    compiler->cursor += length;
    return true;
}

static bool take(struct compiler *compiler, char wanted)
{
    compiler->cursor = pc_skip_space(compiler->cursor);
    if (*compiler->cursor != wanted)
        return false;
    compiler->cursor++;
    return true;
}

static int expected(struct compiler *compiler, const char *what)
{
    if (!*compiler->cursor)
        return pc_fail(compiler->error, -EINVAL, "%s is missing at the end", what);
    /* A word processor may have put in a dash or a times sign that is not ASCII. */
    bool foreign = (unsigned char)*compiler->cursor > 127;
    return pc_fail(compiler->error, -EINVAL, "%s is expected at '%.40s'%s", what, compiler->cursor,
                   foreign ? ", whose first character is not ASCII" : "");
}

static int unknown_name(struct compiler *compiler, enum pc_name_use use, const char *start,
                        size_t length)
{
    char typed[2 * PC_LONGEST_SUGGESTION] = "";
    struct pc_suggestion suggestion = {.typed = typed};
    memcpy(typed, start, length < sizeof(typed) ? length : sizeof(typed) - 1);
    if (use == PC_NAME_CONSTANT)
        return pc_fail(compiler->error, -EINVAL, "there is no constant #%s here", typed);
    pc_suggest(&suggestion, "seconds");
    for (size_t i = 0; i < compiler->vocabulary->count; i++)
        pc_suggest(&suggestion, compiler->vocabulary->names[i]);
    return pc_fail(compiler->error, -EINVAL, "the group has no event '%s'%s", typed,
                   pc_suggestion_hint(&suggestion));
}

/* 1 if the vocabulary's look_up gave the name a meaning, which has been emitted. */
static int emit_meaning(struct compiler *compiler, enum pc_name_use use, const char *start,
                        size_t length)
{
    const struct pc_vocabulary *vocabulary = compiler->vocabulary;
    struct pc_expression meaning;
    char *name = strndup(start, length);
    if (!name)
        return pc_no_memory(compiler->error);
    int result = vocabulary->look_up(vocabulary->context, use, name, &meaning, compiler->error);
    free(name);
    for (size_t i = 0; result > 0 && i < meaning.step_count; i++)
        result = emit(compiler, meaning.steps[i]) ?: 1;
    return result;
}

static int emit_name(struct compiler *compiler, enum pc_name_use use, const char *start,
                     size_t length)
{
    const struct pc_vocabulary *vocabulary = compiler->vocabulary;
    int result = vocabulary->look_up ? emit_meaning(compiler, use, start, length) : 0;
    if (result != 0)
        return result < 0 ? result : 0;
    const char *const *name = pc_map_get(&vocabulary->places, start, length);
    if (!name || use != PC_NAME_PLAIN)
        return unknown_name(compiler, use, start, length);
    return emit(compiler,
                (struct pc_step){PC_OP_OPERAND, (uint32_t)(name - vocabulary->names), .number = 1});
}

static bool ends_operand(char next)
{
    return !next || pc_is_space(next) || strchr("+-*/(),<>=!", next);
}

/* A name such as cache-misses has an operator in it. So this takes the longest known name that is
 * followed by something that may follow an operand. */
static size_t known_name_length(const struct pc_vocabulary *vocabulary, const char *text)
{
    size_t length = strnlen(text, vocabulary->longest);
    while (length > 0 &&
           !(vocabulary->has_length[length % PC_COUNT(vocabulary->has_length)] &&
             ends_operand(text[length]) && pc_map_get(&vocabulary->places, text, length)))
        length--;
    return length;
}

/* A hyphen inside a name that is not known belongs to it, so that a misspelling is named whole. */
static int parse_name(struct compiler *compiler, enum pc_name_use use)
{
    const char *text = compiler->cursor = pc_skip_space(compiler->cursor);
    if (pc_is_quote(*text)) {
        const char *end = strchr(text + 1, *text);
        if (!end)
            return pc_fail(compiler->error, -EINVAL, "the closing %c is missing", *text);
        compiler->cursor = end + 1;
        return emit_name(compiler, use, text + 1, (size_t)(end - text - 1));
    }
    size_t length = known_name_length(compiler->vocabulary, text);
    if (!length && !pc_word_length(text, ""))
        return expected(compiler, "an event, a number or a '('");
    length = length ?: pc_word_length(text, "-:.");
    compiler->cursor += length;
    return emit_name(compiler, use, text, length);
}

/* No minutes, since "5m" may well mean millions. */
double pc_time_unit(const char *text, const char **end)
{
    static const struct {
        char name[4];
        float ns;
    } units[] = {{"ns", 1}, {"us", 1e3F}, {"\xc2\xb5s", 1e3F}, {"ms", 1e6F}, {"s", 1e9F}};
    text = pc_skip_space(text);
    for (size_t i = 0; i < PC_COUNT(units); i++) {
        size_t length = strlen(units[i].name);
        if (strncmp(text, units[i].name, length) == 0 && ends_operand(text[length])) {
            *end = text + length;
            return units[i].ns;
        }
    }
    return 0;
}

static int parse_number(struct compiler *compiler)
{
    struct pc_step step = {.operation = PC_OP_NUMBER};
    const char *end;
    int result = pc_parse_double(compiler->cursor, &step.number, &end);
    if (result == -ENOMEM)
        return pc_no_memory(compiler->error);
    if (result >= 0)
        step.number *= pc_time_unit(end, &end) ?: 1;
    if (result < 0 || !ends_operand(*end))
        return expected(compiler, "a number such as 1000, 1e9 or 50ms");
    compiler->cursor = end;
    return emit(compiler, step);
}

static int parse_choice(struct compiler *compiler);

static int parse_nested(struct compiler *compiler)
{
    if (++compiler->depth > DEEPEST_NESTING)
        return pc_fail(compiler->error, -EINVAL,
                       "parentheses and conditions nest deeper than the limit of %d",
                       DEEPEST_NESTING);
    int result = parse_choice(compiler);
    compiler->depth--;
    return result;
}

static int close_parenthesis(struct compiler *compiler)
{
    return take(compiler, ')') ? 0 : expected(compiler, "a ')'");
}

static int parse_arguments(struct compiler *compiler, const char *function,
                           enum pc_operation operation)
{
    bool takes_more = operation != PC_OP_DIVIDE_OR_ZERO;
    int result = parse_nested(compiler);
    if (result == 0 && !take(compiler, ','))
        return pc_fail(compiler->error, -EINVAL, "%s needs two%s arguments", function,
                       takes_more ? " or more" : "");
    for (bool more = true; result == 0 && more; more = takes_more && take(compiler, ','))
        result = parse_nested(compiler) ?: emit_operation(compiler, operation);
    return result;
}

static int parse_call(struct compiler *compiler, const char *name, size_t length)
{
    static const struct {
        char name[14];
        uint8_t operation, use;
    } functions[] = {
        {"min", .operation = PC_OP_MIN},
        {"max", .operation = PC_OP_MAX},
        {"d_ratio", .operation = PC_OP_DIVIDE_OR_ZERO},
        {"has_event", .use = PC_NAME_HAS_EVENT},
        {"source_count", .use = PC_NAME_SOURCE_COUNT},
        {"raw", .use = PC_NAME_RAW},
    };
    compiler->cursor = strchr(name, '(') + 1;
    for (size_t i = 0; i < PC_COUNT(functions); i++) {
        if (!pc_spells(name, length, functions[i].name))
            continue;
        int result = functions[i].use
                         ? parse_name(compiler, functions[i].use)
                         : parse_arguments(compiler, functions[i].name, functions[i].operation);
        return result ?: close_parenthesis(compiler);
    }
    return pc_fail(compiler->error, -EINVAL,
                   "unknown function '%.*s'; there are min, max, d_ratio, has_event, source_count "
                   "and raw",
                   (int)(length < PC_LONGEST_SUGGESTION ? length : PC_LONGEST_SUGGESTION), name);
}

/* How many of a word's units make a second, or 0 if it is not the length of the interval. */
static double units_of_time(const char *text, size_t length)
{
    if (!ends_operand(text[length]))
        return 0;
    return pc_spells(text, length, "seconds") ? 1 : pc_spells(text, length, "duration_time") * 1e9;
}

static int parse_operand(struct compiler *compiler)
{
    if (take(compiler, '('))
        return parse_nested(compiler) ?: close_parenthesis(compiler);
    const char *text = compiler->cursor;
    size_t word = pc_word_length(text, ""), known = known_name_length(compiler->vocabulary, text);
    if (known > word)
        return parse_name(compiler, PC_NAME_PLAIN);
    if (word && !pc_is_digit(*text) && *pc_skip_space(text + word) == '(')
        return parse_call(compiler, text, word);
    if (units_of_time(text, word) != 0) {
        compiler->cursor += word;
        return emit(compiler, (struct pc_step){PC_OP_SECONDS, .number = units_of_time(text, word)});
    }
    if (*text == '#' && (word = pc_word_length(text + 1, ""))) {
        compiler->cursor += 1 + word;
        return emit_name(compiler, PC_NAME_CONSTANT, text + 1, word);
    }
    if (!known && (pc_is_digit(*text) || *text == '.'))
        return parse_number(compiler);
    return parse_name(compiler, PC_NAME_PLAIN);
}

static int parse_signed(struct compiler *compiler)
{
    bool negative = false;
    while (take(compiler, '-'))
        negative = !negative;
    int result = parse_operand(compiler);
    if (result < 0 || !negative)
        return result;
    return emit(compiler, (struct pc_step){PC_OP_NUMBER, .number = -1})
               ?: emit_operation(compiler, PC_OP_MULTIPLY);
}

static int parse_product(struct compiler *compiler)
{
    int result = parse_signed(compiler);
    for (bool times; result == 0 && ((times = take(compiler, '*')) || take(compiler, '/'));)
        result = parse_signed(compiler)
                     ?: emit_operation(compiler, times ? PC_OP_MULTIPLY : PC_OP_DIVIDE);
    return result;
}

static int parse_sum(struct compiler *compiler)
{
    int result = parse_product(compiler);
    for (bool plus; result == 0 && ((plus = take(compiler, '+')) || take(compiler, '-'));)
        result =
            parse_product(compiler) ?: emit_operation(compiler, plus ? PC_OP_ADD : PC_OP_SUBTRACT);
    return result;
}

static bool take_comparison(struct compiler *compiler, enum pc_operation *operation)
{
    static const struct {
        char sign[3];
        uint8_t operation;
    } comparisons[] = {{"<=", PC_OP_AT_MOST}, {">=", PC_OP_AT_LEAST}, {"==", PC_OP_EQUAL},
                       {"!=", PC_OP_UNEQUAL}, {"<", PC_OP_LESS},      {">", PC_OP_GREATER}};
    compiler->cursor = pc_skip_space(compiler->cursor);
    for (size_t i = 0; i < PC_COUNT(comparisons); i++) {
        size_t length = strlen(comparisons[i].sign);
        if (strncmp(compiler->cursor, comparisons[i].sign, length) == 0) {
            compiler->cursor += length;
            *operation = comparisons[i].operation;
            return true;
        }
    }
    return false;
}

static int parse_comparison(struct compiler *compiler)
{
    enum pc_operation operation;
    int result = parse_sum(compiler);
    if (result < 0 || !take_comparison(compiler, &operation))
        return result;
    result = parse_sum(compiler) ?: emit_operation(compiler, operation);
    if (result == 0 && take_comparison(compiler, &operation))
        return pc_fail(compiler->error, -EINVAL, "comparisons do not chain: write a < b and b < c");
    return result;
}

static int parse_and(struct compiler *compiler)
{
    int result = parse_comparison(compiler);
    while (result == 0 && take_word(compiler, "and"))
        result = parse_comparison(compiler) ?: emit_operation(compiler, PC_OP_AND);
    return result;
}

static int parse_or(struct compiler *compiler)
{
    int result = parse_and(compiler);
    while (result == 0 && take_word(compiler, "or"))
        result = parse_and(compiler) ?: emit_operation(compiler, PC_OP_OR);
    return result;
}

static int parse_choice(struct compiler *compiler)
{
    size_t a = compiler->steps.count;
    int result = parse_or(compiler);
    if (result < 0 || !take_word(compiler, "if"))
        return result;
    size_t condition = compiler->steps.count;
    if ((result = parse_or(compiler)) < 0)
        return result;
    if (!take_word(compiler, "else"))
        return expected(compiler, "'else'");
    size_t b = compiler->steps.count;
    return parse_nested(compiler) ?: emit_choice(compiler, a, condition, b);
}

int pc_vocabulary_init(struct pc_vocabulary *vocabulary, const char *const *names, size_t count)
{
    *vocabulary = (struct pc_vocabulary){.names = names, .count = count};
    /* Backwards, so that the first of two equal names is the one found. */
    for (size_t i = count; i-- > 0;) {
        size_t length = strlen(names[i]);
        vocabulary->has_length[length % PC_COUNT(vocabulary->has_length)] = true;
        if (length > vocabulary->longest)
            vocabulary->longest = length;
        if (pc_map_put(&vocabulary->places, names[i], length, (void *)&names[i]) < 0)
            return -ENOMEM;
    }
    return 0;
}

void pc_vocabulary_free(struct pc_vocabulary *vocabulary)
{
    pc_map_free(&vocabulary->places);
}

static int finish(struct compiler *compiler, struct pc_arena *arena,
                  struct pc_expression *expression)
{
    if (*compiler->cursor)
        return expected(compiler, "an operator, such as + - * / < == and or if,");
    int result = pc_steps_keep(arena, compiler->steps.items, compiler->steps.count, expression);
    if (result == -E2BIG)
        return pc_fail(compiler->error, -EINVAL,
                       "with the metrics that it uses, it nests deeper than the limit of %d",
                       PC_DEEPEST_STACK);
    return result < 0 ? pc_no_memory(compiler->error) : 0;
}

int pc_expression_compile(struct pc_arena *arena, const char *text,
                          const struct pc_vocabulary *vocabulary, struct pc_expression *expression,
                          struct pcollect_error *error)
{
    struct compiler compiler = {.cursor = text, .vocabulary = vocabulary, .error = error};
    if (strlen(text) > LONGEST_EXPRESSION)
        return pc_fail(error, -EINVAL, "the expression is longer than the limit of 1 MiB");
    int result = parse_choice(&compiler) ?: finish(&compiler, arena, expression);
    free(compiler.steps.items);
    return result;
}
