/* The PMUs that sysfs describes, apart from shared units, and any PMU's events by their bare names.
 */
#include "lib/base/ascii.h"
#include "plugins/shared/generic.h"
#include "plugins/shared/pmu_spec.h"

static int resolve(void *state, const struct pcollect_spec *spec, struct pcollect_event_sink *sink)
{
    struct pc_pmus *pmus = state;
    struct pc_pmu_spec parsed;
    struct pc_generic generic;
    int result = PCOLLECT_NOT_MINE;
    if (!pc_generic_find(spec->name, &generic) && pc_pmu_spec_parse(pmus, spec, &parsed)) {
        struct pc_names chosen = pc_pmus_match(pmus, parsed.pattern);
        if (chosen.count && !pc_pmus_are_shared(pmus, chosen))
            result = pc_claim_on_pmus(pmus, chosen, parsed.terms, NULL, sink);
    }
    return pc_pmus_result(pmus, result);
}

/* "Cycles" is a slip for the CPU's cycles: it must not find some other unit's. */
static bool resembles_generic(const char *name)
{
    char lower[PC_GENERIC_NAME_SIZE] = "";
    struct pc_generic generic;
    for (size_t i = 0; name[i] && i + 1 < sizeof(lower); i++)
        lower[i] = pc_lower(name[i]);
    return pc_generic_find(lower, &generic) > 0;
}

static struct pc_names pmus_with_event(struct pc_pmus *pmus, const char *name)
{
    struct pc_names all = resembles_generic(name) ? pc_pmus_cores(pmus) : pc_pmus_all(pmus);
    struct pc_names found = {pc_pmus_alloc(pmus, all.count, sizeof(char *)), 0};
    for (size_t i = 0; found.items && i < all.count; i++)
        if (pc_pmu_find_event(pmus, all.items[i], name))
            found.items[found.count++] = all.items[i];
    return found;
}

static const char *kind_of(struct pc_pmus *pmus, const char *pmu)
{
    bool hybrid = pc_pmu_is_core(pmus, pmu) && pc_pmus_cores(pmus).count > 1;
    return hybrid ? "cpu" : pc_pmu_family(pmus, pmu);
}

/* Unlike units may share an event's name, as cstate_core and cstate_pkg do. Their sum would mean
 * nothing, so each kind then gets a series of its own. */
static int claim_bare_name(struct pc_pmus *pmus, struct pc_names chosen,
                           const struct pcollect_spec *spec, struct pcollect_event_sink *sink)
{
    const char **names = pc_pmus_alloc(pmus, chosen.count, sizeof(*names));
    bool mixed = false;
    for (size_t i = 0; names && i < chosen.count; i++) {
        names[i] =
            pc_arena_printf(&pmus->arena, "%s/%s/", kind_of(pmus, chosen.items[i]), spec->name);
        if (!names[i])
            return -ENOMEM;
        mixed |= strcmp(names[i], names[0]) != 0;
    }
    struct pc_terms terms = {spec->terms, spec->term_count};
    return pc_claim_on_pmus(pmus, chosen, pc_prepend_term(pmus, spec->name, terms),
                            mixed ? names : NULL, sink);
}

static int fail_unknown_pmu(struct pc_pmus *pmus, const char *name)
{
    if ((pc_after(name, "cpu") || pc_after(name, "armv")) && !pc_pmus_cores(pmus).count)
        return pc_fail_without_pmu(pmus);
    struct pc_suggestion suggestion = {.typed = name};
    struct pc_name_list families = {0};
    struct pc_names all = pc_pmus_all(pmus);
    const char *last = "";
    for (size_t i = 0; i < all.count; i++) {
        const char *family = pc_pmu_family(pmus, all.items[i]);
        pc_suggest(&suggestion, all.items[i]);
        pc_suggest(&suggestion, family);
        if (strcmp(family, last) != 0)
            pc_name_list_add(&families, last = family);
    }
    return pmus->host->fail_suggesting(pmus->host, -ENOENT, suggestion.best,
                                       "this machine has no PMU '%s' (it has %s)", name,
                                       all.count ? families.text : "none");
}

/* `list` gives these events with their PMUs, so the core would find no bare name near. */
static int suggest_bare_name(struct pc_pmus *pmus, const char *name)
{
    struct pc_suggestion suggestion = {.typed = name};
    struct pc_names all = pc_pmus_all(pmus);
    pc_generic_suggest(&suggestion);
    for (size_t i = 0; i < all.count; i++)
        pc_pmu_suggest_event(pmus, all.items[i], &suggestion);
    if (!suggestion.best[0] || strcmp(suggestion.best, name) == 0)
        return PCOLLECT_NOT_MINE;
    return pmus->host->fail_suggesting(pmus->host, -ENOENT, suggestion.best, "unknown event");
}

static int resolve_bare_name(void *state, const struct pcollect_spec *spec,
                             struct pcollect_event_sink *sink)
{
    struct pc_pmus *pmus = state;
    if (strpbrk(spec->name, ":/") || (spec->has_terms && pc_pmus_match(pmus, spec->name).count))
        return pc_pmus_result(pmus, PCOLLECT_NOT_MINE);
    struct pc_names chosen = pmus_with_event(pmus, spec->name);
    int result = chosen.count       ? claim_bare_name(pmus, chosen, spec, sink)
                 : spec->term_count ? PCOLLECT_NOT_MINE
                                    : suggest_bare_name(pmus, spec->name);
    if (result == PCOLLECT_NOT_MINE && spec->has_terms)
        result = fail_unknown_pmu(pmus, spec->name);
    return pc_pmus_result(pmus, result);
}

static int list(void *state, struct pcollect_list_sink *sink)
{
    return pc_list_pmu_events(state, false, sink);
}

static const struct pcollect_source source = {
    .size = sizeof(source),
    .describes_events = true,
    .create = pc_pmus_create,
    .destroy = pc_pmus_destroy,
    .resolve = resolve,
    .resolve_unclaimed = resolve_bare_name,
    .list = list,
    .explain = pc_explain_pmu_event,
};

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof(plugin),
    .name = "sysfs-pmu",
    .description = "PMU/TERMS/, PMU:EVENT and the events that sysfs names",
    .source = &source,
};

PCOLLECT_PLUGIN(plugin)
