#include "plugins/outputs/prometheus/server.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "plugins/outputs/prometheus/listener.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>

enum {
    MOST_CLIENTS = 64, /* a further one replaces the one that has waited longest */
    ACCEPTS_AT_ONCE = 8,
    MOST_PAGES = 3, /* that clients are still reading */
    CLIENT_MEMORY = 16 * 1024
};

/* Clients that ask at about the same time share a page. */
struct page {
    struct pc_buffer text;
    struct MHD_Response *response; /* NULL: no valid text */
    uint64_t version, rendered_ns;
    unsigned readers;
};

struct client {
    struct MHD_Connection *connection; /* NULL: a free slot */
    uint64_t since_ns;                 /* its connect or last request */
    struct page *page;                 /* that it is reading */
    bool evicted;
};

struct pc_server {
    const struct pcollect_host *host;
    struct pc_exposition *exposition;
    struct MHD_Daemon *daemon;
    int listener, daemon_fd;
    bool listening;
    struct pcollect_timer *timer;
    /* An evicted client keeps its slot and page until the daemon has run again. */
    struct client clients[MOST_CLIENTS + ACCEPTS_AT_ONCE];
    struct page pages[MOST_PAGES + 1];
    struct page *newest;
};

static void evict(struct client *client)
{
    int fd =
        MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    /* A reset, so that the kernel drops what is unsent. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    shutdown(fd, SHUT_RDWR);
    client->evicted = true;
}

static void make_room_for_client(struct pc_server *server)
{
    struct client *oldest = NULL;
    size_t count = 0;
    for (size_t i = 0; i < PC_COUNT(server->clients); i++) {
        struct client *client = &server->clients[i];
        if (!client->connection || client->evicted)
            continue;
        count++;
        if (!oldest || client->since_ns < oldest->since_ns)
            oldest = client;
    }
    if (count >= MOST_CLIENTS)
        evict(oldest);
}

static void stop_reading(struct client *client)
{
    if (client->page)
        client->page->readers--;
    client->page = NULL;
}

static void track_client(void *context, struct MHD_Connection *connection, void **slot,
                         enum MHD_ConnectionNotificationCode code)
{
    struct pc_server *server = context;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        make_room_for_client(server);
        /* The daemon's own limit leaves one free. */
        struct client *client = server->clients;
        while (client->connection)
            client++;
        *client = (struct client){connection, .since_ns = pc_clock_ns(CLOCK_MONOTONIC)};
        *slot = client;
    } else if (*slot) {
        stop_reading(*slot);
        *(struct client *)*slot = (struct client){0};
    }
}

static void end_request(void *context, struct MHD_Connection *connection, void **client,
                        enum MHD_RequestTerminationCode code)
{
    (void)context, (void)connection, (void)code;
    if (*client)
        stop_reading(*client);
}

/* The oldest page's readers are cut off when MOST_PAGES are taken and newer counts are in. */
static struct page *spare_page(struct pc_server *server, bool needed)
{
    struct page *spare = NULL, *oldest = NULL;
    size_t taken = 0;
    for (struct page *page = server->pages; page < server->pages + PC_COUNT(server->pages);
         page++) {
        if (page->readers == 0) {
            spare = spare ?: page;
            continue;
        }
        taken++;
        if (!oldest || page->rendered_ns < oldest->rendered_ns)
            oldest = page;
    }
    if (taken < MOST_PAGES)
        return spare;
    if (!needed)
        return NULL;
    for (size_t i = 0; i < PC_COUNT(server->clients); i++)
        if (server->clients[i].page == oldest)
            evict(&server->clients[i]);
    return spare;
}

static void forget_response(struct page *page)
{
    if (page->response)
        MHD_destroy_response(page->response);
    page->response = NULL;
}

static struct MHD_Response *text_response(const char *text, size_t length, const char *type)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(length, (void *)text, MHD_RESPMEM_PERSISTENT);
    if (!response || MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type))
        return response;
    MHD_destroy_response(response);
    return NULL;
}

/* Gives NULL if memory ran out. */
static struct page *current_page(struct pc_server *server, uint64_t now_ns)
{
    struct pc_exposition *exposition = server->exposition;
    const struct pcollect_health *health = server->host->health(server->host);
    pc_timeseries_catalog_drop_ended(&exposition->catalog);
    /* Only if the page has room: a stream of requests must not cut off a slow reader. */
    if (spare_page(server, false))
        for (size_t i = 0; i < exposition->catalog.groups.count; i++)
            server->host->read_group(server->host, exposition->catalog.groups.items[i]->name);
    uint64_t version =
        exposition->intervals + exposition->catalog.tables_version + health->failed_reloads;
    struct page *page = server->newest;
    bool outdated = !page || page->version != version;
    /* The agent's own figures may be a second old. */
    if (!outdated && now_ns - page->rendered_ns < PC_SECOND)
        return page;
    page = spare_page(server, outdated);
    if (!page)
        return server->newest;
    forget_response(page);
    if (pc_exposition_render(exposition, health, &page->text) == 0)
        page->response = text_response(page->text.data, page->text.length,
                                       "text/plain; version=0.0.4; charset=utf-8");
    if (page->response)
        pc_timeseries_catalog_served(&exposition->catalog);
    page->version = version;
    page->rendered_ns = now_ns;
    server->newest = page->response ? page : NULL;
    return server->newest;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *text)
{
    struct MHD_Response *response = text_response(text, strlen(text), "text/plain");
    if (!response)
        return MHD_NO;
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *body,
                              size_t *body_size, void **request)
{
    struct pc_server *server = context;
    (void)version, (void)body;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET.\n");
    if (strcmp(url, "/metrics") != 0)
        return refuse(connection, MHD_HTTP_NOT_FOUND, "pcollect serves only /metrics.\n");
    /* An answer to the first call, before the request has ended, would close the connection. */
    if (!*request) {
        *request =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        return MHD_YES;
    }
    if (*body_size > 0)
        return MHD_NO;
    struct client *client = *request;
    client->since_ns = pc_clock_ns(CLOCK_MONOTONIC);
    client->page = current_page(server, client->since_ns);
    if (!client->page)
        return refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "Out of memory.\n");
    client->page->readers++;
    return MHD_queue_response(connection, MHD_HTTP_OK, client->page->response);
}

static void serve(void *context, uint32_t events)
{
    struct pc_server *server = context;
    MHD_UNSIGNED_LONG_LONG wait_ms;
    (void)events;
    MHD_run(server->daemon);
    if (MHD_get_timeout(server->daemon, &wait_ms))
        server->host->hasten_timer(server->host, server->timer,
                                   pc_clock_ns(CLOCK_MONOTONIC) + wait_ms * PC_MILLISECOND);
}

static void accept_clients(void *context, uint32_t events)
{
    struct pc_server *server = context;
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        struct sockaddr_storage address;
        socklen_t length = sizeof(address);
        int fd = accept4(server->listener, (struct sockaddr *)&address, &length,
                         SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd >= 0) {
            MHD_add_connection(server->daemon, fd, (struct sockaddr *)&address, length);
            continue;
        }
        /* Without a descriptor to accept it with, a client would keep the loop spinning. */
        if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS) {
            server->host->unwatch(server->host, server->listener);
            server->listening = false;
            server->host->hasten_timer(server->host, server->timer,
                                       pc_clock_ns(CLOCK_MONOTONIC) + PC_SECOND);
        }
        break;
    }
    serve(server, events);
}

static int start_listening(struct pc_server *server)
{
    int result =
        server->host->watch(server->host, server->listener, EPOLLIN, accept_clients, server);
    server->listening = result == 0;
    return result;
}

static void on_timer(void *context)
{
    struct pc_server *server = context;
    if (!server->listening && start_listening(server) < 0)
        server->host->hasten_timer(server->host, server->timer,
                                   pc_clock_ns(CLOCK_MONOTONIC) + PC_SECOND);
    serve(server, 0);
}

static int start_daemon(struct pc_server *server)
{
    const struct pcollect_host *host = server->host;
    uint64_t timeout_ns =
        host->option(host, "timeout") ? host->option_number(host, "timeout") : 120 * PC_SECOND;
    uint64_t seconds = (timeout_ns + PC_SECOND - 1) / PC_SECOND;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_CONNECTION_LIMIT, PC_COUNT(server->clients), NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CLIENT_MEMORY, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, (intptr_t)seconds, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)track_client, server},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)end_request, server},
        {MHD_OPTION_END, 0, NULL}};
    server->daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL,
                                      answer, server, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!server->daemon)
        return host->fail(host, -EIO, "cannot start the HTTP server");
    server->daemon_fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    return host->watch(host, server->daemon_fd, EPOLLIN, serve, server);
}

int pc_server_open(struct pc_server **opened, const struct pcollect_host *host,
                   struct pc_exposition *exposition, const struct pc_server *previous)
{
    struct pc_server *server = *opened = calloc(1, sizeof(*server));
    if (!server)
        return -ENOMEM;
    server->host = host;
    server->exposition = exposition;
    server->listener = pc_listener_open(host, previous ? previous->listener : -1);
    if (server->listener < 0)
        return server->listener;
    server->timer = host->new_timer(host, on_timer, server);
    int result = server->timer ? start_daemon(server) : -ENOMEM;
    return result < 0 ? result : start_listening(server);
}

void pc_server_close(struct pc_server *server)
{
    if (!server)
        return;
    if (server->daemon) {
        server->host->unwatch(server->host, server->daemon_fd);
        MHD_stop_daemon(server->daemon);
    }
    if (server->listening)
        server->host->unwatch(server->host, server->listener);
    pc_close(&server->listener);
    server->host->free_timer(server->host, server->timer);
    for (size_t i = 0; i < PC_COUNT(server->pages); i++) {
        forget_response(&server->pages[i]);
        pc_buffer_free(&server->pages[i].text);
    }
    free(server);
}
