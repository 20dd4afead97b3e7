#include "lib/metrics/binder.h"

#include "lib/base/error.h"

#include <stdlib.h>

/* One text of one formula, while it is compiled. */
struct reading {
    struct pc_binder *binder;
    const struct pc_formula *formula;
};

static struct pc_need *add_need(struct pc_binder *binder, struct pc_need model)
{
    model.index = binder->needs.count;
    struct pc_need *need = pc_arena_copy(binder->arena, &model, sizeof(model));
    return need && PC_PUSH(&binder->needs, need) == 0 ? need : NULL;
}

static struct pc_need *need_for(struct pc_binder *binder, const char *spec, const char *pmu)
{
    const char *key = pc_arena_printf(binder->arena, "%s %s", pmu ?: "", spec);
    struct pc_need *need = key ? pc_map_get_text(&binder->needs_by_key, key) : NULL;
    if (need || !key)
        return need;
    need = add_need(binder, (struct pc_need){.spec = strchr(key, ' ') + 1, .pmu = pmu});
    return need && pc_map_put_text(&binder->needs_by_key, key, need) == 0 ? need : NULL;
}

/* Such a failure travels up as -ENOMEM does, which nothing takes for a reason. */
static bool ends_binding(struct pc_binder *binder, int code, const char *message)
{
    if (code == -ENOENT || code == -ENODEV || code == -EACCES || code == -EINVAL)
        return false;
    pc_fail(&binder->failure, code, "%s", message);
    return true;
}

int pc_binder_failure(const struct pc_binder *binder, struct pcollect_error *error)
{
    return binder->failure.code
               ? pc_fail(error, binder->failure.code, "%s", binder->failure.message)
               : pc_no_memory(error);
}

/* Asks the machine for it, once. Gives 0 or -ENOMEM. */
static int ask_for(struct pc_binder *binder, struct pc_need *need)
{
    struct pcollect_error error;
    if (need->asked)
        return 0;
    need->asked = true;
    if ((need->code = binder->resolve(binder->context, need, &error)) == 0)
        return 0;
    need->reason = pc_arena_printf(binder->arena, "%s: %s", need->spec, error.message);
    return need->reason && !ends_binding(binder, need->code, need->reason) ? 0 : -ENOMEM;
}

/* What cannot be had may be in a branch that is never taken. So it does not fail the formula yet,
 * but stands in it as a need that is already refused. */
static int stand_in(struct pc_binder *binder, int code, const char *reason,
                    struct pc_expression *meaning)
{
    struct pc_need refused = {
        .asked = true, .code = code, .reason = pc_arena_strdup(binder->arena, reason)};
    const struct pc_need *need = refused.reason ? add_need(binder, refused) : NULL;
    if (!need || ends_binding(binder, code, reason))
        return -ENOMEM;
    return pc_expression_of_operand(binder->arena, pc_operand_of(need, false), 1, meaning);
}

static int mean_constant(const struct reading *reading, const char *name,
                         struct pc_expression *meaning, struct pcollect_error *error)
{
    struct pc_binder *binder = reading->binder;
    double value;
    int result =
        binder->constant(binder->context, name, reading->formula->metric.pmu, &value, error);
    return result < 0 ? stand_in(binder, result, error->message, meaning)
                      : pc_expression_of_number(binder->arena, value, meaning);
}

static int mean_metric(struct pc_binder *binder, const struct pc_formula *first,
                       struct pc_expression *meaning)
{
    if (binder->depth == PC_DEEPEST_USE)
        return stand_in(binder, -EINVAL, "metrics use each other deeper than the limit of 32",
                        meaning);
    const struct pc_bound_metric *used = pc_bind_metric(binder, first);
    if (!used)
        return -ENOMEM;
    if (!used->finished)
        return stand_in(binder, -EINVAL, "its formula leads back to itself", meaning);
    if (used->code)
        return stand_in(binder, used->code, used->reason, meaning);
    if ((binder->copied_steps += used->expression.step_count) > PC_MOST_COPIED_STEPS)
        return stand_in(binder, -EINVAL,
                        "written out, the metrics are longer than the limit of 4194304 terms",
                        meaning);
    *meaning = used->expression;
    return 0;
}

static int mean_event(const struct reading *reading, enum pc_name_use use, const char *spec,
                      struct pc_expression *meaning)
{
    struct pc_binder *binder = reading->binder;
    struct pc_need *need = need_for(binder, spec, reading->formula->metric.pmu);
    bool known_now = use == PC_NAME_HAS_EVENT || use == PC_NAME_SOURCE_COUNT;
    if (!need || (known_now && ask_for(binder, need) < 0))
        return -ENOMEM;
    if (use == PC_NAME_HAS_EVENT)
        return pc_expression_of_number(binder->arena, !need->code, meaning);
    if (use == PC_NAME_SOURCE_COUNT && !need->code)
        return pc_expression_of_number(binder->arena, (double)need->sources, meaning);
    return pc_expression_of_operand(binder->arena, pc_operand_of(need, use == PC_NAME_RAW), 1,
                                    meaning);
}

static int look_up(void *context, enum pc_name_use use, const char *name,
                   struct pc_expression *meaning, struct pcollect_error *error)
{
    const struct reading *reading = context;
    const struct pc_formula *formula = reading->formula;
    const struct pc_formula *other =
        use == PC_NAME_PLAIN ? pc_shelf_find(formula->shelf, name, formula->metric.pmu) : NULL;
    int result = use == PC_NAME_CONSTANT ? mean_constant(reading, name, meaning, error)
                 : other                 ? mean_metric(reading->binder, other, meaning)
                                         : mean_event(reading, use, name, meaning);
    return result < 0 ? pc_no_memory(error) : 1;
}

static int bind_text(struct pc_binder *binder, const struct pc_formula *formula, const char *text,
                     struct pc_expression *expression, struct pcollect_error *error)
{
    struct reading reading = {binder, formula};
    struct pc_vocabulary vocabulary = {.look_up = look_up, .context = &reading};
    binder->depth++;
    int result = pc_expression_compile(binder->arena, text, &vocabulary, expression, error);
    binder->depth--;
    if (result == -EINVAL)
        return pc_fail_at(error, result, "the formula of %s is not understood",
                          formula->metric.name);
    for (size_t i = 0; result == 0 && i < expression->operand_count; i++) {
        struct pc_need *need = pc_need_of(binder, expression->operands[i]);
        if (ask_for(binder, need) < 0)
            return pc_no_memory(error);
        if (need->code)
            result = pc_fail(error, need->code, "%s", need->reason);
    }
    return result;
}

const struct pc_bound_metric *pc_bind_metric(struct pc_binder *binder,
                                             const struct pc_formula *first)
{
    const void *key = &first->full_name; /* the address of that text is this metric's alone */
    struct pc_bound_metric *bound = pc_map_get(&binder->bound, key, sizeof(void *));
    struct pcollect_error error = {0};
    if (bound)
        return bound;
    if (!(bound = PC_NEW(binder->arena, struct pc_bound_metric, 1)) ||
        pc_map_put(&binder->bound, key, sizeof(void *), bound) < 0)
        return NULL;
    for (const struct pc_formula *formula = first; formula; formula = formula->alternative) {
        const struct pcollect_metric *metric = &formula->metric;
        bound->formula = formula;
        bound->code = metric->reason ? pc_fail(&error, -ENODEV, "%s", metric->reason)
                                     : bind_text(binder, formula, metric->expression,
                                                 &bound->expression, &error);
        if (bound->code == 0 || bound->code == -ENOMEM)
            break;
    }
    bound->finished = true;
    if (bound->code == 0)
        return bound;
    bound->expression = (struct pc_expression){0};
    bound->reason = pc_arena_strdup(binder->arena, error.message);
    return bound->reason && bound->code != -ENOMEM ? bound : NULL;
}

int pc_bind_threshold(struct pc_binder *binder, const struct pc_formula *formula,
                      struct pc_expression *threshold)
{
    const char *text = formula->metric.threshold;
    struct pcollect_error error;
    int result = text ? bind_text(binder, formula, text, threshold, &error) : -ENOENT;
    if (result < 0)
        *threshold = (struct pc_expression){0};
    return result == -ENOMEM ? result : 0;
}

void pc_binder_free(struct pc_binder *binder)
{
    free(binder->needs.items);
    pc_map_free(&binder->needs_by_key);
    pc_map_free(&binder->bound);
}
