/* All that sampling adds to a run: attr bits, rings, the capture, and records for the outputs.
 * The open stage owns the events' descriptors, and tells the sampler about each. */
#ifndef CORE_SAMPLE_SAMPLER_H
#define CORE_SAMPLE_SAMPLER_H

#include "core/plan/plan.h"
#include "core/routes/router.h"

#include <sys/types.h>

/* One for each sampling group. Sampling batches are always opened CPU by CPU. */
struct pc_sampler;

/* A kernel group that has just been opened and is still disabled. */
struct pc_sampled_batch {
    const struct pc_batch *batch;
    const int *fds; /* like batch->counters; -1 for one that is unavailable */
    int cpu;
    pid_t tid;          /* 0 for the command's, -1 for a whole CPU or a cgroup */
    const char *cgroup; /* its directory, or NULL */
};

int pc_sampler_new(struct pc_sampler **sampler, struct pc_plan *plan, struct pcollect_error *error);
void pc_sampler_free(struct pc_sampler *sampler);

/* Adds what sampling needs to the attr that is about to be opened, read_format included. */
void pc_sampler_shape(struct pc_sampler *sampler, const struct pc_counter *counter, bool leader,
                      struct perf_event_attr *attr);

int pc_sampler_adopt(struct pc_sampler *sampler, const struct pc_sampled_batch *opened,
                     struct pcollect_error *error);
/* Before the descriptors are closed: a cgroup or CPU has gone, or the group ends. */
void pc_sampler_release(struct pc_sampler *sampler, const struct pc_sampled_batch *opened);

/* After CPUs have come online, with the topology up to date. */
void pc_sampler_track_cpus(struct pc_sampler *sampler);

size_t pc_sampler_locked_bytes(const struct pc_sampler *sampler);
/* The sampler's own, for a target of that many threads. */
size_t pc_sampler_descriptors(const struct pc_sampler *sampler, size_t tasks);

/* The samplers of an engine share one capture. */
struct pc_sampling;

/* Describes the capture and what already runs. The outputs are given both by the first drain, so
 * commit them before that. *sampling is NULL at first; each reload calls this
 * again with the samplers and outputs that are current, after pc_sampling_drain. */
int pc_sampling_start(struct pc_sampling **sampling, struct pc_registry *registry,
                      struct pc_sampler *const *samplers, size_t count, struct pc_outputs *outputs,
                      struct pcollect_error *error);

/* Delivers what is in the rings; called on every dispatch. With `final`, events that are ending
 * have been disabled, and their last losses are accounted for too. Accepts NULL. */
void pc_sampling_drain(struct pc_sampling *sampling, bool final);
void pc_sampling_free(struct pc_sampling *sampling);

#endif
