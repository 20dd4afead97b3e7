/* The page is page.html, with its style, its script and the profile as JSON put in. */
#include "cli/view/describe/describe.h"
#include "cli/view/export/export.h"
#include "cli/view/text/table.h"
#include "lib/base/escape.h"
#include "lib/base/format.h"

#include <inttypes.h>

#define EMBED(symbol, file)                                                                        \
    __asm__(".pushsection .rodata\n" #symbol ":\n.incbin \"" PAGE_DIRECTORY "/" file               \
            "\"\n.byte 0\n.popsection");                                                           \
    extern const char(symbol)[] __attribute__((visibility("hidden")))

EMBED(pc_page_html, "page.html");
EMBED(pc_page_css, "page.css");
EMBED(pc_page_js, "page.js");

struct page {
    const struct pc_analysis *analysis;
    struct pc_sink *sink;
    struct pc_buffer *out, json, text;
};

/* With no "<", nothing in a string can end the script element that holds it. */
static void put_string(struct page *page, const char *text)
{
    page->json.length = 0;
    pc_escape_json(&page->json, text);
    for (const char *at = pc_must_string(&page->json); *at;) {
        size_t plain = strcspn(at, "<");
        pc_buffer_append(page->out, at, plain);
        pc_buffer_text(page->out, at[plain] ? "\\u003c" : "");
        at += plain + (at[plain] != '\0');
    }
    pc_buffer_char(page->out, ',');
}

static void put_number(struct page *page, uint64_t number)
{
    pc_buffer_u64(page->out, number);
    pc_buffer_char(page->out, ',');
}

/* Every value is followed by a comma, which the end of its list or object takes back. */
static void put_end(struct page *page, const char *text)
{
    page->out->length -= pc_must_string(page->out)[page->out->length - 1] == ',';
    pc_buffer_text(page->out, text);
}

static void put_fact(void *context, const char *name, const char *value)
{
    put_string(context, name);
    put_string(context, value);
}

static void put_notice(void *context, const char *text)
{
    put_string(context, text);
}

/* Its place in the script's KINDS. */
static unsigned kind_of(const struct pc_frame *frame)
{
    enum { USER, KERNEL, JIT, UNNAMED, INLINED };
    if (frame->inlined)
        return INLINED;
    if (pc_binary_in_kernel(frame->binary))
        return KERNEL;
    return frame->binary->identity->kind == PC_BINARY_JIT ? JIT : frame->named ? USER : UNNAMED;
}

/* Each is a name, an object and a kind; or the number of a function, one of its lines and a kind.
 */
static void put_frames(struct page *page)
{
    const struct pc_binaries *binaries = &page->analysis->resolver.binaries;
    for (size_t id = 1; id < binaries->frames.count; id++) {
        const struct pc_frame *frame = binaries->frames.items[id];
        pc_sink_spill(page->sink);
        if (frame->line) {
            page->text.length = 0;
            pc_put_line(&page->text, frame->line);
            put_number(page, frame->function->id - 1);
        } else {
            put_string(page, frame->name);
        }
        put_string(page, frame->line ? pc_must_string(&page->text) : frame->binary->name);
        put_number(page, kind_of(frame));
    }
}

/* Of every event, whichever is on show. */
static void put_losses(struct page *page)
{
    const struct pc_analysis *analysis = page->analysis;
    for (size_t i = 0; i < analysis->events.count; i++) {
        const struct pcollect_capture_event *event = analysis->capture->events[i];
        uint64_t lost = pc_tally_lost(&analysis->tally, event);
        uint64_t throttles = pc_tally_of(&analysis->tally, event).throttles;
        page->text.length = 0;
        pc_buffer_printf(&page->text, "%s:", event->name);
        if (lost)
            pc_buffer_printf(&page->text, " %" PRIu64 " samples were lost.", lost);
        if (throttles)
            pc_buffer_printf(&page->text, " sampling was throttled %" PRIu64 " times.", throttles);
        if (lost || throttles)
            put_string(page, pc_must_string(&page->text));
    }
}

static uint32_t shared_depth(const struct pc_stack *a, const struct pc_stack *b)
{
    uint32_t depth = 0;
    while (depth < a->depth && depth < b->depth &&
           a->frames[a->depth - 1 - depth] == b->frames[b->depth - 1 - depth])
        depth++;
    return depth;
}

/* A command's name, then for each of its stacks: samples, weight, the number of outer frames that
 * the stack before has too, the number of others, and those. */
static size_t put_stacks(struct page *page, uint32_t event, size_t next)
{
    const struct pc_profile *profile = &page->analysis->profile;
    const struct pc_stack *previous = NULL;
    for (; next < profile->stacks.count && profile->stacks.items[next]->origin.event == event;
         next++) {
        const struct pc_stack *stack = profile->stacks.items[next];
        pc_sink_spill(page->sink);
        if (!previous || strcmp(previous->origin.comm, stack->origin.comm) != 0)
            put_string(page, stack->origin.comm);
        uint32_t shared = previous ? shared_depth(previous, stack) : 0;
        put_number(page, stack->amount.samples);
        put_number(page, stack->amount.weight);
        put_number(page, shared);
        put_number(page, stack->depth - shared);
        for (uint32_t i = stack->depth - shared; i-- > 0;)
            put_number(page, stack->frames[i] - 1);
        previous = stack;
    }
    return next;
}

static void put_events(struct page *page)
{
    const struct pc_analysis *analysis = page->analysis;
    size_t next = 0;
    for (uint32_t i = 0; i < analysis->events.count; i++) {
        if (!analysis->events.items[i].shown)
            continue;
        pc_buffer_text(page->out, "{\"name\":");
        put_string(page, analysis->events.items[i].title);
        pc_buffer_text(page->out, "\"unit\":");
        put_string(page, pc_event_unit(analysis->capture->events[i]));
        pc_buffer_text(page->out, "\"callers\":");
        put_number(page, pc_event_has_stacks(analysis->capture->events[i]));
        pc_buffer_text(page->out, "\"samples\":");
        put_number(page, pc_analysis_totals(analysis, i).samples);
        pc_buffer_text(page->out, "\"lost\":");
        put_number(page, pc_analysis_totals(analysis, i).lost);
        pc_buffer_text(page->out, "\"stacks\":[");
        next = put_stacks(page, i, next);
        put_end(page, "]},");
    }
}

static void put_profile(struct page *page, const struct pc_page_facts *facts)
{
    pc_buffer_text(page->out, "{\"title\":");
    put_string(page, facts->title);
    pc_buffer_text(page->out, "\"filter\":");
    put_string(page, facts->filter);
    pc_buffer_text(page->out, "\"lines\":");
    put_number(page, page->analysis->caller_lines);
    pc_buffer_text(page->out, "\"duration\":");
    put_number(page, pc_analysis_duration(page->analysis));
    pc_buffer_text(page->out, "\"header\":[");
    pc_header_visit(page->analysis->capture, put_fact, page);
    put_end(page, "],\"damage\":");
    put_string(page, facts->damage ?: "");
    pc_buffer_text(page->out, "\"missing\":");
    put_number(page, pc_analysis_misses_samples(page->analysis));
    pc_buffer_text(page->out, "\"notices\":[");
    put_losses(page);
    pc_analysis_notices(page->analysis, put_notice, page);
    put_end(page, "],\"frames\":[");
    put_frames(page);
    put_end(page, "],\"events\":[");
    put_events(page);
    put_end(page, "]}");
}

/* Copies the template up to a marker, and returns what follows that. */
static const char *put_until(struct page *page, const char *template, const char *marker)
{
    const char *found = strstr(template, marker);
    pc_buffer_append(page->out, template, (size_t)(found - template));
    return found + strlen(marker);
}

void pc_export_html(const struct pc_analysis *analysis, const struct pc_page_facts *facts,
                    struct pc_sink *sink)
{
    struct page page = {.analysis = analysis, .sink = sink, .out = &sink->text};
    const char *rest = put_until(&page, pc_page_html, "@STYLE@");
    pc_buffer_text(page.out, pc_page_css);
    rest = put_until(&page, rest, "@PROFILE@");
    put_profile(&page, facts);
    rest = put_until(&page, rest, "@SCRIPT@");
    pc_buffer_text(page.out, pc_page_js);
    pc_buffer_text(page.out, rest);
    pc_buffer_free(&page.json);
    pc_buffer_free(&page.text);
}
