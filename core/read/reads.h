/* The method that reads each instance's counters at the end of an interval. */
#ifndef CORE_READ_READS_H
#define CORE_READ_READS_H

#include "core/series/method.h"

extern const struct pc_method_kind pc_reads_method;

/* For a thread that measures itself, before anything is opened: read hardware counters from their
 * registers where that is allowed. */
void pc_reads_use_registers(struct pc_consumer *method);

#endif
