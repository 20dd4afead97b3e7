/* The method that reads each instance's counters at the end of an interval. */
#ifndef CORE_READ_READS_H
#define CORE_READ_READS_H

#include "core/series/method.h"

extern const struct pc_method_kind pc_reads_method;

#endif
