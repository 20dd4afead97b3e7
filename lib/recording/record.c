#include "lib/recording/record.h"

#include "lib/recording/notes.h"

#include <errno.h>
#include <string.h>

enum {
    FILTERED_OUT = 1 << 15,   /* in misc: perf stores as losses what its BPF filter dropped */
    BRANCH_COUNTERS = 1 << 19 /* PERF_SAMPLE_BRANCH_COUNTERS, of Linux 6.8 */
};

/* The words of a record that are still to be read. */
struct cursor {
    const uint64_t *next, *end;
    bool overrun;
};

static struct cursor body_of(const struct perf_event_header *record)
{
    const uint64_t *words = (const void *)record;
    return (struct cursor){words + 1, words + record->size / 8, false};
}

static const uint64_t *take_words(struct cursor *cursor, uint64_t count)
{
    const uint64_t *words = cursor->next;
    if (count > (uint64_t)(cursor->end - words))
        cursor->overrun = true;
    else
        cursor->next += count;
    return words;
}

static uint64_t take(struct cursor *cursor)
{
    if (cursor->next < cursor->end)
        return *cursor->next++;
    cursor->overrun = true;
    return 0;
}

static uint64_t take_if(struct cursor *cursor, uint64_t present)
{
    return present ? take(cursor) : 0;
}

static void take_pair(struct cursor *cursor, int32_t *first, int32_t *second)
{
    uint64_t word = take(cursor);
    int32_t halves[2];
    memcpy(halves, &word, sizeof halves);
    *first = halves[0];
    *second = halves[1];
}

/* The count is limited to what a record could hold, so multiplying it cannot overflow. */
static uint64_t take_count(struct cursor *cursor)
{
    uint64_t count = take(cursor);
    return count > UINT16_MAX ? UINT16_MAX : count;
}

static const char *take_text(struct cursor *cursor)
{
    if (cursor->next >= cursor->end ||
        !memchr(cursor->next, '\0', (size_t)(cursor->end - cursor->next) * 8))
        cursor->overrun = true;
    return (const char *)cursor->next;
}

/* Baseline x86-64 has no instruction for this, and few bits are ever set. */
static size_t count_bits(uint64_t bits)
{
    size_t count = 0;
    for (; bits; bits &= bits - 1)
        count++;
    return count;
}

const struct pcollect_capture_event *pc_capture_find(const struct pcollect_capture *capture,
                                                     uint64_t id)
{
    const struct pcollect_capture_id *first = capture->ids;
    for (size_t count = capture->id_count; count > 1; count -= count / 2)
        first += first[count / 2].id <= id ? count / 2 : 0;
    return capture->id_count && first->id == id ? first->event : NULL;
}

/* All events of a capture keep their id in the same place. Made-up records have the id 0. */
const struct pcollect_capture_event *pc_record_event(const struct pcollect_capture *capture,
                                                     const struct perf_event_header *record)
{
    if (capture->event_count <= 1)
        return capture->event_count ? capture->events[0] : NULL;
    const struct perf_event_attr *attr = capture->events[0]->attr;
    uint64_t type = attr->sample_type;
    bool sample = record->type == PERF_RECORD_SAMPLE;
    if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) || (!sample && !attr->sample_id_all))
        return capture->events[0];
    uint64_t between = sample
                           ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
                           : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    size_t skipped = type & PERF_SAMPLE_IDENTIFIER ? 0 : count_bits(type & between);
    struct cursor body = body_of(record);
    if (skipped >= (size_t)(body.end - body.next))
        return NULL;
    uint64_t id = sample ? body.next[skipped] : *(body.end - 1 - skipped);
    const struct pcollect_capture_event *event = pc_capture_find(capture, id);
    return event || (id && sample) ? event : capture->events[0];
}

uint64_t pc_record_time(const struct pcollect_capture *capture,
                        const struct perf_event_header *record)
{
    if (pc_is_note(record))
        return pc_note_time(record);
    const struct pcollect_capture_event *event =
        record->type == PCOLLECT_RECORD_ROUND ? NULL : pc_record_event(capture, record);
    if (!event || !(event->attr->sample_type & PERF_SAMPLE_TIME))
        return 0;
    uint64_t type = event->attr->sample_type;
    struct cursor body = body_of(record);
    size_t words = (size_t)(body.end - body.next);
    if (record->type == PERF_RECORD_SAMPLE) {
        size_t before = !!(type & PERF_SAMPLE_IDENTIFIER) + !!(type & PERF_SAMPLE_IP) +
                        !!(type & PERF_SAMPLE_TID);
        return before < words ? body.next[before] : 0;
    }
    size_t from_end = count_bits(type & PC_ALL_SAMPLE_ID_FIELDS & ~(uint64_t)PERF_SAMPLE_TID);
    return event->attr->sample_id_all && from_end <= words ? *(body.end - from_end) : 0;
}

struct pc_read_layout pc_read_layout(uint64_t read_format)
{
    size_t times =
        count_bits(read_format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    bool group = read_format & PERF_FORMAT_GROUP;
    struct pc_read_layout layout = {.first = group ? 1 + times : 0,
                                    .stride = group ? 1 : 1 + times};
    if (read_format & PERF_FORMAT_ID)
        layout.id = layout.stride++;
    if (read_format & PERF_FORMAT_LOST)
        layout.lost = layout.stride++;
    return layout;
}

static const uint64_t *take_read(struct cursor *cursor, uint64_t read_format)
{
    const uint64_t *start = cursor->next;
    struct pc_read_layout layout = pc_read_layout(read_format);
    if (read_format & PERF_FORMAT_GROUP)
        take_words(cursor, layout.first - 1 + take_count(cursor) * layout.stride);
    else
        take_words(cursor, layout.stride);
    return start;
}

static void take_raw(struct cursor *cursor, struct pcollect_sample *sample)
{
    int32_t size, unused;
    sample->raw = (const char *)cursor->next + sizeof size;
    take_pair(cursor, &size, &unused);
    sample->raw_size = (uint32_t)size;
    take_words(cursor, ((uint64_t)sample->raw_size + 3) / 8);
}

static void take_branches(struct cursor *cursor, uint64_t branch_type,
                          struct pcollect_sample *sample)
{
    sample->branch_count = take_count(cursor);
    take_if(cursor, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
    sample->branches = (const void *)take_words(cursor, sample->branch_count * 3);
    if (branch_type & BRANCH_COUNTERS)
        take_words(cursor, sample->branch_count);
}

static void take_user_stack(struct cursor *cursor, struct pcollect_sample *sample)
{
    uint64_t room = take(cursor);
    if (!room)
        return;
    sample->user_stack = take_words(cursor, room / 8);
    uint64_t used = take(cursor);
    sample->user_stack_size = (size_t)used;
    cursor->overrun |= used > room || room % 8;
}

static void take_rare_fields(struct cursor *cursor, const struct perf_event_attr *attr,
                             struct pcollect_sample *sample)
{
    uint64_t type = attr->sample_type;
    if (type & PERF_SAMPLE_BRANCH_STACK)
        take_branches(cursor, attr->branch_sample_type, sample);
    sample->user_abi = take_if(cursor, type & PERF_SAMPLE_REGS_USER);
    if (sample->user_abi)
        sample->user_registers = take_words(cursor, count_bits(attr->sample_regs_user));
    if (type & PERF_SAMPLE_STACK_USER)
        take_user_stack(cursor, sample);
    sample->weight = take_if(cursor, type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
    if (type & PERF_SAMPLE_WEIGHT_STRUCT)
        sample->weight &= UINT32_MAX;
    sample->data_source = take_if(cursor, type & PERF_SAMPLE_DATA_SRC);
    take_if(cursor, type & PERF_SAMPLE_TRANSACTION);
    if (take_if(cursor, type & PERF_SAMPLE_REGS_INTR))
        take_words(cursor, count_bits(attr->sample_regs_intr));
    take_if(cursor, type & PERF_SAMPLE_PHYS_ADDR);
}

int pc_sample_decode(const struct pcollect_capture *capture, const struct perf_event_header *record,
                     struct pcollect_sample *sample)
{
    /* Copying this is several times faster than the `rep stos` that an initializer becomes. */
    static const struct pcollect_sample blank = {.pid = -1, .tid = -1, .cpu = -1};
    const struct pcollect_capture_event *event = pc_record_event(capture, record);
    if (!event)
        return -EBADMSG;
    const struct perf_event_attr *attr = event->attr;
    uint64_t type = attr->sample_type;
    struct cursor cursor = body_of(record);
    int32_t reserved;
    memcpy(sample, &blank, sizeof blank);
    sample->event = event;
    sample->kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    sample->id = take_if(&cursor, type & PERF_SAMPLE_IDENTIFIER);
    sample->ip = take_if(&cursor, type & PERF_SAMPLE_IP);
    if (type & PERF_SAMPLE_TID)
        take_pair(&cursor, &sample->pid, &sample->tid);
    sample->time_ns = take_if(&cursor, type & PERF_SAMPLE_TIME);
    sample->address = take_if(&cursor, type & PERF_SAMPLE_ADDR);
    if (type & PERF_SAMPLE_ID)
        sample->id = take(&cursor);
    take_if(&cursor, type & PERF_SAMPLE_STREAM_ID);
    if (type & PERF_SAMPLE_CPU)
        take_pair(&cursor, &sample->cpu, &reserved);
    sample->period = type & PERF_SAMPLE_PERIOD ? take(&cursor) : attr->sample_period;
    if (type & PERF_SAMPLE_READ)
        sample->read = take_read(&cursor, attr->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN) {
        sample->stack_depth = take_count(&cursor);
        sample->stack = take_words(&cursor, sample->stack_depth);
    }
    if (type & PERF_SAMPLE_RAW)
        take_raw(&cursor, sample);
    if ((type & ~(uint64_t)(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_CGROUP)) >=
        PERF_SAMPLE_BRANCH_STACK)
        take_rare_fields(&cursor, attr, sample);
    sample->cgroup = take_if(&cursor, type & PERF_SAMPLE_CGROUP);
    return cursor.overrun ? -EBADMSG : 0;
}

/* Takes the fields that sample_id_all adds off the end of the body. */
static void take_sample_id(struct cursor *body, struct pc_sideband *sideband)
{
    uint64_t type = sideband->event->attr->sample_type;
    size_t words = count_bits(type & PC_ALL_SAMPLE_ID_FIELDS);
    int32_t reserved;
    if (words > (size_t)(body->end - body->next)) {
        body->overrun = true;
        return;
    }
    struct cursor tail = {body->end - words, body->end, false};
    body->end = tail.next;
    if (type & PERF_SAMPLE_TID)
        take_pair(&tail, &sideband->pid, &sideband->tid);
    sideband->time_ns = take_if(&tail, type & PERF_SAMPLE_TIME);
    take_if(&tail, type & PERF_SAMPLE_ID);
    take_if(&tail, type & PERF_SAMPLE_STREAM_ID);
    if (type & PERF_SAMPLE_CPU)
        take_pair(&tail, &sideband->cpu, &reserved);
}

bool pc_map_has_stray_build_id_flag(const struct perf_event_attr *attr, const uint64_t *file)
{
    uint32_t device[2];
    memcpy(device, file, sizeof device);
    return !attr->build_id && device[0] < 1 << 12 && device[1] < 1 << 20 && file[2] <= UINT32_MAX;
}

static void take_map(struct cursor *body, const struct perf_event_header *record,
                     struct pc_sideband *sideband)
{
    take_pair(body, &sideband->pid, &sideband->tid);
    sideband->map.start = take(body);
    sideband->map.length = take(body);
    sideband->map.offset = take(body);
    sideband->map.kernel =
        (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    sideband->map.executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
    if (record->type == PERF_RECORD_MMAP2) {
        const uint64_t *file = take_words(body, 3);
        if (body->next < body->end && pc_map_has_protection(body->next))
            take(body);
        if (body->overrun)
            return;
        if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID &&
            !(sideband->time_ns && pc_map_has_stray_build_id_flag(sideband->event->attr, file))) {
            sideband->map.build_id = (const uint8_t *)file + 4;
            sideband->map.build_id_length = *(const uint8_t *)file;
            body->overrun = sideband->map.build_id_length > 20;
        } else {
            sideband->map.inode = file[1];
            sideband->map.origin = file[0] ^ file[2] << 24;
        }
    }
    sideband->map.path = take_text(body);
}

static void take_symbol(struct cursor *body, struct pc_sideband *sideband)
{
    struct {
        uint32_t length;
        uint16_t type, flags;
    } fields;
    sideband->symbol.start = take(body);
    uint64_t word = take(body);
    memcpy(&fields, &word, sizeof fields);
    sideband->symbol.length = fields.length;
    sideband->symbol.removed = fields.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    sideband->symbol.name = take_text(body);
}

static enum pc_sideband_kind take_body(const struct pcollect_capture *capture, struct cursor *body,
                                       const struct perf_event_header *record,
                                       struct pc_sideband *sideband)
{
    uint64_t id;
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        take_map(body, record, sideband);
        return PC_SIDEBAND_MAP;
    case PERF_RECORD_COMM:
        take_pair(body, &sideband->pid, &sideband->tid);
        sideband->name.text = take_text(body);
        sideband->name.exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
        return PC_SIDEBAND_NAME;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        take_pair(body, &sideband->pid, &sideband->parent.pid);
        take_pair(body, &sideband->tid, &sideband->parent.tid);
        sideband->parent.already_running = record->misc & PERF_RECORD_MISC_FORK_EXEC;
        return record->type == PERF_RECORD_FORK ? PC_SIDEBAND_FORK : PC_SIDEBAND_EXIT;
    case PERF_RECORD_KSYMBOL:
        take_symbol(body, sideband);
        return PC_SIDEBAND_SYMBOL;
    case PERF_RECORD_CGROUP:
        sideband->cgroup.id = take(body);
        sideband->cgroup.path = take_text(body);
        return PC_SIDEBAND_CGROUP;
    case PERF_RECORD_LOST:
        id = take(body);
        sideband->event = id ? pc_capture_find(capture, id) ?: sideband->event : NULL;
        sideband->lost = take(body);
        return PC_SIDEBAND_LOST;
    case PERF_RECORD_LOST_SAMPLES:
        sideband->lost = take(body);
        return record->misc & FILTERED_OUT ? PC_SIDEBAND_OTHER : PC_SIDEBAND_LOST;
    case PERF_RECORD_THROTTLE:
        take(body);
        sideband->event = pc_capture_find(capture, take(body)) ?: sideband->event;
        return PC_SIDEBAND_THROTTLE;
    default:
        return PC_SIDEBAND_OTHER;
    }
}

static int take_note(const struct pcollect_capture *capture, const struct perf_event_header *record,
                     struct pc_sideband *sideband)
{
    int result = pc_note_decode(capture, record, &sideband->note);
    if (result > 0) {
        sideband->kind = PC_SIDEBAND_NOTE;
        sideband->time_ns = sideband->note.time_ns;
    }
    return result < 0 ? result : 0;
}

int pc_sideband_decode(const struct pcollect_capture *capture,
                       const struct perf_event_header *record, struct pc_sideband *sideband)
{
    memset(sideband, 0, sizeof *sideband);
    sideband->pid = sideband->tid = sideband->cpu = -1;
    if (record->type == PCOLLECT_RECORD_ROUND)
        return 0;
    if (pc_is_note(record))
        return take_note(capture, record, sideband);
    sideband->event = pc_record_event(capture, record);
    if (!sideband->event)
        return -EBADMSG;
    struct cursor body = body_of(record);
    if (sideband->event->attr->sample_id_all)
        take_sample_id(&body, sideband);
    sideband->kind = take_body(capture, &body, record, sideband);
    return body.overrun && sideband->kind != PC_SIDEBAND_OTHER ? -EBADMSG : 0;
}
