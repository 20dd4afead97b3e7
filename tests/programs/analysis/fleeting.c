/* Code whose names are easy to lose. Each function that a test looks for takes FAULTS page faults.
 * Each argument is a step, and they are taken in turn. */
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { FAULTS = 100, CODE_SIZE = 128, LARGEST_PAGE = 65536 };

#define REQUIRE(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

typedef void toucher(volatile char *pages, long page_size);

/* It refers to nothing outside itself, so a copy of it runs too. */
__attribute__((noinline, aligned(LARGEST_PAGE))) static void take_faults(volatile char *pages,
                                                                         long page_size)
{
    for (int i = 0; i < FAULTS; i++)
        pages[i * page_size] = 1;
}

static void *map_anonymous(size_t size, int protection)
{
    void *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    return memory;
}

__attribute__((noinline)) static void run(toucher *code)
{
    size_t size = FAULTS * (size_t)getpagesize();
    char *pages = map_anonymous(size, PROT_READ | PROT_WRITE);
    madvise(pages, size, MADV_NOHUGEPAGE);
    code(pages, getpagesize());
    munmap(pages, size);
}

static void move_text(void)
{
    size_t size = (size_t)getpagesize();
    char *copy = memcpy(map_anonymous(size, PROT_READ | PROT_WRITE), (void *)take_faults, size);
    __builtin___clear_cache(copy, copy + size);
    REQUIRE(mprotect(copy, size, PROT_READ | PROT_EXEC) == 0);
    REQUIRE(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, take_faults) != MAP_FAILED);
    REQUIRE(mprotect((void *)take_faults, size, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
}

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void put_words(FILE *dump, uint32_t type, uint32_t size, const uint64_t *words, size_t count)
{
    fwrite((uint32_t[]){type, size}, sizeof(uint32_t), 2, dump);
    fwrite(words, sizeof(*words), count, dump);
}

static void log_load(FILE *dump, const char *code, uint64_t index, const char *name)
{
    uint64_t address = (uintptr_t)code;
    put_words(dump, 0, (uint32_t)(56 + strlen(name) + 1 + CODE_SIZE),
              (uint64_t[]){now(), 0, address, address, CODE_SIZE, index}, 6);
    fwrite(name, 1, strlen(name) + 1, dump);
    fwrite(code, 1, CODE_SIZE, dump);
}

/* Two functions at one address in turn, and the second again after it has moved. As in V8, most of
 * the dump is written only when the program exits. */
static void generate(void)
{
    char path[32], *code = map_anonymous(4096, PROT_READ | PROT_WRITE | PROT_EXEC);
    char *elsewhere = code + 1024;
    memcpy(elsewhere, memcpy(code, (void *)take_faults, CODE_SIZE), CODE_SIZE);
    __builtin___clear_cache(code, code + 4096);
    snprintf(path, sizeof(path), "jit-%d.dump", getpid());
    FILE *dump = fopen(path, "w+e");
    REQUIRE(dump);
    fwrite((uint32_t[10]){0x4A695444, 1, 40}, sizeof(uint32_t), 10, dump);
    log_load(dump, code, 1, "made_first");
    fflush(dump);
    REQUIRE(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) != MAP_FAILED);
    run((toucher *)(void *)code);
    log_load(dump, code, 2, "made_second");
    run((toucher *)(void *)code);
    uint64_t to = (uintptr_t)elsewhere;
    put_words(dump, 1, 64, (uint64_t[]){now(), 0, to, (uintptr_t)code, to, CODE_SIZE, 2}, 7);
    run((toucher *)(void *)elsewhere);
}

/* Loads a socket filter that is attached to nothing, and has the kernel run it for a while. */
static void run_filter(const char *name, uint64_t ns)
{
    enum { LENGTH = 2002 };
    static struct bpf_insn code[LENGTH] = {{BPF_LDX | BPF_W | BPF_MEM, 0, 1, 0, 0}};
    static union bpf_attr load, test;
    static char packet[64];
    for (int i = 1; i < LENGTH - 1; i++)
        code[i] = (struct bpf_insn){BPF_ALU64 | BPF_MUL | BPF_K, 0, 0, 0, 31};
    code[LENGTH - 1].code = BPF_JMP | BPF_EXIT;
    load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
    load.insns = (uintptr_t)code;
    load.insn_cnt = LENGTH;
    load.license = (uintptr_t) "";
    snprintf(load.prog_name, sizeof(load.prog_name), "%s", name);
    test.test.prog_fd = (uint32_t)syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
    test.test.data_in = (uintptr_t)packet;
    test.test.data_size_in = sizeof(packet);
    test.test.repeat = 1000;
    for (uint64_t end = now() + ns; now() < end;)
        REQUIRE(syscall(SYS_bpf, BPF_PROG_TEST_RUN, &test, sizeof(test)) == 0);
}

int main(int count, char **steps)
{
    for (int i = 1; i < count; i++) {
        if (strcmp(steps[i], "touch") == 0)
            run(take_faults);
        else if (strcmp(steps[i], "move") == 0)
            move_text();
        else if (strcmp(steps[i], "generate") == 0)
            generate();
        else if (strncmp(steps[i], "filter:", 7) == 0)
            run_filter(steps[i] + 7, 300000000);
        else if (strncmp(steps[i], "load:", 5) == 0)
            run_filter(steps[i] + 5, 0);
        else if (strcmp(steps[i], "say") == 0)
            REQUIRE(write(STDOUT_FILENO, "here\n", 5) == 5);
        else if (strcmp(steps[i], "wait") == 0)
            REQUIRE(read(STDIN_FILENO, &(char){0}, 1) >= 0);
        else if (strcmp(steps[i], "pause") == 0)
            pause();
        else
            while (strcmp(steps[i], "forever") == 0)
                run(take_faults);
    }
    return 0;
}
