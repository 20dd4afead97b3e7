#include "plugins/outputs/perf/zstd.h"

#include "lib/recording/perfdata.h"

#include <errno.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { HEADER_SIZE = sizeof(struct perf_event_header), PIECE = UINT16_MAX / 8 * 8 - HEADER_SIZE };

static bool prepare(struct pc_perf_compressor *compressor)
{
    if (compressor->context)
        return true;
    if (!(compressor->context = ZSTD_createCCtx()))
        return false;
    ZSTD_CCtx_setParameter(compressor->context, ZSTD_c_compressionLevel, PC_PERF_LEVEL);
    /* Records repeat in whole words, so looking for shorter matches only costs time. */
    ZSTD_CCtx_setParameter(compressor->context, ZSTD_c_minMatch, 7);
    return true;
}

/* The frame lies far enough behind `into` for a header to fit before each of its pieces. */
static size_t cut_into_records(char *into, const char *frame, size_t size)
{
    char *end = into;
    for (size_t piece; size; frame += piece, size -= piece) {
        piece = size < PIECE ? size : PIECE;
        struct perf_event_header header = {.type = PC_RECORD_COMPRESSED,
                                           .misc = pc_checksum(frame, piece),
                                           .size = (uint16_t)(HEADER_SIZE + piece)};
        memmove(end + HEADER_SIZE, frame, piece);
        memcpy(end, &header, HEADER_SIZE);
        end += header.size;
    }
    return (size_t)(end - into);
}

void pc_perf_compress(struct pc_perf_compressor *compressor, const void *data, size_t size,
                      struct pc_buffer *out)
{
    size_t bound = ZSTD_compressBound(size), headers = (bound / PIECE + 1) * HEADER_SIZE;
    char *room = pc_buffer_reserve(out, headers + bound);
    if (!room || !prepare(compressor)) {
        out->failed = true;
        return;
    }
    size_t length = ZSTD_compress2(compressor->context, room + headers, bound, data, size);
    if (ZSTD_isError(length))
        out->failed = true;
    else
        out->length += cut_into_records(room, room + headers, length);
}

void pc_perf_compressor_free(struct pc_perf_compressor *compressor)
{
    ZSTD_freeCCtx(compressor->context);
}

static int open_decoder(void **state)
{
    *state = ZSTD_createDCtx();
    return *state ? 0 : -ENOMEM;
}

static ptrdiff_t decode(void *state, const void **input, size_t *input_size, void *output,
                        size_t output_size)
{
    ZSTD_inBuffer in = {*input, *input_size, 0};
    ZSTD_outBuffer out = {output, output_size, 0};
    size_t result = ZSTD_decompressStream(state, &out, &in);
    ZSTD_ErrorCode problem = ZSTD_getErrorCode(result);
    if (problem)
        return problem == ZSTD_error_memory_allocation               ? -ENOMEM
               : problem == ZSTD_error_frameParameter_windowTooLarge ? -E2BIG
                                                                     : -EBADMSG;
    *input = (const char *)*input + in.pos;
    *input_size -= in.pos;
    return (ptrdiff_t)out.pos;
}

static void close_decoder(void *state)
{
    ZSTD_freeDCtx(state);
}

const struct pcollect_codec pc_perf_codec = {
    .size = sizeof pc_perf_codec, .open = open_decoder, .decode = decode, .close = close_decoder};
