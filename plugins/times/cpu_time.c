#include "plugins/times/cpu_time.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/vector.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { LARGEST_FILE = 16 << 20, PATH_SIZE = 64, FIELDS_BEFORE_TIMES = 11 };

static uint64_t take_ticks(char **at)
{
    return strtoull(*at, at, 10) * (PC_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

int pc_add_time_of_cpu(struct pc_machine_times *machine, int cpu, struct pc_cpu_time *time)
{
    enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, COLUMNS };
    uint64_t ns[COLUMNS];
    char label[PATH_SIZE];
    /* The file's figures move by whole ticks, which are longer than this. */
    if (pc_clock_ns(CLOCK_MONOTONIC) - machine->read_ns > PC_MILLISECOND) {
        machine->text.length = 0;
        int result = pc_read_file(AT_FDCWD, "/proc/stat", &machine->text, LARGEST_FILE);
        if (result < 0)
            return result;
        machine->read_ns = pc_clock_ns(CLOCK_MONOTONIC);
    }
    int length = snprintf(label, sizeof(label), "\ncpu%d ", cpu);
    char *at = strstr(machine->text.data, label);
    if (!at)
        return -ENODEV;
    at += length;
    for (size_t i = 0; i < COLUMNS; i++)
        ns[i] = take_ticks(&at);
    time->user_ns += ns[USER] + ns[NICE];
    time->system_ns += ns[SYSTEM] + ns[IRQ] + ns[SOFTIRQ];
    return 0;
}

static int add_stat(const char *path, bool with_waited_for, struct pc_cpu_time *time)
{
    struct pc_buffer text = {0};
    int result = pc_read_file(AT_FDCWD, path, &text, LARGEST_FILE);
    /* The task's name comes before, and may hold anything. */
    char *at = result == 0 ? strrchr(text.data, ')') : NULL;
    for (size_t i = 0; at && i <= FIELDS_BEFORE_TIMES; i++)
        at = strchr(at + 1, ' ');
    for (int i = 0; at && i <= with_waited_for; i++) {
        time->user_ns += take_ticks(&at);
        time->system_ns += take_ticks(&at);
    }
    pc_buffer_free(&text);
    return result ?: at ? 0 : -EIO;
}

int pc_add_time_of_task(long id, bool whole_process, struct pc_cpu_time *time)
{
    char path[PATH_SIZE];
    if (whole_process)
        snprintf(path, sizeof(path), "/proc/%ld/stat", id);
    else
        snprintf(path, sizeof(path), "/proc/%ld/task/%ld/stat", id, id);
    return add_stat(path, false, time);
}

struct descent {
    PC_VECTOR(long) pending;
    long process; /* whose threads are being listed */
};

static int note_children(struct descent *descent, const char *path)
{
    struct pc_buffer text = {0};
    int result = pc_read_file(AT_FDCWD, path, &text, LARGEST_FILE);
    long child;
    for (char *at = text.data; result == 0 && (child = strtol(at, &at, 10)) > 0;)
        result = PC_PUSH(&descent->pending, child);
    pc_buffer_free(&text);
    return result;
}

/* A task may end at any moment, and its time then turns up in its parent's. */
static int unless_ended(int result)
{
    return result == -ENOENT || result == -ESRCH ? 0 : result;
}

static int note_children_of_thread(void *context, const struct dirent *thread)
{
    struct descent *descent = context;
    char path[PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%ld/task/%.10s/children", descent->process, thread->d_name);
    return unless_ended(note_children(descent, path));
}

static uint64_t ns_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * PC_SECOND + (uint64_t)time.tv_usec * 1000;
}

/* A parent is read before its children, so that one which ends meanwhile is never counted twice. */
int pc_add_time_of_children(struct pc_cpu_time *time)
{
    struct descent descent = {0};
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    time->user_ns += ns_of(usage.ru_utime);
    time->system_ns += ns_of(usage.ru_stime);
    int result = note_children(&descent, "/proc/thread-self/children");
    while (result == 0 && descent.pending.count) {
        char stat[PATH_SIZE], threads[PATH_SIZE];
        descent.process = descent.pending.items[--descent.pending.count];
        snprintf(stat, sizeof(stat), "/proc/%ld/stat", descent.process);
        snprintf(threads, sizeof(threads), "/proc/%ld/task", descent.process);
        result = unless_ended(
            add_stat(stat, true, time)
                ?: pc_list_directory(AT_FDCWD, threads, note_children_of_thread, &descent));
    }
    free(descent.pending.items);
    return result;
}
