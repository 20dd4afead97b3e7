/* Turning the values of a device's counter, which may wrap or be reset, into counts. */
#ifndef CORE_READ_WRAPS_H
#define CORE_READ_WRAPS_H

#include <pcollect/plugin.h>

struct pc_wrapping {
    const struct pcollect_event *event;
    uint64_t value, resets;    /* at the last read */
    double rate, highest_rate; /* counts in each ns */
    uint64_t watched_ns;       /* for which those were measured */
};

/* The time between two reads. A read takes time itself, so only bounds are known. */
struct pc_lapse {
    uint64_t least_ns, most_ns;
};

struct pc_advance {
    uint64_t count;
    const char *doubt; /* why the count may be too low, or NULL */
    bool misdeclared;  /* the counter did what its event says that it cannot */
};

static inline uint64_t pc_largest_value(const struct pcollect_event *event)
{
    return event->counter_bits ? UINT64_MAX >> (64 - event->counter_bits) : UINT64_MAX;
}

struct pc_advance pc_wrapping_advance(struct pc_wrapping *counter, uint64_t value, uint64_t resets,
                                      struct pc_lapse lapse);

/* How soon it must be read again so that no wrap is missed, or UINT64_MAX. */
uint64_t pc_wrapping_patience_ns(const struct pc_wrapping *counter);

#endif
