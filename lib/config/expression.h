/* Metric expressions: + - * / ( ) min max, numbers, `seconds` and the names of events. */
#ifndef LIB_CONFIG_EXPRESSION_H
#define LIB_CONFIG_EXPRESSION_H

#include "lib/base/arena.h"
#include "lib/base/map.h"

#include <pcollect/pcollect.h>

struct pc_expression {
    const size_t *operands; /* the indexes of the names that it uses, each once */
    size_t operand_count;
    const struct pc_step *steps;
    size_t step_count;
};

/* The names that expressions can use, indexed once for all of them. */
struct pc_vocabulary {
    const char *const *names;
    size_t count, longest;
    struct pc_map places; /* of the names in their array */
    bool has_length[512]; /* indexed by a length modulo its size */
};

/* It keeps `names`. Gives 0 or -ENOMEM; free it in either case. */
int pc_vocabulary_init(struct pc_vocabulary *vocabulary, const char *const *names, size_t count);
void pc_vocabulary_free(struct pc_vocabulary *vocabulary);

/* The message names the cause, but not the metric or its place. */
int pc_expression_compile(struct pc_arena *arena, const char *text,
                          const struct pc_vocabulary *vocabulary, struct pc_expression *expression,
                          struct pcollect_error *error);

/* `values` is indexed like the names. The result is not finite after a division by zero. */
double pc_expression_evaluate(const struct pc_expression *expression, const double *values,
                              double seconds);

#endif
