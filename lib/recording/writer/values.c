#include "lib/recording/writer/values.h"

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
static int rewrite_sample(struct pc_last_values *totals, const struct pcollect_sample *sample,
                          bool to_advances)
{
    struct pc_read_layout layout = pc_read_layout(sample->event->attr->read_format);
    uint64_t *value = (uint64_t *)sample->read + layout.first;
    for (uint64_t i = 0; i < sample->read[0]; i++, value += layout.stride) {
        uint64_t *total = pc_last_value(totals, value[layout.id], 0);
        if (!total)
            return -ENOMEM;
        uint64_t advance = to_advances ? *value - *total : *value;
        *total += advance;
        *value = to_advances ? advance : *total;
    }
    return 0;
}

static int rewrite(struct pc_last_values *totals, const struct pcollect_records *records,
                   bool to_advances)
{
    const struct perf_event_header *record;
    struct pcollect_sample sample;
    int result = 0;
    if (!has_values(records->capture))
        return 0;
    for (size_t offset = 0; (record = pc_record_next(records, &offset));)
        if (record->type == PERF_RECORD_SAMPLE &&
            pc_sample_decode(records->capture, record, &sample) == 0 && sample.read)
            result = rewrite_sample(totals, &sample, to_advances) ?: result;
    return result;
}

int pc_values_to_advances(struct pc_last_values *in_run, const struct pcollect_records *records)
{
    return rewrite(in_run, records, true);
}

int pc_values_from_advances(struct pc_last_values *in_file, const struct pcollect_records *records)
{
    return rewrite(in_file, records, false);
}
