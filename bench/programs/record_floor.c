/* record_floor FILE TRACEPOINT_ID COMMAND...: compresses a command's samples straight from the
 * rings, with no description, checks or accounting. */
#include "core/kernel/calls.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zstd.h>

enum { RING_SIZE = 4 << 20, MOST_CPUS = 1024 };

static void drain(struct perf_event_mmap_page *page, ZSTD_CCtx *context, FILE *file)
{
    static char frame[ZSTD_COMPRESSBOUND(RING_SIZE)];
    __u64 head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    while (page->data_tail != head) {
        size_t start = page->data_tail % RING_SIZE, size = head - page->data_tail;
        size = size < RING_SIZE - start ? size : RING_SIZE - start;
        const char *data = (const char *)page + page->data_offset + start;
        fwrite(frame, 1, ZSTD_compressCCtx(context, frame, sizeof frame, data, size, 1), file);
        __atomic_store_n(&page->data_tail, page->data_tail + size, __ATOMIC_RELEASE);
    }
}

int main(int argc, char **argv)
{
    static struct pollfd rings[MOST_CPUS];
    static struct perf_event_mmap_page *pages[MOST_CPUS];
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    FILE *file = argc < 4 || cpus > MOST_CPUS ? NULL : fopen(argv[1], "w");
    if (!file)
        return 2;
    struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT,
                                   .size = sizeof attr,
                                   .config = strtoull(argv[2], NULL, 10),
                                   .sample_period = 1,
                                   .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                  PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                                                  PERF_SAMPLE_RAW,
                                   .disabled = 1,
                                   .inherit = 1,
                                   .enable_on_exec = 1,
                                   .watermark = 1,
                                   .wakeup_watermark = RING_SIZE / 4};
    for (int cpu = 0; cpu < cpus; cpu++) {
        rings[cpu] = (struct pollfd){pc_perf_open(&attr, 0, cpu, -1, 0), POLLIN, 0};
        if (pc_perf_map(rings[cpu].fd, (size_t)getpagesize() + RING_SIZE, &pages[cpu]) < 0)
            return 1;
    }
    if (fork() == 0) {
        execvp(argv[3], argv + 3);
        _exit(127);
    }
    ZSTD_CCtx *context = ZSTD_createCCtx();
    for (pid_t ended = 0; !ended;) {
        poll(rings, (nfds_t)cpus, 100);
        ended = waitpid(-1, NULL, WNOHANG);
        for (int cpu = 0; cpu < cpus; cpu++)
            drain(pages[cpu], context, file);
    }
    ZSTD_freeCCtx(context);
    return fclose(file) != 0;
}
