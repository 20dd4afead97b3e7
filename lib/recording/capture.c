#include "lib/recording/capture.h"

#include <stdlib.h>

size_t pc_capture_count_ids(const struct pcollect_capture *capture)
{
    size_t count = 0;
    for (size_t i = 0; i < capture->event_count; i++)
        count += capture->events[i]->id_count;
    return count;
}

bool pc_capture_samples_kernel(const struct pcollect_capture *capture)
{
    for (size_t i = 0; i < capture->event_count; i++)
        if (!capture->events[i]->attr->exclude_kernel)
            return true;
    return false;
}

static int compare_ids(const void *left, const void *right)
{
    const struct pcollect_capture_id *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

void pc_capture_index_ids(struct pcollect_capture *capture, struct pcollect_capture_id *ids)
{
    capture->ids = ids;
    capture->id_count = 0;
    for (size_t i = 0; i < capture->event_count; i++) {
        const struct pcollect_capture_event *event = capture->events[i];
        for (size_t j = 0; j < event->id_count; j++)
            ids[capture->id_count++] = (struct pcollect_capture_id){event->ids[j], event};
    }
    qsort(ids, capture->id_count, sizeof *ids, compare_ids);
}
