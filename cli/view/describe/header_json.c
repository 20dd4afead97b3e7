/* The header for programs. */
#include "cli/attr.h"
#include "cli/view/describe/describe.h"
#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/recording/perfdata.h"

static const char *comma(size_t index)
{
    return index ? "," : "";
}

static void put_event(struct pc_buffer *text, const struct pcollect_capture_event *event)
{
    pc_buffer_text(text, "{\"name\":");
    pc_escape_json(text, event->name);
#define PUT_NOTE(field) pc_json_member(text, #field, event->field);
    PC_EVENT_NOTES(PUT_NOTE)
#undef PUT_NOTE
    pc_json_member(text, "tracepoint", event->tracepoint);
    pc_buffer_printf(text, ",\"leader\":%zu%s,\"ids\":[", event->leader->index,
                     event->replaced ? ",\"replaced\":true" : "");
    for (size_t i = 0; i < event->id_count; i++)
        pc_buffer_printf(text, "%s%llu", comma(i), (unsigned long long)event->ids[i]);
    pc_buffer_text(text, "],\"attr\":");
    pc_append_attr(text, event->attr, true);
    pc_buffer_char(text, '}');
}

static void put_machine(struct pc_buffer *text, const struct pcollect_capture *capture)
{
    pc_json_member(text, "host", capture->hostname);
    pc_json_member(text, "kernel", capture->kernel_release);
    pc_json_member(text, "architecture", capture->architecture);
    pc_json_member(text, "cpu", capture->cpu_model);
    pc_json_member(text, "cpu_id", capture->cpu_id);
    if (capture->memory_bytes)
        pc_buffer_printf(text, ",\"memory_bytes\":%llu", (unsigned long long)capture->memory_bytes);
    if (capture->cpu_count)
        pc_buffer_printf(text, ",\"cpus_online\":%u", capture->cpus_online);
    pc_buffer_text(text, ",\"topology\":[");
    for (size_t i = 0; capture->cpus && i < capture->cpu_count; i++) {
        const struct pcollect_capture_cpu *cpu = &capture->cpus[i];
        pc_buffer_printf(text, "%s{\"cpu\":%zu,\"core\":%d,\"die\":%d,\"package\":%d,\"node\":%d}",
                         comma(i), i, cpu->core, cpu->die, cpu->package, cpu->node);
    }
    pc_buffer_text(text, "],\"pmus\":{");
    for (size_t i = 0; i < capture->pmu_count; i++) {
        pc_buffer_text(text, comma(i));
        pc_escape_json(text, capture->pmus[i].name);
        pc_buffer_printf(text, ":%u", capture->pmus[i].type);
    }
    pc_buffer_text(text, "},\"build_ids\":{");
    for (size_t i = 0; i < capture->build_id_count; i++) {
        pc_buffer_text(text, comma(i));
        pc_escape_json(text, capture->build_ids[i].path);
        pc_buffer_text(text, ":\"");
        for (size_t j = 0; j < capture->build_ids[i].length; j++)
            pc_buffer_printf(text, "%02x", capture->build_ids[i].bytes[j]);
        pc_buffer_char(text, '"');
    }
    pc_buffer_char(text, '}');
}

void pc_header_json(struct pc_buffer *text, const struct pcollect_capture *capture)
{
    if (capture->wall_ns)
        pc_buffer_printf(text, "{\"time\":%llu.%06u",
                         (unsigned long long)(capture->wall_ns / PC_SECOND),
                         (unsigned)(capture->wall_ns % PC_SECOND / 1000));
    else
        pc_buffer_text(text, "{\"time\":null");
    pc_json_member(text, "recorded_by", capture->writer);
    pc_buffer_text(text, ",\"command_line\":[");
    for (size_t i = 0; i < capture->invocation_count; i++) {
        pc_buffer_text(text, comma(i));
        pc_escape_json(text, capture->invocation[i]);
    }
    pc_buffer_char(text, ']');
    put_machine(text, capture);
    pc_buffer_text(text, ",\"labels\":{");
    for (size_t i = 0; i < capture->label_count; i++) {
        pc_buffer_text(text, comma(i));
        pc_escape_json(text, capture->labels[i].name);
        pc_buffer_char(text, ':');
        pc_escape_json(text, capture->labels[i].value);
    }
    pc_buffer_text(text, "},\"events\":[");
    for (size_t i = 0; i < capture->event_count; i++) {
        pc_buffer_text(text, comma(i));
        put_event(text, capture->events[i]);
    }
    pc_buffer_text(text, "]}\n");
}
