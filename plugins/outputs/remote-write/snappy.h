/*
 * Compression into Snappy's block format. libsnappy is not used for it: where it gets no memory it
 * throws a C++ exception through its C interface, which ends the process.
 */
#ifndef PLUGINS_OUTPUTS_REMOTE_WRITE_SNAPPY_H
#define PLUGINS_OUTPUTS_REMOTE_WRITE_SNAPPY_H

#include "lib/base/buffer.h"

/* Appends the block, or sets block->failed. The format holds less than 4 GiB. */
void pc_snappy_compress(struct pc_buffer *block, const void *data, size_t size);

#endif
