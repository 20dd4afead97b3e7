/* overwrite_floor FILE HZ COMMAND...: samples a command's stacks into rings that the kernel writes
 * over, and stores them as they are at the end, with no description or names. */
#include "core/kernel/calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RING_SIZE = 4 << 20, MOST_CPUS = 1024 };

int main(int argc, char **argv)
{
    static void *rings[MOST_CPUS];
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    size_t size = (size_t)getpagesize() + RING_SIZE;
    FILE *file = argc < 4 || cpus > MOST_CPUS ? NULL : fopen(argv[1], "w");
    if (!file)
        return 2;
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_freq = strtoull(argv[2], NULL, 10),
                                   .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                  PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
                                   .freq = 1,
                                   .disabled = 1,
                                   .inherit = 1,
                                   .enable_on_exec = 1,
                                   .write_backward = 1};
    for (int cpu = 0; cpu < cpus; cpu++) {
        rings[cpu] = mmap(NULL, size, PROT_READ, MAP_SHARED, pc_perf_open(&attr, 0, cpu, -1, 0), 0);
        if (rings[cpu] == MAP_FAILED)
            exit(1);
    }
    if (fork() == 0) {
        execvp(argv[3], argv + 3);
        _exit(127);
    }
    wait(NULL);
    for (int cpu = 0; cpu < cpus; cpu++)
        fwrite(rings[cpu], 1, size, file);
    return fclose(file) != 0;
}
