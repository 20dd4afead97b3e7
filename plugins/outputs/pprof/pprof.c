/* format = pprof: named profiles of a live run, as files or for clients that pull them. */
#include "lib/base/arena.h"
#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "lib/recording/namer.h"
#include "plugins/outputs/pprof/schedule.h"

#include <errno.h>
#include <stdlib.h>

#define PULL_PATH "/debug/pprof/profile"
#define SHORTEST_FILE (100 * PC_MILLISECOND)

enum { USUAL_SECONDS = 30, MOST_SECONDS = 3600, SMALLEST_CACHE = 64 << 10 };

/* What an output shares with those that replace it. */
struct shared {
    struct pc_schedule schedule; /* first, so that it is a route's context too */
    uint64_t symbol_cache;
    struct output *in_charge; /* or NULL */
    struct output *heir;      /* that a reload has opened, or NULL */
    unsigned users;
};

struct output {
    const struct pcollect_host *host;
    struct pcollect_stream *stream; /* or NULL */
    struct shared *shared;
    struct pc_http_route *route; /* or NULL */
    struct pcollect_timer *timer;
    struct pc_map groups;
    struct pc_arena group_names;
};

static const struct pcollect_option options[] = {
    PC_HTTP_OPTIONS(PULL_PATH),
    {"symbol_cache", PCOLLECT_OPTION_SIZE, "16M",
     "memory for the symbols of programs; four times as much while they are in use", NULL},
    {0}};

static void handle(void *schedule, const struct pcollect_host *host,
                   struct pc_http_request *request)
{
    const char *asked = pc_http_parameter(request, "seconds");
    uint64_t seconds = USUAL_SECONDS;
    (void)host;
    if (asked && (pc_parse_u64(asked, &seconds) < 0 || seconds < 1 || seconds > MOST_SECONDS))
        pc_http_answer_text(request, 400, "seconds must be a whole number from 1 to %d.",
                            MOST_SECONDS);
    else
        pc_schedule_pull(schedule, request, seconds * PC_SECOND);
}

static const struct pc_http_service service = {PULL_PATH, "profiles", handle};

static int find_profiler(const struct pcollect_host *host,
                         const struct pcollect_profiler **profiler)
{
    const struct pcollect_namer *namer;
    int result = host->find_namer(host, &namer);
    if (result < 0 || !namer)
        return result
                   ?: host->fail(host, -ENOENT,
                                 "format pprof needs the plugin `names`, which is not installed");
    *profiler = namer->profiler;
    return 0;
}

static int check_files(const struct pcollect_host *host, const char *path)
{
    uint64_t age_ns = host->option_number(host, "rotate_age");
    if (host->option_number(host, "rotate_size"))
        return host->fail(host, -EINVAL,
                          "format pprof has one profile in each file, so use rotate_age in place "
                          "of rotate_size");
    if (!path && (age_ns || host->option(host, "keep")))
        host->log(host, PCOLLECT_LOG_WARNING, "without path, rotate_age and keep have no effect");
    if (age_ns && age_ns < SHORTEST_FILE)
        return host->fail(host, -EINVAL, "rotate_age must be at least 100ms for format pprof");
    return 0;
}

static int check(const struct pcollect_host *host, const struct pcollect_run *run)
{
    const struct pcollect_profiler *profiler;
    const char *path = host->option(host, "path");
    (void)run;
    if (!path && !host->option(host, "listen"))
        return host->fail(host, -EINVAL, "format pprof needs listen = PORT or path = FILE");
    if (host->option_number(host, "symbol_cache") < SMALLEST_CACHE)
        return host->fail(host, -EINVAL, "symbol_cache must be at least 64K");
    return check_files(host, path) ?: pc_http_check(host, &service) ?: find_profiler(host, &profiler);
}

static void tick(void *context)
{
    struct output *output = context;
    output->host->set_timer(output->host, output->timer,
                            pc_schedule_advance(&output->shared->schedule));
}

static void step_down(struct output *output)
{
    output->host->set_timer(output->host, output->timer, 0);
    output->host->own_thread(output->host, NULL);
    output->shared->in_charge = NULL;
}

static void close_profiler(struct pc_schedule *schedule)
{
    if (!schedule->profiling)
        return;
    pc_schedule_finish(schedule, false);
    schedule->profiler->close(schedule->profiling);
    schedule->profiling = NULL;
    schedule->lacked_memory = false;
}

/* A file that is under way goes on into the path of the output that replaces this one. */
static int close_output(void *state)
{
    struct output *output = state;
    struct shared *shared = output->shared;
    int result = 0;
    if (shared->heir == output)
        shared->heir = NULL;
    if (shared->in_charge == output) {
        if (!shared->heir || !shared->heir->stream)
            pc_schedule_finish(&shared->schedule, shared->heir);
        result = shared->schedule.failure;
        shared->schedule.failure = 0;
        step_down(output);
    }
    pc_http_route_close(output->route);
    if (--shared->users == 0) {
        shared->schedule.host = output->host;
        shared->schedule.stream = output->stream;
        close_profiler(&shared->schedule);
        free(shared);
    }
    output->host->free_timer(output->host, output->timer);
    pc_map_free(&output->groups);
    pc_arena_free(&output->group_names);
    free(output);
    return result;
}

static int reopen(const struct pcollect_host *host, struct pcollect_stream *stream, void *previous,
                  void **state)
{
    struct output *output = calloc(1, sizeof(*output));
    if (!output)
        return -ENOMEM;
    struct shared *shared =
        previous ? ((struct output *)previous)->shared : calloc(1, sizeof(*shared));
    if (!shared) {
        free(output);
        return -ENOMEM;
    }
    *output = (struct output){host, stream, shared, .timer = host->new_timer(host, tick, output)};
    shared->users++;
    shared->heir = output;
    int result = output->timer ? find_profiler(host, &shared->schedule.profiler) : -ENOMEM;
    if (result == 0 && host->option(host, "listen"))
        result = pc_http_route_open(&output->route, host, &service, &shared->schedule);
    if (result < 0)
        close_output(output);
    else
        *state = output;
    return result;
}

static int open_output(const struct pcollect_host *host, struct pcollect_stream *stream,
                       void **state)
{
    return reopen(host, stream, NULL, state);
}

static int keep_groups(struct output *output, const struct pcollect_run *run)
{
    pc_map_free(&output->groups);
    pc_arena_free(&output->group_names);
    for (size_t i = 0; i < run->group_count; i++) {
        char *name = pc_arena_strdup(&output->group_names, run->groups[i]->name);
        if (!name || pc_map_put_text(&output->groups, name, name) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* After a reload all processes are described again, so that is the time to start afresh. */
static int renew_profiler(struct shared *shared)
{
    struct pc_schedule *schedule = &shared->schedule;
    uint64_t cache = schedule->host->option_number(schedule->host, "symbol_cache");
    if (schedule->lacked_memory || cache != shared->symbol_cache)
        close_profiler(schedule);
    shared->symbol_cache = cache;
    if (!schedule->profiling)
        schedule->profiling = schedule->profiler->open(&(struct pc_profiling_options){
            schedule->host->writer_threads, cache < SIZE_MAX ? (size_t)cache : SIZE_MAX});
    return schedule->profiling ? 0 : -ENOMEM;
}

static int configure(void *state, const struct pcollect_run *run)
{
    struct output *output = state;
    const struct pcollect_host *host = output->host;
    struct shared *shared = output->shared;
    struct pc_schedule *schedule = &shared->schedule;
    if (shared->in_charge)
        step_down(shared->in_charge);
    shared->in_charge = output;
    shared->heir = NULL;
    schedule->host = host;
    schedule->stream = output->stream;
    schedule->file_age_ns = host->option_number(host, "rotate_age");
    int result = keep_groups(output, run) ?: renew_profiler(shared)
        ?: host->own_thread(host, schedule->profiler->thread(schedule->profiling))
        ?: output->stream ? pc_schedule_start_files(schedule) : 0;
    if (result == 0)
        host->set_timer(host, output->timer, pc_clock_ns(CLOCK_MONOTONIC));
    return result;
}

static int describe(void *state, const struct pcollect_capture *capture)
{
    struct output *output = state;
    struct pc_schedule *schedule = &output->shared->schedule;
    return schedule->profiler->describe(schedule->profiling, capture, &output->groups);
}

static int take_records(void *state, const struct pcollect_records *records)
{
    struct output *output = state;
    struct pc_schedule *schedule = &output->shared->schedule;
    if (records->size && schedule->profiler->feed(schedule->profiling, records))
        output->host->hasten_timer(output->host, output->timer, pc_schedule_hurry(schedule));
    return 0;
}

/* A dump comes faster than it can be added up, and closing would wait for all that is behind. */
static int drain(void *state)
{
    struct output *output = state;
    struct pc_schedule *schedule = &output->shared->schedule;
    return output->stream && schedule->profiling &&
           schedule->profiler->is_behind(schedule->profiling);
}

static const struct pcollect_output format = {
    .size = sizeof(format),
    .format = "pprof",
    .flags = PCOLLECT_OUTPUT_STREAM | PCOLLECT_OUTPUT_RECORDING | PCOLLECT_OUTPUT_DOCUMENTS |
             PCOLLECT_OUTPUT_NAMES,
    .options = options,
    .check = check,
    .open = open_output,
    .reopen = reopen,
    .configure = configure,
    .describe = describe,
    .records = take_records,
    .drain = drain,
    .close = close_output};

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof(plugin),
    .name = "pprof",
    .description = "Named profiles, as files or for Parca, Grafana Alloy and go tool pprof to pull",
    .output = &format};

PCOLLECT_PLUGIN(plugin)
