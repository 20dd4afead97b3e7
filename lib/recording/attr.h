#ifndef LIB_RECORDING_ATTR_H
#define LIB_RECORDING_ATTR_H

#include <linux/perf_event.h>
#include <stdint.h>

/* A perf_event_attr, with room for fields that are newer than the headers of this build. */
union pc_attr {
    struct perf_event_attr fields;
    uint64_t words[32];
};

#endif
