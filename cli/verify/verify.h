/* `check --verify`: whether this machine's counters give known answers. */
#ifndef CLI_VERIFY_VERIFY_H
#define CLI_VERIFY_VERIFY_H

#include "cli/arguments.h"

/* Returns the exit status. */
int pc_verify(const struct pc_arguments *arguments);

#endif
