/* switch_floor COMMAND...: has the kernel write a stack and the switch records for each context
 * switch on any CPU, into rings that overwrite themselves and that nobody reads. */
#include "core/kernel/calls.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RING_SIZE = 4 << 20 };

int main(int argc, char **argv)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
                                   .sample_period = 1,
                                   .sample_type =
                                       PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
                                   .sample_id_all = 1,
                                   .context_switch = 1};
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
        if (mmap(NULL, (size_t)getpagesize() + RING_SIZE, PROT_READ, MAP_SHARED,
                 pc_perf_open(&attr, -1, cpu, -1, 0), 0) == MAP_FAILED)
            return 1;
    if (argc > 1 && fork() == 0) {
        execvp(argv[1], argv + 1);
        _exit(127);
    }
    int status;
    return wait(&status) < 0 || status != 0;
}
