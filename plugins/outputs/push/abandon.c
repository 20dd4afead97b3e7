#include "plugins/outputs/push/abandon.h"

#include "lib/base/signals.h"

#include <stdlib.h>

struct handles {
    CURLM *multi;
    CURL *transfer;
};

static void end(struct handles handles)
{
    curl_multi_remove_handle(handles.multi, handles.transfer);
    curl_multi_cleanup(handles.multi);
    curl_easy_cleanup(handles.transfer);
}

static void *end_and_free(void *handles)
{
    end(*(struct handles *)handles);
    free(handles);
    return NULL;
}

void pc_push_abandon(CURLM *multi, CURL *transfer)
{
    pthread_t thread;
    struct handles handles = {multi, transfer}, *copy = malloc(sizeof(*copy));
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, NULL);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, NULL);
    curl_easy_setopt(transfer, CURLOPT_ERRORBUFFER, NULL);
    if (copy)
        *copy = handles;
    if (copy && pc_start_thread(&thread, NULL, end_and_free, copy) == 0) {
        pthread_detach(thread);
        return;
    }
    free(copy);
    end(handles);
}
