/* The generic hardware, cache and software names, and rHEX for the core PMU. */
#include "lib/base/number.h"
#include "plugins/shared/generic.h"

static int claim_software(struct pc_generic generic, struct pcollect_event_sink *sink)
{
    struct perf_event_attr attr = {
        .size = sizeof(attr), .type = generic.type, .config = generic.config};
    struct pcollect_event event = {.pmu = "software", .attr = &attr};
    pc_describe_software(generic.config, &event);
    return pc_claim(sink, &event);
}

static int claim_hardware(struct pc_pmus *pmus, struct pc_generic generic,
                          struct pcollect_event_sink *sink)
{
    struct pc_names cores = pc_pmus_cores(pmus);
    int result = PCOLLECT_NOT_MINE;
    for (size_t i = 0; result >= 0 && i < cores.count; i++) {
        const char *cpus = pc_pmu_cpus(pmus, cores.items[i]);
        if (!cpus || *cpus) /* every core of one kind may be switched off */
            result = pc_claim_on_core(pmus, cores.items[i], generic, sink);
    }
    /* With no PMU the kernel has the last word, and `explain` says why. */
    return result ?: pc_claim_on_core(pmus, "cpu", generic, sink);
}

/* "read" is r and three hexadecimal digits, but a PMU that has such an event means that one. */
static bool is_named_event(struct pc_pmus *pmus, const char *name)
{
    struct pc_names all = strpbrk(name, "0123456789") ? (struct pc_names){0} : pc_pmus_all(pmus);
    for (size_t i = 0; i < all.count; i++)
        if (pc_pmu_find_event(pmus, all.items[i], name))
            return true;
    return false;
}

/* 1 if the name is rHEX, or 0. */
static int find_raw(struct pc_pmus *pmus, const char *name, struct pc_generic *generic)
{
    generic->type = PERF_TYPE_RAW;
    int result = name[0] == 'r' ? pc_parse_hex(name + 1, &generic->config) : -EINVAL;
    if (result == -ERANGE)
        return pmus->host->fail(pmus->host, -EINVAL, "a raw config has at most 16 digits");
    return result == 0 && !is_named_event(pmus, name);
}

static int resolve(void *state, const struct pcollect_spec *spec, struct pcollect_event_sink *sink)
{
    struct pc_pmus *pmus = state;
    struct pc_generic generic;
    int result = pc_generic_find(spec->name, &generic);
    if (result < 0)
        return pmus->host->fail(pmus->host, result, "that cache has no such operation");
    if (result == 0)
        result = find_raw(pmus, spec->name, &generic);
    if (result > 0)
        result = pc_refuse_terms(pmus->host, spec)
                     ?: generic.type == PERF_TYPE_SOFTWARE ? claim_software(generic, sink)
                                                           : claim_hardware(pmus, generic, sink);
    return pc_pmus_result(pmus, result);
}

struct lister {
    struct pcollect_list_sink *sink;
    bool hardware;
};

static int list_event(void *context, const char *name, struct pc_generic generic,
                      const char *description)
{
    const struct lister *lister = context;
    struct pcollect_event event = {0};
    const char *kind = generic.type == PERF_TYPE_HW_CACHE ? "cache" : "hardware";
    if (generic.type == PERF_TYPE_SOFTWARE) {
        kind = "software";
        pc_describe_software(generic.config, &event);
    } else if (!lister->hardware) {
        return 0;
    }
    return pc_offer(lister->sink, (struct pcollect_listing){.spec = name,
                                                            .kind = kind,
                                                            .unit = event.unit,
                                                            .description = description});
}

static int list(void *state, struct pcollect_list_sink *sink)
{
    struct lister lister = {sink, pc_pmus_cores(state).count > 0};
    return pc_pmus_result(state, pc_generic_each(list_event, &lister));
}

static const struct pcollect_source source = {
    .size = sizeof(source),
    .describes_events = true,
    .create = pc_pmus_create,
    .destroy = pc_pmus_destroy,
    .resolve = resolve,
    .list = list,
    .explain = pc_explain_pmu_event,
};

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof(plugin),
    .name = "raw",
    .description = "generic hardware, cache and software events, and rHEX",
    .source = &source,
};

PCOLLECT_PLUGIN(plugin)
