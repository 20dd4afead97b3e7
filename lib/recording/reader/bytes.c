#include "lib/recording/reader/bytes.h"

#include <string.h>

const void *pc_take_bytes(struct pc_bytes *bytes, uint64_t size)
{
    const char *taken = bytes->next;
    if (size > bytes->left || bytes->overrun) {
        bytes->overrun = true;
        bytes->left = 0;
        return NULL;
    }
    bytes->next += size;
    bytes->left -= (size_t)size;
    return taken;
}

struct pc_bytes pc_take_part(struct pc_bytes *bytes, uint64_t size)
{
    const char *part = pc_take_bytes(bytes, size);
    return part ? (struct pc_bytes){part, (size_t)size, false, bytes->swapped}
                : (struct pc_bytes){"", 0, true, false};
}

/* Leaves `number` as it is past the end. */
static void take_number(struct pc_bytes *bytes, void *number, size_t size)
{
    const void *taken = pc_take_bytes(bytes, size);
    if (taken)
        memcpy(number, taken, size);
}

uint32_t pc_take_u32(struct pc_bytes *bytes)
{
    uint32_t number = 0;
    take_number(bytes, &number, sizeof number);
    return bytes->swapped ? __builtin_bswap32(number) : number;
}

uint64_t pc_take_u64(struct pc_bytes *bytes)
{
    uint64_t number = 0;
    take_number(bytes, &number, sizeof number);
    return bytes->swapped ? __builtin_bswap64(number) : number;
}

struct perf_event_header pc_take_header(struct pc_bytes *bytes)
{
    struct perf_event_header header = {0};
    take_number(bytes, &header, sizeof header);
    return bytes->swapped ? pc_swapped_header(header) : header;
}

const char *pc_take_text(struct pc_bytes *bytes)
{
    return pc_take_bytes(bytes, strnlen(bytes->next, bytes->left) + 1) ?: "";
}
