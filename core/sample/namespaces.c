#include "core/sample/namespaces.h"

#include "lib/base/namespaces.h"
#include "lib/recording/record_build.h"

/* Where times are, in words from a record's start. */
enum { SAMPLE_TIME = 4, TASK_TIME = 3, THROTTLE_TIME = 1 };

int pc_namespace_view_read(struct pc_namespace_view *view)
{
    int result = pc_monotonic_offset(&view->offset_ns);
    view->has_outside = !pc_in_first_pid_namespace();
    view->differs = view->has_outside || view->offset_ns;
    return result;
}

bool pc_namespace_view_adapt(const struct pc_namespace_view *view, struct perf_event_header *record)
{
    uint64_t *words = (uint64_t *)record, offset = (uint64_t)view->offset_ns;
    uint32_t type = record->type, pid;
    if (record->size < pc_smallest_record(type))
        return false;
    if (type == PERF_RECORD_SAMPLE) {
        words[SAMPLE_TIME] += offset;
        return true;
    }
    ((struct pc_sample_id *)((char *)record + record->size) - 1)->time_ns += offset;
    bool birth_or_end = type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT;
    if (birth_or_end)
        words[TASK_TIME] += offset;
    else if (type == PERF_RECORD_THROTTLE || type == PERF_RECORD_UNTHROTTLE)
        words[THROTTLE_TIME] += offset;
    memcpy(&pid, record + 1, sizeof(pid));
    return pid != 0 || !(birth_or_end || type == PERF_RECORD_COMM || type == PERF_RECORD_MMAP2);
}
