/* The consumer that samples: it has its events write into rings, and hands their records on. */
#ifndef CORE_SAMPLE_SAMPLER_H
#define CORE_SAMPLE_SAMPLER_H

#include "core/open/consumer.h"

extern const struct pc_consumer_kind pc_sampler_kind;

/* The one capture that the samplers of an engine share, and the timing of their drains. */
struct pc_live_capture;

/* Describes the capture and what already runs. Of `consumers`, it takes the samplers. The sink is
 * given both by the first drain. *live is NULL at first; each reload calls this again, after
 * pc_live_capture_drain. */
int pc_live_capture_start(struct pc_live_capture **live, const struct pc_registry *registry,
                          struct pc_consumer *const *consumers, size_t count,
                          const struct pc_sink *sink, struct pcollect_error *error);

/* Delivers what is in the rings; called on every dispatch. With `final`, events that are ending
 * have been disabled, and their last losses are accounted for too. All of these accept NULL. */
void pc_live_capture_drain(struct pc_live_capture *live, bool final);
/* See pcollect_engine_sample_notices. */
void pc_live_capture_notices(const struct pc_live_capture *live,
                             void (*visit)(void *context, const char *text), void *context);
void pc_live_capture_free(struct pc_live_capture *live);

#endif
