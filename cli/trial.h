/* `check --plugin PATH`: tries a plugin against the rules of the ABI. */
#ifndef CLI_TRIAL_H
#define CLI_TRIAL_H

#include "cli/arguments.h"

/* Visits each test that passed with its result, and fails with the first rule that was broken. The
 * plugin runs in another process, so a crash or a hang is such a failure too. */
int pc_try_plugins(const struct pc_arguments *arguments,
                   void (*visit)(void *context, const char *name, const char *value), void *context,
                   struct pcollect_error *error);

#endif
