/* Empties a queue from the engine's loop, one request at a time, so that they arrive in order. */
#ifndef PLUGINS_OUTPUTS_PUSH_SENDER_H
#define PLUGINS_OUTPUTS_PUSH_SENDER_H

#include "plugins/outputs/push/queue.h"

#include <pcollect/plugin.h>

struct pc_push_sender;

/* Close it even after a failure. It leaves the queue alone until it is woken. */
int pc_push_sender_open(struct pc_push_sender **opened, const struct pcollect_host *host,
                        struct pc_push_queue *queue);
void pc_push_sender_close(struct pc_push_sender *sender);

/* There is more in the queue. */
void pc_push_sender_wake(struct pc_push_sender *sender);

/* Another sender has the queue now. True while this one waits for an answer: if it were closed
 * then, the other would send that request a second time. */
bool pc_push_sender_give_way(struct pc_push_sender *sender);

/* Nothing more will come, so what is left is sent at once. False when the queue is empty, or a few
 * requests in a row have failed. */
bool pc_push_sender_hurry(struct pc_push_sender *sender);
/* Blocks until then, or until the time is up. */
void pc_push_sender_drain(struct pc_push_sender *sender, uint64_t patience_ns);

#endif
