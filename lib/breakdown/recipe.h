/* What a breakdown listens to and does, in names. Compiling looks those up in the events' formats.
 */
#ifndef LIB_BREAKDOWN_RECIPE_H
#define LIB_BREAKDOWN_RECIPE_H

#include "lib/breakdown/description.h"

enum { PC_MOST_PARTS = 5, PC_MOST_STEPS = 3 };

/* As in struct pc_condition. */
struct pc_named_condition {
    const char *field; /* NULL: there is no condition */
    uint64_t mask, value;
    bool unequal;
};

/* Becomes a rule. */
struct pc_recipe_step {
    enum pc_action action;
    struct pc_named_condition conditions[PC_MOST_CONDITIONS];
    const char *match[PC_MOST_MATCHES]; /* "" is a number that no field has */
    const char *subject_comm;
};

/* Becomes a tap for each event that its item resolves to. */
struct pc_recipe_part {
    struct pc_item item;
    struct pc_recipe_step steps[PC_MOST_STEPS];
    size_t step_count;
};

struct pc_recipe {
    struct pc_recipe_part parts[PC_MOST_PARTS];
    size_t part_count;
    bool is_span;
    struct pc_span span;
    bool uses_frames;   /* if both ends have them */
    bool keys_from_end; /* its starts have no fields in common */
    struct pc_fields by, sum, histogram;
    const char *match_origin;
};

/*
 * The recipe for one of an item's alternatives, which may be a latency spec. `needs_owners` says
 * that the target or `per` has to know whose each span is. A failure's message starts with the
 * place.
 */
int pc_recipe_for(struct pc_arena *arena, const struct pc_item *item,
                  const struct pc_alternative *alternative, bool needs_owners,
                  struct pc_recipe *recipe, struct pcollect_error *error);

#endif
