/* A breakdown's keys and their values, as outputs are given them. */
#ifndef LIB_BREAKDOWN_KEYS_H
#define LIB_BREAKDOWN_KEYS_H

#include "lib/base/buffer.h"
#include "lib/breakdown/way.h"

/* Gives a quantity the breakdown's `by` fields and flags. Returns 0 or -ENOMEM. */
int pc_breakdown_shape_quantity(struct pc_arena *arena, const struct pc_breakdown *breakdown,
                                struct pcollect_quantity *quantity);

/* Fills one key for each of the breakdown's. Their texts are in `texts` until that is used again.
 * `sysfs` is a directory in which devices have names, or -1. Returns 0 or -ENOMEM. */
int pc_keys_show(const struct pc_breakdown *breakdown, const struct pc_key_value *values, int sysfs,
                 struct pc_buffer *texts, struct pcollect_key *keys);

#endif
