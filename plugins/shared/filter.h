/* The syntax of the kernel's event filters: comparisons joined by &&, ||, ! and parentheses. */
#ifndef PLUGINS_SHARED_FILTER_H
#define PLUGINS_SHARED_FILTER_H

#include "plugins/shared/source.h"

struct pc_comparison {
    const char *field;
    const char *suffix; /* ".ustring", ".function" or "" */
    const char *relation;
    const char *value;
    char quote;        /* that the value stood in, or 0 */
    size_t start, end; /* in the filter's text */
};

enum pc_filter_step_kind { PC_FILTER_COMPARE, PC_FILTER_NOT, PC_FILTER_AND, PC_FILTER_OR };

struct pc_filter_step {
    enum pc_filter_step_kind kind;
    struct pc_comparison comparison;
};

/* In postfix order, so the comparisons come as they do in the text. */
struct pc_filter {
    const char *text;
    struct pc_filter_step *steps;
    size_t count;
};

/* -EINVAL with the reason, or -ENOMEM. */
int pc_filter_parse(const struct pcollect_host *host, struct pc_arena *arena, const char *text,
                    struct pc_filter *filter);

/* Whether the comparison at that step stands under an odd number of `!`. */
bool pc_filter_is_negated(const struct pc_filter *filter, size_t step);

#endif
