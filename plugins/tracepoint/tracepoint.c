/* SYSTEM:EVENT, with globs on either side, and filters. */
#include "lib/base/suggest.h"
#include "lib/base/vector.h"
#include "plugins/shared/tracefs.h"
#include "plugins/shared/tracepoint_fields.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_FORMAT = 1 << 20, LONGEST_NAME = 2 * NAME_MAX + 2 };

struct state {
    const struct pcollect_host *host;
    /* Every SYSTEM:EVENT, read for the first unknown one: an optional group may have many. */
    PC_VECTOR(const char *) names;
    struct pc_arena arena;
};

struct tracepoint {
    const char *system, *event;
    char name[LONGEST_NAME];
};

/* A walk over the tracepoints that match two patterns. */
struct walk {
    const struct pcollect_host *host;
    struct pc_arena arena;
    struct pc_buffer format_text, text, doubt; /* reused from one tracepoint to the next */
};

typedef int visit_fn(struct walk *walk, const struct tracepoint *tracepoint, void *context);

static void free_walk(struct walk *walk)
{
    pc_arena_free(&walk->arena);
    pc_buffer_free(&walk->format_text);
    pc_buffer_free(&walk->text);
    pc_buffer_free(&walk->doubt);
}

/* The names in a directory that may match. Only a glob needs the directory read. */
static int candidates(struct walk *walk, const char *system, const char **pattern,
                      struct pc_names *names)
{
    *names = (struct pc_names){pattern, 1};
    if (!pc_is_glob(*pattern))
        return 0;
    char path[PATH_MAX];
    snprintf(path, sizeof(path), PC_TRACE_EVENTS "/%s", system);
    int result = pc_read_names(walk->host, path, &walk->arena, names);
    if (result == -ENOENT || result == -ENOTDIR || result == -ENAMETOOLONG)
        return 0;
    return result < 0 ? pc_fail_tracefs(walk->host, result) : 0;
}

static bool is_control_file(const char *name)
{
    return pc_is_among(name, strlen(name), "enable filter header_page header_event . ..", ' ');
}

static int walk_system(struct walk *walk, const char *system, const char *pattern, visit_fn *visit,
                       void *context)
{
    struct pc_names events;
    int result = candidates(walk, system, &pattern, &events);
    for (size_t i = 0; result == 0 && i < events.count; i++) {
        struct tracepoint tracepoint;
        tracepoint.system = system;
        tracepoint.event = events.items[i];
        if (is_control_file(tracepoint.event) || fnmatch(pattern, tracepoint.event, 0) != 0)
            continue;
        snprintf(tracepoint.name, sizeof(tracepoint.name), "%s:%s", system, tracepoint.event);
        if (strcmp(tracepoint.name, "ftrace:function") != 0) /* that has a plugin of its own */
            result = visit(walk, &tracepoint, context);
    }
    return result;
}

static int walk_tracepoints(struct walk *walk, const char *system, const char *event,
                            visit_fn *visit, void *context)
{
    struct pc_names systems;
    int result = candidates(walk, "", &system, &systems);
    for (size_t i = 0; result == 0 && i < systems.count; i++)
        if (!is_control_file(systems.items[i]) && strcmp(systems.items[i], PC_PROBE_SYSTEM) != 0 &&
            fnmatch(system, systems.items[i], 0) == 0)
            result = walk_system(walk, systems.items[i], event, visit, context);
    return result;
}

static int read_format(struct walk *walk, const struct tracepoint *tracepoint,
                       struct pc_arena *arena, struct pc_trace_format *format)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), PC_TRACE_EVENTS "/%s/%s/format", tracepoint->system,
             tracepoint->event);
    walk->format_text.length = 0;
    return pc_read_whole(walk->host, path, &walk->format_text, LARGEST_FORMAT)
               ?: pc_trace_format_parse(arena, walk->format_text.data, format);
}

struct resolution {
    struct pcollect_event_sink *sink;
    struct pc_filter filter; /* without text if there is none */
    bool glob, claimed;
};

static int write_filter(struct walk *walk, const struct tracepoint *tracepoint,
                        const struct pc_filter *filter)
{
    struct pc_arena arena = {0};
    struct pc_trace_format format;
    int result = read_format(walk, tracepoint, &arena, &format);
    walk->text.length = walk->doubt.length = 0;
    if (result == 0) {
        result = pc_tracepoint_filter(walk->host, tracepoint->name, &format, filter, &walk->text);
        if (result == 0)
            pc_tracepoint_doubt_filter(walk->host, tracepoint->name, &format, filter, &walk->doubt);
    } else if (result == -ENOENT) {
        pc_buffer_text(&walk->text, filter->text);
        result = 0;
    } else {
        result = pc_fail_tracefs(walk->host, result);
    }
    pc_arena_free(&arena);
    return result ?: pc_buffer_string(&walk->text) && pc_buffer_string(&walk->doubt) ? 0 : -ENOMEM;
}

/* System calls and the usual homes of uprobes carry the user's registers, so they count as user
 * space. */
static bool fires_in_user_space(const char *system)
{
    return pc_is_among(system, strlen(system), "syscalls uprobes", ' ') ||
           pc_after(system, "probe_") || pc_after(system, "sdt_");
}

static unsigned flags_of(const struct tracepoint *tracepoint)
{
    unsigned flags = PCOLLECT_EVENT_SOFTWARE | PCOLLECT_EVENT_TAKES_FILTER;
    if (!fires_in_user_space(tracepoint->system))
        flags |= PCOLLECT_EVENT_KERNEL_ONLY;
    if (strstr(tracepoint->name, "syscalls:")) /* raw_syscalls too */
        flags |= PCOLLECT_EVENT_ADDS_ONE | PCOLLECT_EVENT_FIRES_ON_OUTPUT;
    if (strcmp(tracepoint->system, "syscalls") == 0 && sizeof(void *) == 8)
        flags |= PCOLLECT_EVENT_MISSES_32_BIT;
    return flags;
}

static int claim_tracepoint(struct walk *walk, const struct tracepoint *tracepoint, void *context)
{
    struct resolution *resolution = context;
    struct perf_event_attr attr;
    int result = pc_tracepoint_attr(walk->host, tracepoint->system, tracepoint->event, &attr);
    if (result < 0)
        return result == -ENOENT ? 0 : pc_fail_tracefs(walk->host, result);
    struct pcollect_event event = {.name = resolution->glob ? tracepoint->name : NULL,
                                   .pmu = "tracepoint",
                                   .attr = &attr,
                                   .flags = flags_of(tracepoint),
                                   .tracepoint = tracepoint->name};
    if (resolution->filter.text) {
        if ((result = write_filter(walk, tracepoint, &resolution->filter)) < 0)
            return result;
        event.data = walk->text.data;
        event.data_size = walk->text.length + 1;
        event.doubt_filter = walk->doubt.length ? walk->doubt.data : NULL;
    }
    resolution->claimed = true;
    result = pc_claim(resolution->sink, &event);
    return result < 0 ? result : 0;
}

static int note_name(struct walk *walk, const struct tracepoint *tracepoint, void *context)
{
    struct state *state = context;
    const char *name = pc_arena_strdup(&state->arena, tracepoint->name);
    (void)walk;
    return name ? PC_PUSH(&state->names, name) : -ENOMEM;
}

static int fail_unknown(struct state *state, struct walk *walk, const char *name)
{
    const struct pcollect_host *host = walk->host;
    int result = state->names.count ? 0 : walk_tracepoints(walk, "*", "*", note_name, state);
    if (result < 0 || !state->names.count) {
        state->names.count = 0;
        return result ?: pc_fail_tracefs(host, -ENODEV);
    }
    if (pc_is_glob(name))
        return host->fail(host, -ENOENT, "no tracepoint matches");
    struct pc_suggestion suggestion = {.typed = name};
    size_t colon = strcspn(name, ":");
    const char *elsewhere = NULL; /* the same event in another system */
    bool has_system = false;
    for (size_t i = 0; i < state->names.count; i++) {
        const char *known = state->names.items[i];
        pc_suggest(&suggestion, known);
        has_system |= strncmp(known, name, colon + 1) == 0;
        if (!elsewhere && strcmp(strchrnul(known, ':'), name + colon) == 0)
            elsewhere = known;
    }
    if (elsewhere && !suggestion.best[0])
        return host->fail_suggesting(host, -ENOENT, elsewhere, "no such tracepoint");
    if (!has_system)
        return host->fail_suggesting(host, -ENOENT, suggestion.best,
                                     "this machine has no tracepoint system or PMU '%.*s'",
                                     (int)colon, name);
    return host->fail_suggesting(host, -ENOENT, suggestion.best, "no such tracepoint");
}

/* msr and power are both PMUs and systems. Their tracepoints all have an underscore in their names,
 * and their counters seldom, which tells whose failure to report when tracefs cannot. */
static bool is_for_pmu(const struct pcollect_host *host, const char *system, const char *event)
{
    char path[PATH_MAX], type[32];
    snprintf(path, sizeof(path), "bus/event_source/devices/%s/type", system);
    return !strpbrk(event, "_*?[") && host->read_file(host, path, type, sizeof(type)) >= 0;
}

static int claim_matches(struct state *state, struct walk *walk, const struct pcollect_spec *spec,
                         const char *event, struct pcollect_event_sink *sink)
{
    const struct pcollect_host *host = walk->host;
    const char *system =
        pc_arena_strndup(&walk->arena, spec->name, (size_t)(event - 1 - spec->name));
    if (!system)
        return -ENOMEM;
    struct resolution resolution = {.sink = sink, .glob = pc_is_glob(spec->name)};
    int result = 0;
    if (spec->filter)
        result = pc_filter_parse(host, &walk->arena, spec->filter, &resolution.filter);
    if (result == 0)
        result = walk_tracepoints(walk, system, event, claim_tracepoint, &resolution);
    if (resolution.claimed)
        return result ?: pc_refuse_terms(host, spec) ?: PCOLLECT_CLAIMED;
    if ((result == 0 || result == -EACCES || result == -ENODEV) && is_for_pmu(host, system, event))
        return PCOLLECT_NOT_MINE;
    return result ?: fail_unknown(state, walk, spec->name);
}

/* In the second round, so that PMU:EVENT never pays for finding or mounting tracefs. */
static int resolve(void *state, const struct pcollect_spec *spec, struct pcollect_event_sink *sink)
{
    const char *colon = strchr(spec->name, ':');
    if (!colon || colon == spec->name || !colon[1] || strchr(colon + 1, ':') ||
        strpbrk(spec->name, "/=") || pc_is_probe_spec(spec->name) ||
        strcmp(spec->name, "ftrace:function") == 0)
        return PCOLLECT_NOT_MINE;
    if (strchr(colon, '-') &&
        !pc_is_glob(colon)) /* as in power:energy-pkg; no tracepoint has one */
        return PCOLLECT_NOT_MINE;
    struct walk walk = {.host = ((struct state *)state)->host};
    int result = claim_matches(state, &walk, spec, colon + 1, sink);
    free_walk(&walk);
    return result;
}

static int write_fields(struct walk *walk, const struct tracepoint *tracepoint)
{
    struct pc_arena arena = {0};
    struct pc_trace_format format;
    int result = read_format(walk, tracepoint, &arena, &format);
    for (size_t i = 0; result == 0 && i < format.field_count; i++) {
        if (format.fields[i].common)
            continue;
        pc_buffer_text(&walk->text, walk->text.length ? " " : "");
        pc_buffer_text(&walk->text, format.fields[i].name);
    }
    pc_arena_free(&arena);
    if (result < 0 && result != -ENOENT && result != -EBADMSG)
        return pc_fail_tracefs(walk->host, result);
    return pc_buffer_string(&walk->text) ? 0 : -ENOMEM;
}

static int list_tracepoint(struct walk *walk, const struct tracepoint *tracepoint, void *context)
{
    struct pcollect_list_sink *sink = context;
    struct perf_event_attr attr;
    if (!sink->wants(sink, tracepoint->name))
        return 0;
    /* Only the tracer's own records can lack an id. */
    int result = strcmp(tracepoint->system, "ftrace") == 0
                     ? pc_tracepoint_attr(walk->host, tracepoint->system, tracepoint->event, &attr)
                     : 0;
    if (result < 0)
        return result == -ENOENT ? 0 : pc_fail_tracefs(walk->host, result);
    walk->text.length = 0;
    result = sink->without_fields ? 0 : write_fields(walk, tracepoint);
    struct pcollect_listing listing = {.size = sizeof(listing),
                                       .spec = tracepoint->name,
                                       .kind = "tracepoint",
                                       .fields = walk->text.length ? walk->text.data : NULL};
    return result ?: sink->emit(sink, &listing);
}

/* The core makes these of tracepoints, so each is listed where the rarest of its own is. */
static int list_spans(struct walk *walk, struct pcollect_list_sink *sink)
{
    static const struct {
        char spec[17], system[13], event[17], description[48];
    } spans[] = {
        {"latency:block", "block", "block_rq_requeue",
         "how long each block device takes over a request"},
        {"latency:runqueue", "sched", "sched_wakeup_new", "how long tasks wait for a CPU"},
        {"latency:syscalls", "raw_syscalls", "sys_exit", "how long each system call takes"},
    };
    int result = 0;
    for (size_t i = 0; result >= 0 && i < PC_COUNT(spans); i++) {
        struct pcollect_listing listing = {sizeof(listing), spans[i].spec, "span", "ns",
                                           .description = spans[i].description};
        struct tracepoint tracepoint = {.system = spans[i].system, .event = spans[i].event};
        struct pc_trace_format format;
        if (sink->wants(sink, listing.spec) &&
            read_format(walk, &tracepoint, &walk->arena, &format) == 0)
            result = sink->emit(sink, &listing);
    }
    return result;
}

static int list(void *state, struct pcollect_list_sink *sink)
{
    struct walk walk = {.host = ((struct state *)state)->host};
    int result =
        walk_tracepoints(&walk, "*", "*", list_tracepoint, sink) ?: list_spans(&walk, sink);
    free_walk(&walk);
    return result == -ENODEV ? 0 : result;
}

static int attach(void *state, const struct pcollect_event *event, int fd)
{
    return pc_attach_filter(((struct state *)state)->host, event, fd);
}

static int create(const struct pcollect_host *host, void **made)
{
    struct state *state = *made = calloc(1, sizeof(*state));
    if (!state)
        return -ENOMEM;
    state->host = host;
    return 0;
}

static void destroy(void *made)
{
    struct state *state = made;
    free(state->names.items);
    pc_arena_free(&state->arena);
    free(state);
}

static const struct pcollect_source source = {
    .size = sizeof(source),
    .describes_events = true,
    .create = create,
    .destroy = destroy,
    .resolve_unclaimed = resolve,
    .list = list,
    .attach = attach,
};

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof(plugin),
    .name = "tracepoint",
    .description = "the kernel's tracepoints, as SYSTEM:EVENT",
    .source = &source,
};

PCOLLECT_PLUGIN(plugin)
