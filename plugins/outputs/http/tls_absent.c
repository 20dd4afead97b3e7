/* For a build without GnuTLS. Opening fails, so no port has TLS. */
#include "lib/base/error.h"
#include "plugins/outputs/http/tls.h"

int pc_http_tls_open(struct pc_http_tls **opened, const struct pcollect_host *host,
                     struct pcollect_error *error)
{
    (void)host;
    *opened = NULL;
    return pc_fail(error, -ENOTSUP,
                   "cert_file needs TLS, and this pcollect was built without it; build it with "
                   "GnuTLS and -DPCOLLECT_WITH_GNUTLS=ON");
}

void pc_http_tls_close(struct pc_http_tls *tls)
{
    (void)tls;
}

void pc_http_tls_options(struct MHD_OptionItem *options)
{
    (void)options;
}

struct pc_http_certificate *pc_http_tls_attach(struct pc_http_tls *tls,
                                               const struct pcollect_host *host,
                                               struct MHD_Connection *connection)
{
    (void)tls, (void)host, (void)connection;
    return NULL;
}

void pc_http_certificate_release(struct pc_http_certificate *certificate)
{
    (void)certificate;
}
