/* format = prometheus: the latest totals, served over HTTP or kept in a textfile. */
#include "lib/base/clock.h"
#include "plugins/outputs/prometheus/pages.h"
#include "plugins/outputs/prometheus/textfile.h"
#include "plugins/outputs/series/bounds.h"

#include <errno.h>
#include <stdlib.h>

#define TEXTFILE_SPACING_NS (100 * PC_MILLISECOND)

struct output {
    const struct pcollect_host *host;
    struct pc_exposition *exposition;
    struct pc_pages *pages;       /* or NULL */
    struct pc_http_route *route;  /* or NULL */
    struct pc_textfile *textfile; /* or NULL */
    struct pc_buffer page;
    struct pcollect_timer *timer; /* for the next write of the textfile */
    bool textfile_behind;
    uint64_t written_ns;
};

static const struct pcollect_option options[] = {
    PC_HTTP_OPTIONS("/metrics"),
    {"path", PCOLLECT_OPTION_TEXT, NULL, "a textfile, replaced atomically", NULL},
    PC_BUCKETS_OPTION,
    {0}};

static int check(const struct pcollect_host *host, const struct pcollect_run *run)
{
    bool listens = host->option(host, "listen"), writes = host->option(host, "path");
    if (!listens && !writes)
        return host->fail(host, -EINVAL, "format prometheus needs listen = PORT or path = FILE");
    int result = pc_timeseries_check(host, run, PC_NAMES_AS_THEY_ARE)
                     ?: pc_http_check(host, &pc_pages_service);
    return result == 0 && writes ? pc_textfile_check(host) : result;
}

static void write_textfile(void *state)
{
    struct output *output = state;
    const struct pcollect_host *host = output->host;
    output->textfile_behind = false;
    output->written_ns = pc_clock_ns(CLOCK_MONOTONIC);
    if (pc_exposition_render(output->exposition, host->health(host), &output->page) < 0)
        output->page.failed = true;
    else if (!output->route)
        pc_timeseries_catalog_served(&output->exposition->catalog);
    pc_textfile_write(output->textfile, host, &output->page);
}

static int drain(void *state)
{
    struct output *output = state;
    if (output->textfile_behind)
        write_textfile(output);
    output->host->free_timer(output->host, output->timer);
    output->timer = NULL;
    pc_http_route_close(output->route);
    output->route = NULL;
    return pc_textfile_would_wait(output->textfile);
}

static int close_output(void *state)
{
    struct output *output = state;
    drain(output);
    int result = pc_textfile_close(output->textfile, output->host);
    pc_pages_release(output->pages);
    pc_exposition_release(output->exposition);
    pc_buffer_free(&output->page);
    free(output);
    return result;
}

/* With the series of the output that it replaces, it has no gap until the next interval. */
static int reopen(const struct pcollect_host *host, struct pcollect_stream *stream, void *replaced,
                  void **state)
{
    const struct output *previous = replaced ?: &(struct output){0};
    struct output *output = calloc(1, sizeof(*output));
    (void)stream;
    if (!output)
        return -ENOMEM;
    output->host = host;
    output->exposition = previous->exposition ?: pc_exposition_new();
    int result = output->exposition ? 0 : -ENOMEM;
    if (previous->exposition)
        previous->exposition->users++;
    if (result == 0 && host->option(host, "listen")) {
        output->pages = pc_pages_hold(previous->pages, output->exposition);
        result = output->pages
                     ? pc_http_route_open(&output->route, host, &pc_pages_service, output->pages)
                     : -ENOMEM;
    }
    if (result == 0 && host->option(host, "path")) {
        output->timer = host->new_timer(host, write_textfile, output);
        result =
            output->timer ? pc_textfile_open(&output->textfile, host, previous->textfile) : -ENOMEM;
    }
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

static int configure(void *state, const struct pcollect_run *run)
{
    struct output *output = state;
    return pc_timeseries_catalog_configure(&output->exposition->catalog, output->host, run);
}

static int take_counts(void *state, const struct pcollect_counts *counts)
{
    struct output *output = state;
    output->exposition->intervals++;
    if (!counts->last)
        pc_timeseries_catalog_drop_ended(&output->exposition->catalog);
    /* Groups that are read together are written together. */
    if (output->timer) {
        output->textfile_behind = true;
        output->host->hasten_timer(output->host, output->timer,
                                   output->written_ns + TEXTFILE_SPACING_NS);
    }
    return pc_timeseries_catalog_update(&output->exposition->catalog, counts) ? 0 : -ENOMEM;
}

static const struct pcollect_output format = {.size = sizeof(format),
                                              .format = "prometheus",
                                              .flags = PCOLLECT_OUTPUT_BREAKDOWNS,
                                              .options = options,
                                              .default_interval_ns = 15 * PC_SECOND,
                                              .check = check,
                                              .open = open_output,
                                              .reopen = reopen,
                                              .configure = configure,
                                              .counts = take_counts,
                                              .close = close_output,
                                              .drain = drain};

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof(plugin),
    .name = "prometheus",
    .description = "Totals for Prometheus to scrape, over HTTP or from a textfile",
    .output = &format};

PCOLLECT_PLUGIN(plugin)
