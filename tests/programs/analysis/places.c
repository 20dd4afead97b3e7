/* Runs code in the places where names are hard to find. Usage: places WHAT [LIBRARY...]
 *
 * Where it can, it takes one page fault in a function, so that a test knows the exact count. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

enum { FAULTS = 100 };

static volatile char *fresh_page(void)
{
    return mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

#define FAULTING(function)                                                                         \
    SEPARATE void function(void)                                                                   \
    {                                                                                              \
        for (int i = 0; i < FAULTS; i++)                                                           \
            *fresh_page() = 1;                                                                     \
    }

void cplusplus(void) __asm__("_ZN6shapes6CircleIdE4areaEv");
void rust_legacy(void) __asm__("_ZN4core3fmt5write17h0123456789abcdefE");
void rust_v0(void) __asm__("_RNvNtCs1234_7mycrate3foo3bar");
void markup(void) __asm__("\"</script><b>\"");
void controls(void) __asm__("\"red\033[31m;text\"");
/* Older assemblers take no such name in an instruction. */
static void (*volatile call_controls)(void) = controls;
void in_child(void), in_thread(void), in_handler(void);

FAULTING(cplusplus)
FAULTING(rust_legacy)
FAULTING(rust_v0)
FAULTING(markup)
FAULTING(controls)
FAULTING(in_child)
FAULTING(in_thread)
FAULTING(in_handler)

static void *run_thread(void *unused)
{
    prctl(PR_SET_NAME, "worker");
    in_thread();
    return unused;
}

static int run_tasks(char *program)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_thread, NULL) != 0 || pthread_join(thread, NULL) != 0)
        return 1;
    if (fork() == 0) {
        in_child();
        execl(program, program, "names", NULL);
        _exit(1);
    }
    return wait(NULL) < 0;
}

static void handle(int number)
{
    (void)number;
    in_handler();
    __asm__ volatile("");
}

SEPARATE static int interrupted(void)
{
    struct sigaction action = {.sa_handler = handle};
    return sigaction(SIGUSR1, &action, NULL) != 0 || raise(SIGUSR1) != 0;
}

/* A negative number of rounds never ends. */
__attribute__((always_inline)) static inline void fault_in(void (*function)(volatile char *),
                                                           long rounds)
{
    fflush(stdout);
    while (rounds-- != 0) {
        volatile char *page = fresh_page();
        function(page);
        munmap((void *)page, 1);
    }
}

/* The libraries are alike, so each is mapped where the one before it was. */
static int run_libraries(char **paths, long rounds)
{
    for (; *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW);
        void *touch = library ? dlsym(library, "touch") : NULL;
        if (!touch)
            return 1;
        printf("%p\n", touch);
        fault_in((void (*)(volatile char *))touch, rounds);
        dlclose(library);
    }
    return 0;
}

extern const char __start_copied[], __stop_copied[]; /* NOLINT: the linker chooses these names */

__attribute__((section("copied"), used)) static void store(volatile char *page)
{
    *page = 1;
}

/* Runs a copy of `store` as generated code. The file's first entry is a stale one. */
SEPARATE static int run_generated(long rounds)
{
    size_t size = (size_t)(__stop_copied - __start_copied);
    char path[64], *code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (!map || code == MAP_FAILED)
        return 1;
    memcpy(code, __start_copied, size);
    __builtin___clear_cache(code, code + size);
    fprintf(map, "%lx 400 stale\n%lx %zx LazyCompile:*hot app.js:1\n", (unsigned long)code - 16,
            (unsigned long)code, size);
    fclose(map);
    puts(path);
    fault_in((void (*)(volatile char *))code, rounds);
    return 0;
}

SEPARATE static int read_clocks(void)
{
    struct timespec now;
    for (long i = 0; i < 20000000; i++)
        clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return 0;
}

void _init(void); /* NOLINT: the linker puts it just before the stubs */

/* Unmaps the page of the linkage stubs, so that the next call faults in its stub. */
__attribute__((aligned(1 << 16))) SEPARATE static int call_stubs(void)
{
    uintptr_t start = (uintptr_t)_init & -(uintptr_t)getpagesize();
    for (int i = 0; i < FAULTS; i++)
        if (madvise((void *)start, 1, MADV_DONTNEED) < 0 || !getpid())
            return 1;
    return 0;
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "";
    if (strcmp(what, "tasks") == 0)
        return run_tasks(argv[0]);
    if (strcmp(what, "signal") == 0)
        return interrupted() != 0;
    if (strcmp(what, "libraries") == 0)
        return run_libraries(argv + 2, FAULTS);
    if (strcmp(what, "resident") == 0)
        return run_libraries(argv + 2, -1);
    if (strcmp(what, "generated") == 0)
        return run_generated(argc > 2 ? -1 : FAULTS);
    if (strcmp(what, "stubs") == 0)
        return call_stubs();
    if (strcmp(what, "clocks") == 0)
        return read_clocks();
    cplusplus();
    rust_legacy();
    rust_v0();
    markup();
    call_controls();
    return 0;
}
