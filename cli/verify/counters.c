#include "cli/verify/counters.h"

#include "lib/base/clock.h"
#include "lib/base/vector.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * Real CPUs count an instruction more for each interrupt or fault, and the library's own start and
 * stop are counted too. The work is made large enough for all that to vanish in the tolerance.
 */
enum { TURNS = 5000000, COIN_TOSSES = 200000, PAGES = 4096, SLEEPS = 50, CALLS = 2000 };

/* Two instructions a turn, one of them a branch. */
#if defined(__x86_64__) || defined(__i386__)
#define KNOWN_LOOP "1: dec %0; jnz 1b"
#elif defined(__aarch64__) || defined(__arm__)
#define KNOWN_LOOP "1: subs %0, %0, #1; bne 1b"
#elif defined(__riscv)
#define KNOWN_LOOP "1: addi %0, %0, -1; bnez %0, 1b"
#elif defined(__loongarch64)
#define KNOWN_LOOP "1: addi.d %0, %0, -1; bnez %0, 1b"
#elif defined(__powerpc__)
#define KNOWN_LOOP "1: addic. %0, %0, -1; bne 1b"
#elif defined(__s390x__)
#define KNOWN_LOOP "1: aghi %0, -1; jne 1b"
#endif

/* The linker marks both ends of a section that has a name like this. */
extern const char loop_start[] __asm__("__start_known_loop");
extern const char loop_end[] __asm__("__stop_known_loop");

bool pc_is_in_known_loop(uint64_t address)
{
    return address >= (uintptr_t)loop_start && address < (uintptr_t)loop_end;
}

__attribute__((noinline, section("known_loop"))) static void run_loop(void)
{
    unsigned long turns = TURNS;
#if !defined(KNOWN_LOOP)
    while (--turns)
        __asm__ volatile("");
#elif defined(__powerpc__)
    __asm__ volatile(KNOWN_LOOP : "+r"(turns) : : "cc", "xer");
#else
    __asm__ volatile(KNOWN_LOOP : "+r"(turns) : : "cc");
#endif
}

static int expect(struct pc_answer *answer, double least, double most)
{
    answer->least += least;
    answer->most += most;
    return 0;
}

#if defined(KNOWN_LOOP)

static int retire_instructions(struct pc_answer *answer)
{
    run_loop();
    return expect(answer, 2.0 * TURNS, 2.0 * TURNS);
}

static int take_branches(struct pc_answer *answer)
{
    run_loop();
    return expect(answer, TURNS, TURNS);
}

#endif

/* No core makes more than four turns in a cycle, or runs at more than 10 GHz. */
static int spend_cycles(struct pc_answer *answer)
{
    uint64_t start_ns = pc_clock_ns(CLOCK_MONOTONIC);
    run_loop();
    return expect(answer, TURNS / 4.0, 10.0 * (double)(pc_clock_ns(CLOCK_MONOTONIC) - start_ns));
}

/* Half of the tosses are mispredicted. Some PMUs also count misses on paths that are abandoned. */
static int miss_branches(struct pc_answer *answer)
{
    uint64_t bits = pc_clock_ns(CLOCK_MONOTONIC) | 1;
    for (int i = 0; i < COIN_TOSSES; i++) {
        bits ^= bits << 13;
        bits ^= bits >> 7;
        bits ^= bits << 17;
        if (bits >> 40 & 1)
            __asm__ volatile("nop" : : : "memory"); /* keeps it a branch */
    }
    return expect(answer, COIN_TOSSES / 10.0, COIN_TOSSES * 3.0);
}

/* The scheduler's account leaves out what interrupts and the hypervisor take, and the event does
 * not. So the answer is between that account and the time that has passed. */
static int spend_time(struct pc_answer *answer)
{
    uint64_t start_ns = pc_clock_ns(CLOCK_MONOTONIC), own_ns = pc_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    while (pc_clock_ns(CLOCK_THREAD_CPUTIME_ID) - own_ns < 20 * PC_MILLISECOND)
        run_loop();
    own_ns = pc_clock_ns(CLOCK_THREAD_CPUTIME_ID) - own_ns;
    return expect(answer, (double)own_ns, (double)(pc_clock_ns(CLOCK_MONOTONIC) - start_ns));
}

/* One page again and again, so that no size of page or folio can save a fault. */
static int fault_pages(struct pc_answer *answer)
{
    char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int result = page == MAP_FAILED ? -errno : 0;
    for (int i = 0; result == 0 && i < PAGES; i++) {
        *(volatile char *)page = 1;
        result = madvise(page, 1, MADV_DONTNEED) < 0 ? -errno : 0;
    }
    if (page != MAP_FAILED)
        munmap(page, 1);
    return result ?: expect(answer, PAGES, PAGES);
}

static long switches_so_far(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

static int switch_out(struct pc_answer *answer)
{
    long before = switches_so_far();
    for (int i = 0; i < SLEEPS; i++)
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    double switches = (double)(switches_so_far() - before);
    return expect(answer, switches, switches);
}

static int make_calls(struct pc_answer *answer)
{
    for (int i = 0; i < CALLS; i++)
        syscall(SYS_getppid);
    return expect(answer, CALLS, CALLS);
}

const struct pc_known_counter pc_known_counters[] = {
#if defined(KNOWN_LOOP)
    {"instructions", "instructions", retire_instructions, 0.005, 2ull * TURNS, .hardware = true,
     .user_space = true, .in_known_loop = true},
    {"branches", "branches", take_branches, 0.005, .hardware = true, .user_space = true},
#endif
    {"cycles", "cycles", spend_cycles, 0, 4000000, .hardware = true, .user_space = true,
     .follows_time = true, .in_known_loop = true},
    {"branch-misses", "branch-misses", miss_branches, 0, .hardware = true, .user_space = true},
    {"task-clock", "task-clock", spend_time, 0.05, PC_MILLISECOND, .follows_time = true,
     .in_known_loop = true},
    {"page-faults", "page-faults", fault_pages, 0.01, 64, .user_space = true},
    {"context-switches", "context-switches", switch_out, 0.1, .follows_time = true},
    {"tracepoints", "syscalls:sys_enter_getppid", make_calls, 0, 50, .hardware = false},
};

const size_t pc_known_counter_count = PC_COUNT(pc_known_counters);
