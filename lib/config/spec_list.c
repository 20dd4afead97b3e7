#include "lib/config/spec_list.h"

#include "lib/base/ascii.h"
#include "lib/base/error.h"

struct splitter {
    struct pc_event_list *list;
    struct pcollect_error *error;
    const char *brace;   /* the open one, or NULL */
    size_t first_member; /* of the open brace */
    char stops[6];       /* what ends an event */
};

enum { QUOTE_STOP = 4 }; /* where `stops` holds the open quote, if any */

/* Opening quotes and braces. A name before a brace is allowed, and means nothing. */
static int take_openers(struct splitter *splitter)
{
    struct pc_event_list *list = splitter->list;
    for (;; list->cursor = pc_skip_space(list->cursor + 1)) {
        const char *brace = list->cursor + pc_word_length(list->cursor, "-.");
        if (pc_is_quote(*list->cursor) && !splitter->stops[QUOTE_STOP]) {
            splitter->stops[QUOTE_STOP] = *list->cursor;
            continue;
        }
        if (*brace != '{')
            return 0;
        if (splitter->brace)
            return pc_fail(splitter->error, -EINVAL, "braces cannot be nested");
        splitter->brace = list->cursor = brace;
        splitter->first_member = list->events.count;
        list->braces++;
    }
}

static int take_event(struct splitter *splitter)
{
    struct pc_event_list *list = splitter->list;
    struct pc_listed_event event = {.text = list->cursor,
                                    .brace = splitter->brace ? list->braces : 0};
    event.length = pc_trimmed_length(event.text, pc_spec_length(event.text, splitter->stops));
    if (!event.length)
        return pc_fail(splitter->error, -EINVAL, "an event is missing before '%.40s'", event.text);
    if (list->events.count == PC_MAX_EVENTS)
        return pc_fail(splitter->error, -EINVAL, "more than the limit of %d events", PC_MAX_EVENTS);
    list->cursor += event.length;
    return PC_PUSH(&list->events, event) < 0 ? pc_no_memory(splitter->error) : 0;
}

static int close_brace(struct splitter *splitter)
{
    struct pc_event_list *list = splitter->list;
    struct pc_modifiers modifiers = {0};
    if (!splitter->brace)
        return pc_fail(splitter->error, -EINVAL, "a '}' has no '{' before it");
    splitter->brace = NULL;
    if (*list->cursor == ':') {
        size_t length = pc_word_length(list->cursor + 1, "");
        if (pc_modifiers_parse(list->cursor + 1, length, &modifiers, splitter->error) < 0)
            return -EINVAL;
        list->cursor += 1 + length;
    }
    for (size_t i = splitter->first_member; i < list->events.count; i++)
        list->events.items[i].modifiers = modifiers;
    return 0;
}

/* Closing quotes and braces, and the separator that must come before another event. */
static int take_closers(struct splitter *splitter)
{
    struct pc_event_list *list = splitter->list;
    bool separated = false;
    for (list->trailing_comma = false; *list->cursor;) {
        char next = *list->cursor++;
        if (next == '}') {
            separated = list->trailing_comma = false;
            if (close_brace(splitter) < 0)
                return -EINVAL;
        } else if (next == splitter->stops[QUOTE_STOP]) {
            splitter->stops[QUOTE_STOP] = '\0';
        } else if (next == ',' && !list->trailing_comma) {
            separated = list->trailing_comma = true;
        } else if (pc_is_space(next)) {
            separated |= next == '\n';
        } else {
            list->cursor--;
            return separated ? 0
                             : pc_fail(splitter->error, -EINVAL,
                                       "a comma is missing before '%.40s'", list->cursor);
        }
    }
    return 0;
}

int pc_event_list_split(struct pc_event_list *list, const char *text, struct pcollect_error *error)
{
    struct splitter splitter = {.list = list, .error = error, .stops = ",\n{}"};
    list->events.count = 0;
    list->trailing_comma = false;
    for (list->cursor = pc_skip_space(text); *list->cursor;) {
        int result = take_openers(&splitter);
        if (result == 0 && *list->cursor)
            result = take_event(&splitter) ?: take_closers(&splitter);
        if (result < 0)
            return result;
    }
    if (splitter.stops[QUOTE_STOP])
        return pc_fail(error, -EINVAL, "the closing %c is missing", splitter.stops[QUOTE_STOP]);
    if (!splitter.brace)
        return 0;
    list->cursor = splitter.brace;
    return pc_fail(error, -EINVAL, "a '{' has no closing '}'");
}
