#include "lib/flight/trigger.h"

#include "lib/base/error.h"
#include "lib/base/format.h"
#include "lib/base/readings.h"
#include "lib/base/suggest.h"
#include "lib/breakdown/statistics.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_VALUES_SHOWN = 8 };

/* One name that a trigger may use. */
struct pc_trigger_term {
    const char *name;
    const struct pcollect_group *group;
    const struct pcollect_group *rival; /* another that has the name too, or NULL */
    size_t quantity;
    enum pc_statistic statistic; /* or 0 for the value */
};

struct binding {
    struct pc_trigger *trigger;
    struct pc_map terms;
    PC_VECTOR(const char *) names;
    bool has_times; /* such as 50ms */
};

static const struct pcollect_quantity *quantity_of(const struct pc_trigger_term *term)
{
    return term->group->quantities[term->quantity];
}

static int add_term(struct binding *binding, const char *name, struct pc_trigger_term model)
{
    struct pc_trigger_term *term = name ? pc_map_get_text(&binding->terms, name) : NULL;
    if (term) {
        term->rival = term->group == model.group ? term->rival : model.group;
        return 0;
    }
    model.name = name;
    if (!name || !(term = pc_arena_copy(&binding->trigger->arena, &model, sizeof(model))))
        return -ENOMEM;
    return pc_map_put_text(&binding->terms, name, term) ?: PC_PUSH(&binding->names, name);
}

/* A quantity that the machine lacks gets every name, so that using one gives its reason. */
static int add_terms(struct binding *binding, const struct pcollect_group *group, size_t index,
                     size_t name_length)
{
    struct pc_arena *arena = &binding->trigger->arena;
    const struct pcollect_quantity *quantity = group->quantities[index];
    bool has_statistics = (quantity->flags & PCOLLECT_QUANTITY_HISTOGRAM) || quantity->reason;
    int result = 0;
    for (int each = 0; result == 0 && each <= (has_statistics ? PC_STATISTIC_P99 : 0); each++) {
        struct pc_trigger_term term = {.group = group, .quantity = index, .statistic = each};
        const char *whole =
            pc_arena_printf(arena, "%s.%.*s%s%s", group->name, (int)name_length, quantity->name,
                            each ? "." : "", pc_statistic_name(term.statistic));
        result = add_term(binding, whole, term)
                     ?: add_term(binding, whole + strlen(group->name) + 1, term);
    }
    return result;
}

/* Without privilege, an event gets ":u" after the name that the user gave it. */
static int add_group(struct binding *binding, const struct pcollect_group *group)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < group->quantity_count; i++)
        result = add_terms(binding, group, i, strlen(group->quantities[i]->name));
    for (size_t i = 0; result == 0 && i < group->quantity_count; i++) {
        const char *name = group->quantities[i]->name, *colon = strrchr(name, ':');
        if (colon && strcmp(colon, ":u") == 0)
            result = add_terms(binding, group, i, (size_t)(colon - name));
    }
    return result;
}

static int refuse_unknown(const struct binding *binding, const char *name,
                          struct pcollect_error *error)
{
    struct pc_suggestion suggestion = {.typed = name};
    const char *dot = strrchr(name, '.');
    const struct pc_trigger_term *stem =
        dot ? pc_map_get(&binding->terms, name, (size_t)(dot - name)) : NULL;
    if (stem && (quantity_of(stem)->flags & PCOLLECT_QUANTITY_HISTOGRAM))
        return pc_fail(error, -EINVAL,
                       "%.200s has no %.40s here; there are .count, .sum, .mean, .min, .max, .p50, "
                       ".p90 and .p99",
                       stem->name, dot);
    if (stem)
        return pc_fail(error, -EINVAL, "%.200s has no %.40s, as it is not a histogram or a span",
                       stem->name, dot);
    if (!binding->names.count)
        return pc_fail(error, -EINVAL,
                       "no group counts '%.200s'; a trigger reads counts, not samples, so add a "
                       "[group] for it",
                       name);
    for (size_t i = 0; i < binding->names.count; i++)
        pc_suggest(&suggestion, binding->names.items[i]);
    return pc_fail(error, -EINVAL, "no group counts an event or has a metric '%.200s'%s", name,
                   pc_suggestion_hint(&suggestion));
}

static bool are_split_alike(const struct pcollect_quantity *one,
                            const struct pcollect_quantity *other)
{
    bool alike = one->by_count == other->by_count;
    for (size_t i = 0; alike && i < one->by_count; i++)
        alike = strcmp(one->by[i], other->by[i]) == 0;
    /* A metric does not say what it is split by. */
    return alike || one->kind == PCOLLECT_KIND_METRIC || other->kind == PCOLLECT_KIND_METRIC;
}

static int check_term(const struct binding *binding, const struct pc_trigger_term *term,
                      struct pcollect_error *error)
{
    const struct pc_trigger *trigger = binding->trigger;
    const struct pc_trigger_term *first = trigger->terms.count ? trigger->terms.items[0] : term;
    const struct pcollect_quantity *quantity = quantity_of(term);
    const char *end;
    if (term->rival)
        return pc_fail(error, -EINVAL, "groups %s and %s both have %s; write %s.%s",
                       term->group->name, term->rival->name, term->name, term->group->name,
                       term->name);
    if (quantity->reason)
        return pc_fail(error, -ENODEV, "it could never be true, as %s is not counted: %s",
                       quantity->name, quantity->reason);
    if (term->group != first->group)
        return pc_fail(error, -EINVAL, "%s and %s are of different groups; put them into one",
                       first->name, term->name);
    if (!are_split_alike(quantity_of(first), quantity))
        return pc_fail(error, -EINVAL, "%s and %s are split by different fields", first->name,
                       term->name);
    if (binding->has_times && pc_time_unit(quantity->unit, &end) > 1)
        return pc_fail(error, -EINVAL,
                       "%s is in %s, but a time such as 50ms is in ns; use a plain number",
                       term->name, quantity->unit);
    return 0;
}

static int look_up(void *context, enum pc_name_use use, const char *name,
                   struct pc_expression *meaning, struct pcollect_error *error)
{
    struct binding *binding = context;
    struct pc_trigger *trigger = binding->trigger;
    const struct pc_trigger_term *term = pc_map_get_text(&binding->terms, name);
    if (use != PC_NAME_PLAIN)
        return pc_fail(error, -EINVAL,
                       "constants, has_event, source_count and raw are only for a [metric], whose "
                       "name a trigger can then use");
    int result = term ? check_term(binding, term, error) : refuse_unknown(binding, name, error);
    if (result < 0)
        return result;
    size_t operand = 0;
    while (operand < trigger->terms.count && trigger->terms.items[operand] != term)
        operand++;
    if ((operand == trigger->terms.count && PC_PUSH(&trigger->terms, term) < 0) ||
        pc_expression_of_operand(&trigger->arena, operand, 1, meaning) < 0)
        return pc_no_memory(error);
    return 1;
}

static bool has_times(const char *text)
{
    const char *end;
    for (; *text; text++)
        if (*text >= '0' && *text <= '9' && pc_time_unit(text + 1, &end) != 0)
            return true;
    return false;
}

/* A series that has not been found has counted nothing. */
static void clear_values(struct pc_trigger *trigger)
{
    for (size_t i = 0; i < trigger->terms.count; i++) {
        const struct pc_trigger_term *term = trigger->terms.items[i];
        trigger->values[i] = term->statistic ? pc_histogram_statistic(NULL, term->statistic)
                             : quantity_of(term)->kind == PCOLLECT_KIND_COUNTER ? 0
                                                                                : NAN;
    }
}

static bool is_true(const struct pc_trigger *trigger, double seconds)
{
    double result = pc_expression_evaluate(&trigger->expression, trigger->values, seconds);
    return !isnan(result) && result != 0;
}

static int compile(struct binding *binding, const char *text, struct pcollect_error *error)
{
    struct pc_trigger *trigger = binding->trigger;
    struct pc_vocabulary vocabulary;
    int result = pc_vocabulary_init(&vocabulary, binding->names.items, binding->names.count);
    vocabulary.look_up = look_up;
    vocabulary.context = binding;
    result = result < 0 ? pc_no_memory(error)
                        : pc_expression_compile(&trigger->arena, text, &vocabulary,
                                                &trigger->expression, error);
    pc_vocabulary_free(&vocabulary);
    if (result < 0)
        return result;
    if (!trigger->expression.operand_count)
        return pc_fail(error, -EINVAL, "it uses no event or metric, so it can never change");
    if (!(trigger->values = PC_NEW(&trigger->arena, double, trigger->terms.count)))
        return pc_no_memory(error);
    clear_values(trigger);
    trigger->true_of_nothing = is_true(trigger, 1);
    trigger->group = trigger->terms.items[0]->group;
    return 0;
}

int pc_trigger_bind(struct pc_trigger *trigger, const char *text,
                    const struct pcollect_group *const *groups, size_t group_count,
                    struct pcollect_error *error)
{
    struct binding binding = {.trigger = trigger, .has_times = has_times(text)};
    int result = 0;
    pc_trigger_free(trigger);
    for (size_t i = 0; result == 0 && i < group_count; i++)
        result = groups[i]->sampling ? 0 : add_group(&binding, groups[i]);
    result = result < 0 ? pc_no_memory(error) : compile(&binding, text, error);
    pc_map_free(&binding.terms);
    free(binding.names.items);
    return result;
}

void pc_trigger_free(struct pc_trigger *trigger)
{
    free(trigger->terms.items);
    pc_arena_free(&trigger->arena);
    *trigger = (struct pc_trigger){0};
}

static bool is_nearly_whole(const struct pcollect_counts *counts, uint64_t paused_ns)
{
    return counts->duration_ns >= paused_ns + counts->group->interval_ns / 4 * 3;
}

bool pc_trigger_can_judge(const struct pc_trigger *trigger, const struct pcollect_counts *counts)
{
    return !trigger->true_of_nothing || is_nearly_whole(counts, 0);
}

/* Returns whether the trigger uses it. */
static bool take_reading(struct pc_trigger *trigger, const struct pcollect_counts *counts,
                         size_t index, size_t quantity)
{
    const struct pcollect_reading *reading = &counts->readings[index];
    bool used = false;
    bool tells =
        pcollect_status_has_value(reading->status) &&
        (!trigger->true_of_nothing || is_nearly_whole(counts, counts->details[index]->paused_ns));
    for (size_t i = 0; i < trigger->terms.count; i++) {
        const struct pc_trigger_term *term = trigger->terms.items[i];
        if (term->quantity != quantity)
            continue;
        used = true;
        trigger->values[i] =
            !tells ? NAN
            : term->statistic
                ? pc_histogram_statistic(counts->details[index]->histogram, term->statistic)
                : reading->value;
    }
    return used;
}

const struct pcollect_scope *pc_trigger_next(struct pc_trigger *trigger,
                                             const struct pcollect_counts *counts, size_t *next)
{
    while (*next < counts->reading_count) {
        const struct pcollect_scope *scope = counts->readings[*next].scope;
        bool used = false;
        clear_values(trigger);
        for (size_t quantity = 0;
             *next < counts->reading_count && counts->readings[*next].scope == scope; ++*next) {
            quantity = pc_quantity_index(counts, *next, quantity);
            used |= take_reading(trigger, counts, *next, quantity);
        }
        if (used && is_true(trigger, (double)counts->duration_ns / 1e9))
            return scope;
    }
    return NULL;
}

void pc_trigger_put_values(const struct pc_trigger *trigger, struct pc_buffer *out)
{
    for (size_t i = 0; i < trigger->terms.count && i < MOST_VALUES_SHOWN; i++) {
        const struct pc_trigger_term *term = trigger->terms.items[i];
        const struct pcollect_quantity *quantity = quantity_of(term);
        bool is_hits = (quantity->flags & PCOLLECT_QUANTITY_HISTOGRAM) &&
                       term->statistic <= PC_STATISTIC_COUNT;
        double value = trigger->values[i];
        char number[PC_NUMBER_SIZE + 1] = "none";
        if (!isnan(value))
            *(!is_hits && strcmp(quantity->unit, "ns") == 0 ? pc_format_time(number, value)
                                                            : pc_format_double(number, value)) = 0;
        pc_buffer_printf(out, "%s%s = %s", i ? ", " : "", term->name, number);
    }
}
