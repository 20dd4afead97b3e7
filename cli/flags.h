/* The flags that subcommands share, and the config that they stand for. */
#ifndef CLI_FLAGS_H
#define CLI_FLAGS_H

#include "cli/arguments.h"

extern const struct pc_flag pc_shared_flags[];

/* Loads -c and applies the shared flags. Without -e, a subcommand that samples gets cycles or
 * cpu-clock, and `stat` gets its usual events. The caller frees *config, even after a failure. */
int pc_config_from_arguments(struct pcollect_config **config, const struct pc_arguments *arguments,
                             struct pcollect_error *error);

#endif
