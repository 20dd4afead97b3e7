/* Turns what a machine of the other byte order wrote into what this one would have, in place. */
#ifndef LIB_RECORDING_READER_BYTE_ORDER_H
#define LIB_RECORDING_READER_BYTE_ORDER_H

#include "lib/recording/reader/description.h"

/* `layout` has a digit for each number, which is its size. Stops at the end of the data. */
void pc_swap_numbers(void *data, size_t size, const char *layout);
void pc_swap_words(void *data, size_t size);
void pc_swap_attr(union pc_attr *attr);
/* Of whole records, whose events the description has. Returns 0 or -ENOMEM. */
int pc_swap_records(struct pc_description *description, char *records, size_t size);

#endif
