#include "core/plan/teams.h"

#include "core/plan/findings.h"
#include "core/plan/kinds.h"
#include "core/plan/resolve.h"
#include "lib/base/error.h"

#include <stdlib.h>

/* Each try opens events, and earlier teams are mostly full. */
enum { TEAMS_TRIED = 8, LED = PCOLLECT_EVENT_LEADS | PCOLLECT_EVENT_FOLLOWS };

/* Both arrays are indexed by needs, of which only the first of equals is used. */
struct team {
    bool *has;
    const struct pc_quantity **quantities;
    bool takes_turns; /* it is for the metrics that do not fit the counters even alone */
    unsigned leader;  /* as in pc_event */
};

struct teaming {
    struct pc_plan *plan;
    const struct pc_binder *binder;
    const struct pc_prober *prober;
    struct pc_findings findings; /* of the events that the group lists itself */
    struct pc_arena arena;
    size_t need_count, listed_count;
    size_t *first_equal; /* by need; SIZE_MAX until it is known */
    bool *wanted;        /* by need: what is being placed */
    bool *taken;         /* by listed quantity: a team has it */
    PC_VECTOR(struct team *) teams;
    PC_VECTOR(const struct pc_event *) trial;
    struct team anywhere; /* has what needs no counter, which all teams share */
    struct pcollect_error *error;
};

static const struct pc_draft *draft_of(const struct teaming *teaming, size_t need)
{
    return teaming->binder->needs.items[need]->events;
}

static bool are_equal(const struct pc_draft *a, const struct pc_draft *b)
{
    if (strcmp(a->spec.text, b->spec.text) == 0 && !a->narrowed && !b->narrowed)
        return true;
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (!pc_events_are_alike(&a->events[i], &b->events[i]))
            return false;
    return a->count == b->count;
}

/* Two spellings of one event, such as slots and topdown.slots, must not take two counters. */
static size_t first_equal(struct teaming *teaming, size_t operand)
{
    size_t need = pc_need_of(teaming->binder, operand)->index, *first = teaming->first_equal;
    for (size_t i = 0; first[need] == SIZE_MAX && i < teaming->need_count; i++)
        if (first[i] == i && are_equal(draft_of(teaming, i), draft_of(teaming, need)))
            first[need] = i;
    return first[need] = first[need] == SIZE_MAX ? need : first[need];
}

static void want(struct teaming *teaming, const struct pc_expression *expression)
{
    for (size_t i = 0; i < expression->operand_count; i++) {
        size_t need = first_equal(teaming, expression->operands[i]);
        bool hardware = pc_event_is_hardware(draft_of(teaming, need)->events);
        (hardware ? teaming->wanted : teaming->anywhere.has)[need] = true;
    }
}

static int gather_trial(struct teaming *teaming, const struct team *team, const char *pmu)
{
    teaming->trial.count = 0;
    for (size_t need = 0; need < teaming->need_count; need++) {
        const struct pc_draft *draft = draft_of(teaming, need);
        bool member = teaming->wanted[need] || (team && team->has[need]);
        for (size_t i = 0; member && i < draft->count; i++) {
            const struct pc_event *event = &draft->events[i];
            if (strcmp(event->source.pmu ?: "", pmu) != 0)
                continue;
            if (PC_PUSH(&teaming->trial, event) < 0)
                return pc_no_memory(teaming->error);
            if (event->source.flags & PCOLLECT_EVENT_LEADS) {
                teaming->trial.items[teaming->trial.count - 1] = teaming->trial.items[0];
                teaming->trial.items[0] = event;
            }
        }
    }
    return 0;
}

/* 1 if what is wanted fits beside the team, which may be NULL; 0 if not; or a negative errno. */
static int fits_beside(struct teaming *teaming, const struct team *team)
{
    struct pc_map tried = {0};
    int result = 0;
    for (size_t need = 0; teaming->prober && result == 0 && need < teaming->need_count; need++) {
        const struct pc_draft *draft = draft_of(teaming, need);
        if (!teaming->wanted[need] || (team && team->has[need]))
            continue;
        /* The boxes of a family are alike, and kinds of core are not. */
        size_t count = draft->events->source.flags & PCOLLECT_EVENT_SHARED_UNIT ? 1 : draft->count;
        for (size_t i = 0; result == 0 && i < count; i++) {
            const char *pmu = draft->events[i].source.pmu ?: "";
            if (pc_map_get_text(&tried, pmu))
                continue;
            result = pc_map_put_text(&tried, pmu, &tried) < 0 ? pc_no_memory(teaming->error)
                                                              : gather_trial(teaming, team, pmu);
            if (result == 0 && teaming->trial.count > 1)
                result = teaming->prober->fits(&teaming->findings, teaming->trial.items,
                                               teaming->trial.count, false, teaming->error);
        }
    }
    pc_map_free(&tried);
    return result == -ENOSPC ? 0 : result < 0 ? result : 1;
}

static int init_team(struct teaming *teaming, struct team *team)
{
    team->has = PC_NEW(&teaming->arena, bool, teaming->need_count);
    team->quantities = PC_NEW(&teaming->arena, const struct pc_quantity *, teaming->need_count);
    return team->has && team->quantities ? 0 : pc_no_memory(teaming->error);
}

static int add_team(struct teaming *teaming, bool takes_turns, struct team **team)
{
    if (!(*team = PC_NEW(&teaming->arena, struct team, 1)) || PC_PUSH(&teaming->teams, *team) < 0)
        return pc_no_memory(teaming->error);
    (*team)->takes_turns = takes_turns;
    return init_team(teaming, *team);
}

static bool has_all_wanted(const struct teaming *teaming, const struct team *team)
{
    for (size_t need = 0; need < teaming->need_count; need++)
        if (teaming->wanted[need] && !team->has[need])
            return false;
    return true;
}

static int choose_team(struct teaming *teaming, struct team **chosen)
{
    struct team **teams = teaming->teams.items, *taking_turns = NULL;
    size_t count = teaming->teams.count;
    for (size_t i = 0; i < count; i++) {
        if (teams[i]->takes_turns)
            taking_turns = teams[i];
        else if (has_all_wanted(teaming, *chosen = teams[i]))
            return 0;
    }
    int result = fits_beside(teaming, NULL);
    if (result <= 0)
        return result ?: (*chosen = taking_turns) ? 0 : add_team(teaming, true, chosen);
    for (size_t i = count > TEAMS_TRIED ? count - TEAMS_TRIED : 0; i < count; i++)
        if (teams[i] != taking_turns && (result = fits_beside(teaming, *chosen = teams[i])) != 0)
            return result < 0 ? result : 0;
    return add_team(teaming, false, chosen);
}

static int place_wanted(struct teaming *teaming, struct team **team)
{
    int result = choose_team(teaming, team);
    for (size_t need = 0; result == 0 && need < teaming->need_count; need++)
        (*team)->has[need] |= teaming->wanted[need];
    memset(teaming->wanted, 0, teaming->need_count);
    return result;
}

/* The team whose count of a need is used: the given one if it has the need. Or NULL. */
static const struct team *holder(const struct teaming *teaming, const struct team *own, size_t need)
{
    if (own->has[need])
        return own;
    for (size_t i = 0; i < teaming->teams.count; i++)
        if (teaming->teams.items[i]->has[need])
            return teaming->teams.items[i];
    return teaming->anywhere.has[need] ? &teaming->anywhere : NULL;
}

/* A threshold only marks a value, so it makes do with the counts of several teams. */
static int place_threshold(struct teaming *teaming, const struct pc_expression *threshold,
                           const struct team *own)
{
    struct team *team;
    for (size_t i = 0; i < threshold->operand_count; i++) {
        if (!holder(teaming, own, first_equal(teaming, threshold->operands[i]))) {
            want(teaming, threshold);
            return place_wanted(teaming, &team);
        }
    }
    return 0;
}

static int place_metrics(struct teaming *teaming, struct team **homes)
{
    const struct pc_metric *metrics = teaming->plan->metrics.items;
    size_t count = teaming->plan->metrics.count;
    int result = 0;
    for (size_t i = 0; result == 0 && i < count; i++) {
        want(teaming, &metrics[i].expression);
        result = place_wanted(teaming, &homes[i]);
    }
    for (size_t i = 0; result == 0 && i < count; i++)
        result = place_threshold(teaming, &metrics[i].threshold, homes[i]);
    return result;
}

/* ---- From teams to quantities ---- */

static bool can_be_shared(const struct teaming *teaming, const struct team *team,
                          const struct pc_event *listed)
{
    const struct pc_item *item = listed->quantity->item;
    /* The leaders and followers that the group lists are with those of the first such team. */
    return !item->brace && !item->filter && !item->functions && !listed->quantity->breakdown &&
           listed->quantity->index < teaming->listed_count &&
           !teaming->taken[listed->quantity->index] &&
           (!(listed->source.flags & LED) || team->leader == 1);
}

/* The index of the first of the group's own events that count what the draft would, or SIZE_MAX. */
static size_t find_listed(const struct teaming *teaming, const struct team *team,
                          const struct pc_draft *draft)
{
    struct pc_event *const *events = teaming->plan->events.items;
    for (size_t start = 0; start + draft->count <= teaming->findings.plan->events.count; start++) {
        const struct pc_quantity *quantity = events[start]->quantity;
        bool is_part = draft->count == 1 && pc_event_has_kind(draft->events);
        if ((quantity->event_count != draft->count && !is_part) ||
            !can_be_shared(teaming, team, events[start]))
            continue;
        size_t alike = 0;
        while (alike < draft->count && events[start + alike]->quantity == quantity &&
               pc_events_are_alike(events[start + alike], &draft->events[alike]))
            alike++;
        if (alike == draft->count)
            return start;
    }
    return SIZE_MAX;
}

static int give_quantity(struct teaming *teaming, struct team *team, size_t need)
{
    struct pc_plan *plan = teaming->plan;
    const struct pc_draft *draft = draft_of(teaming, need);
    size_t start = find_listed(teaming, team, draft);
    if (start == SIZE_MAX) {
        start = plan->events.count;
        if (!pc_plan_add_quantity(plan, &draft->quantity, draft->events, draft->count))
            return pc_no_memory(teaming->error);
    } else if (plan->events.items[start]->quantity->event_count != draft->count) {
        if (pc_plan_split_by_kind(plan, plan->events.items[start]->quantity) < 0)
            return pc_no_memory(teaming->error);
    } else {
        teaming->taken[plan->events.items[start]->quantity->index] = true;
    }
    team->quantities[need] = plan->events.items[start]->quantity;
    return 0;
}

/* What is on a leader's PMU goes into its kernel group, unless the team does not fit there. */
static void join_leaders(const struct teaming *teaming, const struct team *team, size_t leading)
{
    const struct pc_plan *plan = teaming->plan;
    const char *pmu = draft_of(teaming, leading)->events->source.pmu ?: "";
    for (size_t need = 0; need < teaming->need_count; need++) {
        for (size_t i = 0; team->has[need] && i < plan->events.count; i++) {
            struct pc_event *event = plan->events.items[i];
            if (event->quantity == team->quantities[need] &&
                strcmp(event->source.pmu ?: "", pmu) == 0 &&
                (!team->takes_turns || (event->source.flags & LED)))
                event->leader = team->leader;
        }
    }
}

static bool leads(const struct teaming *teaming, const struct team *team, size_t need)
{
    return team->has[need] &&
           (draft_of(teaming, need)->events->source.flags & PCOLLECT_EVENT_LEADS);
}

static int give_quantities(struct teaming *teaming, struct team *team, unsigned *leaders)
{
    int result = 0;
    for (size_t need = 0; !team->leader && need < teaming->need_count; need++)
        if (leads(teaming, team, need))
            team->leader = ++*leaders;
    for (size_t need = 0; result == 0 && need < teaming->need_count; need++)
        if (team->has[need])
            result = give_quantity(teaming, team, need);
    for (size_t need = 0; result == 0 && need < teaming->need_count; need++)
        if (leads(teaming, team, need))
            join_leaders(teaming, team, need);
    return result;
}

static int rewrite(struct teaming *teaming, const struct team *own,
                   struct pc_expression *expression, struct pc_replacement *replacements)
{
    for (size_t i = 0; i < expression->operand_count; i++) {
        size_t operand = expression->operands[i], need = first_equal(teaming, operand);
        const struct pc_need *asked = pc_need_of(teaming->binder, operand);
        const struct pc_quantity *quantity = holder(teaming, own, need)->quantities[need];
        /* The same count may have another scale under the name that it goes by. */
        double scale = operand == pc_operand_of(asked, true)
                           ? 1
                           : draft_of(teaming, asked->index)->quantity.planned.scale;
        replacements[operand] =
            (struct pc_replacement){quantity->index, scale / quantity->planned.scale};
    }
    if (expression->operand_count &&
        pc_expression_replace(&teaming->plan->arena, expression, replacements) < 0)
        return pc_no_memory(teaming->error);
    return 0;
}

static int form_teams(struct teaming *teaming)
{
    struct pc_plan *plan = teaming->plan;
    struct team **homes = PC_NEW(&teaming->arena, struct team *, plan->metrics.count);
    struct pc_replacement *replacements =
        PC_NEW(&teaming->arena, struct pc_replacement, 2 * teaming->need_count);
    unsigned leaders = 0;
    if (!homes || !replacements)
        return pc_no_memory(teaming->error);
    int result = init_team(teaming, &teaming->anywhere)
                     ?: place_metrics(teaming, homes)
                     ?: give_quantities(teaming, &teaming->anywhere, &leaders);
    for (size_t i = 0; result == 0 && i < teaming->teams.count; i++)
        result = give_quantities(teaming, teaming->teams.items[i], &leaders);
    for (size_t i = 0; result == 0 && i < plan->metrics.count; i++)
        result = rewrite(teaming, homes[i], &plan->metrics.items[i].expression, replacements)
                     ?: rewrite(teaming, homes[i], &plan->metrics.items[i].threshold, replacements);
    return result;
}

int pc_plan_teams(struct pc_plan *plan, const struct pc_binder *binder,
                  const struct pc_prober *prober, struct pcollect_error *error)
{
    /* The prober is shown the plan as it is now, before the metrics' events join it. */
    const struct pc_plan before = *plan;
    struct teaming teaming = {.plan = plan,
                              .binder = binder,
                              .prober = prober,
                              .need_count = binder->needs.count,
                              .listed_count = plan->quantities.count,
                              .error = error};
    teaming.first_equal = PC_NEW(&teaming.arena, size_t, teaming.need_count);
    teaming.wanted = PC_NEW(&teaming.arena, bool, teaming.need_count);
    teaming.taken = PC_NEW(&teaming.arena, bool, teaming.listed_count);
    for (size_t i = 0; teaming.first_equal && i < teaming.need_count; i++)
        teaming.first_equal[i] = SIZE_MAX;
    int result = teaming.first_equal && teaming.wanted && teaming.taken &&
                         pc_findings_init(&teaming.findings, &before) == 0
                     ? form_teams(&teaming)
                     : pc_no_memory(error);
    pc_findings_free(&teaming.findings);
    free(teaming.teams.items);
    free(teaming.trial.items);
    pc_arena_free(&teaming.arena);
    return result;
}
