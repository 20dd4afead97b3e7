/* The rules of OTLP/HTTP, for a struct pc_push_protocol. */
#ifndef PLUGINS_OUTPUTS_OTLP_TRANSPORT_H
#define PLUGINS_OUTPUTS_OTLP_TRANSPORT_H

#include "plugins/outputs/push/protocol.h"

void pc_otlp_make_body(struct pc_buffer *body, const struct pc_buffer *batch);
bool pc_otlp_is_retried(long status);
void pc_otlp_read_answer(struct pc_push_answer *answer);

#endif
