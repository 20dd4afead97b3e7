/* A probe's fields, as a tracepoint's format file describes them. */
#ifndef PLUGINS_PROBE_FIELDS_H
#define PLUGINS_PROBE_FIELDS_H

#include "plugins/probe/sites.h"

const char *pc_field_name(size_t field);
size_t pc_field_named(const char *name); /* or PC_PROBE_FIELDS */

/* Gives the fields the types that the spec asks for. Fails if it names one that is not there. */
int pc_fields_retype(const struct pcollect_host *host, const struct pc_probe_spec *spec,
                     struct pc_probe_sites *sites);

/* Appends the format that the kernel will give the probe, but for its name and id. */
void pc_fields_format(const struct pc_probe_spec *spec, const struct pc_probe_sites *sites,
                      struct pc_buffer *format);

/* Checks the user's filter against that format, and appends it as the kernel must be given it. */
int pc_fields_filter(const struct pcollect_host *host, const struct pc_probe_spec *spec,
                     const struct pc_probe_sites *sites, const char *format, const char *filter,
                     struct pc_buffer *text);

#endif
