/* The header for people. */
#include "cli/attr.h"
#include "cli/view/describe/describe.h"
#include "lib/base/clock.h"
#include "lib/base/cpuset.h"
#include "lib/recording/capture.h"

enum { MOST_IDS_SHOWN = 16 };

struct header {
    const struct pcollect_capture *capture;
    void (*visit)(void *context, const char *name, const char *value);
    void *context;
    struct pc_buffer text;
};

/* Gives the text so far as one fact. */
static void emit(struct header *header, const char *name)
{
    if (header->text.length && pc_buffer_string(&header->text))
        header->visit(header->context, name, header->text.data);
    header->text.length = 0;
}

static void emit_text(struct header *header, const char *name, const char *value)
{
    pc_buffer_text(&header->text, value ?: "");
    emit(header, name);
}

static void emit_time(struct header *header)
{
    time_t seconds = (time_t)(header->capture->wall_ns / PC_SECOND);
    struct tm parts;
    char date[64];
    if (!seconds || !gmtime_r(&seconds, &parts) ||
        !strftime(date, sizeof date, "%F %T UTC", &parts))
        return;
    pc_buffer_printf(&header->text, "%s%s", date,
                     header->capture->clock_ns ? "" : " (when the file was last changed)");
    emit(header, "captured");
}

static void emit_command_line(struct header *header)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    for (size_t i = 0; i < header->capture->invocation_count; i++) {
        const char *word = header->capture->invocation[i];
        const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
        pc_buffer_printf(&header->text, "%s%s", i ? " " : "", quote);
        for (; *word; word++)
            pc_buffer_append(&header->text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
        pc_buffer_text(&header->text, quote);
    }
    emit(header, "command line");
}

static int place_of(const struct pcollect_capture_cpu *cpu, bool node)
{
    return node ? cpu->node : cpu->package;
}

static size_t count_cores(const struct pcollect_capture *capture, const struct pc_cpuset *cpus)
{
    size_t cores = 0;
    PC_EACH_CPU (cpu, cpus) {
        int first = pc_cpuset_next(cpus, -1);
        while (capture->cpus[first].core != capture->cpus[cpu].core ||
               capture->cpus[first].die != capture->cpus[cpu].die)
            first = pc_cpuset_next(cpus, first);
        cores += first == cpu;
    }
    return cores;
}

static void emit_places(struct header *header, bool nodes)
{
    const struct pcollect_capture *capture = header->capture;
    struct pc_cpuset seen = {0};
    for (int cpu = 0; capture->cpus && (size_t)cpu < capture->cpu_count; cpu++) {
        struct pc_cpuset members = {0};
        int place = place_of(&capture->cpus[cpu], nodes);
        if (place < 0 || pc_cpuset_has(&seen, cpu))
            continue;
        for (int other = cpu; (size_t)other < capture->cpu_count; other++)
            if (place_of(&capture->cpus[other], nodes) == place)
                pc_cpuset_add(&members, other);
        pc_cpuset_unite(&seen, &members);
        pc_buffer_printf(&header->text, "%s %d: CPUs ", nodes ? "node" : "package", place);
        pc_cpuset_format(&members, &header->text);
        size_t cores = nodes ? 0 : count_cores(capture, &members);
        if (cores)
            pc_buffer_printf(&header->text, " on %zu core%s", cores, cores == 1 ? "" : "s");
        emit(header, "topology");
    }
}

static void emit_machine(struct header *header)
{
    const struct pcollect_capture *capture = header->capture;
    struct pc_buffer *text = &header->text;
    emit_text(header, "host", capture->hostname);
    emit_text(header, "kernel", capture->kernel_release);
    emit_text(header, "architecture", capture->architecture);
    emit_text(header, "cpu", capture->cpu_model);
    emit_text(header, "cpu id", capture->cpu_id);
    if (capture->cpu_count)
        pc_buffer_printf(text, "%u online of %zu", capture->cpus_online, capture->cpu_count);
    emit(header, "cpus");
    if (capture->memory_bytes)
        pc_buffer_printf(text, "%llu MiB", (unsigned long long)(capture->memory_bytes >> 20));
    emit(header, "memory");
    emit_places(header, false);
    emit_places(header, true);
    for (size_t i = 0; i < capture->pmu_count; i++)
        pc_buffer_printf(text, "%s%s=%u", i ? " " : "", capture->pmus[i].name,
                         capture->pmus[i].type);
    emit(header, "pmus");
    for (size_t i = 0; i < capture->build_id_count; i++)
        if (strcmp(capture->build_ids[i].path, PC_KERNEL_NAME) == 0 && !text->length)
            for (size_t j = 0; j < capture->build_ids[i].length; j++)
                pc_buffer_printf(text, "%02x", capture->build_ids[i].bytes[j]);
    emit(header, "kernel build");
}

static void emit_event(struct header *header, const struct pcollect_capture_event *event)
{
    struct pc_buffer *text = &header->text;
    pc_buffer_printf(text, "%s%s", event->name, event->replaced ? " (until a reload)" : "");
    emit(header, "event");
    pc_buffer_text(text, event->group);
    if (event->target)
        pc_buffer_printf(text, ", on %s", event->target);
    if (event->cpus)
        pc_buffer_printf(text, ", CPUs %s", event->cpus);
    if (event->packages)
        pc_buffer_printf(text, ", packages %s", event->packages);
    emit(header, "  in group");
    emit_text(header, "  spec",
              event->spec && strcmp(event->spec, event->name) != 0 ? event->spec : NULL);
    emit_text(header, "  filter", event->filter);
    emit_text(header, "  functions", event->functions);
    emit_text(header, "  probe", event->probe);
    pc_append_attr(text, event->attr, false);
    emit(header, "  attr");
    for (size_t i = 0; i < event->id_count && i < MOST_IDS_SHOWN; i++)
        pc_buffer_printf(text, "%s%llu", i ? " " : "", (unsigned long long)event->ids[i]);
    if (event->id_count > MOST_IDS_SHOWN)
        pc_buffer_printf(text, " and %zu more", event->id_count - MOST_IDS_SHOWN);
    emit(header, "  ids");
}

static void emit_kernel_group(struct header *header, const struct pcollect_capture_event *leader)
{
    for (size_t i = 0; i < leader->member_count; i++)
        pc_buffer_printf(&header->text, "%s%s", i ? "," : "{",
                         header->capture->events[leader->index + i]->name);
    pc_buffer_char(&header->text, '}');
    emit(header, "kernel group");
}

void pc_header_visit(const struct pcollect_capture *capture,
                     void (*visit)(void *context, const char *name, const char *value),
                     void *context)
{
    struct header header = {.capture = capture, .visit = visit, .context = context};
    emit_time(&header);
    emit_text(&header, "recorded by", capture->writer);
    emit_command_line(&header);
    emit_machine(&header);
    for (size_t i = 0; i < capture->label_count; i++) {
        pc_buffer_printf(&header.text, "%s=%s", capture->labels[i].name, capture->labels[i].value);
        emit(&header, "label");
    }
    for (size_t i = 0; i < capture->event_count; i++)
        emit_event(&header, capture->events[i]);
    for (size_t i = 0; i < capture->event_count; i++)
        if (capture->events[i]->member_count > 1)
            emit_kernel_group(&header, capture->events[i]);
    pc_buffer_free(&header.text);
}
