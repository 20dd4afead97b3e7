/* self_read EVENTS: the nanoseconds that one read of that many software events takes through the
 * library, through read(2) alone and through PAPI, each as the median of short turns. */
#include "lib/base/clock.h"

#include <linux/perf_event.h>
#include <papi.h>
#include <pcollect/self.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_EVENTS = 8, TURNS = 301, READS = 1000 };
enum contender { LIBRARY, FLOOR, PAPI, CONTENDERS };

static const struct {
    const char *name, *papi_name;
    int config;
} events[MOST_EVENTS] = {
    {"page-faults", "perf::PAGE-FAULTS", PERF_COUNT_SW_PAGE_FAULTS},
    {"task-clock", "perf::TASK-CLOCK", PERF_COUNT_SW_TASK_CLOCK},
    {"context-switches", "perf::CONTEXT-SWITCHES", PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "perf::CPU-MIGRATIONS", PERF_COUNT_SW_CPU_MIGRATIONS},
    {"minor-faults", "perf::MINOR-FAULTS", PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", "perf::MAJOR-FAULTS", PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"cpu-clock", "perf::CPU-CLOCK", PERF_COUNT_SW_CPU_CLOCK},
    {"cgroup-switches", "perf::CGROUP-SWITCHES", PERF_COUNT_SW_CGROUP_SWITCHES}};

static struct pcollect_self *open_library(int count)
{
    struct pcollect_options options = {.size = sizeof(options),
                                       .plugin_directory = PLUGIN_DIRECTORY};
    struct pcollect_self *self;
    struct pcollect_error error;
    char specs[256], *end = specs;
    for (int i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, i ? "," : ""), events[i].name);
    if (pcollect_self_open(&self, specs, &options, &error) < 0)
        fprintf(stderr, "%s\n", error.message);
    return self;
}

static int open_floor(int count)
{
    int leader = -1;
    for (int i = 0; i < count; i++) {
        struct perf_event_attr attr = {.size = sizeof(attr),
                                       .type = PERF_TYPE_SOFTWARE,
                                       .config = (uint64_t)events[i].config,
                                       .read_format = PERF_FORMAT_GROUP |
                                                      PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                      PERF_FORMAT_TOTAL_TIME_RUNNING};
        int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
        if (fd < 0)
            return -1;
        leader = i ? leader : fd;
    }
    return leader;
}

/* PAPI turns its perf_event component off on a CPU that libpfm4 does not know. */
static int open_papi(int count)
{
    int set = PAPI_NULL;
    bool ready = PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT &&
                 PAPI_create_eventset(&set) == PAPI_OK;
    for (int i = 0; ready && i < count; i++)
        ready = PAPI_add_named_event(set, events[i].papi_name) == PAPI_OK;
    return ready && PAPI_start(set) == PAPI_OK ? set : PAPI_NULL;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    int count = argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MOST_EVENTS)
        return 2;
    struct pcollect_self *self = open_library(count);
    int leader = open_floor(count), set = open_papi(count);
    int contenders = set == PAPI_NULL ? PAPI : CONTENDERS;
    bool failed = !self || leader < 0;

    static double times[CONTENDERS][TURNS];
    const struct pcollect_reading *readings;
    long long values[3 + MOST_EVENTS];
    for (int turn = 0; turn < TURNS && !failed; turn++) {
        for (int who = 0; who < contenders; who++) {
            uint64_t start = pc_clock_ns(CLOCK_MONOTONIC);
            for (int i = 0; who == LIBRARY && i < READS; i++)
                failed |= pcollect_self_read(self, &readings, NULL) != count;
            for (int i = 0; who == FLOOR && i < READS; i++)
                failed |= read(leader, values, sizeof(values)) <= 0;
            for (int i = 0; who == PAPI && i < READS; i++)
                failed |= PAPI_read(set, values) != PAPI_OK;
            times[who][turn] = (double)(pc_clock_ns(CLOCK_MONOTONIC) - start) / READS;
        }
    }
    for (int who = 0; who < contenders; who++) {
        qsort(times[who], TURNS, sizeof(double), compare);
        printf("%.1f\n", times[who][TURNS / 2]);
    }
    pcollect_self_close(self);
    return failed;
}
