/* The profiles that are under way, for clients and for files: when each ends, and where it goes.
 * An output hands them to the one that replaces it, so they go on through a reload. */
#ifndef PLUGINS_OUTPUTS_PPROF_SCHEDULE_H
#define PLUGINS_OUTPUTS_PPROF_SCHEDULE_H

#include "lib/recording/profiler.h"
#include "plugins/outputs/http/http.h"

/* A zeroed one is empty, and has no profiler yet. */
struct pc_schedule {
    /* Those of the output in charge. Set them before any call. */
    const struct pcollect_host *host;
    struct pcollect_stream *stream; /* or NULL */
    uint64_t file_age_ns;           /* 0: one file, at the end */

    const struct pcollect_profiler *profiler;
    struct pc_profiling *profiling; /* or NULL */
    struct pc_planned_profile *profiles;
    uint64_t last_id, hurry_until_ns;
    bool lacked_memory; /* and its profiler may not have recovered */
    int failure;        /* of a file */
};

/* Starts the first file, unless one is under way. 0 or -ENOMEM. */
int pc_schedule_start_files(struct pc_schedule *schedule);
/* From a service's `handle`: answers the request with the profile of the next `length_ns`. */
void pc_schedule_pull(struct pc_schedule *schedule, struct pc_http_request *request,
                      uint64_t length_ns);

/* Ends and delivers what is due. The rings must be drained between two calls. Returns when it
 * should be called again. */
uint64_t pc_schedule_advance(struct pc_schedule *schedule);
/* A container may be about to start. Returns when pc_schedule_advance should be called. */
uint64_t pc_schedule_hurry(struct pc_schedule *schedule);
/* Ends the file now, and the pulls too unless `only_files`, and waits for them. */
void pc_schedule_finish(struct pc_schedule *schedule, bool only_files);

#endif
