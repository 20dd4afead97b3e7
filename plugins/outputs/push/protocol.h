/*
 * What every output that pushes over HTTP shares: a queue of requests, a sender that retries them,
 * TLS and credentials. An output describes its protocol here and its series in feed.h, declares
 * PC_PUSH_OPTIONS, calls pc_push_endpoint_check from `check`, and leaves the rest to output.h.
 */
#ifndef PLUGINS_OUTPUTS_PUSH_PROTOCOL_H
#define PLUGINS_OUTPUTS_PUSH_PROTOCOL_H

#include "lib/base/buffer.h"

#include <pcollect/plugin.h>

/* What a receiver answered. */
struct pc_push_answer {
    long status;
    const char *type; /* its Content-Type, or "" */
    const uint8_t *body;
    size_t size;
    char text[301];    /* for the log; at first, the start of the body */
    uint64_t rejected; /* samples that it did not take, in spite of a 2xx status */
};

struct pc_push_protocol {
    const char *format;         /* the output's, for messages */
    const char *const *headers; /* of every request, as "Name: value"; ends with NULL */
    const char *default_path;   /* for a URL that has none, or NULL */
    /* Appends the body of the request for a batch, or sets body->failed if memory runs out. */
    void (*make_body)(struct pc_buffer *body, const struct pc_buffer *batch);
    /* Whether a request that got this HTTP status is sent again. One with no answer always is. */
    bool (*is_retried)(long status);
    /* Sets `text` and `rejected`. NULL if the protocol's answers are plain text. */
    void (*read_answer)(struct pc_push_answer *answer);
};

/* The options that this library reads, for an output's table. */
// clang-format off
#define PC_PUSH_OPTIONS(example_url)                                                               \
    {"url", PCOLLECT_OPTION_TEXT, NULL, "the receiver, such as " example_url, NULL},               \
    {"queue", PCOLLECT_OPTION_SIZE, "32MiB", "compressed samples kept while it is away", NULL},    \
    {"timeout", PCOLLECT_OPTION_DURATION, "30s", "for each request", NULL},                        \
    {"username", PCOLLECT_OPTION_TEXT, NULL, "for basic authentication", NULL},                    \
    {"password_file", PCOLLECT_OPTION_TEXT, NULL, "holds the password", NULL},                     \
    {"bearer_token_file", PCOLLECT_OPTION_TEXT, NULL, "holds a bearer token", NULL},               \
    {"headers_file", PCOLLECT_OPTION_TEXT, NULL, "holds more headers, as NAME: VALUE lines", NULL}, \
    {"tenant", PCOLLECT_OPTION_TEXT, NULL, "sent as X-Scope-OrgID", NULL},                         \
    {"ca_file", PCOLLECT_OPTION_TEXT, NULL, "authorities to trust instead of the system's", NULL}, \
    {"cert_file", PCOLLECT_OPTION_TEXT, NULL, "a client certificate", NULL},                       \
    {"key_file", PCOLLECT_OPTION_TEXT, NULL, "its key, if that is in a file of its own", NULL},    \
    {"verify_tls", PCOLLECT_OPTION_BOOL, "yes", "check the receiver's certificate and name", NULL}, \
    {"proxy", PCOLLECT_OPTION_TEXT, NULL, "the URL of an HTTP proxy", NULL}
// clang-format on

#endif
