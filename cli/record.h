/* The line with which `record` ends. */
#ifndef CLI_RECORD_H
#define CLI_RECORD_H

#include "cli/arguments.h"

/* As pc_run. It uses options->context. */
int pc_record(const struct pc_arguments *arguments, struct pcollect_options *options);

#endif
