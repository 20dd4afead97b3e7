/* Metric expressions: arithmetic, comparisons and conditions over numbers, `seconds` and names. */
#ifndef LIB_CONFIG_EXPRESSION_H
#define LIB_CONFIG_EXPRESSION_H

#include "lib/base/arena.h"
#include "lib/base/map.h"

#include <pcollect/pcollect.h>

/* What is known when it is compiled has been worked out, so a branch that can never be taken
 * leaves no operands behind. */
struct pc_expression {
    const size_t *operands; /* the indexes of the values that it uses, each once */
    size_t operand_count;
    const struct pc_step *steps;
    size_t step_count;
};

/* How a name was written. */
enum pc_name_use {
    PC_NAME_PLAIN,
    PC_NAME_CONSTANT,     /* #NAME */
    PC_NAME_HAS_EVENT,    /* has_event(NAME) */
    PC_NAME_SOURCE_COUNT, /* source_count(NAME) */
    PC_NAME_RAW           /* raw(NAME) */
};

/* The names that expressions can use, indexed once for all of them. */
struct pc_vocabulary {
    const char *const *names;
    size_t count, longest;
    struct pc_map places; /* of the names in their array */
    bool has_length[512]; /* indexed by a length modulo its size */
    /* Optional. It is asked first about every name, listed or not. It returns 1 and the expression
     * that stands in for the name, 0 to leave a listed name as the operand of its index, or a
     * negative errno. */
    int (*look_up)(void *context, enum pc_name_use use, const char *name,
                   struct pc_expression *meaning, struct pcollect_error *error);
    void *context;
};

/* It keeps `names`. Gives 0 or -ENOMEM; free it in either case. */
int pc_vocabulary_init(struct pc_vocabulary *vocabulary, const char *const *names, size_t count);
void pc_vocabulary_free(struct pc_vocabulary *vocabulary);

/* The message names the cause, but not the metric or its place. */
int pc_expression_compile(struct pc_arena *arena, const char *text,
                          const struct pc_vocabulary *vocabulary, struct pc_expression *expression,
                          struct pcollect_error *error);

/* The nanoseconds in the unit that `text` starts with, such as "ms", and its end; or 0. */
double pc_time_unit(const char *text, const char **end);

/* These give 0 or -ENOMEM. */
int pc_expression_of_number(struct pc_arena *arena, double number,
                            struct pc_expression *expression);
int pc_expression_of_operand(struct pc_arena *arena, size_t operand, double factor,
                             struct pc_expression *expression);
/* A facet, from 1, is another number that an operand has, such as a percentile. */
int pc_expression_of_facet(struct pc_arena *arena, size_t operand, unsigned facet,
                           struct pc_expression *expression);
int pc_expression_scale(struct pc_arena *arena, struct pc_expression *expression, double factor);

struct pc_replacement {
    size_t operand;
    double factor;
};

/* Puts a multiple of another operand in the place of each. `replacements` is indexed by the present
 * operands. Copies of the expression stay as they are. */
int pc_expression_replace(struct pc_arena *arena, struct pc_expression *expression,
                          const struct pc_replacement *replacements);

/* `values` is indexed by the operands. The result is not finite after a division by zero. */
double pc_expression_evaluate(const struct pc_expression *expression, const double *values,
                              double seconds);

struct pc_facets {
    double (*value)(void *context, size_t operand, unsigned facet);
    void *context;
};

/* The same, for an expression that may use facets. */
double pc_expression_evaluate_with(const struct pc_expression *expression, const double *values,
                                   double seconds, const struct pc_facets *facets);

#endif
