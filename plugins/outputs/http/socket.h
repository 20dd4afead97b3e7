/* The address that `listen` names, and its socket. */
#ifndef PLUGINS_OUTPUTS_HTTP_SOCKET_H
#define PLUGINS_OUTPUTS_HTTP_SOCKET_H

#include <netdb.h>
#include <netinet/in.h>
#include <pcollect/pcollect.h>

struct pc_http_endpoint {
    const char *text;
    char host[NI_MAXHOST];
    uint16_t port;
};

union pc_http_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

int pc_http_endpoint_parse(struct pc_http_endpoint *endpoint, const char *text,
                           struct pcollect_error *error);
int pc_http_endpoint_resolve(const struct pc_http_endpoint *endpoint,
                             union pc_http_address *address, struct pcollect_error *error);

bool pc_http_address_equal(const union pc_http_address *a, const union pc_http_address *b);
/* Whether a socket on one keeps another off the other. */
bool pc_http_address_overlap(const union pc_http_address *a, const union pc_http_address *b);
bool pc_http_address_is_loopback(const union pc_http_address *address);

/* Returns a listening socket. `previous` is one of this engine that a reload is about to close, or
 * -1: it is no obstacle even if it has the port. */
int pc_http_listen(const union pc_http_address *address, int previous);

#endif
