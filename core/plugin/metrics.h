/* Asks the plugins for their metrics. */
#ifndef CORE_PLUGIN_METRICS_H
#define CORE_PLUGIN_METRICS_H

#include "core/plugin/registry.h"

typedef int pc_formula_visitor(void *context, const struct pc_plugin *plugin,
                               const struct pc_formula *first, struct pcollect_error *error);

/* Visits the metrics that NAME or PLUGIN:NAME stands for, in the first plugin that has a metric or
 * set of that name. The same case counts before another. -ENOENT if there is none. */
int pc_find_metrics(struct pc_registry *registry, const char *name, pc_formula_visitor *visit,
                    void *context, struct pcollect_error *error);

/* Visits every metric of every plugin, until a visit returns other than 0. */
int pc_visit_metrics(struct pc_registry *registry, pc_formula_visitor *visit, void *context,
                     struct pcollect_error *error);

#endif
