#include "plugins/outputs/http/server.h"

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>

enum { CLIENT_MEMORY = 16 * 1024, DEFAULT_TIMEOUT_S = 120, LONGEST_TIMEOUT_S = 30 * 24 * 3600 };

static void make_room_for_client(struct pcollect_http_server *server)
{
    struct pc_http_request *oldest = NULL;
    size_t count = 0;
    PC_HTTP_EACH_CLIENT (client, server) {
        if (!client->connection || client->evicted)
            continue;
        count++;
        if (!client->deferred && (!oldest || client->since_ns < oldest->since_ns))
            oldest = client;
    }
    if (count >= PC_HTTP_MOST_CLIENTS && oldest)
        pc_http_evict(oldest);
}

/* The longest that one of the port's outputs names. */
static unsigned timeout_of(const struct pcollect_http_server *server)
{
    uint64_t longest_ns = 0;
    for (const struct pc_http_route *route = server->routes; route; route = route->next) {
        uint64_t named_ns = route->host->option_number(route->host, "timeout");
        longest_ns = named_ns > longest_ns ? named_ns : longest_ns;
    }
    uint64_t seconds = longest_ns ? (longest_ns - 1) / PC_SECOND + 1 : DEFAULT_TIMEOUT_S;
    return seconds < LONGEST_TIMEOUT_S ? (unsigned)seconds : LONGEST_TIMEOUT_S;
}

/* libmicrohttpd 1.0 starts a connection only when it next runs, and not as it is added. */
static struct pc_http_request *start_client(struct pcollect_http_server *server,
                                            struct MHD_Connection *connection)
{
    struct pc_http_request *client = server->clients;
    make_room_for_client(server);
    /* The daemon's own limit leaves one free. */
    while (client->connection)
        client++;
    *client =
        (struct pc_http_request){server, connection, .since_ns = pc_clock_ns(CLOCK_MONOTONIC)};
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, timeout_of(server));
    if (server->tls && server->routes)
        client->certificate = pc_http_tls_attach(server->tls, server->routes->host, connection);
    return client;
}

static void track_client(void *context, struct MHD_Connection *connection, void **slot,
                         enum MHD_ConnectionNotificationCode code)
{
    struct pcollect_http_server *server = context;
    struct pc_http_request *client = *slot;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *slot = start_client(server, connection);
    } else if (client) {
        pc_http_on_request_end(server, connection, slot, MHD_REQUEST_TERMINATED_COMPLETED_OK);
        pc_http_certificate_release(client->certificate);
        *client = (struct pc_http_request){0};
    }
}

static void wake_in(const struct pcollect_http_server *server, uint64_t delay_ns)
{
    const struct pc_http_route *route = server->routes;
    route->host->hasten_timer(route->host, route->timer, pc_clock_ns(CLOCK_MONOTONIC) + delay_ns);
}

static void serve(void *context, uint32_t events)
{
    struct pcollect_http_server *server = context;
    MHD_UNSIGNED_LONG_LONG wait_ms;
    (void)events;
    MHD_run(server->daemon);
    if (MHD_get_timeout(server->daemon, &wait_ms))
        wake_in(server, wait_ms * PC_MILLISECOND);
}

static void accept_clients(void *context, uint32_t events)
{
    struct pcollect_http_server *server = context;
    for (int i = 0; i < PC_HTTP_ACCEPTS_AT_ONCE; i++) {
        union pc_http_address address;
        socklen_t length = sizeof(address);
        int fd = accept4(server->listener, &address.any, &length, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd >= 0) {
            MHD_add_connection(server->daemon, fd, &address.any, length);
            continue;
        }
        /* Without a descriptor to accept it with, a client would keep the loop spinning. */
        if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS) {
            server->routes->host->unwatch(server->routes->host, server->listener);
            server->listening = false;
            wake_in(server, PC_SECOND);
        }
        break;
    }
    /* libmicrohttpd 1.0 starts the new clients in one run, and closes those that they evict in the
     * next. Until then it would refuse more. */
    MHD_run(server->daemon);
    serve(server, events);
}

static int start_listening(struct pcollect_http_server *server, const struct pcollect_host *host)
{
    int result = host->watch(host, server->listener, EPOLLIN, accept_clients, server);
    server->listening = result == 0;
    return result;
}

static void on_timer(void *context)
{
    struct pcollect_http_server *server = ((struct pc_http_route *)context)->server;
    if (!server->listening && start_listening(server, server->routes->host) < 0)
        wake_in(server, PC_SECOND);
    serve(server, 0);
}

static int start_daemon(struct pcollect_http_server *server, const struct pcollect_host *host,
                        struct pcollect_error *error)
{
    enum { PLAIN_OPTIONS = 5 };
    struct MHD_OptionItem options[PLAIN_OPTIONS + PC_HTTP_TLS_OPTIONS + 1] = {
        {MHD_OPTION_CONNECTION_LIMIT, PC_HTTP_MOST_CLIENTS + PC_HTTP_ACCEPTS_AT_ONCE, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CLIENT_MEMORY, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, DEFAULT_TIMEOUT_S, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)track_client, server},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)pc_http_on_request_end, server}};
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME;
    if (server->tls) {
        flags |= MHD_USE_TLS;
        pc_http_tls_options(options + PLAIN_OPTIONS);
    }
    server->daemon = MHD_start_daemon(flags, 0, NULL, NULL, pc_http_on_request, server,
                                      MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!server->daemon)
        return pc_fail(error, -EIO, "cannot start the HTTP server");
    server->daemon_fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    bool failed = host->watch(host, server->daemon_fd, EPOLLIN, serve, server) < 0 ||
                  start_listening(server, host) < 0;
    return failed ? pc_no_memory(error) : 0;
}

static void close_server(struct pcollect_http_server *server, const struct pcollect_host *host)
{
    struct pcollect_http_server **link = host->http_servers;
    while (*link != server)
        link = &(*link)->next;
    *link = server->next;
    if (server->daemon) {
        host->unwatch(host, server->daemon_fd);
        MHD_run(server->daemon); /* for the answers that have just been given */
        MHD_stop_daemon(server->daemon);
    }
    if (server->listening)
        host->unwatch(host, server->listener);
    pc_close(&server->listener);
    pc_http_tls_close(server->tls);
    free(server);
}

/* The outputs of one config agree on their port, so a server in the way is one that a reload ends.
 */
static int open_socket(const struct pcollect_http_server *server)
{
    int in_the_way = -1;
    for (const struct pcollect_http_server *other = server->next; other; other = other->next) {
        if (pc_http_address_equal(&other->address, &server->address)) {
            int fd = fcntl(other->listener, F_DUPFD_CLOEXEC, 0);
            return fd < 0 ? -errno : fd;
        }
        if (pc_http_address_overlap(&other->address, &server->address))
            in_the_way = other->listener;
    }
    return pc_http_listen(&server->address, in_the_way);
}

static int open_server(struct pc_http_route *route, const union pc_http_address *address,
                       struct pcollect_error *error)
{
    const struct pcollect_host *host = route->host;
    struct pcollect_http_server *server = calloc(1, sizeof(*server));
    if (!server)
        return pc_no_memory(error);
    server->next = *host->http_servers;
    *host->http_servers = server;
    server->address = *address;
    server->listener = open_socket(server);
    int result = 0;
    if (server->listener < 0)
        result = pc_fail_system(error, server->listener, "cannot listen on %s",
                                host->option(host, "listen"));
    if (result == 0 && host->option(host, "cert_file"))
        result = pc_http_tls_open(&server->tls, host, error);
    result = result ?: start_daemon(server, host, error);
    if (result < 0)
        close_server(server, host);
    else
        route->server = server;
    return result;
}

static int join_server(struct pc_http_route *route, struct pcollect_error *error)
{
    const struct pcollect_host *host = route->host;
    union pc_http_address address;
    int result = pc_http_find_address(host, route->service, &address, error);
    if (result < 0)
        return result;
    for (struct pcollect_http_server *server = *host->http_servers; server; server = server->next)
        if (pc_http_address_equal(&server->address, &address) &&
            pc_http_same_tls(server->routes->host, host))
            route->server = server;
    if (!route->server && (result = open_server(route, &address, error)) < 0)
        return result;
    route->next = route->server->routes;
    route->server->routes = route;
    if (host->option(host, "bearer_token_file") && !host->option(host, "cert_file") &&
        !pc_http_address_is_loopback(&address))
        host->log(host, PCOLLECT_LOG_WARNING,
                  "without cert_file, clients send the token over the network as plain text");
    return 0;
}

int pc_http_route_open(struct pc_http_route **opened, const struct pcollect_host *host,
                       const struct pc_http_service *service, void *context)
{
    struct pcollect_error error;
    struct pc_http_route *route = malloc(sizeof(*route));
    *opened = NULL;
    if (!route)
        return -ENOMEM;
    *route = (struct pc_http_route){.host = host, .service = service, .context = context};
    route->timer = host->new_timer(host, on_timer, route);
    int result = route->timer ? join_server(route, &error) : pc_no_memory(&error);
    if (result < 0) {
        host->free_timer(host, route->timer);
        free(route);
        return host->fail(host, result, "%s", error.message);
    }
    *opened = route;
    return 0;
}

static bool has_heir(const struct pc_http_route *route)
{
    for (const struct pc_http_route *other = route->server->routes; other; other = other->next)
        if (other != route && other->context == route->context)
            return true;
    return false;
}

void pc_http_route_close(struct pc_http_route *route)
{
    if (!route)
        return;
    struct pcollect_http_server *server = route->server;
    PC_HTTP_EACH_CLIENT (client, server) {
        if (client->deferred && client->route_context == route->context && !has_heir(route))
            pc_http_abandon(client);
    }
    struct pc_http_route **link = &server->routes;
    while (*link != route)
        link = &(*link)->next;
    *link = route->next;
    if (server->routes)
        wake_in(server, 0); /* in place of this route's timer */
    else
        close_server(server, route->host);
    route->host->free_timer(route->host, route->timer);
    free(route);
}
