/* Samples in the form of Prometheus's remote-write protocol, version 1.0. */
#ifndef PLUGINS_OUTPUTS_REMOTE_WRITE_PROTOCOL_H
#define PLUGINS_OUTPUTS_REMOTE_WRITE_PROTOCOL_H

#include "plugins/outputs/push/feed.h"

extern const struct pc_push_format pc_remote_write_format;

#endif
