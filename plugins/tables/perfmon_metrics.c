/* Metrics in the layout of Intel's perfmon, whose formulas are over aliases of events and
 * constants. They get the names and sets that Linux's copies of them have. */
#include "lib/base/ascii.h"
#include "lib/base/number.h"
#include "plugins/tables/metrics.h"

#include <inttypes.h>
#include <stdio.h>

enum { LONGEST_NAME = 512 };

struct synonym {
    const char *name, *meaning;
};

static const struct synonym events[] = {
    {"PERF_METRICS.RETIRING", "topdown-retiring"},
    {"PERF_METRICS.BAD_SPECULATION", "topdown-bad-spec"},
    {"PERF_METRICS.FRONTEND_BOUND", "topdown-fe-bound"},
    {"PERF_METRICS.BACKEND_BOUND", "topdown-be-bound"},
    {"PERF_METRICS.HEAVY_OPERATIONS", "topdown-heavy-ops"},
    {"PERF_METRICS.BRANCH_MISPREDICTS", "topdown-br-mispredict"},
    {"PERF_METRICS.FETCH_LATENCY", "topdown-fetch-lat"},
    {"PERF_METRICS.MEMORY_BOUND", "topdown-mem-bound"},
    {"TSC", "msr/tsc/"},
    {0},
};

static const struct synonym quantities[] = {
    {"DURATIONTIMEINSECONDS", "seconds"},
    {"DURATIONTIMEINMILLISECONDS", "(1000 * seconds)"},
    {"SYSTEM_TSC_FREQ", "#system_tsc_freq"},
    {"SOCKET_COUNT", "#num_packages"},
    {"CORES_PER_SOCKET", "(#num_cores / #num_packages)"},
    {"CHAS_PER_SOCKET", "source_count('uncore_cha/event=0/')"},
    {"HYPERTHREADING_ON", "#smt_on"},
    {"THREADS_PER_CORE", "(1 + #smt_on)"},
    {"system.sockets[0].cpus.count * system.socket_count", "#num_cpus_online"},
    /* The formulas take these registers to count in steps of 61 and 15.6 microjoules. */
    {"FREERUN_PKG_ENERGY_STATUS", "('power/energy-pkg/' * 1e6 / 61)"},
    {"UNC_PKG_ENERGY_STATUS", "('power/energy-pkg/' * 1e6 / 61)"},
    {"FREERUN_DRAM_ENERGY_STATUS", "('power/energy-ram/' * 1e6 / 15.6)"},
    {0},
};

static const char *meaning_of(const struct synonym *synonym, const char *name, size_t length)
{
    while (synonym->name && !pc_spells(name, length, synonym->name))
        synonym++;
    return synonym->meaning;
}

static const char *text_of(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key)) ?: "";
}

static bool is_tma(const struct pc_table_event *metric)
{
    return strcmp(pc_table_field(metric, "Category"), "TMA") == 0;
}

static const char *name_for(struct pc_rewriting *rewriting, const char *name, bool tma)
{
    char text[LONGEST_NAME];
    snprintf(text, sizeof(text), "%s%s", tma ? "tma_" : "", name);
    for (char *at = text; *at; at++)
        *at = pc_lower(*at);
    return pc_plain_name(rewriting, text, false);
}

static const char *name_of(struct pc_rewriting *rewriting, const struct pc_table_event *metric)
{
    return name_for(rewriting, metric->name, is_tma(metric));
}

/* An event as in NAME:c1:e1:SUP, on its way to becoming a spec. */
struct modified {
    char name[LONGEST_NAME];
    struct pc_buffer terms;
    const char *levels;
    bool one_box, latency;
};

static bool take_term(struct modified *event, const char *modifier)
{
    /* In an order in which no prefix hides a later one. */
    static const struct synonym terms[] = {{"ocr_msr_val=", "offcore_rsp"},
                                           {"filter1=", "config1"},
                                           {"eq", "eq"},
                                           {"e", "edge"},
                                           {"c", "cmask"},
                                           {"i", "inv"},
                                           {"u", "umask"}};
    for (size_t i = 0; i < PC_COUNT(terms); i++) {
        const char *value = pc_after(modifier, terms[i].name), *term = terms[i].meaning;
        uint64_t number;
        if (!value || pc_parse_u64(value, &number) < 0)
            continue;
        if (strcmp(term, "cmask") == 0 && pc_after(event->name, "unc_") &&
            !pc_after(event->name, "unc_arb"))
            term = "thresh";
        if (strcmp(term, "config1") == 0) /* the second filter register */
            number <<= 32;
        pc_buffer_printf(&event->terms, "%c%s=%#" PRIx64, event->terms.length ? ',' : '/', term,
                         number);
        return true;
    }
    return false;
}

static bool take_modifier(struct modified *event, const char *modifier)
{
    if (strcmp(modifier, "sup") == 0 || strcmp(modifier, "user") == 0)
        event->levels = *modifier == 's' ? "k" : "u";
    else if (strcmp(modifier, "one_unit") == 0)
        event->one_box = true;
    else if (strcmp(modifier, "retire_latency") == 0)
        event->latency = true;
    else
        return strcmp(modifier, "perf_metrics") == 0 || take_term(event, modifier);
    return true;
}

/* What one box counts is taken as the mean of all: formulas ask that only of clocks. */
static void write_event(struct pc_rewriting *rewriting, const struct modified *event)
{
    char spec[2 * LONGEST_NAME];
    snprintf(spec, sizeof(spec), "%s%.*s%s%s",
             meaning_of(events, event->name, strlen(event->name)) ?: event->name,
             (int)event->terms.length, event->terms.data ?: "",
             event->terms.length ? "/"
             : *event->levels    ? ":"
                                 : "",
             event->levels);
    pc_buffer_text(&rewriting->text, event->one_box ? "(" : "");
    pc_rewrite_event(rewriting, "raw", spec);
    if (!event->one_box)
        return;
    pc_buffer_text(&rewriting->text, " / ");
    pc_rewrite_event(rewriting, "source_count", spec);
    pc_buffer_char(&rewriting->text, ')');
}

static void rewrite_event(struct pc_rewriting *rewriting, const char *written, bool one_box)
{
    struct modified event = {.levels = "", .one_box = one_box};
    char *rest = event.name;
    snprintf(event.name, sizeof(event.name), "%s", written);
    for (char *at = event.name; *at; at++)
        *at = pc_lower(*at);
    strsep(&rest, ":");
    while (rest) {
        const char *modifier = strsep(&rest, ":");
        if (!take_modifier(&event, modifier) &&
            !(rewriting->reason = pc_arena_printf(&rewriting->catalog->pmus.arena,
                                                  "%s: pcollect has nothing like the modifier '%s'",
                                                  event.name, modifier)))
            rewriting->result = -ENOMEM;
    }
    if (event.latency)
        pc_rewrite_retire_latency(rewriting, event.name);
    else
        write_event(rewriting, &event);
    rewriting->text.failed |= event.terms.failed;
    pc_buffer_free(&event.terms);
}

/* What the alias stands for in one of a metric's lists, or NULL. */
static const char *find_alias(const cJSON *list, const char *key, const char *alias, size_t length)
{
    for (const cJSON *entry = list ? list->child : NULL; entry; entry = entry->next)
        if (pc_spells(alias, length, text_of(entry, "Alias")))
            return text_of(entry, key);
    return NULL;
}

/* Returns how much of the text it took. */
static size_t rewrite_operand(struct pc_rewriting *rewriting, const char *text, size_t length)
{
    const struct pc_table_event *metric = rewriting->metric;
    const char *event = find_alias(pc_table_item(metric, "Events"), "Name", text, length);
    const char *name =
        event ?: find_alias(pc_table_item(metric, "Constants"), "Name", text, length);
    const char *meaning =
        name ? meaning_of(quantities, name, strlen(name)) : meaning_of(quantities, text, length);
    bool one_box = event && pc_after(text + length, "[0]");
    /* In the top-down formulas alone, this name stands for the ticks in the interval. */
    if (name && is_tma(metric) && strcmp(name, "SYSTEM_TSC_FREQ") == 0)
        pc_buffer_printf(&rewriting->text, "(%s * seconds)", meaning);
    else if (meaning)
        pc_buffer_text(&rewriting->text, meaning);
    else if (event)
        rewrite_event(rewriting, event, one_box);
    else if (name)
        pc_buffer_printf(&rewriting->text, "%s%s", pc_number_length(name) ? "" : "#", name);
    else
        pc_buffer_append(&rewriting->text, text, length);
    return length + (one_box ? strlen("[0]") : 0);
}

/* A threshold names other metrics by aliases too. Those of the small cores have their long names
 * instead, and are written for fractions although the metrics are in percent. */
static size_t rewrite_used_metric(struct pc_rewriting *rewriting, const char *text, size_t length)
{
    const cJSON *threshold = pc_table_item(rewriting->metric, "Threshold");
    const char *key = find_alias(cJSON_GetObjectItemCaseSensitive(threshold, "ThresholdMetrics"),
                                 "Value", text, length);
    bool fraction = !key && pc_after(text + length, "(%)");
    length += fraction ? strlen("(%)") : 0;
    const struct pc_table_event *used = key ? pc_map_get_text(rewriting->metrics, key)
                                            : pc_map_get(rewriting->metrics, text, length);
    if (used)
        pc_buffer_printf(&rewriting->text, "('%s'%s)", name_of(rewriting, used),
                         fraction ? " / 100" : "");
    else
        pc_buffer_text(&rewriting->text, "#unknown_metric");
    return length;
}

static const char *rewrite(struct pc_rewriting *rewriting, const char *text,
                           size_t (*rewrite_name)(struct pc_rewriting *, const char *, size_t))
{
    while (*text) {
        size_t length = pc_number_length(text);
        if (length)
            pc_buffer_append(&rewriting->text, text, length);
        else if ((length = pc_word_length(text, ".")))
            length = rewrite_name(rewriting, text, length);
        else
            length = pc_rewrite_sign(rewriting, text);
        text += length;
    }
    return pc_rewriting_take(rewriting);
}

void pc_describe_perfmon_metric(struct pc_rewriting *rewriting, struct pcollect_metric *metric)
{
    const struct pc_table_event *source = rewriting->metric;
    const char *parent = pc_table_field(source, "ParentCategory");
    const char *unit = pc_table_field(source, "UnitOfMeasure");
    const char *threshold = text_of(pc_table_item(source, "Threshold"), "Formula");
    const cJSON *level = pc_table_item(source, "Level");
    metric->name = name_of(rewriting, source);
    metric->unit = strcmp(unit, "percent") == 0 ? "%" : strcmp(unit, "MB/sec") == 0 ? "MB/s" : unit;
    if (*parent)
        metric->parent = name_for(rewriting, parent, true);
    else if (pc_is_among(metric->name, strlen(metric->name),
                         "tma_retiring tma_bad_speculation tma_frontend_bound tma_backend_bound",
                         ' '))
        metric->parent = "";
    pc_buffer_text(&rewriting->text,
                   pc_plain_name(rewriting, pc_table_field(source, "MetricGroup"), true));
    if (metric->parent && cJSON_IsNumber(level))
        pc_buffer_printf(&rewriting->text, " TopdownL%d", level->valueint);
    if (*parent)
        pc_buffer_printf(&rewriting->text, " %s_group", metric->parent);
    metric->sets = pc_rewriting_take(rewriting);
    metric->expression = rewrite(rewriting, pc_table_field(source, "Formula"), rewrite_operand);
    metric->reason = rewriting->reason;
    metric->threshold = *threshold ? rewrite(rewriting, threshold, rewrite_used_metric) : NULL;
}
