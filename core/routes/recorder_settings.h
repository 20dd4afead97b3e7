/* The keys of an output that make it a flight recorder. */
#ifndef CORE_ROUTES_RECORDER_SETTINGS_H
#define CORE_ROUTES_RECORDER_SETTINGS_H

#include "core/routes/output.h"

struct pc_recorder_settings {
    struct pcollect_output format; /* of its dumps */
    const char *path;              /* absolute, as the host may change its directory */
    const char *origin;            /* of `keep_last` */
    uint64_t keep_ns, after_ns, most_bytes;
    const char *trigger, *trigger_origin; /* or NULL */
    uint64_t keep;                        /* how many of the trigger's dumps */
    bool keep_counts_all;                 /* and of the others too */
    bool names;
};

/* Sets output->recorder if the output has `keep_last`. Messages start with the key's origin. */
int pc_recorder_settings_read(struct pc_output *output, struct pcollect_error *error);

/* For a counting group that the output holds or watches, and that names none. */
uint64_t pc_recorder_default_interval(const struct pc_recorder_settings *settings);
/* Does the trigger seem to use the group? Its quantities are not known until it is planned. */
bool pc_recorder_mentions(const struct pc_recorder_settings *settings,
                          const struct pc_group_settings *group);

/* The keys for the output that writes a dump to `path`. They are in the arena. */
int pc_recorder_dump_options(const struct pc_output *output, const char *path,
                             struct pc_arena *arena, struct pc_options *options);

#endif
