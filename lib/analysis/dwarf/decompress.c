#include "lib/analysis/dwarf/decompress.h"

#include <errno.h>
#include <stdlib.h>
#include <zlib.h>
#ifdef PC_HAVE_ZSTD
#include <zstd.h>
#include <zstd_errors.h>
#endif

static int start(struct pc_decompressor *decompressor)
{
#ifdef PC_HAVE_ZSTD
    if (decompressor->kind == PC_COMPRESSED_ZSTD)
        return (decompressor->stream = ZSTD_createDStream()) ? 0 : -ENOMEM;
#endif
    if (decompressor->kind != PC_COMPRESSED_ZLIB)
        return -ENOTSUP;
    decompressor->stream = calloc(1, sizeof(z_stream));
    if (!decompressor->stream || inflateInit(decompressor->stream) != Z_OK)
        return -ENOMEM;
    /* The checksum comes at the end, after the bytes have been used. */
    inflateValidate(decompressor->stream, 0);
    return 0;
}

int pc_decompressor_new(struct pc_decompressor **made, unsigned kind)
{
    *made = calloc(1, sizeof(**made));
    if (!*made)
        return -ENOMEM;
    (*made)->kind = kind;
    int result = start(*made);
    if (result < 0) {
        pc_decompressor_free(*made);
        *made = NULL;
    }
    return result;
}

void pc_decompressor_free(struct pc_decompressor *decompressor)
{
    if (decompressor && decompressor->kind == PC_COMPRESSED_ZLIB) {
        inflateEnd(decompressor->stream);
        free(decompressor->stream);
    }
#ifdef PC_HAVE_ZSTD
    if (decompressor && decompressor->kind == PC_COMPRESSED_ZSTD)
        ZSTD_freeDStream(decompressor->stream);
#endif
    free(decompressor);
}

int pc_decompress(struct pc_decompressor *decompressor, uint8_t *out, int room)
{
#ifdef PC_HAVE_ZSTD
    if (decompressor->kind == PC_COMPRESSED_ZSTD) {
        ZSTD_inBuffer from = {decompressor->input, decompressor->filled, decompressor->taken};
        ZSTD_outBuffer to = {out, (size_t)room, 0};
        size_t result = ZSTD_decompressStream(decompressor->stream, &to, &from);
        decompressor->taken = from.pos;
        if (ZSTD_isError(result))
            return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? -ENOMEM : -EINVAL;
        return (int)to.pos;
    }
#endif
    z_stream *stream = decompressor->stream;
    stream->next_in = decompressor->input + decompressor->taken;
    stream->avail_in = (uInt)(decompressor->filled - decompressor->taken);
    stream->next_out = out;
    stream->avail_out = (uInt)room;
    int result = inflate(stream, Z_NO_FLUSH);
    decompressor->taken = decompressor->filled - stream->avail_in;
    if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR)
        return room - (int)stream->avail_out;
    return result == Z_MEM_ERROR ? -ENOMEM : -EINVAL;
}
