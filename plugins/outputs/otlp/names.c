#include "plugins/outputs/otlp/names.h"

#include "plugins/outputs/series/names.h"

struct translation {
    const char *ours, *theirs;
};

static const char *translate(const struct translation *table, size_t count, const char *text,
                             size_t length)
{
    for (size_t i = 0; i < count; i++)
        if (strlen(table[i].ours) == length && memcmp(table[i].ours, text, length) == 0)
            return table[i].theirs;
    return NULL;
}

const char *pc_otlp_cgroup_attribute(const char *label)
{
    static const struct translation attributes[] = {{"container_id", "container.id"},
                                                    {"pod_uid", "k8s.pod.uid"},
                                                    {"pod", "k8s.pod.name"},
                                                    {"namespace", "k8s.namespace.name"},
                                                    {"container", "k8s.container.name"}};
    return translate(attributes, PC_COUNT(attributes), label, strlen(label)) ?: label;
}

/* A receiver that gives it Prometheus's form adds "_total" again. */
void pc_otlp_append_name(struct pc_buffer *name, const struct pc_family *family)
{
    bool of_agent = strncmp(family->name, PC_SERIES_AGENT, strlen(PC_SERIES_AGENT)) == 0;
    size_t end = strlen(family->name) - (family->counter && !family->bounds ? strlen("_total") : 0);
    size_t prefix = of_agent ? strlen(PC_SERIES_AGENT) : strlen("pcollect_");
    pc_buffer_text(name, of_agent ? "pcollect.agent." : end > prefix ? "pcollect." : "pcollect");
    if (end > prefix)
        pc_buffer_append(name, family->name + prefix, end - prefix);
}

/* What is no unit, such as "requests", is an annotation: visible ASCII in braces. */
static void append_term(struct pc_buffer *unit, const char *term, size_t length)
{
    static const struct translation symbols[] = {
        {"", "1"},       {"parts of 1", "1"}, {"seconds", "s"}, {"second", "s"}, {"sec", "s"},
        {"s", "s"},      {"ms", "ms"},        {"us", "us"},     {"µs", "us"},    {"ns", "ns"},
        {"min", "min"},  {"h", "h"},          {"bytes", "By"},  {"byte", "By"},  {"B", "By"},
        {"joules", "J"}, {"watts", "W"},      {"hertz", "Hz"},  {"V", "V"},      {"Volts", "V"},
        {"A", "A"},      {"Celsius", "Cel"},  {"°C", "Cel"},    {"'C", "Cel"}};
    const char *symbol = translate(symbols, PC_COUNT(symbols), term, length);
    if (symbol) {
        pc_buffer_text(unit, symbol);
        return;
    }
    pc_buffer_char(unit, '{');
    for (size_t i = 0; i < length; i++) {
        bool allowed = term[i] > ' ' && term[i] <= '~' && term[i] != '{' && term[i] != '}';
        pc_buffer_char(unit, (char)(allowed ? term[i] : '_'));
    }
    pc_buffer_char(unit, '}');
}

/* pcollect's own series have theirs in their names. */
static const char *unit_in_name(const char *name)
{
    return strstr(name, "_seconds") ? "seconds"
           : strstr(name, "_bytes") ? "bytes"
           : strstr(name, "_ratio") ? "parts of 1"
                                    : "";
}

void pc_otlp_append_unit(struct pc_buffer *unit, const struct pc_family *family)
{
    for (const char *term = family->unit ?: unit_in_name(family->name); *term;) {
        size_t length = strcspn(term, "/");
        append_term(unit, term, length);
        term += length + (term[length] == '/');
        if (*term)
            pc_buffer_char(unit, '/');
    }
}
