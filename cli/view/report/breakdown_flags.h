/* What --by, --sum, --histogram, --per and --max-series ask of a recording. */
#ifndef CLI_VIEW_REPORT_BREAKDOWN_FLAGS_H
#define CLI_VIEW_REPORT_BREAKDOWN_FLAGS_H

#include "cli/arguments.h"
#include "lib/config/settings.h"

/* The flags go through a config, so that they are checked as those of `stat` are. Its one group has
 * an item for the flags before any -e, and then one for each -e. */
struct pc_breakdown_flags {
    struct pc_settings settings;
    const struct pc_group_settings *group;
    PC_VECTOR(const char *) events; /* the value of each -e */
};

bool pc_asks_for_breakdown(const struct pc_arguments *arguments);

/* Call pc_breakdown_flags_free even after a failure. */
int pc_breakdown_flags_parse(struct pc_breakdown_flags *flags, const struct pc_arguments *arguments,
                             struct pcollect_error *error);
void pc_breakdown_flags_free(struct pc_breakdown_flags *flags);

/* The item for a recorded event: that of its -e, unless that has no flags of its own. */
const struct pc_item *pc_breakdown_flags_for(const struct pc_breakdown_flags *flags,
                                             const char *event);

#endif
