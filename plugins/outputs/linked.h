/* The built-in formats. They use nothing that an output plugin could not. */
#ifndef PLUGINS_OUTPUTS_LINKED_H
#define PLUGINS_OUTPUTS_LINKED_H

#include <pcollect/plugin.h>

extern const struct pcollect_output pc_table_output, pc_csv_output, pc_jsonl_output;

#endif
