#include "cli/record.h"

#include "cli/process.h"
#include "cli/run.h"
#include "lib/base/format.h"

#include <pcollect/recording.h>

struct record {
    const struct pc_arguments *arguments;
    const struct pcollect_engine *engine;
};

static int remember_engine(void *context, struct pcollect_engine *engine,
                           struct pcollect_error *error)
{
    struct record *record = context;
    (void)error;
    record->engine = engine;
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

/* NULL unless the flags name exactly one file. */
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

static void add_notice(void *notices, const char *text)
{
    pc_buffer_printf(notices, "; %s", text);
}

/* What an output dropped is among the samples, and its error follows. */
static void put_losses(struct pc_buffer *line, const struct pcollect_health *health, bool missing)
{
    char number[PC_NUMBER_SIZE + 1];
    if (health->lost_samples)
        pc_buffer_printf(line, ", %s lost", count_text(number, health->lost_samples));
    else if (!health->dropped_bytes && !missing)
        pc_buffer_text(line, ", none lost");
    if (health->dropped_bytes)
        pc_buffer_text(line, health->lost_samples ? ", more not written" : ", not all written");
    if (missing)
        pc_buffer_text(line, health->lost_samples ? ", more missing" : ", some missing");
}

static void say_summary(void *context)
{
    const struct record *record = context;
    const struct pcollect_health *health = pcollect_engine_health(record->engine);
    const char *path = only_path(record->arguments);
    char number[PC_NUMBER_SIZE + 1];
    struct pc_buffer line = {0}, notices = {0};
    pcollect_engine_sample_notices(record->engine, add_notice, &notices);
    pc_buffer_printf(&line, "%s sample%s", count_text(number, health->samples),
                     health->samples == 1 ? "" : "s");
    put_losses(&line, health, notices.length || notices.failed);
    if (health->throttles)
        pc_buffer_printf(&line, ", throttled %s times", count_text(number, health->throttles));
    pc_buffer_text(&line, "; wrote ");
    put_size(&line, health->written_bytes);
    if (path)
        pc_buffer_printf(&line, " to %s%s", path,
                         pc_argument(record->arguments, "keep-last") ? " and any dated dumps" : "");
    if (!pc_argument(record->arguments, "quiet") || health->lost_samples || health->dropped_bytes ||
        notices.length)
        pc_say("%s%s", pc_buffer_string(&line) ?: "", pc_buffer_string(&notices) ?: "");
    pc_buffer_free(&notices);
    pc_buffer_free(&line);
}

int pc_record(const struct pc_arguments *arguments, struct pcollect_options *options)
{
    static const struct pc_run_hooks hooks = {.started = remember_engine, .stopped = say_summary};
    struct record record = {.arguments = arguments};
    options->context = &record;
    return pc_run(arguments, options, &hooks);
}
