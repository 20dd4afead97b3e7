/* A perf_event_attr as text. */
#ifndef CLI_ATTR_H
#define CLI_ATTR_H

#include "lib/base/buffer.h"

struct perf_event_attr;

/* Appends the type, the config and what else is not zero: a JSON object, or "name=value ...". */
void pc_append_attr(struct pc_buffer *text, const struct perf_event_attr *attr, bool json);

#endif
