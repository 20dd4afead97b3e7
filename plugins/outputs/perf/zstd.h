/* Compression: each run of records becomes one zstd frame, cut into compressed records. */
#ifndef PLUGINS_OUTPUTS_PERF_ZSTD_H
#define PLUGINS_OUTPUTS_PERF_ZSTD_H

#include "lib/base/buffer.h"

#include <pcollect/plugin.h>

enum { PC_PERF_FRAME_SIZE = 512 << 10, PC_PERF_LEVEL = 1 };

/* A zeroed one is ready. */
struct pc_perf_compressor {
    struct ZSTD_CCtx_s *context;
};

/* Appends to `out`, and sets its `failed` if memory runs out. */
void pc_perf_compress(struct pc_perf_compressor *compressor, const void *data, size_t size,
                      struct pc_buffer *out);
void pc_perf_compressor_free(struct pc_perf_compressor *compressor);

extern const struct pcollect_codec pc_perf_codec;

#endif
