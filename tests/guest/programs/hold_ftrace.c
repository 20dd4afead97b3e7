/* Leaves a process behind that holds two disabled ftrace:function events with no filter. */
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT,
                                   .size = sizeof(attr),
                                   .config = argc == 2 ? strtoul(argv[1], NULL, 10) : 0,
                                   .disabled = 1};
    for (int i = 0; i < 2; i++)
        if (syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) < 0)
            return 1;
    return daemon(0, 0) < 0 || pause() < 0;
}
