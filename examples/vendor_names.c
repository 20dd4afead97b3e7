/* A plugin that gives a vendor's names to events of a kernel PMU. It uses the software PMU, which
 * every machine has; a real one would say "acme_ddr/event=0x12/".
 *
 *     pcollect stat --plugin ./acme.so -e acme.faults,acme.busy -- ls
 */
#include <errno.h>
#include <pcollect/plugin.h>
#include <string.h>

#define PREFIX "acme."

static const struct name {
    const char *name, *spec, *description;
} names[] = {
    {PREFIX "busy", "software/config=1/", "Nanoseconds on a CPU"},
    {PREFIX "faults", "software/config=2/", "Page faults"},
    {PREFIX "faults.major", "software/config=6/", "Page faults that waited for a disk"},
    {NULL, NULL, NULL},
};

/* There is no `create`, so the state is the host table. */
static int resolve(void *state, const struct pcollect_spec *spec, struct pcollect_event_sink *sink)
{
    const struct pcollect_host *host = state;
    if (spec->has_terms || strncmp(spec->name, PREFIX, strlen(PREFIX)) != 0)
        return PCOLLECT_NOT_MINE;
    for (const struct name *name = names; name->name; name++) {
        if (strcmp(spec->name, name->name) == 0) {
            /* The plugin that knows sysfs finds the PMU's type, fields and CPUs. */
            int result = host->resolve(host, name->spec, sink);
            return result < 0 ? result : PCOLLECT_CLAIMED;
        }
    }
    return host->fail(host, -ENOENT, "Acme has no such event");
}

static int list(void *state, struct pcollect_list_sink *sink)
{
    int result = 0;
    (void)state;
    for (const struct name *name = names; name->name && result == 0; name++) {
        struct pcollect_listing listing = {.size = sizeof(listing),
                                           .spec = name->name,
                                           .kind = "acme",
                                           .description = name->description};
        result = sink->emit(sink, &listing);
    }
    return result;
}

static const struct pcollect_source source = {
    .size = sizeof(source), .resolve = resolve, .list = list};

static const struct pcollect_plugin plugin = {.abi = PCOLLECT_ABI,
                                              .size = sizeof(plugin),
                                              .name = "acme",
                                              .description = "Acme's event names",
                                              .source = &source};

PCOLLECT_PLUGIN(plugin)
