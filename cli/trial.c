#include "cli/trial.h"

#include "cli/flags.h"
#include "cli/process.h"
#include "lib/base/arena.h"
#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/base/file.h"

#include <pcollect/plugin.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_RESULTS = 256, MOST_COUNTED = 8, STEP_SECONDS = 10, TEXT_SIZE = 512 };

/* Devices are counted for long enough to show whether they keep to what their events declare. */
enum { MOST_TOGETHER = 256 };
#define TIME_TOGETHER "200ms"

#define FOREIGN_SPEC "no-plugin-has-this-event"

/* In memory that outlasts the process which runs the plugin. */
struct findings {
    struct {
        char name[TEXT_SIZE], value[TEXT_SIZE];
    } passed[MOST_RESULTS];
    size_t count;
    char step[TEXT_SIZE]; /* what is being tried */
    bool finished;
    int result;
    struct pcollect_error error;
};

struct trial {
    const struct pc_arguments *arguments;
    const struct pcollect_plugin *plugin;
    struct findings *findings;
    struct pcollect_error *error;
    struct pc_arena arena;
    PC_VECTOR(const char *) specs;   /* that it lists */
    struct pcollect_error reading;   /* the status of the last one, and the reason */
    struct pcollect_error complaint; /* the first error that the engine logged */
    size_t readings, whole_readings; /* in the last interval */
};

/* A config's key. A table of them ends with a NULL section. */
struct setting {
    const char *section, *key, *value;
};

PCOLLECT_PRINTF(2, 3) static void begin_step(struct trial *trial, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(trial->findings->step, TEXT_SIZE, format, args);
    va_end(args);
    alarm(STEP_SECONDS);
}

PCOLLECT_PRINTF(2, 3) static int pass_step(struct trial *trial, const char *format, ...)
{
    struct findings *findings = trial->findings;
    if (findings->count == MOST_RESULTS)
        return 0;
    memcpy(findings->passed[findings->count].name, findings->step, TEXT_SIZE);
    va_list args;
    va_start(args, format);
    vsnprintf(findings->passed[findings->count++].value, TEXT_SIZE, format, args);
    va_end(args);
    return 0;
}

static void note_reading(void *context, const struct pcollect_counts *counts)
{
    struct trial *trial = context;
    if (!counts->reading_count)
        return;
    trial->readings = counts->reading_count;
    trial->whole_readings = 0;
    for (size_t i = 0; i < counts->reading_count; i++)
        trial->whole_readings += counts->readings[i].status == PCOLLECT_STATUS_OK;
    const char *reason = counts->details[0]->reason;
    pc_fail(&trial->reading, 0, "%s%s%s", pcollect_status_name(counts->readings[0].status),
            reason ? ": " : "", reason ? reason : "");
}

static void note_message(void *context, enum pcollect_log_level level, const char *message)
{
    struct trial *trial = context;
    if (level != PCOLLECT_LOG_ERROR)
        pc_engine_options(trial->arguments).on_log(NULL, level, message);
    else if (!trial->complaint.code)
        pc_fail(&trial->complaint, -EINVAL, "%s", message);
}

/* An engine for the command line's config and `settings`. */
static int new_engine(struct trial *trial, struct pcollect_engine **engine,
                      const struct setting *settings)
{
    struct pcollect_options options = pc_engine_options(trial->arguments);
    options.sysfs_root = pc_argument(trial->arguments, "sysfs");
    options.context = trial;
    options.on_counts = note_reading;
    options.on_log = note_message;
    struct pcollect_config *config;
    int result = pc_config_from_arguments(&config, trial->arguments, trial->error);
    for (; result >= 0 && settings && settings->section; settings++)
        result = pcollect_config_set(config, settings->section, settings->key, settings->value,
                                     "check", trial->error);
    *engine = NULL;
    if (result >= 0)
        result = pcollect_engine_new(engine, config, &options, trial->error);
    pcollect_config_free(config);
    return result;
}

enum extent { PLANNED, STARTED, FOR_ITS_DURATION };

static int run_engine(struct trial *trial, struct pcollect_engine *engine, enum extent extent)
{
    int result = pcollect_engine_start(engine, trial->error);
    while (result == 0 && extent == FOR_ITS_DURATION)
        result = pcollect_engine_dispatch(engine, -1, trial->error);
    return result < 0 ? result : pcollect_engine_stop(engine, trial->error);
}

static int try_settings(struct trial *trial, const struct setting *settings, enum extent extent)
{
    struct pcollect_engine *engine;
    int result = new_engine(trial, &engine, settings);
    if (result >= 0 && extent != PLANNED)
        result = run_engine(trial, engine, extent);
    pcollect_engine_free(engine);
    if (result >= 0 && trial->complaint.code)
        return pc_fail(trial->error, -EINVAL, "%s", trial->complaint.message);
    return result < 0 ? result : 0;
}

static int try_resolving(struct trial *trial, const char *spec)
{
    const struct setting settings[] = {{"group check", "events", spec}, {0}};
    return try_settings(trial, settings, PLANNED);
}

/* ---- Sources ---- */

static int try_options(struct trial *trial)
{
    char section[TEXT_SIZE];
    snprintf(section, sizeof(section), "plugin %s", trial->plugin->name);
    int result = 0;
    for (const struct pcollect_option *option = trial->plugin->options;
         result == 0 && option && option->name; option++) {
        const struct setting settings[] = {{section, option->name, option->default_value}, {0}};
        begin_step(trial, "option %s", option->name);
        if (option->type > PCOLLECT_OPTION_CHOICE)
            result = pc_fail(trial->error, -EINVAL, "its type is unknown");
        else if (option->type == PCOLLECT_OPTION_CHOICE && !option->choices)
            result = pc_fail(trial->error, -EINVAL, "it is a choice, but has no choices");
        else if (option->default_value && option->type != PCOLLECT_OPTION_TEXT)
            result = try_settings(trial, settings, PLANNED);
        if (result == 0)
            pass_step(trial, "%s (default: %s)", option->help ? option->help : "no help",
                      option->default_value ? option->default_value : "none");
    }
    return result;
}

static int try_foreign_specs(struct trial *trial)
{
    begin_step(trial, "others' specs");
    if (try_resolving(trial, FOREIGN_SPEC) == 0)
        return pc_fail(trial->error, -EINVAL,
                       "it claims '" FOREIGN_SPEC "'; answer PCOLLECT_NOT_MINE to unknown specs");
    return try_resolving(trial, "task-clock, page-faults") ?: pass_step(trial, "left alone");
}

static int keep_spec(void *context, const char *plugin, const struct pcollect_listing *listing)
{
    struct trial *trial = context;
    if (strcmp(plugin, trial->plugin->name) != 0)
        return 0;
    const char *spec = pc_arena_strdup(&trial->arena, listing->spec);
    return spec ? PC_PUSH(&trial->specs, spec) : -ENOMEM;
}

static int try_listing(struct trial *trial)
{
    struct pcollect_engine *engine;
    begin_step(trial, "list");
    trial->specs.count = 0;
    int result = new_engine(trial, &engine, NULL);
    if (result >= 0)
        result = pcollect_engine_list(engine, NULL, false, keep_spec, trial, trial->error);
    pcollect_engine_free(engine);
    for (size_t i = 0; result >= 0 && i < trial->specs.count; i++) {
        begin_step(trial, "resolve the listed '%s'", trial->specs.items[i]);
        result = try_resolving(trial, trial->specs.items[i]);
    }
    if (result < 0)
        return result;
    begin_step(trial, "list");
    return pass_step(trial, "%zu listed, and each resolves", trial->specs.count);
}

struct metric_tally {
    struct trial *trial;
    size_t listed, computable;
};

static int tally_metric(void *context, const char *plugin, const struct pcollect_metric *metric)
{
    struct metric_tally *tally = context;
    bool own = strcmp(plugin, tally->trial->plugin->name) == 0;
    tally->listed += own;
    tally->computable += own && !metric->reason;
    return 0;
}

static int try_metrics(struct trial *trial)
{
    struct metric_tally tally = {.trial = trial};
    struct pcollect_engine *engine;
    begin_step(trial, "metrics");
    int result = new_engine(trial, &engine, NULL);
    if (result >= 0)
        result = pcollect_engine_list_metrics(engine, NULL, tally_metric, &tally, trial->error);
    pcollect_engine_free(engine);
    if (result < 0 || !tally.listed)
        return result;
    return pass_step(trial, "%zu listed, and %zu can be computed here; see 'pcollect list metrics'",
                     tally.listed, tally.computable);
}

static int try_counting(struct trial *trial)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < trial->specs.count && i < MOST_COUNTED; i++) {
        const struct setting settings[] = {{"group check", "events", trial->specs.items[i]},
                                           {"group check", "optional", "yes"},
                                           {0}};
        begin_step(trial, "count %s", trial->specs.items[i]);
        result = try_settings(trial, settings, STARTED)
                     ?: pass_step(trial, "%s", trial->reading.message);
    }
    return result;
}

/* In one group, the counters of a device are latched together. */
static int try_devices(struct trial *trial)
{
    struct pc_buffer specs = {0};
    if (!trial->plugin->source->open || !trial->specs.count)
        return 0;
    for (size_t i = 0; i < trial->specs.count && i < MOST_TOGETHER; i++)
        pc_buffer_printf(&specs, "%s%s", i ? ", " : "", trial->specs.items[i]);
    const char *events = pc_buffer_string(&specs);
    const struct setting settings[] = {{"group check", "events", events},
                                       {"group check", "optional", "yes"},
                                       {"group check", "per", "pmu"},
                                       {"collect", "duration", TIME_TOGETHER},
                                       {0}};
    begin_step(trial, "count together");
    int result =
        events ? try_settings(trial, settings, FOR_ITS_DURATION) : pc_no_memory(trial->error);
    pc_buffer_free(&specs);
    return result
               ?: pass_step(trial, "%zu of %zu series were ok, and none broke what it declares",
                            trial->whole_readings, trial->readings);
}

/* ---- Outputs ---- */

static int try_output(struct trial *trial, bool live)
{
    const struct pcollect_output *output = trial->plugin->output;
    char target[32];
    snprintf(target, sizeof(target), "tid:%d", getpid());
    const struct setting settings[] = {{"group check", "events", "task-clock"},
                                       {"group check", "target", target},
                                       {"group check", "optional", "yes"},
                                       {"group check", "sample", output->counts ? "no" : "yes"},
                                       {"output check", "format", output->format},
                                       {"output check", "path", "/dev/null"},
                                       {0}};
    begin_step(trial, "format %s", output->format);
    if (!live || !(output->flags & PCOLLECT_OUTPUT_STREAM))
        return pass_step(trial, "not run, since it would send its data somewhere");
    return try_settings(trial, settings, STARTED) ?: pass_step(trial, "took a whole run");
}

/* ---- The whole ---- */

static int try_plugin(struct trial *trial)
{
    const struct pcollect_plugin *plugin = trial->plugin;
    bool live = !pc_argument(trial->arguments, "sysfs");
    int before = pc_count_descriptors();
    begin_step(trial, "plugin %s", plugin->name);
    pass_step(trial, "%s (ABI %u.%u)", plugin->description ? plugin->description : "no description",
              plugin->abi >> 16, plugin->abi & 0xffff);
    int result = try_options(trial);
    if (result == 0 && plugin->source)
        result = try_foreign_specs(trial) ?: try_listing(trial) ?: try_metrics(trial);
    if (result == 0 && plugin->source && live)
        result = try_counting(trial) ?: try_devices(trial);
    if (result == 0 && plugin->output)
        result = try_output(trial, live);
    if (result < 0)
        return result;

    begin_step(trial, "descriptors");
    int leaked = pc_count_descriptors() - before;
    return leaked > 0 ? pc_fail(trial->error, -EINVAL, "it left %d open", leaked)
                      : pass_step(trial, "none left open");
}

/* One engine stays open throughout, so every other one is the plugin's second instance. */
static int try_all(struct trial *trial)
{
    struct pcollect_engine *engine;
    begin_step(trial, "load");
    int result = new_engine(trial, &engine, NULL);
    for (size_t i = 0; result >= 0 && (trial->plugin = pcollect_engine_plugin(engine, i)); i++)
        if (try_plugin(trial) < 0)
            result = pc_fail_at(trial->error, -EINVAL, "plugin %s: %s", trial->plugin->name,
                                trial->findings->step);
    if (result >= 0)
        begin_step(trial, "unload");
    pcollect_engine_free(engine);
    free(trial->specs.items);
    pc_arena_free(&trial->arena);
    return result;
}

static int judge(const struct findings *findings, int status, struct pcollect_error *error)
{
    if (findings->finished)
        return findings->result < 0
                   ? pc_fail(error, findings->result, "%s", findings->error.message)
                   : 0;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        return pc_fail(error, -EINVAL, "%s: the plugin did not answer within %d seconds",
                       findings->step, STEP_SECONDS);
    if (WIFSIGNALED(status))
        return pc_fail(error, -EINVAL, "%s: the plugin crashed: %s", findings->step,
                       strsignal(WTERMSIG(status)));
    return pc_fail(error, -EINVAL, "%s: the plugin ended the process, with status %d",
                   findings->step, WEXITSTATUS(status));
}

int pc_try_plugins(const struct pc_arguments *arguments,
                   void (*visit)(void *context, const char *name, const char *value), void *context,
                   struct pcollect_error *error)
{
    struct findings *findings =
        mmap(NULL, sizeof(*findings), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (findings == MAP_FAILED)
        return pc_no_memory(error);
    pid_t pid = fork();
    if (pid == 0) {
        struct trial trial = {
            .arguments = arguments, .findings = findings, .error = &findings->error};
        findings->result = try_all(&trial);
        findings->finished = true;
        _exit(0);
    }
    int status = 0, result = pid < 0 || waitpid(pid, &status, 0) < 0
                                 ? pc_fail_system(error, -errno, "cannot run the plugin's tests")
                                 : judge(findings, status, error);
    for (size_t i = 0; i < findings->count; i++)
        visit(context, findings->passed[i].name, findings->passed[i].value);
    munmap(findings, sizeof(*findings));
    return result;
}
