/* A scope as labels. Two scopes never get the same ones. */
#ifndef PLUGINS_OUTPUTS_SERIES_LABELS_H
#define PLUGINS_OUTPUTS_SERIES_LABELS_H

#include "plugins/outputs/series/table.h"

/* It names the keys whose text a label could not hold as it is. */
#define PC_LABEL_ESCAPED "pcollect_escaped"

/* Gives them to the table's next series. `per` is the group's. */
void pc_timeseries_label_scope(struct pc_timeseries_table *table,
                               const struct pcollect_scope *scope, unsigned per);

#endif
