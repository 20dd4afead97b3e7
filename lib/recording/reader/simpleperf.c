#include "lib/recording/reader/simpleperf.h"

#include "lib/recording/record.h"
#include "lib/recording/record_build.h"

#include <errno.h>
#include <stdlib.h>

enum { PIECE = 32772, LAST_PIECE = 32773, EVENT_IDS = 32774, FORMATS = 32777 };

/* It opens events again on a CPU that returns. */
static int add_ids(struct pc_description *description, struct pc_bytes body)
{
    int result = 0;
    for (uint64_t count = pc_take_u64(&body); count && result == 0; count--) {
        uint64_t index = pc_take_u64(&body), id = pc_take_u64(&body);
        result = body.overrun || index >= description->events.count
                     ? -EBADMSG
                     : pc_description_add_id(description, (size_t)index, id);
    }
    return result;
}

static int add_whole(struct pc_description *description, uint32_t type, struct pc_bytes body)
{
    if (type == EVENT_IDS)
        return add_ids(description, body);
    if (type != FORMATS && type != PC_RECORD_TRACING_DATA) /* its older files have the second */
        return 0;
    uint32_t size = pc_take_u32(&body);
    return pc_description_add_formats(description, pc_take_part(&body, size));
}

int pc_simpleperf_add_record(struct pc_simpleperf *simpleperf, struct pc_description *description,
                             uint32_t type, struct pc_bytes body)
{
    struct pc_buffer *pieces = &simpleperf->pieces;
    if (type == PIECE) {
        if (pieces->length + body.left > PC_LARGEST_SECTION)
            return -E2BIG;
        pc_buffer_append(pieces, body.next, body.left);
        return pieces->failed ? -ENOMEM : 0;
    }
    if (type == LAST_PIECE) {
        body = (struct pc_bytes){.next = pieces->data ?: "", .left = pieces->length};
        pieces->length = 0;
        type = pc_take_u32(&body);
        pc_take_u32(&body); /* the size */
    }
    return add_whole(description, type, body);
}

/* A line "NAME,TYPE,CONFIG" for each event, in the order of the attrs. */
static void name_events(struct pc_description *description, const char *lines)
{
    for (size_t i = 0; *lines && i < description->events.count; i++) {
        struct pc_read_event *read = (struct pc_read_event *)description->events.items[i];
        size_t length = strcspn(lines, ",\n");
        char *end = (char *)lines + length;
        if (*end == ',' && strtoull(end + 1, &end, 10) == read->attr.fields.type && *end == ',' &&
            strtoull(end + 1, &end, 10) == read->attr.fields.config)
            read->name =
                pc_description_keep(description, (struct pc_bytes){.next = lines, .left = length});
        lines += strcspn(lines, "\n");
        lines += *lines == '\n';
    }
    description->changed = true;
}

int pc_simpleperf_add_facts(struct pc_simpleperf *simpleperf, struct pc_description *description,
                            struct pc_bytes facts)
{
    static const char dropped[] = "userspace_lost_samples=";
    while (facts.left) {
        const char *key = pc_take_text(&facts), *value = pc_take_text(&facts);
        if (strcmp(key, "event_type_info") == 0) {
            name_events(description, value);
        } else if (strcmp(key, "record_stat") == 0 && strstr(value, dropped)) {
            simpleperf->dropped = strtoull(strstr(value, dropped) + strlen(dropped), NULL, 10);
        } else if (strcmp(key, "simpleperf_version") == 0) {
            description->capture.writer =
                pc_arena_printf(&description->arena, "simpleperf %.64s", value);
            description->out_of_memory |= !description->capture.writer;
        }
    }
    return description->out_of_memory ? -ENOMEM : 0;
}

/* It does not say whose they were. The first event takes them, as it takes a whole ring's. */
void pc_simpleperf_put_loss(const struct pc_simpleperf *simpleperf,
                            const struct pcollect_capture *capture, struct pc_buffer *out)
{
    const struct pcollect_capture_event *event = capture->events[0];
    size_t start = pc_record_begin(out, PERF_RECORD_LOST, 0);
    pc_put_u64(out, event->ids[0] ?: UINT64_MAX);
    pc_put_u64(out, simpleperf->dropped);
    pc_put_blank_sample_id(out, event->attr->sample_id_all ? event->attr->sample_type : 0);
    pc_record_end(out, start, NULL);
}
