/* Units that CPUs share, such as memory controllers: every PMU that has a cpumask. */
#include "lib/base/number.h"
#include "plugins/shared/pmu_spec.h"

/* Adds one name for each family of boxes that starts with `prefix`, and returns how many. */
static size_t find_families(struct pc_pmus *pmus, const char *prefix, struct pc_name_list *families)
{
    struct pc_names all = pc_pmus_all(pmus);
    const char *last = "";
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (!pc_after(all.items[i], prefix) || !pc_pmu_is_shared(pmus, all.items[i]))
            continue;
        const char *family = pc_pmu_family(pmus, all.items[i]);
        if (strcmp(family, last) != 0) {
            pc_name_list_add(families, last = family);
            count++;
        }
    }
    return count;
}

/* Chooses the boxes that plain "uncore" stands for on a machine with no PMU of that name. */
static int choose_default(struct pc_pmus *pmus, struct pc_names *chosen)
{
    const struct pcollect_host *host = pmus->host;
    struct pc_name_list families = {0};
    size_t count = find_families(pmus, "uncore_", &families) ?: find_families(pmus, "", &families);
    if (!count)
        return host->fail(host, -ENODEV,
                          "this machine has no uncore PMU (virtual machines rarely have one)");
    const char *name = count == 1 ? families.text : host->option(host, "default");
    if (!name)
        return host->fail(host, -ENOENT,
                          "this machine has several uncore PMUs: %s. Name one in the spec, as in "
                          "PMU:rHEX, or set 'default' in [plugin uncore]",
                          families.text);
    *chosen = pc_pmus_match(pmus, name);
    if (!pc_pmus_are_shared(pmus, *chosen))
        return host->fail(host, -ENOENT,
                          "the default in [plugin uncore], '%s', is not one of this machine's "
                          "uncore PMUs: %s",
                          name, families.text);
    return 0;
}

/* Reads ruHEX as uncore:rHEX. */
static bool parse_raw(struct pc_pmus *pmus, const struct pcollect_spec *spec,
                      struct pc_pmu_spec *parsed)
{
    const char *digits = pc_after(spec->name, "ru");
    uint64_t config;
    if (!digits || pc_parse_hex(digits, &config) < 0)
        return false;
    char *term = pc_pmus_alloc(pmus, strlen(digits) + 2, 1);
    if (!term)
        return false;
    term[0] = 'r';
    memcpy(term + 1, digits, strlen(digits) + 1);
    parsed->pattern = "uncore";
    parsed->terms = pc_prepend_term(pmus, term, (struct pc_terms){spec->terms, spec->term_count});
    return true;
}

static int claim(struct pc_pmus *pmus, struct pc_pmu_spec spec, struct pcollect_event_sink *sink)
{
    struct pc_names chosen = pc_pmus_match(pmus, spec.pattern);
    if (!chosen.count && strcmp(spec.pattern, "uncore") == 0) {
        int result = choose_default(pmus, &chosen);
        if (result < 0)
            return result;
    }
    if (!pc_pmus_are_shared(pmus, chosen))
        return PCOLLECT_NOT_MINE;
    return pc_claim_on_pmus(pmus, chosen, spec.terms, NULL, sink);
}

static int resolve(void *state, const struct pcollect_spec *spec, struct pcollect_event_sink *sink)
{
    struct pc_pmu_spec parsed;
    bool mine = parse_raw(state, spec, &parsed) || pc_pmu_spec_parse(state, spec, &parsed);
    return pc_pmus_result(state, mine ? claim(state, parsed, sink) : PCOLLECT_NOT_MINE);
}

static int list(void *state, struct pcollect_list_sink *sink)
{
    return pc_list_pmu_events(state, true, sink);
}

static const struct pcollect_option options[] = {
    {.name = "default",
     .type = PCOLLECT_OPTION_TEXT,
     .help = "the family that ruHEX and uncore:EVENT mean on a machine that has several"},
    {0},
};

static const struct pcollect_source source = {
    .size = sizeof(source),
    .describes_events = true,
    .create = pc_pmus_create,
    .destroy = pc_pmus_destroy,
    .resolve = resolve,
    .list = list,
};

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof(plugin),
    .name = "uncore",
    .description = "units that CPUs share, by box or by family, and ruHEX",
    .options = options,
    .source = &source,
};

PCOLLECT_PLUGIN(plugin)
