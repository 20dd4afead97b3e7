/* The time-stamp counter of x86. */
#ifndef LIB_BASE_TSC_H
#define LIB_BASE_TSC_H

#include <stdint.h>

/* Where a snapshot keeps the rate, beside the copy of sysfs. */
#define PC_TSC_RATE_FILE "tsc_hz"

/* Its ticks in a second, to the nearest 100,000, or 0 if there is no such counter to read. Linux
 * does not show the rate, so this measures it, which takes a millisecond. */
uint64_t pc_tsc_rate(void);

#endif
