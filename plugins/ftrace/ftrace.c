/* ftrace:function, which counts calls of kernel functions. */
#include "lib/base/file.h"
#include "plugins/ftrace/selection.h"
#include "plugins/shared/tracefs.h"

#include <fcntl.h>
#include <stdlib.h>

#define SPEC "ftrace:function"
#define FUNCTION_LIST "kernel/tracing/available_filter_functions"

struct ftrace {
    const struct pcollect_host *host;
    struct pc_functions functions; /* read for the first spec that needs them */
};

static int create(const struct pcollect_host *host, void **state)
{
    struct ftrace *ftrace = *state = calloc(1, sizeof(*ftrace));
    if (!ftrace)
        return -ENOMEM;
    ftrace->host = host;
    return 0;
}

static void destroy(void *state)
{
    struct ftrace *ftrace = state;
    pc_functions_free(&ftrace->functions);
    free(ftrace);
}

static int fail_refused(const struct pcollect_host *host)
{
    return host->fail(host, -ENODEV,
                      "this kernel refuses function tracing, even to root (it is locked down, or "
                      "ftrace is switched off in it)");
}

static int read_functions(struct ftrace *ftrace)
{
    const struct pcollect_host *host = ftrace->host;
    if (ftrace->functions.all.count)
        return 0;
    int result =
        pc_functions_read(&ftrace->functions, host->open_file(host, FUNCTION_LIST), PC_LIST_FTRACE);
    if (result == -EPERM || result == -ENODEV)
        return fail_refused(host);
    if (result == -ENOENT)
        return host->fail(host, -ENODEV,
                          "this kernel does not list the functions that it can trace, so none can "
                          "be chosen (that takes CONFIG_DYNAMIC_FTRACE)");
    return result < 0 ? pc_fail_tracefs(host, result) : 0;
}

static int find_attr(const struct pcollect_host *host, struct perf_event_attr *attr)
{
    int result = pc_tracepoint_attr(host, "ftrace", "function", attr);
    if (result == -ENOENT)
        return host->fail(host, -ENODEV,
                          "this kernel has no function tracer (that takes CONFIG_FUNCTION_TRACER)");
    return result < 0 ? pc_fail_tracefs(host, result) : 0;
}

static int resolve(void *state, const struct pcollect_spec *spec, struct pcollect_event_sink *sink)
{
    if (strcmp(spec->name, SPEC) != 0)
        return PCOLLECT_NOT_MINE;
    struct ftrace *ftrace = state;
    const struct pcollect_host *host = ftrace->host;
    struct perf_event_attr attr;
    struct pc_buffer filter = {0};
    bool filtered = spec->filter || spec->functions;
    int result = pc_refuse_terms(host, spec) ?: find_attr(host, &attr);
    if (result == 0 && filtered)
        result =
            read_functions(ftrace) ?: pc_ftrace_select(host, &ftrace->functions, spec, &filter);
    struct pcollect_event event = {
        .pmu = "tracepoint",
        .attr = &attr,
        .flags = PCOLLECT_EVENT_SOFTWARE | PCOLLECT_EVENT_KERNEL_ONLY |
                 PCOLLECT_EVENT_TAKES_FILTER | PCOLLECT_EVENT_TAKES_FUNCTIONS |
                 PCOLLECT_EVENT_NO_USER_STACK | PCOLLECT_EVENT_FIRES_ON_OUTPUT |
                 (filtered ? PCOLLECT_EVENT_NO_INHERIT : 0),
        .tracepoint = SPEC,
        .data = filter.data,
        .data_size = filter.data ? filter.length + 1 : 0};
    if (result == 0)
        result = pc_claim(sink, &event);
    pc_buffer_free(&filter);
    return result;
}

static int list(void *state, struct pcollect_list_sink *sink)
{
    const struct ftrace *ftrace = state;
    struct perf_event_attr attr;
    int result = sink->wants(sink, SPEC)
                     ? pc_tracepoint_attr(ftrace->host, "ftrace", "function", &attr)
                     : -ENOENT;
    if (result == -ENOENT || result == -ENODEV || result == -EACCES)
        return 0; /* the tracepoint source has said what there is to say */
    if (result < 0)
        return pc_fail_tracefs(ftrace->host, result);
    return pc_offer(sink, (struct pcollect_listing){
                              .spec = SPEC,
                              .kind = "ftrace",
                              .description = "calls of the kernel functions that you name",
                              .fields = "ip"});
}

static int attach(void *state, const struct pcollect_event *event, int fd)
{
    const struct pcollect_host *host = ((struct ftrace *)state)->host;
    /* The event opens all the same, and then counts nothing. */
    if (pc_read_number(AT_FDCWD, "/proc/sys/kernel/ftrace_enabled", 1) == 0)
        return host->fail(host, -ENODEV,
                          "function tracing is switched off: sysctl kernel.ftrace_enabled=1");
    return pc_attach_filter(host, event, fd);
}

static int explain(void *state, const struct pcollect_event *event, int code)
{
    (void)event;
    const struct pcollect_host *host = ((struct ftrace *)state)->host;
    if (code != -EPERM && code != -EACCES && code != -ENODEV)
        return 0;
    /* A user who only lacks a privilege gets the list, or EACCES. */
    int fd = host->open_file(host, FUNCTION_LIST);
    bool refused = fd == -EPERM || fd == -ENODEV;
    pc_close(&fd);
    return refused ? fail_refused(host) : 0;
}

static const struct pcollect_source source = {
    .size = sizeof(source),
    .describes_events = true,
    .create = create,
    .destroy = destroy,
    .resolve = resolve,
    .list = list,
    .attach = attach,
    .explain = explain,
};

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof(plugin),
    .name = "ftrace",
    .description = "calls of kernel functions, as " SPEC,
    .source = &source,
};

PCOLLECT_PLUGIN(plugin)
