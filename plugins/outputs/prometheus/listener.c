#include "plugins/outputs/prometheus/listener.h"

#include "lib/base/error.h"
#include "lib/base/number.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* What the kernel keeps for a client that does not read. It does not limit one that does. */
enum { MOST_UNSENT_BYTES = 256 * 1024 };

struct endpoint {
    char host[NI_MAXHOST], port[NI_MAXSERV];
};

static int parse(const struct pcollect_host *host, struct endpoint *endpoint)
{
    const char *text = host->option(host, "listen"), *name = text, *colon = strrchr(text, ':');
    size_t length = colon ? (size_t)(colon - text) : 0;
    bool bracketed = length > 2 && text[0] == '[' && text[length - 1] == ']';
    if (bracketed) {
        name++;
        length -= 2;
    }
    uint64_t port;
    if (pc_parse_u64(colon ? colon + 1 : text, &port) < 0 || port == 0 || port > UINT16_MAX ||
        length >= sizeof(endpoint->host) || strcspn(name, bracketed ? "[/ " : "[]:/ *") < length)
        return host->fail(host, -EINVAL,
                          "listen = '%s' is not PORT, HOST:PORT or [IPV6]:PORT with a port from 1 "
                          "to 65535; 0.0.0.0 is the host for every IPv4 address",
                          text);
    if (length == 0)
        length = strlen(name = "127.0.0.1");
    snprintf(endpoint->host, sizeof(endpoint->host), "%.*s", (int)length, name);
    snprintf(endpoint->port, sizeof(endpoint->port), "%u", (unsigned)port);
    return 0;
}

int pc_listener_check(const struct pcollect_host *host)
{
    struct endpoint endpoint;
    return parse(host, &endpoint);
}

static int set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof(value));
}

static bool is_bound_to(int fd, const struct addrinfo *address)
{
    struct sockaddr_storage bound;
    socklen_t length = sizeof(bound);
    return getsockname(fd, (struct sockaddr *)&bound, &length) == 0 &&
           length == address->ai_addrlen && memcmp(&bound, address->ai_addr, length) == 0;
}

/* The two sockets share the port only for this moment. With SO_REUSEPORT left on, a second agent
 * could start and take half of the scrapes. */
static int listen_beside(int fd, const struct addrinfo *address, int previous)
{
    if (previous >= 0) {
        set_option(previous, SOL_SOCKET, SO_REUSEPORT, 1);
        set_option(fd, SOL_SOCKET, SO_REUSEPORT, 1);
    }
    bool failed = bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0;
    int result = failed ? -errno : 0;
    if (previous >= 0) {
        set_option(previous, SOL_SOCKET, SO_REUSEPORT, 0);
        set_option(fd, SOL_SOCKET, SO_REUSEPORT, 0);
    }
    return result;
}

static int listen_on(const struct addrinfo *address, int previous)
{
    bool same = previous >= 0 && is_bound_to(previous, address);
    int fd = same ? fcntl(previous, F_DUPFD_CLOEXEC, 0)
                  : socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || same)
        return fd < 0 ? -errno : fd;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, MOST_UNSENT_BYTES);
    if (address->ai_family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    int result = listen_beside(fd, address, previous);
    if (result < 0)
        close(fd);
    return result < 0 ? result : fd;
}

int pc_listener_open(const struct pcollect_host *host, int previous)
{
    struct endpoint endpoint;
    int result = parse(host, &endpoint);
    if (result < 0)
        return result;
    const char *text = host->option(host, "listen");
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    result = getaddrinfo(endpoint.host, endpoint.port, &hints, &found);
    if (result != 0)
        return host->fail(host, -EADDRNOTAVAIL, "cannot listen on %s: %s", text,
                          gai_strerror(result));
    /* Of a name's addresses, the IPv4 one is the one that every client can reach. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    int fd = listen_on(chosen, previous);
    freeaddrinfo(found);
    if (fd >= 0)
        return fd;
    struct pcollect_error error;
    result = pc_fail_system(&error, fd, "cannot listen on %s", text);
    return host->fail(host, result, "%s", error.message);
}
