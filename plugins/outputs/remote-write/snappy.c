/* A block is the length of the data as a varint, and then elements: literal bytes, or copies of
 * earlier data. The low two bits of an element's first byte say which. */
#include "plugins/outputs/remote-write/snappy.h"

#include <endian.h>
#include <stdint.h>
#include <string.h>

enum element { LITERAL, SHORT_COPY, LONG_COPY };

enum {
    SHORTEST_MATCH = 4,
    LONGEST_SHORT_COPY = 11,
    FARTHEST_SHORT_COPY = 2047,
    LONGEST_COPY = 64,
    LENGTHS_IN_TAG = 60, /* a longer literal's length follows its first byte */
    HASH_BITS = 13
};

static uint32_t load_32(const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof(word));
    return word;
}

static uint64_t load_64(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof(word));
    return le64toh(word);
}

static uint8_t *put_varint(uint8_t *out, size_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out++ = (uint8_t)number;
    return out;
}

static uint8_t *put_literal(uint8_t *out, const uint8_t *bytes, size_t length)
{
    if (length == 0)
        return out;
    uint8_t *tag = out++;
    size_t code = length - 1;
    if (code >= LENGTHS_IN_TAG) {
        for (; code > 0; code >>= 8)
            *out++ = (uint8_t)code;
        code = LENGTHS_IN_TAG - 1 + (size_t)(out - tag - 1);
    }
    *tag = (uint8_t)(code << 2 | LITERAL);
    return mempcpy(out, bytes, length);
}

static uint8_t *put_copies(uint8_t *out, size_t distance, size_t length)
{
    for (size_t part; length > 0; length -= part) {
        part = length < LONGEST_COPY ? length : LONGEST_COPY;
        if (part >= SHORTEST_MATCH && part <= LONGEST_SHORT_COPY &&
            distance <= FARTHEST_SHORT_COPY) {
            *out++ = (uint8_t)((distance >> 8) << 5 | (part - SHORTEST_MATCH) << 2 | SHORT_COPY);
            *out++ = (uint8_t)distance;
        } else {
            *out++ = (uint8_t)((part - 1) << 2 | LONG_COPY);
            *out++ = (uint8_t)distance;
            *out++ = (uint8_t)(distance >> 8);
        }
    }
    return out;
}

static size_t common_length(const uint8_t *earlier, const uint8_t *here, size_t most)
{
    size_t length = 0;
    for (; length + sizeof(uint64_t) <= most; length += sizeof(uint64_t)) {
        uint64_t difference = load_64(earlier + length) ^ load_64(here + length);
        if (difference)
            return length + (size_t)__builtin_ctzll(difference) / 8;
    }
    while (length < most && earlier[length] == here[length])
        length++;
    return length;
}

void pc_snappy_compress(struct pc_buffer *block, const void *data, size_t size)
{
    /* A copy is shorter than what it stands for by enough to pay for the next literal's first byte.
     * So data grows only by the lengths of long literals: a byte in 61 at worst. */
    uint8_t *start = (uint8_t *)pc_buffer_reserve(block, size + size / 32 + 16);
    if (!start)
        return;
    const uint8_t *in = data;
    uint8_t *out = put_varint(start, size);
    /* Where four bytes with each hash were last seen. The low 16 bits of the position are enough,
     * because no copy reaches farther back, and the bytes there are compared. */
    uint16_t last_seen[1 << HASH_BITS] = {0};
    size_t written = 0;
    for (size_t at = 1; at + SHORTEST_MATCH <= size;) {
        uint32_t word = load_32(in + at);
        uint16_t *seen = &last_seen[word * UINT32_C(2654435761) >> (32 - HASH_BITS)];
        size_t distance = (uint16_t)(at - *seen);
        *seen = (uint16_t)at;
        if (distance == 0 || load_32(in + at - distance) != word) {
            at++;
            continue;
        }
        size_t length = common_length(in + at - distance, in + at, size - at);
        out = put_copies(put_literal(out, in + written, at - written), distance, length);
        written = at += length;
    }
    if (written < size)
        out = put_literal(out, in + written, size - written);
    block->length += (size_t)(out - start);
}
