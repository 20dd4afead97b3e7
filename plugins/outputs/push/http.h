/* One POST at a time, with libcurl, which never blocks. */
#ifndef PLUGINS_OUTPUTS_PUSH_HTTP_H
#define PLUGINS_OUTPUTS_PUSH_HTTP_H

#include "plugins/outputs/push/protocol.h"

#include <pcollect/pcollect.h>

struct pc_push_reply {
    long status;             /* 0: there was no answer */
    uint64_t retry_after_ns; /* or 0 */
    const char *text;        /* what went wrong, safe to log */
    uint64_t rejected;       /* in spite of a 2xx status; it may be more than were sent */
    bool warns;              /* the status is 2xx, and yet the receiver has something to say */
    bool final;              /* whatever the status, the request is not to be sent again */
};

typedef void pc_push_reply_fn(void *context, const struct pc_push_reply *reply);

struct pc_push_http;

/* Close it even after a failure. That abandons a request without a reply. */
int pc_push_http_open(struct pc_push_http **opened, const struct pcollect_host *host,
                      const struct pc_push_protocol *protocol, pc_push_reply_fn *on_reply,
                      void *context);
void pc_push_http_close(struct pc_push_http *http);

/* Unless this fails, one reply follows. The body must last until then. */
int pc_push_http_post(struct pc_push_http *http, const void *body, size_t size,
                      struct pcollect_error *error);

/* Makes progress without the engine's loop, waiting up to `timeout_ns` for some. */
void pc_push_http_wait(struct pc_push_http *http, uint64_t timeout_ns);

#endif
