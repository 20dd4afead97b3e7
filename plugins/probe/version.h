/* Putting a probe on its code as that is now. Failures have their reason in host->fail. */
#ifndef PLUGINS_PROBE_VERSION_H
#define PLUGINS_PROBE_VERSION_H

#include "plugins/probe/probe.h"

/* Finds the sites, with no side effect. `fd` is the file, open for reading, or -1 for the kernel.
 * Free *made even after a failure. */
int pc_version_find(struct pc_probe *probe, int fd, struct pc_probe_version **made);

/* The event as the core is given it. `site` matters only for a PMU. */
void pc_version_describe(const struct pc_probe *probe, const struct pc_probe_version *version,
                         size_t site, struct pc_probe_form *form);

/* Gives it its forms, ready to be opened. */
int pc_version_arm(struct pc_probe *probe, struct pc_probe_version *version, int fd);

/* Once the core has closed its forms. It may be NULL. */
void pc_version_free(struct pc_probe *probe, struct pc_probe_version *version);

/* Says why the kernel refused a probe with `code`, or returns 0. */
int pc_probe_explain(const struct pc_probe *probe, int code);

#endif
