#include "cli/attr.h"
#include "cli/inspect.h"
#include "cli/process.h"
#include "cli/trial.h"
#include "cli/verify/verify.h"
#include "lib/base/cpuset.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/format.h"

enum { FACT_WIDTH = 28, WIDEST_NAME = 40, PMU_WIDTH = 12, KIBIBYTE = 1024 };

/* What `check` found. */
struct verdict {
    bool json, has_facts;
    const struct pcollect_plan *plan;
    struct pcollect_error *error; /* NULL if all is well */
    struct pc_buffer text;
    size_t facts;
};

static void append_json_event(struct pc_buffer *json, const struct pcollect_planned_event *event)
{
    pc_buffer_text(json, "{\"group\":");
    pc_escape_json(json, event->group);
    pc_append_member(json, "name", event->name);
    pc_append_member(json, "spec", event->spec);
    pc_append_member(json, "plugin", event->plugin);
    pc_append_member(json, "pmu", event->pmu);
    pc_buffer_text(json, ",\"cpus\":[");
    for (size_t i = 0; i < event->cpu_count; i++) {
        pc_buffer_text(json, i ? "," : "");
        pc_buffer_u64(json, (uint64_t)event->cpus[i]);
    }
    pc_buffer_char(json, ']');
    if (event->attr) {
        pc_buffer_text(json, ",\"attr\":");
        pc_append_attr(json, event->attr, true);
    }
    pc_append_member(json, "unit", event->unit);
    if (event->scale != 0 && event->scale != 1)
        pc_buffer_printf(json, ",\"scale\":%.17g", event->scale);
    pc_append_member(json, "filter", event->filter);
    pc_append_member(json, "functions", event->functions);
    pc_append_member(json, "span_event", event->span_event);
    pc_append_member(json, "aggregate", event->aggregate);
    pc_append_member(json, "aggregate_reason", event->aggregate_reason);
    pc_buffer_printf(json, ",\"kernel_group\":%d", event->kernel_group);
    pc_append_member(json, "status", pcollect_status_name(event->status));
    pc_append_member(json, "reason", event->reason);
    pc_buffer_char(json, '}');
}

static void append_json_metric(struct pc_buffer *json, const struct pcollect_planned_metric *metric)
{
    pc_buffer_text(json, "{\"group\":");
    pc_escape_json(json, metric->group);
    pc_append_member(json, "name", metric->name);
    pc_append_member(json, "unit", metric->unit);
    pc_append_member(json, "description", metric->description);
    pc_append_member(json, "expression", metric->expression);
    pc_buffer_text(json, ",\"events\":[");
    for (size_t i = 0; i < metric->event_count; i++) {
        pc_buffer_text(json, i ? "," : "");
        pc_escape_json(json, metric->events[i]);
    }
    pc_buffer_char(json, ']');
    pc_append_member(json, "status", pcollect_status_name(metric->status));
    pc_append_member(json, "reason", metric->reason);
    pc_buffer_char(json, '}');
}

static void append_fact(void *context, const char *name, const char *value)
{
    struct verdict *verdict = context;
    struct pc_buffer *text = &verdict->text;
    if (verdict->json) {
        pc_buffer_text(text, verdict->facts++ ? ",\n  " : "\n  ");
        pc_escape_json(text, name);
        pc_buffer_char(text, ':');
        pc_escape_json(text, value);
    } else {
        pc_append_cell(text, name, FACT_WIDTH);
        pc_buffer_char(text, ' ');
        pc_escape_terminal(text, value);
        pc_buffer_char(text, '\n');
    }
}

static void append_json_plan(struct verdict *verdict)
{
    const struct pcollect_plan *plan = verdict->plan;
    struct pc_buffer *json = &verdict->text;
    pc_buffer_printf(json,
                     "\"ok\":%s,\"descriptors\":%zu,\"hardware_counters\":%zu,"
                     "\"locked_bytes\":%zu,\"problems\":[",
                     verdict->error ? "false" : "true", plan->descriptors, plan->hardware_counters,
                     plan->locked_bytes);
    if (verdict->error)
        pc_escape_json(json, verdict->error->message);
    pc_buffer_text(json, "],\n \"events\":[");
    for (size_t i = 0; i < plan->event_count; i++) {
        pc_buffer_text(json, i ? ",\n  " : "\n  ");
        append_json_event(json, plan->events[i]);
    }
    pc_buffer_text(json, "],\n \"metrics\":[");
    for (size_t i = 0; i < plan->metric_count; i++) {
        pc_buffer_text(json, i ? ",\n  " : "\n  ");
        append_json_metric(json, plan->metrics[i]);
    }
    pc_buffer_text(json, "]}\n");
}

static void append_setting(struct pc_buffer *line, const char *name, const char *value)
{
    if (!value || !value[0])
        return;
    pc_buffer_printf(line, "  %s: ", name);
    pc_escape_terminal(line, value);
}

static void append_text_event(struct pc_buffer *line, const struct pcollect_planned_event *event,
                              size_t name_width)
{
    pc_buffer_text(line, "  ");
    pc_append_cell(line, event->name, name_width);
    if (event->status != PCOLLECT_STATUS_OK) {
        append_setting(line, pcollect_status_name(event->status),
                       event->reason ? event->reason : "no reason is known");
        return;
    }
    pc_buffer_text(line, "  ");
    pc_append_cell(line, event->pmu ? event->pmu : event->plugin, PMU_WIDTH);
    pc_buffer_printf(line, "  #%-2d ", event->kernel_group);
    if (event->attr)
        pc_append_attr(line, event->attr, false);
    else
        pc_buffer_text(line, "read by its plugin");
    if (event->cpu_count) {
        struct pc_cpuset cpus = {0};
        for (size_t i = 0; i < event->cpu_count; i++)
            pc_cpuset_add(&cpus, event->cpus[i]);
        pc_buffer_text(line, "  cpus: ");
        pc_cpuset_format(&cpus, line);
    }
    append_setting(line, "spec",
                   event->spec && strcmp(event->spec, event->name) != 0 ? event->spec : NULL);
    append_setting(line, "event", event->span_event);
    append_setting(line, "unit", event->unit);
    append_setting(line, "filter", event->filter);
    append_setting(line, "functions", event->functions);
    append_setting(line, "aggregate", event->aggregate);
    if (event->aggregate_reason) {
        pc_buffer_text(line, ", because ");
        pc_escape_terminal(line, event->aggregate_reason);
    }
}

static void append_text_metrics(struct pc_buffer *text, const struct pcollect_plan *plan)
{
    size_t name_width = 0;
    for (size_t i = 0; i < plan->metric_count; i++) {
        size_t width = strlen(plan->metrics[i]->name);
        name_width = width > name_width && width <= WIDEST_NAME ? width : name_width;
    }
    for (size_t i = 0; i < plan->metric_count; i++) {
        const struct pcollect_planned_metric *metric = plan->metrics[i];
        if (i == 0 || strcmp(metric->group, plan->metrics[i - 1]->group) != 0) {
            pc_buffer_text(text, "metrics of group ");
            pc_escape_terminal(text, metric->group);
            pc_buffer_char(text, '\n');
        }
        pc_buffer_text(text, "  ");
        pc_append_cell(text, metric->name, name_width);
        append_setting(text, pcollect_status_name(metric->status), metric->reason);
        for (size_t j = 0; !metric->reason && j < metric->event_count; j++) {
            pc_buffer_text(text, j ? ", " : "  from: ");
            pc_escape_terminal(text, metric->events[j]);
        }
        append_setting(text, "unit", metric->reason ? NULL : metric->unit);
        pc_buffer_char(text, '\n');
    }
}

static void append_text_plan(struct verdict *verdict)
{
    const struct pcollect_plan *plan = verdict->plan;
    struct pc_buffer *text = &verdict->text;
    size_t name_width = 0;
    for (size_t i = 0; i < plan->event_count; i++) {
        size_t width = strlen(plan->events[i]->name);
        if (width > name_width && width <= WIDEST_NAME)
            name_width = width;
    }
    for (size_t i = 0; i < plan->event_count; i++) {
        const struct pcollect_planned_event *event = plan->events[i];
        if (i == 0 || strcmp(event->group, plan->events[i - 1]->group) != 0) {
            pc_buffer_text(text, "group ");
            pc_escape_terminal(text, event->group);
            pc_buffer_char(text, '\n');
        }
        append_text_event(text, event, name_width);
        pc_buffer_char(text, '\n');
    }
    append_text_metrics(text, plan);
    if (!plan->event_count && !plan->metric_count)
        return;
    pc_buffer_printf(text, "\n%s: descriptors %zu, hardware counters %zu, locked memory %zu KiB\n",
                     verdict->error ? "needed" : "ok", plan->descriptors, plan->hardware_counters,
                     plan->locked_bytes / KIBIBYTE);
}

/* Before the facts, which JSON has under `name`. */
static void begin_facts(struct verdict *verdict, const char *name)
{
    if (verdict->json)
        pc_buffer_printf(&verdict->text, "\"%s\":{", name);
    verdict->has_facts = true;
}

static int print_verdict(struct verdict *verdict, struct pcollect_error *error)
{
    static const struct pcollect_plan no_plan;
    if (!verdict->plan)
        verdict->plan = &no_plan;
    if (verdict->json) {
        pc_buffer_text(&verdict->text, verdict->has_facts ? "},\n " : "");
        append_json_plan(verdict);
    } else {
        append_text_plan(verdict);
    }
    if (pc_print_buffer(&verdict->text, error) < 0)
        verdict->error = error;
    return verdict->error ? pc_report(error) : 0;
}

static struct verdict new_verdict(bool json)
{
    struct verdict verdict = {.json = json};
    pc_buffer_text(&verdict.text, verdict.json ? "{" : "");
    return verdict;
}

static int check_engine(const struct pc_arguments *arguments, struct pcollect_engine *engine,
                        struct pcollect_error *error)
{
    struct verdict verdict = new_verdict(pc_argument(arguments, "json"));
    int result = engine ? pcollect_engine_check(engine, &verdict.plan, error) : error->code;
    bool empty =
        result >= 0 && !(verdict.plan && verdict.plan->event_count + verdict.plan->metric_count);
    if (empty && pc_argument(arguments, "config")) {
        result = pc_fail(error, -EINVAL, "there is nothing to collect: the config has no [group]");
    } else if (empty) {
        begin_facts(&verdict, "machine");
        result = pcollect_engine_describe(engine, append_fact, &verdict, error);
    }
    verdict.error = result < 0 ? error : NULL;
    return print_verdict(&verdict, error);
}

static int check_plugins(const struct pc_arguments *arguments)
{
    struct verdict verdict = new_verdict(pc_argument(arguments, "json"));
    struct pcollect_error error;
    begin_facts(&verdict, "passed");
    if (pc_try_plugins(arguments, append_fact, &verdict, &error) < 0)
        verdict.error = &error;
    else if (!verdict.json)
        pc_buffer_text(&verdict.text, "\nok\n");
    return print_verdict(&verdict, &error);
}

int pc_check(const struct pc_arguments *arguments)
{
    if (pc_argument(arguments, "verify"))
        return pc_verify(arguments);
    if (pc_argument(arguments, "plugin") && !pc_argument(arguments, "event") &&
        !pc_argument(arguments, "metrics") && !pc_argument(arguments, "config") &&
        !pc_argument(arguments, "print-config"))
        return check_plugins(arguments);
    return pc_inspect(arguments, check_engine);
}

int pc_check_refuse(char **argv, struct pcollect_error *error)
{
    while (*argv && strcmp(*argv, "--json") != 0 && strcmp(*argv, "--") != 0)
        argv++;
    struct verdict verdict = new_verdict(*argv && strcmp(*argv, "--json") == 0);
    verdict.error = error;
    return print_verdict(&verdict, error);
}
