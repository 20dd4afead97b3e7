#include "plugins/probe/version.h"

#include "lib/base/file.h"
#include "plugins/probe/fields.h"
#include "plugins/probe/kprobe_sites.h"
#include "plugins/probe/uprobe_sites.h"
#include "plugins/shared/tracefs.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* In the config of the two PMUs. */
enum { RETURN_PROBE = 1, SEMAPHORE_SHIFT = 32 };
enum { KERNEL_ENOTSUPP = 524 };

int pc_version_find(struct pc_probe *probe, int fd, struct pc_probe_version **made)
{
    const struct pcollect_host *host = probe->probes->host;
    struct pc_probe_version *version = *made = calloc(1, sizeof(*version));
    if (!version)
        return -ENOMEM;
    version->pinned = -1;
    if (fd < 0)
        return pc_find_kernel_sites(host, &probe->spec, &probe->probes->functions, &version->sites);
    if ((version->pinned = open(pc_fd_path(fd, version->path), O_PATH | O_CLOEXEC)) < 0)
        return pc_fail_to_read(host, -errno, probe->file.path);
    pc_fd_path(version->pinned, version->path);
    return pc_find_file_sites(host, &probe->spec, &probe->file, fd, &version->sites);
}

void pc_version_describe(const struct pc_probe *probe, const struct pc_probe_version *version,
                         size_t site, struct pc_probe_form *form)
{
    bool in_kernel = probe->spec.kind == PC_KPROBE;
    const struct pc_probe_site *place = &version->sites.list.items[site];
    *form = (struct pc_probe_form){
        .attr = {.size = sizeof(form->attr), .type = PERF_TYPE_TRACEPOINT},
        .event = {.size = sizeof(form->event),
                  .pmu = "tracepoint",
                  .attr = &form->attr,
                  .flags = PCOLLECT_EVENT_SOFTWARE | PCOLLECT_EVENT_NEEDS_SET_UP |
                           PCOLLECT_EVENT_TAKES_FILTER | PCOLLECT_EVENT_ADDS_ONE |
                           PCOLLECT_EVENT_FIRES_ON_OUTPUT |
                           (in_kernel ? PCOLLECT_EVENT_KERNEL_ONLY : 0),
                  .probe = in_kernel ? probe->spec.function ?: "" : probe->file.path,
                  .data = &probe->self,
                  .data_size = sizeof(struct pc_probe *)},
        .hold = -1};
    if (probe->dynamic)
        return;
    /* For each copy that a child inherits, the kernel would read the probe's name again, from the
     * memory of whichever program forks. That fork would then fail. */
    form->event.flags |= PCOLLECT_EVENT_NO_INHERIT;
    form->event.pmu = in_kernel ? "kprobe" : "uprobe";
    form->event.config1_text = in_kernel ? place->symbol : version->path;
    form->attr.type = probe->pmu_type;
    form->attr.config = (version->sites.hooks_return ? RETURN_PROBE : 0) | place->semaphore
                                                                               << SEMAPHORE_SHIFT;
    form->attr.probe_offset = place->offset;
}

int pc_probe_explain(const struct pc_probe *probe, int code)
{
    const struct pcollect_host *host = probe->probes->host;
    bool in_kernel = probe->spec.kind == PC_KPROBE;
    if (code == -EACCES && !probe->dynamic)
        return host->fail(host, code,
                          "probes need root or %s, whatever kernel.perf_event_paranoid says",
                          in_kernel ? "CAP_PERFMON" : "CAP_SYS_ADMIN");
    if (in_kernel && code == -ENOENT)
        return host->fail(host, -ENODEV, "the kernel has no such function (it may be inlined)");
    if (in_kernel && code == -EADDRNOTAVAIL)
        return host->fail(host, -ENODEV,
                          "several kernel functions have this name: give the address of one, from "
                          "/proc/kallsyms");
    if (code == -EINVAL || code == -EILSEQ || code == -KERNEL_ENOTSUPP || code == -EOPNOTSUPP ||
        code == -ENOEXEC)
        return host->fail(host, -ENODEV,
                          "the kernel allows no probe there: it is not the start of an "
                          "instruction, or that code is barred from probing");
    return 0;
}

static int fail_refused(const struct pc_probe *probe, int code)
{
    const struct pcollect_host *host = probe->probes->host;
    if (code == -EPERM)
        return host->fail(host, -EACCES,
                          "the kernel allows no probes, even to root (it may be in lockdown)");
    return pc_probe_explain(probe, code)
               ?: host->fail(host, code, "cannot set the probe up: %s", strerror(-code));
}

/* The kernel bars some copies of a function from probing, and the others are still of use. */
static int define(struct pc_probe *probe, struct pc_probe_version *version)
{
    struct pc_dynamic_events *events = &probe->probes->dynamic_events;
    struct pc_probe_sites *sites = &version->sites;
    size_t defined = 0;
    int refusal = 0, result = pc_dynamic_events_name(events, version->name);
    if (result < 0)
        return result;
    for (size_t i = 0; i < sites->list.count; i++) {
        result = pc_dynamic_event_add(events, version->name, version->pinned, sites,
                                      &sites->list.items[i], probe->types);
        if (result < 0 && (result != -EINVAL || version->pinned >= 0))
            return fail_refused(probe, result);
        refusal = refusal ?: result;
        defined += result == 0;
    }
    if (!defined)
        return fail_refused(probe, refusal);
    if (refusal &&
        pc_sites_note_flaw(sites, "the kernel allows no probe on some copies of the function") < 0)
        return -ENOMEM;
    result =
        pc_tracepoint_attr(events->host, PC_PROBE_SYSTEM, version->name, &version->forms[0].attr);
    return result < 0 ? pc_fail_tracefs(events->host, result) : 0;
}

/*
 * Opens each form once, disabled, and keeps that.
 *
 * The kernel judges an instruction only when some process has it mapped, and later refuses in
 * silence. So the file is mapped here meanwhile.
 *
 * The kernel also takes a uprobe out of a process once no event is left that was made for it. But
 * parents and children swap their inherited events as they run, so a child that exits can take its
 * parent's along. An event for every process keeps the probe in all of them.
 */
static int hold(struct pc_probe *probe, struct pc_probe_version *version, int fd)
{
    struct stat status;
    bool everywhere = probe->dynamic && probe->inherited;
    void *mapped = fstat(fd, &status) < 0
                       ? MAP_FAILED
                       : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    int result = mapped == MAP_FAILED ? -errno : 0;
    for (size_t i = 0; result >= 0 && i < version->form_count; i++)
        result = version->forms[i].hold = pc_open_probe(
            &version->forms[i].event, everywhere ? -1 : 0, everywhere ? sched_getcpu() : -1, false);
    if (mapped != MAP_FAILED)
        munmap(mapped, (size_t)status.st_size);
    if (result == -EACCES && everywhere)
        return probe->probes->host->fail(
            probe->probes->host, result,
            "a uprobe follows threads and children only for root, or with CAP_PERFMON");
    /* The core knows best why an event is denied, and finds out when it opens this one. */
    return result >= 0 || result == -EACCES || result == -EPERM || result == -ENOSYS
               ? 0
               : fail_refused(probe, result);
}

int pc_version_arm(struct pc_probe *probe, struct pc_probe_version *version, int fd)
{
    size_t count = probe->dynamic ? 1 : version->sites.list.count;
    if (!(version->forms = calloc(count, sizeof(*version->forms))))
        return -ENOMEM;
    for (; version->form_count < count; version->form_count++)
        pc_version_describe(probe, version, version->form_count,
                            &version->forms[version->form_count]);
    int result = probe->dynamic ? define(probe, version) : 0;
    if (result == 0 && fd >= 0)
        result = hold(probe, version, fd);
    for (size_t i = 0; fd < 0 && !probe->dynamic && probe->spec.on_return && i < count; i++)
        pc_return_balance_add(&version->balance, &version->forms[i].event);
    return result;
}

void pc_version_free(struct pc_probe *probe, struct pc_probe_version *version)
{
    if (!version)
        return;
    for (size_t i = 0; i < version->form_count; i++)
        pc_close(&version->forms[i].hold);
    if (*version->name)
        pc_dynamic_event_remove(&probe->probes->dynamic_events, version->name);
    pc_return_balance_close(&version->balance);
    pc_close(&version->pinned);
    pc_sites_free(&version->sites);
    free(version->forms);
    free(version);
}
