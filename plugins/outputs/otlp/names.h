/* What OpenTelemetry's conventions make of the names and units of series. */
#ifndef PLUGINS_OUTPUTS_OTLP_NAMES_H
#define PLUGINS_OUTPUTS_OTLP_NAMES_H

#include "plugins/outputs/series/table.h"

void pc_otlp_append_name(struct pc_buffer *name, const struct pc_family *family);

/* In UCUM's spelling. A plain count has none. */
void pc_otlp_append_unit(struct pc_buffer *unit, const struct pc_family *family);

/* The attribute for one of a cgroup's labels. */
const char *pc_otlp_cgroup_attribute(const char *label);

#endif
