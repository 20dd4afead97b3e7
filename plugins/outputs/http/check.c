/* What can be said of an output's keys before a port is opened. */
#include "lib/base/error.h"
#include "lib/base/vector.h"
#include "plugins/outputs/http/server.h"
#include "plugins/outputs/shared/secret.h"

static bool same_option(const struct pcollect_host *a, const struct pcollect_host *b,
                        const char *key)
{
    return strcmp(a->option(a, key) ?: "", b->option(b, key) ?: "") == 0;
}

bool pc_http_same_tls(const struct pcollect_host *a, const struct pcollect_host *b)
{
    return same_option(a, b, "cert_file") && same_option(a, b, "key_file");
}

static bool is_loopback_only(const struct pcollect_host *host,
                             const struct pc_http_service *service)
{
    return service->private_data && !host->option(host, "bearer_token_file");
}

int pc_http_find_address(const struct pcollect_host *host, const struct pc_http_service *service,
                         union pc_http_address *address, struct pcollect_error *error)
{
    struct pc_http_endpoint endpoint;
    int result = pc_http_endpoint_parse(&endpoint, host->option(host, "listen"), error)
                     ?: pc_http_endpoint_resolve(&endpoint, address, error);
    if (result == 0 && is_loopback_only(host, service) && !pc_http_address_is_loopback(address))
        return pc_fail(error, -EINVAL,
                       "listen = %s would show %s to anyone who can reach it; add "
                       "bearer_token_file = FILE to this output, or use listen = %u for loopback",
                       endpoint.text, service->private_data, endpoint.port);
    return result;
}

static int check_sharing(const struct pcollect_host *host, const struct pc_http_endpoint *endpoint,
                         const struct pcollect_host *other, struct pcollect_error *error)
{
    const char *text = other->option(other, "listen");
    struct pc_http_endpoint others;
    union pc_http_address mine, theirs;
    /* An address that cannot be found is reported when it is opened. */
    if (!text || pc_http_endpoint_parse(&others, text, NULL) < 0 || others.port != endpoint->port ||
        pc_http_endpoint_resolve(endpoint, &mine, NULL) < 0 ||
        pc_http_endpoint_resolve(&others, &theirs, NULL) < 0 ||
        !pc_http_address_overlap(&mine, &theirs))
        return 0;
    if (strcmp(host->format, other->format) == 0)
        return pc_fail(error, -EINVAL,
                       "another %s output already listens on %s; give each a port of its own",
                       host->format, text);
    if (!pc_http_address_equal(&mine, &theirs))
        return pc_fail(error, -EINVAL,
                       "listen = %s overlaps the %s output's %s; to share the port, give both the "
                       "same address",
                       endpoint->text, other->format, text);
    if (!pc_http_same_tls(host, other))
        return pc_fail(error, -EINVAL,
                       "the %s output also listens on %s, so both need the same cert_file and "
                       "key_file",
                       other->format, text);
    return 0;
}

static int check_files(const struct pcollect_host *host, struct pcollect_error *error)
{
    struct pc_secret token;
    struct pc_http_tls *tls = NULL;
    if (host->option(host, "key_file") && !host->option(host, "cert_file"))
        return pc_fail(error, -EINVAL, "key_file needs a cert_file");
    int result = pc_secret_read_token(&token, host, error);
    if (result == 0 && host->option(host, "cert_file"))
        result = pc_http_tls_open(&tls, host, error);
    pc_http_tls_close(tls);
    return result;
}

int pc_http_check(const struct pcollect_host *host, const struct pc_http_service *service)
{
    static const char *const keys[] = {"timeout", "cert_file", "key_file", "bearer_token_file"};
    if (!host->option(host, "listen")) {
        for (size_t i = 0; i < PC_COUNT(keys); i++)
            if (host->option(host, keys[i]))
                host->log(host, PCOLLECT_LOG_WARNING, "without listen, %s has no effect", keys[i]);
        return 0;
    }
    struct pcollect_error error;
    struct pc_http_endpoint endpoint;
    union pc_http_address address;
    int result = pc_http_endpoint_parse(&endpoint, host->option(host, "listen"), &error);
    if (result == 0 && is_loopback_only(host, service))
        result = pc_http_find_address(host, service, &address, &error);
    for (const struct pcollect_host *other = host->earlier_output; result == 0 && other;
         other = other->earlier_output)
        result = check_sharing(host, &endpoint, other, &error);
    result = result ?: check_files(host, &error);
    return result < 0 ? host->fail(host, result, "%s", error.message) : 0;
}
