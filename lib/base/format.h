/* Numbers as text, the same in every locale. Each function needs PC_NUMBER_SIZE bytes at `out`,
 * may scribble on all of them, adds no NUL, and returns the end of what it wrote. */
#ifndef LIB_BASE_FORMAT_H
#define LIB_BASE_FORMAT_H

#include "lib/base/buffer.h"

#include <pcollect/readings.h>

enum { PC_NUMBER_SIZE = 64 };

char *pc_format_many_digits(char *out, uint64_t number);

static inline char *pc_format_u64(char *out, uint64_t number)
{
    if (number >= 10)
        return pc_format_many_digits(out, number);
    *out = (char)('0' + number);
    return out + 1;
}

char *pc_format_i64(char *out, int64_t number);
char *pc_format_past_64_bits(char *out, struct pcollect_wide number);

static inline char *pc_format_wide(char *out, struct pcollect_wide number)
{
    return number.high ? pc_format_past_64_bits(out, number) : pc_format_u64(out, number.low);
}

char *pc_format_hex(char *out, uint64_t number); /* lower case, without "0x" */

/* Nanoseconds as seconds, cut to at most 9 `decimals`. */
char *pc_format_seconds(char *out, uint64_t ns, int decimals);

/* Whole numbers below 2^64 in full, others to 15 significant digits. The text is a JSON number,
 * or else "NaN", "+Inf" or "-Inf". */
char *pc_format_double(char *out, double number);

/* Rounded to at most 9 `decimals`, for people. What is too large for that gets an exponent. */
char *pc_format_fixed(char *out, double number, int decimals);

/* Nanoseconds for people, to three digits: "512 ns", "1.25 ms" or "30.0 s". */
char *pc_format_time(char *out, double ns);

/* Puts commas into the number just formatted between `out` and `end`. */
char *pc_format_thousands(char *out, char *end);

void pc_buffer_u64(struct pc_buffer *buffer, uint64_t number);
void pc_buffer_i64(struct pc_buffer *buffer, int64_t number);
void pc_buffer_wide(struct pc_buffer *buffer, struct pcollect_wide number);
/* With `is_signed`, the bits are those of an int64_t. */
void pc_buffer_bits(struct pc_buffer *buffer, uint64_t bits, bool is_signed);
void pc_buffer_double(struct pc_buffer *buffer, double number);

#endif
