#include "cli/flags.h"

#include "cli/process.h"
#include "cli/trigger_events.h"
#include "lib/base/arena.h"
#include "lib/base/error.h"
#include "lib/base/number.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum effect {
    NONE,
    COLLECT_KEY,
    INTERVAL,
    DELAY,
    ANY_KEY,
    /* From here on a flag describes the group, so it makes no sense beside -c. */
    GROUP_KEY,
    DETAIL,
    EVENTS,
    EVENT_KEY,
    TARGET,
    PLACES,
    CALL_GRAPH,
    RING_SIZE,
    /* From here on it describes an output. */
    OUTPUT_KEY,
    RECORDING_KEY,
    RECORDER_KEY,
    APPEND
};

const struct pc_flag pc_shared_flags[] = {
    {"event", 'e', "SPECS", "events, separated by commas; may be repeated", PC_FLAGS_EVENTS, EVENTS,
     NULL, NULL},
    {"filter", 0, "EXPR", "a filter for the -e before it", PC_FLAGS_EVENTS, EVENT_KEY, "filter",
     NULL},
    {"ftrace", 0, "FUNCS", "kernel functions for the -e before it", PC_FLAGS_EVENTS, EVENT_KEY,
     "functions", NULL},
    {"by", 0, "FIELDS", "split the -e before it by these fields", PC_FLAGS_COUNTING, EVENT_KEY,
     "by", NULL},
    {"sum", 0, "FIELD", "add up this field of the -e before it", PC_FLAGS_COUNTING, EVENT_KEY,
     "sum", NULL},
    {"histogram", 0, "FIELD", "a histogram of this field of the -e before it", PC_FLAGS_COUNTING,
     EVENT_KEY, "histogram", NULL},
    {"metrics", 'M', "NAMES", "metrics or sets of them, with their events; see 'list metrics'",
     PC_FLAGS_COUNTING, GROUP_KEY, "metrics", NULL},
    {"topdown", 0, NULL, "-M topdown", PC_FLAGS_COUNTING, GROUP_KEY, "metrics", "topdown"},
    {"detailed", 'd', NULL, "add the caches' miss ratios; more with -dd and -ddd",
     PC_FLAGS_COUNTING, DETAIL, "metrics", NULL},
    {"optional", 0, NULL, "go on without events that are missing or denied", PC_FLAGS_EVENTS,
     GROUP_KEY, "optional", "yes"},
    {"all-cpus", 'a', NULL, "measure the whole system", PC_FLAGS_EVENTS, TARGET, "system", NULL},
    {"pid", 'p', "PIDS", "measure running processes", PC_FLAGS_EVENTS, TARGET, "pid", NULL},
    {"tid", 't', "TIDS", "measure running threads", PC_FLAGS_EVENTS, TARGET, "tid", NULL},
    {"cgroup", 'G', "GLOBS", "measure cgroups", PC_FLAGS_EVENTS, TARGET, "cgroup", NULL},
    {"cpu", 'C', "LIST", "only these CPUs, such as 0-3,8", PC_FLAGS_EVENTS, PLACES, "cpus", NULL},
    {"package", 0, "LIST", "only these packages", PC_FLAGS_EVENTS, PLACES, "packages", NULL},
    {"per", 0, "KEYS", "split by process comm thread cgroup cpu core die package node pmu",
     PC_FLAGS_COUNTING, GROUP_KEY, "per", NULL},
    {"no-aggr", 'A', NULL, "--per cpu", PC_FLAGS_COUNTING, GROUP_KEY, "per", "cpu"},
    {"per-core", 0, NULL, "--per core", PC_FLAGS_COUNTING, GROUP_KEY, "per", "core"},
    {"per-die", 0, NULL, "--per die", PC_FLAGS_COUNTING, GROUP_KEY, "per", "die"},
    {"per-socket", 0, NULL, "--per package", PC_FLAGS_COUNTING, GROUP_KEY, "per", "package"},
    {"per-node", 0, NULL, "--per node", PC_FLAGS_COUNTING, GROUP_KEY, "per", "node"},
    {"per-thread", 0, NULL, "--per thread", PC_FLAGS_COUNTING, GROUP_KEY, "per", "thread"},
    {"max-series", 0, "N", "past this many series, add the rest up as (other)", PC_FLAGS_COUNTING,
     GROUP_KEY, "max_series", NULL},
    {"aggregate", 0, "WHERE", "add up a breakdown's hits in: auto, kernel or user",
     PC_FLAGS_COUNTING, GROUP_KEY, "aggregate", NULL},
    {"freq", 'F', "HZ", "samples each second", PC_FLAGS_SAMPLING, GROUP_KEY, "frequency", NULL},
    {"period", 0, "N", "one sample for every N events", PC_FLAGS_SAMPLING, GROUP_KEY, "period",
     NULL},
    {"stacks", 'g', NULL, "--call-graph fp", PC_FLAGS_SAMPLING, GROUP_KEY, "stack", "fp"},
    {"call-graph", 0, "MODE", "record stacks: fp, dwarf or dwarf,SIZE", PC_FLAGS_SAMPLING,
     CALL_GRAPH, "stack", NULL},
    {"off-cpu", 0, NULL, "also record where threads wait, and for how long", PC_FLAGS_SAMPLING,
     GROUP_KEY, "off_cpu", "yes"},
    {"data", 'd', NULL, "record data addresses, such as those of page faults", PC_FLAGS_SAMPLING,
     GROUP_KEY, "addresses", "yes"},
    {"ring-size", 'm', "SIZE", "each CPU's ring; -m takes a bare number as pages", PC_FLAGS_EVENTS,
     RING_SIZE, "ring_size", NULL},
    {"interval", 'I', "TIME", "report this often; a bare number is milliseconds", PC_FLAGS_EVENTS,
     INTERVAL, "interval", NULL},
    {"duration", 0, "TIME", "stop after this long, such as 10s", PC_FLAGS_EVENTS, COLLECT_KEY,
     "duration", NULL},
    {"delay", 'D', "TIME", "start later; a bare number is milliseconds, and -1 starts paused",
     PC_FLAGS_EVENTS, DELAY, "delay", NULL},
    {"control", 0, "CHANNEL", "take perf's commands from fifo:CTL[,ACK] or fd:N[,M]",
     PC_FLAGS_EVENTS, COLLECT_KEY, "control", NULL},
    {"repeat", 'r', "N", "run the command N times, and show means and their spread",
     PC_FLAGS_OUTPUT, COLLECT_KEY, "repeat", NULL},
    {"warmup", 0, "N", "first run the command N times without reporting", PC_FLAGS_OUTPUT,
     COLLECT_KEY, "warmup", NULL},
    {"output", 'o', "PATH", "where to write; - is standard output; may be repeated",
     PC_FLAGS_OUTPUT, OUTPUT_KEY, "path", NULL},
    {"format", 0, "NAME", "table, csv, jsonl, perf or a plugin's; one for each -o", PC_FLAGS_OUTPUT,
     OUTPUT_KEY, "format", NULL},
    {"append", 0, NULL, "add to existing output files", PC_FLAGS_OUTPUT, APPEND, NULL, NULL},
    {"compress", 0, "HOW", "zstd or none, for recordings", PC_FLAGS_OUTPUT, RECORDING_KEY, NULL,
     NULL},
    {"no-names", 0, NULL, "do not store the names of the sampled code in recordings",
     PC_FLAGS_OUTPUT, RECORDING_KEY, NULL, NULL},
    {"keep-last", 0, "TIME", "write nothing but dumps of this much: on SIGUSR2, and at the end",
     PC_FLAGS_OUTPUT, RECORDER_KEY, "keep_last", NULL},
    {"keep-size", 0, "SIZE", "the most memory for that; 256M unless given", PC_FLAGS_OUTPUT,
     RECORDER_KEY, "keep_size", NULL},
    {"dump-on", 0, "EXPR", "also dump when this turns true, such as 'page-faults > 1000'",
     PC_FLAGS_OUTPUT, RECORDER_KEY, "dump_on", NULL},
    {"dump-after", 0, "TIME", "add this much of what follows to each dump", PC_FLAGS_OUTPUT,
     RECORDER_KEY, "dump_after", NULL},
    {"config", 'c', "PATH", "an INI file, or a directory of them", PC_FLAGS_CONFIG, NONE, NULL,
     NULL},
    {"plugin", 0, "PATH", "load this plugin too; may be repeated", PC_FLAGS_CONFIG, COLLECT_KEY,
     "plugins", NULL},
    {"set", 0, "SECTION.KEY=VALUE", "set any key of the config", PC_FLAGS_CONFIG, ANY_KEY, NULL,
     NULL},
    {"drop-admin", 0, NULL, "give up CAP_SYS_ADMIN if this kernel counts without it",
     PC_FLAGS_OUTPUT, NONE, NULL, NULL},
    {"watch-config", 0, NULL, "reload the config of -c when its files change", PC_FLAGS_OUTPUT,
     NONE, NULL, NULL},
    {"print-config", 0, NULL, "print the config as INI and exit", PC_FLAGS_CONFIG, NONE, NULL,
     NULL},
    {0}};

#define USUAL_EVENTS                                                                               \
    "context-switches, cpu-migrations, page-faults, cycles, instructions, branches, branch-misses"

/* Once `result` is negative every step does nothing, so one check at the end is enough. */
struct builder {
    const struct pc_arguments *arguments;
    struct pcollect_config *config;
    struct pcollect_error *error;
    struct pc_arena arena;
    const char *group; /* the section */
    bool loaded;       /* from -c */
    bool records;      /* an output of the flags is a recording */
    int result;
};

#define EACH_GIVEN(given, builder)                                                                 \
    for (const struct pc_given_flag *(given) = (builder)->arguments->given.items;                  \
         (given) && (given) < end_of_given(builder); (given)++)

static const struct pc_given_flag *end_of_given(const struct builder *builder)
{
    return builder->arguments->given.items + builder->arguments->given.count;
}

static bool has(const struct builder *builder, const char *flag)
{
    return pc_argument(builder->arguments, flag) != NULL;
}

PCOLLECT_PRINTF(2, 3) static void refuse(struct builder *builder, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (builder->result >= 0)
        builder->result = pc_vfail(builder->error, -EINVAL, format, args);
    va_end(args);
}

/* A NULL among the first three strings is an allocation that failed. */
static void set(struct builder *builder, const char *section, const char *key, const char *value,
                const char *origin)
{
    if (builder->result >= 0)
        builder->result =
            section && key && value
                ? pcollect_config_set(builder->config, section, key, value, origin, builder->error)
                : pc_no_memory(builder->error);
}

static void add_events(struct builder *builder, const char *specs,
                       const struct pcollect_label *keys, size_t key_count)
{
    if (builder->result >= 0)
        builder->result =
            pcollect_config_add_events_with(builder->config, builder->arguments->subcommand->name,
                                            specs, keys, key_count, builder->error);
}

/* The values of every use of a flag, as one list. */
static const char *joined(struct builder *builder, const struct pc_flag *flag)
{
    const char *list = "";
    EACH_GIVEN (given, builder)
        if (given->flag == flag && list)
            list = pc_arena_printf(&builder->arena, "%s%s%s", list, *list ? "," : "", given->value);
    return list;
}

static void apply_event(struct builder *builder, const struct pc_given_flag *event)
{
    struct pcollect_label keys[PC_COUNT(pc_shared_flags)];
    size_t count = 0;
    for (const struct pc_given_flag *given = event + 1;
         given < end_of_given(builder) && given->flag->effect != EVENTS; given++) {
        if (given->flag->effect != EVENT_KEY)
            continue;
        size_t place = 0;
        while (place < count && keys[place].name != given->flag->key)
            place++;
        if (place == count)
            keys[count++] = (struct pcollect_label){given->flag->key, given->value};
        else if (strcmp(given->flag->key, "by") != 0)
            refuse(builder, "%s is given twice for '%s'", given->spelling, event->value);
        else if (keys[place].value)
            keys[place].value =
                pc_arena_printf(&builder->arena, "%s,%s", keys[place].value, given->value);
    }
    if (count)
        add_events(builder, event->value, keys, count);
    else if (builder->arguments->subcommand->samples && strcmp(event->value, "off-cpu") == 0)
        set(builder, builder->group, "off_cpu", "yes", event->spelling);
    else
        set(builder, builder->group, "events", event->value, event->spelling);
}

static void apply_any_key(struct builder *builder, const struct pc_given_flag *given)
{
    const char *text = given->value, *equals = strchrnul(text, '=');
    const char *dot = memrchr(text, '.', (size_t)(equals - text));
    if (!dot || !*equals) {
        refuse(builder, "--set %s: expected SECTION.KEY=VALUE, such as labels.rack=r12", text);
        return;
    }
    set(builder, pc_arena_strndup(&builder->arena, text, (size_t)(dot - text)),
        pc_arena_strndup(&builder->arena, dot + 1, (size_t)(equals - dot - 1)), equals + 1,
        given->spelling);
}

static void apply_call_graph(struct builder *builder, const struct pc_given_flag *given)
{
    size_t length = strcspn(given->value, ",");
    set(builder, builder->group, "stack", pc_arena_strndup(&builder->arena, given->value, length),
        given->spelling);
    if (given->value[length])
        set(builder, builder->group, "stack_size", given->value + length + 1, given->spelling);
}

/* The value as a config has it, where perf's flag has other units. */
static const char *value_of(struct builder *builder, const struct pc_given_flag *given)
{
    const char *value = given->flag->value ? given->flag->value : given->value;
    uint64_t pages;
    if ((given->flag->effect == INTERVAL || given->flag->effect == DELAY) &&
        !value[strspn(value, "0123456789.")])
        return pc_arena_printf(&builder->arena, "%sms", value);
    if (given->flag->effect == RING_SIZE && given->spelling[1] == 'm' &&
        pc_parse_u64(value, &pages) == 0 && pages <= UINT32_MAX)
        return pc_arena_printf(&builder->arena, "%llu",
                               (unsigned long long)pages * (unsigned)getpagesize());
    return value;
}

/* It sets one of two keys that exclude each other, and so undoes the other. */
static void apply_delay(struct builder *builder, const struct pc_given_flag *given)
{
    bool pauses = strcmp(given->value, "-1") == 0;
    if (pauses || pcollect_config_get(builder->config, "collect", "paused"))
        set(builder, "collect", "paused", pauses ? "yes" : "no", given->spelling);
    if (!pauses || pcollect_config_get(builder->config, "collect", "delay"))
        set(builder, "collect", "delay", pauses ? "0" : value_of(builder, given), given->spelling);
}

static void apply_flags(struct builder *builder)
{
    static const char *const details[] = {"detail", "detail2", "detail3"};
    size_t detail = 0;
    bool after_event = false;
    EACH_GIVEN (given, builder) {
        const struct pc_flag *flag = given->flag;
        switch (flag->effect) {
        case COLLECT_KEY:
        case INTERVAL:
            set(builder, "collect", flag->key, value_of(builder, given), given->spelling);
            break;
        case GROUP_KEY:
        case RING_SIZE:
            set(builder, builder->group, flag->key, value_of(builder, given), given->spelling);
            break;
        case DELAY:
            apply_delay(builder, given);
            break;
        case DETAIL:
            if (detail < PC_COUNT(details))
                set(builder, builder->group, flag->key, details[detail++], given->spelling);
            break;
        case PLACES:
            set(builder, builder->group, flag->key, joined(builder, flag), given->spelling);
            break;
        case CALL_GRAPH:
            apply_call_graph(builder, given);
            break;
        case EVENTS:
            apply_event(builder, given);
            after_event = true;
            break;
        case EVENT_KEY:
            if (!after_event)
                refuse(builder, "%s must come after the -e that it is for", given->spelling);
            break;
        default:
            break;
        }
    }
}

/* Returns the kind of target that the flags name, or NULL. */
static const char *apply_target(struct builder *builder)
{
    const struct pc_given_flag *chosen = NULL, *places = NULL;
    EACH_GIVEN (given, builder) {
        if (given->flag->effect == PLACES)
            places = given;
        /* perf wants -a beside -G. */
        if (given->flag->effect != TARGET || (given->flag->letter == 'a' && has(builder, "cgroup")))
            continue;
        if (chosen && chosen->flag != given->flag)
            refuse(builder,
                   "%s and %s name different targets; use one, or a group for each in a "
                   "config",
                   chosen->spelling, given->spelling);
        chosen = given;
    }
    if (!chosen && !places)
        return NULL;
    if (!chosen || !chosen->flag->argument) {
        set(builder, builder->group, "target", "system", (chosen ? chosen : places)->spelling);
        return "system";
    }
    const char *kind = chosen->flag->key, *list = joined(builder, chosen->flag);
    set(builder, builder->group, "target",
        list ? pc_arena_printf(&builder->arena, "%s:%s", kind, list) : NULL, chosen->spelling);
    return kind;
}

static bool samples(const struct builder *builder)
{
    unsigned families = 0;
    EACH_GIVEN (given, builder)
        families |= given->flag->family;
    /* `top` takes both kinds of flag, and counts when it is asked for a breakdown. */
    return (families & PC_FLAGS_SAMPLING) ||
           (builder->arguments->subcommand->samples && !(families & PC_FLAGS_COUNTING));
}

static void add_usual_events(struct builder *builder, bool whole_cpus)
{
    if (samples(builder)) {
        if (!has(builder, "off-cpu")) /* waits can only be added to time */
            set(builder, "event default", "spec", "cycles", "the default event");
        set(builder, "event default", "spec", "cpu-clock", "the default event");
        add_events(builder, "default", NULL, 0);
        return;
    }
    add_events(builder, whole_cpus ? "cpu-clock, " USUAL_EVENTS : "task-clock, " USUAL_EVENTS, NULL,
               0);
    if (!has(builder, "optional"))
        set(builder, builder->group, "optional", "some", NULL);
    set(builder, "metric ipc", "expr", "instructions / cycles", NULL);
}

/* A trigger reads counts, so flags that sample get a second group, unless --set makes one. */
static bool needs_trigger_group(const struct builder *builder)
{
    if (!has(builder, "dump-on") || builder->loaded || !builder->group || !samples(builder))
        return false;
    EACH_GIVEN (given, builder)
        if (given->flag->effect == ANY_KEY &&
            strncmp(given->value, "group", strlen("group")) == 0 &&
            strncmp(given->value, builder->group, strlen(builder->group)) != 0)
            return false;
    return true;
}

static void add_trigger_group(struct builder *builder)
{
    static const char *const shared_keys[] = {"target", "cpus", "packages"};
    for (size_t i = 0; i < PC_COUNT(shared_keys); i++) {
        const char *value = pcollect_config_get(builder->config, builder->group, shared_keys[i]);
        if (value)
            set(builder, "group " PC_TRIGGER_GROUP, shared_keys[i], value, "--dump-on");
    }
    if (builder->result >= 0)
        builder->result = pc_add_trigger_events(
            builder->config, pc_argument(builder->arguments, "dump-on"), builder->error);
}

static void complete_group(struct builder *builder)
{
    const char *target = apply_target(builder);
    if (!target)
        target = builder->arguments->operands[0] ? "command" : "system";
    if (!has(builder, "event") && !has(builder, "metrics") && !has(builder, "topdown"))
        add_usual_events(builder, strcmp(target, "system") == 0);
    if (strcmp(builder->arguments->subcommand->name, "record") == 0 && has(builder, "interval") &&
        !has(builder, "dump-on"))
        refuse(builder, "-I is for counting; -F or --period says how often to sample");
    if (samples(builder))
        set(builder, builder->group, "sample", "yes", NULL);
    else if (strcmp(target, "cgroup") == 0)
        set(builder, builder->group, "per", "cgroup", "-G");
    if (needs_trigger_group(builder))
        add_trigger_group(builder);
}

/* ---- Outputs ---- */

struct output {
    const struct pc_given_flag *path, *format;
};

static bool names_text_file(const char *path)
{
    const char *suffix = strrchr(path, '.');
    return suffix && (strcmp(suffix, ".jsonl") == 0 || strcmp(suffix, ".json") == 0);
}

static void add_output(struct builder *builder, struct output output, int number)
{
    const char *name = builder->loaded ? "command-line" : builder->arguments->subcommand->name;
    const char *section = number == 1
                              ? pc_arena_printf(&builder->arena, "output %s", name)
                              : pc_arena_printf(&builder->arena, "output %s-%d", name, number);
    const char *path = output.path ? output.path->value : NULL;
    const char *format = output.format ? output.format->value : NULL;
    if (!format && samples(builder) && !(path && names_text_file(path)))
        format = "perf";
    bool recording = format && strcasecmp(format, "perf") == 0;
    if (!path && recording)
        path = "perf.data";

    if (format)
        set(builder, section, "format", format, output.format ? output.format->spelling : NULL);
    if (path)
        set(builder, section, "path", path, output.path ? output.path->spelling : NULL);
    if (has(builder, "append"))
        set(builder, section, "append", "yes", "--append");
    else if (path && !recording && !builder->loaded)
        set(builder, section, "append", "no", NULL);
    builder->records |= recording;
    if (recording && has(builder, "compress"))
        set(builder, section, "compress", pc_argument(builder->arguments, "compress"),
            "--compress");
    if (recording && has(builder, "no-names"))
        set(builder, section, "names", "no", "--no-names");
    EACH_GIVEN (given, builder)
        if (given->flag->effect == RECORDER_KEY)
            set(builder, section, given->flag->key, given->value, given->spelling);
    if (needs_trigger_group(builder))
        set(builder, section, "groups", builder->arguments->subcommand->name, NULL);
}

/* An output has one path and one format, in either order: a second of either starts the next. */
static void add_outputs(struct builder *builder)
{
    struct output output = {0};
    int count = 0;
    EACH_GIVEN (given, builder) {
        if (given->flag->effect != OUTPUT_KEY)
            continue;
        const struct pc_given_flag **slot = given->flag->letter ? &output.path : &output.format;
        if (*slot) {
            add_output(builder, output, ++count);
            output = (struct output){0};
        }
        *slot = given;
    }
    if (output.path || output.format || (samples(builder) && !builder->loaded))
        add_output(builder, output, ++count);
    else if (has(builder, "append"))
        refuse(builder, "--append needs an -o");
    size_t triggers = 0;
    EACH_GIVEN (given, builder) {
        if (given->flag->effect == RECORDER_KEY && !count)
            refuse(builder, "%s needs an -o, to say where dumps go", given->spelling);
        if (strcmp(given->flag->name, "dump-on") == 0 && ++triggers > 1)
            refuse(builder, "--dump-on is given twice; join the two with 'or'");
    }
    if (has(builder, "compress") && !builder->records)
        refuse(builder, "--compress is for recordings: an -o with --format perf");
    if (has(builder, "no-names") && !builder->records)
        refuse(builder, "--no-names is for recordings: an -o with --format perf");
}

/* ---- Files ---- */

static const char *look_up(void *context, const char *name)
{
    static char host[HOST_NAME_MAX + 1];
    const char *value = getenv(name);
    (void)context;
    if (!value && strcmp(name, "HOSTNAME") == 0 && gethostname(host, sizeof(host)) == 0)
        return host;
    return value;
}

static void load(struct builder *builder, const char *path)
{
    uint64_t number;
    if (pc_parse_u64(path, &number) == 0 && access(path, F_OK) < 0)
        refuse(builder, "-c names a config; for a sampling period use --period %s", path);
    if (builder->result >= 0)
        builder->result = pcollect_config_load(builder->config, path, builder->error);
    builder->loaded = true;
}

/* The first flag that describes the group, or NULL. */
static const struct pc_given_flag *group_flag(const struct builder *builder)
{
    EACH_GIVEN (given, builder)
        if (given->flag->effect >= GROUP_KEY && given->flag->effect < OUTPUT_KEY)
            return given;
    return NULL;
}

int pc_config_from_arguments(struct pcollect_config **config, const struct pc_arguments *arguments,
                             struct pcollect_error *error)
{
    const struct pc_subcommand *subcommand = arguments->subcommand;
    struct builder builder = {.arguments = arguments, .error = error};
    *config = NULL;
    if ((builder.result = pcollect_config_new(config, error)) < 0)
        return builder.result;
    builder.config = *config;
    builder.group = pc_arena_printf(&builder.arena, "group %s", subcommand->name);
    pcollect_config_set_variables(*config, look_up, NULL);

    EACH_GIVEN (given, &builder)
        if (given->flag->family == PC_FLAGS_CONFIG && given->flag->letter == 'c')
            load(&builder, given->value);
    const struct pc_given_flag *describes_group = group_flag(&builder);
    if (builder.loaded && describes_group)
        refuse(&builder,
               "%s cannot be used with -c, whose groups say what to measure; edit the config, or "
               "use --set 'group NAME.KEY=VALUE'",
               describes_group->spelling);

    apply_flags(&builder);
    if (!builder.loaded && (describes_group || subcommand->samples || subcommand->counts))
        complete_group(&builder);
    if (subcommand->families & PC_FLAGS_OUTPUT)
        add_outputs(&builder);
    EACH_GIVEN (given, &builder)
        if (given->flag->effect == ANY_KEY)
            apply_any_key(&builder, given);
    if (builder.result >= 0 && strcmp(pc_argument(arguments, "delay") ?: "", "-1") == 0 &&
        !pcollect_config_get(*config, "collect", "control"))
        pc_say("warning: -D -1 starts paused, and without --control nothing can resume");
    pc_arena_free(&builder.arena);
    return builder.result;
}
