/* Picks out the records that naming needs, at a few nanoseconds each: what describes tasks and
 * code, and one of the samples that have the same addresses in the same millisecond. */
#ifndef LIB_ANALYSIS_NAMING_SIEVE_H
#define LIB_ANALYSIS_NAMING_SIEVE_H

#include "lib/base/buffer.h"

#include <pcollect/recording.h>

enum { PC_SIEVE_BITS = 9 };

struct pc_sieve {
    bool by_address; /* no event has more addresses than its samples' own */
    uint64_t recent[1 << PC_SIEVE_BITS];
};

void pc_sieve_describe(struct pc_sieve *sieve, const struct pcollect_capture *capture);
/* For a live run's records, less its rounds. Returns whether a program was executed. */
bool pc_sieve_pass(struct pc_sieve *sieve, const struct pcollect_records *records, bool samples,
                   struct pc_buffer *out);

#endif
