#include "cli/view/export/page.h"

#include "lib/base/escape.h"
#include "lib/base/format.h"

#define EMBED(symbol, file)                                                                        \
    __asm__(".pushsection .rodata\n" #symbol ":\n.incbin \"" PAGE_DIRECTORY "/" file               \
            "\"\n.byte 0\n.popsection");                                                           \
    extern const char(symbol)[] __attribute__((visibility("hidden")))

EMBED(pc_page_html, "page.html");
EMBED(pc_page_css, "page.css");
EMBED(pc_page_js, "page.js");
EMBED(pc_page_diff_js, "page_diff.js");

/* With no "<", nothing in a string can end the script element that holds it. */
void pc_page_put_string(struct pc_page *page, const char *text)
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

void pc_page_put_number(struct pc_page *page, uint64_t number)
{
    pc_buffer_u64(page->out, number);
    pc_buffer_char(page->out, ',');
}

void pc_page_put_end(struct pc_page *page, const char *text)
{
    page->out->length -= pc_must_string(page->out)[page->out->length - 1] == ',';
    pc_buffer_text(page->out, text);
}

unsigned pc_page_kind_of(const struct pc_frame *frame)
{
    enum { USER, KERNEL, JIT, UNNAMED, INLINED };
    if (frame->inlined)
        return INLINED;
    if (pc_binary_in_kernel(frame->binary))
        return KERNEL;
    return frame->binary->identity->kind == PC_BINARY_JIT ? JIT : frame->named ? USER : UNNAMED;
}

void pc_page_begin_event(struct pc_page *page, const struct pc_analysis *analysis, uint32_t event,
                         const char *name)
{
    pc_buffer_text(page->out, "{\"name\":");
    pc_page_put_string(page, name);
    pc_buffer_text(page->out, "\"unit\":");
    pc_page_put_string(page, pc_event_unit(analysis->capture->events[event]));
    pc_buffer_text(page->out, "\"callers\":");
    pc_page_put_number(page, pc_event_has_stacks(analysis->capture->events[event]));
    pc_buffer_text(page->out, "\"samples\":");
    pc_page_put_number(page, pc_analysis_totals(analysis, event).samples);
    pc_buffer_text(page->out, "\"lost\":");
    pc_page_put_number(page, pc_analysis_totals(analysis, event).lost);
    pc_buffer_text(page->out, "\"stacks\":[");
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
size_t pc_page_put_stacks(struct pc_page *page, const struct pc_profile *profile, uint32_t event,
                          size_t next)
{
    const struct pc_stack *previous = NULL;
    for (; next < profile->stacks.count && profile->stacks.items[next]->origin.event == event;
         next++) {
        const struct pc_stack *stack = profile->stacks.items[next];
        pc_sink_spill(page->sink);
        if (!previous || strcmp(previous->origin.comm, stack->origin.comm) != 0)
            pc_page_put_string(page, stack->origin.comm);
        uint32_t shared = previous ? shared_depth(previous, stack) : 0;
        pc_page_put_number(page, stack->amount.samples);
        pc_page_put_number(page, stack->amount.weight);
        pc_page_put_number(page, shared);
        pc_page_put_number(page, stack->depth - shared);
        for (uint32_t i = stack->depth - shared; i-- > 0;)
            pc_page_put_number(page, stack->frames[i] - 1);
        previous = stack;
    }
    return next;
}

/* Copies the template up to a marker, and returns what follows that. */
static const char *put_until(struct pc_page *page, const char *template, const char *marker)
{
    const char *found = strstr(template, marker);
    pc_buffer_append(page->out, template, (size_t)(found - template));
    return found + strlen(marker);
}

void pc_page_write(struct pc_page *page, void (*put_profile)(struct pc_page *page))
{
    page->out = &page->sink->text;
    const char *rest = put_until(page, pc_page_html, "@STYLE@");
    pc_buffer_text(page->out, pc_page_css);
    rest = put_until(page, rest, "@PROFILE@");
    put_profile(page);
    rest = put_until(page, rest, "@SCRIPT@");
    pc_buffer_text(page->out, page->compares ? pc_page_diff_js : "");
    pc_buffer_text(page->out, pc_page_js);
    pc_buffer_text(page->out, rest);
    pc_buffer_free(&page->json);
    pc_buffer_free(&page->text);
}
