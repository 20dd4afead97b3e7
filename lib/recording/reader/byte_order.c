#include "lib/recording/reader/byte_order.h"

#include "lib/recording/notes.h"
#include "lib/recording/record.h"

#include <errno.h>

enum { WORD = sizeof(uint64_t), HEADER_SIZE = sizeof(struct perf_event_header) };

static void reverse(char *bytes, size_t size)
{
    for (size_t i = 0; i < size / 2; i++) {
        char first = bytes[i];
        bytes[i] = bytes[size - 1 - i];
        bytes[size - 1 - i] = first;
    }
}

static void swap_array(char *data, size_t size, size_t element_size)
{
    for (size_t at = 0; at + element_size <= size; at += element_size)
        reverse(data + at, element_size);
}

void pc_swap_numbers(void *data, size_t size, const char *layout)
{
    for (size_t at = 0, width; *layout && at + (width = (size_t)(*layout++ - '0')) <= size;
         at += width)
        reverse((char *)data + at, width);
}

void pc_swap_words(void *data, size_t size)
{
    swap_array(data, size, WORD);
}

/* Big-endian machines fill a word with bit fields from its top, and the others from its bottom. The
 * word's bytes have been swapped. `widths` ends with 0, and the fields after those are one bit. */
static uint64_t mirror_bit_fields(uint64_t word, const uint8_t *widths)
{
    bool from_top = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
    uint64_t mirrored = 0;
    for (unsigned low = 0, width; low < 64; low += width) {
        width = *widths ? *widths++ : 1;
        unsigned high = 64 - low - width;
        uint64_t value = word >> (from_top ? high : low) & ((UINT64_C(1) << width) - 1);
        mirrored |= value << (from_top ? low : high);
    }
    return mirrored;
}

void pc_swap_attr(union pc_attr *attr)
{
    enum { FLAGS_WORD = 5 };
    static const uint8_t up_to_precise_ip[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 0};
    pc_swap_numbers(attr, PERF_ATTR_SIZE_VER6, "448888844888844842244");
    pc_swap_words((char *)attr + PERF_ATTR_SIZE_VER6, sizeof *attr - PERF_ATTR_SIZE_VER6);
    attr->words[FLAGS_WORD] = mirror_bit_fields(attr->words[FLAGS_WORD], up_to_precise_ip);
}

/* For two 32-bit numbers that were swapped as one word. */
static void exchange_halves(uint64_t *word)
{
    *word = *word << 32 | *word >> 32;
}

/* The places of a sample's first fields are counted from those that are there before them. */
static void mend_task_and_cpu(uint64_t *words, size_t count, uint64_t fields)
{
    size_t task = pc_field_words(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP));
    size_t cpu =
        task + pc_field_words(fields & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
                                        PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
    if ((fields & PERF_SAMPLE_TID) && task < count)
        exchange_halves(&words[task]);
    if ((fields & PERF_SAMPLE_CPU) && cpu < count)
        exchange_halves(&words[cpu]);
}

/* The place of the raw data, which may be past the end. */
static size_t find_raw(const uint64_t *words, size_t count, const struct perf_event_attr *attr)
{
    uint64_t type = attr->sample_type;
    size_t at = pc_field_words(
        type & (PC_ALL_SAMPLE_ID_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD));
    if ((type & PERF_SAMPLE_READ) && at < count) {
        struct pc_read_layout layout = pc_read_layout(attr->read_format);
        size_t values = attr->read_format & PERF_FORMAT_GROUP ? (uint16_t)words[at] : 1;
        at += layout.first + values * layout.stride;
    }
    if ((type & PERF_SAMPLE_CALLCHAIN) && at < count)
        at += 1 + (size_t)(uint16_t)words[at];
    return at;
}

/* Raw data has no words of its own, so they are swapped back. */
static void mend_raw(uint64_t *words, size_t count)
{
    uint32_t size;
    pc_swap_words(words, WORD);
    pc_swap_numbers(words, WORD, "4");
    memcpy(&size, words, sizeof size);
    size_t more = ((size_t)size + 3) / WORD;
    pc_swap_words(words + 1, (more < count ? more : count - 1) * WORD);
}

static void swap_fields(const struct pc_trace_format *format, char *raw, size_t size)
{
    struct pc_trace_value value;
    for (size_t i = 0; i < format->field_count; i++) {
        const struct pc_trace_field *field = &format->fields[i];
        if ((field->place == PC_FIELD_DATA_LOC || field->place == PC_FIELD_REL_LOC) &&
            field->offset < size)
            pc_swap_numbers(raw + field->offset, size - field->offset, "4");
        if (pc_trace_field_value(field, raw, size, &value))
            swap_array((char *)value.data, value.size, field->element_size);
    }
}

static int swap_sample(struct pc_description *description, struct pc_read_event *read,
                       struct perf_event_header *record)
{
    static const uint8_t branch_flags[] = {1, 1, 1, 1, 16, 4, 2, 4, 3, 0};
    const struct perf_event_attr *attr = &read->attr.fields;
    uint64_t *words = (uint64_t *)(void *)(record + 1);
    size_t count = record->size / WORD - 1, raw = find_raw(words, count, attr);
    struct pcollect_sample sample;
    mend_task_and_cpu(words, count, attr->sample_type);
    if ((attr->sample_type & PERF_SAMPLE_RAW) && raw < count)
        mend_raw(words + raw, count - raw);
    if (pc_sample_decode(&description->capture, record, &sample) < 0)
        return 0;
    for (size_t i = 0; i < sample.branch_count; i++) {
        uint64_t *flags = (uint64_t *)(void *)sample.branches + 3 * i + 2;
        *flags = mirror_bit_fields(*flags, branch_flags);
    }
    if (sample.user_abi == PERF_SAMPLE_REGS_ABI_32)
        for (size_t i = 0; i < (sample.user_stack_size + WORD - 1) / WORD; i++)
            exchange_halves((uint64_t *)sample.user_stack + i);
    if (!sample.raw || !read->event.format)
        return 0;
    if (!read->fields.name &&
        pc_trace_format_parse(&description->arena, read->event.format, &read->fields) < 0)
        return -ENOMEM; /* it has been parsed once before */
    swap_fields(&read->fields, (char *)sample.raw, sample.raw_size);
    return 0;
}

static void swap_map_with_file(const struct perf_event_attr *attr, char *body, size_t size,
                               uint16_t misc)
{
    enum { FILE_AT = 32, PROTECTION_AT = 56 };
    if (size < PROTECTION_AT + WORD)
        return;
    pc_swap_numbers(body, size, "44888");
    uint64_t file[3];
    memcpy(file, body + FILE_AT, sizeof file);
    pc_swap_numbers(file, sizeof file, "4488");
    if (!(misc & PERF_RECORD_MISC_MMAP_BUILD_ID) || pc_map_has_stray_build_id_flag(attr, file))
        memcpy(body + FILE_AT, file, sizeof file);
    if (pc_map_has_protection(body + PROTECTION_AT))
        pc_swap_numbers(body + PROTECTION_AT, WORD, "44");
}

static void swap_sideband(const struct perf_event_attr *attr, struct perf_event_header *record)
{
    /* The numbers at the start of each type. Text, or nothing, follows them. */
    static const char *const layouts[] = {[PERF_RECORD_MMAP] = "44888",
                                          [PERF_RECORD_LOST] = "88",
                                          [PERF_RECORD_COMM] = "44",
                                          [PERF_RECORD_EXIT] = "44448",
                                          [PERF_RECORD_THROTTLE] = "888",
                                          [PERF_RECORD_UNTHROTTLE] = "888",
                                          [PERF_RECORD_FORK] = "44448",
                                          [PERF_RECORD_AUX] = "888",
                                          [PERF_RECORD_ITRACE_START] = "44",
                                          [PERF_RECORD_LOST_SAMPLES] = "8",
                                          [PERF_RECORD_SWITCH_CPU_WIDE] = "44",
                                          [PERF_RECORD_KSYMBOL] = "8422",
                                          [PERF_RECORD_BPF_EVENT] = "224",
                                          [PERF_RECORD_CGROUP] = "8",
                                          [PERF_RECORD_TEXT_POKE] = "822"};
    uint64_t *words = (uint64_t *)(void *)(record + 1);
    uint64_t fields = attr->sample_id_all ? attr->sample_type & PC_ALL_SAMPLE_ID_FIELDS : 0;
    size_t count = record->size / WORD - 1, tail = pc_field_words(fields);
    if (tail > count)
        return;
    count -= tail;
    /* Here the identifier comes last. */
    mend_task_and_cpu(words + count, tail, fields & ~(uint64_t)PERF_SAMPLE_IDENTIFIER);
    if (record->type == PERF_RECORD_READ || record->type == PERF_RECORD_NAMESPACES) {
        mend_task_and_cpu(words, count, PERF_SAMPLE_TID);
        return;
    }
    pc_swap_words(words, count * WORD);
    if (record->type == PERF_RECORD_MMAP2)
        swap_map_with_file(attr, (char *)words, count * WORD, record->misc);
    else if (record->type < PC_COUNT(layouts) && layouts[record->type])
        pc_swap_numbers(words, count * WORD, layouts[record->type]);
}

/* Stored names are binary, and are given an empty key, which no reader knows. */
static void swap_note(struct perf_event_header *record)
{
    enum { BEFORE_KEY = 2 * WORD, TAIL = 4 * WORD };
    char *body = (char *)(record + 1);
    if (record->size < HEADER_SIZE + BEFORE_KEY + WORD + TAIL)
        return;
    pc_swap_words(body, BEFORE_KEY);
    pc_swap_numbers((char *)record + record->size - TAIL, TAIL, "448448");
    if (strncmp(body + BEFORE_KEY, "name", strlen("name")) == 0)
        body[BEFORE_KEY] = '\0';
}

/* All of a kernel's record is first swapped as words, which gives its event. What was not a word
 * is then mended. */
int pc_swap_records(struct pc_description *description, char *records, size_t size)
{
    int result = 0;
    for (size_t at = 0; at < size && result == 0;) {
        struct perf_event_header *record = (void *)(records + at);
        pc_swap_numbers(record, HEADER_SIZE, "422");
        at += record->size;
        if (pc_is_note(record)) {
            swap_note(record);
            continue;
        }
        pc_swap_words(record + 1, record->size - HEADER_SIZE);
        struct pc_read_event *read =
            (struct pc_read_event *)pc_record_event(&description->capture, record);
        if (read && record->type == PERF_RECORD_SAMPLE)
            result = swap_sample(description, read, record);
        else if (read)
            swap_sideband(&read->attr.fields, record);
    }
    return result;
}
