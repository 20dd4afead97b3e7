/* The consumer that counts: its methods add to series, of which it makes readings. */
#ifndef CORE_COUNT_COUNTING_H
#define CORE_COUNT_COUNTING_H

#include "core/open/consumer.h"

extern const struct pc_consumer_kind pc_counting_kind;

/* For a thread that measures itself, and has no engine and no sink: ends an interval, and fills in
 * the readings of `counts`. Returns 0 or -ENOMEM. */
int pc_counting_read(struct pc_consumer *consumer, struct pcollect_counts *counts);

/* Between two intervals of a group that only reads counters: its totals start from 0 again. */
void pc_counting_start_over(struct pc_consumer *consumer);

#endif
