/* The options that say where requests go, and as whom. No message here has a secret in it, nor the
 * URL's path or query, which may hold one. */
#ifndef PLUGINS_OUTPUTS_PUSH_ENDPOINT_H
#define PLUGINS_OUTPUTS_PUSH_ENDPOINT_H

#include "plugins/outputs/push/protocol.h"

#include <curl/curl.h>

int pc_push_endpoint_check(const struct pcollect_host *host,
                           const struct pc_push_protocol *protocol);

/* The URL, the proxy and TLS. */
int pc_push_endpoint_apply(const struct pcollect_host *host,
                           const struct pc_push_protocol *protocol, CURL *transfer);

bool pc_push_endpoint_has_secrets(const struct pcollect_host *host);

/* The system's bundle of authorities may have one that its directory lacks, as in a container that
 * has a bundle mounted over its own. False if `transfer` trusts no more after this than before. */
bool pc_push_endpoint_trust_bundle(const struct pcollect_host *host, CURL *transfer);

#endif
