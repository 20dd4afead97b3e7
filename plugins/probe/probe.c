/* kprobes and uprobes through their PMUs, which leave nothing behind in tracefs, and breakpoints.
 */
#include "lib/base/number.h"
#include "plugins/probe/breakpoint.h"
#include "plugins/probe/find_file.h"
#include "plugins/probe/uprobe_sites.h"
#include "plugins/shared/functions.h"
#include "plugins/shared/pmu.h"

#include <fcntl.h>
#include <stdlib.h>

enum { RETURN_PROBE = 1, KERNEL_ENOTSUPP = 524 };

/* For each copy that a child inherits, the kernel reads the probe's name again, from the memory of
 * whichever program forks. That fork then fails. */
#define PROBE_FLAGS (PCOLLECT_EVENT_SOFTWARE | PCOLLECT_EVENT_NO_INHERIT)

static int prepare_attr(struct pc_pmus *pmus, const char *pmu, bool on_return,
                        struct perf_event_attr *attr)
{
    *attr = (struct perf_event_attr){.size = sizeof(*attr), .config = on_return ? RETURN_PROBE : 0};
    if (pc_pmu_file(pmus, pmu, "type"))
        return pc_pmu_type(pmus, pmu, &attr->type);
    return pmus->host->fail(pmus->host, -ENODEV,
                            "this kernel has no %s PMU (that takes CONFIG_%cPROBE_EVENTS)", pmu,
                            *pmu == 'k' ? 'K' : 'U');
}

/* Reads FUNCTION, FUNCTION+OFFSET or 0xADDRESS, and cuts the text up. */
static int parse_place(const struct pcollect_host *host, char *text, bool on_return,
                       struct pc_probe_place *place)
{
    bool address = pc_after(text, "0x");
    *place = (struct pc_probe_place){.function = address ? NULL : strsep(&text, "+")};
    if ((place->function && !*place->function) || (text && pc_parse_u64(text, &place->offset) < 0))
        return host->fail(host, -EINVAL, "a probe goes on FUNCTION, FUNCTION+OFFSET or 0xADDRESS");
    if (place->function && pc_is_glob(place->function))
        return host->fail(host, -EINVAL, "a probe goes on one function, so it takes no glob");
    if (on_return && place->function && place->offset)
        return host->fail(host, -EINVAL, "a return probe takes no offset");
    return 0;
}

static int read_symbols(struct pc_functions *functions)
{
    int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    return pc_functions_read(functions, fd < 0 ? -errno : fd, PC_LIST_KALLSYMS);
}

/* Reading the kernel's symbols is slow, so only a system call's name is looked up beforehand. */
static int spell_system_call(const struct pcollect_host *host, struct pc_probe_place *place,
                             char spelling[PC_LONGEST_FUNCTION])
{
    if (!host->live || !place->function || !pc_after(place->function, "sys_"))
        return 0;
    struct pc_functions functions = {0};
    int result = read_symbols(&functions);
    if (result == 0 && pc_functions_find(&functions, place->function, spelling))
        place->function = spelling;
    pc_functions_free(&functions);
    return result == -ENOMEM ? result : 0;
}

static int claim_kprobe(struct pc_pmus *pmus, char *text, bool on_return,
                        struct pcollect_event_sink *sink)
{
    struct perf_event_attr attr;
    struct pc_probe_place place;
    char spelling[PC_LONGEST_FUNCTION];
    int result = parse_place(pmus->host, text, on_return, &place)
                     ?: prepare_attr(pmus, "kprobe", on_return, &attr)
                     ?: spell_system_call(pmus->host, &place, spelling);
    if (result < 0)
        return result;
    attr.probe_offset = place.offset; /* the address, if there is no name */
    struct pcollect_event event = {.pmu = "kprobe",
                                   .attr = &attr,
                                   .flags = PROBE_FLAGS | PCOLLECT_EVENT_KERNEL_ONLY,
                                   .config1_text = place.function};
    return pc_claim(sink, &event);
}

static int find_sites(const struct pcollect_host *host, const char *file,
                      struct pc_probe_place place, char path[PATH_MAX],
                      struct pc_probe_sites *sites)
{
#if WITH_UPROBES
    return pc_probe_find_file(host, file, path) ?: pc_probe_find_sites(host, path, place, sites);
#else
    (void)file, (void)place, (void)path, (void)sites;
    return host->fail(host, -ENODEV, "uprobes need libelf, which this build of pcollect lacks");
#endif
}

static int claim_uprobe(struct pc_pmus *pmus, char *text, bool on_return,
                        struct pcollect_event_sink *sink)
{
    const struct pcollect_host *host = pmus->host;
    char *colon = strrchr(text, ':'), path[PATH_MAX];
    if (!colon || colon == text)
        return host->fail(host, -EINVAL,
                          "a uprobe needs a file and a function, as in uprobe:libc:malloc");
    *colon = '\0';
    struct perf_event_attr attr;
    struct pc_probe_place place;
    struct pc_probe_sites sites = {0};
    int result = parse_place(host, colon + 1, on_return, &place)
                     ?: prepare_attr(pmus, "uprobe", on_return, &attr)
                     ?: find_sites(host, text, place, path, &sites);
    struct pcollect_event event = {
        .pmu = "uprobe", .attr = &attr, .flags = PROBE_FLAGS, .config1_text = path};
    for (size_t i = 0; result >= 0 && i < sites.count; i++) {
        attr.probe_offset = sites.offsets[i];
        result = pc_claim(sink, &event);
    }
    return result;
}

static int resolve(void *state, const struct pcollect_spec *spec, struct pcollect_event_sink *sink)
{
    struct pc_pmus *pmus = state;
    if (!pc_is_probe_spec(spec->name))
        return PCOLLECT_NOT_MINE;
    char *text = pc_arena_strdup(&pmus->arena, spec->name);
    if (!text)
        return -ENOMEM;
    const char *kind = strsep(&text, ":");
    bool on_return = strstr(kind, "ret");
    int result = pc_refuse_terms(pmus->host, spec);
    if (result == 0)
        result = *kind == 'm'   ? pc_breakpoint_claim(pmus->host, text, sink)
                 : *kind == 'k' ? claim_kprobe(pmus, text, on_return, sink)
                                : claim_uprobe(pmus, text, on_return, sink);
    return pc_pmus_result(pmus, result);
}

static int fail_unknown_function(const struct pcollect_host *host, const char *name)
{
    struct pc_functions functions = {0};
    struct pc_suggestion suggestion = {.typed = name};
    if (read_symbols(&functions) == 0)
        pc_functions_suggest(&functions, &suggestion);
    pc_functions_free(&functions);
    return host->fail(host, -ENODEV, "the kernel has no function '%s' (it may be inlined)%s", name,
                      pc_suggestion_hint(&suggestion));
}

static int explain(void *state, const struct pcollect_event *event, int code)
{
    const struct pcollect_host *host = ((struct pc_pmus *)state)->host;
    if (event->attr->type == PERF_TYPE_BREAKPOINT)
        return pc_breakpoint_explain(host, code);
    bool kprobe = event->flags & PCOLLECT_EVENT_KERNEL_ONLY;
    if (code == -EACCES)
        return host->fail(host, code,
                          "probes need root or %s, whatever kernel.perf_event_paranoid says",
                          kprobe ? "CAP_PERFMON" : "CAP_SYS_ADMIN");
    if (kprobe && event->config1_text && code == -ENOENT)
        return fail_unknown_function(host, event->config1_text);
    if (kprobe && code == -EADDRNOTAVAIL)
        return host->fail(host, -ENODEV,
                          "several kernel functions have this name: give the address of one, from "
                          "/proc/kallsyms");
    if (code == -EINVAL || code == -EILSEQ || code == -KERNEL_ENOTSUPP)
        return host->fail(host, -ENODEV,
                          "the kernel allows no probe there: it is not the start of an "
                          "instruction, or that code is barred from probing");
    return 0;
}

static const struct pcollect_source source = {
    .size = sizeof(source),
    .create = pc_pmus_create,
    .destroy = pc_pmus_destroy,
    .resolve = resolve,
    .explain = explain,
};

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof(plugin),
    .name = "probe",
    .description = "kprobe:FUNCTION, uprobe:FILE:FUNCTION, their return forms, and mem:ADDRESS",
    .source = &source,
};

PCOLLECT_PLUGIN(plugin)
