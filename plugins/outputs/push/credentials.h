/* The files that say as whom requests are sent. No message here has a secret in it. */
#ifndef PLUGINS_OUTPUTS_PUSH_CREDENTIALS_H
#define PLUGINS_OUTPUTS_PUSH_CREDENTIALS_H

#include "plugins/outputs/push/protocol.h"

#include <curl/curl.h>
#include <pcollect/pcollect.h>
#include <pcollect/plugin.h>

/* Zero it. */
struct pc_push_credentials {
    struct curl_slist *headers; /* all of a request's */
    struct pc_buffer password;
    struct pc_buffer secrets; /* one a line */
};

/* From the files as they are now, so that they can be rotated. Free it even after a failure. */
int pc_push_credentials_read(struct pc_push_credentials *credentials,
                             const struct pcollect_host *host,
                             const struct pc_push_protocol *protocol, struct pcollect_error *error);
void pc_push_credentials_free(struct pc_push_credentials *credentials);

/* Overwrites what a receiver's answer quotes of them, or of the URL's path and query. */
void pc_push_credentials_hide(const struct pc_push_credentials *credentials, char *answer);

#endif
