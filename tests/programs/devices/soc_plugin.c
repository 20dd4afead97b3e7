/* A made-up SoC with four memory channels, whose 32-bit counters follow the clock. It also builds
 * with the headers of ABI 1.0, and then declares nothing. $FLAW names a rule for it to break. */
#include <errno.h>
#include <pcollect/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { CHANNELS = 4 };
enum kind { READS, CYCLES, FAST, TEMP, QUEUE, RESET, FLAKY, BY_CPU, KINDS };

static const char *const names[KINDS] = {"ddr.reads", "ddr.cycles", "ddr.fast",  "ddr.temp",
                                         "ddr.queue", "ddr.reset",  "ddr.flaky", "ddr.bycpu"};

struct counter {
    enum kind kind;
    uint64_t channel, reads;
};

static bool has(const char *flaw)
{
    const char *chosen = getenv("FLAW");
    return chosen && strcmp(chosen, flaw) == 0;
}

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* In ten nanoseconds. */
static uint64_t pace(const struct counter *counter)
{
    return counter->kind == FAST ? 128 : counter->kind == READS ? 10 * (counter->channel + 1) : 40;
}

static void declare(const struct counter *counter, struct pcollect_event *event)
{
#if PCOLLECT_ABI_MINOR >= 1
    if (counter->kind == READS)
        event->description = "Bursts read,\nwith a \\ and a \xff";
    if (!(event->flags & PCOLLECT_EVENT_GAUGE) || has("wrapping-gauge"))
        event->wrap_ns = (UINT64_C(10) << 32) / pace(counter);
    if (counter->kind == CYCLES || counter->kind == READS)
        event->flags |= PCOLLECT_EVENT_STEADY;
    if (counter->kind == FAST || counter->kind == RESET)
        event->flags |= PCOLLECT_EVENT_TELLS_RESETS;
    if (counter->kind == FAST && has("too-fast"))
        event->wrap_ns *= 100;
    if (counter->kind == CYCLES && has("unsteady"))
        event->wrap_ns /= 3;
    event->wrap_ns = has("no-wrap") ? 0 : has("wrap-in-ms") ? 1074 : event->wrap_ns;
    event->counter_bits = has("no-bits") ? 0 : event->counter_bits;
    event->flags |= has("signed-counter") ? PCOLLECT_EVENT_SIGNED : 0;
    event->flags |= has("averaged-counter") ? PCOLLECT_EVENT_AVERAGED : 0;
#else
    (void)counter, (void)event, (void)has;
#endif
}

static int emit_channel(struct counter counter, struct pcollect_event_sink *sink)
{
    bool gauge = counter.kind == TEMP || counter.kind == QUEUE;
    char pmu[16];
    snprintf(pmu, sizeof(pmu), "ddr_%d", (int)counter.channel);
    struct pcollect_event event = {.size = sizeof(event),
                                   .pmu = pmu,
                                   .cpus = counter.kind == BY_CPU ? "0-1" : NULL,
                                   .unit = counter.kind == TEMP ? "C" : NULL,
                                   .flags = PCOLLECT_EVENT_SHARED_UNIT |
                                            (gauge ? PCOLLECT_EVENT_GAUGE : 0),
                                   .counter_bits = gauge ? 0 : 32,
                                   .data = &counter,
                                   .data_size = sizeof(counter)};
    declare(&counter, &event);
    return sink->emit(sink, &event);
}

static int resolve(void *state, const struct pcollect_spec *spec, struct pcollect_event_sink *sink)
{
    const struct pcollect_host *host = state;
    struct counter counter = {0};
    int result = 0;
    if (strcmp(spec->name, "acme.alias") == 0)
        return host->resolve(host, host->option(host, "alias"), sink);
    while (counter.kind < KINDS && strcmp(spec->name, names[counter.kind]) != 0)
        counter.kind++;
    if (counter.kind == KINDS)
        return PCOLLECT_NOT_MINE;
    const char *only = spec->term_count ? spec->terms[0].value : NULL;
    for (; result >= 0 && counter.channel < CHANNELS; counter.channel++)
        if (!only || strtoul(only, NULL, 10) == counter.channel)
            result = emit_channel(counter, sink);
    return result < 0 ? result : PCOLLECT_CLAIMED;
}

static int list(void *state, struct pcollect_list_sink *sink)
{
    int result = 0;
    (void)state;
    for (enum kind kind = READS; result == 0 && kind <= TEMP; kind++) {
        struct pcollect_listing listing = {
            .size = sizeof(listing), .spec = names[kind], .description = "As Acme lists it"};
        result = sink->emit(sink, &listing);
    }
    return result;
}

static int open_counter(void *state, const struct pcollect_event *event, int cpu, void **opened)
{
    const struct pcollect_host *host = state;
    const struct counter *counter = event->data;
    int place = cpu < 0 ? (int)counter->channel : cpu;
    if (host->option_number(host, "absent") == (uint64_t)place + 1)
        return host->fail(host, -ENODEV, "channel %d is powered off", place);
    if (!(*opened = malloc(sizeof(*counter))))
        return -ENOMEM;
    memcpy(*opened, counter, sizeof(*counter));
    return 0;
}

static int read_at(const struct pcollect_host *host, struct counter *counter, uint64_t time_ns,
                   uint64_t *value)
{
    uint64_t reads = ++counter->reads;
    const char *until = host->option(host, "fails_until");
    if (counter->kind == FLAKY && (until ? reads > 1 && access(until, F_OK) < 0 : reads == 2))
        return host->fail(host, -EIO, "bus timeout");
    if (counter->kind == TEMP || counter->kind == QUEUE)
        *value = (host->option_number(host, "cold") ? (uint64_t)-10 : 50) + counter->channel;
    else if (counter->kind == RESET)
        *value = reads < 5 ? 1000000 + reads * 100 : (reads - 4) * 100;
    else
        *value = (uint32_t)(time_ns / 10 * pace(counter));
    return 0;
}

#if PCOLLECT_ABI_MINOR >= 1
static int read_latched(void *state, struct pcollect_latched *counters, size_t count)
{
    uint64_t time_ns = now_ns();
    int result = 0;
    for (size_t i = 0; result == 0 && i < (has("only-the-first") ? 1 : count); i++) {
        struct counter *counter = counters[i].counter;
        result = read_at(state, counter, time_ns, &counters[i].value);
        counters[i].resets = counter->kind == RESET && counter->reads >= 5;
    }
    return result;
}
#define READER .read_latched = read_latched
#else
static int read_counter(void *state, void *counter, uint64_t *value)
{
    return read_at(state, counter, now_ns(), value);
}
#define READER .read = read_counter
#endif

static void close_counter(void *state, void *counter)
{
    (void)state;
    free(counter);
}

static const struct pcollect_option options[] = {
    {"absent", PCOLLECT_OPTION_INTEGER, "0", "the channel or CPU that is off, from 1", NULL},
    {"cold", PCOLLECT_OPTION_BOOL, "no", "below zero", NULL},
    {"fails_until", PCOLLECT_OPTION_TEXT, NULL, "a file that ends ddr.flaky's failures", NULL},
    {"alias", PCOLLECT_OPTION_TEXT, "page-faults", "what acme.alias stands for", NULL},
    {NULL, PCOLLECT_OPTION_TEXT, NULL, NULL, NULL}};

static const struct pcollect_source source = {.size = sizeof(source),
                                              .resolve = resolve,
                                              .list = list,
                                              .open = open_counter,
                                              .close = close_counter,
                                              READER};

static const struct pcollect_plugin plugin = {.abi = PCOLLECT_ABI,
                                              .size = sizeof(plugin),
                                              .name = "soc",
                                              .description = "Acme's SoC",
                                              .options = options,
                                              .source = &source};

PCOLLECT_PLUGIN(plugin)
