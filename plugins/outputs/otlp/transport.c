#include "plugins/outputs/otlp/transport.h"

#include "lib/base/ascii.h"

#include <messages.pb-c.h>
#include <stdio.h>
#include <zlib.h>

enum { GZIP_WINDOW = 15 + 16, DEFAULT_MEMORY_LEVEL = 8 };

void pc_otlp_make_body(struct pc_buffer *body, const struct pc_buffer *batch)
{
    z_stream gzip = {.next_in = (Bytef *)batch->data, .avail_in = (uInt)batch->length};
    if (deflateInit2(&gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, DEFAULT_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        body->failed = true;
        return;
    }
    gzip.avail_out = (uInt)deflateBound(&gzip, gzip.avail_in);
    gzip.next_out = (Bytef *)pc_buffer_reserve(body, gzip.avail_out);
    if (gzip.next_out && deflate(&gzip, Z_FINISH) == Z_STREAM_END)
        body->length += gzip.total_out;
    else
        body->failed = true;
    deflateEnd(&gzip);
}

/* The specification forbids a retry after any other status, 500 too. */
bool pc_otlp_is_retried(long status)
{
    return status == 429 || status == 502 || status == 503 || status == 504;
}

static bool has_type(const struct pc_push_answer *answer, const char *type)
{
    return pc_spells(answer->type, strcspn(answer->type, "; "), type);
}

static void set_text(struct pc_push_answer *answer, const char *text)
{
    snprintf(answer->text, sizeof(answer->text), "%s", text ?: "");
}

static void read_success(struct pc_push_answer *answer)
{
    /* Something in front of the receiver answered, such as a login page. */
    if (has_type(answer, "text/html")) {
        answer->rejected = UINT64_MAX;
        set_text(answer, "a web page, where an OTLP receiver would answer in protobuf");
        return;
    }
    PcOtlp__Response *response = pc_otlp__response__unpack(NULL, answer->size, answer->body);
    const PcOtlp__PartialSuccess *partial = response ? response->partial_success : NULL;
    set_text(answer, partial ? partial->message : NULL);
    if (partial && partial->rejected_points > 0)
        answer->rejected = (uint64_t)partial->rejected_points;
    if (response)
        pc_otlp__response__free_unpacked(response, NULL);
}

/* Some receivers, and all proxies, refuse in plain text. */
static void read_failure(struct pc_push_answer *answer)
{
    if (!has_type(answer, "application/x-protobuf"))
        return;
    PcOtlp__Status *status = pc_otlp__status__unpack(NULL, answer->size, answer->body);
    set_text(answer, status ? status->message : NULL);
    if (status)
        pc_otlp__status__free_unpacked(status, NULL);
}

void pc_otlp_read_answer(struct pc_push_answer *answer)
{
    if (answer->status / 100 == 2)
        read_success(answer);
    else
        read_failure(answer);
}
