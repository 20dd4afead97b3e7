/* A port's certificate, which follows its files. tls_absent.c stands in without GnuTLS. */
#ifndef PLUGINS_OUTPUTS_HTTP_TLS_H
#define PLUGINS_OUTPUTS_HTTP_TLS_H

#include <microhttpd.h>
#include <pcollect/pcollect.h>
#include <pcollect/plugin.h>

struct pc_http_tls;
struct pc_http_certificate;

/* Loads `cert_file` and `key_file`. Close it even after a failure. */
int pc_http_tls_open(struct pc_http_tls **opened, const struct pcollect_host *host,
                     struct pcollect_error *error);
void pc_http_tls_close(struct pc_http_tls *tls);

/* Fills in this many of the daemon's options. */
enum { PC_HTTP_TLS_OPTIONS = 2 };
void pc_http_tls_options(struct MHD_OptionItem *options);

/* Gives a new connection what the files hold now, or else the last certificate that was valid.
 * Release it when the connection has closed. NULL if memory ran out: the handshake then fails. */
struct pc_http_certificate *pc_http_tls_attach(struct pc_http_tls *tls,
                                               const struct pcollect_host *host,
                                               struct MHD_Connection *connection);
void pc_http_certificate_release(struct pc_http_certificate *certificate);

#endif
