#include "core/plan/metrics.h"

#include "core/plan/constants.h"
#include "core/plan/kinds.h"
#include "core/plan/named_metrics.h"
#include "lib/base/error.h"
#include "lib/breakdown/statistics.h"
#include "lib/metrics/binder.h"

#include <stdlib.h>

enum { MOST_KINDS = 8 };

/* The metrics that go by one name: several if there is one for each kind of core. */
struct family {
    const struct pc_metric_settings *settings; /* or NULL for one that a plugin defines */
    bool started, finished;
    size_t members[MOST_KINDS], count; /* their indexes in the plan */
};

struct compilation {
    struct pc_plan *plan;
    struct pc_vocabulary vocabulary;
    struct pc_map families;        /* by name, and those for one kind of core also by NAME@PMU */
    struct pc_metric absent_named; /* a named metric that has no value here; else zeroed */
    unsigned depth;
    size_t copied_steps;
    bool placed; /* the error names the metric that is at fault */
};

/* One compilation of one expression. */
struct attempt {
    struct compilation *compilation;
    const char *pmu;              /* the kind of core that it is for, or NULL */
    const struct family *by_kind; /* a metric that it uses and that has kinds, or NULL */
    enum pcollect_status status;  /* of a metric that it uses and that has no value */
    const char *reason;
};

static int compile_family(struct compilation *compilation, struct family *family,
                          struct pcollect_error *error);

static int stand_in(struct attempt *attempt, enum pcollect_status status, const char *reason,
                    struct pc_expression *meaning, struct pcollect_error *error)
{
    struct pc_arena *arena = &attempt->compilation->plan->arena;
    if (status != PCOLLECT_STATUS_OK && !attempt->reason) {
        attempt->status = status;
        if (!(attempt->reason = pc_arena_strdup(arena, reason)))
            return pc_no_memory(error);
    }
    return pc_expression_of_number(arena, 1, meaning) < 0 ? pc_no_memory(error) : 1;
}

static int mean_metric(struct attempt *attempt, struct family *family, bool exact,
                       struct pc_expression *meaning, struct pcollect_error *error)
{
    struct compilation *compilation = attempt->compilation;
    int result = compile_family(compilation, family, error);
    if (result < 0)
        return result;
    const struct pc_metric *metrics = compilation->plan->metrics.items, *used = NULL;
    if (metrics[family->members[0]].pmu && !exact && !attempt->pmu) {
        attempt->by_kind = family;
        return stand_in(attempt, PCOLLECT_STATUS_OK, NULL, meaning, error);
    }
    for (size_t i = 0; i < family->count; i++) {
        const struct pc_metric *member = &metrics[family->members[i]];
        if (!member->pmu || exact || (attempt->pmu && strcmp(member->pmu, attempt->pmu) == 0))
            used = member;
    }
    if (!used)
        return stand_in(attempt, PCOLLECT_STATUS_UNSUPPORTED,
                        "it uses a metric that this kind of core does not have", meaning, error);
    if (used->status != PCOLLECT_STATUS_OK)
        return stand_in(attempt, used->status, used->quantity.reason, meaning, error);
    if ((compilation->copied_steps += used->expression.step_count) > PC_MOST_COPIED_STEPS)
        return pc_fail(error, -EINVAL,
                       "written out, the group's metrics are longer than the limit of %d terms",
                       PC_MOST_COPIED_STEPS);
    *meaning = used->expression;
    return 1;
}

static int mean_function(struct pc_plan *plan, enum pc_name_use use,
                         const struct pc_quantity *quantity, struct pc_expression *meaning)
{
    if (use == PC_NAME_HAS_EVENT)
        return pc_expression_of_number(&plan->arena, quantity && quantity->event_count, meaning);
    if (use == PC_NAME_RAW)
        return pc_expression_of_operand(&plan->arena, quantity->index, 1 / quantity->planned.scale,
                                        meaning);
    return pc_expression_of_number(
        &plan->arena, plan->per & PCOLLECT_PER_PMU ? 1 : (double)quantity->event_count, meaning);
}

/* 0 if it has no histogram. The item says so even of a quantity that this machine lacks. */
static enum pc_statistic last_statistic(const struct pc_quantity *quantity)
{
    const struct pc_item *item = quantity->item;
    if (item->alternative_count && pc_item_is_span(item))
        return PC_STATISTIC_UNSTARTED;
    return item->breakdown && item->breakdown->histogram.count ? PC_STATISTIC_P99 : 0;
}

/* For a name such as queries.p99. */
static int mean_statistic(struct pc_plan *plan, const char *name, struct pc_expression *meaning,
                          struct pcollect_error *error)
{
    const char *dot = strrchr(name, '.');
    const struct pc_quantity *quantity =
        dot ? pc_map_get(&plan->names, name, (size_t)(dot - name)) : NULL;
    if (!quantity || pc_map_get_text(&plan->names, name))
        return 0;
    for (enum pc_statistic each = PC_STATISTIC_COUNT; each < PC_STATISTICS_END; each++) {
        if (strcmp(dot + 1, pc_statistic_name(each)) != 0)
            continue;
        if (each > last_statistic(quantity))
            return pc_fail(error, -EINVAL, "%.200s has no .%s, because it is not %s",
                           quantity->planned.name, dot + 1,
                           each > PC_STATISTIC_P99 ? "a span" : "a histogram or a span");
        return pc_expression_of_facet(&plan->arena, quantity->index, each, meaning) < 0
                   ? pc_no_memory(error)
                   : 1;
    }
    if (!last_statistic(quantity))
        return 0;
    return pc_fail(error, -EINVAL,
                   "%.200s has no .%.40s; a histogram has .count, .sum, .mean, .min, .max, .p50, "
                   ".p90 and .p99",
                   quantity->planned.name, dot + 1);
}

/* A named metric brings its events only where it can be computed. Elsewhere a name that the group
 * lacks may be one of them, and the same config must still run. */
static int mean_unbrought(struct attempt *attempt, const char *name, struct pc_expression *meaning,
                          struct pcollect_error *error)
{
    const struct pc_metric *absent = &attempt->compilation->absent_named;
    if (absent->status == PCOLLECT_STATUS_OK)
        return 0;
    pc_fail(error, 0, "the group has no event '%.100s' here, and %s brings none: %s", name,
            absent->quantity.name, absent->quantity.reason);
    return stand_in(attempt, absent->status, error->message, meaning, error);
}

static int look_up(void *context, enum pc_name_use use, const char *name,
                   struct pc_expression *meaning, struct pcollect_error *error)
{
    struct attempt *attempt = context;
    struct pc_plan *plan = attempt->compilation->plan;
    const struct pc_quantity *quantity = pc_map_get_text(&plan->names, name);
    struct family *family = pc_map_get_text(&attempt->compilation->families, name);
    double value;
    if (use == PC_NAME_PLAIN && family)
        return mean_metric(attempt, family, strchr(name, '@') != NULL, meaning, error);
    if (use == PC_NAME_PLAIN && quantity)
        return 0;
    if (use == PC_NAME_PLAIN)
        return mean_statistic(plan, name, meaning, error)
                   ?: mean_unbrought(attempt, name, meaning, error);
    if (use != PC_NAME_CONSTANT && use != PC_NAME_HAS_EVENT && !quantity)
        return mean_unbrought(attempt, name, meaning, error);
    if (use != PC_NAME_CONSTANT)
        return mean_function(plan, use, quantity, meaning) < 0 ? pc_no_memory(error) : 1;
    int result = pc_plan_constant(plan, name, (struct pc_extent){0}, &value, error);
    if (result == -ENODEV)
        return stand_in(attempt, PCOLLECT_STATUS_UNSUPPORTED, error->message, meaning, error);
    return result
               ?: pc_expression_of_number(&plan->arena, value, meaning) < 0 ? pc_no_memory(error)
                                                                            : 1;
}

static int make_attempt(struct attempt *attempt, const struct pc_metric_settings *settings,
                        struct pc_metric *metric, struct pcollect_error *error)
{
    struct pc_vocabulary vocabulary = attempt->compilation->vocabulary;
    vocabulary.look_up = look_up;
    vocabulary.context = attempt;
    *metric = pc_metric_named(settings->name, settings->unit);
    metric->origin = settings->origin;
    metric->text = settings->expression;
    int result = pc_expression_compile(&attempt->compilation->plan->arena, settings->expression,
                                       &vocabulary, &metric->expression, error);
    if (attempt->reason)
        pc_metric_give_up(metric, attempt->status, attempt->reason);
    return result;
}

static int add_for_each_kind(struct compilation *compilation,
                             const struct pc_metric_settings *settings, const struct family *kinds,
                             struct pcollect_error *error)
{
    struct pc_plan *plan = compilation->plan;
    int result = 0;
    for (size_t i = 0; result == 0 && i < kinds->count; i++) {
        struct attempt attempt = {compilation, .pmu = plan->metrics.items[kinds->members[i]].pmu};
        struct pc_metric metric;
        result = make_attempt(&attempt, settings, &metric, error)
                     ?: pc_plan_add_metric_for_kind(plan, metric, attempt.pmu, error);
    }
    return result;
}

static int compile_family(struct compilation *compilation, struct family *family,
                          struct pcollect_error *error)
{
    struct pc_plan *plan = compilation->plan;
    struct attempt attempt = {.compilation = compilation};
    struct pc_metric metric;
    if (family->finished)
        return 0;
    if (family->started)
        return pc_fail(error, -EINVAL, "it uses %s, which leads back to it",
                       family->settings->name);
    if (compilation->depth == PC_DEEPEST_USE)
        return pc_fail(error, -EINVAL, "metrics use each other deeper than the limit of %d",
                       PC_DEEPEST_USE);
    family->started = true;
    compilation->depth++;
    int result = make_attempt(&attempt, family->settings, &metric, error);
    size_t next = plan->metrics.count;
    if (result == 0)
        result = attempt.by_kind
                     ? add_for_each_kind(compilation, family->settings, attempt.by_kind, error)
                     : pc_plan_add_metric(plan, metric, error);
    while (next < plan->metrics.count && family->count < MOST_KINDS)
        family->members[family->count++] = next++;
    family->finished = true;
    compilation->depth--;
    if (result < 0 && !compilation->placed)
        pc_fail_at(error, result, "%s: metric %s", family->settings->origin,
                   family->settings->name);
    compilation->placed |= result < 0;
    return result;
}

typedef PC_VECTOR(const char *) name_list;

static int add_family(struct compilation *compilation, const char *name, struct family model,
                      name_list *names)
{
    struct family *family = pc_arena_copy(&compilation->plan->arena, &model, sizeof(model));
    if (!name || !family)
        return -ENOMEM;
    return pc_map_put_text(&compilation->families, name, family) ?: PC_PUSH(names, name);
}

static int add_named_families(struct compilation *compilation, size_t index, name_list *names)
{
    struct pc_plan *plan = compilation->plan;
    const char *name = plan->metrics.items[index].quantity.name;
    struct family alone = {.finished = true, .members = {index}, .count = 1};
    int result = add_family(compilation, name, alone, names);
    if (result < 0 || !plan->metrics.items[index].pmu)
        return result;
    const char *shared = pc_arena_strndup(&plan->arena, name, strcspn(name, "@"));
    struct family *family = shared ? pc_map_get_text(&compilation->families, shared) : NULL;
    if (family && !family->settings && family->count < MOST_KINDS)
        family->members[family->count++] = index;
    return family ? 0 : add_family(compilation, shared, alone, names);
}

static int add_statistics(struct pc_plan *plan, const struct pc_quantity *quantity,
                          name_list *names)
{
    int result = 0;
    for (enum pc_statistic each = PC_STATISTIC_COUNT;
         result == 0 && each <= last_statistic(quantity); each++) {
        const char *name =
            pc_arena_printf(&plan->arena, "%s.%s", quantity->planned.name, pc_statistic_name(each));
        result = name ? PC_PUSH(names, name) : -ENOMEM;
    }
    return result;
}

/* A metric named 1 or a-b must not change what those mean. Quotes still name it. */
static bool could_be_arithmetic(const char *name)
{
    return strchr("0123456789.", name[0]) || strpbrk(name, "+-*/() ") ||
           strcmp(name, "seconds") == 0;
}

static int make_vocabulary(struct compilation *compilation, name_list *names)
{
    struct pc_plan *plan = compilation->plan;
    const struct pc_group_settings *settings = plan->settings;
    int result = 0;
    for (size_t i = 0; result == 0 && i < plan->quantities.count; i++)
        result = PC_PUSH(names, plan->quantities.items[i]->planned.name);
    for (size_t i = 0; result == 0 && i < settings->metric_count; i++) {
        size_t known = names->count;
        result = add_family(compilation, settings->metrics[i].name,
                            (struct family){.settings = &settings->metrics[i]}, names);
        if (could_be_arithmetic(settings->metrics[i].name))
            names->count = known;
    }
    for (size_t i = 0; result == 0 && i < plan->metrics.count; i++)
        result = add_named_families(compilation, i, names);
    for (size_t i = 0; result == 0 && i < plan->quantities.count; i++)
        result = add_statistics(plan, plan->quantities.items[i], names);
    return result ?: pc_vocabulary_init(&compilation->vocabulary, names->items, names->count);
}

static int refuse_event_name(const struct pc_plan *plan, const char *name, const char *origin,
                             struct pcollect_error *error)
{
    if (!pc_map_get_text(&plan->names, name))
        return 0;
    return pc_fail(error, -EINVAL, "%s: metric %s: an event of its group has that name; rename one",
                   origin, name);
}

static int compile_own(struct pc_plan *plan, struct pcollect_error *error)
{
    const struct pc_group_settings *settings = plan->settings;
    struct compilation compilation = {.plan = plan};
    name_list names = {0};
    for (size_t i = plan->metrics.count; i-- > 0;)
        if (plan->metrics.items[i].status != PCOLLECT_STATUS_OK)
            compilation.absent_named = plan->metrics.items[i];
    int result = make_vocabulary(&compilation, &names) < 0 ? pc_no_memory(error) : 0;
    for (size_t i = 0; result == 0 && i < settings->metric_count; i++) {
        const struct pc_metric_settings *metric = &settings->metrics[i];
        result = refuse_event_name(plan, metric->name, metric->origin, error)
                     ?: compile_family(&compilation,
                                       pc_map_get_text(&compilation.families, metric->name), error);
    }
    pc_vocabulary_free(&compilation.vocabulary);
    pc_map_free(&compilation.families);
    free(names.items);
    return result;
}

/* One metric that the machine lacks is only a status, but a group must have something to count. */
static int check_named(const struct pc_plan *plan, struct pcollect_error *error)
{
    bool any = plan->quantities.count || (plan->settings->optional && !plan->settings->needs_one);
    for (size_t i = 0; i < plan->metrics.count; i++) {
        const struct pc_metric *metric = &plan->metrics.items[i];
        if (refuse_event_name(plan, metric->quantity.name, metric->origin, error) < 0)
            return -EINVAL;
        any |= metric->status == PCOLLECT_STATUS_OK;
    }
    if (any || !plan->metrics.count)
        return 0;
    const struct pc_metric *first = plan->metrics.items;
    return pc_fail(error, first->status == PCOLLECT_STATUS_DENIED ? -EACCES : -ENODEV, "%s: %s: %s",
                   first->origin, first->quantity.name, first->quantity.reason);
}

int pc_plan_metrics(struct pc_plan *plan, const struct pc_prober *prober,
                    struct pcollect_error *error)
{
    int result = plan->settings->named_metric_count
                     ? pc_plan_named_metrics(plan, prober, error) ?: check_named(plan, error)
                     : 0;
    return result ?: plan->settings->metric_count ? compile_own(plan, error) : 0;
}
