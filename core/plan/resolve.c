#include "core/plan/resolve.h"

#include "core/plan/breakdowns.h"
#include "core/plugin/claim.h"
#include "core/plugin/descriptions.h"
#include "core/plugin/list.h"
#include "lib/base/error.h"
#include "lib/base/map.h"
#include "lib/config/foreign_specs.h"

#include <stdlib.h>

enum { MOST_EVENTS = 262144, LONGEST_MODIFIERS = 8, MOST_SUGGESTIONS = 3 };

/* One spec of an item, on its way to becoming quantities. */
struct candidate {
    const struct pc_item *item;
    const struct pc_alternative *alternative;
    bool leads_braces;
    size_t part; /* of a span's recipe */
    struct pc_parsed_spec parsed;
    struct pc_claim claim;
};

static const char *name_for(struct pc_plan *plan, const struct candidate *candidate,
                            const char *plugins_name)
{
    const struct pc_item *item = candidate->item;
    const struct pc_parsed_spec *parsed = &candidate->parsed;
    if (item->naming == PC_NAMED_BY_USER)
        return item->name;
    if (item->naming == PC_NAMED_BY_CHOSEN_SPEC)
        return parsed->label ?: plugins_name ?: candidate->alternative->text;
    if (parsed->label)
        return parsed->label;
    if (!plugins_name)
        return item->name ? item->name : candidate->alternative->text;
    if (!parsed->modifier_text[0] && !item->number[0])
        return plugins_name;
    return pc_arena_printf(&plan->arena, "%s%s%s%s", plugins_name,
                           parsed->modifier_text[0] ? ":" : "", parsed->modifier_text,
                           item->number);
}

static struct pc_quantity *add_quantity(struct pc_plan *plan, const struct candidate *candidate,
                                        struct pcollect_quantity planned)
{
    struct pc_quantity *quantity = PC_NEW(&plan->arena, struct pc_quantity, 1);
    if (!planned.name || !quantity || PC_PUSH(&plan->quantities, quantity) < 0)
        return NULL;
    quantity->planned = planned;
    quantity->item = candidate->item;
    quantity->chosen = candidate->alternative;
    quantity->index = plan->quantities.count - 1;
    quantity->first_event = quantity->end_event = plan->events.count;
    return quantity;
}

/* Two sensors at 50 degrees are not at 100. */
static bool never_adds_up(const char *unit)
{
    static const char *const units[] = {"C",      "°C",  "degC", "Celsius", "F", "°F",
                                        "Kelvin", "V",   "mV",   "Volts",   "%", "percent",
                                        "Hz",     "kHz", "MHz",  "GHz"};
    for (size_t i = 0; unit && i < PC_COUNT(units); i++)
        if (strcasecmp(unit, units[i]) == 0)
            return true;
    return false;
}

static unsigned flags_of_gauge(const struct pcollect_event *source, const char *unit)
{
    bool averaged = (source->flags & PCOLLECT_EVENT_AVERAGED) || never_adds_up(unit);
    /* No device's level is above 2^63, but a temperature may be below 0. */
    return (source->attr ? 0 : PCOLLECT_QUANTITY_SIGNED) |
           (averaged ? PCOLLECT_QUANTITY_AVERAGED : 0);
}

static struct pcollect_quantity quantity_of(const struct pcollect_event *source,
                                            const struct pc_item *item, const char *name)
{
    bool plain = (!source->unit || !source->unit[0]) && (source->scale == 0 || source->scale == 1);
    const char *unit = plain ? item->unit : source->unit;
    double scale = plain ? item->scale : source->scale;
    return (struct pcollect_quantity){
        .name = name,
        .unit = unit ? unit : "",
        .scale = scale != 0 ? scale : 1,
        .kind = source->flags & PCOLLECT_EVENT_GAUGE ? PCOLLECT_KIND_GAUGE : PCOLLECT_KIND_COUNTER,
        .flags = source->flags & PCOLLECT_EVENT_GAUGE ? flags_of_gauge(source, unit) : 0,
        .description = source->description,
    };
}

static bool can_add_up(const struct pcollect_quantity *a, const struct pcollect_quantity *b)
{
    return a->kind == b->kind && a->flags == b->flags && a->scale == b->scale &&
           strcmp(a->unit, b->unit) == 0;
}

/* `named` holds the quantities that this candidate has given so far. */
static struct pc_quantity *quantity_for(struct pc_plan *plan, const struct candidate *candidate,
                                        const struct pcollect_event *source, struct pc_map *named)
{
    struct pcollect_quantity planned =
        quantity_of(source, candidate->item, name_for(plan, candidate, source->name));
    struct pc_quantity *quantity = NULL;
    while (planned.name && (quantity = pc_map_get_text(named, planned.name))) {
        if (can_add_up(&quantity->planned, &planned))
            return quantity;
        planned.name = pc_arena_printf(&plan->arena, "%s@%s", planned.name, source->pmu ?: "");
    }
    quantity = add_quantity(plan, candidate, planned);
    return quantity && pc_map_put_text(named, planned.name, quantity) == 0 ? quantity : NULL;
}

static int fill_event(struct pc_plan *plan, const struct candidate *candidate,
                      const struct pcollect_event *source, struct pc_event *event)
{
    const struct pc_parsed_spec *parsed = &candidate->parsed;
    struct perf_event_attr *attr = &event->attr.fields;
    event->alternative = candidate->alternative;
    event->part = candidate->part;
    event->plugin = candidate->claim.plugin;
    event->source = *source;
    event->modifiers = parsed->modifiers;
    event->has_own_rate = parsed->period || parsed->frequency;
    event->per_core = parsed->per_core;
    event->has_own_stack = parsed->has_call_graph;
    event->own_stack = parsed->call_graph;
    event->own_stack_size = parsed->stack_size;

    if (source->cpus) {
        struct pc_cpuset *cpus = PC_NEW(&plan->arena, struct pc_cpuset, 1);
        if (!cpus)
            return -ENOMEM;
        pc_cpuset_parse(cpus, source->cpus);
        event->pmu_cpus = cpus;
        plan->has_kinds |= !(source->flags & PCOLLECT_EVENT_SHARED_UNIT);
    }
    if (!source->attr)
        return 0;
    memcpy(&event->attr, source->attr, source->attr->size);
    if (attr->size < sizeof(*attr))
        attr->size = sizeof(*attr);
    pc_modifiers_apply(parsed->modifiers, attr);
    if (event->has_own_rate) {
        attr->freq = parsed->frequency != 0;
        attr->sample_period = parsed->frequency ? parsed->frequency : parsed->period;
    }
    return 0;
}

/* With a `span`, all go to that quantity. */
static int add_events(struct pc_plan *plan, const struct candidate *candidate,
                      struct pc_quantity *span)
{
    struct pc_map named = {0};
    size_t first = plan->quantities.count;
    int result = 0;
    for (size_t i = 0; result == 0 && i < candidate->claim.events.count; i++) {
        const struct pcollect_event *source = &candidate->claim.events.items[i];
        struct pc_event *event = PC_NEW(&plan->arena, struct pc_event, 1);
        struct pc_quantity *quantity = !event ? NULL : span ?: quantity_for(plan, candidate, source, &named);
        if (quantity) {
            quantity->event_count++;
            quantity->end_event = plan->events.count + 1;
            event->quantity = quantity;
            event->index = plan->events.count;
            result = fill_event(plan, candidate, source, event) ?: PC_PUSH(&plan->events, event);
        } else {
            result = -ENOMEM;
        }
    }
    for (size_t i = first; named.count > 1 && i < plan->quantities.count; i++)
        plan->quantities.items[i]->planned.flags |= PCOLLECT_QUANTITY_MATCHED;
    pc_map_free(&named);
    return result;
}

static int claim_candidate(struct pc_plan *plan, struct candidate *candidate,
                           struct pcollect_error *error)
{
    struct pc_parsed_spec *parsed = &candidate->parsed;
    free(candidate->claim.events.items);
    candidate->claim = (struct pc_claim){0};
    int result = pc_spec_parse(&plan->arena, candidate->alternative->text, parsed, error);
    if (result < 0)
        return result;
    parsed->spec.filter = candidate->item->filter;
    parsed->spec.functions = candidate->item->functions;
    parsed->spec.target = plan->settings->target_text;
    struct pc_claim *claim = &candidate->claim;
    result = pc_claim_spec(plan->registry, &plan->arena, parsed, claim, error);
    for (size_t i = 0; result == 0 && i < claim->events.count; i++)
        if (pc_describe_event(claim->plugin, &parsed->spec, &claim->events.items[i]) < 0)
            result = pc_no_memory(error);
    return result
               ?: pc_modifiers_merge(&parsed->modifiers, candidate->item->modifiers,
                                     candidate->leads_braces, error);
}

static int set_up_candidate(struct pc_plan *plan, struct candidate *candidate,
                            struct pcollect_error *error)
{
    struct pc_plugin *plugin = candidate->claim.plugin;
    enum pc_target target = plan->settings->target;
    bool inherited = target == PC_TARGET_COMMAND || target == PC_TARGET_PROCESSES;
    for (size_t i = 0; i < candidate->claim.events.count; i++) {
        struct pcollect_event *event = &candidate->claim.events.items[i];
        if (!(event->flags & PCOLLECT_EVENT_NEEDS_SET_UP))
            continue;
        if (PC_RESERVE(&plan->set_up, plan->set_up.count + 1) < 0)
            return pc_no_memory(error);
        int result = plugin->source.set_up(plugin->state, event, inherited);
        if (pc_host_result(&plugin->host, result, error) < 0)
            return result;
        plan->set_up.items[plan->set_up.count++] = (struct pc_set_up_event){plugin, *event};
    }
    return 0;
}

/* A generic name resolves on every machine, so only the kernel can tell whether this one has it,
 * and can sample it. */
static int try_candidate(struct pc_plan *plan, const struct candidate *candidate,
                         const struct pc_prober *prober, struct pcollect_error *error)
{
    struct pc_quantity quantity = {.item = candidate->item, .chosen = candidate->alternative};
    struct pc_event event = {.quantity = &quantity, .index = plan->events.count};
    if (fill_event(plan, candidate, &candidate->claim.events.items[0], &event) < 0)
        return pc_no_memory(error);
    return event.source.flags & PCOLLECT_EVENT_FOLLOWS ? 0 : prober->opens(plan, &event, error);
}

static bool is_absence(int code)
{
    return code == -ENOENT || code == -ENODEV || code == -EACCES;
}

static bool resolves_plainly(struct pc_plan *plan, struct pc_parsed_spec parsed)
{
    struct pc_claim claim = {0};
    parsed.spec.filter = parsed.spec.functions = NULL;
    bool claimed =
        parsed.spec.name && pc_claim_spec(plan->registry, &plan->arena, &parsed, &claim, NULL) == 0;
    free(claim.events.items);
    return claimed;
}

/* In "cycles:z" the name is fine, and the letters are at fault. */
static bool blame_modifiers(struct pc_plan *plan, const struct candidate *candidate,
                            struct pcollect_error *error)
{
    struct pc_parsed_spec parsed = candidate->parsed;
    const char *name = parsed.spec.name, *colon = name ? strrchr(name, ':') : NULL;
    if (!colon || parsed.whole_name || strlen(colon) > LONGEST_MODIFIERS)
        return false;
    parsed.spec.name = pc_arena_strndup(&plan->arena, name, (size_t)(colon - name));
    return (candidate->item->follows_event || resolves_plainly(plan, parsed)) &&
           pc_modifiers_parse(colon + 1, strlen(colon + 1), &parsed.modifiers, error) < 0;
}

static void suggest_if_unknown(struct pc_plan *plan, const struct candidate *candidate,
                               struct pcollect_error *error)
{
    struct pc_suggestion suggestion = {.typed = candidate->parsed.spec.name};
    if (!candidate->claim.unknown)
        return;
    pc_suggest_event(plan->registry, &suggestion);
    pc_fail(error, error->code, "%s%s", error->message,
            suggestion.best[0] ? pc_suggestion_hint(&suggestion) : "; see 'pcollect list'");
}

/* No plugin knows the names of the config's [event] sections. */
static void mention_declared(const struct pc_settings *all, const struct candidate *candidate,
                             struct pcollect_error *error)
{
    struct pc_suggestion suggestion = {.typed = candidate->alternative->text};
    for (size_t i = 0; i < all->group_count; i++)
        for (size_t j = 0; j < all->groups[i].item_count; j++)
            if (all->groups[i].items[j].name)
                pc_suggest(&suggestion, all->groups[i].items[j].name);
    if (suggestion.best[0])
        pc_fail(error, error->code, "%s (the config has an [event %s])", error->message,
                suggestion.best);
}

static int fail_candidate(struct pc_plan *plan, const struct candidate *candidate, int code,
                          struct pcollect_error *error)
{
    const struct pc_item *item = candidate->item;
    const char *origin = candidate->alternative->origin;
    const char *advice =
        code == -ENOENT ? pc_foreign_spec_advice(candidate->alternative->text) : NULL;
    if (!is_absence(code) && code != -EINVAL)
        return pc_fail_at(error, code, "%s: %.200s", origin, candidate->alternative->text);
    if ((item->filter || item->functions) && resolves_plainly(plan, candidate->parsed)) {
        origin = item->filter_origin;
    } else if (code != -EINVAL && blame_modifiers(plan, candidate, error)) {
        code = -EINVAL;
    } else if (advice) {
        pc_fail(error, code, "no such event here; %s", advice);
    } else {
        suggest_if_unknown(plan, candidate, error);
        if (code == -ENOENT && !item->name)
            mention_declared(plan->registry->settings, candidate, error);
    }
    return pc_fail_at(error, code == -ENOENT ? -EINVAL : code, "%s: %.200s", origin,
                      candidate->alternative->text);
}

static int add_absent_quantity(struct pc_plan *plan, const struct candidate *candidate, bool denied,
                               const char *reason)
{
    struct pc_quantity *quantity =
        add_quantity(plan, candidate,
                     (struct pcollect_quantity){
                         .name = name_for(plan, candidate, NULL), .unit = "", .scale = 1});
    if (!quantity || !(quantity->planned.reason = pc_arena_strdup(&plan->arena, reason)))
        return -ENOMEM;
    quantity->status = denied ? PCOLLECT_STATUS_DENIED : PCOLLECT_STATUS_UNSUPPORTED;
    return 0;
}

/* Among several specs, a name that is simply not here needs no words, and no cause is given twice.
 */
static void add_reason(struct pc_plan *plan, const struct candidate *candidate,
                       struct pcollect_error *reasons, struct pcollect_error *error)
{
    if (candidate->item->alternative_count == 1) {
        /* Each suggestion goes through every event there is. */
        if (candidate->claim.unknown && plan->registry->suggestions++ < MOST_SUGGESTIONS)
            suggest_if_unknown(plan, candidate, error);
        *reasons = *error;
        return;
    }
    pc_fail(reasons, error->code, "%s%s%s", reasons->message,
            reasons->code ? ", " : "this machine gives none of its specs: ",
            candidate->alternative->text);
    if (error->code != -ENOENT && !strstr(reasons->message, error->message))
        pc_fail(reasons, error->code, "%s (%s)", reasons->message, error->message);
}

/* Why this machine gives none of an item's specs. */
struct absence {
    struct pcollect_error reasons;
    bool denied;
};

enum { ABSENT = 1 };

/* Leaves in the candidate the first of its item's specs that this machine has. If there is none it
 * gives ABSENT, but fails for a lone spec unless the item `may_be_absent`. */
static int choose_spec(struct pc_plan *plan, struct candidate *candidate,
                       const struct pc_prober *prober, bool may_be_absent, struct absence *absence,
                       struct pcollect_error *error)
{
    const struct pc_item *item = candidate->item;
    for (size_t i = 0; i < item->alternative_count; i++) {
        candidate->alternative = &item->alternatives[i];
        int result = claim_candidate(plan, candidate, error);
        if (result == 0 && prober)
            result = set_up_candidate(plan, candidate, error);
        if (result == 0 && prober && i + 1 < item->alternative_count)
            result = try_candidate(plan, candidate, prober, error);
        if (result == 0)
            return 0;
        if (!is_absence(result) || (item->alternative_count == 1 && !may_be_absent))
            return fail_candidate(plan, candidate, result, error);
        /* Bad modifiers are wrong on every machine, so being optional does not excuse them. */
        if (result == -ENOENT && !candidate->claim.plugin && blame_modifiers(plan, candidate, NULL))
            return fail_candidate(plan, candidate, result, error);
        absence->denied |= result == -EACCES;
        add_reason(plan, candidate, &absence->reasons, error);
    }
    return ABSENT;
}

/* One quantity, with the events of every part of its recipe; or ABSENT. */
static int add_span(struct pc_plan *plan, const struct candidate *whole,
                    const struct pc_prober *prober, bool may_be_absent, struct absence *absence,
                    struct pcollect_error *error)
{
    struct candidate parts[PC_MOST_PARTS] = {{0}};
    struct pc_recipe *recipe = PC_NEW(&plan->arena, struct pc_recipe, 1);
    if (!recipe)
        return pc_no_memory(error);
    int result = pc_recipe_for(&plan->arena, whole->item, whole->alternative,
                               pc_plan_needs_owners(plan), recipe, error);
    for (size_t i = 0; result == 0 && i < recipe->part_count; i++) {
        parts[i] =
            (struct candidate){.item = &recipe->parts[i].item, .leads_braces = true, .part = i};
        result = choose_spec(plan, &parts[i], prober, may_be_absent, absence, error);
    }
    struct pcollect_quantity planned = {
        .name = name_for(plan, whole, NULL), .unit = "ns", .scale = 1};
    struct pc_quantity *quantity = result == 0 ? add_quantity(plan, whole, planned) : NULL;
    if (quantity)
        quantity->recipe = recipe;
    for (size_t i = 0; i < PC_MOST_PARTS; i++) {
        if (result == 0 && (!quantity || add_events(plan, &parts[i], quantity) < 0))
            result = pc_no_memory(error);
        free(parts[i].claim.events.items);
    }
    return result;
}

/* A [span] has its alternatives at its ends, and an [event] may have several ready-made ones. */
static int resolve_span(struct pc_plan *plan, struct candidate *candidate,
                        const struct pc_prober *prober, struct absence *absence,
                        struct pcollect_error *error)
{
    const struct pc_item *item = candidate->item;
    size_t count = item->breakdown && item->breakdown->from ? 1 : item->alternative_count;
    int result = ABSENT;
    for (size_t i = 0; result == ABSENT && i < count; i++) {
        candidate->alternative = &item->alternatives[i];
        result = add_span(plan, candidate, prober, plan->settings->optional || i + 1 < count,
                          absence, error);
    }
    return result;
}

static int resolve_item(struct pc_plan *plan, struct candidate *candidate,
                        const struct pc_prober *prober, struct pcollect_error *error)
{
    const struct pc_item *item = candidate->item;
    struct absence absence = {0};
    int result;
    if (pc_item_is_span(item))
        result = resolve_span(plan, candidate, prober, &absence, error);
    else if ((result = choose_spec(plan, candidate, prober, plan->settings->optional, &absence,
                                   error)) == 0)
        result = add_events(plan, candidate, NULL) < 0 ? pc_no_memory(error) : 0;
    if (result != ABSENT)
        return result;
    if (!plan->settings->optional)
        return pc_fail(error, absence.denied ? -EACCES : -ENODEV, "%s: event %s: %s",
                       item->alternatives[0].origin, item->name ?: item->alternatives[0].text,
                       absence.reasons.message);
    return add_absent_quantity(plan, candidate, absence.denied, absence.reasons.message) < 0
               ? pc_no_memory(error)
               : 0;
}

/* Keeps its name, or makes it NAME#2, NAME#3 and so on if an earlier quantity has that. */
static int make_name_unique(struct pc_plan *plan, struct pc_quantity *quantity)
{
    const char *name = quantity->planned.name, *unique = name;
    struct pc_quantity *first = pc_map_get_text(&plan->names, name);
    while (first && first != quantity && unique && pc_map_get_text(&plan->names, unique))
        unique = pc_arena_printf(&plan->arena, "%s#%zu", name, 2 + first->namesakes++);
    if (!unique || pc_map_put_text(&plan->names, unique, quantity) < 0)
        return -ENOMEM;
    quantity->planned.name = unique;
    return 0;
}

/* Every name goes to the first quantity that has it before any other is given a number. */
static int name_quantities(struct pc_plan *plan)
{
    int result = 0;
    for (size_t i = plan->quantities.count; result == 0 && i-- > 0;)
        result = pc_map_put_text(&plan->names, plan->quantities.items[i]->planned.name,
                                 plan->quantities.items[i]);
    for (size_t i = 0; result == 0 && i < plan->quantities.count; i++)
        result = make_name_unique(plan, plan->quantities.items[i]);
    return result;
}

int pc_plan_resolve(struct pc_plan *plan, const struct pc_prober *prober,
                    struct pcollect_error *error)
{
    const struct pc_group_settings *settings = plan->settings;
    int result = 0;
    for (size_t i = 0; result == 0 && i < settings->item_count; i++) {
        const struct pc_item *item = &settings->items[i];
        struct candidate candidate = {
            .item = item,
            .alternative = item->alternatives,
            .leads_braces = !item->brace || i == 0 || settings->items[i - 1].brace != item->brace,
        };
        result = resolve_item(plan, &candidate, prober, error);
        free(candidate.claim.events.items);
        if (result == 0 && plan->registry->counters + plan->events.count > MOST_EVENTS)
            result =
                pc_fail(error, -EINVAL, "%s: the specs expand to more than the limit of %d events",
                        item->origin, MOST_EVENTS);
    }
    plan->registry->counters += plan->events.count;
    return result ?: name_quantities(plan) < 0 ? pc_no_memory(error) : 0;
}

/* ---- The events that metrics bring ---- */

static int fill_draft(struct pc_plan *plan, const struct candidate *candidate,
                      struct pc_draft *draft, struct pcollect_error *error)
{
    draft->count = candidate->claim.events.count;
    if (!(draft->events = PC_NEW(&plan->arena, struct pc_event, draft->count)))
        return pc_no_memory(error);
    for (size_t i = 0; i < draft->count; i++) {
        const struct pcollect_event *source = &candidate->claim.events.items[i];
        struct pcollect_quantity planned =
            quantity_of(source, &draft->item, name_for(plan, candidate, source->name));
        if (!planned.name || fill_event(plan, candidate, source, &draft->events[i]) < 0)
            return pc_no_memory(error);
        if (i == 0)
            draft->quantity.planned = planned;
        if (strcmp(planned.name, draft->quantity.planned.name) != 0 ||
            !can_add_up(&planned, &draft->quantity.planned))
            return pc_fail(error, -ENODEV, "it stands for several events that do not add up");
        draft->events[i].quantity = &draft->quantity;
    }
    return 0;
}

int pc_plan_draft(struct pc_plan *plan, struct pc_draft *draft, const struct pc_prober *prober,
                  struct pcollect_error *error)
{
    struct candidate candidate = {&draft->item, &draft->spec, .leads_braces = true};
    draft->item = (struct pc_item){.number = "",
                                   .origin = draft->spec.origin,
                                   .alternatives = &draft->spec,
                                   .alternative_count = 1,
                                   .filter_origin = draft->spec.origin,
                                   .for_metric = true};
    draft->quantity = (struct pc_quantity){.item = &draft->item, .chosen = &draft->spec};
    int result = claim_candidate(plan, &candidate, error);
    if (result == 0 && prober)
        result = set_up_candidate(plan, &candidate, error);
    result = result ?: fill_draft(plan, &candidate, draft, error);
    free(candidate.claim.events.items);
    return result;
}

bool pc_events_are_alike(const struct pc_event *a, const struct pc_event *b)
{
    const struct pcollect_event *one = &a->source, *other = &b->source;
    /* Only its plugin knows what a device's counter is, but one spec always gives the same. */
    if (!one->attr && !other->attr)
        return strcmp(a->alternative->text, b->alternative->text) == 0 &&
               strcmp(one->name ?: "", other->name ?: "") == 0 &&
               strcmp(pc_pmu_of(a), pc_pmu_of(b)) == 0;
    return one->attr && other->attr && !one->data_size && !other->data_size && !one->config1_text &&
           !other->config1_text && strcmp(one->pmu ?: "", other->pmu ?: "") == 0 &&
           strcmp(one->cpus ?: "", other->cpus ?: "") == 0 && a->per_core == b->per_core &&
           a->attr.fields.size == b->attr.fields.size &&
           memcmp(&a->attr, &b->attr, a->attr.fields.size) == 0;
}

struct pc_quantity *pc_plan_add_quantity(struct pc_plan *plan, const struct pc_quantity *model,
                                         const struct pc_event *events, size_t count)
{
    const struct candidate origin = {model->item, model->chosen, .leads_braces = true};
    struct pc_quantity *quantity = add_quantity(plan, &origin, model->planned);
    if (!quantity || make_name_unique(plan, quantity) < 0)
        return NULL;
    quantity->whole = model->whole;
    quantity->event_count = count;
    quantity->end_event += count;
    for (size_t i = 0; i < count; i++) {
        struct pc_event *event = pc_arena_copy(&plan->arena, &events[i], sizeof(*event));
        if (!event || PC_PUSH(&plan->events, event) < 0)
            return NULL;
        event->quantity = quantity;
        event->index = plan->events.count - 1;
    }
    return quantity;
}
