#include "lib/base/format.h"

#include "lib/base/clock.h"
#include "lib/base/wide.h"

#include <endian.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIGNIFICANT = 15, EIGHT_DIGITS = 100000000 };

static const uint64_t zeros = UINT64_C(0x3030303030303030);
static const uint64_t tens[] = {1,
                                10,
                                100,
                                1000,
                                10000,
                                100000,
                                1000000,
                                10000000,
                                100000000,
                                1000000000,
                                10000000000,
                                100000000000,
                                1000000000000,
                                10000000000000,
                                100000000000000,
                                1000000000000000};

/* One digit in each byte, the first in the lowest: halves, quarters and eighths are each divided
 * side by side in one register. */
static inline uint64_t spread_digits(uint64_t number)
{
    uint64_t halves = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = halves * 10486 >> 20 & UINT64_C(0x0000007f0000007f);
    uint64_t pairs = hundreds | (halves - 100 * hundreds) << 16;
    uint64_t decades = pairs * 103 >> 10 & UINT64_C(0x000f000f000f000f);
    return decades | (pairs - 10 * decades) << 8;
}

static inline char *store_digits(char *out, uint64_t digits, int skipped)
{
    uint64_t text = htole64((digits | zeros) >> 8 * skipped);
    memcpy(out, &text, sizeof(text));
    return out + 8 - skipped;
}

static inline char *leading_digits(char *out, uint64_t number)
{
    uint64_t digits = spread_digits(number);
    return store_digits(out, digits, __builtin_ctzll(digits | UINT64_C(1) << 56) / 8);
}

char *pc_format_many_digits(char *out, uint64_t number)
{
    if (number < EIGHT_DIGITS)
        return leading_digits(out, number);
    uint64_t high = number / EIGHT_DIGITS;
    if (high < EIGHT_DIGITS) {
        out = leading_digits(out, high);
    } else {
        out = leading_digits(out, high / EIGHT_DIGITS);
        out = store_digits(out, spread_digits(high % EIGHT_DIGITS), 0);
    }
    return store_digits(out, spread_digits(number % EIGHT_DIGITS), 0);
}

char *pc_format_i64(char *out, int64_t number)
{
    *out = '-';
    return pc_format_u64(out + (number < 0), number < 0 ? -(uint64_t)number : (uint64_t)number);
}

/* Divides the number, which is not negative, by 10^8 and returns the remainder. */
static uint64_t take_eight_digits(uint64_t *high, uint64_t *low)
{
    uint64_t upper = *high % EIGHT_DIGITS << 32 | *low >> 32;
    uint64_t lower = upper % EIGHT_DIGITS << 32 | (*low & UINT32_MAX);
    *high /= EIGHT_DIGITS;
    *low = upper / EIGHT_DIGITS << 32 | lower / EIGHT_DIGITS;
    return lower % EIGHT_DIGITS;
}

char *pc_format_past_64_bits(char *out, struct pcollect_wide number)
{
    uint64_t high = (uint64_t)number.high, low = number.low, groups[3];
    size_t count = 0;
    if (number.high < 0) {
        *out++ = '-';
        high = ~high + (low == 0);
        low = -low;
    }
    while (high)
        groups[count++] = take_eight_digits(&high, &low);
    out = pc_format_u64(out, low);
    while (count)
        out = store_digits(out, spread_digits(groups[--count]), 0);
    return out;
}

/* Spreads the digits over eight bytes, and turns them all into characters at once. */
static void put_eight_hex_digits(char *out, uint32_t number)
{
    const uint64_t each = UINT64_C(0x0101010101010101);
    uint64_t digits = number;
    digits = (digits | digits << 16) & UINT64_C(0x0000ffff0000ffff);
    digits = (digits | digits << 8) & UINT64_C(0x00ff00ff00ff00ff);
    digits = (digits | digits << 4) & 15 * each;
    uint64_t letters = (digits + 6 * each) >> 4 & each;
    digits = htobe64(digits + '0' * each + letters * ('a' - '0' - 10));
    memcpy(out, &digits, sizeof(digits));
}

char *pc_format_hex(char *out, uint64_t number)
{
    if (number > UINT32_MAX) {
        int leading = __builtin_clzll(number) & ~3, length = 16 - leading / 4;
        put_eight_hex_digits(out, (uint32_t)(number << leading >> 32));
        put_eight_hex_digits(out + length - 8, (uint32_t)number);
        return out + length;
    }
    for (int shift = (63 - __builtin_clzll(number | 1)) & ~3; shift >= 0; shift -= 4)
        *out++ = "0123456789abcdef"[number >> shift & 15];
    return out;
}

/* A leading 1 keeps the fraction's zeros, and then gives its place to the point. */
static char *put_fraction(char *out, uint64_t fraction, int decimals)
{
    if (decimals == 0)
        return out;
    char *end = pc_format_many_digits(out, tens[decimals] + fraction);
    *out = '.';
    return end;
}

char *pc_format_seconds(char *out, uint64_t ns, int decimals)
{
    out = put_fraction(pc_format_u64(out, ns / PC_SECOND), ns % PC_SECOND, 9);
    return out - (decimals ? 9 - decimals : 10);
}

/* Rounds a positive number to digits * 10^(exponent - 14) and returns the exponent. */
static int round_with_libc(double number, uint64_t *digits)
{
    char text[PC_NUMBER_SIZE];
    const char *next = text;
    snprintf(text, sizeof(text), "%.*e", SIGNIFICANT - 1, number);
    for (*digits = 0; *next != 'e'; next++) {
        if (*next >= '0' && *next <= '9') /* whatever the locale's point is */
            *digits = *digits * 10 + (uint64_t)(*next - '0');
    }
    return (int)strtol(next + 1, NULL, 10);
}

/* The same, ten times as fast, where the exact product fits 128 bits. */
static int round_to_digits(double number, uint64_t *digits)
{
#ifdef __SIZEOF_INT128__
    if (number >= 1e-8 && number < 1e14) {
        uint64_t bits;
        memcpy(&bits, &number, sizeof(bits));
        int binary = (int)(bits >> 52) - 1023, shift = 52 - binary;
        uint64_t mantissa = (bits & ((UINT64_C(1) << 52) - 1)) | UINT64_C(1) << 52;
        /* 1233 / 4096 is log10(2): this starts at the right exponent or just above it. */
        for (int exponent = (binary + 1) * 1233 >> 12;; exponent--) {
            int places = SIGNIFICANT - 1 - exponent;
            __uint128_t scaled = (__uint128_t)mantissa * tens[places / 2] * tens[(places + 1) / 2];
            if (scaled >> shift < tens[SIGNIFICANT - 1])
                continue;
            __uint128_t below_half = ((__uint128_t)1 << (shift - 1)) - 1;
            *digits = (uint64_t)((scaled + below_half + (scaled >> shift & 1)) >> shift);
            if (*digits < tens[SIGNIFICANT])
                return exponent;
            *digits /= 10;
            return exponent + 1;
        }
    }
#endif
    return round_with_libc(number, digits);
}

/* Writes all 15 digits, and returns how many there are without the zeros at the end. */
static inline int put_digits(char *out, uint64_t digits)
{
    uint64_t high = spread_digits(digits / EIGHT_DIGITS),
             low = spread_digits(digits % EIGHT_DIGITS);
    store_digits(store_digits(out, high, 1), low, 0);
    return low ? SIGNIFICANT - __builtin_clzll(low) / 8
               : SIGNIFICANT - 8 - __builtin_clzll(high) / 8;
}

static char *put_significant(char *out, double number)
{
    uint64_t digits;
    int exponent = round_to_digits(number, &digits);
    if (exponent < 0 && exponent >= -5) {
        memset(out, '0', 8);
        out[1] = '.';
        out += 1 - exponent;
        return out + put_digits(out, digits);
    }
    bool plain = exponent >= 0 && exponent < SIGNIFICANT;
    int whole = plain ? exponent + 1 : 1, count = put_digits(out, digits);
    char fraction[16]; /* a fixed size is moved without a call */
    memcpy(fraction, out + whole, sizeof(fraction));
    memcpy(out + whole + 1, fraction, sizeof(fraction));
    out[whole] = '.';
    char *end = out + (count > whole ? count + 1 : whole);
    if (plain)
        return end;
    *end = 'e';
    return pc_format_i64(end + 1, exponent);
}

char *pc_format_double(char *out, double number)
{
    if (!isfinite(number))
        return stpcpy(out, isnan(number) ? "NaN" : number > 0 ? "+Inf" : "-Inf");
    *out = '-';
    out += number < 0;
    number = __builtin_fabs(number);
    if (number < 0x1p64 && (double)(uint64_t)number == number)
        return pc_format_u64(out, (uint64_t)number);
    return put_significant(out, number);
}

char *pc_format_fixed(char *out, double number, int decimals)
{
    double size = __builtin_fabs(number);
    if (!(size < 0x1p64))
        return pc_format_double(out, number);
    uint64_t whole = (uint64_t)size;
    uint64_t fraction = (uint64_t)((size - (double)whole) * (double)tens[decimals] * 2 + 1) / 2;
    *out = '-';
    out += number < 0 && (whole || fraction);
    out = pc_format_u64(out, whole + (fraction == tens[decimals]));
    return put_fraction(out, fraction == tens[decimals] ? 0 : fraction, decimals);
}

char *pc_format_time(char *out, double ns)
{
    static const char units[][4] = {" ns", " us", " ms", " s"};
    size_t unit = 0;
    for (; __builtin_fabs(ns) >= 999.5 && unit < 3; unit++)
        ns /= 1000;
    double size = __builtin_fabs(ns);
    int decimals = unit == 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
    return stpcpy(pc_format_thousands(out, pc_format_fixed(out, ns, decimals)), units[unit]);
}

char *pc_format_thousands(char *out, char *end)
{
    char *first = out + (*out == '-'), *from = first;
    while (from < end && *from >= '0' && *from <= '9')
        from++;
    size_t commas = from > first ? (size_t)(from - first - 1) / 3 : 0;
    if (commas)
        memmove(from + commas, from, (size_t)(end - from));
    for (char *to = from + commas; to > from;) {
        *--to = *--from;
        *--to = *--from;
        *--to = *--from;
        *--to = ',';
    }
    return end + commas;
}

void pc_buffer_u64(struct pc_buffer *buffer, uint64_t number)
{
    char *end = pc_buffer_reserve(buffer, PC_NUMBER_SIZE);
    if (end)
        buffer->length += (size_t)(pc_format_u64(end, number) - end);
}

void pc_buffer_i64(struct pc_buffer *buffer, int64_t number)
{
    char *end = pc_buffer_reserve(buffer, PC_NUMBER_SIZE);
    if (end)
        buffer->length += (size_t)(pc_format_i64(end, number) - end);
}

void pc_buffer_wide(struct pc_buffer *buffer, struct pcollect_wide number)
{
    char *end = pc_buffer_reserve(buffer, PC_NUMBER_SIZE);
    if (end)
        buffer->length += (size_t)(pc_format_wide(end, number) - end);
}

void pc_buffer_bits(struct pc_buffer *buffer, uint64_t bits, bool is_signed)
{
    pc_buffer_wide(buffer, pc_wide(bits, is_signed));
}

void pc_buffer_double(struct pc_buffer *buffer, double number)
{
    char *end = pc_buffer_reserve(buffer, PC_NUMBER_SIZE);
    if (end)
        buffer->length += (size_t)(pc_format_double(end, number) - end);
}
