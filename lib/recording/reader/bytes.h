/* Bytes of a file that are still to be parsed. Reading past their end gives zeros or NULL, and sets
 * `overrun`, so a run of reads needs one check at its end. */
#ifndef LIB_RECORDING_READER_BYTES_H
#define LIB_RECORDING_READER_BYTES_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pc_bytes {
    const char *next;
    size_t left;
    bool overrun;
    bool swapped; /* its numbers are in the other byte order */
};

const void *pc_take_bytes(struct pc_bytes *bytes, uint64_t size);
struct pc_bytes pc_take_part(struct pc_bytes *bytes, uint64_t size);
uint32_t pc_take_u32(struct pc_bytes *bytes);
uint64_t pc_take_u64(struct pc_bytes *bytes);
struct perf_event_header pc_take_header(struct pc_bytes *bytes);
const char *pc_take_text(struct pc_bytes *bytes); /* up to a NUL; "" if there is none */

static inline struct perf_event_header pc_swapped_header(struct perf_event_header header)
{
    return (struct perf_event_header){__builtin_bswap32(header.type),
                                      __builtin_bswap16(header.misc),
                                      __builtin_bswap16(header.size)};
}

#endif
