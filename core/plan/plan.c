#include "core/plan/plan.h"

#include "core/plan/kernel_groups.h"
#include "core/plan/placement.h"
#include "core/plan/resolve.h"
#include "lib/base/error.h"

#include <stdlib.h>

static int fail_event(const struct pc_event *event, int code, struct pcollect_error *error)
{
    const char *origin = event->chosen->origin;
    /* By now only a filter can still be found wrong. */
    if (code == -EINVAL && (event->item->filter || event->item->functions))
        origin = event->item->filter_origin;
    return pc_fail_at(error, code, "%s: %s", origin, event->key);
}

int pc_plan_refuse(struct pc_plan *plan, struct pc_counter *counter, struct pcollect_error *error)
{
    struct pc_event *event = counter->event;
    bool denied = error->code == -EACCES;
    /* Falling back to user space leaves these nothing to count, which is no fault of the config. */
    bool left_behind = denied && pc_plan_follows_tasks(plan) && !plan->settings->sampling &&
                       (counter->source.flags & PCOLLECT_EVENT_KERNEL_ONLY);
    bool optional = plan->settings->optional && (denied || error->code == -ENODEV);
    /* One that counts elsewhere is not one that this machine lacks. */
    if (counter->proven || !(left_behind || optional))
        return fail_event(event, event->fatal = error->code, error);
    counter->refused = event->incomplete = true;
    if (--event->counter_count > 0) {
        pc_log(plan->context, PCOLLECT_LOG_WARNING, "%s lacks the share of PMU %s: %s", event->key,
               counter->source.pmu ?: "?", error->message);
        return 0;
    }
    event->status = denied ? PCOLLECT_STATUS_DENIED : PCOLLECT_STATUS_UNSUPPORTED;
    event->quantity.reason = pc_arena_strdup(&plan->arena, error->message);
    return event->quantity.reason ? 0 : pc_no_memory(error);
}

int pc_plan_check_not_empty(const struct pc_plan *plan, struct pcollect_error *error)
{
    for (size_t i = 0; i < plan->events.count; i++)
        if (plan->events.items[i]->status == PCOLLECT_STATUS_OK)
            return 0;
    if ((plan->settings->optional && !plan->settings->needs_one) || !plan->events.count)
        return 0;
    const struct pc_event *first = plan->events.items[0];
    pc_fail(error, -EACCES, "%s", first->quantity.reason);
    return fail_event(first, -EACCES, error);
}

static int compile_metrics(struct pc_plan *plan, struct pcollect_error *error)
{
    const struct pc_group_settings *settings = plan->settings;
    struct pc_vocabulary vocabulary;
    if (!settings->metric_count)
        return 0;
    const char **names = PC_NEW(&plan->arena, const char *, plan->events.count);
    plan->metrics = PC_NEW(&plan->arena, struct pc_metric, settings->metric_count);
    if (!names || !plan->metrics)
        return pc_no_memory(error);
    for (size_t i = 0; i < plan->events.count; i++)
        names[i] = plan->events.items[i]->key;
    int result =
        pc_vocabulary_init(&vocabulary, names, plan->events.count) ? pc_no_memory(error) : 0;
    for (size_t i = 0; i < settings->metric_count && result == 0; i++) {
        const struct pc_metric_settings *metric = &settings->metrics[i];
        plan->metrics[i].quantity = (struct pcollect_quantity){
            .name = metric->name, .unit = metric->unit, .kind = PCOLLECT_KIND_METRIC, .scale = 1};
        if (pc_map_get_text(&plan->names, metric->name))
            result = pc_fail(error, -EINVAL, "an event of its group has that name; rename one");
        else
            result = pc_expression_compile(&plan->arena, metric->expression, &vocabulary,
                                           &plan->metrics[i].expression, error);
        if (result < 0)
            pc_fail_at(error, result, "%s: metric %s", metric->origin, metric->name);
    }
    pc_vocabulary_free(&vocabulary);
    return result;
}

static int describe(struct pc_plan *plan, struct pcollect_error *error)
{
    const struct pc_group_settings *settings = plan->settings;
    size_t events = plan->events.count, count = events + settings->metric_count;
    __auto_type quantities = PC_NEW(&plan->arena, const struct pcollect_quantity *, count);
    if (!quantities)
        return pc_no_memory(error);
    for (size_t i = 0; i < count; i++)
        quantities[i] =
            i < events ? &plan->events.items[i]->quantity : &plan->metrics[i - events].quantity;
    bool within_package = settings->per & (PCOLLECT_PER_CORE | PCOLLECT_PER_DIE);
    plan->description = (struct pcollect_group){
        .name = settings->name,
        .target = settings->target_text,
        .per = settings->per | (within_package ? PCOLLECT_PER_PACKAGE : 0),
        .interval_ns = settings->interval_ns,
        .sampling = settings->sampling,
        .quantities = quantities,
        .quantity_count = count,
    };
    return 0;
}

/* Why no right count exists for this counter on the group's target, or NULL. */
static const char *obstacle(const struct pc_plan *plan, const struct pc_counter *counter)
{
    unsigned flags = counter->source.flags;
    enum pc_target target = plan->settings->target;
    if (!counter->source.attr && plan->settings->sampling)
        return "it is a device that can be read but not sampled";
    if ((flags & (PCOLLECT_EVENT_SHARED_UNIT | PCOLLECT_EVENT_PER_PACKAGE)) &&
        target != PC_TARGET_SYSTEM)
        return "it counts an uncore unit that many CPUs share, which cannot tell one task or "
               "cgroup "
               "from another; measure the whole system with -a (target = system)";
    if ((flags & PCOLLECT_EVENT_NO_INHERIT) && target == PC_TARGET_PROCESSES)
        return "the kernel cannot hand it on intact to the threads and children that a process "
               "starts, so the count would be wrong; watch the process's cgroup (-G) or single "
               "threads (-t)";
    return NULL;
}

static int refuse_misfits(struct pc_plan *plan, struct pcollect_error *error)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < plan->counters.count; i++) {
        const char *reason = obstacle(plan, plan->counters.items[i]);
        if (reason) {
            pc_fail(error, -ENODEV, "%s", reason);
            result = pc_plan_refuse(plan, plan->counters.items[i], error);
        }
    }
    return result;
}

int pc_plan_build(struct pc_plan *plan, struct pc_registry *registry,
                  const struct pc_group_settings *settings, const struct pc_prober *prober,
                  struct pcollect_error *error)
{
    *plan =
        (struct pc_plan){.context = registry->context, .registry = registry, .settings = settings};
    return pc_check_wanted_cpus(plan, error)      ?: pc_resolve_events(plan, prober, error)
           ?: compile_metrics(plan, error)        ?: describe(plan, error)
           ?: refuse_misfits(plan, error)         ?: pc_plan_batches(plan, prober, error)
           ?: pc_plan_sites(plan, error);
}

void pc_plan_free(struct pc_plan *plan)
{
    pc_map_free(&plan->names);
    free(plan->events.items);
    free(plan->counters.items);
    free(plan->batches.items);
    pc_arena_free(&plan->arena);
}
