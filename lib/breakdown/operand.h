/* Reading operands from a hit. */
#ifndef LIB_BREAKDOWN_OPERAND_H
#define LIB_BREAKDOWN_OPERAND_H

#include "lib/breakdown/way.h"

/* False if the field lies outside the hit's raw data. Bytes point into the hit. */
bool pc_operand_read(const struct pc_operand *operand, const struct pc_hit *hit,
                     struct pc_key_value *value);

#endif
