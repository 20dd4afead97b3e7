#include "core/plugin/claim.h"

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/sized.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_EVENTS_FOR_A_SPEC = 65536, LARGEST_ATTR = 256 };

/* How much a plugin's failure tells the user about a spec. The most telling one is reported. */
enum relevance {
    ABOUT_SOMETHING_ELSE, /* such as a lack of memory: it ends the search */
    UNKNOWN_NAME,
    UNKNOWN_NAME_WITH_SUGGESTION,
    UNAVAILABLE_HERE,
    WRONG_EVERYWHERE
};

struct objection {
    struct pcollect_error error; /* its code is 0 while there is none */
    enum relevance relevance;
};

struct inquiry {
    struct pcollect_event_sink sink; /* first, so that the sink leads back here */
    struct pc_registry *registry;
    struct pc_arena *arena;
    struct pc_claim *claim;
    struct pc_plugin *asked;
    int emit_failure;
    struct objection objection; /* the most telling failure so far */
};

static const char *nonsense_about_devices(const struct pcollect_event *event)
{
    const unsigned of_counters = PCOLLECT_EVENT_STEADY | PCOLLECT_EVENT_TELLS_RESETS;
    bool gauge = event->flags & PCOLLECT_EVENT_GAUGE;
    if ((event->wrap_ns || (event->flags & of_counters)) && (event->attr || gauge))
        return "wrap_ns, PCOLLECT_EVENT_STEADY or PCOLLECT_EVENT_TELLS_RESETS, which are only for "
               "a device's counter";
    if ((event->flags & PCOLLECT_EVENT_STEADY) && !event->wrap_ns)
        return "PCOLLECT_EVENT_STEADY but no wrap_ns";
    if (event->wrap_ns && event->wrap_ns < 2 * PC_MILLISECOND)
        return "a wrap_ns below 2 ms, which no reader could keep up with";
    if (event->wrap_ns && !event->counter_bits)
        return "a wrap_ns but no counter_bits";
    if ((event->flags & PCOLLECT_EVENT_SIGNED) && (event->attr || !gauge))
        return "PCOLLECT_EVENT_SIGNED, which is only for a device's gauge";
    if ((event->flags & PCOLLECT_EVENT_AVERAGED) && !gauge)
        return "PCOLLECT_EVENT_AVERAGED but not PCOLLECT_EVENT_GAUGE";
    return NULL;
}

static const char *nonsense_in(const struct pcollect_event *event, const struct pc_plugin *plugin)
{
    struct pc_cpuset cpus;
    if (event->attr &&
        (event->attr->size < PERF_ATTR_SIZE_VER0 || event->attr->size > LARGEST_ATTR))
        return "a wrong attr->size; set it to sizeof(struct perf_event_attr)";
    if (!event->attr && !plugin->source.open)
        return "no attr, and it has no open and read functions";
    if (event->name && !event->name[0])
        return "an empty name";
    if (!isfinite(event->scale) || event->scale < 0)
        return "a scale that is negative or not a number";
    if (event->counter_bits > 64)
        return "a counter wider than 64 bits";
    if (event->cpus && pc_cpuset_parse(&cpus, event->cpus) < 0)
        return "cpus that are not a list such as 0-3,8";
    if (event->attr && (event->flags & PCOLLECT_EVENT_SHARED_UNIT) && !event->cpus)
        return "PCOLLECT_EVENT_SHARED_UNIT but no cpus";
    if (event->flags & PCOLLECT_EVENT_NEEDS_SET_UP && !plugin->source.set_up)
        return "PCOLLECT_EVENT_NEEDS_SET_UP, and it has no set_up function";
    if (event->data_size && !event->data)
        return "a data_size but no data";
    return nonsense_about_devices(event);
}

static int copy_event(struct pc_arena *arena, struct pcollect_event *event)
{
    const char **texts[] = {&event->name,       &event->pmu,          &event->cpus,
                            &event->unit,       &event->config1_text, &event->doubt_filter,
                            &event->tracepoint, &event->format,       &event->probe,
                            &event->description};
    for (size_t i = 0; i < PC_COUNT(texts); i++)
        if (*texts[i] && !(*texts[i] = pc_arena_strdup(arena, *texts[i])))
            return -ENOMEM;
    if (event->data && !(event->data = pc_arena_copy(arena, event->data, event->data_size)))
        return -ENOMEM;
    if (event->attr) {
        size_t size = event->attr->size, known = sizeof(*event->attr);
        void *attr = pc_arena_alloc(arena, 1, size > known ? size : known);
        if (!attr)
            return -ENOMEM;
        event->attr = memcpy(attr, event->attr, size);
    }
    event->size = sizeof(*event);
    return 0;
}

#define EVENT_SIZE_IN_ABI_1_0 (offsetof(struct pcollect_event, data_size) + sizeof(size_t))

/* A plugin may copy an event that host->resolve gave it, and emit the copy. That has the core's
 * `size`, but only the fields that the plugin was built with. */
static size_t readable_size(const struct pcollect_event *event, const struct pc_plugin *plugin)
{
    return plugin->descriptor.abi == PCOLLECT_ABI_OF(1, 0) ? EVENT_SIZE_IN_ABI_1_0 : event->size;
}

static int take_event(struct pcollect_event_sink *sink, const struct pcollect_event *given)
{
    struct inquiry *inquiry = (struct inquiry *)sink;
    const struct pcollect_host *host = &inquiry->asked->host.table;
    struct pcollect_event event;
    const char *nonsense = "a wrong size; set it to sizeof(struct pcollect_event)";
    if (given && given->size >= EVENT_SIZE_IN_ABI_1_0) {
        pc_copy_sized(&event, sizeof(event), given, readable_size(given, inquiry->asked));
        nonsense = nonsense_in(&event, inquiry->asked);
    }
    if (nonsense)
        inquiry->emit_failure = host->fail(host, -EPROTO, "plugin %s gave an event with %s",
                                           inquiry->asked->descriptor.name, nonsense);
    else if (inquiry->claim->events.count >= MOST_EVENTS_FOR_A_SPEC)
        inquiry->emit_failure =
            host->fail(host, -E2BIG, "it gives more than %d events", MOST_EVENTS_FOR_A_SPEC);
    else if (copy_event(inquiry->arena, &event) < 0 || PC_PUSH(&inquiry->claim->events, event) < 0)
        inquiry->emit_failure = -ENOMEM;
    return inquiry->emit_failure;
}

static enum relevance relevance_of(int code, bool suggests)
{
    switch (code) {
    case -EINVAL:
        return WRONG_EVERYWHERE;
    case -EACCES:
    case -ENODEV:
        return UNAVAILABLE_HERE;
    case -ENOENT:
        return suggests ? UNKNOWN_NAME_WITH_SUGGESTION : UNKNOWN_NAME;
    default:
        return ABOUT_SOMETHING_ELSE;
    }
}

static int ask(struct inquiry *inquiry, struct pc_plugin *plugin, bool second_round,
               const struct pcollect_spec *spec, struct pcollect_error *error)
{
    struct pc_claim *claim = inquiry->claim;
    const char *name = plugin->descriptor.name;
    size_t before = claim->events.count;
    struct pcollect_error failure;
    __auto_type resolve = second_round ? plugin->source.resolve_unclaimed : plugin->source.resolve;
    if (!resolve || !plugin->created || plugin->host.resolving)
        return 0;
    inquiry->asked = plugin;
    int answer = resolve(plugin->state, spec, &inquiry->sink);
    bool suggests = plugin->host.failure_suggests;
    answer = pc_host_result(&plugin->host, inquiry->emit_failure ?: answer, &failure);
    if (answer < 0) {
        claim->events.count = before;
        enum relevance relevance = relevance_of(answer, suggests);
        if (relevance == ABOUT_SOMETHING_ELSE)
            return pc_fail(error, answer, "%s", failure.message);
        if (relevance > inquiry->objection.relevance)
            inquiry->objection = (struct objection){failure, relevance};
        return 0;
    }
    if (answer != (claim->events.count > before ? PCOLLECT_CLAIMED : PCOLLECT_NOT_MINE))
        return pc_fail(error, -EPROTO,
                       "plugin %s answered %d and gave %zu events; a claim is 1, "
                       "with at least one event",
                       name, answer, claim->events.count - before);
    if (answer == PCOLLECT_CLAIMED && claim->plugin)
        return pc_fail(error, -EINVAL, "two plugins claim it, %s and %s",
                       claim->plugin->descriptor.name, name);
    if (answer == PCOLLECT_CLAIMED)
        claim->plugin = plugin;
    return 0;
}

static int ask_in_rounds(struct inquiry *inquiry, bool on_demand, const struct pcollect_spec *spec,
                         struct pcollect_error *error)
{
    struct pc_registry *registry = inquiry->registry;
    int result = pc_registry_load_sources(registry, on_demand, error);
    for (int round = 0; round < 2 && !inquiry->claim->plugin; round++)
        for (size_t i = 0; result == 0 && i < registry->plugins.count; i++)
            if (registry->plugins.items[i]->on_demand == on_demand)
                result = ask(inquiry, registry->plugins.items[i], round == 1, spec, error);
    return result;
}

static int ask_all(struct inquiry *inquiry, const struct pcollect_spec *spec,
                   struct pcollect_error *error)
{
    int result = ask_in_rounds(inquiry, false, spec, error);
    return result < 0 || inquiry->claim->plugin ? result
                                                : ask_in_rounds(inquiry, true, spec, error);
}

static int check_filters(const struct pc_claim *claim, const struct pcollect_spec *spec,
                         struct pcollect_error *error)
{
    for (size_t i = 0; i < claim->events.count; i++) {
        unsigned flags = claim->events.items[i].flags;
        if (spec->filter && !(flags & PCOLLECT_EVENT_TAKES_FILTER))
            return pc_fail(error, -EINVAL,
                           "it takes no filter (--filter): plugin %s has none for it",
                           claim->plugin->descriptor.name);
        if (spec->functions && !(flags & PCOLLECT_EVENT_TAKES_FUNCTIONS))
            return pc_fail(error, -EINVAL,
                           "it takes no functions (--ftrace): those are for the function tracer");
    }
    return 0;
}

int pc_claim_spec(struct pc_registry *registry, struct pc_arena *arena,
                  struct pc_parsed_spec *parsed, struct pc_claim *claim,
                  struct pcollect_error *error)
{
    struct inquiry inquiry = {{take_event}, .registry = registry, .arena = arena, .claim = claim};
    int result = ask_all(&inquiry, &parsed->spec, error);
    if (result == 0 && !claim->plugin && parsed->whole_name) {
        struct objection objection = inquiry.objection;
        struct pcollect_spec whole = parsed->spec;
        whole.name = parsed->whole_name;
        result = ask_all(&inquiry, &whole, error);
        if (claim->plugin) {
            parsed->modifiers = (struct pc_modifiers){0};
            parsed->modifier_text = "";
        } else if (objection.error.code || inquiry.objection.error.code != -EINVAL) {
            /* "cylces:u" is a misspelt name, whatever it would be as SYSTEM:EVENT. */
            inquiry.objection = objection;
        }
    }
    if (result < 0)
        return result;
    if (claim->plugin)
        return check_filters(claim, &parsed->spec, error);
    claim->suggests = inquiry.objection.relevance == UNKNOWN_NAME_WITH_SUGGESTION;
    claim->unknown = !inquiry.objection.error.code;
    return claim->unknown ? pc_fail(error, -ENOENT, "no such event on this machine")
                          : pc_fail(error, inquiry.objection.error.code, "%s",
                                    inquiry.objection.error.message);
}

int pc_claim_for_plugin(struct pc_registry *registry, const char *text,
                        struct pcollect_event_sink *sink, bool *suggests,
                        struct pcollect_error *error)
{
    struct pc_arena arena = {0};
    struct pc_claim claim = {0};
    struct pc_parsed_spec parsed;
    int result = pc_spec_parse(&arena, text, &parsed, error)
                     ?: pc_claim_spec(registry, &arena, &parsed, &claim, error);
    if (result == 0 && (parsed.modifier_text[0] || parsed.period || parsed.frequency ||
                        parsed.per_core || parsed.has_call_graph || parsed.stack_size))
        result = pc_fail(
            error, -EINVAL,
            "host->resolve takes no modifiers, period, freq, percore, call-graph or stack-size, "
            "as %s has; set what you need in the attr",
            text);
    for (size_t i = 0; result >= 0 && i < claim.events.count; i++) {
        /* The asking plugin becomes the owner, so the other's attach will not run. */
        struct pcollect_event *event = &claim.events.items[i];
        event->flags &= ~(unsigned)(PCOLLECT_EVENT_TAKES_FILTER | PCOLLECT_EVENT_TAKES_FUNCTIONS);
        event->data = event->doubt_filter = event->description = NULL;
        event->data_size = 0;
        if (!event->attr)
            result = pc_fail(error, -EINVAL, "%s is a device of plugin %s, which alone can read it",
                             text, claim.plugin->descriptor.name);
        else if ((result = sink->emit(sink, event)) < 0)
            pc_fail(error, result, "the event that %s resolves to was refused", text);
    }
    *suggests = claim.suggests;
    free(claim.events.items);
    pc_arena_free(&arena);
    return result < 0 ? result : 0;
}
