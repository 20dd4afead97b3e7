#include "cli/view/report/request.h"

#include "cli/view/commands.h"
#include "cli/view/report/breakdown_flags.h"
#include "cli/view/report/filter_flags.h"
#include "lib/base/error.h"
#include "lib/base/number.h"

#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ROWS_ON_A_TERMINAL = 30, GRAPHS_ON_A_TERMINAL = 10 };

static const struct pc_flag flags[] = {
    {.name = "input", .letter = 'i', .argument = "FILE", .help = "a recording, as FILE"},
    {.name = "sort",
     .letter = 's',
     .argument = "KEYS",
     .help = "of comm, pid, tid, cpu, cgroup, dso, sym, line; default comm,dso,sym"},
    {.name = "callers", .letter = 'g', .help = "add the paths that lead to each row"},
    {.name = "callees", .help = "rank by total, and add what each row calls"},
    {.name = "min-percent", .argument = "N", .help = "the least share in a graph; default 0.5"},
    {.name = "limit", .letter = 'n', .argument = "N", .help = "rows for each table; 0 for all"},
    {.name = "event",
     .letter = 'e',
     .argument = "NAME",
     .help = "only this event; may be repeated"},
    {.name = "wall-clock", .help = "add the waits of --off-cpu to the time on a CPU"},
    {.name = "comm", .argument = "NAME", .help = "only threads of this name; may be repeated"},
    {.name = "pid", .letter = 'p', .argument = "PIDS", .help = "only these processes"},
    {.name = "tid", .letter = 't', .argument = "TIDS", .help = "only these threads"},
    {.name = "cpu", .letter = 'C', .argument = "LIST", .help = "only these CPUs"},
    {.name = "time",
     .argument = "START,END",
     .help = "only this span, in seconds; +N counts from the first sample"},
    {.name = "by",
     .argument = "FIELDS",
     .help = "count the hits of the -e before it, or of all, by these fields"},
    {.name = "sum", .argument = "FIELD", .help = "likewise, add up this field"},
    {.name = "histogram", .argument = "FIELD", .help = "likewise, a histogram of this field"},
    {.name = "per", .argument = "KEYS", .help = "split those by cpu, thread, process or comm"},
    {.name = "max-series",
     .argument = "N",
     .help = "past this many series, add the rest up as (other)"},
    {.name = "samples", .help = "list every sample in time order"},
    {.name = "no-stacks", .help = "leave the stacks out of that list"},
    {.name = "no-inline", .help = "count inlined functions as the function that has their code"},
    {.name = "lines", .help = "give each frame of a stack its source line"},
    {.name = "header", .help = "print when, where and how it was captured"},
    {.name = "summary", .help = "print each event's samples and losses"},
    {.name = "config", .help = "print an INI that collects the same again"},
    {.name = "format", .argument = "NAME", .help = "table, jsonl, folded, html, pprof or perf"},
    {.name = "json", .help = "--format jsonl"},
    {.name = "weight", .help = "in folded stacks, count events rather than samples"},
    {.name = "output", .letter = 'o', .argument = "PATH", .help = "where to write"},
    {.name = "symfs", .argument = "DIR", .help = "look for the recorded files under DIR"},
    {.name = "kallsyms", .argument = "FILE", .help = "the recorded machine's /proc/kallsyms"},
    {.name = "stdio", .help = "perf's; changes nothing"},
    {.name = "no-children", .help = "perf's; changes nothing"},
    {.name = "quiet", .letter = 'q', .help = "perf's; changes nothing"},
    {0}};

const struct pc_subcommand pc_report_subcommand = {
    .name = "report",
    .usage = "report [FLAGS] [FILE...]",
    .summary =
        "Read recordings, pcollect's or perf's, as one. FILE is perf.data unless given; - is "
        "standard input.",
    .flags = flags,
    .most_operands = SIZE_MAX};

static const struct {
    const char *name, *suffix;
    enum pc_form form;
    bool json;
} formats[] = {
    {"table", ".txt", PC_FORM_HOTTEST, false}, {"jsonl", ".jsonl", PC_FORM_HOTTEST, true},
    {"json", ".json", PC_FORM_HOTTEST, true},  {"folded", ".folded", PC_FORM_FOLDED, false},
    {"html", ".html", PC_FORM_HTML, false},    {"pprof", ".pprof", PC_FORM_PPROF, false},
    {"pprof", ".pb.gz", PC_FORM_PPROF, false}, {"perf", ".data", PC_FORM_PERF_DATA, false}};

static bool ends_with(const char *text, const char *suffix)
{
    return strlen(text) >= strlen(suffix) &&
           strcasecmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

static int choose_format(struct pc_request *request, const struct pc_arguments *arguments,
                         struct pcollect_error *error)
{
    const char *name = pc_argument(arguments, "format");
    if (pc_argument(arguments, "json") && name && strncasecmp(name, "json", 4) != 0)
        return pc_fail(error, -EINVAL, "--json cannot be used with --format %s", name);
    name = name ?: pc_argument(arguments, "json") ? "jsonl" : NULL;
    for (size_t i = 0; i < PC_COUNT(formats); i++) {
        if (name ? strcasecmp(name, formats[i].name) == 0
                 : request->output && ends_with(request->output, formats[i].suffix)) {
            request->form = formats[i].form;
            request->json = formats[i].json;
            return 0;
        }
    }
    return name ? pc_fail(error, -EINVAL,
                          "--format: '%s' is not one of table, jsonl, folded, html, pprof and perf",
                          name)
                : 0;
}

static int choose_form(struct pc_request *request, const struct pc_arguments *arguments,
                       struct pcollect_error *error)
{
    static const char *const switches[] = {[PC_FORM_SAMPLES] = "samples",
                                           [PC_FORM_HEADER] = "header",
                                           [PC_FORM_SUMMARY] = "summary",
                                           [PC_FORM_CONFIG] = "config"};
    for (enum pc_form form = 0; form < PC_COUNT(switches); form++) {
        if (!switches[form] || !pc_argument(arguments, switches[form]))
            continue;
        if (request->form < PC_COUNT(switches) && switches[request->form])
            return pc_fail(error, -EINVAL, "--%s cannot be used with --%s", switches[form],
                           switches[request->form]);
        if (request->form != PC_FORM_HOTTEST || (form == PC_FORM_CONFIG && request->json))
            return pc_fail(error, -EINVAL, "--%s cannot be written in that format", switches[form]);
        request->form = form;
    }
    if (!pc_asks_for_breakdown(arguments))
        return 0;
    if (request->form != PC_FORM_HOTTEST || pc_argument(arguments, "callers"))
        return pc_fail(error, -EINVAL,
                       "--by, --sum, --histogram and --per give a report of their own, as a table "
                       "or as jsonl");
    request->form = PC_FORM_BREAKDOWN;
    return 0;
}

/* A flag that would be ignored is refused, so that nobody takes the whole for a part. */
static int check_flags_apply(const struct pc_request *request, const struct pc_arguments *arguments,
                             struct pcollect_error *error)
{
    enum { TABLE = 1 << PC_FORM_HOTTEST, RESOLVED = (1 << PC_FORM_HEADER) - 1 };
    static const struct {
        const char *flag;
        unsigned forms;
    } uses[] = {{"sort", TABLE},
                {"callees", TABLE},
                {"limit", TABLE},
                {"min-percent", TABLE},
                {"event", RESOLVED},
                {"wall-clock", RESOLVED & ~(1 << PC_FORM_BREAKDOWN)},
                {"comm", RESOLVED},
                {"pid", RESOLVED},
                {"tid", RESOLVED},
                {"cpu", RESOLVED},
                {"time", RESOLVED},
                {"max-series", 1 << PC_FORM_BREAKDOWN},
                {"no-inline", RESOLVED},
                {"lines", RESOLVED & ~(1 << PC_FORM_BREAKDOWN)},
                {"weight", 1 << PC_FORM_FOLDED},
                {"no-stacks", 1 << PC_FORM_SAMPLES}};
    for (size_t i = 0; i < PC_COUNT(uses); i++)
        if (pc_argument(arguments, uses[i].flag) && !(uses[i].forms >> request->form & 1))
            return pc_fail(error, -EINVAL, "--%s does not apply to this kind of report",
                           uses[i].flag);
    return 0;
}

static int parse_table(struct pc_request *request, const struct pc_arguments *arguments,
                       struct pcollect_error *error)
{
    const char *limit = pc_argument(arguments, "limit");
    const char *least = pc_argument(arguments, "min-percent"), *end;
    request->graph = pc_argument(arguments, "callees")   ? PC_GRAPH_CALLEES
                     : pc_argument(arguments, "callers") ? PC_GRAPH_CALLERS
                                                         : PC_GRAPH_NONE;
    uint64_t rows = 0;
    if (!request->output && !request->json && isatty(STDOUT_FILENO))
        rows = request->graph ? GRAPHS_ON_A_TERMINAL : ROWS_ON_A_TERMINAL;
    if (limit && pc_parse_u64(limit, &rows) < 0)
        return pc_fail(error, -EINVAL, "--limit: '%s' is not a number of rows", limit);
    request->limit = rows && rows < SIZE_MAX ? rows : SIZE_MAX;
    request->least_percent = PC_USUAL_LEAST_PERCENT;
    if (least && (pc_parse_double(least, &request->least_percent, &end) < 0 || end[*end == '%'] ||
                  request->least_percent < 0 || request->least_percent > 100))
        return pc_fail(error, -EINVAL, "--min-percent: '%s' is not between 0 and 100", least);
    return pc_sort_keys_parse(&request->sort,
                              pc_argument(arguments, "sort")
                                  ?: request->with_lines ? "comm,dso,line,sym"
                                                         : PC_USUAL_SORT,
                              error);
}

static bool is_output(const char *path, const char *output)
{
    struct stat input, written;
    bool to_stdout = !output || strcmp(output, "-") == 0;
    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(path, &input)) == 0 &&
           S_ISREG(input.st_mode) && !to_stdout && stat(output, &written) == 0 &&
           input.st_dev == written.st_dev && input.st_ino == written.st_ino;
}

static void gather_inputs(struct pc_request *request, const struct pc_arguments *arguments)
{
    for (size_t i = 0; i < arguments->given.count; i++)
        if (strcmp(arguments->given.items[i].flag->name, "input") == 0)
            PC_APPEND(&request->inputs, arguments->given.items[i].value);
    for (char **operand = arguments->operands; *operand; operand++)
        PC_APPEND(&request->inputs, *operand);
    if (!request->inputs.count)
        PC_APPEND(&request->inputs, "perf.data");
    request->input = request->inputs.items[0];
    if (request->inputs.count == 1)
        return;
    snprintf(request->several_inputs, sizeof request->several_inputs, "%.255s and %zu more",
             basename(request->input), request->inputs.count - 1);
    request->input = request->several_inputs;
}

static int check_paths(struct pc_request *request, struct pcollect_error *error)
{
    for (size_t i = 0; i < request->inputs.count; i++)
        if (is_output(request->inputs.items[i], request->output))
            return pc_fail(error, -EINVAL,
                           "-o %s would overwrite the recording or counts being read",
                           request->output);
    if (request->form == PC_FORM_PERF_DATA && !request->output)
        return pc_fail(error, -EINVAL, "a perf.data needs a file of its own; give -o PATH");
    if ((request->form == PC_FORM_PPROF || request->form == PC_FORM_HTML) && !request->output &&
        isatty(STDOUT_FILENO))
        return pc_fail(error, -EINVAL, "that format is not for a terminal; give -o PATH");
    const char *named[] = {request->sources.symfs, request->sources.kallsyms};
    for (size_t i = 0; i < PC_COUNT(named); i++)
        if (named[i] && access(named[i], R_OK) < 0)
            return pc_fail(error, -EINVAL, "cannot read %s: %s", named[i], strerror(errno));
    return 0;
}

int pc_request_parse(struct pc_request *request, const struct pc_arguments *arguments,
                     struct pcollect_error *error)
{
    *request = (struct pc_request){.output = pc_argument(arguments, "output"),
                                   .by_weight = pc_argument(arguments, "weight"),
                                   .hide_stacks = pc_argument(arguments, "no-stacks"),
                                   .hide_inlined = pc_argument(arguments, "no-inline"),
                                   .with_lines = pc_argument(arguments, "lines"),
                                   .sources = {.symfs = pc_argument(arguments, "symfs"),
                                               .kallsyms = pc_argument(arguments, "kallsyms"),
                                               .home = getenv("HOME"),
                                               .may_start_thread = true}};
    const char *servers = getenv("DEBUGINFOD_URLS") ?: "";
    if (servers[strspn(servers, " ")])
        request->sources.debuginfod = &request->debuginfod;
    gather_inputs(request, arguments);
    return pc_filter_from_flags(&request->filter, arguments, error) ?: choose_format(request, arguments, error)
               ?: choose_form(request, arguments, error)
               ?: check_flags_apply(request, arguments, error)
               ?: parse_table(request, arguments, error) ?: check_paths(request, error);
}

void pc_request_free(struct pc_request *request)
{
    free(request->inputs.items);
    pc_filter_free(&request->filter);
    pc_debuginfod_free(&request->debuginfod);
}
