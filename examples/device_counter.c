/* A plugin for a device that has no kernel driver: 32-bit counters that wrap, in registers that a
 * file maps. The core turns them into 64-bit counts, if it reads them at least once for each wrap.
 *
 *     pcollect stat --plugin ./nic.so --set 'plugin nic.registers=/dev/uio0' -a -I 1s -e nic.bytes
 */
#include <errno.h>
#include <fcntl.h>
#include <pcollect/plugin.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { REGISTERS = 2, MAPPED_BYTES = REGISTERS * sizeof(uint32_t) };

static const char *const names[REGISTERS] = {"nic.packets", "nic.bytes"};
static const char *const units[REGISTERS] = {NULL, "bytes"};

static int resolve(void *state, const struct pcollect_spec *spec, struct pcollect_event_sink *sink)
{
    (void)state;
    for (size_t index = 0; index < REGISTERS && !spec->has_terms; index++) {
        struct pcollect_event event = {.size = sizeof(event),
                                       .pmu = "nic",
                                       .unit = units[index],
                                       .flags = PCOLLECT_EVENT_SHARED_UNIT,
                                       .counter_bits = 32,
                                       .data = &index,
                                       .data_size = sizeof(index)};
        if (strcmp(spec->name, names[index]) == 0) {
            int result = sink->emit(sink, &event);
            return result < 0 ? result : PCOLLECT_CLAIMED;
        }
    }
    return PCOLLECT_NOT_MINE;
}

static int list(void *state, struct pcollect_list_sink *sink)
{
    int result = 0;
    (void)state;
    for (size_t i = 0; i < REGISTERS && result == 0; i++) {
        struct pcollect_listing listing = {
            .size = sizeof(listing), .spec = names[i], .kind = "device", .unit = units[i]};
        result = sink->emit(sink, &listing);
    }
    return result;
}

/* A counter is the address of its register. */
static int open_counter(void *state, const struct pcollect_event *event, int cpu, void **counter)
{
    const struct pcollect_host *host = state;
    const char *path = host->option(host, "registers");
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    void *page = fd < 0 ? MAP_FAILED : mmap(NULL, MAPPED_BYTES, PROT_READ, MAP_SHARED, fd, 0);
    int code = errno == EACCES ? -EACCES : -ENODEV;
    (void)cpu;
    if (fd >= 0)
        close(fd);
    if (page == MAP_FAILED)
        return host->fail(host, code, "cannot map the card's registers from %s", path);
    *counter = (uint32_t *)page + *(const size_t *)event->data;
    return 0;
}

static int read_counter(void *state, void *counter, uint64_t *value)
{
    (void)state;
    *value = *(volatile uint32_t *)counter;
    return 0;
}

static void close_counter(void *state, void *counter)
{
    (void)state;
    munmap((char *)counter - (uintptr_t)counter % MAPPED_BYTES, MAPPED_BYTES);
}

static const struct pcollect_option options[] = {
    {"registers", PCOLLECT_OPTION_TEXT, "/dev/uio0", "the file that maps the registers", NULL},
    {NULL, PCOLLECT_OPTION_TEXT, NULL, NULL, NULL}};

static const struct pcollect_source source = {.size = sizeof(source),
                                              .resolve = resolve,
                                              .list = list,
                                              .open = open_counter,
                                              .read = read_counter,
                                              .close = close_counter};

static const struct pcollect_plugin plugin = {.abi = PCOLLECT_ABI,
                                              .size = sizeof(plugin),
                                              .name = "nic",
                                              .description = "A network card's own counters",
                                              .options = options,
                                              .source = &source};

PCOLLECT_PLUGIN(plugin)
