/* One port with its routes and clients. Private to this folder. */
#ifndef PLUGINS_OUTPUTS_HTTP_SERVER_H
#define PLUGINS_OUTPUTS_HTTP_SERVER_H

#include "plugins/outputs/http/http.h"
#include "plugins/outputs/http/socket.h"
#include "plugins/outputs/http/tls.h"

#include <microhttpd.h>

enum {
    PC_HTTP_MOST_CLIENTS = 64, /* a further one replaces the one that has been idle longest */
    PC_HTTP_ACCEPTS_AT_ONCE = 8
};

struct pc_http_route {
    struct pc_http_route *next;
    struct pcollect_http_server *server;
    const struct pcollect_host *host;
    const struct pc_http_service *service;
    void *context;
    struct pcollect_timer *timer; /* the server's, while this is its first route */
    bool token_unreadable;        /* and that has been logged */
};

/* A connection, and the request that it is at. */
struct pc_http_request {
    struct pcollect_http_server *server;
    struct MHD_Connection *connection; /* NULL: a free slot */
    struct pc_http_certificate *certificate;
    uint64_t since_ns; /* its connect, last request or late answer */
    bool evicted;

    void *route_context; /* of the route that took the request */
    bool handled, deferred, suspended, owns_body;
    unsigned status;
    struct MHD_Response *response; /* until the daemon has taken it */
    pc_http_done_fn *done;         /* `gone` while it is deferred, and else `returned` */
    void *done_context;
};

struct pcollect_http_server {
    struct pcollect_http_server *next; /* of the engine */
    /* Newest first. The server reaches the engine through the host of the first. */
    struct pc_http_route *routes;
    union pc_http_address address;
    struct pc_http_tls *tls; /* or NULL */
    struct MHD_Daemon *daemon;
    int listener, daemon_fd;
    bool listening;
    /* An evicted client keeps its slot and body until the daemon has run again. */
    struct pc_http_request clients[PC_HTTP_MOST_CLIENTS + PC_HTTP_ACCEPTS_AT_ONCE];
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `client` is declared here. */
#define PC_HTTP_EACH_CLIENT(client, server)                                                        \
    for (struct pc_http_request *client = (server)->clients;                                       \
         client < (server)->clients + PC_HTTP_MOST_CLIENTS + PC_HTTP_ACCEPTS_AT_ONCE; client++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* check.c: the address of `listen`, unless the service may not be offered there. */
int pc_http_find_address(const struct pcollect_host *host, const struct pc_http_service *service,
                         union pc_http_address *address, struct pcollect_error *error);
/* Whether two outputs name the same certificate and key, or none. */
bool pc_http_same_tls(const struct pcollect_host *a, const struct pcollect_host *b);

/* token.c: gives 200, or the status that refuses a request with this Authorization header. */
unsigned pc_http_authorize(struct pc_http_route *route, const char *header);

/* request.c: the daemon's callbacks, whose context is the server. */
enum MHD_Result pc_http_on_request(void *context, struct MHD_Connection *connection,
                                   const char *url, const char *method, const char *version,
                                   const char *body, size_t *body_size, void **state);
void pc_http_on_request_end(void *context, struct MHD_Connection *connection, void **state,
                            enum MHD_RequestTerminationCode code);
void pc_http_evict(struct pc_http_request *client);
/* Answers a deferred request in its output's stead. */
void pc_http_abandon(struct pc_http_request *request);

#endif
