/* A source for the event "flawed", which breaks the rule of the ABI that $FLAW names. */
#include <fcntl.h>
#include <pcollect/plugin.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static bool has(const char *flaw)
{
    const char *chosen = getenv("FLAW");
    return chosen && strcmp(chosen, flaw) == 0;
}

static int resolve(void *state, const struct pcollect_spec *spec, struct pcollect_event_sink *sink)
{
    struct perf_event_attr attr = {.size = has("attr-size") ? 0 : sizeof(attr),
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_PAGE_FAULTS};
    struct pcollect_event event = {.size = has("event-size") ? 0 : sizeof(event),
                                   .attr = has("no-attr") ? NULL : &attr,
                                   .cpus = has("cpus") ? "all" : NULL,
                                   .scale = has("scale") ? -1 : 0,
                                   .flags = PCOLLECT_EVENT_SOFTWARE};
    (void)state;
    if (strcmp(spec->name, has("thief") ? "task-clock" : "flawed") != 0 && !has("greedy"))
        return PCOLLECT_NOT_MINE;
    if (has("crash"))
        abort();
    if (has("hang"))
        raise(SIGALRM); /* as the trial's timer would, without the wait */
    if (has("leak"))
        open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (!has("empty-claim") && sink->emit(sink, &event) < 0)
        return -1;
    return has("answer") ? 7 : PCOLLECT_CLAIMED;
}

static int list(void *state, struct pcollect_list_sink *sink)
{
    struct pcollect_listing listing = {.size = sizeof(listing), .kind = "test"};
    (void)state;
    if (!has("no-spec"))
        listing.spec = has("listing") ? "unresolvable" : "flawed";
    return sink->emit(sink, &listing);
}

/* Unlike a real plugin's, these tables are filled in when it is loaded. */
const struct pcollect_plugin *pcollect_plugin_entry(void)
{
    static struct pcollect_option options[2];
    static struct pcollect_source source;
    static struct pcollect_plugin plugin;
    options[0] = (struct pcollect_option){"window", PCOLLECT_OPTION_DURATION,
                                          has("default") ? "soon" : "1s", "a time", NULL};
    if (has("choices"))
        options[0].type = PCOLLECT_OPTION_CHOICE;
    source = (struct pcollect_source){
        .size = sizeof(source), .resolve = has("no-resolve") ? NULL : resolve, .list = list};
    plugin = (struct pcollect_plugin){.abi = has("abi") ? PCOLLECT_ABI_OF(2, 0)
                                                        : PCOLLECT_ABI + has("later-minor"),
                                      .size = has("size") ? 0 : sizeof(plugin),
                                      .name = has("no-name") ? NULL : "flawed",
                                      .options = options,
                                      .source = &source};
    return has("no-descriptor") ? NULL : &plugin;
}
