#include "plugins/ways/kernel/ring.h"

#include <sys/mman.h>
#include <unistd.h>

/* The kernel lays the data out twice, so with one page more a record that wraps is in one piece. */
int pc_bpf_ring_make(struct pc_objects *objects, size_t size, struct pc_bpf_ring *ring)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    void *consumer_page = NULL, *producer_page = NULL;
    ring->size = size;
    ring->map = pc_make_map(objects, BPF_MAP_TYPE_RINGBUF, 0, 0, size);
    if (ring->map < 0)
        return ring->map;
    int result =
        pc_share_map(objects, ring->map, 0, page, PROT_READ | PROT_WRITE, &consumer_page)
            ?: pc_share_map(objects, ring->map, page, size + 2 * page, PROT_READ, &producer_page);
    if (result < 0)
        return result;
    ring->consumed = consumer_page;
    ring->produced = producer_page;
    ring->data = (const char *)producer_page + page;
    return 0;
}

bool pc_bpf_ring_drain(struct pc_bpf_ring *ring, void (*visit)(void *context, const void *record),
                       void *context)
{
    unsigned long end = __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE);
    for (unsigned long at = *ring->consumed; at != end;) {
        const char *header = ring->data + (at & (ring->size - 1));
        uint32_t length = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);
        if (length & BPF_RINGBUF_BUSY_BIT)
            return false;
        visit(context, header + BPF_RINGBUF_HDR_SZ);
        at += BPF_RINGBUF_HDR_SZ + length; /* every record is whole words */
        __atomic_store_n(ring->consumed, at, __ATOMIC_RELEASE);
    }
    return true;
}
