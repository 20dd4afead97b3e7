/* Stands in for the files that read ELF, in a build without libelf. */
#include "plugins/probe/uprobe_sites.h"

static int refuse(const struct pcollect_host *host)
{
    return host->fail(host, -ENODEV, "uprobes need libelf, which this build of pcollect lacks");
}

int pc_find_file_sites(const struct pcollect_host *host, const struct pc_probe_spec *spec,
                       const struct pc_probe_file *file, int fd, struct pc_probe_sites *sites)
{
    (void)spec, (void)file, (void)fd, (void)sites;
    return refuse(host);
}

int pc_list_static_probes(const struct pcollect_host *host, const char *name,
                          const struct pc_probe_file *file, int fd, struct pcollect_list_sink *sink)
{
    (void)name, (void)file, (void)fd, (void)sink;
    return refuse(host);
}
