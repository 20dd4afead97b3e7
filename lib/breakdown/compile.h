/* From a recipe and the formats of its events to a description. */
#ifndef LIB_BREAKDOWN_COMPILE_H
#define LIB_BREAKDOWN_COMPILE_H

#include "lib/breakdown/recipe.h"

/* An event that a part of the recipe has resolved to. */
struct pc_ingredient {
    size_t part;
    const char *name; /* for messages */
    const struct pcollect_event *event;
    const struct pc_trace_format *format;
};

/* The description has a tap for each ingredient, in their order. It lives in the arena, and points
 * to what the ingredients and the recipe point to. A failure's message starts with the place. */
int pc_breakdown_compile(struct pc_arena *arena, const struct pc_recipe *recipe,
                         const struct pc_ingredient *ingredients, size_t count,
                         struct pc_breakdown **made, struct pcollect_error *error);

#endif
