/* Integers of 128 bits, for sums that may pass 64. 32-bit compilers have no such type. */
#ifndef LIB_BASE_WIDE_H
#define LIB_BASE_WIDE_H

#include <pcollect/readings.h>

/* With `is_signed`, the bits are those of an int64_t. */
static inline struct pcollect_wide pc_wide(uint64_t bits, bool is_signed)
{
    return (struct pcollect_wide){bits, is_signed && (int64_t)bits < 0 ? -1 : 0};
}

static inline void pc_wide_add(struct pcollect_wide *sum, struct pcollect_wide more)
{
    sum->low += more.low;
    sum->high += more.high + (sum->low < more.low);
}

static inline bool pc_wide_fits(struct pcollect_wide number, bool is_signed)
{
    return number.high == pc_wide(number.low, is_signed).high;
}

/* The nearest value that 64 bits hold. */
static inline uint64_t pc_wide_clamp(struct pcollect_wide number, bool is_signed)
{
    if (pc_wide_fits(number, is_signed))
        return number.low;
    if (number.high < 0)
        return is_signed ? (uint64_t)INT64_MIN : 0;
    return is_signed ? INT64_MAX : UINT64_MAX;
}

static inline double pc_wide_to_double(struct pcollect_wide number)
{
    if (pc_wide_fits(number, true))
        return (double)(int64_t)number.low;
    return (double)number.high * 0x1p64 + (double)number.low;
}

#endif
