/* The data of the page that shows one profile. */
#include "cli/view/describe/describe.h"
#include "cli/view/export/export.h"
#include "cli/view/export/page.h"
#include "cli/view/text/table.h"

#include <inttypes.h>

struct report_page {
    struct pc_page page; /* first, so that it leads back here */
    const struct pc_analysis *analysis;
    const struct pc_page_facts *facts;
};

static const struct pc_analysis *analysis_of(const struct pc_page *page)
{
    return ((const struct report_page *)page)->analysis;
}

static void put_fact(void *context, const char *name, const char *value)
{
    pc_page_put_string(context, name);
    pc_page_put_string(context, value);
}

static void put_notice(void *context, const char *text)
{
    pc_page_put_string(context, text);
}

/* Each is a name, an object and a kind; or the number of a function, one of its lines and a kind.
 */
static void put_frames(struct pc_page *page)
{
    const struct pc_binaries *binaries = &analysis_of(page)->resolver.binaries;
    for (size_t id = 1; id < binaries->frames.count; id++) {
        const struct pc_frame *frame = binaries->frames.items[id];
        pc_sink_spill(page->sink);
        if (frame->line) {
            page->text.length = 0;
            pc_put_line(&page->text, frame->line);
            pc_page_put_number(page, frame->function->id - 1);
        } else {
            pc_page_put_string(page, frame->name);
        }
        pc_page_put_string(page, frame->line ? pc_must_string(&page->text) : frame->binary->name);
        pc_page_put_number(page, pc_page_kind_of(frame));
    }
}

/* Of every event, whichever is on show. */
static void put_losses(struct pc_page *page)
{
    const struct pc_analysis *analysis = analysis_of(page);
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
            pc_page_put_string(page, pc_must_string(&page->text));
    }
}

static void put_events(struct pc_page *page)
{
    const struct pc_analysis *analysis = analysis_of(page);
    size_t next = 0;
    for (uint32_t i = 0; i < analysis->events.count; i++) {
        if (!analysis->events.items[i].shown)
            continue;
        pc_page_begin_event(page, analysis, i, analysis->events.items[i].title);
        next = pc_page_put_stacks(page, &analysis->profile, i, next);
        pc_page_put_end(page, "]},");
    }
}

static void put_profile(struct pc_page *page)
{
    const struct pc_page_facts *facts = ((struct report_page *)page)->facts;
    pc_buffer_text(page->out, "{\"title\":");
    pc_page_put_string(page, facts->title);
    pc_buffer_text(page->out, "\"filter\":");
    pc_page_put_string(page, facts->filter);
    pc_buffer_text(page->out, "\"lines\":");
    pc_page_put_number(page, analysis_of(page)->caller_lines);
    pc_buffer_text(page->out, "\"duration\":");
    pc_page_put_number(page, pc_analysis_duration(analysis_of(page)));
    pc_buffer_text(page->out, "\"header\":[");
    pc_header_visit(analysis_of(page)->capture, put_fact, page);
    pc_page_put_end(page, "],\"damage\":");
    pc_page_put_string(page, facts->damage ?: "");
    pc_buffer_text(page->out, "\"missing\":");
    pc_page_put_number(page, pc_analysis_misses_samples(analysis_of(page)));
    pc_buffer_text(page->out, "\"notices\":[");
    put_losses(page);
    pc_analysis_notices(analysis_of(page), put_notice, page);
    pc_page_put_end(page, "],\"frames\":[");
    put_frames(page);
    pc_page_put_end(page, "],\"events\":[");
    put_events(page);
    pc_page_put_end(page, "]}");
}

void pc_export_html(const struct pc_analysis *analysis, const struct pc_page_facts *facts,
                    struct pc_sink *sink)
{
    struct report_page report = {{.sink = sink}, analysis, facts};
    pc_page_write(&report.page, put_profile);
}
