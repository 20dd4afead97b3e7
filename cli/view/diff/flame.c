/* The data of the differential page. Each event is there twice, with the stacks from after and from
 * before, and page_diff.js compares the one on show with the other. */
#include "cli/view/describe/describe.h"
#include "cli/view/diff/profiles.h"
#include "cli/view/export/page.h"
#include "lib/base/format.h"

struct flame {
    struct pc_page page; /* first, so that it leads back here */
    const struct pc_profiles *profiles;
    const struct pc_comparison *comparison;
    const char *filter;
};

static void put_double(struct pc_page *page, double number)
{
    pc_buffer_double(page->out, number);
    pc_buffer_char(page->out, ',');
}

/* From the outermost frame in, so that neighbours share their callers. */
static int compare_stacks(const void *left, const void *right)
{
    const struct pc_stack *a = *(struct pc_stack *const *)left;
    const struct pc_stack *b = *(struct pc_stack *const *)right;
    int order = 0;
    for (uint32_t i = 1; !order && i <= a->depth && i <= b->depth; i++)
        order = PC_COMPARE(a->frames[a->depth - i], b->frames[b->depth - i]);
    return order ?: PC_COMPARE(a->depth, b->depth);
}

static void put_stacks(struct pc_page *page, const struct pc_profile_side *side, uint32_t event)
{
    const struct pc_profile *own = &side->analysis.profile;
    struct pc_profile matched = {0};
    struct pc_buffer room = {0};
    for (size_t i = 0; i < own->stacks.count; i++) {
        const struct pc_stack *stack = own->stacks.items[i];
        if (stack->origin.event != event)
            continue;
        struct pc_stack *copy =
            pc_must(pc_buffer_reserve(&room, sizeof(*copy) + stack->depth * sizeof(*copy->frames)));
        *copy = (struct pc_stack){.amount = stack->amount, .depth = stack->depth};
        for (uint32_t j = 0; j < stack->depth; j++)
            copy->frames[j] = side->functions[stack->frames[j]];
        pc_must_succeed(pc_profile_add(&matched, copy));
    }
    PC_SORT(&matched.stacks, compare_stacks);
    pc_page_put_stacks(page, &matched, 0, 0);
    pc_profile_free(&matched);
    pc_buffer_free(&room);
}

static void put_event(struct flame *flame, const struct pc_event_pair *pair, int which)
{
    struct pc_page *page = &flame->page;
    const struct pc_profile_side *side = &flame->profiles->sides[which];
    page->text.length = 0;
    pc_buffer_printf(&page->text, "%s %s", flame->comparison->rows.items[pair->row].name,
                     which == PC_BEFORE ? "before" : "after");
    pc_page_begin_event(page, &side->analysis, pair->events[which], pc_must_string(&page->text));
    put_stacks(page, side, pair->events[which]);
    pc_page_put_end(page, "]},");
}

/* For each function, in the order of the table: its frame, the amounts, and whether it is noise. */
static void put_changes(struct flame *flame, const struct pc_event_pair *pair)
{
    struct pc_page *page = &flame->page;
    const struct pc_compared *total = &flame->comparison->rows.items[pair->row];
    pc_buffer_text(page->out, "{\"scale\":");
    put_double(page, pair->scale);
    pc_buffer_text(page->out, "\"reach\":");
    put_double(page, total[pair->function_count].change.reach);
    pc_buffer_text(page->out, "\"totals\":[");
    put_double(page, total->change.before.value);
    put_double(page, total->change.after.value);
    pc_page_put_end(page, "],\"functions\":[");
    for (const struct pc_compared *row = total + 1; row <= total + pair->function_count; row++) {
        pc_sink_spill(page->sink);
        pc_buffer_char(page->out, '[');
        pc_page_put_number(page, row->function - 1);
        put_double(page, row->change.before.value);
        put_double(page, row->change.after.value);
        pc_page_put_number(page, pc_change_is_noise(&row->change));
        pc_page_put_end(page, "],");
    }
    pc_page_put_end(page, "]},");
}

static void put_fact(void *page, const char *name, const char *value)
{
    pc_page_put_string(page, name);
    pc_page_put_string(page, value);
}

static void put_description(struct flame *flame)
{
    struct pc_page *page = &flame->page;
    const struct pc_comparison *comparison = flame->comparison;
    bool missing = false;
    page->text.length = 0;
    pc_buffer_printf(&page->text, "%s \u2192 %s", comparison->paths[PC_BEFORE],
                     comparison->paths[PC_AFTER]);
    pc_buffer_text(page->out, "{\"title\":");
    pc_page_put_string(page, pc_must_string(&page->text));
    pc_buffer_text(page->out, "\"filter\":");
    pc_page_put_string(page, flame->filter);
    pc_buffer_text(page->out, "\"header\":[");
    for (int which = 0; which < PC_SIDES; which++) {
        const struct pc_analysis *analysis = &flame->profiles->sides[which].analysis;
        put_fact(page, which == PC_BEFORE ? "BEFORE" : "AFTER", comparison->paths[which]);
        pc_header_visit(analysis->capture, put_fact, page);
        missing |= pc_analysis_misses_samples(analysis);
    }
    pc_page_put_end(page, "],\"missing\":");
    pc_page_put_number(page, missing);
    pc_buffer_text(page->out, "\"notices\":[");
    for (size_t i = 0; i < comparison->notes.count; i++)
        pc_page_put_string(page, comparison->notes.items[i]);
    pc_page_put_end(page, "],");
}

static void put_profile(struct pc_page *page)
{
    struct flame *flame = (struct flame *)page;
    const struct pc_profiles *profiles = flame->profiles;
    put_description(flame);
    pc_buffer_text(page->out, "\"frames\":[");
    for (size_t i = 0; i < profiles->functions.count; i++) {
        const struct pc_function *function = profiles->functions.items[i];
        pc_sink_spill(page->sink);
        put_fact(page, function->name, function->frame->binary->name);
        pc_page_put_number(page, pc_page_kind_of(function->frame));
    }
    pc_page_put_end(page, "],\"changes\":[");
    for (size_t i = 0; i < profiles->pairs.count; i++)
        put_changes(flame, &profiles->pairs.items[i]);
    pc_page_put_end(page, "],\"events\":[");
    for (size_t i = 0; i < profiles->pairs.count; i++) {
        put_event(flame, &profiles->pairs.items[i], PC_AFTER);
        put_event(flame, &profiles->pairs.items[i], PC_BEFORE);
    }
    pc_page_put_end(page, "]}");
}

void pc_export_differential_html(const struct pc_profiles *profiles,
                                 const struct pc_comparison *comparison, const char *filter,
                                 struct pc_sink *sink)
{
    struct flame flame = {{.sink = sink, .compares = true}, profiles, comparison, filter};
    pc_page_write(&flame.page, put_profile);
}
