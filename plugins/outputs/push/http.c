#include "plugins/outputs/push/http.h"

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/file.h"
#include "lib/base/signals.h"
#include "plugins/outputs/push/abandon.h"
#include "plugins/outputs/push/credentials.h"
#include "plugins/outputs/push/endpoint.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>

enum { LONGEST_ANSWER = 4 * 1024 * 1024, EVENTS_AT_ONCE = 4 };
/* libcurl's timeout is this much later than ours, so that it never finds a lookup overdue first. */
enum { HEAD_START_MS = 10 };

struct pc_push_http {
    const struct pcollect_host *host;
    const struct pc_push_protocol *protocol;
    pc_push_reply_fn *on_reply;
    void *context;
    CURLM *multi; /* made for the first request */
    CURL *transfer;
    struct pc_push_credentials credentials; /* of the latest request */
    int epoll_fd;                           /* has libcurl's sockets */
    struct pcollect_timer *timer;
    uint64_t due_ns;      /* when libcurl wants to run, or 0 */
    uint64_t deadline_ns; /* of the latest request */
    bool looking_up;      /* that is waiting for a name's address */
    int last_watched_fd;  /* during a lookup, the one on which its answer comes */
    struct pc_buffer answer;
    bool answer_too_long, trusts_bundle;
    char failure[CURL_ERROR_SIZE];
};

static int watch_socket(CURL *transfer, curl_socket_t fd, int what, void *context, void *unused)
{
    struct pc_push_http *http = context;
    struct epoll_event event = {.events = (what & CURL_POLL_IN ? EPOLLIN : 0) |
                                          (what & CURL_POLL_OUT ? EPOLLOUT : 0),
                                .data.fd = fd};
    (void)transfer, (void)unused;
    http->last_watched_fd = what == CURL_POLL_REMOVE ? -1 : fd;
    /* A socket that cannot be watched makes its request time out. */
    if (what == CURL_POLL_REMOVE)
        epoll_ctl(http->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
    else if (epoll_ctl(http->epoll_fd, EPOLL_CTL_ADD, fd, &event) < 0)
        epoll_ctl(http->epoll_fd, EPOLL_CTL_MOD, fd, &event);
    return 0;
}

static int set_timer(CURLM *multi, long wait_ms, void *context)
{
    struct pc_push_http *http = context;
    (void)multi;
    http->due_ns =
        wait_ms < 0 ? 0 : pc_clock_ns(CLOCK_MONOTONIC) + (uint64_t)wait_ms * PC_MILLISECOND;
    return 0;
}

static int start_lookup(void *resolver, void *reserved, void *context)
{
    struct pc_push_http *http = context;
    (void)resolver, (void)reserved;
    http->looking_up = true;
    return 0;
}

static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
    struct pc_push_http *http = context;
    (void)purpose;
    http->looking_up = false;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

static size_t take_answer(char *data, size_t size, size_t count, void *context)
{
    struct pc_push_http *http = context;
    /* Of plain text only the start is shown. */
    if (!http->protocol->read_answer &&
        http->answer.length >= sizeof(((struct pc_push_answer *)NULL)->text))
        return size * count;
    http->answer_too_long = size * count > LONGEST_ANSWER - http->answer.length;
    if (http->answer_too_long)
        return 0;
    pc_buffer_append(&http->answer, data, size * count);
    return size * count;
}

static void read_answer(struct pc_push_http *http, struct pc_push_answer *answer)
{
    const char *body = pc_buffer_string(&http->answer);
    curl_easy_getinfo(http->transfer, CURLINFO_CONTENT_TYPE, &answer->type);
    answer->type = answer->type ?: "";
    answer->body = (const uint8_t *)(body ?: "");
    answer->size = body ? http->answer.length : 0;
    if (http->answer_too_long) {
        answer->rejected = UINT64_MAX;
        snprintf(answer->text, sizeof(answer->text), "the answer is over the limit of %d MiB",
                 LONGEST_ANSWER >> 20);
        return;
    }
    if (answer->status / 100 != 2)
        snprintf(answer->text, sizeof(answer->text), "%s", (const char *)answer->body);
    if (http->protocol->read_answer)
        http->protocol->read_answer(answer);
    /* An error page may quote the request, in any encoding. Only these are about the samples. */
    if (answer->status != 400 && answer->status / 100 != 2 &&
        pc_push_endpoint_has_secrets(http->host))
        answer->text[0] = '\0';
    answer->text[strcspn(answer->text, "\r\n")] = '\0';
    pc_push_credentials_hide(&http->credentials, answer->text);
}

static void finish(struct pc_push_http *http, CURLcode code)
{
    struct pc_push_answer answer = {0};
    char text[sizeof(answer.text) + CURL_ERROR_SIZE];
    struct pc_push_reply reply = {.text =
                                      http->failure[0] ? http->failure : curl_easy_strerror(code)};
    curl_off_t seconds = 0;
    curl_easy_getinfo(http->transfer, CURLINFO_RESPONSE_CODE, &answer.status);
    curl_easy_getinfo(http->transfer, CURLINFO_RETRY_AFTER, &seconds);
    if (answer.status >= 200) {
        read_answer(http, &answer);
        snprintf(text, sizeof(text), "HTTP %ld%s%s", answer.status, answer.text[0] ? ": " : "",
                 answer.text);
        reply = (struct pc_push_reply){.status = answer.status,
                                       .text = text,
                                       .rejected = answer.rejected,
                                       .warns = answer.status / 100 == 2 && answer.text[0],
                                       .final = http->answer_too_long};
        if (seconds > 0)
            reply.retry_after_ns =
                (uint64_t)(seconds < UINT32_MAX ? seconds : UINT32_MAX) * PC_SECOND;
    }
    http->looking_up = false;
    curl_multi_remove_handle(http->multi, http->transfer);
    pc_buffer_free(&http->answer);
    http->on_reply(http->context, &reply);
}

static bool start_again_with_bundle(struct pc_push_http *http, CURLcode code)
{
    if ((code != CURLE_PEER_FAILED_VERIFICATION && code != CURLE_SSL_CACERT_BADFILE) ||
        http->trusts_bundle || !pc_push_endpoint_trust_bundle(http->host, http->transfer))
        return false;
    http->trusts_bundle = true;
    curl_multi_remove_handle(http->multi, http->transfer);
    return curl_multi_add_handle(http->multi, http->transfer) == CURLM_OK;
}

/* Without memory for a new transfer, it leaves the lookup to libcurl's timeout, and gives false. */
static bool give_up_lookup(struct pc_push_http *http)
{
    CURL *successor = curl_easy_duphandle(http->transfer);
    if (!successor)
        return false;
    epoll_ctl(http->epoll_fd, EPOLL_CTL_DEL, http->last_watched_fd, NULL);
    pc_push_abandon(http->multi, http->transfer);
    http->transfer = successor;
    http->multi = NULL;
    http->due_ns = 0;
    http->looking_up = false;
    http->on_reply(http->context, &(struct pc_push_reply){.text = "the name lookup timed out"});
    return true;
}

static void make_progress(void *context, uint32_t unused)
{
    struct pc_push_http *http = context;
    if (!http->multi || (http->looking_up && pc_clock_ns(CLOCK_MONOTONIC) >= http->deadline_ns &&
                         give_up_lookup(http)))
        return;
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(http->epoll_fd, events, EVENTS_AT_ONCE, 0), left;
    (void)unused;
    /* Before libcurl 7.87, OpenSSL writes to the socket itself, without MSG_NOSIGNAL. */
    sigset_t before;
    pc_hold_write_signals(&before);
    for (int i = 0; i < count; i++)
        curl_multi_socket_action(http->multi, events[i].data.fd, 0, &left);
    if (http->due_ns && http->due_ns <= pc_clock_ns(CLOCK_MONOTONIC)) {
        /* libcurl does not name a time again that it finds has not quite come. */
        long wait_ms = -1;
        curl_multi_socket_action(http->multi, CURL_SOCKET_TIMEOUT, 0, &left);
        curl_multi_timeout(http->multi, &wait_ms);
        set_timer(http->multi, wait_ms, http);
    }
    const CURLMsg *message = curl_multi_info_read(http->multi, &left);
    if (message && message->msg == CURLMSG_DONE) {
        CURLcode code = message->data.result; /* the message ends with its transfer */
        if (!start_again_with_bundle(http, code))
            finish(http, code);
    }
    pc_release_write_signals(&before, true);
    if (http->due_ns)
        http->host->hasten_timer(http->host, http->timer, http->due_ns);
}

static void on_timer(void *context)
{
    make_progress(context, 0);
}

void pc_push_http_wait(struct pc_push_http *http, uint64_t timeout_ns)
{
    struct pollfd sources[] = {{http->epoll_fd, POLLIN, 0}};
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC);
    if (http->due_ns && http->due_ns < now + timeout_ns)
        timeout_ns = http->due_ns > now ? http->due_ns - now : 0;
    struct timespec timeout = pc_timespec(timeout_ns);
    ppoll(sources, 1, &timeout, NULL);
    make_progress(http, 0);
}

/* Not before it is needed: the handle has a socket pair that a command would inherit. */
static CURLM *multi_handle(struct pc_push_http *http)
{
    if (!http->multi && (http->multi = curl_multi_init())) {
        curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
        curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
        curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, set_timer);
        curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
    }
    return http->multi;
}

int pc_push_http_post(struct pc_push_http *http, const void *body, size_t size,
                      struct pcollect_error *error)
{
    pc_push_credentials_free(&http->credentials);
    int result = pc_push_credentials_read(&http->credentials, http->host, http->protocol, error);
    if (result < 0)
        return result;
    if (curl_easy_setopt(http->transfer, CURLOPT_PASSWORD, http->credentials.password.data))
        return pc_no_memory(error);
    curl_easy_setopt(http->transfer, CURLOPT_HTTPHEADER, http->credentials.headers);
    http->failure[0] = '\0';
    http->deadline_ns =
        pc_clock_ns(CLOCK_MONOTONIC) + http->host->option_number(http->host, "timeout");
    http->answer_too_long = false;
    curl_easy_setopt(http->transfer, CURLOPT_POSTFIELDSIZE, (long)size);
    curl_easy_setopt(http->transfer, CURLOPT_POSTFIELDS, body);
    if (!multi_handle(http) || curl_multi_add_handle(http->multi, http->transfer) != CURLM_OK)
        return pc_no_memory(error);
    http->host->hasten_timer(http->host, http->timer, pc_clock_ns(CLOCK_MONOTONIC));
    return 0;
}

static void prepare_transfer(struct pc_push_http *http)
{
    CURL *transfer = http->transfer;
    uint64_t timeout_ns = http->host->option_number(http->host, "timeout");
    curl_easy_setopt(transfer, CURLOPT_TIMEOUT_MS,
                     (long)(timeout_ns / PC_MILLISECOND + HEAD_START_MS));
    curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(transfer, CURLOPT_RESOLVER_START_FUNCTION, start_lookup);
    curl_easy_setopt(transfer, CURLOPT_RESOLVER_START_DATA, http);
    curl_easy_setopt(transfer, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(transfer, CURLOPT_OPENSOCKETDATA, http);
    curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, take_answer);
    curl_easy_setopt(transfer, CURLOPT_WRITEDATA, http);
    curl_easy_setopt(transfer, CURLOPT_ERRORBUFFER, http->failure);
}

int pc_push_http_open(struct pc_push_http **opened, const struct pcollect_host *host,
                      const struct pc_push_protocol *protocol, pc_push_reply_fn *on_reply,
                      void *context)
{
    struct pc_push_http *http = *opened = calloc(1, sizeof(*http));
    if (!http)
        return -ENOMEM;
    *http = (struct pc_push_http){.host = host,
                                  .protocol = protocol,
                                  .on_reply = on_reply,
                                  .context = context,
                                  .last_watched_fd = -1};
    http->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (http->epoll_fd < 0)
        return -errno;
    http->transfer = curl_easy_init();
    http->timer = host->new_timer(host, on_timer, http);
    if (!http->transfer || !http->timer)
        return -ENOMEM;
    prepare_transfer(http);
    return pc_push_endpoint_apply(host, protocol, http->transfer)
               ?: host->watch(host, http->epoll_fd, EPOLLIN, make_progress, http);
}

void pc_push_http_close(struct pc_push_http *http)
{
    if (!http)
        return;
    if (http->looking_up) {
        pc_push_abandon(http->multi, http->transfer);
        http->transfer = NULL;
    } else if (http->multi) {
        sigset_t before;
        pc_hold_write_signals(&before);
        curl_multi_remove_handle(http->multi, http->transfer);
        curl_multi_cleanup(http->multi);
        pc_release_write_signals(&before, true);
    }
    curl_easy_cleanup(http->transfer);
    pc_buffer_free(&http->answer);
    pc_push_credentials_free(&http->credentials);
    http->host->free_timer(http->host, http->timer);
    http->host->unwatch(http->host, http->epoll_fd);
    pc_close(&http->epoll_fd);
    free(http);
}
