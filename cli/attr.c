#include "cli/attr.h"

#include "lib/base/vector.h"

#include <inttypes.h>
#include <linux/perf_event.h>

enum { CONFIG3_OFFSET = 128, CONFIG4_OFFSET = 136 }; /* newer than some headers */

struct field {
    const char *name;
    uint64_t value;
    bool hex;
};

static uint64_t word_at(const struct perf_event_attr *attr, size_t offset)
{
    uint64_t word = 0;
    if (attr->size >= offset + sizeof(word))
        memcpy(&word, (const char *)attr + offset, sizeof(word));
    return word;
}

void pc_append_attr(struct pc_buffer *text, const struct perf_event_attr *attr, bool json)
{
    bool breakpoint = attr->type == PERF_TYPE_BREAKPOINT;
    const struct field fields[] = {
        {breakpoint ? "bp_addr" : "config1", attr->config1, true},
        {breakpoint ? "bp_len" : "config2", attr->config2, !breakpoint},
        {"config3", word_at(attr, CONFIG3_OFFSET), true},
        {"config4", word_at(attr, CONFIG4_OFFSET), true},
        {"bp_type", attr->bp_type, false},
        {attr->freq ? "sample_freq" : "sample_period", attr->sample_period, false},
        {"freq", attr->freq, false},
        {"sample_type", attr->sample_type, true},
        {"read_format", attr->read_format, true},
        {"branch_sample_type", attr->branch_sample_type, true},
        {"sample_regs_user", attr->sample_regs_user, true},
        {"sample_stack_user", attr->sample_stack_user, false},
        {"inherit", attr->inherit, false},
        {"pinned", attr->pinned, false},
        {"exclusive", attr->exclusive, false},
        {"exclude_user", attr->exclude_user, false},
        {"exclude_kernel", attr->exclude_kernel, false},
        {"exclude_hv", attr->exclude_hv, false},
        {"exclude_idle", attr->exclude_idle, false},
        {"exclude_host", attr->exclude_host, false},
        {"exclude_guest", attr->exclude_guest, false},
        {"precise_ip", attr->precise_ip, false}};

    pc_buffer_printf(
        text, json ? "{\"type\":%u,\"config\":\"0x%" PRIx64 "\"" : "type=%u config=0x%" PRIx64,
        attr->type, (uint64_t)attr->config);
    for (const struct field *field = fields; field < fields + PC_COUNT(fields); field++) {
        if (!field->value)
            continue;
        pc_buffer_printf(text, json ? ",\"%s\":" : " %s=", field->name);
        if (field->hex)
            pc_buffer_printf(text, json ? "\"0x%" PRIx64 "\"" : "0x%" PRIx64, field->value);
        else
            pc_buffer_printf(text, "%" PRIu64, field->value);
    }
    pc_buffer_text(text, json ? "}" : "");
}
