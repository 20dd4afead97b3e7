#include "cli/view/report/trace_text.h"

#include "cli/process.h"
#include "cli/view/text/memory.h"
#include "lib/analysis/profile/resolver.h"

#include <dlfcn.h>
#include <traceevent/event-parse.h>

#define LIBRARY "libtraceevent.so.1"
// clang-format off
#define EACH_FUNCTION(DO) \
    DO(tep_alloc) DO(tep_free) DO(tep_set_long_size) DO(tep_set_file_bigendian) \
    DO(tep_set_function_resolver) DO(tep_parse_format) DO(tep_print_event) \
    DO(trace_seq_init) DO(trace_seq_reset) DO(trace_seq_terminate) DO(trace_seq_destroy)
// clang-format on

/* Each has a handle of its own, since events of several recordings may share an id. */
struct pc_parsed_tracepoint {
    struct tep_handle *handle;
    struct tep_event *event; /* NULL if it has no text worth having */
    bool tried;
};

struct pc_trace_library {
#define DECLARE(name) __typeof__(name) *(name);
    EACH_FUNCTION(DECLARE)
    struct trace_seq line;
};

static struct pc_trace_library *load(void)
{
    struct pc_trace_library *library = PC_ALLOCATE(struct pc_trace_library, 1);
    void *file = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    bool whole = file;
#define FIND(name) whole = whole && (library->name = dlsym(file, #name));
    EACH_FUNCTION(FIND)
    if (!whole) {
        pc_say("tracepoints' fields are shown as numbers, because " LIBRARY " is not installed");
        free(library);
        return NULL;
    }
    void (*set_level)(int) = dlsym(file, "tep_set_loglevel");
    if (set_level)
        set_level(0);
    library->trace_seq_init(&library->line);
    return library;
}

static char *name_address(void *context, unsigned long long *address, char **module)
{
    struct pc_kernel *kernel = context;
    struct pc_place place =
        pc_kernel_place(kernel, pc_space_find(kernel->space, *address), *address);
    const struct pc_frame *frame = place.frame ? kernel->binaries->frames.items[place.frame] : NULL;
    *module = NULL;
    if (!frame || !frame->named)
        return NULL;
    *address -= place.offset;
    return (char *)frame->name;
}

/* The library divides without looking, so only a constant other than 0 may be a divisor. */
static bool may_divide_by_zero(const char *print)
{
    bool quoted = false;
    for (const char *at = print; *at; at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (*at == '"')
            quoted = !quoted;
        else if (!quoted && (*at == '/' || *at == '%') &&
                 !strspn(at + 1 + strspn(at + 1, " "), "123456789"))
            return true;
    }
    return false;
}

/* The kernel's text has a system call's arguments in unsigned hexadecimal, and adds nothing to a
 * probe's. A traced function is named by its frame already. */
static bool has_better_text(const struct pcollect_capture_event *event,
                            const struct pc_trace_format *format)
{
    const char *print = event->format ? strstr(event->format, "\nprint fmt:") : NULL;
    return print && format->name && !event->probe && !pc_traces_functions(event) &&
           !pc_trace_is_system_call(format) && !may_divide_by_zero(print);
}

static void parse(struct pc_trace_text *text, const struct pcollect_capture_event *event,
                  const struct pc_trace_format *format, struct pc_parsed_tracepoint *parsed)
{
    const struct pc_trace_library *library = text->library;
    int long_size = (int)sizeof(long);
    for (size_t i = 0; i < format->field_count; i++)
        if (format->fields[i].kind == PC_FIELD_NUMBER &&
            (strchr(format->fields[i].type, '*') || strcmp(format->fields[i].type, "long") == 0 ||
             strcmp(format->fields[i].type, "unsigned long") == 0))
            long_size = (int)format->fields[i].size;
    parsed->handle = pc_must(library->tep_alloc());
    library->tep_set_long_size(parsed->handle, long_size);
    library->tep_set_file_bigendian(parsed->handle, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
                                                        ? TEP_BIG_ENDIAN
                                                        : TEP_LITTLE_ENDIAN);
    library->tep_set_function_resolver(parsed->handle, name_address, text->kernel);
    /* Under the system "ftrace", the library would look for more than the format has. */
    if (library->tep_parse_format(parsed->handle, &parsed->event, event->format,
                                  strlen(event->format), "event") != 0)
        parsed->event = NULL;
}

/* The library trusts the data to be of this format. */
static bool fits(const struct pcollect_sample *sample, const struct pc_trace_format *format)
{
    struct pc_trace_value value;
    uint16_t id;
    if (sample->raw_size < sizeof id)
        return false;
    for (size_t i = 0; i < format->field_count; i++)
        if (!pc_trace_field_value(&format->fields[i], sample->raw, sample->raw_size, &value))
            return false;
    memcpy(&id, sample->raw, sizeof id);
    return id == format->id;
}

static struct pc_parsed_tracepoint *parsed_for(struct pc_trace_text *text,
                                               const struct pcollect_capture_event *event,
                                               const struct pc_trace_format *format)
{
    while (text->events.count <= event->index)
        PC_APPEND(&text->events, (struct pc_parsed_tracepoint){0});
    struct pc_parsed_tracepoint *parsed = &text->events.items[event->index];
    if (!parsed->tried && !text->unavailable && has_better_text(event, format)) {
        text->library = text->library ?: load();
        text->unavailable = !text->library;
        if (text->library)
            parse(text, event, format, parsed);
    }
    parsed->tried = true;
    return parsed;
}

const char *pc_trace_text_of(struct pc_trace_text *text, const struct pcollect_sample *sample,
                             const struct pc_trace_format *format)
{
    const struct pc_parsed_tracepoint *parsed = parsed_for(text, sample->event, format);
    if (!text->library || !parsed->event || !fits(sample, format))
        return NULL;
    struct pc_trace_library *library = text->library;
    struct tep_record record = {.data = (void *)sample->raw, .size = (int)sample->raw_size};
    library->trace_seq_reset(&library->line);
    library->tep_print_event(parsed->handle, &library->line, &record, "%s", TEP_PRINT_INFO);
    library->trace_seq_terminate(&library->line);
    bool failed =
        parsed->event->flags & TEP_EVENT_FL_FAILED || library->line.state != TRACE_SEQ__GOOD;
    return failed || !library->line.len ? NULL : library->line.buffer;
}

void pc_trace_text_free(struct pc_trace_text *text)
{
    for (size_t i = 0; i < text->events.count; i++)
        if (text->events.items[i].handle)
            text->library->tep_free(text->events.items[i].handle);
    if (text->library)
        text->library->trace_seq_destroy(&text->library->line);
    free(text->library);
    free(text->events.items);
}
