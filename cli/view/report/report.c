#include "cli/process.h"
#include "cli/view/commands.h"
#include "cli/view/describe/describe.h"
#include "cli/view/export/export.h"
#include "cli/view/export/perf_data.h"
#include "cli/view/report/breakdown.h"
#include "cli/view/report/filter_flags.h"
#include "cli/view/report/hottest.h"
#include "cli/view/report/listing.h"
#include "cli/view/report/progress.h"
#include "lib/analysis/export/pprof.h"
#include "lib/base/dump_label.h"
#include "lib/base/error.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

struct report {
    const struct pc_arguments *arguments;
    struct pc_request request;
    struct pc_inputs inputs;
    struct pc_analysis analysis;
    struct pc_sink sink;
    struct pcollect_error error;
};

/* Samples hold addresses and payloads, so a list of them is as private as the recording. */
static int open_sink(struct report *report)
{
    enum pc_form form = report->request.form;
    return pc_sink_open(&report->sink, report->request.output,
                        form == PC_FORM_SAMPLES || form == PC_FORM_PERF_DATA ? 0600 : 0666,
                        &report->error);
}

static int describe(struct report *report)
{
    const struct pc_request *request = &report->request;
    int result = open_sink(report);
    if (result < 0)
        return result;
    if (request->form == PC_FORM_PERF_DATA)
        return pc_export_perf_data(&report->inputs, &report->sink, &report->error);
    if (request->form == PC_FORM_HEADER)
        return pc_print_header(&report->inputs, request->json, report->sink.file, &report->error);
    if (request->form == PC_FORM_SUMMARY)
        return pc_print_summary(&report->inputs, request->json, report->sink.file, &report->error);
    return pc_print_capture_config(&report->inputs, report->sink.file, &report->error);
}

static int check_event_names(struct report *report)
{
    const struct pcollect_capture *capture = report->analysis.capture;
    const struct pc_filter *filter = &report->request.filter;
    struct pc_buffer names = {0};
    int result = 0;
    for (size_t i = 0; i < filter->events.count && result == 0; i++) {
        bool found = false;
        names.length = 0;
        for (size_t e = 0; e < capture->event_count; e++) {
            found |= pc_event_is_named(capture->events[e]->name, filter->events.items[i]);
            pc_buffer_printf(&names, "%s%s", e ? ", " : "", capture->events[e]->name);
        }
        if (!found)
            result =
                pc_fail(&report->error, -EINVAL, "-e: %s has no event '%s', only %s",
                        report->request.input, filter->events.items[i], pc_must_string(&names));
    }
    pc_buffer_free(&names);
    return result;
}

static int check_cgroups_recorded(struct report *report)
{
    const struct pcollect_capture *capture = report->analysis.capture;
    bool possible = !(report->request.sort.bits & PC_KEY_BIT(PC_KEY_CGROUP));
    for (size_t i = 0; i < capture->event_count; i++)
        possible |= (capture->events[i]->attr->sample_type & PERF_SAMPLE_CGROUP) != 0;
    return possible ? 0
                    : pc_fail(&report->error, -EINVAL,
                              "--sort cgroup: the samples do not say their cgroup, which takes "
                              "Linux 5.7, and a pcollect after 0.1.0 or perf's --all-cgroups");
}

static int check_wall_clock(struct report *report)
{
    bool possible = !report->request.filter.wall_clock;
    for (size_t i = 0; i < report->analysis.events.count; i++)
        possible |= report->analysis.events.items[i].selected;
    return possible ? 0
                    : pc_fail(&report->error, -EINVAL,
                              "--wall-clock needs a recording with both off-cpu and cpu-clock or "
                              "task-clock, as 'record --off-cpu' makes");
}

static int check_cpus_recorded(struct report *report)
{
    const struct pcollect_capture *capture = report->analysis.capture;
    for (size_t i = 0; i < capture->event_count; i++)
        if (capture->events[i]->attr->sample_type & PERF_SAMPLE_CPU)
            return 0;
    if (report->request.filter.has_cpus)
        return pc_fail(&report->error, -EINVAL, "--cpu: the samples in %s do not say their CPU",
                       report->request.input);
    return 0;
}

static void follow_input(struct report *report)
{
    report->analysis.resolver.binaries.sources.latest = pc_inputs_current(&report->inputs)->changed;
}

static int read_all(struct report *report)
{
    struct pcollect_records records;
    struct pc_progress progress;
    int result = 0;
    /* Progress would land among samples that go to the terminal, or to a pager. */
    struct stat output;
    pc_progress_start(
        &progress, !report->sink.file ||
                       (fstat(fileno(report->sink.file), &output) == 0 && S_ISREG(output.st_mode)));
    while (!report->sink.error &&
           (result = pc_inputs_next(&report->inputs, &records, &report->error)) > 0) {
        follow_input(report);
        pc_must_succeed(pc_analysis_feed(&report->analysis, &records));
        pc_progress_update(&progress, &report->inputs.state);
    }
    pc_must_succeed(pc_analysis_describe(&report->analysis, pc_inputs_part(&report->inputs)));
    pc_must_succeed(pc_analysis_flush(&report->analysis));
    pc_progress_end(&progress);
    /* Only now, because a reload adds events in the middle of a recording. */
    return result < 0 ? result : report->sink.error ? 0 : check_event_names(report) ?: check_cpus_recorded(report) ?: check_wall_clock(report) ?: check_cgroups_recorded(report);
}

static int list_samples(struct report *report)
{
    struct pc_listing listing = {.analysis = &report->analysis,
                                 .sink = &report->sink,
                                 .with_lines = report->request.with_lines};
    report->analysis.on_sample = report->request.json ? pc_list_as_json : pc_list_as_text;
    listing.trace_text.kernel = &report->analysis.resolver.kernel;
    report->analysis.context = &listing;
    int result = open_sink(report) ?: read_all(report);
    pc_listing_free(&listing);
    return result;
}

static int break_down(struct report *report)
{
    struct pc_recorded_breakdown breakdown;
    int result = pc_recorded_breakdown_init(&breakdown, &report->analysis, report->arguments, &report->error)
                     ?: read_all(report)
                     ?: pc_recorded_breakdown_finish(&breakdown, report->inputs.state.damage, &report->error)
                     ?: open_sink(report);
    if (result == 0)
        pc_recorded_breakdown_print(&breakdown, report->request.input, report->request.json,
                                    &report->sink);
    pc_recorded_breakdown_free(&breakdown);
    return result;
}

/* The format has one number a line, and different events must not be added up. */
static void export_folded(struct report *report)
{
    const struct pc_analysis *analysis = &report->analysis;
    const char *chosen = NULL;
    for (uint32_t i = 0; i < analysis->events.count; i++) {
        if (!analysis->events.items[i].passed.samples)
            continue;
        if (chosen) {
            pc_say("these are the stacks of %s; choose another event with -e", chosen);
            return;
        }
        chosen = analysis->events.items[i].title;
        /* One wait may be a million times as long as another, so their number says nothing. */
        bool has_waits =
            report->request.filter.wall_clock || pc_event_is_off_cpu(analysis->capture->events[i]);
        pc_export_folded(analysis, i, report->request.by_weight || has_waits, &report->sink);
    }
}

static void export_html(struct report *report)
{
    struct pc_buffer filter = {0};
    pc_put_filter_flags(&filter, report->arguments);
    const struct pc_page_facts facts = {basename(report->request.input),
                                        report->inputs.state.damage, pc_must_string(&filter)};
    pc_export_html(&report->analysis, &facts, &report->sink);
    pc_buffer_free(&filter);
}

static int aggregate(struct report *report)
{
    struct pc_analysis *analysis = &report->analysis;
    const struct pc_request *request = &report->request;
    pc_analysis_overlap(analysis);
    int result = read_all(report) ?: open_sink(report);
    if (result < 0)
        return result;
    if (request->form == PC_FORM_FOLDED || request->form == PC_FORM_HTML)
        pc_profile_sort(&analysis->profile, &analysis->resolver.binaries);
    else if (analysis->events.count > 1)
        pc_profile_sort_by_event(&analysis->profile);
    if (request->form == PC_FORM_HOTTEST)
        pc_print_hottest(analysis, request, &report->sink);
    else if (request->form == PC_FORM_FOLDED)
        export_folded(report);
    else if (request->form == PC_FORM_PPROF)
        pc_must_succeed(pc_pprof_write(analysis, &analysis->profile, &report->sink.text));
    else
        export_html(report);
    return 0;
}

static void say_notice(void *context, const char *text)
{
    (void)context;
    pc_say("%s", text);
}

static void say_shortcomings(const struct report *report)
{
    const struct pc_analysis *analysis = &report->analysis;
    const struct pc_request *request = &report->request;
    bool in_table = request->form == PC_FORM_HOTTEST && !request->json, any = false;
    const char *cause = pc_dump_cause(analysis->capture->labels, analysis->capture->label_count);
    if (cause && !in_table)
        pc_say("dumped because of: %s", cause);
    (in_table ? pc_analysis_naming_notices : pc_analysis_notices)(analysis, say_notice, NULL);
    for (size_t i = 0; i < analysis->events.count; i++) {
        const struct pcollect_capture_event *event = analysis->capture->events[i];
        uint64_t lost = pc_tally_lost(&analysis->tally, event);
        uint64_t throttles = pc_tally_of(&analysis->tally, event).throttles;
        bool shown = in_table && analysis->events.items[i].selected;
        any |= analysis->events.items[i].passed.samples > 0;
        if (lost && !shown)
            pc_say("%s: %" PRIu64 " samples were lost", event->name, lost);
        if (throttles && !shown)
            pc_say("%s: sampling was throttled %" PRIu64 " times", event->name, throttles);
    }
    if (request->form == PC_FORM_SAMPLES && analysis->order.late)
        pc_say("%" PRIu64 " records came too late to be put in order", analysis->order.late);
    if (!any)
        pc_say(analysis->started ? "no sample matches" : "the recording has no samples");
    else if (request->form != PC_FORM_SAMPLES && !analysis->without_frames && analysis->callers &&
             !pc_analysis_has_stacks(analysis))
        pc_say("the recording has no stacks; record with -g or --call-graph dwarf");
}

/* Debug info is read only for a report that shows something of it. A table of symbols alone has
 * the functions that the linker knows. */
static void choose_details(const struct pc_request *request, struct pc_analysis *analysis)
{
    enum pc_form form = request->form;
    bool by_line = request->sort.bits & PC_KEY_BIT(PC_KEY_LINE);
    bool lines = by_line || request->with_lines || form == PC_FORM_PPROF || form == PC_FORM_HTML ||
                 (form == PC_FORM_SAMPLES && request->json);
    bool inlined = !request->hide_inlined && (analysis->callers || by_line);
    analysis->caller_lines = by_line || request->with_lines;
    analysis->resolver.details = (lines ? PC_DETAIL_LINES : 0) | (inlined ? PC_DETAIL_INLINED : 0) |
                                 (form == PC_FORM_PPROF ? PC_DETAIL_ADDRESSES : 0);
}

static int analyse(struct report *report)
{
    struct pc_analysis *analysis = &report->analysis;
    struct pc_request *request = &report->request;
    pc_must_succeed(pc_analysis_init(analysis, &request->sources, &request->filter));
    analysis->joint = request->inputs.count > 1 ? pc_inputs_capture(&report->inputs) : NULL;
    follow_input(report);
    analysis->key_bits = request->sort.bits;
    analysis->callers = request->form == PC_FORM_HOTTEST ? request->graph : !request->hide_stacks;
    choose_details(request, analysis);
    pc_must_succeed(pc_analysis_describe(analysis, pc_inputs_part(&report->inputs)));
    /* Any of several recordings may have the CPUs, so they are checked once all have been read. */
    int result = (analysis->joint ? 0 : check_cpus_recorded(report))
                     ?: request->form == PC_FORM_SAMPLES ? list_samples(report)
                    : request->form == PC_FORM_BREAKDOWN ? break_down(report)
                                                         : aggregate(report);
    if (result == 0)
        pc_sink_flush(&report->sink);
    if (result == 0 && !report->sink.error)
        say_shortcomings(report);
    pc_analysis_free(analysis);
    return result;
}

static void say_damage(const struct pc_inputs *inputs)
{
    for (size_t i = 0; i < inputs->list.count; i++)
        if (inputs->list.items[i].damage)
            pc_say("%s is incomplete: %s",
                   inputs->list.count > 1 ? inputs->list.items[i].path : "the recording",
                   inputs->list.items[i].damage);
}

int pc_run_report(const struct pc_arguments *arguments)
{
    struct report report = {.arguments = arguments};
    struct pcollect_options options = pc_engine_options(arguments);
    int result = pc_request_parse(&report.request, arguments, &report.error)
                     ?: pc_inputs_open(&report.inputs, report.request.inputs.items,
                                       report.request.inputs.count, &options, &report.error);
    if (result >= 0)
        result = report.request.form >= PC_FORM_HEADER ? describe(&report) : analyse(&report);
    int closed = pc_sink_close(&report.sink, result < 0 ? NULL : &report.error);
    if (result >= 0)
        say_damage(&report.inputs);
    pc_inputs_free(&report.inputs);
    pc_request_free(&report.request);
    /* A reader such as `head` has seen all that it wants. */
    if (result >= 0 && closed == -EPIPE)
        return PC_EXIT_FAILURE;
    return result < 0 || closed < 0 ? pc_report(&report.error) : 0;
}
