/* The spans that are ready made: the specs that start with "latency:". */
#ifndef LIB_BREAKDOWN_LATENCY_H
#define LIB_BREAKDOWN_LATENCY_H

#include "lib/breakdown/recipe.h"

/* Gives a zeroed recipe its parts, its span and, in `by`, the key that it always has. The message
 * names the cause but no place. */
int pc_latency_recipe(struct pc_arena *arena, const struct pc_item *item,
                      const struct pc_alternative *alternative, bool needs_owners,
                      struct pc_recipe *recipe, struct pcollect_error *error);

#endif
