/* A plugin for a memory controller that has no kernel driver. Each of its channels has 32-bit
 * counters that wrap within seconds, a temperature sensor, and may be powered off or reset.
 *
 *     pcollect stat --plugin ./memc.so --set 'plugin memc.registers=/dev/uio0' -a -I 1s \
 *         --optional --per pmu -e memc.temperature -M memc
 */
#include <errno.h>
#include <fcntl.h>
#include <pcollect/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* One channel's registers. Writing to LATCH copies the live counters into those that we read. */
enum { POWERED, LATCH, RESETS, READS, WRITES, CYCLES, TEMPERATURE, REGISTERS = 8 };
enum { CHANNELS = 4, MAPPED_BYTES = sizeof(uint32_t) * CHANNELS * REGISTERS };

/* The clock runs at up to 1.6 GHz, and a burst of 64 bytes takes four cycles. If the clock never
 * changed its pace, PCOLLECT_EVENT_STEADY would keep its count exact even through a stall. */
#define CYCLES_WRAP_NS ((UINT64_C(1) << 32) * 1000 / 1600)
#define COUNTER(wrap) .flags = PCOLLECT_EVENT_TELLS_RESETS, .counter_bits = 32, .wrap_ns = (wrap)

/* clang-format off */
static const struct pcollect_event events[REGISTERS] = {
    [READS] = {.name = "memc.reads", .description = "Data read from memory",
               .unit = "bytes", .scale = 64, COUNTER(4 * CYCLES_WRAP_NS)},
    [WRITES] = {.name = "memc.writes", .description = "Data written to memory",
                .unit = "bytes", .scale = 64, COUNTER(4 * CYCLES_WRAP_NS)},
    [CYCLES] = {.name = "memc.cycles", .description = "Cycles of the memory clock",
                COUNTER(CYCLES_WRAP_NS)},
    [TEMPERATURE] = {.name = "memc.temperature", .description = "Temperature of the memory",
                     .unit = "C", .scale = 1.0 / 16, .counter_bits = 12, .flags =
                     PCOLLECT_EVENT_GAUGE | PCOLLECT_EVENT_SIGNED | PCOLLECT_EVENT_AVERAGED}};

static const struct pcollect_metric metrics[] = {
    {.size = sizeof(struct pcollect_metric), .name = "memc_bandwidth", .sets = "memc",
     .expression = "(memc.reads + memc.writes) / seconds", .scale = 1e-6, .unit = "MB/s",
     .description = "Data moved to and from memory"},
    {.size = sizeof(struct pcollect_metric), .name = "memc_utilization", .sets = "memc",
     .expression = "(memc.reads + memc.writes) / 64 * 4 / memc.cycles", .scale = 100, .unit = "%",
     .description = "Cycles in which the bus carried data"}};
/* clang-format on */

struct counter {
    size_t channel, index;
    volatile uint32_t *registers; /* the channel's, once it is open */
};

/* One event for each channel. The core adds them up, or with `per = pmu` keeps them apart. */
static int resolve(void *state, const struct pcollect_spec *spec, struct pcollect_event_sink *sink)
{
    const struct pcollect_host *host = state;
    struct counter counter = {.index = READS};
    while (counter.index <= TEMPERATURE && strcmp(spec->name, events[counter.index].name) != 0)
        counter.index++;
    if (counter.index > TEMPERATURE)
        return PCOLLECT_NOT_MINE;
    if (spec->term_count)
        return host->fail(host, -EINVAL, "it takes no terms; --per pmu shows each channel");
    int result = 0;
    for (; result >= 0 && counter.channel < CHANNELS; counter.channel++) {
        char pmu[32];
        snprintf(pmu, sizeof(pmu), "memc_%zu", counter.channel);
        struct pcollect_event event = events[counter.index];
        event.size = sizeof(event);
        event.pmu = pmu;
        event.flags |= PCOLLECT_EVENT_SHARED_UNIT;
        event.data = &counter;
        event.data_size = sizeof(counter);
        result = sink->emit(sink, &event);
    }
    return result < 0 ? result : PCOLLECT_CLAIMED;
}

static int list(void *state, struct pcollect_list_sink *sink)
{
    int result = 0;
    (void)state;
    for (size_t i = READS; result == 0 && i <= TEMPERATURE; i++)
        result =
            sink->emit(sink, &(struct pcollect_listing){.size = sizeof(struct pcollect_listing),
                                                        .spec = events[i].name,
                                                        .unit = events[i].unit,
                                                        .description = events[i].description});
    return result;
}

static int offer_metrics(void *state, struct pcollect_metric_sink *sink)
{
    int result = 0;
    (void)state;
    for (size_t i = 0; result == 0 && i < sizeof(metrics) / sizeof(metrics[0]); i++)
        result = sink->emit(sink, &metrics[i]);
    return result;
}

static int open_counter(void *state, const struct pcollect_event *event, int cpu, void **opened)
{
    const struct pcollect_host *host = state;
    struct counter counter = *(const struct counter *)event->data;
    const char *path = host->option(host, "registers");
    int fd = open(path, O_RDWR | O_CLOEXEC);
    void *page =
        fd < 0 ? MAP_FAILED : mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    int code = errno == EACCES ? -EACCES : -ENODEV;
    (void)cpu;
    if (fd >= 0)
        close(fd);
    if (page == MAP_FAILED)
        return host->fail(host, code, "cannot map the controller's registers from %s", path);
    counter.registers = (uint32_t *)page + counter.channel * REGISTERS;
    bool powered = counter.registers[POWERED];
    if (powered && (*opened = malloc(sizeof(counter)))) {
        *(struct counter *)*opened = counter;
        return 0;
    }
    munmap(page, MAPPED_BYTES);
    return powered ? -ENOMEM
                   : host->fail(host, -ENODEV, "channel %zu is powered off", counter.channel);
}

/* All of them are on one channel. One latch for all makes their ratios exact. */
static int read_channel(void *state, struct pcollect_latched *counters, size_t count)
{
    volatile uint32_t *registers = ((struct counter *)counters[0].counter)->registers;
    (void)state;
    registers[LATCH] = 1;
    for (size_t i = 0; i < count; i++) {
        counters[i].value = registers[((struct counter *)counters[i].counter)->index];
        counters[i].resets = registers[RESETS];
    }
    return 0;
}

static void close_counter(void *state, void *opened)
{
    struct counter *counter = opened;
    (void)state;
    munmap((void *)(counter->registers - counter->channel * REGISTERS), MAPPED_BYTES);
    free(counter);
}

static const struct pcollect_option options[] = {
    {"registers", PCOLLECT_OPTION_TEXT, "/dev/uio0", "the file that maps the registers", NULL},
    {NULL, PCOLLECT_OPTION_TEXT, NULL, NULL, NULL}};

static const struct pcollect_source source = {.size = sizeof(source),
                                              .resolve = resolve,
                                              .list = list,
                                              .metrics = offer_metrics,
                                              .open = open_counter,
                                              .read_latched = read_channel,
                                              .close = close_counter};

static const struct pcollect_plugin plugin = {.abi = PCOLLECT_ABI,
                                              .size = sizeof(plugin),
                                              .name = "memc",
                                              .description = "Acme's memory controller",
                                              .options = options,
                                              .source = &source};

PCOLLECT_PLUGIN(plugin)
