/* One run from start to exit status: the engine, the command, signals, reloads and systemd. */
#ifndef CLI_RUN_H
#define CLI_RUN_H

#include "cli/arguments.h"

/* For a program that shows the run itself. Each function may be NULL, and gets options->context. */
struct pc_run_hooks {
    /* After the flags have filled the config, also in a reload. */
    int (*configure)(void *context, struct pcollect_config *config, struct pcollect_error *error);
    /* Once counting and the command have started: the place for pcollect_engine_watch. */
    int (*started)(void *context, struct pcollect_engine *engine, struct pcollect_error *error);
    /* After each dispatch. True ends the run as --duration would. */
    bool (*finished)(void *context);
    /* If `started` was called: after the last readings, and before any error is reported. */
    void (*stopped)(void *context);
};

/* Start `options` from pc_engine_options. `hooks` may be NULL. With --print-config it only prints.
 * Reports every failure itself, and returns the exit status. */
int pc_run(const struct pc_arguments *arguments, const struct pcollect_options *options,
           const struct pc_run_hooks *hooks);

/* Prints the INI to standard output, and returns the exit status. */
int pc_print_config(const struct pcollect_config *config);

#endif
