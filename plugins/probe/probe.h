/* One spec's probe, from its resolution until it is torn down, and the plugin's state. */
#ifndef PLUGINS_PROBE_PROBE_H
#define PLUGINS_PROBE_PROBE_H

#include "plugins/probe/dynamic_events.h"
#include "plugins/probe/file_watch.h"
#include "plugins/probe/returns.h"
#include "plugins/shared/functions.h"

struct pc_probes {
    const struct pcollect_host *host;
    struct pc_probe *all;
    struct pc_dynamic_events dynamic_events;
    struct pc_file_watch *watches;
    struct pc_functions functions; /* the kernel's, kept while specs are being resolved */
};

/* What the core opens: one dynamic event with all sites, or else one event of a PMU for each. */
struct pc_probe_form {
    struct pcollect_event event;
    struct perf_event_attr attr;
    int hold; /* see pc_version_arm; or -1 */
};

/* The probe on one state of its code: one file, or one load of a module. */
struct pc_probe_version {
    struct pc_probe_version *older;
    struct pc_probe_sites sites;
    int pinned; /* the file, or -1 */
    char path[PC_FD_PATH_SIZE];
    char name[PC_DYNAMIC_NAME_SIZE]; /* of its dynamic event, or "" */
    bool planned;                    /* its first form is the event as it was set up */
    struct pc_probe_form *forms;
    size_t form_count;
    uint64_t misses; /* that have been told of */
    struct pc_return_balance balance;
};

struct pc_probe {
    struct pc_file_listener listener; /* first, so that it leads back here */
    struct pc_probes *probes;
    struct pc_probe *next;
    struct pc_probe *self; /* an event's data is a copy of this */
    struct pc_arena arena;
    struct pc_probe_spec spec;
    struct pc_probe_file file;
    const char *types[PC_PROBE_FIELDS]; /* of the fields, in every version */
    const char *filter;                 /* for the kernel, or NULL */
    bool dynamic, inherited;
    uint32_t pmu_type;               /* unless it is dynamic */
    struct pc_probe_version *newest; /* or NULL */
    struct pcollect_follower *follower;
    struct pc_nesting_log nesting;
    bool reads_nesting;
    char module[64];       /* that holds its code, or "" */
    uint64_t module_load;  /* tells one load of that from the next; 0 while it is not loaded */
    char unfollowed[1024]; /* why the newest code has no probe, or "" */
    const char *forgotten; /* why some older code has none, or NULL */
};

static inline struct pc_probe *pc_probe_of(const struct pcollect_event *event)
{
    return *(struct pc_probe *const *)event->data;
}

#endif
