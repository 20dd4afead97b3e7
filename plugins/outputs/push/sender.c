#include "plugins/outputs/push/sender.h"

#include "lib/base/clock.h"
#include "plugins/outputs/push/http.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#define SPACING_NS (100 * PC_MILLISECOND) /* short intervals share a request */
#define FIRST_BACKOFF_NS (100 * PC_MILLISECOND)
#define LONGEST_BACKOFF_NS (10 * PC_SECOND)
#define LONGEST_RETRY_AFTER_NS (300 * PC_SECOND)
#define COMPLAINT_SPACING_NS (60 * PC_SECOND)

enum { LAST_ATTEMPTS = 3 };

struct pc_push_sender {
    const struct pcollect_host *host;
    struct pc_push_queue *queue;
    struct pc_push_http *http;
    struct pcollect_timer *timer;
    bool busy, hurried, replaced;
    uint64_t retry_ns, batch_ns; /* the earliest times for any request, and for a new batch */
    uint64_t backoff_ns;         /* 0 after a success */
    uint64_t failure_complaint_ns, loss_complaint_ns, warning_ns;
    bool complained;
    uint64_t reported_drops;
};

static bool may_complain(uint64_t *last_ns)
{
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC);
    if (*last_ns && now - *last_ns < COMPLAINT_SPACING_NS)
        return false;
    *last_ns = now;
    return true;
}

static void schedule(struct pc_push_sender *sender)
{
    const struct pc_push_queue *queue = sender->queue;
    if (sender->busy || sender->replaced || (!queue->first && !queue->batch_samples))
        return;
    bool batching = !queue->first && sender->batch_ns > sender->retry_ns;
    sender->host->hasten_timer(sender->host, sender->timer,
                               (batching ? sender->batch_ns : sender->retry_ns) ?: 1);
}

/* The wait is random, or a whole fleet would return to a restarted receiver at once. */
static void retry_later(struct pc_push_sender *sender, const struct pc_push_reply *reply)
{
    uint64_t chance = 0;
    if (getrandom(&chance, sizeof(chance), GRND_NONBLOCK) < 0)
        chance = pc_clock_ns(CLOCK_MONOTONIC);
    sender->backoff_ns = sender->backoff_ns ? sender->backoff_ns * 2 : FIRST_BACKOFF_NS;
    if (sender->backoff_ns > LONGEST_BACKOFF_NS)
        sender->backoff_ns = LONGEST_BACKOFF_NS;
    uint64_t wait_ns = sender->backoff_ns / 2 + chance % (sender->backoff_ns / 2);
    uint64_t asked_ns = reply->retry_after_ns < LONGEST_RETRY_AFTER_NS ? reply->retry_after_ns
                                                                       : LONGEST_RETRY_AFTER_NS;
    sender->queue->unwelcome_until_ns = pc_clock_ns(CLOCK_MONOTONIC) + asked_ns;
    sender->retry_ns = sender->queue->unwelcome_until_ns + wait_ns;
    if (may_complain(&sender->failure_complaint_ns)) {
        sender->host->log(sender->host, PCOLLECT_LOG_WARNING, "cannot send, and will try again: %s",
                          reply->text);
        sender->complained = true;
    }
}

static void settle(struct pc_push_sender *sender, const struct pc_push_reply *reply)
{
    const struct pcollect_host *host = sender->host;
    bool accepted = reply->status / 100 == 2;
    size_t samples = sender->queue->first->samples;
    size_t rejected = accepted && reply->rejected < samples ? (size_t)reply->rejected : samples;
    if (accepted && sender->complained)
        host->log(host, PCOLLECT_LOG_WARNING, "sending again");
    if (accepted)
        sender->complained = false;
    if (rejected && may_complain(&sender->loss_complaint_ns))
        host->log(host, PCOLLECT_LOG_ERROR, "the receiver rejected %zu samples: %s", rejected,
                  reply->text);
    else if (!rejected && reply->warns && may_complain(&sender->warning_ns))
        host->log(host, PCOLLECT_LOG_WARNING, "the receiver took the samples, but warns: %s",
                  reply->text);
    sender->reported_drops += rejected;
    pc_push_queue_remove_first(sender->queue, samples - rejected);
    sender->backoff_ns = 0;
}

static void take_reply(void *context, const struct pc_push_reply *reply)
{
    struct pc_push_sender *sender = context;
    sender->busy = sender->queue->first_in_flight = false;
    sender->queue->failed_requests += reply->status / 100 != 2;
    if (reply->status == 0 || (!reply->final && sender->queue->protocol->is_retried(reply->status)))
        retry_later(sender, reply);
    else
        settle(sender, reply);
    schedule(sender);
}

static void send_next(struct pc_push_sender *sender, uint64_t now_ns)
{
    if (sender->busy || sender->replaced || now_ns < sender->retry_ns)
        return;
    /* The sender that this one replaced is still waiting for its answer. */
    if (sender->queue->first_in_flight) {
        sender->retry_ns = now_ns + SPACING_NS;
        return;
    }
    if (!sender->hurried && now_ns < sender->queue->unwelcome_until_ns) {
        sender->retry_ns = sender->queue->unwelcome_until_ns;
        return;
    }
    const struct pc_push_request *request = pc_push_queue_next(sender->queue);
    if (!request)
        return;
    struct pcollect_error error;
    sender->busy = sender->queue->first_in_flight = true;
    sender->batch_ns = now_ns + SPACING_NS;
    if (pc_push_http_post(sender->http, request->body, request->size, &error) < 0)
        take_reply(sender, &(struct pc_push_reply){.text = error.message});
}

static void on_timer(void *context)
{
    send_next(context, pc_clock_ns(CLOCK_MONOTONIC));
    schedule(context);
}

void pc_push_sender_wake(struct pc_push_sender *sender)
{
    uint64_t drops = sender->queue->dropped_samples;
    if (drops > sender->reported_drops && may_complain(&sender->loss_complaint_ns)) {
        sender->host->log(sender->host, PCOLLECT_LOG_ERROR,
                          "the queue is full: dropped the oldest %llu samples",
                          (unsigned long long)(drops - sender->reported_drops));
        sender->reported_drops = drops;
    }
    schedule(sender);
}

bool pc_push_sender_give_way(struct pc_push_sender *sender)
{
    sender->replaced = true;
    return sender->busy;
}

bool pc_push_sender_hurry(struct pc_push_sender *sender)
{
    sender->replaced = false;
    if (!sender->hurried)
        sender->retry_ns = sender->backoff_ns = 0;
    sender->hurried = true;
    if (sender->backoff_ns >= FIRST_BACKOFF_NS << (LAST_ATTEMPTS - 1) ||
        !pc_push_queue_next(sender->queue))
        return false;
    schedule(sender);
    return true;
}

void pc_push_sender_drain(struct pc_push_sender *sender, uint64_t patience_ns)
{
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC), deadline = now + patience_ns;
    while (now < deadline && pc_push_sender_hurry(sender) && sender->retry_ns < deadline) {
        send_next(sender, now);
        uint64_t until = sender->busy ? deadline : sender->retry_ns;
        pc_push_http_wait(sender->http, until > now && until <= deadline ? until - now : 0);
        now = pc_clock_ns(CLOCK_MONOTONIC);
    }
}

int pc_push_sender_open(struct pc_push_sender **opened, const struct pcollect_host *host,
                        struct pc_push_queue *queue)
{
    struct pc_push_sender *sender = *opened = malloc(sizeof(*sender));
    if (!sender)
        return -ENOMEM;
    *sender = (struct pc_push_sender){
        .host = host, .queue = queue, .reported_drops = queue->dropped_samples};
    sender->timer = host->new_timer(host, on_timer, sender);
    return sender->timer
               ? pc_push_http_open(&sender->http, host, queue->protocol, take_reply, sender)
               : -ENOMEM;
}

void pc_push_sender_close(struct pc_push_sender *sender)
{
    if (!sender)
        return;
    pc_push_http_close(sender->http);
    sender->host->free_timer(sender->host, sender->timer);
    if (sender->busy)
        sender->queue->first_in_flight = false;
    free(sender);
}
