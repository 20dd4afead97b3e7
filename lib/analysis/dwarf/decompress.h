/* A zlib or zstd stream, decompressed piece by piece. */
#ifndef LIB_ANALYSIS_DWARF_DECOMPRESS_H
#define LIB_ANALYSIS_DWARF_DECOMPRESS_H

#include <stddef.h>
#include <stdint.h>

enum { PC_COMPRESSED_ZLIB = 1, PC_COMPRESSED_ZSTD = 2 }; /* as ELF numbers them */

struct pc_decompressor {
    uint8_t input[1 << 14];
    size_t taken, filled; /* the caller refills `input` when they are equal */
    unsigned kind;
    void *stream;
};

/* 0, -ENOMEM, or -ENOTSUP for a kind that this build cannot read. */
int pc_decompressor_new(struct pc_decompressor **made, unsigned kind);
void pc_decompressor_free(struct pc_decompressor *decompressor);

/* Returns how many bytes it wrote, which may be 0, or -ENOMEM or -EINVAL. */
int pc_decompress(struct pc_decompressor *decompressor, uint8_t *out, int room);

#endif
