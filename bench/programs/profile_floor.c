/* profile_floor: samples all CPUs at 99 Hz with stacks, and goes through the records four times a
 * second, until it is killed. It names nothing, and keeps only a hash of them. */
#include "core/kernel/calls.h"
#include "lib/base/map.h"

#include <unistd.h>

enum { RING_SIZE = 256 << 10, MOST_CPUS = 1024, PAUSE_US = 250000 };

static volatile uint64_t hash;

static void drain(struct perf_event_mmap_page *page)
{
    __u64 head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    while (page->data_tail != head) {
        size_t start = page->data_tail % RING_SIZE, size = head - page->data_tail;
        size = size < RING_SIZE - start ? size : RING_SIZE - start;
        hash += pc_hash((const char *)page + page->data_offset + start, size);
        __atomic_store_n(&page->data_tail, page->data_tail + size, __ATOMIC_RELEASE);
    }
}

int main(void)
{
    static struct perf_event_mmap_page *pages[MOST_CPUS];
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_freq = 99,
                                   .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                  PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
                                   .freq = 1,
                                   .exclude_idle = 1,
                                   .mmap = 1,
                                   .comm = 1};
    for (int cpu = 0; cpu < cpus; cpu++)
        if (cpu == MOST_CPUS || pc_perf_map(pc_perf_open(&attr, -1, cpu, -1, 0),
                                            (size_t)getpagesize() + RING_SIZE, &pages[cpu]) < 0)
            return 1;
    while (usleep(PAUSE_US) == 0)
        for (int cpu = 0; cpu < cpus; cpu++)
            drain(pages[cpu]);
    return 1;
}
