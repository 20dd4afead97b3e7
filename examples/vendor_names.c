/* A plugin that gives a vendor's names to events of a kernel PMU. It uses the software PMU, which
 * every machine has; a real one would say "acme_ddr/event=0x12/".
 *
 *     pcollect stat --plugin ./acme.so -e acme.faults,acme.busy -- ls
 */
#include <pcollect/plugin.h>
#include <string.h>

static const struct name {
    const char *name, *spec, *description;
} names[] = {
    {"acme.busy", "software/config=1/", "Nanoseconds on a CPU"},
    {"acme.faults", "software/config=2/", "Page faults"},
    {"acme.faults.major", "software/config=6/", "Page faults that waited for a disk"},
    {NULL, NULL, NULL},
};

/* There is no `create`, so the state is the host table. */
static int resolve(void *state, const struct pcollect_spec *spec, struct pcollect_event_sink *sink)
{
    const struct pcollect_host *host = state;
    for (const struct name *name = names; name->name && !spec->has_terms; name++) {
        if (strcmp(spec->name, name->name) == 0) {
            /* The plugin that knows sysfs finds the PMU's type, fields and CPUs. */
            int result = host->resolve(host, name->spec, sink);
            return result < 0 ? result : PCOLLECT_CLAIMED;
        }
    }
    return PCOLLECT_NOT_MINE; /* for a misspelt name, the core suggests one from `list` */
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
