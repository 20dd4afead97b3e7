#include "cli/view/top/groups.h"

#include "cli/flags.h"
#include "cli/process.h"
#include "cli/view/text/memory.h"
#include "lib/base/clock.h"

static const char clock_event[] = "cpu-clock";

static bool is_flag(const struct pc_given_flag *given, const char *name)
{
    return strcmp(given->flag->name, name) == 0;
}

/* It counts what the sampling group looks at. */
static int add_counted(struct pcollect_config *config, const char *specs,
                       struct pcollect_error *error)
{
    static const char *const shared_keys[] = {"target",   "cpus", "packages",
                                              "optional", "per",  "max_series"};
    int result = pcollect_config_add_events(config, "count", specs, NULL, NULL, error);
    for (size_t i = 0; i < PC_COUNT(shared_keys) && result >= 0; i++) {
        const char *value = pcollect_config_get(config, "group top", shared_keys[i]);
        if (value)
            result = pcollect_config_set(config, "group count", shared_keys[i], value, NULL, error);
    }
    return result;
}

int pc_top_complete_config(struct pcollect_config *config, const struct pc_arguments *arguments,
                           uint64_t *interval_ns, struct pcollect_error *error)
{
    int result = pcollect_config_interval(config, interval_ns, error);
    for (size_t i = 0; i < arguments->given.count && result >= 0; i++)
        if (is_flag(&arguments->given.items[i], "count"))
            result = add_counted(config, arguments->given.items[i].value, error);
    if (result < 0 || *interval_ns)
        return result;
    *interval_ns = PC_SECOND;
    return pcollect_config_set(config, "collect", "interval", "1s", NULL, error);
}

/* With `event` as the only one, on how many CPUs would the last event be opened? -1: it fails. */
static long try_alone(const struct pc_arguments *arguments, const struct pc_given_flag *event)
{
    struct pc_arguments trial = *arguments;
    memset(&trial.given, 0, sizeof(trial.given));
    for (size_t i = 0; i < arguments->given.count; i++) {
        const struct pc_given_flag *given = &arguments->given.items[i];
        if (!is_flag(given, "event") && !is_flag(given, "filter") && !is_flag(given, "ftrace") &&
            !is_flag(given, "count") && !is_flag(given, "optional"))
            PC_APPEND(&trial.given, *given);
    }
    PC_APPEND(&trial.given, *event);
    struct pcollect_options options = pc_engine_options(arguments);
    struct pcollect_config *config;
    struct pcollect_engine *engine = NULL;
    const struct pcollect_plan *plan;
    struct pcollect_error error;
    uint64_t interval;
    options.on_log = NULL;
    bool works = pc_config_from_arguments(&config, &trial, &error) >= 0 &&
                 pc_top_complete_config(config, &trial, &interval, &error) >= 0 &&
                 pcollect_engine_new(&engine, config, &options, &error) >= 0 &&
                 pcollect_engine_check(engine, &plan, &error) >= 0 && plan->event_count;
    long cpus = works ? (long)plan->events[plan->event_count - 1]->cpu_count : -1;
    pcollect_engine_free(engine);
    pcollect_config_free(config);
    free(trial.given.items);
    return cpus;
}

static void fit_event(const struct pc_arguments *arguments, struct pc_given_flag *event,
                      const struct pc_flag *count_flag, struct pc_arena *arena)
{
    struct pc_given_flag clock = *event, led = *event, counted = *event;
    clock.value = clock_event;
    led.value = pc_must(pc_arena_printf(arena, "{%s,%s}:S", clock_event, event->value));
    counted.flag = count_flag;
    long cpus = try_alone(arguments, event) < 0 ? try_alone(arguments, &clock) : -1;
    if (cpus < 0)
        return;
    /* An uncore PMU is read on one CPU for all, so what ran there says nothing about it. */
    if (try_alone(arguments, &led) == cpus) {
        pc_say("%s cannot sample, so it is read at each sample of %s", event->value, clock_event);
        *event = led;
    } else if (try_alone(arguments, &counted) >= 0) {
        pc_say("%s cannot sample, so it is counted", event->value);
        *event = counted;
    }
}

void pc_top_fit_events(struct pc_arguments *arguments, const struct pc_flag *count_flag,
                       struct pc_arena *arena)
{
    if (pc_argument(arguments, "filter") || pc_argument(arguments, "ftrace") ||
        pc_argument(arguments, "print-config"))
        return;
    for (size_t i = 0; i < arguments->given.count; i++)
        if (arguments->given.items[i].flag->family == PC_FLAGS_COUNTING)
            return; /* nothing is sampled */
    for (size_t i = 0; i < arguments->given.count; i++)
        if (is_flag(&arguments->given.items[i], "event"))
            fit_event(arguments, &arguments->given.items[i], count_flag, arena);
}
