/*
 * Fits formulas to a machine. It chooses among a metric's alternatives, works out constants and
 * conditions, and writes out the other metrics that a formula uses. What is left is an expression
 * over the events that have to be counted: its *needs*.
 */
#ifndef LIB_METRICS_BINDER_H
#define LIB_METRICS_BINDER_H

#include "lib/config/expression.h"
#include "lib/metrics/shelf.h"

/* So that metrics which use each other twice over cannot take all memory. */
enum { PC_DEEPEST_USE = 32, PC_MOST_COPIED_STEPS = 1 << 22 };

struct pc_need {
    const char *spec;
    const char *pmu; /* the kind of core that it is wanted on, or NULL */
    size_t index;
    bool asked;
    int code; /* why the machine does not give it, or 0 */
    const char *reason;
    /* `resolve` sets these. */
    size_t sources; /* the boxes whose counts add up to it */
    void *events;
};

/* An operand is a need's value, or its count before any scale. */
static inline size_t pc_operand_of(const struct pc_need *need, bool raw)
{
    return 2 * need->index + raw;
}

struct pc_bound_metric {
    const struct pc_formula *formula; /* the alternative that was chosen, or else the last */
    struct pc_expression expression;  /* without the formula's scale */
    int code;                         /* why it cannot be computed, or 0 */
    const char *reason;
    bool finished;
};

/* Set the first four fields, and zero the rest. The two functions fail as a plugin's `resolve`
 * does: any code but those four is no fact about the machine, and ends the binding. */
struct pc_binder {
    struct pc_arena *arena;
    int (*resolve)(void *context, struct pc_need *need, struct pcollect_error *error);
    int (*constant)(void *context, const char *name, const char *pmu, double *value,
                    struct pcollect_error *error);
    void *context;

    PC_VECTOR(struct pc_need *) needs;
    struct pc_map needs_by_key, bound;
    unsigned depth;
    size_t copied_steps;
    struct pcollect_error failure; /* that ended it, unless that was a lack of memory */
};

static inline struct pc_need *pc_need_of(const struct pc_binder *binder, size_t operand)
{
    return binder->needs.items[operand / 2];
}

void pc_binder_free(struct pc_binder *binder);

/* Why one of the two functions below has failed. Returns the code. */
int pc_binder_failure(const struct pc_binder *binder, struct pcollect_error *error);

/* Takes the first of a metric's formulas. NULL on failure. */
const struct pc_bound_metric *pc_bind_metric(struct pc_binder *binder,
                                             const struct pc_formula *first);

/* Leaves the expression with no steps if there is no threshold that can be computed. Negative on
 * failure. */
int pc_bind_threshold(struct pc_binder *binder, const struct pc_formula *formula,
                      struct pc_expression *threshold);

#endif
