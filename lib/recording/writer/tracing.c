/* Tracepoint formats, in the container that perf shares with trace-cmd (its version 6). */
#include "lib/base/file.h"
#include "lib/recording/record_build.h"
#include "lib/recording/writer/describe.h"

#include <unistd.h>

enum { LARGEST_FILE = 4 << 20, MOST_FILLER = 128 << 10, FILLER_RECORD = 16 << 10 };

static void put_sized(struct pc_buffer *out, const char *text, size_t length, bool wide)
{
    if (wide)
        pc_put_u64(out, length);
    else
        pc_put_u32(out, (uint32_t)length);
    pc_buffer_append(out, text, length);
}

/* The layouts of ftrace's own buffer mean nothing to samples, but perf refuses empty ones. */
static const char usual_page_layout[] = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                                        "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
                                        "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n";

/* `otherwise` stands in for a file that cannot be read. */
static void put_file(struct pc_buffer *out, const struct pcollect_host *host, const char *path,
                     const char *otherwise, bool wide)
{
    struct pc_buffer text = {0};
    int fd = host ? host->open_file(host, path) : -1;
    if (fd < 0 || pc_read_all(fd, &text, LARGEST_FILE) < 0)
        put_sized(out, otherwise, strlen(otherwise), wide);
    else
        put_sized(out, text.data, text.length, wide);
    pc_close(&fd);
    pc_buffer_free(&text);
}

static bool is_in(const struct pcollect_capture_event *event, const char *system, size_t length)
{
    return event->format && strncmp(event->tracepoint, system, length) == 0 &&
           event->tracepoint[length] == ':';
}

static void put_formats(struct pc_buffer *out, const struct pc_perf_description *description,
                        const char *system, size_t length)
{
    size_t count_at = out->length;
    uint32_t count = 0;
    pc_put_u32(out, 0);
    for (size_t i = 0; i < description->count; i++) {
        const struct pcollect_capture_event *event = description->events[i];
        if (is_in(event, system, length)) {
            put_sized(out, event->format, strlen(event->format), true);
            pc_perf_set_u32(out, count_at, ++count);
        }
    }
}

static void put_systems(struct pc_buffer *out, const struct pc_perf_description *description)
{
    size_t count_at = out->length;
    uint32_t count = 0;
    pc_put_u32(out, 0);
    for (size_t i = 0; i < description->count; i++) {
        const struct pcollect_capture_event *event = description->events[i];
        if (!event->format || is_in(event, "ftrace", strlen("ftrace")))
            continue;
        size_t length = strcspn(event->tracepoint, ":"), earlier = i;
        while (earlier && !is_in(description->events[earlier - 1], event->tracepoint, length))
            earlier--;
        if (earlier)
            continue;
        pc_buffer_append(out, event->tracepoint, length);
        pc_buffer_char(out, '\0');
        put_formats(out, description, event->tracepoint, length);
        pc_perf_set_u32(out, count_at, ++count);
    }
}

/* Some tracepoints store only the address of a constant string, which the kernel lists apart. */
static bool points_to_strings(const struct pcollect_capture_event *event)
{
    return event->format && !is_in(event, "syscalls", strlen("syscalls")) &&
           strstr(event->format, "field:const char * ");
}

static void put_container(struct pc_buffer *out, const struct pc_perf_description *description)
{
    bool strings = false;
    pc_buffer_text(out, PC_TRACING_MAGIC);
    pc_put_text(out, "0.6");
    pc_buffer_char(out, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    pc_buffer_char(out, sizeof(long));
    pc_put_u32(out, (uint32_t)getpagesize());
    pc_put_text(out, "header_page");
    put_file(out, description->host, "kernel/tracing/events/header_page", usual_page_layout, true);
    pc_put_text(out, "header_event");
    put_file(out, description->host, "kernel/tracing/events/header_event", "\n", true);
    put_formats(out, description, "ftrace", strlen("ftrace"));
    put_systems(out, description);
    pc_put_u32(out, 0); /* kernel symbols */
    for (size_t i = 0; i < description->count; i++)
        strings |= points_to_strings(description->events[i]);
    if (strings)
        put_file(out, description->host, "kernel/tracing/printk_formats",
                 description->capture->trace_strings ?: "", false);
    else
        pc_put_u32(out, 0);
    pc_put_u64(out, 0); /* process names */
}

/* Updates of a type that perf passes over, of `size` bytes in all. That is never less than one
 * needs. */
static void put_filler(struct pc_buffer *out, size_t size, uint64_t id)
{
    while (size && !out->failed) {
        size_t length = size < (size_t)2 * FILLER_RECORD ? size : FILLER_RECORD;
        size_t end = out->length + length;
        struct perf_event_header header = {.type = PC_RECORD_EVENT_UPDATE,
                                           .size = (uint16_t)length};
        pc_buffer_append(out, &header, sizeof header);
        pc_put_u64(out, PC_UPDATE_NOTE);
        pc_put_u64(out, id);
        while (out->length < end && !out->failed)
            pc_buffer_char(out, '\0');
        size -= length;
    }
}

/* A reload adds a container. perf reads only that one, but stops unless the record gives the size
 * of all so far. Filler makes up the difference, so that the size is true for other readers too. */
void pc_perf_describe_tracepoints(struct pc_buffer *out,
                                  const struct pc_perf_description *description)
{
    /* The record is 12 bytes, and the container follows it. */
    struct perf_event_header header = {.type = PC_RECORD_TRACING_DATA,
                                       .size = sizeof header + sizeof(uint32_t)};
    bool needed = false;
    for (size_t i = description->known; i < description->count; i++)
        needed |= description->events[i]->format != NULL;
    if (!needed)
        return;
    pc_buffer_append(out, &header, sizeof header);
    pc_put_u32(out, 0);
    size_t start = out->length;
    put_container(out, description);
    size_t earlier = *description->tracing_bytes <= MOST_FILLER ? *description->tracing_bytes : 0;
    *description->tracing_bytes += out->length - start;
    pc_put_padding(out, start - earlier);
    put_filler(out, earlier, description->events[description->known]->ids[0]);
    pc_perf_set_u32(out, start - sizeof(uint32_t), (uint32_t)(out->length - start));
}
