#include "plugins/shared/pmu_spec.h"

bool pc_pmu_spec_parse(struct pc_pmus *pmus, const struct pcollect_spec *spec,
                       struct pc_pmu_spec *parsed)
{
    const char *colon = strchr(spec->name, ':');
    *parsed = (struct pc_pmu_spec){spec->name, {spec->terms, spec->term_count}};
    if (!colon)
        return spec->has_terms;
    /* A glob on either side is for tracepoints. */
    if (!colon[1] || strpbrk(colon + 1, ":/") || pc_is_glob(spec->name) ||
        pc_is_probe_spec(spec->name))
        return false;
    size_t length = (size_t)(colon - spec->name);
    char *pattern = pc_pmus_alloc(pmus, length + 1, 1);
    if (!pattern)
        return false;
    parsed->pattern = memcpy(pattern, spec->name, length);
    parsed->terms = pc_prepend_term(pmus, colon + 1, parsed->terms);
    return length > 0;
}

bool pc_pmus_are_shared(struct pc_pmus *pmus, struct pc_names chosen)
{
    for (size_t i = 0; i < chosen.count; i++)
        if (!pc_pmu_is_shared(pmus, chosen.items[i]))
            return false;
    return chosen.count > 0;
}

int pc_claim_on_pmus(struct pc_pmus *pmus, struct pc_names chosen, struct pc_terms terms,
                     const char *const *names, struct pcollect_event_sink *sink)
{
    int answer = -ENOENT;
    for (size_t i = 0; i < chosen.count; i++) {
        int result = pc_claim_terms(pmus, chosen.items[i], terms, names ? names[i] : NULL, sink);
        if (result > 0)
            answer = result;
        else if (result != -ENOENT)
            return result == -ERANGE ? -ENOENT : result;
    }
    /* Once more, so that the message is about the first. */
    if (answer < 0 && chosen.count > 1)
        return pc_claim_terms(pmus, chosen.items[0], terms, NULL, sink);
    return answer;
}

struct lister {
    struct pc_pmus *pmus;
    struct pcollect_list_sink *sink;
    struct pcollect_listing listing;
    struct pc_buffer spec;
    struct pc_map listed; /* the specs so far, as the boxes of a family repeat them */
};

/* Appends the parameters that the event leaves to its user, each set to 0. */
static void append_parameters(struct lister *lister, const char *definition)
{
    if (!strchr(definition, '?'))
        return;
    struct pc_terms terms = pc_split_terms(lister->pmus, definition);
    for (size_t i = 0; i < terms.count; i++)
        if (terms.items[i].value && strcmp(terms.items[i].value, "?") == 0)
            pc_buffer_printf(&lister->spec, ",%s=0", terms.items[i].name);
}

static int list_event(struct lister *lister, const char *pmu, const char *family, const char *event)
{
    struct pc_pmus *pmus = lister->pmus;
    const char *key = pc_arena_printf(&pmus->arena, "%s/%s/", family, event);
    if (!key)
        return -ENOMEM;
    if (pc_map_get_text(&lister->listed, key) || !lister->sink->wants(lister->sink, key))
        return 0;
    const char *definition = pc_pmu_file(pmus, pmu, "events/%s", event) ?: "";
    lister->spec.length = 0;
    pc_buffer_printf(&lister->spec, "%s/%s", family, event);
    append_parameters(lister, definition);
    if (!pc_buffer_string(&lister->spec) || pc_map_put_text(&lister->listed, key, lister) < 0)
        return -ENOMEM;

    /* An event that sysfs describes wrongly is left out. */
    struct pc_terms terms = pc_split_terms(pmus, lister->spec.data + strlen(family) + 1);
    struct pc_trial trial = pc_trial();
    int result = pc_claim_terms(pmus, pmu, terms, NULL, &trial.sink);
    if (result < 0)
        return result == -ENOMEM ? result : 0;
    pc_buffer_char(&lister->spec, '/');
    lister->listing.spec = pc_buffer_string(&lister->spec);
    lister->listing.unit = trial.unit;
    lister->listing.description = pc_pmu_file(pmus, pmu, "event_descs/%s", event) ?: definition;
    return lister->listing.spec ? pc_offer(lister->sink, lister->listing) : -ENOMEM;
}

int pc_list_pmu_events(struct pc_pmus *pmus, bool shared, struct pcollect_list_sink *sink)
{
    struct lister lister = {.pmus = pmus, .sink = sink, .listing.kind = shared ? "uncore" : "pmu"};
    struct pc_names all = pc_pmus_all(pmus);
    int result = 0;
    for (size_t i = 0; result == 0 && i < all.count; i++) {
        const char *pmu = all.items[i];
        if (pc_pmu_is_shared(pmus, pmu) != shared)
            continue;
        const char *family = shared ? pc_pmu_family(pmus, pmu) : pmu;
        struct pc_names events = pc_pmu_directory(pmus, pmu, "events");
        for (size_t j = 0; result == 0 && j < events.count; j++)
            if (pc_is_event_file(events.items[j]))
                result = list_event(&lister, pmu, family, events.items[j]);
    }
    pc_buffer_free(&lister.spec);
    pc_map_free(&lister.listed);
    return pc_pmus_result(pmus, result);
}
