/*
 * Serving HTTP from the engine's loop, in bounded memory whatever the clients do. An output
 * declares PC_HTTP_OPTIONS, calls pc_http_check from `check`, and opens a route for its path. The
 * outputs of an engine that name one address share the port, which also answers /healthz. TLS
 * belongs to the port, and a token to a route.
 */
#ifndef PLUGINS_OUTPUTS_HTTP_HTTP_H
#define PLUGINS_OUTPUTS_HTTP_HTTP_H

#include "lib/base/buffer.h"

#include <pcollect/plugin.h>

/* The options that this library reads, for an output's table. */
// clang-format off
#define PC_HTTP_OPTIONS(path)                                                                      \
    {"listen", PCOLLECT_OPTION_TEXT, NULL,                                                         \
     "serve " path " on PORT (loopback), HOST:PORT or [IPV6]:PORT", NULL},                         \
    {"timeout", PCOLLECT_OPTION_DURATION, NULL,                                                    \
     "disconnect a client that is idle this long (2min)", NULL},                                   \
    {"cert_file", PCOLLECT_OPTION_TEXT, NULL, "serve HTTPS with this certificate", NULL},          \
    {"key_file", PCOLLECT_OPTION_TEXT, NULL, "its key, if that is in a file of its own", NULL},    \
    {"bearer_token_file", PCOLLECT_OPTION_TEXT, NULL, "holds the token that clients need", NULL}
// clang-format on

struct pc_http_route;
struct pc_http_request;

/* What a format serves. It must outlast its routes. */
struct pc_http_service {
    const char *path;
    /* NULL, or what it serves, such as "profiles": beyond loopback that needs a token. */
    const char *private_data;
    /* For a GET or HEAD that has the token. Answer or defer it before returning. It counts as a
     * `ready` function, and `host` is the route's. */
    void (*handle)(void *context, const struct pcollect_host *host,
                   struct pc_http_request *request);
};

/* Call it also without `listen`: it says which keys then have no use. */
int pc_http_check(const struct pcollect_host *host, const struct pc_http_service *service);

/* Also for `reopen`: the port and its connections are taken over. A failure leaves *opened NULL. */
int pc_http_route_open(struct pc_http_route **opened, const struct pcollect_host *host,
                       const struct pc_http_service *service, void *context);
/* Its deferred requests go on if the port has another route with the same context, as after a
 * reload. Otherwise each gets a 503, and its `gone` is called. Takes NULL. Not from `handle`. */
void pc_http_route_close(struct pc_http_route *route);

/* A value from the query, decoded, or NULL. It lasts until the request is answered. */
const char *pc_http_parameter(const struct pc_http_request *request, const char *name);

typedef void pc_http_done_fn(void *context);

/* From `handle`: the answer will come later, and no timeout runs until then. If the client leaves
 * first, `gone` is called and the request is no more. Returns false if too many are waiting: the
 * request has then been answered. */
bool pc_http_defer(struct pc_http_request *request, pc_http_done_fn *gone, void *context);

/* Each of these is the last use of the request. None blocks, nor calls `handle` or `gone`. */

void pc_http_answer_text(struct pc_http_request *request, unsigned status, const char *format, ...)
    PCOLLECT_PRINTF(3, 4);
/* Takes the bytes and leaves `body` empty. One that has `failed` gives a 503. */
void pc_http_answer(struct pc_http_request *request, const char *type, struct pc_buffer *body);
/* For a body that clients share. It must last until `returned` is called, which may be after the
 * route has been closed. */
void pc_http_lend(struct pc_http_request *request, const char *type, const struct pc_buffer *body,
                  pc_http_done_fn *returned, void *context);

/* Disconnects the clients that were lent a body with this context. They return it soon after. */
void pc_http_recall(const struct pcollect_host *host, const void *context);

#endif
