/* Reading operands from a hit, and packing their values into bytes that can be compared. */
#ifndef LIB_BREAKDOWN_OPERAND_H
#define LIB_BREAKDOWN_OPERAND_H

#include "lib/base/buffer.h"
#include "lib/breakdown/way.h"

/* Whether a key, a match or the value of one of its rules comes from that source. */
bool pc_tap_reads(const struct pc_tap *tap, enum pc_operand_source source);

/* False if the field lies outside the hit's raw data. Bytes point into the hit. */
bool pc_operand_read(const struct pc_operand *operand, const struct pc_hit *hit,
                     struct pc_key_value *value);

/* Appends a number's 8 bytes, or else the size in 8 bytes and then the bytes, padded to a multiple
 * of
 * 8. False as above; a lack of memory shows in the buffer. */
bool pc_operand_pack(const struct pc_operand *operand, const struct pc_hit *hit,
                     struct pc_buffer *packed);

/* Reads one packed value, whose bytes stay where they are. Returns what follows it. */
const char *pc_value_unpack(const char *packed, enum pc_field_kind kind,
                            struct pc_key_value *value);

#endif
