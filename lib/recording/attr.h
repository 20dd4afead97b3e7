#ifndef LIB_RECORDING_ATTR_H
#define LIB_RECORDING_ATTR_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* A perf_event_attr, with room for fields that are newer than the headers of this build. */
union pc_attr {
    struct perf_event_attr fields;
    uint64_t words[32];
};

/* Does it count nanoseconds, and sample on a timer? */
static inline bool pc_attr_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* Is each unit that it counts one sample? Then samples and losses add up to its count exactly. */
static inline bool pc_attr_samples_every_hit(const struct perf_event_attr *attr)
{
    return !attr->freq && attr->sample_period == 1 && !(attr->sample_type & PERF_SAMPLE_PERIOD) &&
           !pc_attr_is_clock(attr);
}

#endif
