#include "lib/config/expression.h"

#include "lib/base/ascii.h"
#include "lib/base/error.h"
#include "lib/base/number.h"
#include "lib/base/suggest.h"
#include "lib/base/vector.h"

#include <math.h>
#include <stdlib.h>

enum {
    DEEPEST_NESTING = 64,
    /* Each level of nesting can leave a sum, a product and an argument waiting. */
    DEEPEST_STACK = 3 * (DEEPEST_NESTING + 1),
    LONGEST_EXPRESSION = 1 << 20
};

enum operation { NUMBER, OPERAND, SECONDS, NEGATE, ADD, SUBTRACT, MULTIPLY, DIVIDE, MIN, MAX };

/* The steps are in postfix order. */
struct pc_step {
    enum operation operation;
    union {
        double number;
        size_t operand;
    };
};

struct compiler {
    const char *cursor;
    const struct pc_vocabulary *vocabulary;
    struct pc_map used;
    PC_VECTOR(struct pc_step) steps;
    PC_VECTOR(size_t) operands;
    unsigned depth;
    struct pcollect_error *error;
};

static int emit(struct compiler *compiler, struct pc_step step)
{
    return PC_PUSH(&compiler->steps, step) < 0 ? pc_no_memory(compiler->error) : 0;
}

static int emit_operation(struct compiler *compiler, enum operation operation)
{
    return emit(compiler, (struct pc_step){.operation = operation});
}

static int emit_operand(struct compiler *compiler, const char *const *name)
{
    size_t index = (size_t)(name - compiler->vocabulary->names);
    if (!pc_map_get_text(&compiler->used, *name) &&
        (pc_map_put_text(&compiler->used, *name, compiler) < 0 ||
         PC_PUSH(&compiler->operands, index) < 0))
        return pc_no_memory(compiler->error);
    return emit(compiler, (struct pc_step){.operation = OPERAND, .operand = index});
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

static int unknown_name(struct compiler *compiler, const char *start, size_t length)
{
    char typed[2 * PC_LONGEST_SUGGESTION] = "";
    struct pc_suggestion suggestion = {.typed = typed};
    memcpy(typed, start, length < sizeof(typed) ? length : sizeof(typed) - 1);
    if (*pc_skip_space(start + length) == '(')
        return pc_fail(compiler->error, -EINVAL, "unknown function '%s'; there are min and max",
                       typed);
    pc_suggest(&suggestion, "seconds");
    for (size_t i = 0; i < compiler->vocabulary->count; i++)
        pc_suggest(&suggestion, compiler->vocabulary->names[i]);
    return pc_fail(compiler->error, -EINVAL, "the group has no event '%s'%s", typed,
                   pc_suggestion_hint(&suggestion));
}

static bool ends_operand(char next)
{
    return !next || pc_is_space(next) || strchr("+-*/(),", next);
}

/* A name such as cache-misses has an operator in it. So this takes the longest known name that is
 * followed by something that may follow an operand. */
static const char *const *match_name(const struct pc_vocabulary *vocabulary, const char *text,
                                     size_t *length)
{
    for (*length = strnlen(text, vocabulary->longest); *length > 0; --*length) {
        if (!vocabulary->has_length[*length % PC_COUNT(vocabulary->has_length)] ||
            !ends_operand(text[*length]))
            continue;
        const char *const *name = pc_map_get(&vocabulary->places, text, *length);
        if (name)
            return name;
    }
    return NULL;
}

static int parse_quoted(struct compiler *compiler)
{
    const char *start = compiler->cursor + 1, *end = strchr(start, *compiler->cursor);
    if (!end)
        return pc_fail(compiler->error, -EINVAL, "the closing %c is missing", *compiler->cursor);
    const char *const *name =
        pc_map_get(&compiler->vocabulary->places, start, (size_t)(end - start));
    compiler->cursor = end + 1;
    return name ? emit_operand(compiler, name)
                : unknown_name(compiler, start, (size_t)(end - start));
}

static int parse_number(struct compiler *compiler)
{
    struct pc_step step = {.operation = NUMBER};
    const char *end;
    int result = pc_parse_double(compiler->cursor, &step.number, &end);
    if (result == -ENOMEM)
        return pc_no_memory(compiler->error);
    if (result < 0 || !ends_operand(*end))
        return expected(compiler, "a number such as 1000 or 1e9");
    compiler->cursor = end;
    return emit(compiler, step);
}

static int parse_sum(struct compiler *compiler);

static int parse_arguments(struct compiler *compiler, enum operation operation)
{
    int result = parse_sum(compiler);
    if (result == 0 && !take(compiler, ','))
        return pc_fail(compiler->error, -EINVAL, "%s needs two or more arguments",
                       operation == MIN ? "min" : "max");
    for (bool more = true; result == 0 && more; more = take(compiler, ','))
        result = parse_sum(compiler) ?: emit_operation(compiler, operation);
    return result;
}

/* What follows a '('. `operation` is MIN or MAX for a call. */
static int parse_nested(struct compiler *compiler, enum operation operation)
{
    if (++compiler->depth > DEEPEST_NESTING)
        return pc_fail(compiler->error, -EINVAL, "parentheses nest deeper than the limit of %d",
                       DEEPEST_NESTING);
    int result = operation == OPERAND ? parse_sum(compiler) : parse_arguments(compiler, operation);
    compiler->depth--;
    return result ?: take(compiler, ')') ? 0 : expected(compiler, "a ')'");
}

static int parse_operand(struct compiler *compiler)
{
    if (take(compiler, '('))
        return parse_nested(compiler, OPERAND);
    const char *text = compiler->cursor;
    if (pc_is_quote(*text))
        return parse_quoted(compiler);
    size_t word = pc_word_length(text, ""), length;
    const char *after = pc_skip_space(text + word);
    if (*after == '(' && (pc_spells(text, word, "min") || pc_spells(text, word, "max"))) {
        compiler->cursor = after + 1;
        return parse_nested(compiler, pc_spells(text, word, "min") ? MIN : MAX);
    }
    const char *const *name = match_name(compiler->vocabulary, text, &length);
    if (length <= word && pc_spells(text, word, "seconds") && ends_operand(text[word])) {
        compiler->cursor += word;
        return emit_operation(compiler, SECONDS);
    }
    if (name) {
        compiler->cursor += length;
        return emit_operand(compiler, name);
    }
    if (pc_is_digit(*text) || *text == '.')
        return parse_number(compiler);
    return word ? unknown_name(compiler, text, pc_word_length(text, "-:."))
                : expected(compiler, "an event, a number or a '('");
}

static int parse_signed(struct compiler *compiler)
{
    bool negative = false;
    while (take(compiler, '-'))
        negative = !negative;
    return parse_operand(compiler) ?: negative ? emit_operation(compiler, NEGATE) : 0;
}

static int parse_product(struct compiler *compiler)
{
    int result = parse_signed(compiler);
    for (bool times; result == 0 && ((times = take(compiler, '*')) || take(compiler, '/'));)
        result = parse_signed(compiler) ?: emit_operation(compiler, times ? MULTIPLY : DIVIDE);
    return result;
}

static int parse_sum(struct compiler *compiler)
{
    int result = parse_product(compiler);
    for (bool plus; result == 0 && ((plus = take(compiler, '+')) || take(compiler, '-'));)
        result = parse_product(compiler) ?: emit_operation(compiler, plus ? ADD : SUBTRACT);
    return result;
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
        return expected(compiler, "one of + - * /");
    *expression = (struct pc_expression){
        .operands = PC_KEEP(arena, &compiler->operands),
        .operand_count = compiler->operands.count,
        .steps = PC_KEEP(arena, &compiler->steps),
        .step_count = compiler->steps.count,
    };
    return expression->operands && expression->steps ? 0 : pc_no_memory(compiler->error);
}

int pc_expression_compile(struct pc_arena *arena, const char *text,
                          const struct pc_vocabulary *vocabulary, struct pc_expression *expression,
                          struct pcollect_error *error)
{
    struct compiler compiler = {.cursor = text, .vocabulary = vocabulary, .error = error};
    if (strlen(text) > LONGEST_EXPRESSION)
        return pc_fail(error, -EINVAL, "the expression is longer than the limit of 1 MiB");
    int result = parse_sum(&compiler) ?: finish(&compiler, arena, expression);
    pc_map_free(&compiler.used);
    free(compiler.steps.items);
    free(compiler.operands.items);
    return result;
}

static double combine(enum operation operation, double left, double right)
{
    switch (operation) {
    case ADD:
        return left + right;
    case SUBTRACT:
        return left - right;
    case MULTIPLY:
        return left * right;
    case DIVIDE:
        /* Not infinity, which a later step could turn back into a number. */
        return right == 0 ? NAN : left / right;
    case MIN:
        return isnan(left) || left < right ? left : right;
    default:
        return isnan(left) || left > right ? left : right;
    }
}

double pc_expression_evaluate(const struct pc_expression *expression, const double *values,
                              double seconds)
{
    double waiting[DEEPEST_STACK], top = NAN;
    size_t count = 0;
    for (size_t i = 0; i < expression->step_count; i++) {
        const struct pc_step *step = &expression->steps[i];
        if (step->operation < NEGATE) {
            waiting[count++] = top;
            top = step->operation == NUMBER    ? step->number
                  : step->operation == OPERAND ? values[step->operand]
                                               : seconds;
        } else if (step->operation == NEGATE) {
            top = 0 - top; /* never -0 */
        } else if (count > 0) {
            top = combine(step->operation, waiting[--count], top);
        }
    }
    return top;
}
