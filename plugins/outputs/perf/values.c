#include "plugins/outputs/perf/values.h"

#include "lib/recording/record.h"

#include <errno.h>

static bool has_values(const struct pcollect_capture *capture)
{
    for (size_t i = 0; i < capture->event_count; i++)
        if (capture->events[i]->attr->sample_type & PERF_SAMPLE_READ)
            return true;
    return false;
}

/* pcollect's samples carry a whole group's values, each with its id. */
static int rebase_sample(struct pc_file_values *values, const struct pcollect_sample *sample)
{
    struct pc_read_layout layout = pc_read_layout(sample->event->attr->read_format);
    uint64_t *value = (uint64_t *)sample->read + layout.first;
    for (uint64_t i = 0; i < sample->read[0]; i++, value += layout.stride) {
        uint64_t *in_run = pc_last_value(&values->in_run, value[layout.id], 0);
        uint64_t *in_file = pc_last_value(&values->in_file, value[layout.id], 0);
        if (!in_run || !in_file)
            return -ENOMEM;
        *in_file += *value - *in_run;
        *in_run = *value;
        *value = *in_file;
    }
    return 0;
}

int pc_file_values_rebase(struct pc_file_values *values, const struct pcollect_records *records)
{
    const struct perf_event_header *record;
    struct pcollect_sample sample;
    int result = 0;
    if (!has_values(records->capture))
        return 0;
    for (size_t offset = 0; (record = pc_record_next(records, &offset));)
        if (record->type == PERF_RECORD_SAMPLE &&
            pc_sample_decode(records->capture, record, &sample) == 0 && sample.read)
            result = rebase_sample(values, &sample) ?: result;
    return result;
}

void pc_file_values_begin_file(struct pc_file_values *values)
{
    pc_last_values_free(&values->in_file);
}

void pc_file_values_free(struct pc_file_values *values)
{
    pc_last_values_free(&values->in_run);
    pc_last_values_free(&values->in_file);
}
