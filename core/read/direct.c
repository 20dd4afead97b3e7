#include "core/read/direct.h"

#include "core/kernel/calls.h"
#include "lib/base/clock.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

/*
 * The kernel changes a page's `lock` whenever its counter is switched in or out. While the lock
 * stays the same, the counter has run all the time, so the group's times follow from an anchor.
 *
 * This struct has a mapping of its own that fork leaves zeroed, because the child gets no pages.
 */
struct pc_direct {
    pthread_t owner; /* any other thread would read some other counter's register */
    size_t count;
    uint32_t seen_lock, anchor_lock;
    uint64_t anchor_ns, enabled_ns, running_ns; /* anchor_ns is 0 while there is no anchor */
    struct perf_event_mmap_page *pages[];
};

enum { MOST_PAGES = 64 }; /* more than any PMU has counters */

#define MAPPED_SIZE (sizeof(struct pc_direct) + MOST_PAGES * sizeof(void *))

#if defined(__x86_64__)

enum { HAS_REGISTERS = true, TOPDOWN_METRICS = 1 << 29 };

static bool read_register(uint32_t number, uint64_t *value)
{
    /* That register packs fractions, of which only the kernel makes counts. */
    if (number & TOPDOWN_METRICS)
        return false;
    *value = __builtin_ia32_rdpmc((int)number);
    return true;
}

static uint64_t read_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

enum { HAS_REGISTERS = true, CYCLE_COUNTER = 31 };

#define READ_COUNTER(n)                                                                            \
    case n:                                                                                        \
        __asm__ volatile("isb; mrs %0, pmevcntr" #n "_el0" : "=r"(*value));                        \
        return true;
// clang-format off
#define READ_TEN_COUNTERS(tens) \
    READ_COUNTER(tens##0) READ_COUNTER(tens##1) READ_COUNTER(tens##2) READ_COUNTER(tens##3) \
    READ_COUNTER(tens##4) READ_COUNTER(tens##5) READ_COUNTER(tens##6) READ_COUNTER(tens##7) \
    READ_COUNTER(tens##8) READ_COUNTER(tens##9)
// clang-format on

/* Each by its own name. The register that selects a counter is not saved for a task, so after a
 * switch it may select one that does not exist. */
static bool read_register(uint32_t number, uint64_t *value)
{
    switch (number) {
        READ_TEN_COUNTERS()
        READ_TEN_COUNTERS(1)
        READ_TEN_COUNTERS(2)
        READ_COUNTER(30)
    case CYCLE_COUNTER:
        __asm__ volatile("isb; mrs %0, pmccntr_el0" : "=r"(*value));
        return true;
    default:
        return false;
    }
}

static uint64_t read_cycles(void)
{
    uint64_t cycles;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(cycles));
    return cycles;
}

#else

enum { HAS_REGISTERS = false };

static bool read_register(uint32_t number, uint64_t *value)
{
    *value = number;
    return false;
}

static uint64_t read_cycles(void)
{
    return 0;
}

#endif

struct pc_direct *pc_direct_open(const int *fds, size_t count)
{
    if (!HAS_REGISTERS || count > MOST_PAGES)
        return NULL;
    struct pc_direct *direct =
        mmap(NULL, MAPPED_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (direct == MAP_FAILED)
        return NULL;
    direct->owner = pthread_self();
    bool usable = madvise(direct, MAPPED_SIZE, MADV_WIPEONFORK) == 0;
    for (size_t i = 0; usable && i < count; i++)
        if (fds[i] >= 0)
            usable =
                pc_perf_map(fds[i], (size_t)getpagesize(), &direct->pages[direct->count]) == 0 &&
                direct->pages[direct->count++]->cap_user_rdpmc;
    if (usable && direct->count)
        return direct;
    pc_direct_close(direct);
    return NULL;
}

void pc_direct_close(struct pc_direct *direct)
{
    if (!direct)
        return;
    while (direct->count)
        pc_perf_unmap(direct->pages[--direct->count], (size_t)getpagesize());
    munmap(direct, MAPPED_SIZE);
}

/* Only this CPU writes the page, in an interrupt or a switch, so the compiler alone needs fences.
 */
static uint32_t lock_of(const volatile struct perf_event_mmap_page *page)
{
    atomic_signal_fence(memory_order_seq_cst);
    uint32_t lock = page->lock;
    atomic_signal_fence(memory_order_seq_cst);
    return lock;
}

static bool read_count(const struct perf_event_mmap_page *page, uint64_t *count)
{
    uint32_t lock = lock_of(page), index = page->index;
    uint64_t bits = 0;
    if (!index || !page->cap_user_rdpmc || !read_register(index - 1, &bits))
        return false;
    uint64_t sign = UINT64_C(1) << ((page->pmc_width - 1) & 63);
    *count = (uint64_t)page->offset + (bits & (sign - 1)) - (bits & sign);
    return lock_of(page) == lock;
}

/* The page has the times of its last change, and may say how to get the time since from cycles. */
static bool anchor_at_page(struct pc_direct *direct, const struct perf_event_mmap_page *page)
{
    if (!page->cap_user_time)
        return false;
    uint64_t cycles = read_cycles();
    if (page->cap_user_time_short)
        cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
    unsigned shift = page->time_shift & 63;
    uint64_t since_ns = page->time_offset + (cycles >> shift) * page->time_mult +
                        ((cycles & ((UINT64_C(1) << shift) - 1)) * page->time_mult >> shift);
    pc_direct_anchor(direct, &(struct pc_group_read){.enabled_ns = page->time_enabled + since_ns,
                                                     .running_ns = page->time_running + since_ns});
    return true;
}

bool pc_direct_read(struct pc_direct *direct, struct pc_group_read *read)
{
    if (!direct->count || !pthread_equal(direct->owner, pthread_self()))
        return false;
    const struct perf_event_mmap_page *leader = direct->pages[0];
    direct->seen_lock = lock_of(leader);
    for (size_t i = 0; i < direct->count; i++)
        if (!read_count(direct->pages[i], &read->values[i]))
            return false;
    bool anchored = direct->anchor_ns && direct->anchor_lock == direct->seen_lock;
    if (!anchored && !anchor_at_page(direct, leader))
        return false;
    uint64_t since_ns = pc_clock_ns(CLOCK_MONOTONIC) - direct->anchor_ns;
    read->count = direct->count;
    read->enabled_ns = direct->enabled_ns + since_ns;
    read->running_ns = direct->running_ns + since_ns;
    return lock_of(leader) == direct->seen_lock;
}

/* If the lock has moved since it was seen, this anchor is simply never used. */
void pc_direct_anchor(struct pc_direct *direct, const struct pc_group_read *read)
{
    if (!direct->count || !direct->pages[0]->index)
        return;
    direct->anchor_lock = direct->seen_lock;
    direct->anchor_ns = pc_clock_ns(CLOCK_MONOTONIC);
    direct->enabled_ns = read->enabled_ns;
    direct->running_ns = read->running_ns;
}
