/* An expression over the readings of one counting group, which is true or not in each scope. */
#ifndef LIB_FLIGHT_TRIGGER_H
#define LIB_FLIGHT_TRIGGER_H

#include "lib/base/buffer.h"
#include "lib/base/vector.h"
#include "lib/config/expression.h"

struct pc_trigger_term;

/* A zeroed trigger is unbound. */
struct pc_trigger {
    const struct pcollect_group *group; /* NULL until it is bound */
    struct pc_arena arena;
    struct pc_expression expression;
    PC_VECTOR(const struct pc_trigger_term *) terms; /* its operands */
    double *values;                                  /* theirs, in the scope that was last tried */
    bool true_of_nothing;                            /* as "calls < 10" is */
};

/* Finds the names of `text` among the counting groups. The message names the cause, but no place.
 * Free the trigger even after a failure. */
int pc_trigger_bind(struct pc_trigger *trigger, const char *text,
                    const struct pcollect_group *const *groups, size_t group_count,
                    struct pcollect_error *error);
void pc_trigger_free(struct pc_trigger *trigger);

/* False for an interval that is too short to tell, as the last of a run can be. */
bool pc_trigger_can_judge(const struct pc_trigger *trigger, const struct pcollect_counts *counts);
/* The next scope in which it is true, from the reading *next, which starts at 0; or NULL. */
const struct pcollect_scope *pc_trigger_next(struct pc_trigger *trigger,
                                             const struct pcollect_counts *counts, size_t *next);
/* Appends the values in that scope, as in "writes.p99 = 81.2 ms". */
void pc_trigger_put_values(const struct pc_trigger *trigger, struct pc_buffer *out);

#endif
