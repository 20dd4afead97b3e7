#include "lib/breakdown/compile.h"

#include "lib/base/error.h"
#include "lib/breakdown/fields.h"

/* A rule, with what it is made from. */
struct draft {
    const struct pc_ingredient *ingredient;
    const struct pc_recipe_step *step;
    struct pc_rule *rule;
};

struct compilation {
    const struct pc_recipe *recipe;
    struct pc_breakdown *breakdown;
    struct draft *drafts;
    size_t draft_count;
    struct pcollect_error *error;
};

#define EACH_DRAFT(draft, compilation)                                                             \
    for (const struct draft *(draft) = (compilation)->drafts;                                      \
         (draft) < (compilation)->drafts + (compilation)->draft_count; (draft)++)

static int find(const struct draft *draft, const char *name, struct pc_found_field *found,
                struct pcollect_error *error)
{
    return pc_find_field(draft->ingredient->format, draft->ingredient->name, name, found, error);
}

static int find_operand(const struct draft *draft, const char *name, struct pc_operand *operand,
                        struct pcollect_error *error)
{
    struct pc_found_field found = {0};
    int result = find(draft, name, &found, error);
    *operand = found.operand;
    return result;
}

static int blame(const struct compilation *compilation, int result, const char *origin)
{
    return result < 0 ? pc_fail_at(compilation->error, -EINVAL, "%s", origin) : 0;
}

static const char *kind_name(enum pc_field_kind kind)
{
    return kind == PC_FIELD_NUMBER ? "a number" : kind == PC_FIELD_TEXT ? "a text" : "an array";
}

/* ---- Conditions and matches ---- */

static int compile_step(const struct compilation *compilation, const struct draft *draft)
{
    const struct pc_recipe_step *step = draft->step;
    const struct pc_span *span = &compilation->recipe->span;
    struct pcollect_error *error = compilation->error;
    struct pc_rule *rule = draft->rule;
    int result = step->subject_comm
                     ? find_operand(draft, step->subject_comm, &rule->subject_comm, error)
                     : 0;
    rule->action = step->action;
    for (size_t i = 0; result == 0 && i < PC_MOST_CONDITIONS && step->conditions[i].field; i++) {
        const struct pc_named_condition *named = &step->conditions[i];
        rule->conditions[rule->condition_count++] = (struct pc_condition){
            .mask = named->mask, .value = named->value, .unequal = named->unequal};
        result = find_operand(draft, named->field, &rule->conditions[i].number, error);
    }
    for (size_t i = 0; result == 0 && i < span->match_count; i++) {
        const struct draft *first = compilation->drafts;
        if (i == 0 && span->within_thread)
            rule->match[i].source = PC_OPERAND_THREAD;
        else if (!step->match[i][0])
            rule->match[i] = (struct pc_operand){PC_OPERAND_CONSTANT, .number = UINT64_MAX};
        else
            result = find_operand(draft, step->match[i], &rule->match[i], error);
        if (result == 0 && rule->match[i].field.kind != first->rule->match[i].field.kind)
            result = pc_fail(error, -EINVAL,
                             "'%s' of %s is %s and '%s' of %s is %s, so they never match",
                             first->step->match[i], first->ingredient->name,
                             kind_name(first->rule->match[i].field.kind), step->match[i],
                             draft->ingredient->name, kind_name(rule->match[i].field.kind));
    }
    return blame(compilation, result, compilation->recipe->match_origin);
}

/* A probe has frames only where they are the same at both ends. */
static void compile_frames(const struct compilation *compilation)
{
    bool all = true;
    EACH_DRAFT(draft, compilation)
    all &= pc_trace_format_find(draft->ingredient->format, "frame") != NULL;
    EACH_DRAFT(draft, compilation)
    if (all)
        find_operand(draft, "frame", &draft->rule->frame, NULL);
}

/* ---- Keys ---- */

enum side { AT_START, AT_END };

static bool is_on(const struct draft *draft, enum side side)
{
    enum pc_action action = draft->step->action;
    if (side == AT_END)
        return action == PC_ACTION_END;
    return action == PC_ACTION_ADD || action == PC_ACTION_START ||
           action == PC_ACTION_START_IF_IDLE;
}

/* 2 if each event of that side has the field, 1 if for some it is only one that all hits have. */
static int side_has(const struct compilation *compilation, enum side side, const char *name,
                    struct pcollect_error *error)
{
    int has = 2;
    EACH_DRAFT(draft, compilation)
    {
        struct pc_found_field found;
        int result = is_on(draft, side) ? find(draft, name, &found, error) : -EINVAL;
        if (result == -ENOENT)
            return 0;
        if (result == 0 &&
            (pc_operand_is_of_task(&found.operand) || found.operand.source == PC_OPERAND_CPU))
            has = 1;
    }
    return has;
}

/* Takes "from." or "to." off the name. */
static int choose_side(const struct compilation *compilation, const char **name, enum side *side)
{
    const struct pc_recipe *recipe = compilation->recipe;
    struct pcollect_error at_start, at_end;
    *side = recipe->keys_from_end ? AT_END : AT_START;
    if (!recipe->is_span || recipe->keys_from_end)
        return 0;
    if (strncmp(*name, "from.", strlen("from.")) == 0 ||
        strncmp(*name, "to.", strlen("to.")) == 0) {
        *side = **name == 't' ? AT_END : AT_START;
        *name = strchr(*name, '.') + 1;
        return 0;
    }
    int start_has = side_has(compilation, AT_START, *name, &at_start),
        end_has = side_has(compilation, AT_END, *name, &at_end);
    *side = end_has > start_has ? AT_END : AT_START;
    return start_has || end_has ? 0
                                : pc_fail(compilation->error, -EINVAL, "%s; and %s",
                                          at_start.message, at_end.message);
}

static int compile_key(const struct compilation *compilation, size_t index)
{
    const char *name = compilation->recipe->by.names[index];
    struct pc_key_description *key = &compilation->breakdown->keys[index];
    const struct draft *first = NULL;
    enum side side;
    key->name = name;
    if (choose_side(compilation, &name, &side) < 0)
        return -EINVAL;
    EACH_DRAFT(draft, compilation)
    {
        struct pc_found_field found;
        if (!is_on(draft, side))
            continue;
        if (find(draft, name, &found, compilation->error) < 0)
            return -EINVAL;
        const struct pc_trace_field *field = &found.operand.field;
        if (compilation->recipe->span.hears_everyone && pc_operand_is_of_task(&found.operand))
            return pc_fail(compilation->error, -EINVAL,
                           "other tasks are running when this span starts and ends, so 'by' cannot "
                           "have '%s'; put it in 'per'",
                           name);
        if (first && field->kind != key->kind)
            return pc_fail(compilation->error, -EINVAL, "'%s' is %s in %s, but %s in %s", name,
                           kind_name(key->kind), first->ingredient->name, kind_name(field->kind),
                           draft->ingredient->name);
        if (!first) {
            first = draft;
            key->kind = field->kind;
            key->style = found.style;
        }
        key->is_signed |= field->kind == PC_FIELD_NUMBER && field->is_signed;
        draft->rule->keys[index] = found.operand;
    }
    return 0;
}

/* ---- The value ---- */

static int compile_value(const struct compilation *compilation, const char *name)
{
    struct pc_breakdown *breakdown = compilation->breakdown;
    const struct draft *needs_all_bits = NULL;
    EACH_DRAFT(draft, compilation)
    {
        const struct pc_trace_field *field = &draft->rule->value.field;
        if (find_operand(draft, name, &draft->rule->value, compilation->error) < 0)
            return -EINVAL;
        if (field->kind != PC_FIELD_NUMBER)
            return pc_fail(
                compilation->error, -EINVAL,
                "'%s' of %s is %s, which cannot be added up; 'by' can count each of its values",
                name, draft->ingredient->name, kind_name(field->kind));
        breakdown->is_signed |= field->is_signed;
        if (!field->is_signed && field->size == sizeof(uint64_t))
            needs_all_bits = draft;
    }
    if (breakdown->is_signed && needs_all_bits)
        return pc_fail(compilation->error, -EINVAL,
                       "'%s' is unsigned in %s but signed in others of these events; give those an "
                       "event of their own",
                       name, needs_all_bits->ingredient->name);
    return 0;
}

static int add_taps(struct pc_arena *arena, struct compilation *compilation,
                    const struct pc_ingredient *ingredients, size_t count)
{
    struct pc_tap *taps = PC_NEW(arena, struct pc_tap, count);
    compilation->drafts = PC_NEW(arena, struct draft, count * PC_MOST_STEPS);
    if (!taps || !compilation->drafts)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        const struct pc_recipe_part *part = &compilation->recipe->parts[ingredients[i].part];
        struct pc_rule *rules = PC_NEW(arena, struct pc_rule, part->step_count);
        if (!rules)
            return -ENOMEM;
        taps[i] = (struct pc_tap){ingredients[i].event, ingredients[i].format, part->item.filter,
                                  rules, part->step_count};
        for (size_t j = 0; j < part->step_count; j++)
            compilation->drafts[compilation->draft_count++] =
                (struct draft){&ingredients[i], &part->steps[j], &rules[j]};
    }
    compilation->breakdown->taps = taps;
    compilation->breakdown->tap_count = count;
    return 0;
}

int pc_breakdown_compile(struct pc_arena *arena, const struct pc_recipe *recipe,
                         const struct pc_ingredient *ingredients, size_t count,
                         struct pc_breakdown **made, struct pcollect_error *error)
{
    struct pc_breakdown *breakdown = *made = PC_NEW(arena, struct pc_breakdown, 1);
    struct pc_span *span = pc_arena_copy(arena, &recipe->span, sizeof(*span));
    struct compilation compilation = {.recipe = recipe, .breakdown = breakdown, .error = error};
    const struct pc_fields *value = recipe->sum.count ? &recipe->sum : &recipe->histogram;
    if (!breakdown || !span || add_taps(arena, &compilation, ingredients, count) < 0)
        return pc_no_memory(error);
    breakdown->span = recipe->is_span ? span : NULL;
    breakdown->key_count = recipe->by.count;
    breakdown->measure = recipe->is_span || recipe->histogram.count ? PC_MEASURE_HISTOGRAM
                         : recipe->sum.count                        ? PC_MEASURE_SUM
                                                                    : PC_MEASURE_HITS;
    int result = 0;
    EACH_DRAFT(draft, &compilation)
    result = result ?: compile_step(&compilation, draft);
    for (size_t i = 0; result == 0 && i < recipe->by.count; i++)
        result = blame(&compilation, compile_key(&compilation, i), recipe->by.origin);
    if (result == 0 && value->count)
        result = blame(&compilation, compile_value(&compilation, value->names[0]), value->origin);
    if (result == 0 && recipe->uses_frames)
        compile_frames(&compilation);
    return result;
}
