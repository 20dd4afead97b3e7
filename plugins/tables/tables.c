/* Vendors' event names and metrics, from JSON tables in the layout of Intel's perfmon or Linux's
 * pmu-events. */
#include "lib/base/number.h"
#include "plugins/shared/generic.h"
#include "plugins/shared/pmu_spec.h"
#include "plugins/tables/mapfile.h"
#include "plugins/tables/metrics.h"
#include "plugins/tables/translate.h"

#include <stdlib.h>

struct tables {
    struct pc_event_catalog catalog; /* first, as that starts with the PMUs */
    bool chosen;
    char unlisted[PC_LONGEST_CPU_ID];
    struct pc_buffer terms;
};

static int create(const struct pcollect_host *host, void **state)
{
    struct tables *tables = *state = calloc(1, sizeof(*tables));
    if (!tables)
        return -ENOMEM;
    tables->catalog.pmus.host = host;
    return 0;
}

static void destroy(void *state)
{
    struct tables *tables = state;
    pc_event_catalog_free(&tables->catalog);
    pc_buffer_free(&tables->terms);
    free(tables);
}

static int choose(struct tables *tables, const char *directory)
{
    int result =
        tables->chosen ? 0 : pc_tables_choose(&tables->catalog, directory, tables->unlisted);
    tables->chosen = result == 0;
    if (result < 0)
        pc_event_catalog_free(&tables->catalog);
    return result;
}

/* One name, on every PMU for which the tables define it. */
struct claim {
    struct pcollect_event_sink scaler; /* first, so that it leads back here */
    struct tables *tables;
    struct pcollect_event_sink *sink;
    struct pc_terms own_terms;
    const struct pc_names *only; /* the PMUs that the spec names, or NULL */
    bool one_box;                /* of each family is enough to tell that the name resolves */
    const struct pc_table_event *event;
    struct pc_map counted; /* PMUs: a name that the tables repeat must not count twice */
};

/* Applies a ScaleUnit such as "64Bytes", unless it is that of a formula. */
static int emit_scaled(struct pcollect_event_sink *scaler, const struct pcollect_event *event)
{
    const struct claim *claim = (struct claim *)scaler;
    struct pcollect_event scaled = *event;
    const char *text = pc_table_field(claim->event, "ScaleUnit");
    scaled.description = pc_table_field(claim->event, "BriefDescription");
    if (*text && !pc_table_item(claim->event, "MetricExpr") &&
        pc_parse_double(text, &scaled.scale, &scaled.unit) == -ENOMEM)
        return -ENOMEM;
    return claim->sink->emit(claim->sink, &scaled);
}

static bool applies_to(struct claim *claim, const char *pmu)
{
    const char *compatible = pc_table_field(claim->event, "Compat");
    struct pc_pmus *pmus = &claim->tables->catalog.pmus;
    bool named = !claim->only;
    for (size_t i = 0; !named && i < claim->only->count; i++)
        named = strcmp(claim->only->items[i], pmu) == 0;
    return named && !pc_map_get_text(&claim->counted, pmu) &&
           (!*compatible ||
            pc_tables_match(pmus, compatible, pc_pmu_file(pmus, pmu, "identifier") ?: ""));
}

static int claim_on(struct claim *claim, const char *pmu)
{
    struct pc_pmus *pmus = &claim->tables->catalog.pmus;
    struct pc_buffer *text = &claim->tables->terms;
    text->length = 0;
    int result = pc_table_terms(pmus, claim->event, pmu, text)
                     ?: pc_map_put_text(&claim->counted, pmu, claim);
    if (result < 0)
        return result;
    result = pc_claim_defined(pmus, pmu, (struct pc_definition){claim->event->name, text->data},
                              claim->own_terms, &claim->scaler);
    return result == -ERANGE ? -ENOENT : result;
}

static int claim_namesakes(struct claim *claim, const struct pc_table_event *first)
{
    struct pc_pmus *pmus = &claim->tables->catalog.pmus;
    int result = 0;
    for (claim->event = first; result >= 0 && claim->event; claim->event = claim->event->namesake) {
        const char *unit = pc_table_unit(pmus, claim->event);
        struct pc_names found = unit ? pc_pmus_match(pmus, unit) : pc_pmus_cores(pmus);
        for (size_t i = 0; result >= 0 && i < found.count; i++) {
            if (!applies_to(claim, found.items[i]))
                continue;
            result = claim_on(claim, found.items[i]);
            if (unit && claim->one_box)
                break;
        }
    }
    pc_map_free(&claim->counted);
    if (result)
        return result;
    const char *unit = pc_table_unit(pmus, first) ?: "cpu";
    if (pc_after(unit, "cpu") && !pc_pmus_cores(pmus).count)
        return pc_fail_without_pmu(pmus);
    return pmus->host->fail(pmus->host, -ENODEV, "%s has this event for PMU '%s', which %s",
                            first->table->path, unit,
                            claim->only ? "the spec does not name" : "this machine lacks");
}

/* The event of PMU/NAME,TERMS/, and the terms that are left. */
static int find_among_terms(struct claim *claim, const struct pc_table_event **event)
{
    struct pc_event_catalog *catalog = &claim->tables->catalog;
    struct pc_terms terms = claim->own_terms;
    struct pcollect_term *rest = pc_pmus_alloc(&catalog->pmus, terms.count, sizeof(*rest));
    int result = rest ? 0 : -ENOMEM;
    claim->own_terms = (struct pc_terms){rest, 0};
    for (size_t i = 0; result == 0 && i < terms.count; i++) {
        bool sought = !*event && !terms.items[i].value;
        result = sought ? pc_event_catalog_find(catalog, terms.items[i].name, event) : 0;
        if (!sought || !*event)
            rest[claim->own_terms.count++] = terms.items[i];
    }
    return result;
}

static int claim_spec(struct tables *tables, const struct pcollect_spec *spec,
                      struct pcollect_event_sink *sink)
{
    struct pc_pmus *pmus = &tables->catalog.pmus;
    struct claim claim = {.scaler.emit = emit_scaled,
                          .tables = tables,
                          .sink = sink,
                          .own_terms = {spec->terms, spec->term_count}};
    const struct pc_table_event *event;
    struct pc_pmu_spec parsed;
    struct pc_names named = {0};
    int result = pc_event_catalog_find(&tables->catalog, spec->name, &event);
    if (result == 0 && !event && pc_pmu_spec_parse(pmus, spec, &parsed))
        named = pc_pmus_match(pmus, parsed.pattern);
    if (named.count) {
        claim.only = &named;
        claim.own_terms = parsed.terms;
        result = find_among_terms(&claim, &event);
    }
    if (result < 0 || !event)
        return result;
    /* Intel's tables name the register bits that such an event needs, but give no value. */
    const char *filter = pc_table_field(event, "Filter");
    if (strchr(filter, '[') && !pc_after(filter, "CtrCtrl") && !claim.own_terms.count)
        pmus->host->log(pmus->host, PCOLLECT_LOG_WARNING,
                        "%s may count nothing until a term sets %s, as in %s/config1=VALUE/",
                        event->name, filter, event->name);
    return claim_namesakes(&claim, event);
}

static int resolve(void *state, const struct pcollect_spec *spec, struct pcollect_event_sink *sink)
{
    struct tables *tables = state;
    const struct pcollect_host *host = tables->catalog.pmus.host;
    const char *directory = host->option(host, "directory");
    if (!directory || pc_is_probe_spec(spec->name))
        return PCOLLECT_NOT_MINE;
    int result = choose(tables, directory) ?: claim_spec(tables, spec, sink);
    if (result == PCOLLECT_NOT_MINE && tables->unlisted[0] && !strchr(spec->name, ':'))
        result = host->fail(host, -ENOENT,
                            "unknown event, and %s has no table for this CPU (%s): update it, or "
                            "set 'cpu' in [plugin tables]",
                            directory, tables->unlisted);
    return pc_pmus_result(&tables->catalog.pmus, result);
}

static int list_event(struct tables *tables, const struct pc_table_event *event,
                      struct pcollect_list_sink *sink)
{
    if (!sink->wants(sink, event->name))
        return 0;
    struct pc_trial trial = pc_trial();
    struct claim claim = {
        .scaler.emit = emit_scaled, .tables = tables, .sink = &trial.sink, .one_box = true};
    int result = claim_namesakes(&claim, event);
    if (result < 0)
        return result == -ENOMEM ? result : 0;
    return pc_offer(
        sink, (struct pcollect_listing){.spec = event->name,
                                        .kind = "vendor",
                                        .unit = trial.unit,
                                        .description = pc_table_field(event, "BriefDescription")});
}

static int list(void *state, struct pcollect_list_sink *sink)
{
    struct tables *tables = state;
    struct pc_event_catalog *catalog = &tables->catalog;
    const char *directory = catalog->pmus.host->option(catalog->pmus.host, "directory");
    int result = directory ? choose(tables, directory) ?: pc_event_catalog_parse_all(catalog) : 0;
    for (size_t i = 0; result == 0 && i < catalog->distinct.count; i++)
        result = list_event(tables, catalog->distinct.items[i], sink);
    return pc_pmus_result(&catalog->pmus, result);
}

static int metrics(void *state, struct pcollect_metric_sink *sink)
{
    struct tables *tables = state;
    struct pc_event_catalog *catalog = &tables->catalog;
    const char *directory = catalog->pmus.host->option(catalog->pmus.host, "directory");
    int result = directory ? choose(tables, directory) ?: pc_offer_table_metrics(catalog, sink) : 0;
    if (result == 0 && tables->unlisted[0])
        catalog->pmus.host->log(catalog->pmus.host, PCOLLECT_LOG_WARNING,
                                "%s has no table for this CPU (%s)", directory, tables->unlisted);
    return pc_pmus_result(&catalog->pmus, result);
}

static const struct pcollect_option options[] = {
    {.name = "directory",
     .type = PCOLLECT_OPTION_TEXT,
     .help = "a copy of Intel's perfmon or Linux's pmu-events, or a folder of JSON tables"},
    {.name = "cpu",
     .type = PCOLLECT_OPTION_TEXT,
     .help =
         "the CPU to look up in mapfile.csv, such as GenuineIntel-6-8F; absent: this machine's"},
    {0},
};

static const struct pcollect_source source = {
    .size = sizeof(source),
    .describes_events = true,
    .create = create,
    .destroy = destroy,
    .resolve = resolve,
    .list = list,
    .metrics = metrics,
    .explain = pc_explain_pmu_event,
};

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof(plugin),
    .name = "tables",
    .description = "vendors' event names and metrics, from JSON tables",
    .options = options,
    .source = &source,
};

PCOLLECT_PLUGIN(plugin)
