/* URLs as they may be shown or stored. */
#ifndef LIB_BASE_URL_H
#define LIB_BASE_URL_H

#include "lib/base/buffer.h"

#define PC_HIDDEN "***"

/* Appends a URL, with PC_HIDDEN for each value of its query, since any may be a token. A value that
 * is only a ${VARIABLE} stays. */
void pc_url_hide_query(struct pc_buffer *out, const char *url);

#endif
