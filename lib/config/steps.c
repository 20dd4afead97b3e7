/* Compiled expressions: keeping, changing and evaluating them. */
#include "lib/config/steps.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

static bool fits_the_stack(const struct pc_step *steps, size_t count)
{
    size_t waiting = 0;
    for (size_t i = 0; i < count && waiting <= PC_DEEPEST_STACK; i++) {
        if (steps[i].operation < PC_OP_ADD)
            waiting++;
        else
            waiting -= steps[i].operation == PC_OP_CHOOSE ? 2 : 1;
    }
    return waiting <= PC_DEEPEST_STACK;
}

/* The expression takes the steps as they are. */
static int adopt_steps(struct pc_arena *arena, const struct pc_step *steps, size_t count,
                       struct pc_expression *expression)
{
    PC_VECTOR(size_t) operands = {0};
    struct pc_map listed = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < count; i++) {
        const uint32_t *operand = &steps[i].operand;
        if (steps[i].operation == PC_OP_OPERAND && !pc_map_get(&listed, operand, sizeof(*operand)))
            result = pc_map_put(&listed, operand, sizeof(*operand), &listed)
                         ?: PC_PUSH(&operands, *operand);
    }
    *expression = (struct pc_expression){PC_KEEP(arena, &operands), operands.count, steps, count};
    pc_map_free(&listed);
    free(operands.items);
    return result ?: expression->operands ? 0 : -ENOMEM;
}

int pc_steps_keep(struct pc_arena *arena, const struct pc_step *steps, size_t count,
                  struct pc_expression *expression)
{
    if (!fits_the_stack(steps, count))
        return -E2BIG;
    const struct pc_step *kept = pc_arena_copy(arena, steps, count * sizeof(*steps));
    return kept ? adopt_steps(arena, kept, count, expression) : -ENOMEM;
}

int pc_expression_of_number(struct pc_arena *arena, double number, struct pc_expression *expression)
{
    return pc_steps_keep(arena, &(struct pc_step){PC_OP_NUMBER, .number = number}, 1, expression);
}

int pc_expression_of_operand(struct pc_arena *arena, size_t operand, double factor,
                             struct pc_expression *expression)
{
    return pc_steps_keep(arena,
                         &(struct pc_step){PC_OP_OPERAND, (uint32_t)operand, .number = factor}, 1,
                         expression);
}

int pc_expression_of_facet(struct pc_arena *arena, size_t operand, unsigned facet,
                           struct pc_expression *expression)
{
    return pc_steps_keep(arena, &(struct pc_step){PC_OP_OPERAND, (uint32_t)operand, 1, facet}, 1,
                         expression);
}

static struct pc_step *copy_steps(struct pc_arena *arena, const struct pc_expression *expression,
                                  size_t spare)
{
    struct pc_step *steps = PC_NEW(arena, struct pc_step, expression->step_count + spare);
    return steps ? memcpy(steps, expression->steps, expression->step_count * sizeof(*steps)) : NULL;
}

int pc_expression_scale(struct pc_arena *arena, struct pc_expression *expression, double factor)
{
    if (factor == 1)
        return 0;
    struct pc_step *steps = copy_steps(arena, expression, 2);
    if (!steps)
        return -ENOMEM;
    steps[expression->step_count++] = (struct pc_step){PC_OP_NUMBER, .number = factor};
    steps[expression->step_count++] = (struct pc_step){.operation = PC_OP_MULTIPLY};
    expression->steps = steps;
    return 0;
}

int pc_expression_replace(struct pc_arena *arena, struct pc_expression *expression,
                          const struct pc_replacement *replacements)
{
    struct pc_step *steps = copy_steps(arena, expression, 0);
    if (!steps)
        return -ENOMEM;
    for (struct pc_step *step = steps; step < steps + expression->step_count; step++) {
        if (step->operation != PC_OP_OPERAND)
            continue;
        step->number *= replacements[step->operand].factor;
        step->operand = (uint32_t)replacements[step->operand].operand;
    }
    return adopt_steps(arena, steps, expression->step_count, expression);
}

/* A NAN would not come through these by itself. */
static double compare_or_choose(enum pc_operation operation, double left, double right)
{
    /* One side can settle these, as in "reads.p99 > 9 or writes.p99 > 9" when nothing is read. */
    double known = isnan(left) ? right : left;
    if (isnan(left) || isnan(right))
        return operation == PC_OP_OR && !isnan(known) && known != 0 ? 1
               : operation == PC_OP_AND && known == 0               ? 0
                                                                    : NAN;
    switch (operation) {
    case PC_OP_DIVIDE_OR_ZERO:
        return right == 0 ? 0 : left / right;
    case PC_OP_MIN:
        return left < right ? left : right;
    case PC_OP_MAX:
        return left > right ? left : right;
    case PC_OP_LESS:
        return left < right;
    case PC_OP_AT_MOST:
        return left <= right;
    case PC_OP_GREATER:
        return left > right;
    case PC_OP_AT_LEAST:
        return left >= right;
    case PC_OP_EQUAL:
        return left == right;
    case PC_OP_UNEQUAL:
        return left != right;
    case PC_OP_AND:
        return left != 0 && right != 0;
    default:
        return left != 0 || right != 0;
    }
}

static inline double combine(enum pc_operation operation, double left, double right)
{
    if (operation ==
        PC_OP_DIVIDE) /* not to infinity, which a later step could make a number again */
        return right == 0 ? NAN : left / right;
    return operation == PC_OP_ADD        ? left + right
           : operation == PC_OP_MULTIPLY ? left * right
           : operation == PC_OP_SUBTRACT ? left - right
                                         : compare_or_choose(operation, left, right);
}

double pc_steps_combine(enum pc_operation operation, double left, double right)
{
    return combine(operation, left, right);
}

static double operand_of(const struct pc_step *step, const double *values,
                         const struct pc_facets *facets)
{
    if (!step->facet)
        return values[step->operand];
    return facets ? facets->value(facets->context, step->operand, step->facet) : NAN;
}

double pc_expression_evaluate(const struct pc_expression *expression, const double *values,
                              double seconds)
{
    return pc_expression_evaluate_with(expression, values, seconds, NULL);
}

double pc_expression_evaluate_with(const struct pc_expression *expression, const double *values,
                                   double seconds, const struct pc_facets *facets)
{
    double waiting[PC_DEEPEST_STACK], top = NAN;
    size_t count = 0;
    const struct pc_step *step = expression->steps, *end = step + expression->step_count;
    for (; step < end; step++) {
        if (step->operation == PC_OP_OPERAND) {
            waiting[count++] = top;
            top = operand_of(step, values, facets) * step->number;
        } else if (step->operation < PC_OP_ADD) {
            waiting[count++] = top;
            top = step->operation == PC_OP_NUMBER ? step->number : step->number * seconds;
        } else if (step->operation == PC_OP_CHOOSE && count > 1) {
            double condition = waiting[--count], if_true = waiting[--count];
            top = isnan(condition) ? NAN : condition != 0 ? if_true : top;
        } else if (count > 0) {
            top = combine(step->operation, waiting[--count], top);
        }
    }
    return top == 0 ? 0 : top; /* never -0 */
}
