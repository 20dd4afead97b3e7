/* Metrics in the layout of Linux's pmu-events, whose formulas name events as perf's users do. */
#include "lib/base/ascii.h"
#include "lib/base/number.h"
#include "plugins/tables/mapfile.h"
#include "plugins/tables/metrics.h"
#include "plugins/tables/translate.h"

#include <stdio.h>

enum { LONGEST_SYMBOL = 1024 };

/* Copies a name without its backslashes, and returns how much of the text it was. */
static size_t take_symbol(const char *text, char symbol[LONGEST_SYMBOL])
{
    size_t taken = 0, length = 0;
    while (pc_is_word(text[taken]) || (text[taken] && strchr(".:@?", text[taken])) ||
           (text[taken] == '\\' && text[taken + 1])) {
        taken += text[taken] == '\\';
        if (length + 1 < LONGEST_SYMBOL && text[taken] != '\'')
            symbol[length++] = text[taken];
        taken++;
    }
    symbol[length] = '\0';
    return taken;
}

/* Turns PMU@TERMS@MODIFIERS into a spec, in lower case as far as the modifiers, and gives those. */
static const char *make_spec(char *symbol)
{
    char *end = strrchr(symbol, '@') ?: strchrnul(symbol, ':');
    for (char *at = symbol; *at && at <= end; at++)
        *at = (char)(*at == '@' ? '/' : pc_lower(*at));
    return *end ? end + 1 : end;
}

/* Some Skylake formulas give the value of the CHA's second filter register as all of config1. That
 * register is its upper half, and the kernel ignores the lower one for these events. */
static void move_filter_up(char spec[LONGEST_SYMBOL])
{
    static const char term[] = ",config1=0x", low_half[] = "00000000";
    char *digits = pc_after(spec, "cha/unc_cha_tor_") ? strstr(spec, term) : NULL;
    if (!digits || strlen(spec) + sizeof(low_half) > LONGEST_SYMBOL)
        return;
    digits += strlen(term);
    char *end = digits + strcspn(digits, ",/");
    if ((size_t)(end - digits) > strlen(low_half))
        return;
    memmove(end + strlen(low_half), end, strlen(end) + 1);
    memset(end, '0', strlen(low_half));
}

static void rewrite_spec(struct pc_rewriting *rewriting, const char *function, char *symbol)
{
    bool asks_for_latency = strchr(make_spec(symbol), 'R');
    move_filter_up(symbol);
    if (strchr(symbol, '?')) {
        rewriting->reason = "it is a formula for one chip or core at a time, which pcollect does "
                            "not repeat for each";
    } else if (asks_for_latency) {
        char *event = strchr(symbol, '/') ? strchr(symbol, '/') + 1 : symbol;
        event[strcspn(event, ",/:")] = '\0';
        pc_rewrite_retire_latency(rewriting, event);
    } else {
        pc_rewrite_event(rewriting, function, strcmp(symbol, "tsc") == 0 ? "msr/tsc/" : symbol);
    }
}

static const struct pc_table_event *find_metric(const struct pc_rewriting *rewriting,
                                                const char *name)
{
    char key[LONGEST_SYMBOL];
    size_t length = 0;
    for (; name[length] && length < sizeof(key); length++)
        key[length] = pc_lower(name[length]);
    return pc_map_get(rewriting->metrics, key, length);
}

static const char *name_of(struct pc_rewriting *rewriting, const struct pc_table_event *metric)
{
    return pc_plain_name(rewriting, pc_table_field(metric, "MetricName"), false);
}

/* TSC is mostly the sum of the CPUs' ticks. These formulas of Intel's mean the ticks of one clock:
 * with the sum, a machine of 100 CPUs would seem to run at 300 GHz. cpu_utilization uses one
 * of them, and does mean the sum. */
static bool means_one_clock(const struct pc_table_event *metric)
{
    const char *formula = pc_table_field(metric, "MetricExpr");
    return strstr(formula, "TSC / 1e9 / duration_time") ||
           (strstr(metric->name, "cpus_utilized") && !strstr(formula, "#num_cpus"));
}

/* A formula counts in seconds, and in counts that no scale has been applied to. */
static void rewrite_operand(struct pc_rewriting *rewriting, char *symbol)
{
    const struct pc_table_event *metric = find_metric(rewriting, symbol);
    /* A metric may be named after the one event that it scales. */
    if (metric && strcmp(metric->name, rewriting->metric->name) == 0 && !rewriting->in_threshold)
        metric = NULL;
    if (pc_is_among(symbol, strlen(symbol), "if else min max d_ratio", ' '))
        pc_buffer_text(&rewriting->text, symbol);
    else if (strcmp(symbol, "duration_time") == 0)
        pc_buffer_text(&rewriting->text, "seconds");
    else if (pc_is_among(symbol, strlen(symbol), "user_time system_time", ' '))
        pc_buffer_printf(&rewriting->text, "(%s / 1e9)", symbol);
    else if (strcmp(symbol, "TSC") == 0 && means_one_clock(rewriting->metric))
        pc_buffer_text(&rewriting->text, "(#system_tsc_freq * seconds)");
    else if (metric && means_one_clock(metric) &&
             strcmp(rewriting->metric->name, "cpu_utilization") == 0)
        pc_buffer_printf(&rewriting->text, "('%s' / #num_cpus_online)", name_of(rewriting, metric));
    else if (metric)
        pc_buffer_printf(&rewriting->text, "'%s'", name_of(rewriting, metric));
    else
        rewrite_spec(rewriting, "raw", symbol);
}

/* A function of one name. Returns how much of the text it took, which is 0 for any other. */
static size_t rewrite_call(struct pc_rewriting *rewriting, const char *function, const char *text)
{
    char argument[LONGEST_SYMBOL];
    const char *at = pc_skip_space(text);
    if (*at != '(' ||
        !pc_is_among(function, strlen(function), "has_event source_count strcmp_cpuid_str", ' '))
        return 0;
    at = pc_skip_space(at + 1);
    at = pc_skip_space(at + take_symbol(at, argument));
    if (strcmp(function, "strcmp_cpuid_str") == 0)
        pc_buffer_char(&rewriting->text,
                       pc_tables_model_matches(&rewriting->catalog->pmus, argument,
                                               rewriting->metric->table->cpu)
                           ? '1'
                           : '0');
    else
        rewrite_spec(rewriting, function, argument);
    return (size_t)(at - text) + (*at == ')');
}

static const char *rewrite(struct pc_rewriting *rewriting, const char *text)
{
    char symbol[LONGEST_SYMBOL];
    while (*text) {
        size_t length = *text == '#' ? 1 + pc_word_length(text + 1, "") : pc_number_length(text);
        if (length) {
            pc_buffer_append(&rewriting->text, text, length);
        } else if ((length = take_symbol(text, symbol))) {
            size_t call = rewrite_call(rewriting, symbol, text + length);
            if (!call)
                rewrite_operand(rewriting, symbol);
            length += call;
        } else {
            length = pc_rewrite_sign(rewriting, text);
        }
        text += length;
    }
    return pc_rewriting_take(rewriting);
}

/* The children of a top-down metric are in the set that is named after it. */
static const char *find_parent(struct pc_rewriting *rewriting, const char *sets)
{
    static const char suffix[] = "_group";
    for (size_t length; (length = strcspn(sets += strspn(sets, " "), " ")); sets += length) {
        char name[LONGEST_SYMBOL] = "";
        size_t stem = length - strlen(suffix);
        if (pc_spells(sets, length, "TopdownL1") || pc_spells(sets, length, "PipelineL1"))
            return "";
        if (length > strlen(suffix) && stem < sizeof(name) && pc_after(sets + stem, suffix))
            snprintf(name, sizeof(name), "%.*s", (int)stem, sets);
        if (find_metric(rewriting, name))
            return name_of(rewriting, find_metric(rewriting, name));
    }
    return NULL;
}

/* A table of devices has metrics for each of their revisions. It also finds the kind of core. */
static bool is_for_this_machine(struct pc_rewriting *rewriting)
{
    struct pc_pmus *pmus = &rewriting->catalog->pmus;
    const char *compatible = pc_table_field(rewriting->metric, "Compat");
    const char *unit = pc_table_unit(pmus, rewriting->metric);
    struct pc_names found = unit ? pc_pmus_match(pmus, unit) : (struct pc_names){0};
    if (unit && pc_after(unit, "cpu_")) {
        rewriting->pmu = pc_pmus_cores(pmus).count > 1 ? unit : NULL;
        return found.count > 0;
    }
    for (size_t i = 0; *compatible && i < found.count; i++)
        if (pc_tables_match(pmus, compatible,
                            pc_pmu_file(pmus, found.items[i], "identifier") ?: ""))
            return true;
    return !*compatible;
}

void pc_describe_linux_metric(struct pc_rewriting *rewriting, struct pcollect_metric *metric)
{
    const struct pc_table_event *source = rewriting->metric;
    const char *scale = pc_table_field(source, "ScaleUnit");
    const char *threshold = pc_table_field(source, "MetricThreshold");
    if (!is_for_this_machine(rewriting))
        return;
    int result = *scale ? pc_parse_double(scale, &metric->scale, &metric->unit) : 0;
    if (result == -ENOMEM)
        rewriting->result = result;
    if (result < 0 || metric->scale < 0) {
        rewriting->reason = "its ScaleUnit is not understood";
        metric->scale = 1;
    }
    metric->name = name_of(rewriting, source);
    metric->sets = pc_plain_name(rewriting, pc_table_field(source, "MetricGroup"), true);
    metric->parent = find_parent(rewriting, metric->sets);
    metric->expression = rewrite(rewriting, pc_table_field(source, "MetricExpr"));
    metric->reason = rewriting->reason;
    rewriting->in_threshold = true;
    metric->threshold = *threshold ? rewrite(rewriting, threshold) : NULL;
    rewriting->in_threshold = false;
}
