/* format = later: answers /later?ms=N after that long, as a profile is answered. Without `ms` it
 * tells how many requests are waiting. */
#include "lib/base/clock.h"
#include "lib/base/vector.h"
#include "plugins/outputs/http/http.h"

#include <errno.h>
#include <stdlib.h>

struct wait {
    struct pc_http_request *request; /* NULL: a free slot */
    uint64_t due_ns;
};

/* An output hands them to its successor. */
struct waits {
    struct wait all[64];
    unsigned users;
};

struct output {
    const struct pcollect_host *host;
    struct waits *waits;
    struct pc_http_route *route;
    struct pcollect_timer *timer;
};

static void tick(void *context)
{
    struct output *output = context;
    uint64_t now_ns = pc_clock_ns(CLOCK_MONOTONIC);
    for (size_t i = 0; i < PC_COUNT(output->waits->all); i++) {
        struct wait *wait = &output->waits->all[i];
        if (!wait->request || wait->due_ns > now_ns)
            continue;
        struct pc_buffer body = {0};
        pc_buffer_text(&body, "done");
        pc_http_answer(wait->request, "text/plain", &body);
        wait->request = NULL;
    }
    output->host->set_timer(output->host, output->timer, now_ns + 10 * PC_MILLISECOND);
}

static void forget(void *context)
{
    ((struct wait *)context)->request = NULL;
}

static void handle(void *context, const struct pcollect_host *host, struct pc_http_request *request)
{
    struct waits *waits = context;
    struct wait *spare = waits->all;
    const char *ms = pc_http_parameter(request, "ms");
    unsigned count = 0;
    (void)host;
    for (size_t i = 0; i < PC_COUNT(waits->all); i++)
        count += waits->all[i].request != NULL;
    while (spare->request)
        spare++;
    if (!ms)
        pc_http_answer_text(request, 200, "%u", count);
    else if (pc_http_defer(request, forget, spare))
        *spare = (struct wait){request, pc_clock_ns(CLOCK_MONOTONIC) +
                                            strtoull(ms, NULL, 10) * PC_MILLISECOND};
}

static const struct pc_http_service service = {"/later", "answers", handle};

static int check(const struct pcollect_host *host, const struct pcollect_run *run)
{
    (void)run;
    return pc_http_check(host, &service);
}

static int close_output(void *state)
{
    struct output *output = state;
    pc_http_route_close(output->route);
    if (--output->waits->users == 0)
        free(output->waits);
    free(output);
    return 0;
}

static int reopen(const struct pcollect_host *host, struct pcollect_stream *stream, void *previous,
                  void **state)
{
    struct output *output = calloc(1, sizeof(*output));
    struct waits *waits = previous ? ((struct output *)previous)->waits : calloc(1, sizeof(*waits));
    (void)stream;
    if (!output || !waits)
        abort();
    *output = (struct output){host, waits, .timer = host->new_timer(host, tick, output)};
    waits->users++;
    host->set_timer(host, output->timer, 1);
    int result = pc_http_route_open(&output->route, host, &service, waits);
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

static int ignore_counts(void *state, const struct pcollect_counts *counts)
{
    (void)state, (void)counts;
    return 0;
}

static const struct pcollect_option options[] = {PC_HTTP_OPTIONS("/later"), {0}};

static const struct pcollect_output format = {.size = sizeof(format),
                                              .format = "later",
                                              .options = options,
                                              .check = check,
                                              .open = open_output,
                                              .reopen = reopen,
                                              .counts = ignore_counts,
                                              .close = close_output};

static const struct pcollect_plugin plugin = {.abi = PCOLLECT_ABI,
                                              .size = sizeof(plugin),
                                              .name = "later",
                                              .description = "Answers late",
                                              .output = &format};

PCOLLECT_PLUGIN(plugin)
