/* The steps that an expression is compiled to, in postfix order. */
#ifndef LIB_CONFIG_STEPS_H
#define LIB_CONFIG_STEPS_H

#include "lib/base/vector.h"
#include "lib/config/expression.h"

enum pc_operation {
    PC_OP_NUMBER,
    PC_OP_OPERAND,
    PC_OP_SECONDS,
    /* These take two values. */
    PC_OP_ADD,
    PC_OP_SUBTRACT,
    PC_OP_MULTIPLY,
    PC_OP_DIVIDE,
    PC_OP_DIVIDE_OR_ZERO,
    PC_OP_MIN,
    PC_OP_MAX,
    PC_OP_LESS,
    PC_OP_AT_MOST,
    PC_OP_GREATER,
    PC_OP_AT_LEAST,
    PC_OP_EQUAL,
    PC_OP_UNEQUAL,
    PC_OP_AND,
    PC_OP_OR,
    /* This takes three: A if CONDITION else B. */
    PC_OP_CHOOSE
};

struct pc_step {
    enum pc_operation operation;
    uint32_t operand;
    double number;  /* or what the operand or the seconds are multiplied by */
    unsigned facet; /* of the operand, or 0 for its value */
};

enum { PC_DEEPEST_STACK = 512 };

/* For an operation that takes two values. It gives NAN if either is, unless the other settles an
 * "and" or an "or". */
double pc_steps_combine(enum pc_operation operation, double left, double right);

/* Makes an expression of a copy of the steps. Gives 0, -ENOMEM, or -E2BIG if more than
 * PC_DEEPEST_STACK values would wait at once. */
int pc_steps_keep(struct pc_arena *arena, const struct pc_step *steps, size_t count,
                  struct pc_expression *expression);

#endif
