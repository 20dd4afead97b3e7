/* `pcollect diff`: its flags, and which kind of comparison two files call for. */
#include "cli/process.h"
#include "cli/view/commands.h"
#include "cli/view/diff/gates.h"
#include "cli/view/diff/profiles.h"
#include "cli/view/report/filter_flags.h"
#include "cli/view/report/request.h"
#include "lib/base/ascii.h"
#include "lib/base/error.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct pc_flag flags[] = {
    {.name = "fail-above",
     .argument = "NAME=N%",
     .help = "exit with 3 if NAME grew by more, beyond noise; may be repeated"},
    {.name = "output", .letter = 'o', .argument = "PATH", .help = "where to write"},
    {.name = "format", .argument = "NAME", .help = "table, jsonl or, for recordings, html"},
    {.name = "json", .help = "--format jsonl"},
    /* From here on they are for recordings. */
    {.name = "shares", .help = "scale recordings of different lengths to the same total"},
    {.name = "limit",
     .letter = 'n',
     .argument = "N",
     .help = "functions for each event; 0 for all"},
    {.name = "event",
     .letter = 'e',
     .argument = "NAME",
     .help = "only this event; may be repeated"},
    {.name = "wall-clock", .help = "add the waits of --off-cpu to the time on a CPU"},
    {.name = "comm", .argument = "NAME", .help = "only threads of this name; may be repeated"},
    {.name = "cpu", .letter = 'C', .argument = "LIST", .help = "only these CPUs"},
    {.name = "time",
     .argument = "START,END",
     .help = "only this span; +N counts from the first sample"},
    {.name = "symfs", .argument = "DIR", .help = "look for the recorded files under DIR"},
    {.name = "kallsyms", .argument = "FILE", .help = "the recorded machine's /proc/kallsyms"},
    {0}};

enum { FLAGS_FOR_COUNTS = 4 };

const struct pc_subcommand pc_diff_subcommand = {
    .name = "diff",
    .usage = "diff [FLAGS] BEFORE AFTER",
    .summary = "Compare two files of counts, as CSV or JSON Lines, or two recordings.",
    .flags = flags,
    .most_operands = PC_SIDES};

struct diff {
    const struct pc_arguments *arguments;
    struct pc_request request; /* as `report` has it: the two read their shared flags alike */
    PC_VECTOR(struct pc_gate) gates;
    struct pc_comparison comparison;
    struct pc_profiles profiles;
    struct pc_sink sink;
    struct pcollect_error error;
};

enum kind { EITHER, COUNTS, RECORDING };

/* A pipe cannot be looked into, and is taken for what the other file is. */
static int kind_of(const char *path, enum kind *kind, struct pcollect_error *error)
{
    struct stat status;
    char magic[8] = "";
    *kind = EITHER;
    if (strcmp(path, "-") == 0)
        return 0;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int result = fd < 0 || read(fd, magic, sizeof(magic)) < 0
                     ? pc_fail(error, -EINVAL, "cannot read %s: %s", path, strerror(errno))
                     : 0;
    pc_close(&fd);
    bool recorded = memcmp(magic, "PERFILE2", sizeof(magic)) == 0 ||
                    memcmp(magic, "2ELIFREP", sizeof(magic)) == 0;
    *kind = recorded ? RECORDING : COUNTS;
    if (result == 0 && !*magic && status.st_size == 0)
        return pc_fail(error, -EINVAL, "%s is empty", path);
    return result;
}

static int check_pair(struct diff *diff)
{
    const char *const *paths = diff->comparison.paths;
    enum kind before, after;
    if (strcmp(paths[PC_BEFORE], "-") == 0 && strcmp(paths[PC_AFTER], "-") == 0)
        return pc_fail(&diff->error, -EINVAL, "standard input can be read only once");
    if (kind_of(paths[PC_BEFORE], &before, &diff->error) < 0 ||
        kind_of(paths[PC_AFTER], &after, &diff->error) < 0)
        return -EINVAL;
    if (before && after && before != after)
        return pc_fail(
            &diff->error, -EINVAL,
            "%s is a recording, but %s is not; give two recordings, or two files of counts",
            paths[before != RECORDING], paths[before == RECORDING]);
    diff->comparison.of_recordings = before == RECORDING || after == RECORDING;
    return 0;
}

static int check_flags_apply(struct diff *diff)
{
    enum pc_form form = diff->request.form;
    if (form != PC_FORM_HOTTEST && form != PC_FORM_HTML)
        return pc_fail(&diff->error, -EINVAL, "diff writes a table, jsonl or html");
    if (diff->comparison.of_recordings)
        return 0;
    if (form == PC_FORM_HTML)
        return pc_fail(&diff->error, -EINVAL, "a flame graph needs two recordings, not counts");
    for (size_t i = 0; i < diff->arguments->given.count; i++)
        if (diff->arguments->given.items[i].flag >= flags + FLAGS_FOR_COUNTS)
            return pc_fail(&diff->error, -EINVAL, "%s is for recordings, not for counts",
                           diff->arguments->given.items[i].spelling);
    return 0;
}

static int parse(struct diff *diff)
{
    const struct pc_arguments *arguments = diff->arguments;
    static const char *const formats[] = {"table", "jsonl", "json", "html"};
    const char *format = pc_argument(arguments, "format"),
               *output = pc_argument(arguments, "output");
    if (!arguments->operands[0] || !arguments->operands[1])
        return pc_fail(&diff->error, -EINVAL, "diff needs two files: before, and after");
    for (int side = 0; side < PC_SIDES; side++)
        diff->comparison.paths[side] = arguments->operands[side];
    for (size_t i = 0; i < arguments->given.count; i++) {
        struct pc_gate gate;
        if (strcmp(arguments->given.items[i].flag->name, "fail-above") != 0)
            continue;
        if (pc_gate_parse(&gate, arguments->given.items[i].value, &diff->comparison.arena,
                          &diff->error) < 0)
            return -EINVAL;
        PC_APPEND(&diff->gates, gate);
    }
    bool known = !format;
    for (size_t i = 0; !known && i < PC_COUNT(formats); i++)
        known = pc_same_word(format, formats[i]);
    if (!known)
        return pc_fail(&diff->error, -EINVAL, "--format: '%s' is not one of table, jsonl and html",
                       format);
    if (output && pc_same_word(strrchr(output, '.') ?: "", ".csv"))
        return pc_fail(&diff->error, -EINVAL, "-o %s: diff writes a table, jsonl or html", output);
    return pc_request_parse(&diff->request, arguments, &diff->error)
               ?: check_pair(diff) ?: check_flags_apply(diff);
}

/* An analysis changes its filter, so each has its own. */
static int compare_recordings(struct diff *diff)
{
    struct pc_profiles *profiles = &diff->profiles;
    const struct pc_arguments *arguments = diff->arguments;
    profiles->sources = diff->request.sources;
    profiles->options = pc_engine_options(arguments);
    profiles->with_stacks = diff->request.form == PC_FORM_HTML;
    profiles->by_shares = pc_argument(arguments, "shares");
    return pc_filter_from_flags(&profiles->sides[PC_BEFORE].filter, arguments, &diff->error)
               ?: pc_filter_from_flags(&profiles->sides[PC_AFTER].filter, arguments, &diff->error)
               ?: pc_compare_profiles(profiles, &diff->comparison, &diff->error);
}

static void print(struct diff *diff)
{
    const struct pc_comparison *comparison = &diff->comparison;
    const struct pc_request *request = &diff->request;
    if (request->form == PC_FORM_HTML) {
        struct pc_buffer filter = {0};
        pc_put_filter_flags(&filter, diff->arguments);
        pc_export_differential_html(&diff->profiles, comparison, pc_must_string(&filter),
                                    &diff->sink);
        pc_buffer_free(&filter);
    } else if (request->json) {
        pc_print_comparison_json(comparison, request->limit, &diff->sink);
    } else {
        pc_print_comparison(comparison, request->limit, &diff->sink);
        return;
    }
    for (size_t i = 0; i < comparison->notes.count; i++)
        pc_say("%s", comparison->notes.items[i]);
}

int pc_run_diff(const struct pc_arguments *arguments)
{
    struct diff diff = {.arguments = arguments};
    int result = parse(&diff);
    if (result == 0)
        result = diff.comparison.of_recordings ? compare_recordings(&diff)
                                               : pc_compare_counts(&diff.comparison, &diff.error);
    result = result ?: pc_sink_open(&diff.sink, diff.request.output, 0666, &diff.error);
    if (result == 0)
        print(&diff);
    int closed = pc_sink_close(&diff.sink, &diff.error);
    /* A reader such as `head` has seen all that it wants, but the gates still have their say. */
    int status = closed == -EPIPE ? PC_EXIT_FAILURE : result || closed ? pc_report(&diff.error) : 0;
    if (result == 0)
        status = pc_gates_judge(diff.gates.items, diff.gates.count, &diff.comparison) ?: status;
    free(diff.gates.items);
    pc_comparison_free(&diff.comparison);
    pc_profiles_free(&diff.profiles);
    pc_request_free(&diff.request);
    return status;
}
