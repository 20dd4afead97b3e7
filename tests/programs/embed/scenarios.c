#include "tests/programs/embed/scenarios.h"

#include "lib/base/error.h"
#include "lib/base/map.h"

#include <limits.h>
#include <netinet/in.h>
#include <pcollect/plugin.h>
#include <pcollect/recording.h>
#include <pcollect/self.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CALLS = 10, SCRAPE_TURNS = 20, SCRAPE_TURN_MS = 10 };

/* A sum, so that the order and the batching of what is noted do not matter. */
static void note(struct outcome *outcome, const char *text, uint64_t times)
{
    outcome->digest += pc_hash(text, strlen(text)) * times;
}

static void note_readings(struct outcome *outcome, const struct pcollect_reading *readings,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *name = readings[i].quantity->name;
        note(outcome, name, 1 + (strcmp(name, "calls") == 0 ? readings[i].count : 0));
        outcome->doubts += readings[i].status != PCOLLECT_STATUS_OK;
    }
}

static void on_counts(void *context, const struct pcollect_counts *counts)
{
    note_readings(context, counts->readings, counts->reading_count);
}

static void on_records(void *context, const struct pcollect_records *records)
{
    struct pcollect_sample sample;
    for (size_t offset = 0; pcollect_records_next_sample(records, &offset, &sample) > 0;)
        note(context, sample.event->name, strcmp(sample.event->name, "calls") == 0);
}

static void on_log(void *context, enum pcollect_log_level level, const char *message)
{
    (void)message;
    ((struct outcome *)context)->doubts += level != PCOLLECT_LOG_INFO;
}

static int on_listing(void *context, const char *plugin, const struct pcollect_listing *listing)
{
    note(context, plugin, 1);
    note(context, listing->spec, 1);
    return 0;
}

static void on_fact(void *context, const char *name, const char *value)
{
    (void)value;
    note(context, name, strcmp(name, "cpus") == 0);
}

static const char *look_up(void *context, const char *name)
{
    static _Thread_local char tid[16];
    snprintf(tid, sizeof(tid), "%d", gettid());
    return strcmp(name, "TID") == 0 ? tid : context;
}

static void make_calls(void)
{
    for (int i = 0; i < CALLS; i++)
        getppid();
}

/* A scrape may fail, but a page that is served whole must have the event's total. */
static int scrape(struct pcollect_engine *engine, const char *port, struct outcome *outcome)
{
    static const char request[] = "GET /metrics HTTP/1.0\r\n\r\n";
    struct sockaddr_in address = {AF_INET, htons((uint16_t)strtol(port, NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    char page[16384] = "";
    int result = 0, client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ssize_t length = 0, last = -1;
    bool asked = connect(client, (void *)&address, sizeof(address)) == 0 &&
                 send(client, request, strlen(request), 0) > 0;
    for (int turn = 0; asked && result == 0 && last != 0 && turn < SCRAPE_TURNS; turn++) {
        last = recv(client, page + length, sizeof(page) - 1 - (size_t)length, MSG_DONTWAIT);
        if (last >= 0)
            length += last;
        else
            result = pcollect_engine_dispatch(engine, SCRAPE_TURN_MS, &outcome->error);
    }
    if (client >= 0)
        close(client);
    const char *body = strstr(page, "\r\n\r\n"), *size = strstr(page, "Content-Length:");
    if (!body || !size || !strstr(page, " 200 OK\r\n") ||
        strtol(strchr(size, ':') + 1, NULL, 10) != page + length - (body + 4))
        outcome->doubts++;
    else
        note(outcome, "served", strstr(body, "\npcollect_calls_total{group=\"g\"} 10\n") != NULL);
    return result;
}

/* Only the calls after the first resume count. */
static int go_through_phases(struct pcollect_engine *engine, struct pcollect_error *error)
{
    make_calls();
    int result = pcollect_engine_resume(engine, NULL, error);
    make_calls();
    result = result ?: pcollect_engine_pause(engine, "calls", error);
    make_calls();
    return result ?: pcollect_engine_read(engine, NULL, error) ?: pcollect_engine_resume(engine, "calls", error);
}

static int run(const struct pcollect_config *config, const struct pcollect_options *options,
               struct outcome *outcome)
{
    struct pcollect_error *error = &outcome->error;
    const char *port = pcollect_config_get(config, "output scrape", "listen");
    struct pcollect_engine *engine;
    int result = pcollect_engine_new(&engine, config, options, error)
                     ?: pcollect_engine_start(engine, error);
    if (result == 0 && pcollect_config_get(config, "collect", "paused"))
        result = go_through_phases(engine, error);
    if (result == 0) {
        make_calls();
        result = (port ? scrape(engine, port, outcome) : pcollect_engine_dispatch(engine, 0, error))
                     ?: pcollect_engine_reload(engine, config, error);
        make_calls();
        if (result == 0 && pcollect_dump(engine, "a test", error) < 0)
            result = error->code;
        result =
            pcollect_engine_stop(engine, result ? NULL : error) && !result ? error->code : result;
    }
    pcollect_engine_free(engine);
    return result;
}

static int repeat(const struct pcollect_config *config, struct pcollect_options *options,
                  struct outcome *outcome)
{
    static const char *const command[] = {"none", NULL};
    struct pcollect_error *error = &outcome->error;
    struct pcollect_engine *engine;
    options->command = command;
    int result = pcollect_engine_new(&engine, config, options, error)
                     ?: pcollect_engine_start(engine, error);
    for (uint64_t left = result ? 0 : pcollect_engine_runs(engine); left && result >= 0; left--) {
        if ((result = pcollect_engine_begin_run(engine, error)) < 0)
            break;
        make_calls();
        pcollect_engine_command_ended(engine, 0, 0);
        result = pcollect_engine_end_run(engine, error);
    }
    result = result ?: pcollect_engine_stop(engine, error);
    pcollect_engine_free(engine);
    return result;
}

static int print(const struct pcollect_config *config, struct pcollect_error *error)
{
    char *text = NULL;
    int result = pcollect_config_print(config, &text, error);
    free(text);
    return result;
}

static int replay(const char *path, const struct pcollect_options *options, struct outcome *outcome)
{
    struct pcollect_error *error = &outcome->error;
    struct pcollect_reader *reader = NULL;
    struct pcollect_config *config = NULL;
    struct pcollect_records records;
    int result = pcollect_reader_open(&reader, path, options, error);
    while (result >= 0 && (result = pcollect_reader_next(reader, &records, error)) > 0)
        on_records(outcome, &records);
    if (result == 0) {
        outcome->doubts += pcollect_reader_state(reader)->damage != NULL;
        result = pcollect_config_new(&config, error)
                     ?: pcollect_capture_config(pcollect_reader_capture(reader), config, error);
    }
    pcollect_config_free(config);
    pcollect_reader_free(reader);
    return result;
}

static int survey(const struct pcollect_config *config, struct pcollect_engine *engine,
                  struct outcome *outcome)
{
    struct pcollect_error *error = &outcome->error;
    int result = print(config, error)
                     ?: pcollect_engine_list(engine, "*cycles*", false, on_listing, outcome, error);
    return result < 0 ? result : pcollect_engine_describe(engine, on_fact, outcome, error);
}

static int inspect(const struct pcollect_config *config, const struct pcollect_options *options,
                   bool only_plan, struct outcome *outcome)
{
    struct pcollect_error *error = &outcome->error;
    struct pcollect_engine *engine = NULL;
    const struct pcollect_plan *plan = NULL;
    int result = pcollect_engine_new(&engine, config, options, error);
    if (result == 0 && !only_plan)
        result = survey(config, engine, outcome);
    if (result == 0)
        result = pcollect_engine_check(engine, &plan, error);
    for (size_t i = 0; result == 0 && plan && i < plan->event_count; i++) {
        const struct pcollect_planned_event *event = plan->events[i];
        outcome->doubts += event->status != PCOLLECT_STATUS_OK;
        note(outcome, event->name, 1 + event->cpu_count);
        note(outcome, event->spec, event->attr ? event->attr->config + event->attr->config2 : 0);
        note(outcome, event->unit ?: "", (uint64_t)(event->scale * 1e12));
    }
    pcollect_engine_free(engine);
    return result;
}

static int measure_self(const struct pcollect_config *config,
                        const struct pcollect_options *options, struct outcome *outcome)
{
    struct pcollect_self *self;
    const struct pcollect_reading *readings;
    int result = pcollect_self_open_config(&self, config, options, &outcome->error);
    make_calls();
    if (result == 0 && (result = pcollect_self_read(self, &readings, &outcome->error)) > 0)
        note_readings(outcome, readings, (size_t)result);
    pcollect_self_close(self);
    return result;
}

void play(const char *name, const char *path, struct outcome *outcome)
{
    struct pcollect_options options = {.size = sizeof(options),
                                       .plugin_directory = PLUGIN_DIRECTORY,
                                       .writer_threads = strcmp(name, "threadless") != 0,
                                       .context = outcome,
                                       .on_log = on_log,
                                       .on_counts = on_counts,
                                       .on_records = on_records};
    struct pcollect_config *config = NULL;
    char beside[PATH_MAX];
    *outcome = (struct outcome){0};
    snprintf(beside, sizeof(beside), "%s.%s", path, strcmp(name, "replay") ? "sysfs" : "data");

    int result = pcollect_config_new(&config, &outcome->error);
    if (result == 0) {
        pcollect_config_set_variables(config, look_up, (void *)path);
        result = pcollect_config_load(config, path, &outcome->error);
    }
    bool only_plan = strcmp(name, "plan") == 0;
    if (result == 0 && (only_plan || strcmp(name, "inspect") == 0)) {
        options.sysfs_root = beside;
        result = inspect(config, &options, only_plan, outcome);
    } else if (result == 0 && strcmp(name, "repeat") == 0) {
        result = repeat(config, &options, outcome);
    } else if (result == 0 && strcmp(name, "self") == 0) {
        result = measure_self(config, &options, outcome);
    } else if (result == 0) {
        result = run(config, &options, outcome);
        if (result == 0 && strcmp(name, "replay") == 0)
            result = replay(beside, &options, outcome);
    }
    pcollect_config_free(config);
    outcome->result = result < 0 ? result : 0;
}
