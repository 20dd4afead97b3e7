/* A request, from its first line to the end of its answer. */
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "plugins/outputs/http/server.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#define HEALTH_PATH "/healthz"

/* Requests that are deferred, or still read a body of their own. The rest is left to scrapes. */
enum { MOST_COSTLY = 16 };

static int descriptor_of(const struct pc_http_request *client)
{
    return MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
        ->connect_fd;
}

void pc_http_evict(struct pc_http_request *client)
{
    int fd = descriptor_of(client);
    /* A reset, so that the kernel drops what is unsent. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    shutdown(fd, SHUT_RDWR);
    client->evicted = true;
}

void pc_http_recall(const struct pcollect_host *host, const void *context)
{
    for (struct pcollect_http_server *server = *host->http_servers; server; server = server->next) {
        PC_HTTP_EACH_CLIENT (client, server) {
            if (client->done && !client->deferred && client->done_context == context)
                pc_http_evict(client);
        }
    }
}

const char *pc_http_parameter(const struct pc_http_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

static bool add_headers(struct MHD_Response *response, unsigned status, const char *type)
{
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED &&
        !MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD"))
        return false;
    if (status == MHD_HTTP_UNAUTHORIZED &&
        !MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer"))
        return false;
    /* With this, `go tool pprof` shows the text of a refusal. */
    if (status != MHD_HTTP_OK && !MHD_add_response_header(response, "X-Go-Pprof", "1"))
        return false;
    return MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
}

/* Without a response, as when memory has run out, the connection is closed. */
static void set_answer(struct pc_http_request *request, unsigned status, const char *type,
                       struct MHD_Response *response)
{
    if (response && !add_headers(response, status, type)) {
        MHD_destroy_response(response);
        response = NULL;
    }
    request->status = status;
    request->response = response;
    request->done = NULL;
    if (!request->deferred)
        return;
    const struct pc_http_route *route = request->server->routes;
    request->deferred = false;
    route->host->unwatch(route->host, descriptor_of(request));
    if (!request->suspended)
        return;
    request->suspended = false;
    request->since_ns = pc_clock_ns(CLOCK_MONOTONIC);
    MHD_resume_connection(request->connection);
    route->host->hasten_timer(route->host, route->timer, request->since_ns);
}

void pc_http_answer_text(struct pc_http_request *request, unsigned status, const char *format, ...)
{
    struct pcollect_error text;
    va_list args;
    va_start(args, format);
    pc_vfail(&text, 0, format, args);
    va_end(args);
    size_t length = strlen(text.message);
    text.message[length] = '\n';
    set_answer(request, status, "text/plain; charset=utf-8",
               MHD_create_response_from_buffer(length + 1, text.message, MHD_RESPMEM_MUST_COPY));
}

void pc_http_answer(struct pc_http_request *request, const char *type, struct pc_buffer *body)
{
    struct MHD_Response *response =
        body->failed
            ? NULL
            : MHD_create_response_from_buffer(body->length, body->data, MHD_RESPMEM_MUST_FREE);
    if (!response) {
        pc_buffer_free(body);
        pc_http_answer_text(request, MHD_HTTP_SERVICE_UNAVAILABLE, "Out of memory.");
    } else {
        request->owns_body = true;
        set_answer(request, MHD_HTTP_OK, type, response);
    }
    *body = (struct pc_buffer){0};
}

void pc_http_lend(struct pc_http_request *request, const char *type, const struct pc_buffer *body,
                  pc_http_done_fn *returned, void *context)
{
    set_answer(request, MHD_HTTP_OK, type,
               MHD_create_response_from_buffer(body->length, body->data, MHD_RESPMEM_PERSISTENT));
    request->done = returned;
    request->done_context = context;
}

void pc_http_abandon(struct pc_http_request *request)
{
    pc_http_done_fn *gone = request->done;
    pc_http_answer_text(request, MHD_HTTP_SERVICE_UNAVAILABLE, "This output has been stopped.");
    gone(request->done_context);
}

static void on_hang_up(void *context, uint32_t events)
{
    struct pc_http_request *request = context;
    if (request->deferred && (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)))
        pc_http_abandon(request);
}

/* A client that has its answer and does not read it gives way to one that asks. */
static bool make_room_to_wait(struct pcollect_http_server *server)
{
    struct pc_http_request *slowest = NULL;
    size_t costly = 0;
    PC_HTTP_EACH_CLIENT (client, server) {
        bool reading = client->owns_body && !client->evicted;
        costly += reading || client->deferred;
        if (reading && (!slowest || client->since_ns < slowest->since_ns))
            slowest = client;
    }
    if (costly >= MOST_COSTLY && slowest)
        pc_http_evict(slowest);
    return costly < MOST_COSTLY || slowest;
}

bool pc_http_defer(struct pc_http_request *request, pc_http_done_fn *gone, void *context)
{
    const struct pcollect_host *host = request->server->routes->host;
    if (!make_room_to_wait(request->server)) {
        pc_http_answer_text(request, MHD_HTTP_TOO_MANY_REQUESTS,
                            "%d requests are waiting already, which is the limit.", MOST_COSTLY);
        return false;
    }
    /* The daemon does not look at a connection that is suspended. */
    if (host->watch(host, descriptor_of(request), EPOLLRDHUP, on_hang_up, request) < 0) {
        pc_http_answer_text(request, MHD_HTTP_SERVICE_UNAVAILABLE, "Out of memory.");
        return false;
    }
    request->deferred = true;
    request->done = gone;
    request->done_context = context;
    return true;
}

static void answer_not_found(struct pc_http_request *request)
{
    struct pc_buffer paths = {0};
    for (const struct pc_http_route *route = request->server->routes; route; route = route->next)
        pc_buffer_printf(&paths, "%s, ", route->service->path);
    pc_http_answer_text(request, MHD_HTTP_NOT_FOUND, "pcollect serves only %s" HEALTH_PATH ".",
                        pc_buffer_string(&paths) ?: "");
    pc_buffer_free(&paths);
}

static void route_request(struct pc_http_request *request, const char *path)
{
    struct pc_http_route *route = request->server->routes;
    while (route && strcmp(route->service->path, path) != 0)
        route = route->next;
    if (!route) {
        if (strcmp(path, HEALTH_PATH) == 0)
            pc_http_answer_text(request, MHD_HTTP_OK, "ok");
        else
            answer_not_found(request);
        return;
    }
    unsigned status =
        pc_http_authorize(route, MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND,
                                                             MHD_HTTP_HEADER_AUTHORIZATION));
    request->route_context = route->context;
    if (status == MHD_HTTP_OK)
        route->service->handle(route->context, route->host, request);
    else if (status == MHD_HTTP_UNAUTHORIZED)
        pc_http_answer_text(request, status, "Send the token as Authorization: Bearer TOKEN.");
    else
        pc_http_answer_text(request, status, "pcollect cannot read its token.");
}

static enum MHD_Result send_answer(struct pc_http_request *request)
{
    struct MHD_Response *response = request->response;
    if (!response)
        return MHD_NO;
    request->response = NULL;
    enum MHD_Result result = MHD_queue_response(request->connection, request->status, response);
    MHD_destroy_response(response);
    return result;
}

enum MHD_Result pc_http_on_request(void *context, struct MHD_Connection *connection,
                                   const char *url, const char *method, const char *version,
                                   const char *body, size_t *body_size, void **state)
{
    struct pc_http_request *request =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    const struct pcollect_http_server *server = context;
    (void)version, (void)body;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0) {
        pc_http_answer_text(request, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET.");
        return send_answer(request);
    }
    /* An answer to the first call, before the request has ended, would close the connection. */
    if (!*state) {
        *state = request;
        return MHD_YES;
    }
    if (*body_size > 0 || request->evicted)
        return MHD_NO;
    /* A server that is closing has no routes, and only sends the answers that it has. */
    if (!request->handled && server->routes) {
        request->handled = true;
        request->since_ns = pc_clock_ns(CLOCK_MONOTONIC);
        route_request(request, url);
    }
    if (!request->deferred)
        return send_answer(request);
    MHD_suspend_connection(connection);
    request->suspended = true;
    return MHD_YES;
}

void pc_http_on_request_end(void *context, struct MHD_Connection *connection, void **state,
                            enum MHD_RequestTerminationCode code)
{
    struct pc_http_request *request = *state;
    (void)context, (void)connection, (void)code;
    if (!request)
        return;
    if (request->response)
        MHD_destroy_response(request->response);
    if (request->done)
        request->done(request->done_context);
    request->response = NULL;
    request->done = NULL;
    request->handled = request->owns_body = false;
}
