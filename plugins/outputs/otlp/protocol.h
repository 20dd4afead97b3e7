/* Samples in the form of OTLP/HTTP: cumulative metrics, as binary protobuf with gzip. */
#ifndef PLUGINS_OUTPUTS_OTLP_PROTOCOL_H
#define PLUGINS_OUTPUTS_OTLP_PROTOCOL_H

#include "plugins/outputs/push/feed.h"

extern const struct pc_push_format pc_otlp_format;

#endif
