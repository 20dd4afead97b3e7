#include "lib/breakdown/recipe.h"

#include "lib/base/error.h"
#include "lib/breakdown/latency.h"

static bool is_same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static bool is_same_event(const struct pc_item *a, const struct pc_item *b)
{
    bool same = a->alternative_count == b->alternative_count &&
                is_same_text(a->filter, b->filter) && is_same_text(a->functions, b->functions) &&
                a->modifiers.flags == b->modifiers.flags;
    for (size_t i = 0; same && i < a->alternative_count; i++)
        same = is_same_text(a->alternatives[i].text, b->alternatives[i].text);
    return same;
}

static void make_span(const struct pc_breakdown_settings *settings, struct pc_recipe *recipe)
{
    struct pc_recipe_step start = {.action = PC_ACTION_START}, end = {.action = PC_ACTION_END};
    struct pc_span *span = &recipe->span;
    *span = (struct pc_span){
        .match_count = settings->match_from.count, .nests = true, .subject = PC_SUBJECT_OWNER};
    for (size_t i = 0; i < span->match_count; i++) {
        bool of_thread = strcmp(settings->match_from.names[i], "thread") == 0 &&
                         strcmp(settings->match_to.names[i], "thread") == 0;
        size_t place = of_thread ? 0 : i;
        start.match[i] = start.match[place];
        end.match[i] = end.match[place];
        start.match[place] = settings->match_from.names[i];
        end.match[place] = settings->match_to.names[i];
        span->within_thread |= of_thread;
    }
    if (span->within_thread)
        span->subject = PC_SUBJECT_RUNNING;
    /* From one hit to the next, the first has no start and the last no end. */
    span->expects_strays = is_same_event(settings->from, settings->to);
    recipe->match_origin = settings->match_from.origin;
    recipe->part_count = span->expects_strays ? 1 : 2;
    if (span->expects_strays) {
        recipe->parts[0] = (struct pc_recipe_part){*settings->from, {end, start}, 2};
    } else {
        recipe->parts[0] = (struct pc_recipe_part){*settings->from, {start}, 1};
        recipe->parts[1] = (struct pc_recipe_part){*settings->to, {end}, 1};
    }
}

/* The key that a ready-made span always has comes first. */
static int add_keys(struct pc_arena *arena, const struct pc_fields *more, struct pc_fields *by,
                    struct pcollect_error *error)
{
    const char **names = PC_NEW(arena, const char *, by->count + more->count);
    size_t count = by->count;
    if (!names)
        return pc_no_memory(error);
    if (count)
        names[0] = by->names[0];
    for (size_t i = 0; i < more->count; i++)
        if (!by->count || strcmp(more->names[i], by->names[0]) != 0)
            names[count++] = more->names[i];
    if (count > PC_MOST_KEYS)
        return pc_fail(error, -EINVAL, "%s: with '%s', 'by' has more than the limit of %d fields",
                       more->origin, names[0], PC_MOST_KEYS);
    *by = (struct pc_fields){names, count, more->origin ?: by->origin};
    return 0;
}

int pc_recipe_for(struct pc_arena *arena, const struct pc_item *item,
                  const struct pc_alternative *alternative, bool needs_owners,
                  struct pc_recipe *recipe, struct pcollect_error *error)
{
    static const struct pc_breakdown_settings none;
    const struct pc_breakdown_settings *settings = item->breakdown ?: &none;
    *recipe = (struct pc_recipe){.sum = settings->sum,
                                 .histogram = settings->histogram,
                                 .match_origin = alternative->origin};
    recipe->is_span = settings->from || pc_is_latency_spec(alternative->text);
    if (recipe->is_span && (settings->sum.count || settings->histogram.count || item->unit))
        return pc_fail(error, -EINVAL, "%s: %.200s is a histogram of times in ns, so it takes no sum, histogram or unit",
                       settings->sum.origin ?: settings->histogram.origin ?: alternative->origin, alternative->text);
    if (recipe->is_span && (item->brace || item->modifiers.flags || item->modifiers.precise))
        return pc_fail(error, -EINVAL,
                       "%s: %.200s is a span, which takes no modifiers and cannot be in braces",
                       item->origin, item->name ?: alternative->text);
    if (settings->from) {
        make_span(settings, recipe);
    } else if (recipe->is_span) {
        int result = pc_latency_recipe(arena, item, alternative, needs_owners, recipe, error);
        if (result < 0)
            return pc_fail_at(error, result, "%s: %.200s", alternative->origin, alternative->text);
    } else {
        recipe->parts[recipe->part_count++] =
            (struct pc_recipe_part){*item, {{.action = PC_ACTION_ADD}}, 1};
    }
    return add_keys(arena, &settings->by, &recipe->by, error);
}
