#include "cli/record.h"

#include "cli/process.h"
#include "cli/run.h"
#include "lib/base/format.h"

struct record {
    const struct pc_arguments *arguments;
    const struct pcollect_health *health;
};

static int remember_health(void *context, struct pcollect_engine *engine,
                           struct pcollect_error *error)
{
    struct record *record = context;
    (void)error;
    record->health = pcollect_engine_health(engine);
    return 0;
}

static const char *count_text(char text[PC_NUMBER_SIZE + 1], uint64_t count)
{
    *pc_format_thousands(text, pc_format_u64(text, count)) = '\0';
    return text;
}

static void put_size(struct pc_buffer *line, uint64_t bytes)
{
    static const char *const units[] = {"kB", "MB", "GB"};
    double size = (double)bytes / 1000;
    size_t unit = 0;
    for (; size >= 1000 && unit + 1 < PC_COUNT(units); unit++)
        size /= 1000;
    pc_buffer_printf(line, "%.1f %s", size, units[unit]);
}

/* NULL unless the flags name exactly one. */
static const char *only_path(const struct pc_arguments *arguments)
{
    const char *path = pc_argument(arguments, "output"), *format = pc_argument(arguments, "format");
    size_t paths = 0;
    for (size_t i = 0; i < arguments->given.count; i++)
        paths += strcmp(arguments->given.items[i].flag->name, "output") == 0;
    if (paths > 1 || pc_argument(arguments, "config") || pc_argument(arguments, "set"))
        return NULL;
    if (path)
        return strcmp(path, "-") == 0 ? "standard output" : path;
    return !format || strcmp(format, "perf") == 0 ? "perf.data" : NULL;
}

static void say_summary(void *context)
{
    const struct record *record = context;
    const struct pcollect_health *health = record->health;
    const char *path = only_path(record->arguments);
    char number[PC_NUMBER_SIZE + 1];
    struct pc_buffer line = {0};
    pc_buffer_printf(&line, "%s sample%s, ", count_text(number, health->samples),
                     health->samples == 1 ? "" : "s");
    /* What an output dropped is among the samples above, and its error follows. */
    if (health->lost_samples || !health->dropped_bytes)
        pc_buffer_printf(&line, "%s lost",
                         health->lost_samples ? count_text(number, health->lost_samples) : "none");
    if (health->dropped_bytes)
        pc_buffer_text(&line, health->lost_samples ? ", more not written" : "not all written");
    if (health->throttles)
        pc_buffer_printf(&line, ", throttled %s times", count_text(number, health->throttles));
    pc_buffer_text(&line, "; wrote ");
    put_size(&line, health->written_bytes);
    pc_say("%s%s%s", pc_buffer_string(&line) ?: "", path ? " to " : "", path ?: "");
    pc_buffer_free(&line);
}

int pc_record(const struct pc_arguments *arguments, struct pcollect_options *options)
{
    static const struct pc_run_hooks hooks = {.started = remember_health, .stopped = say_summary};
    struct record record = {.arguments = arguments};
    options->context = &record;
    return pc_run(arguments, options, &hooks);
}
