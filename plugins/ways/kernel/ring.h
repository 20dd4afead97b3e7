/* A BPF ring buffer, which programs on all CPUs write to. */
#ifndef PLUGINS_WAYS_KERNEL_RING_H
#define PLUGINS_WAYS_KERNEL_RING_H

#include "plugins/ways/kernel/objects.h"

struct pc_bpf_ring {
    int map;
    size_t size;
    unsigned long *consumed;
    const unsigned long *produced;
    const char *data;
};

/* The size is a power of two. */
int pc_bpf_ring_make(struct pc_objects *objects, size_t size, struct pc_bpf_ring *ring);

/* Visits the records that were there when it was called. False if it had to stop at one that a
 * program is still writing. */
bool pc_bpf_ring_drain(struct pc_bpf_ring *ring, void (*visit)(void *context, const void *record),
                       void *context);

#endif
