#include "plugins/outputs/series/agent.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "plugins/outputs/series/names.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define RECOUNT_NS (60 * PC_SECOND)

enum measure {
    CPU,
    MEMORY,
    DESCRIPTORS,
    DESCRIPTOR_LIMIT,
    START,
    INTERVALS,
    MISSED_INTERVALS,
    SAMPLES,
    LOST_SAMPLES,
    THROTTLES,
    DROPPED_BYTES,
    RELOADS,
    FAILED_RELOADS,
    RELOAD_RESULT,
    PAUSED,
    MEASURES
};

static const struct pc_figure measures[MEASURES] = {
    [CPU] = {PC_SERIES_AGENT "cpu_seconds_total", "User and system time of the process."},
    [MEMORY] = {PC_SERIES_AGENT "resident_memory_bytes", "Resident memory of the process."},
    [DESCRIPTORS] = {PC_SERIES_AGENT "open_fds", "Open descriptors of the process."},
    [DESCRIPTOR_LIMIT] = {PC_SERIES_AGENT "max_fds", "The limit on open descriptors."},
    [START] = {PC_SERIES_AGENT "start_time_seconds", "When this output was opened."},
    [INTERVALS] = {PC_SERIES_AGENT "intervals_total", "Intervals read."},
    [MISSED_INTERVALS] = {PC_SERIES_AGENT "missed_intervals_total",
                          "Intervals whose counts went into the next one."},
    [SAMPLES] = {PC_SERIES_AGENT "samples_total", "Samples read."},
    [LOST_SAMPLES] = {PC_SERIES_AGENT "lost_samples_total", "Samples that the kernel lost."},
    [THROTTLES] = {PC_SERIES_AGENT "throttles_total", "Times that the kernel throttled sampling."},
    [DROPPED_BYTES] = {PC_SERIES_AGENT "dropped_bytes_total",
                       "Output that a file or pipe could not take."},
    [RELOADS] = {PC_SERIES_AGENT "reloads_total", "Reloads of the config."},
    [FAILED_RELOADS] = {PC_SERIES_AGENT "failed_reloads_total", "Reloads that were refused."},
    [RELOAD_RESULT] = {PC_SERIES_AGENT "last_reload_successful",
                       "0 while the config in use is not the last one given."},
    [PAUSED] = {PC_SERIES_AGENT "paused", "1 while all collection is paused."},
};

void pc_agent_series_init(struct pc_agent_series *agent)
{
    *agent = (struct pc_agent_series){.memory_fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC),
                                      .start_ns = pc_clock_ns(CLOCK_REALTIME)};
}

void pc_agent_series_free(struct pc_agent_series *agent)
{
    pc_timeseries_table_free(agent->table);
    pc_close(&agent->memory_fd);
}

int pc_agent_series_set_labels(struct pc_agent_series *agent,
                               const struct pc_timeseries_encoding *encoding,
                               const struct pcollect_run *run)
{
    struct pc_timeseries_table *table =
        pc_timeseries_table_new_fixed(encoding, run->labels, run->label_count, measures, MEASURES);
    if (!table)
        return -ENOMEM;
    agent->table = table;
    agent->recount_ns = 0;
    return 0;
}

static uint64_t resident_bytes(int fd)
{
    char text[128] = "";
    if (pread(fd, text, sizeof(text) - 1, 0) <= 0)
        return 0;
    return strtoull(text + strcspn(text, " "), NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
}

static void recount_descriptors(struct pc_agent_series *agent)
{
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC);
    struct rlimit limit;
    if (now < agent->recount_ns)
        return;
    agent->recount_ns = now + RECOUNT_NS;
    /* Listing fails when no descriptor is left, which is when the count matters most. */
    agent->descriptors = (uint64_t)pc_count_descriptors() ?: agent->descriptors;
    agent->descriptor_limit = getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 0;
}

void pc_agent_series_update(struct pc_agent_series *agent, const struct pcollect_health *health)
{
    struct pc_timeseries_table *table = agent->table;
    pc_timeseries_start_round(table);
    recount_descriptors(agent);
    const uint64_t counts[MEASURES] = {[MEMORY] = resident_bytes(agent->memory_fd),
                                       [DESCRIPTORS] = agent->descriptors,
                                       [DESCRIPTOR_LIMIT] = agent->descriptor_limit,
                                       [START] = agent->start_ns / PC_SECOND,
                                       [INTERVALS] = health->intervals,
                                       [MISSED_INTERVALS] = health->missed_intervals,
                                       [SAMPLES] = health->samples,
                                       [LOST_SAMPLES] = health->lost_samples,
                                       [THROTTLES] = health->throttles,
                                       [DROPPED_BYTES] = health->dropped_bytes,
                                       [RELOADS] = health->reloads,
                                       [FAILED_RELOADS] = health->failed_reloads,
                                       [RELOAD_RESULT] = !health->last_reload_failed,
                                       [PAUSED] = health->paused};
    /* Before INTERVALS, 0 means that it could not be read. */
    for (int i = MEMORY; i < MEASURES; i++)
        if (counts[i] || i >= INTERVALS)
            pc_timeseries_set_count(table, table->first[i].first, counts[i]);
    pc_timeseries_set_value(table, table->first[CPU].first,
                            (double)pc_clock_ns(CLOCK_PROCESS_CPUTIME_ID) / PC_SECOND);
}
