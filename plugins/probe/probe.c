/* kprobes, uprobes and static probes, and breakpoints. A probe is one of tracefs's dynamic events,
 * or for those who may not write there, an event of the kprobe or uprobe PMU. */
#include "plugins/probe/probe.h"

#include "lib/base/file.h"
#include "plugins/probe/breakpoint.h"
#include "plugins/probe/fields.h"
#include "plugins/probe/follow.h"
#include "plugins/probe/spec.h"
#include "plugins/probe/uprobe_sites.h"
#include "plugins/probe/version.h"
#include "plugins/shared/pmu.h"
#include "plugins/shared/tracefs.h"

#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_FORMAT = 1 << 20 };

static int create(const struct pcollect_host *host, void **state)
{
    struct pc_probes *probes = *state = calloc(1, sizeof(*probes));
    if (!probes)
        return -ENOMEM;
    *probes = (struct pc_probes){.host = host, .dynamic_events = {.host = host, .fd = -1}};
    return 0;
}

static void free_probe(struct pc_probe *probe)
{
    struct pc_probe **link = &probe->probes->all;
    while (*link != probe)
        link = &(*link)->next;
    *link = probe->next;
    pc_file_stop_listening(&probe->probes->watches, &probe->listener);
    for (struct pc_probe_version *version; (version = probe->newest);) {
        probe->newest = version->older;
        pc_version_free(probe, version);
    }
    pc_close(&probe->nesting.fd);
    pc_close(&probe->file.root);
    pc_arena_free(&probe->arena);
    free(probe);
}

static void destroy(void *state)
{
    struct pc_probes *probes = state;
    while (probes->all)
        free_probe(probes->all);
    pc_functions_free(&probes->functions);
    pc_close(&probes->dynamic_events.fd);
    free(probes);
}

/* Both ways come with the same option of the kernel's. Another machine is planned as for root. */
static int choose_way(struct pc_probe *probe)
{
    const struct pcollect_host *host = probe->probes->host;
    bool in_kernel = probe->spec.kind == PC_KPROBE;
    const char *pmu = in_kernel ? "kprobe" : "uprobe";
    struct pc_pmus *pmus;
    int result = pc_pmus_create(host, (void **)&pmus);
    if (result < 0)
        return result;
    result = pc_pmus_result(
        pmus, pc_pmu_file(pmus, pmu, "type")
                  ? pc_pmu_type(pmus, pmu, &probe->pmu_type)
                  : host->fail(host, -ENODEV,
                               "this kernel has no %s PMU (that takes CONFIG_%cPROBE_EVENTS)", pmu,
                               in_kernel ? 'K' : 'U'));
    pc_pmus_destroy(pmus);
    probe->dynamic = result == 0 && (!host->live || pc_dynamic_events_are_writable(host));
    return result;
}

/* Returns the file, open for reading, or a negative errno. */
static int open_named_file(const struct pcollect_host *host, const char *name,
                           struct pc_probe_file *file)
{
    int result = pc_probe_find_file(host, name, file);
    if (result < 0)
        return result;
    int pinned = pc_probe_file_pin(file, false),
        fd = pinned < 0 ? pinned : pc_probe_file_read(pinned);
    pc_close(&pinned);
    return fd < 0 ? pc_probe_fail_to_read(host, fd, name) : fd;
}

static int find_first_version(struct pc_probe *probe)
{
    if (probe->spec.kind == PC_KPROBE)
        return pc_version_find(probe, -1, &probe->newest);
    int fd = open_named_file(probe->probes->host, probe->spec.file, &probe->file);
    int result = fd < 0 ? fd : pc_version_find(probe, fd, &probe->newest);
    pc_close(&fd);
    return result;
}

static int choose_fields(struct pc_probe *probe, const struct pcollect_spec *spec,
                         struct pc_buffer *format)
{
    const struct pcollect_host *host = probe->probes->host;
    struct pc_probe_sites *sites = &probe->newest->sites;
    struct pc_buffer filter = {0};
    if (!probe->dynamic)
        return spec->filter || spec->term_count
                   ? host->fail(host, -EACCES,
                                "a probe has fields only for a user who may write to tracefs's "
                                "dynamic_events, such as root")
                   : 0;
    int result = pc_fields_retype(host, &probe->spec, sites);
    memcpy(probe->types, sites->types, sizeof(probe->types));
    pc_fields_format(&probe->spec, sites, format);
    if (result < 0 || !pc_buffer_string(format))
        return result ?: -ENOMEM;
    if (spec->filter &&
        (result = pc_fields_filter(host, &probe->spec, sites, format->data, spec->filter,
                                   &filter)) == 0 &&
        !(probe->filter = pc_arena_strdup(&probe->arena, filter.data)))
        result = -ENOMEM;
    pc_buffer_free(&filter);
    return result;
}

static int claim_probe(struct pc_probes *probes, const struct pcollect_spec *spec,
                       struct pcollect_event_sink *sink)
{
    struct pc_probe *probe = malloc(sizeof(*probe));
    struct pc_buffer format = {0};
    struct pc_probe_form form;
    if (!probe)
        return -ENOMEM;
    *probe = (struct pc_probe){
        .probes = probes, .next = probes->all, .self = probe, .file.root = -1, .nesting.fd = -1};
    probes->all = probe;
    int result = pc_probe_spec_parse(probes->host, &probe->arena, spec, &probe->spec)
                     ?: choose_way(probe) ?: find_first_version(probe) ?: choose_fields(probe, spec, &format);
    if (result == 0) {
        pc_version_describe(probe, probe->newest, 0, &form);
        form.event.format = format.data;
        form.event.tracepoint = probe->dynamic ? PC_PROBE_SYSTEM ":probe" : NULL;
        result = pc_claim(sink, &form.event);
    }
    pc_buffer_free(&format);
    if (result < 0)
        free_probe(probe);
    return result;
}

static int resolve(void *state, const struct pcollect_spec *spec, struct pcollect_event_sink *sink)
{
    struct pc_probes *probes = state;
    if (!pc_is_probe_spec(spec->name))
        return PCOLLECT_NOT_MINE;
    const char *breakpoint = pc_after(spec->name, "mem:");
    if (!breakpoint)
        return claim_probe(probes, spec, sink);
    char *text = strdup(breakpoint);
    int result =
        text ? pc_refuse_terms(probes->host, spec) ?: pc_breakpoint_claim(probes->host, text, sink)
             : -ENOMEM;
    free(text);
    return result;
}

/* The core may keep these two when the version has gone. */
/* A system call's arguments lie behind a pointer, and a probe in a module may move. */
static bool has_fields_in_registers(const struct pc_probe *probe)
{
    const struct pc_probe_sites *sites = &probe->newest->sites;
    const char *first = sites->types[0] ? sites->list.items[0].fetches[0] : NULL;
    return probe->spec.kind == PC_KPROBE && !*probe->module && (!first || *first == '%');
}

static int describe_tracepoint(struct pc_probe *probe, struct pcollect_event *event)
{
    const char *name = probe->newest->name;
    char path[128];
    struct pc_buffer format = {0};
    snprintf(path, sizeof(path), PC_TRACE_EVENTS "/" PC_PROBE_SYSTEM "/%s/format", name);
    int result = pc_read_whole(probe->probes->host, path, &format, LARGEST_FORMAT);
    if (result == 0) {
        event->flags |= has_fields_in_registers(probe) ? PCOLLECT_EVENT_FIELDS_IN_REGISTERS : 0;
        event->format = pc_arena_strdup(&probe->arena, format.data);
        event->tracepoint = pc_arena_printf(&probe->arena, PC_PROBE_SYSTEM ":%s", name);
        event->attr =
            pc_arena_copy(&probe->arena, &probe->newest->forms[0].attr, sizeof(*event->attr));
    }
    pc_buffer_free(&format);
    if (result < 0)
        return pc_fail_tracefs(probe->probes->host, result);
    return event->format && event->tracepoint && event->attr ? 0 : -ENOMEM;
}

static int set_up(void *state, struct pcollect_event *event, bool inherited)
{
    struct pc_probe *probe = pc_probe_of(event);
    struct pc_probe_version *version = probe->newest;
    int fd = version->pinned < 0 ? -1 : pc_probe_file_read(version->pinned);
    (void)state;
    probe->inherited = inherited;
    version->planned = true;
    int result = version->pinned >= 0 && fd < 0
                     ? pc_probe_fail_to_read(probe->probes->host, fd, probe->file.path)
                     : pc_version_arm(probe, version, fd);
    pc_close(&fd);
    if (result == 0 && probe->dynamic)
        result = describe_tracepoint(probe, event);
    if (result < 0)
        free_probe(probe);
    return result;
}

static void tear_down(void *state, const struct pcollect_event *event)
{
    (void)state;
    free_probe(pc_probe_of(event));
}

static int follow(void *state, const struct pcollect_event *event,
                  struct pcollect_follower *follower)
{
    (void)state;
    return pc_probe_follow(pc_probe_of(event), follower);
}

static void look(void *state, const struct pcollect_event *event)
{
    (void)state;
    pc_probe_look(pc_probe_of(event));
}

static int attach(void *state, const struct pcollect_event *event, int fd)
{
    if (!event->probe)
        return 0;
    /* A command's cgroup also holds the child of pcollect that is about to become the command. */
    const struct pc_probe *probe = pc_probe_of(event);
    const char *filter = !probe->dynamic && probe->inherited ? "comm != \"" PCOLLECT_STARTING_COMM
                                                               "\""
                                                             : probe->filter;
    return pc_attach_filter(((struct pc_probes *)state)->host,
                            &(struct pcollect_event){.data = filter}, fd);
}

static int explain(void *state, const struct pcollect_event *event, int code)
{
    return event->probe ? pc_probe_explain(pc_probe_of(event), code)
                        : pc_breakpoint_explain(((struct pc_probes *)state)->host, code);
}

/* Only for a pattern that names a file: usdt:FILE, perhaps with more after a colon. */
static int list(void *state, struct pcollect_list_sink *sink)
{
    const struct pcollect_host *host = ((struct pc_probes *)state)->host;
    const char *rest = sink->pattern ? pc_after(sink->pattern, "usdt:") : NULL;
    char name[PATH_MAX];
    struct pc_probe_file file;
    if (!rest || !*rest)
        return 0;
    snprintf(name, sizeof(name), "%.*s", (int)strcspn(rest, ":"), rest);
    int fd = open_named_file(host, name, &file);
    int result = fd < 0 ? fd : pc_list_static_probes(host, name, &file, fd, sink);
    pc_close(&fd);
    pc_close(&file.root);
    return result;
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
    .set_up = set_up,
    .tear_down = tear_down,
    .follow = follow,
    .look = look,
};

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof(plugin),
    .name = "probe",
    .description = "kprobe:FUNCTION, uprobe:FILE:FUNCTION, their return forms, "
                   "usdt:FILE:PROVIDER:NAME and mem:ADDRESS",
    .source = &source,
};

PCOLLECT_PLUGIN(plugin)
