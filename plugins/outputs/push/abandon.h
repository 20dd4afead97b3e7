/* libcurl cannot end a transfer before its name lookup returns, however long that takes. (Only from
 * 7.87 on can it be told to.) So such a transfer is ended on a thread that nobody waits for. */
#ifndef PLUGINS_OUTPUTS_PUSH_ABANDON_H
#define PLUGINS_OUTPUTS_PUSH_ABANDON_H

#include <curl/curl.h>

/* Takes both handles, which call nothing back from now on. If no thread can be started, it waits.
 */
void pc_push_abandon(CURLM *multi, CURL *transfer);

#endif
