/* Vendors' event names as libpfm4 knows them. It describes only the machine that it runs on. */
#include "plugins/pfm/library.h"
#include "plugins/shared/encode.h"
#include "plugins/shared/generic.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct pfm {
    struct pc_pmus pmus; /* first, for pc_explain_pmu_event */
    bool acquired;
};

static int create(const struct pcollect_host *host, void **state)
{
    struct pfm *pfm = *state = calloc(1, sizeof(*pfm));
    if (!pfm)
        return -ENOMEM;
    pfm->pmus.host = host;
    return 0;
}

static void destroy(void *state)
{
    struct pfm *pfm = state;
    if (pfm->acquired)
        pc_pfm_release();
    pc_pmus_destroy(&pfm->pmus);
}

static bool is_ready(struct pfm *pfm)
{
    pfm->acquired = pfm->acquired || (pfm->pmus.host->live && pc_pfm_acquire());
    return pfm->acquired;
}

static const char *pmu_of_type(struct pc_pmus *pmus, uint32_t type)
{
    struct pc_names cores = pc_pmus_cores(pmus), all = pc_pmus_all(pmus);
    if (type == PERF_TYPE_RAW && cores.count == 1)
        return cores.items[0];
    for (size_t i = 0; i < all.count; i++)
        if (strtoul(pc_pmu_file(pmus, all.items[i], "type") ?: "0", NULL, 10) == type)
            return all.items[i];
    return NULL;
}

struct claim {
    struct pc_pmus *pmus;
    const struct pcollect_spec *spec;
    struct pcollect_event_sink *sink;
    struct pc_map counted; /* PMUs: several of the library's units can describe one */
    bool known;
};

static int claim_code(void *context, struct pc_pfm_code code)
{
    struct claim *claim = context;
    const struct pcollect_host *host = claim->pmus->host;
    if (code.limits_privilege)
        return host->fail(host, -EINVAL, "write :u or :k last, with no value");
    claim->known = true;
    const char *pmu = pmu_of_type(claim->pmus, code.type);
    if (!pmu || pc_map_get_text(&claim->counted, pmu))
        return 0;
    char terms[128];
    snprintf(terms, sizeof(terms), "config=%" PRIu64 ",config1=%" PRIu64 ",config2=%" PRIu64,
             code.config, code.config1, code.config2);
    int result =
        pc_map_put_text(&claim->counted, pmu, claim)
            ?: pc_claim_defined(claim->pmus, pmu, (struct pc_definition){claim->spec->name, terms},
                                (struct pc_terms){claim->spec->terms, claim->spec->term_count},
                                claim->sink);
    return result == -ERANGE ? -ENOENT : result < 0 ? result : 0;
}

static int claim_spec(struct pc_pmus *pmus, const struct pcollect_spec *spec,
                      struct pcollect_event_sink *sink)
{
    const struct pcollect_host *host = pmus->host;
    struct claim claim = {.pmus = pmus, .spec = spec, .sink = sink};
    const char *problem = NULL;
    int result = pc_pfm_encode(spec->name, claim_code, &claim, &problem);
    bool claimed = claim.counted.count > 0;
    pc_map_free(&claim.counted);
    if (result < 0 || claimed)
        return result ?: PCOLLECT_CLAIMED;
    if (claim.known && !pc_pmus_cores(pmus).count)
        return pc_fail_without_pmu(pmus);
    if (claim.known)
        return host->fail(host, -ENODEV,
                          "libpfm4 has this event, but not for one of the PMUs here");
    return problem ? host->fail(host, -ENODEV, "libpfm4 has this event, but says: %s", problem) : 0;
}

static int resolve(void *state, const struct pcollect_spec *spec, struct pcollect_event_sink *sink)
{
    struct pfm *pfm = state;
    if (pc_is_probe_spec(spec->name) || pc_is_glob(spec->name) || !is_ready(pfm))
        return PCOLLECT_NOT_MINE;
    return pc_pmus_result(&pfm->pmus, claim_spec(&pfm->pmus, spec, sink));
}

struct lister {
    struct pc_pmus *pmus;
    struct pcollect_list_sink *sink;
    struct pc_map seen; /* names, as every box of a family repeats them */
};

static int list_event(void *context, const char *name, const char *description)
{
    struct lister *lister = context;
    if (pc_map_get_text(&lister->seen, name) || !lister->sink->wants(lister->sink, name))
        return 0;
    struct pcollect_spec spec = {.name = pc_arena_strdup(&lister->pmus->arena, name)};
    if (!spec.name || pc_map_put_text(&lister->seen, spec.name, lister) < 0)
        return -ENOMEM;
    struct pc_trial trial = pc_trial();
    int result = claim_spec(lister->pmus, &spec, &trial.sink);
    if (result <= 0)
        return result == -ENOMEM ? result : 0;
    return pc_offer(lister->sink, (struct pcollect_listing){
                                      .spec = name, .kind = "libpfm4", .description = description});
}

static int list(void *state, struct pcollect_list_sink *sink)
{
    struct pfm *pfm = state;
    struct lister lister = {.pmus = &pfm->pmus, .sink = sink};
    int result =
        pc_pmus_cores(&pfm->pmus).count && is_ready(pfm) ? pc_pfm_each(list_event, &lister) : 0;
    pc_map_free(&lister.seen);
    return pc_pmus_result(&pfm->pmus, result);
}

static const struct pcollect_source source = {
    .size = sizeof(source),
    .describes_events = true,
    .create = create,
    .destroy = destroy,
    .resolve_unclaimed = resolve,
    .list = list,
    .explain = pc_explain_pmu_event,
};

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof(plugin),
    .name = "pfm",
    .description = "vendors' event names, from libpfm4",
    .source = &source,
};

PCOLLECT_PLUGIN(plugin)
