/* [event] and [span] sections, and the lists of events that groups have. */
#include "lib/base/number.h"
#include "lib/config/compiler.h"
#include "lib/config/spec_list.h"

#include <stdlib.h>

enum { MAX_ALTERNATIVES = 64 };

/* Goes through the events of a key's values, knowing the line that each is on. */
struct walk {
    struct pc_compiler *compiler;
    struct pc_event_list list;
    const struct pc_value *value;
    const char *counted; /* how far the value's lines have been counted */
    unsigned line;
    const char *origin; /* of that line, in the settings */
    PC_VECTOR(struct pc_item) items;
    PC_VECTOR(struct pc_alternative) alternatives;
};

static void move_to(struct walk *walk, const char *place)
{
    unsigned line = walk->line;
    for (; walk->counted < place; walk->counted++)
        walk->line += *walk->counted == '\n';
    if (walk->line == line || !walk->value->file)
        return;
    const char *origin =
        pc_arena_printf(walk->compiler->arena, "%s:%u", walk->value->file, walk->line);
    walk->compiler->out_of_memory |= !origin;
    walk->origin = origin ? origin : walk->origin;
}

static int walk_values(struct walk *walk, const struct pc_value *value,
                       int (*visit)(struct walk *walk, const struct pc_listed_event *event))
{
    int result = 0;
    for (; value && result == 0; value = value->more) {
        walk->value = value;
        walk->counted = value->text;
        walk->line = value->line;
        walk->origin = pc_keep(walk->compiler, value->origin);
        result = pc_event_list_split(&walk->list, value->text, walk->compiler->error);
        if (result < 0)
            move_to(walk, walk->list.cursor);
        for (size_t i = 0; result == 0 && i < walk->list.events.count; i++) {
            move_to(walk, walk->list.events.items[i].text);
            result = visit(walk, &walk->list.events.items[i]);
        }
    }
    return pc_blame(walk->compiler->error, result, walk->origin);
}

static void end_walk(struct walk *walk)
{
    free(walk->list.events.items);
    free(walk->items.items);
    free(walk->alternatives.items);
}

static int compile_spec(struct walk *walk, const struct pc_listed_event *event,
                        struct pc_alternative *alternative)
{
    struct pc_compiler *compiler = walk->compiler;
    struct pc_parsed_spec parsed;
    char *text = pc_arena_strndup(compiler->arena, event->text, event->length), *end = text;
    if (!text)
        return pc_no_memory(compiler->error);
    /* A term list may be wrapped between its terms. */
    for (const char *next = text; *next; *end++ = *next++) {
        const char *after = next + strspn(next, "\n");
        if (after != next && !strchr(",/", end[-1]) && !strchr(",/", *after))
            return pc_fail(compiler->error, -EINVAL, "a comma or a '/' is missing before '%.*s'",
                           (int)strcspn(after, "\n"), after);
        next = after;
    }
    *end = '\0';
    *alternative = (struct pc_alternative){text, walk->origin};
    return pc_spec_parse(&compiler->scratch, text, &parsed, compiler->error);
}

static int add_alternative(struct walk *walk, const struct pc_listed_event *event)
{
    struct pcollect_error *error = walk->compiler->error;
    struct pc_alternative alternative = {"", NULL};
    if (event->brace || (walk->list.events.count > 1 && event != walk->list.events.items &&
                         !memchr(event[-1].text, '\n', (size_t)(event->text - event[-1].text))))
        return pc_fail(error, -EINVAL,
                       "a spec is one event; give each alternative a line of its own, and list "
                       "events to count together in a group's 'events'");
    if (walk->alternatives.count == MAX_ALTERNATIVES)
        return pc_fail(error, -EINVAL, "more than the limit of %d specs for one [event]",
                       MAX_ALTERNATIVES);
    int result = compile_spec(walk, event, &alternative);
    if (result == 0 && walk->alternatives.count &&
        pc_is_latency_spec(alternative.text) != pc_is_latency_spec(walk->alternatives.items->text))
        return pc_fail(
            error, -EINVAL,
            "a latency spec is a span, so it cannot be an alternative to one that is counted");
    return result ?: PC_PUSH(&walk->alternatives, alternative) < 0 ? pc_no_memory(error) : 0;
}

static int compile_scale(struct pc_compiler *compiler, const struct pc_section *section,
                         struct pc_item *item)
{
    const struct pc_value *scale = pc_section_value(section, "scale");
    if (pc_compile_shown(compiler, pc_section_value(section, "unit"), &item->unit) < 0)
        return -EINVAL;
    if (!scale)
        return 0;
    int result = pc_parse_double(scale->text, &item->scale, NULL);
    if (result == -ENOMEM)
        return pc_no_memory(compiler->error);
    if (result < 0 || item->scale <= 0)
        return pc_fail(compiler->error, -EINVAL,
                       "%s: bad scale '%.200s': it must be a number above 0, such as 64 or 0.5",
                       scale->origin, scale->text);
    if (!item->unit || !item->unit[0])
        return pc_fail(compiler->error, -EINVAL, "%s: a scale needs a unit", scale->origin);
    return 0;
}

/* In "a/b, c" the comma would be taken for one between terms. */
static int check_name(struct walk *walk, const struct pc_section *section)
{
    struct pc_compiler *compiler = walk->compiler;
    const char *list = pc_arena_printf(&compiler->scratch, "%s,x", section->name);
    int result = list ? pc_event_list_split(&walk->list, list, NULL) : -ENOMEM;
    if (result == -ENOMEM)
        return pc_no_memory(compiler->error);
    if (result == 0 && walk->list.events.items[0].length == strlen(section->name))
        return 0;
    return pc_fail(compiler->error, -EINVAL,
                   "%s: no list of events could name [%s %.200s]: leave slashes, commas, "
                   "braces and quotes out of its name",
                   section->origin, pc_section_kind_name(section->kind), section->name);
}

/* Leaves item->breakdown NULL if the section has none of its keys. */
static int compile_breakdown(struct pc_compiler *compiler, const struct pc_section *section,
                             struct pc_item *item)
{
    struct pc_breakdown_settings settings = {0};
    int result = pc_compile_breakdown(compiler, section, &settings);
    if (result < 0 || !(settings.by.count + settings.sum.count + settings.histogram.count))
        return result;
    if (settings.histogram.count && item->scale != 0)
        return pc_fail(
            compiler->error, -EINVAL,
            "%s: a histogram has the field's own values, so it takes a unit but no scale",
            settings.histogram.origin);
    item->breakdown = pc_arena_copy(compiler->arena, &settings, sizeof(settings));
    return item->breakdown ? 0 : pc_no_memory(compiler->error);
}

static int compile_declared(struct walk *walk, const struct pc_section *section,
                            struct pc_item *item)
{
    struct pc_compiler *compiler = walk->compiler;
    const struct pc_value *filter = pc_section_value(section, "filter");
    const struct pc_value *functions = pc_section_value(section, "functions");
    walk->alternatives.count = 0;
    int result = walk_values(walk, pc_section_value(section, "spec"), add_alternative)
                     ?: pc_compile_text(compiler, filter, &item->filter)
                     ?: pc_compile_text(compiler, functions, &item->functions) 
                     ?: compile_scale(compiler, section, item)
                     ?: compile_breakdown(compiler, section, item) ?: check_name(walk, section);
    if (result < 0)
        return result;
    if (!walk->alternatives.count)
        return pc_fail(compiler->error, -EINVAL, "%s: [event %.200s] has no spec", section->origin,
                       section->name);
    item->filter_origin = pc_keep(compiler, filter      ? filter->origin
                                            : functions ? functions->origin
                                                        : section->origin);
    item->alternatives = PC_KEEP(compiler->arena, &walk->alternatives);
    item->alternative_count = walk->alternatives.count;
    return item->alternatives ? 0 : pc_no_memory(compiler->error);
}

/* --filter makes an [event] that is named SPEC or SPEC#2. The name alone must tell this, because
 * --print-config writes such an [event] like any other. */
static void decide_naming(struct pc_item *item)
{
    const char *spec = item->alternatives->text;
    size_t length = strlen(spec);
    bool is_span = item->breakdown && item->breakdown->from;
    item->number = "";
    if (!is_span && strcmp(item->name, "default") == 0) {
        item->naming = PC_NAMED_BY_CHOSEN_SPEC;
    } else if (!is_span && item->alternative_count == 1 && strncmp(item->name, spec, length) == 0 &&
               (item->name[length] == '\0' || item->name[length] == '#')) {
        item->naming = PC_NAMED_BY_SPEC;
        item->number = item->name + length;
    } else {
        item->naming = PC_NAMED_BY_USER;
    }
}

static int compile_item(struct walk *walk, const struct pc_listed_event *event,
                        struct pc_item *item)
{
    struct pc_compiler *compiler = walk->compiler;
    struct pc_modifiers own;
    const struct pc_section *section =
        pc_config_find_event(compiler->config, event->text, event->length, &own);
    if (!section) {
        struct pc_alternative *only = PC_NEW(compiler->arena, struct pc_alternative, 1);
        const char *colon = memrchr(event->text, ':', event->length);
        if (colon)
            section = pc_config_find_event(compiler->config, event->text,
                                           (size_t)(colon - event->text), &own);
        *item = (struct pc_item){.naming = PC_NAMED_BY_SPEC,
                                 .number = "",
                                 .alternatives = only,
                                 .alternative_count = 1,
                                 .filter_origin = walk->origin,
                                 .modifiers = event->modifiers,
                                 .follows_event = section != NULL};
        return only ? compile_spec(walk, event, only) : pc_no_memory(compiler->error);
    }
    size_t index = pc_declared_index(compiler->config, section);
    compiler->used[index] = true;
    *item = compiler->declared[index];
    item->name = pc_arena_strndup(compiler->arena, event->text, event->length);
    if (!item->name)
        return pc_no_memory(compiler->error);
    decide_naming(item);
    item->modifiers = own;
    return pc_modifiers_merge(&item->modifiers, event->modifiers, true, compiler->error);
}

static int add_item(struct walk *walk, const struct pc_listed_event *event)
{
    struct pcollect_error *error = walk->compiler->error;
    struct pc_item item;
    if (++walk->compiler->item_count > PC_MAX_EVENTS)
        return pc_fail(error, -EINVAL, "more than the limit of %d events", PC_MAX_EVENTS);
    int result = compile_item(walk, event, &item);
    item.origin = walk->origin;
    item.brace = event->brace;
    return result ?: PC_PUSH(&walk->items, item) < 0 ? pc_no_memory(error) : 0;
}

/* ---- Spans ---- */

static int check_end(struct walk *walk, const struct pc_listed_event *event)
{
    struct pcollect_error *error = walk->compiler->error;
    struct pc_modifiers own;
    const struct pc_section *section =
        pc_config_find_event(walk->compiler->config, event->text, event->length, &own);
    if (walk->items.count || event->brace)
        return pc_fail(error, -EINVAL, "each end of a span is one event");
    if (section && section->kind == PC_SECTION_SPAN)
        return pc_fail(error, -EINVAL, "'%.200s' is a span, and each end of a span is one event",
                       section->name);
    int result = add_item(walk, event);
    if (result < 0)
        return result;
    const struct pc_item *end = walk->items.items;
    if (end->breakdown || end->unit)
        return pc_fail(error, -EINVAL,
                       "[event %.200s] has by, sum, histogram or a unit, which the end of a span "
                       "cannot use; 'by' can go in the [span]",
                       end->name);
    if (pc_item_is_span(end))
        return pc_fail(error, -EINVAL, "'%.200s' is a span, and each end of a span is one event",
                       end->alternatives->text);
    return 0;
}

static int compile_end(struct walk *walk, const struct pc_section *section, const char *key,
                       const struct pc_item **end)
{
    struct pc_compiler *compiler = walk->compiler;
    walk->items.count = 0;
    int result = walk_values(walk, pc_section_value(section, key), check_end);
    if (result < 0)
        return result;
    if (!walk->items.count)
        return pc_fail(compiler->error, -EINVAL, "%s: [span %.200s] needs '%s = SPEC'",
                       section->origin, section->name, key);
    *end = PC_KEEP(compiler->arena, &walk->items);
    return *end ? 0 : pc_no_memory(compiler->error);
}

static int compile_span(struct walk *walk, const struct pc_section *section, struct pc_item *item)
{
    struct pc_compiler *compiler = walk->compiler;
    const struct pc_section *namesake =
        pc_config_find(compiler->config, PC_SECTION_EVENT, section->name);
    if (namesake)
        return pc_fail(compiler->error, -EINVAL,
                       "%s: [span %.200s] has the name of the [event] at %s; rename one",
                       section->origin, section->name, namesake->origin);
    struct pc_breakdown_settings *span = PC_NEW(compiler->arena, struct pc_breakdown_settings, 1);
    if (!span)
        return pc_no_memory(compiler->error);
    int result = compile_end(walk, section, "from", &span->from)
                     ?: compile_end(walk, section, "to", &span->to)
                     ?: pc_compile_breakdown(compiler, section, span)
                     ?: pc_compile_match(compiler, section, span)
                     ?: check_name(walk, section);
    if (result == 0 && span->from)
        *item = (struct pc_item){.alternatives = span->from->alternatives,
                                 .alternative_count = span->from->alternative_count,
                                 .filter_origin = span->from->filter_origin,
                                 .breakdown = span};
    return result;
}

/* ---- All of them ---- */

static const struct pc_section *declared_section(const struct pcollect_config *config, size_t index)
{
    const struct pc_sections *events = &config->sections[PC_SECTION_EVENT];
    return index < events->all.count
               ? events->all.items[index]
               : config->sections[PC_SECTION_SPAN].all.items[index - events->all.count];
}

int pc_compile_declared_events(struct pc_compiler *compiler)
{
    const struct pc_sections *sections = compiler->config->sections;
    size_t count = sections[PC_SECTION_EVENT].all.count + sections[PC_SECTION_SPAN].all.count;
    struct walk walk = {.compiler = compiler};
    compiler->declared_count = count;
    compiler->declared = PC_NEW(&compiler->scratch, struct pc_item, count);
    compiler->used = PC_NEW(&compiler->scratch, bool, count);
    if (!compiler->declared || !compiler->used)
        return pc_no_memory(compiler->error);
    int result = 0;
    for (size_t i = 0; i < count && result == 0; i++) {
        const struct pc_section *section = declared_section(compiler->config, i);
        result = section->kind == PC_SECTION_SPAN
                     ? compile_span(&walk, section, &compiler->declared[i])
                     : compile_declared(&walk, section, &compiler->declared[i]);
    }
    end_walk(&walk);
    return result;
}

/* A switch happens in the kernel. Naming the levels keeps a lack of permission from leaving that
 * out, and with it every sample. */
static int add_off_cpu(struct walk *walk, const struct pc_value *asked)
{
    struct pc_compiler *compiler = walk->compiler;
    const char *origin = pc_keep(compiler, asked->origin);
    struct pc_alternative spec = {"context-switches:uk", origin};
    struct pc_item item = {.name = "off-cpu",
                           .naming = PC_NAMED_BY_USER,
                           .number = "",
                           .origin = origin,
                           .filter_origin = origin,
                           .alternatives = pc_arena_copy(compiler->arena, &spec, sizeof spec),
                           .alternative_count = 1,
                           .off_cpu = true};
    return item.alternatives && PC_PUSH(&walk->items, item) == 0 ? 0
                                                                 : pc_no_memory(compiler->error);
}

int pc_compile_items(struct pc_compiler *compiler, const struct pc_section *section,
                     struct pc_group_settings *group)
{
    struct walk walk = {.compiler = compiler};
    int result = walk_values(&walk, pc_section_value(section, "events"), add_item);
    if (result == 0 && group->off_cpu)
        result = add_off_cpu(&walk, pc_section_value(section, "off_cpu"));
    if (result == 0 && !walk.items.count && !pc_section_value(section, "metrics"))
        result = pc_fail(compiler->error, -EINVAL, "%s: [group %.200s] has no events or metrics",
                         section->origin, section->name);
    if (result == 0 && !(group->items = PC_KEEP(compiler->arena, &walk.items)))
        result = pc_no_memory(compiler->error);
    group->item_count = result == 0 ? walk.items.count : 0;
    end_walk(&walk);
    return result;
}

/* The spec in some group that looks most like a misspelling of the name, or NULL. */
static const struct pc_item *find_misspelling(const struct pc_settings *settings, const char *name)
{
    const struct pc_item *nearest = NULL;
    size_t length = strlen(name);
    struct pc_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < settings->group_count; i++)
        for (size_t j = 0; j < settings->groups[i].item_count; j++) {
            const struct pc_item *item = &settings->groups[i].items[j];
            if (item->name)
                continue;
            const char *text = item->alternatives->text;
            if (item->follows_event && strncmp(text, name, length) == 0 && text[length] == ':')
                return item;
            pc_suggest(&suggestion, text);
            if (strcmp(suggestion.best, text) == 0)
                nearest = item;
        }
    return nearest;
}

/* Otherwise a forgotten or misspelt name would silently leave its event uncounted. */
int pc_check_events_used(struct pc_compiler *compiler)
{
    for (size_t i = 0; i < compiler->declared_count; i++) {
        const struct pc_section *event = declared_section(compiler->config, i);
        const char *kind = pc_section_kind_name(event->kind);
        if (compiler->used[i])
            continue;
        const struct pc_item *near = find_misspelling(compiler->settings, event->name);
        const char *text = near ? near->alternatives->text : "", *colon = strrchr(text, ':');
        struct pc_modifiers modifiers;
        if (near && near->follows_event && colon &&
            pc_modifiers_parse(colon + 1, strlen(colon + 1), &modifiers, compiler->error) < 0)
            return pc_fail_at(compiler->error, -EINVAL,
                              "%s: no group lists [%s %.200s], unless as %s", near->origin, kind,
                              event->name, text);
        if (near)
            return pc_fail(compiler->error, -EINVAL,
                           "%s: '%s' is not %s [%s], and no group lists the one at %s; did you "
                           "mean '%s'?",
                           near->origin, text, event->kind == PC_SECTION_SPAN ? "a" : "an", kind,
                           event->origin, event->name);
        return pc_fail(compiler->error, -EINVAL,
                       "%s: no group lists [%s %.200s]; add it to a group's events", event->origin,
                       kind, event->name);
    }
    return 0;
}
