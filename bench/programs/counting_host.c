/*
 * Counts through the library, and prints what it found.
 *
 *   counting_host run CONFIG                 the readings that its callback got
 *   counting_host soak CONFIG INTERVALS      private memory in KB, after a tenth and after all
 *   counting_host reload CONFIG OTHER TIMES  nanoseconds for one switch between the two
 */
#include "lib/base/clock.h"
#include "lib/base/file.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pcollect/pcollect.h>
#include <stdio.h>
#include <stdlib.h>

static struct pcollect_error error;

static int must(int result)
{
    if (result < 0)
        errx(1, "%s", error.message);
    return result;
}

static struct pcollect_config *load(const char *path)
{
    struct pcollect_config *config;
    must(pcollect_config_new(&config, &error));
    must(pcollect_config_load(config, path, &error));
    return config;
}

static void count_readings(void *context, const struct pcollect_counts *counts)
{
    for (size_t i = 0; i < counts->reading_count; i++)
        *(uint64_t *)context += pcollect_status_has_value(counts->readings[i].status);
}

static void print_memory_after(struct pcollect_engine *engine, uint64_t intervals)
{
    while (pcollect_engine_health(engine)->intervals < intervals)
        must(pcollect_engine_dispatch(engine, -1, &error));
    char text[4096];
    const char *line = pc_read_text(AT_FDCWD, "/proc/self/smaps_rollup", text, sizeof(text)) > 0
                           ? strstr(text, "Anonymous:")
                           : NULL;
    if (!line)
        errx(1, "cannot read this process's memory use");
    printf("%ld\n", strtol(strchr(line, ':') + 1, NULL, 10));
}

static void time_reloads(struct pcollect_engine *engine, struct pcollect_config *first,
                         const char *other, uint64_t times)
{
    struct pcollect_config *configs[] = {load(other), first};
    uint64_t start = pc_clock_ns(CLOCK_MONOTONIC);
    for (uint64_t i = 0; i < times; i++) {
        must(pcollect_engine_reload(engine, configs[i % 2], &error));
        must(pcollect_engine_dispatch(engine, 0, &error));
    }
    printf("%" PRIu64 "\n", (pc_clock_ns(CLOCK_MONOTONIC) - start) / (times ?: 1));
    pcollect_config_free(configs[0]);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: counting_host run|soak|reload CONFIG...");
    uint64_t readings = 0, number = strtoull(argv[argc - 1], NULL, 10);
    struct pcollect_options options = {.size = sizeof(options),
                                       .plugin_directory = PLUGIN_DIRECTORY,
                                       .writer_threads = true,
                                       .context = &readings,
                                       .on_counts = count_readings};
    struct pcollect_config *config = load(argv[2]);
    struct pcollect_engine *engine;
    must(pcollect_engine_new(&engine, config, &options, &error));
    must(pcollect_engine_start(engine, &error));
    if (strcmp(argv[1], "soak") == 0) {
        print_memory_after(engine, number / 10);
        print_memory_after(engine, number);
    } else if (strcmp(argv[1], "reload") == 0) {
        time_reloads(engine, config, argv[3], number);
    } else {
        while (must(pcollect_engine_dispatch(engine, -1, &error)) == 0)
            continue;
        printf("%" PRIu64 "\n", readings);
    }
    must(pcollect_engine_stop(engine, &error));
    pcollect_engine_free(engine);
    pcollect_config_free(config);
    return 0;
}
