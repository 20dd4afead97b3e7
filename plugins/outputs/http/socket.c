#include "plugins/outputs/http/socket.h"

#include "lib/base/error.h"
#include "lib/base/number.h"

#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* What the kernel keeps for a client that does not read. It does not limit one that does. */
enum { MOST_UNSENT_BYTES = 256 * 1024 };

int pc_http_endpoint_parse(struct pc_http_endpoint *endpoint, const char *text,
                           struct pcollect_error *error)
{
    const char *name = text, *colon = strrchr(text, ':');
    size_t length = colon ? (size_t)(colon - text) : 0;
    bool bracketed = length > 2 && text[0] == '[' && text[length - 1] == ']';
    if (bracketed) {
        name++;
        length -= 2;
    }
    uint64_t port;
    *endpoint = (struct pc_http_endpoint){.text = text};
    if (pc_parse_u64(colon ? colon + 1 : text, &port) < 0 || port == 0 || port > UINT16_MAX ||
        length >= sizeof(endpoint->host) || strcspn(name, bracketed ? "[/ " : "[]:/ *") < length)
        return pc_fail(error, -EINVAL,
                       "listen = '%s' is not PORT, HOST:PORT or [IPV6]:PORT with a port from 1 "
                       "to 65535; 0.0.0.0 is the host for every IPv4 address",
                       text);
    if (length == 0)
        length = strlen(name = "127.0.0.1");
    snprintf(endpoint->host, sizeof(endpoint->host), "%.*s", (int)length, name);
    endpoint->port = (uint16_t)port;
    return 0;
}

int pc_http_endpoint_resolve(const struct pc_http_endpoint *endpoint,
                             union pc_http_address *address, struct pcollect_error *error)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    char port[sizeof("65535")];
    snprintf(port, sizeof(port), "%u", endpoint->port);
    memset(address, 0, sizeof(*address));
    int result = getaddrinfo(endpoint->host, port, &hints, &found);
    if (result != 0)
        return pc_fail(error, -EADDRNOTAVAIL, "cannot listen on %s: %s", endpoint->text,
                       gai_strerror(result));
    /* Of a name's addresses, the IPv4 one is the one that every client can reach. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    memcpy(address, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return 0;
}

static bool is_v4(const union pc_http_address *address)
{
    return address->any.sa_family == AF_INET;
}

static socklen_t size_of(const union pc_http_address *address)
{
    return is_v4(address) ? sizeof(address->v4) : sizeof(address->v6);
}

static in_port_t port_of(const union pc_http_address *address)
{
    return is_v4(address) ? address->v4.sin_port : address->v6.sin6_port;
}

bool pc_http_address_equal(const union pc_http_address *a, const union pc_http_address *b)
{
    return memcmp(a, b, size_of(a)) == 0;
}

/* [::] takes IPv4 too. */
static bool covers(const union pc_http_address *wide, const union pc_http_address *other)
{
    return is_v4(wide) ? is_v4(other) && wide->v4.sin_addr.s_addr == htonl(INADDR_ANY)
                       : IN6_IS_ADDR_UNSPECIFIED(&wide->v6.sin6_addr);
}

bool pc_http_address_overlap(const union pc_http_address *a, const union pc_http_address *b)
{
    return port_of(a) == port_of(b) &&
           (pc_http_address_equal(a, b) || covers(a, b) || covers(b, a));
}

bool pc_http_address_is_loopback(const union pc_http_address *address)
{
    return is_v4(address) ? ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
                          : IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

static int set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof(value));
}

/* The two sockets share the port only for this moment. With SO_REUSEPORT left on, a second agent
 * could start and take half of the scrapes. */
static int listen_beside(int fd, const union pc_http_address *address, int previous)
{
    if (previous >= 0) {
        set_option(previous, SOL_SOCKET, SO_REUSEPORT, 1);
        set_option(fd, SOL_SOCKET, SO_REUSEPORT, 1);
    }
    bool failed = bind(fd, &address->any, size_of(address)) < 0 || listen(fd, SOMAXCONN) < 0;
    int result = failed ? -errno : 0;
    if (previous >= 0) {
        set_option(previous, SOL_SOCKET, SO_REUSEPORT, 0);
        set_option(fd, SOL_SOCKET, SO_REUSEPORT, 0);
    }
    return result;
}

int pc_http_listen(const union pc_http_address *address, int previous)
{
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -errno;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, MOST_UNSENT_BYTES);
    if (!is_v4(address))
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    int result = listen_beside(fd, address, previous);
    if (result < 0)
        close(fd);
    return result < 0 ? result : fd;
}
