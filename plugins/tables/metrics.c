#include "plugins/tables/metrics.h"

#include "lib/base/ascii.h"
#include "lib/base/number.h"

/* Arm's DSU names some events as the cores do, and a formula means the cores'. */
static const char *core_that_shares_name(struct pc_rewriting *rewriting, const char *event)
{
    struct pc_pmus *pmus = &rewriting->catalog->pmus;
    const char *core = rewriting->metric->table->core;
    if (!core || *pc_table_field(rewriting->metric, "Unit") ||
        !pc_pmu_find_event(pmus, core, event))
        return NULL;
    struct pc_names all = pc_pmus_all(pmus);
    for (size_t i = 0; i < all.count; i++)
        if (!pc_pmu_is_core(pmus, all.items[i]) && pc_pmu_find_event(pmus, all.items[i], event))
            return core;
    return NULL;
}

void pc_rewrite_event(struct pc_rewriting *rewriting, const char *function, const char *spec)
{
    const char *core = core_that_shares_name(rewriting, spec);
    rewriting->uses_part_of_slots |= strstr(spec, "topdown-") != NULL;
    if (core)
        pc_buffer_printf(&rewriting->text, "%s('%s/%s,name=%s/')", function, core, spec, spec);
    else
        pc_buffer_printf(&rewriting->text, "%s('%s')", function, spec);
}

/* Only sampling measures how long an instruction takes to retire. Some tables have its mean over a
 * suite of benchmarks, which their formulas are meant to be used with otherwise. */
void pc_rewrite_retire_latency(struct pc_rewriting *rewriting, const char *name)
{
    struct pc_event_catalog *catalog = rewriting->catalog;
    const struct pc_table_event *event = NULL;
    rewriting->result = rewriting->result ?: pc_event_catalog_find(catalog, name, &event);
    const cJSON *mean = event ? pc_table_item(event, "RetirementLatencyMean") : NULL;
    if (!mean)
        mean = cJSON_GetObjectItem(cJSON_GetObjectItem(catalog->retire_latencies, name), "MEAN");
    /* With no decimal point, the text is the same in every locale. */
    if (cJSON_IsNumber(mean))
        pc_buffer_printf(&rewriting->text, "%.0fe-6", mean->valuedouble * 1e6);
    else
        rewriting->reason = "it needs the latency of an event's retirement, which only sampling "
                            "gives, and the tables have no mean for it";
}

size_t pc_number_length(const char *text)
{
    const char *end;
    double number;
    if (!(pc_is_digit(*text) || *text == '.') || pc_parse_double(text, &number, &end) < 0)
        return 0;
    return pc_is_word(*end) || text[1] == 'x' ? 0 : (size_t)(end - text);
}

size_t pc_rewrite_sign(struct pc_rewriting *rewriting, const char *text)
{
    const char *next = pc_skip_space(text + 1);
    if (*text == '&' || *text == '|') {
        pc_buffer_text(&rewriting->text, *text == '&' ? " and " : " or ");
        return text[1] == *text ? 2 : 1;
    }
    if (*text == '^') { /* only ever of conditions */
        pc_buffer_text(&rewriting->text, " != ");
        return 1;
    }
    pc_buffer_char(&rewriting->text, *text);
    /* Intel writes "> =". */
    return strchr("<>", *text) && *next == '=' ? (size_t)(next - text) : 1;
}

const char *pc_rewriting_take(struct pc_rewriting *rewriting)
{
    const char *text = pc_buffer_string(&rewriting->text);
    text = text ? pc_arena_strdup(&rewriting->catalog->pmus.arena, text) : NULL;
    rewriting->text.length = 0;
    if (!text)
        rewriting->result = -ENOMEM;
    return text ?: "";
}

const char *pc_plain_name(struct pc_rewriting *rewriting, const char *name, bool as_sets)
{
    char *copy = pc_arena_strdup(&rewriting->catalog->pmus.arena, name);
    for (char *at = copy; at && *at; at++)
        if (!pc_is_word(*at) && !strchr("-.%", *at))
            *at = as_sets && *at == ';' ? ' ' : '_';
    if (!copy)
        rewriting->result = -ENOMEM;
    return copy ?: "";
}

/* Intel's parts of slots can only be counted beside slots itself. */
static const char *with_leader(struct pc_rewriting *rewriting, const char *expression)
{
    struct pc_pmus *pmus = &rewriting->catalog->pmus;
    if (!rewriting->uses_part_of_slots ||
        !pc_pmu_find_event(pmus, rewriting->pmu ?: "cpu", "slots"))
        return expression;
    pc_buffer_printf(&rewriting->text, "(%s) + 0 * raw('slots')", expression);
    return pc_rewriting_take(rewriting);
}

static bool is_perfmon(const struct pc_table_event *metric)
{
    return pc_table_item(metric, "Formula");
}

static int offer(struct pc_rewriting *rewriting, struct pcollect_metric_sink *sink)
{
    const struct pc_table_event *source = rewriting->metric;
    struct pcollect_metric metric = {.size = sizeof(metric),
                                     .description = pc_table_field(source, "BriefDescription")};
    rewriting->pmu =
        pc_pmus_cores(&rewriting->catalog->pmus).count > 1 ? source->table->core : NULL;
    rewriting->uses_part_of_slots = false;
    rewriting->reason = NULL;
    if (is_perfmon(source))
        pc_describe_perfmon_metric(rewriting, &metric);
    else
        pc_describe_linux_metric(rewriting, &metric);
    if (!metric.name || !*metric.name)
        return rewriting->result;
    metric.pmu = rewriting->pmu;
    metric.expression = with_leader(rewriting, metric.expression);
    return rewriting->result ?: sink->emit(sink, &metric);
}

int pc_offer_table_metrics(struct pc_event_catalog *catalog, struct pcollect_metric_sink *sink)
{
    struct pc_map by_key = {0};
    struct pc_rewriting rewriting = {.catalog = catalog, .metrics = &by_key};
    int result = pc_event_catalog_parse_metrics(catalog);
    for (size_t i = 0; result == 0 && i < catalog->metrics.count; i++) {
        struct pc_table_event *metric = catalog->metrics.items[i];
        result = pc_map_put_text(
            &by_key, is_perfmon(metric) ? pc_table_field(metric, "LegacyName") : metric->name,
            metric);
    }
    for (size_t i = 0; result >= 0 && i < catalog->metrics.count; i++) {
        rewriting.metric = catalog->metrics.items[i];
        result = offer(&rewriting, sink);
    }
    pc_buffer_free(&rewriting.text);
    pc_map_free(&by_key);
    return result;
}
