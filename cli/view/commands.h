/* The subcommands that pcollect hands to this program. Each returns its exit status. */
#ifndef CLI_VIEW_COMMANDS_H
#define CLI_VIEW_COMMANDS_H

#include "cli/arguments.h"

extern const struct pc_subcommand pc_report_subcommand, pc_diff_subcommand, pc_top_subcommand;

int pc_run_report(const struct pc_arguments *arguments);
int pc_run_diff(const struct pc_arguments *arguments);
int pc_run_top(struct pc_arguments *arguments);

#endif
