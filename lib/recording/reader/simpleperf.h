/* What Android's simpleperf adds to perf's file layout. Functions return as those of
 * description.h do. */
#ifndef LIB_RECORDING_READER_SIMPLEPERF_H
#define LIB_RECORDING_READER_SIMPLEPERF_H

#include "lib/base/buffer.h"
#include "lib/recording/reader/description.h"

enum {
    PC_SIMPLEPERF_FIRST_RECORD = 32769,
    PC_SIMPLEPERF_RECORD_TYPES = 64, /* past all that are known, with room for more */
    PC_SIMPLEPERF_FEATURE_FACTS = 129
};

struct pc_simpleperf {
    struct pc_buffer pieces; /* of a record that was too large for one */
    uint64_t dropped;        /* samples that it says it had no room for, and left no record of */
};

static inline bool pc_is_simpleperf_record(uint32_t type)
{
    return type - PC_SIMPLEPERF_FIRST_RECORD < PC_SIMPLEPERF_RECORD_TYPES;
}

int pc_simpleperf_add_record(struct pc_simpleperf *simpleperf, struct pc_description *description,
                             uint32_t type, struct pc_bytes body);
int pc_simpleperf_add_facts(struct pc_simpleperf *simpleperf, struct pc_description *description,
                            struct pc_bytes facts);
/* Appends the record of a loss that stands for the dropped samples. */
void pc_simpleperf_put_loss(const struct pc_simpleperf *simpleperf,
                            const struct pcollect_capture *capture, struct pc_buffer *out);

#endif
