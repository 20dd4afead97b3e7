/* Samples in the form of Prometheus's remote-write protocol, version 1.0. */
#ifndef PLUGINS_OUTPUTS_REMOTE_WRITE_PROTOCOL_H
#define PLUGINS_OUTPUTS_REMOTE_WRITE_PROTOCOL_H

#include "plugins/outputs/push/queue.h"
#include "plugins/outputs/series/table.h"

extern const struct pc_push_protocol pc_remote_write_protocol;

size_t pc_remote_write_encode_key(struct pc_buffer *key, const struct pcollect_label *labels,
                                  size_t count);
void pc_remote_write_encode_bound(struct pc_buffer *label, const char *value);

/* Queues the series' current value. */
void pc_remote_write_add(struct pc_push_queue *queue, const struct pc_family *family,
                         const struct pc_timeseries *series, uint64_t time_ms);
/* Queues the marker that tells the receiver that the series has ended. Buckets with a bound
 * that is among `kept`, which may be NULL, go on. */
void pc_remote_write_add_stale(struct pc_push_queue *queue, const struct pc_family *family,
                               const struct pc_timeseries *series, const struct pc_bounds *kept,
                               uint64_t time_ms);

#endif
