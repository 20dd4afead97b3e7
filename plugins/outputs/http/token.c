/* The token is read for each request, so that a new one holds at once. */
#include "lib/base/ascii.h"
#include "plugins/outputs/http/server.h"
#include "plugins/outputs/shared/secret.h"

/* Its time depends on how long the offer is, and not on how much of it is right. */
static bool is_token(const char *offer, size_t length, const char *token)
{
    size_t token_length = strlen(token);
    volatile unsigned char difference = length != token_length;
    for (size_t i = 0; i < length; i++)
        difference |= (unsigned char)(offer[i] ^ token[i % token_length]);
    return difference == 0;
}

unsigned pc_http_authorize(struct pc_http_route *route, const char *header)
{
    const struct pcollect_host *host = route->host;
    struct pcollect_error error;
    struct pc_secret token;
    bool unreadable = pc_secret_read_token(&token, host, &error) < 0;
    if (unreadable && !route->token_unreadable)
        host->log(host, PCOLLECT_LOG_ERROR, "refusing requests: %s", error.message);
    route->token_unreadable = unreadable;
    if (unreadable)
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    if (!token.text)
        return MHD_HTTP_OK;
    size_t scheme = header ? strcspn(header, " ") : 0;
    if (!header || !pc_spells(header, scheme, "Bearer"))
        return MHD_HTTP_UNAUTHORIZED;
    const char *offer = pc_skip_space(header + scheme);
    return is_token(offer, pc_trimmed_length(offer, strlen(offer)), token.text)
               ? MHD_HTTP_OK
               : MHD_HTTP_UNAUTHORIZED;
}
