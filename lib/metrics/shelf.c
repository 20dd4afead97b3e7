#include "lib/metrics/shelf.h"

#include "lib/base/ascii.h"
#include "lib/base/sized.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_NAME = 200 };

static bool is_name(const char *text)
{
    return text && *text && strlen(text) <= LONGEST_NAME && !text[pc_word_length(text, "-.%")];
}

static const char *fault_in(const struct pc_shelf *shelf, const struct pcollect_metric *metric)
{
    if (!is_name(metric->name) || (metric->pmu && !is_name(metric->pmu)))
        return "no size, or a name or pmu that is not 1 to 200 letters, digits and _ - . %";
    if (!metric->expression && !metric->reason)
        return "neither an expression nor a reason";
    if (!isfinite(metric->scale) || metric->scale < 0)
        return "a scale that is negative or not a number";
    return shelf->count == PC_MOST_FORMULAS ? "65536 others before it, which is the limit" : NULL;
}

static int copy_texts(struct pc_arena *arena, struct pcollect_metric *metric)
{
    const char **texts[] = {&metric->name,        &metric->expression, &metric->unit,
                            &metric->description, &metric->sets,       &metric->pmu,
                            &metric->parent,      &metric->threshold,  &metric->reason};
    for (size_t i = 0; i < PC_COUNT(texts); i++)
        if (*texts[i] && !(*texts[i] = pc_arena_strdup(arena, *texts[i])))
            return -ENOMEM;
    metric->size = sizeof(*metric);
    metric->unit = metric->unit ?: "";
    metric->sets = metric->sets ?: "";
    metric->scale = metric->scale != 0 ? metric->scale : 1;
    return 0;
}

int pc_shelf_add(struct pc_shelf *shelf, const struct pcollect_metric *given, const char **fault)
{
    struct pc_formula *formula = PC_NEW(&shelf->arena, struct pc_formula, 1);
    if (!formula)
        return -ENOMEM;
    struct pcollect_metric *metric = &formula->metric;
    pc_copy_sized(metric, sizeof(*metric), given, given->size);
    if ((*fault = fault_in(shelf, metric)))
        return -EPROTO;
    if (copy_texts(&shelf->arena, metric) < 0)
        return -ENOMEM;
    formula->shelf = shelf;
    formula->last = formula;
    formula->full_name = metric->pmu
                             ? pc_arena_printf(&shelf->arena, "%s@%s", metric->name, metric->pmu)
                             : metric->name;
    if (!formula->full_name)
        return -ENOMEM;
    shelf->count++;
    struct pc_formula *first = pc_map_get_text(&shelf->by_full_name, formula->full_name);
    if (!first)
        return pc_map_put_text(&shelf->by_full_name, formula->full_name, formula)
                   ?: PC_PUSH(&shelf->firsts, formula);
    first->last->alternative = formula;
    first->last = formula;
    return 0;
}

void pc_shelf_free(struct pc_shelf *shelf)
{
    free(shelf->firsts.items);
    pc_map_free(&shelf->by_full_name);
    pc_arena_free(&shelf->arena);
    *shelf = (struct pc_shelf){0};
}

const struct pc_formula *pc_shelf_find(const struct pc_shelf *shelf, const char *name,
                                       const char *pmu)
{
    char full_name[2 * LONGEST_NAME + 3];
    snprintf(full_name, sizeof(full_name), "%s@%s", name, pmu ?: "");
    return pc_map_get_text(&shelf->by_full_name, full_name)
               ?: pc_map_get_text(&shelf->by_full_name, name);
}

static bool is_spelt(const char *text, size_t length, const char *name, bool any_case)
{
    return pc_spells(text, length, name) && (any_case || memcmp(text, name, length) == 0);
}

/* Moves to the start of the next set, and gives its length: 0 at the end. */
static size_t next_set(const char **sets)
{
    *sets += strspn(*sets, " ");
    return strcspn(*sets, " ");
}

bool pc_formula_answers_to(const struct pc_formula *formula, const char *name, bool any_case)
{
    const char *set = formula->metric.sets;
    for (size_t length; (length = next_set(&set)); set += length)
        if (is_spelt(set, length, name, any_case))
            return true;
    return is_spelt(formula->metric.name, strlen(formula->metric.name), name, any_case) ||
           is_spelt(formula->full_name, strlen(formula->full_name), name, any_case);
}

void pc_shelf_suggest(const struct pc_shelf *shelf, struct pc_suggestion *suggestion)
{
    for (size_t i = 0; i < shelf->firsts.count; i++) {
        const char *set = shelf->firsts.items[i]->metric.sets;
        pc_suggest(suggestion, shelf->firsts.items[i]->metric.name);
        for (size_t length; (length = next_set(&set)); set += length) {
            char name[LONGEST_NAME + 1];
            snprintf(name, sizeof(name), "%.*s", (int)length, set);
            pc_suggest(suggestion, name);
        }
    }
}
