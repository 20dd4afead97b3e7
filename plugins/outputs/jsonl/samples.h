/* Samples as JSON Lines, in time order. */
#ifndef PLUGINS_OUTPUTS_JSONL_SAMPLES_H
#define PLUGINS_OUTPUTS_JSONL_SAMPLES_H

#include <pcollect/plugin.h>

struct pc_jsonl_samples;

/* The first call makes *samples. The others accept NULL. */
int pc_jsonl_samples_describe(struct pc_jsonl_samples **samples, struct pcollect_stream *stream,
                              const struct pcollect_capture *capture);
int pc_jsonl_samples_add(struct pc_jsonl_samples *samples, const struct pcollect_records *records);
/* Writes what is still held back, and frees it. */
int pc_jsonl_samples_close(struct pc_jsonl_samples *samples);

#endif
