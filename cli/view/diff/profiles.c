#include "cli/view/diff/profiles.h"

#include "cli/view/report/progress.h"
#include "lib/base/error.h"

#include <inttypes.h>
#include <math.h>

/* A handful of samples says less than its own variance suggests, so it gets that of this many. */
enum { FEWEST_SAMPLES = 10 };

/* ---- Reading ---- */

/* Both are opened first, so that the kernel's symbols are read for one while the other is analysed.
 */
static int open_side(struct pc_profiles *profiles, int which,
                     const struct pc_comparison *comparison, struct pcollect_error *error)
{
    struct pc_profile_side *side = &profiles->sides[which];
    struct pc_analysis *analysis = &side->analysis;
    int result =
        pc_inputs_open(&side->inputs, &comparison->paths[which], 1, &profiles->options, error);
    if (result < 0)
        return result;
    pc_must_succeed(pc_analysis_init(analysis, &profiles->sources, &side->filter));
    side->analysed = true;
    analysis->callers = profiles->with_stacks;
    analysis->resolver.binaries.sources.latest = pc_inputs_current(&side->inputs)->changed;
    pc_must_succeed(pc_analysis_describe(analysis, pc_inputs_part(&side->inputs)));
    pc_analysis_overlap(analysis);
    return 0;
}

static int analyse(struct pc_profiles *profiles, int which, struct pcollect_error *error)
{
    struct pc_profile_side *side = &profiles->sides[which];
    struct pc_analysis *analysis = &side->analysis;
    struct pcollect_records records;
    struct pc_progress progress;
    int result;
    pc_progress_start(&progress, true);
    while ((result = pc_inputs_next(&side->inputs, &records, error)) > 0) {
        pc_must_succeed(pc_analysis_feed(analysis, &records));
        pc_progress_update(&progress, &side->inputs.state);
    }
    pc_must_succeed(pc_analysis_describe(analysis, pc_inputs_part(&side->inputs)));
    pc_must_succeed(pc_analysis_flush(analysis));
    pc_progress_end(&progress);
    return result;
}

struct notices {
    struct pc_comparison *comparison;
    int side;
};

static void note(void *context, const char *text)
{
    const struct notices *notices = context;
    pc_comparison_note(notices->comparison, "%s: %s", notices->comparison->paths[notices->side],
                       text);
}

/* Why an event's samples are too few, or NULL. */
static const char *shortfall_of(const struct pc_profile_side *side, uint32_t event,
                                struct pc_arena *arena)
{
    struct pc_event_totals totals = pc_analysis_totals(&side->analysis, event);
    if (side->inputs.state.damage)
        return "the recording is incomplete";
    if (totals.lost)
        return pc_must(pc_arena_printf(arena, "%" PRIu64 " samples were lost", totals.lost));
    if (totals.throttles)
        return "sampling was throttled";
    return pc_analysis_misses_samples(&side->analysis) ? "samples are missing" : NULL;
}

/* As a share of the samples that are there; 0 if more is missing than has been counted as lost. */
static double share_lost(const struct pc_profile_side *side, uint32_t event)
{
    struct pc_event_totals totals = pc_analysis_totals(&side->analysis, event);
    bool is_all = !side->inputs.state.damage && !totals.throttles &&
                  !pc_analysis_misses_samples(&side->analysis);
    /* With a filter, the weight of all samples is not known. */
    return is_all && totals.samples == side->analysis.events.items[event].passed.samples &&
                   totals.samples
               ? (double)totals.lost / (double)totals.samples
               : 0;
}

/* ---- One event ---- */

struct tally {
    uint64_t samples;
    double weight, squares;
};

/* Indexed by the number of a function, with the whole at 0. */
static struct tally *tally_functions(const struct pc_profiles *profiles, int which, uint32_t event)
{
    const struct pc_profile_side *side = &profiles->sides[which];
    const struct pc_profile *profile = &side->analysis.profile;
    struct tally *tallies = PC_ALLOCATE(struct tally, profiles->functions.count + 1);
    for (size_t i = 0; i < profile->stacks.count; i++) {
        const struct pc_stack *stack = profile->stacks.items[i];
        struct tally *both[] = {tallies, &tallies[side->functions[stack->frames[0]]]};
        double weight = (double)stack->amount.weight;
        for (size_t j = 0; stack->origin.event == event && j < PC_COUNT(both); j++) {
            both[j]->samples += stack->amount.samples;
            both[j]->weight += weight;
            both[j]->squares += weight * weight / (double)(stack->amount.samples ?: 1);
        }
    }
    return tallies;
}

static void fill_row(struct pc_compared *row, struct tally before, struct tally after, double scale,
                     size_t tests)
{
    const struct tally both[PC_SIDES] = {
        {before.samples, before.weight * scale, before.squares * scale * scale}, after};
    double samples = (double)(before.samples + after.samples);
    double widening = samples > 0 ? fmax(1, FEWEST_SAMPLES / samples) : 1;
    for (int which = 0; which < PC_SIDES; which++) {
        struct pc_side *side = &row->sides[which];
        side->present = both[which].samples || row->subject == PC_SUBJECT_EVENT;
        side->count = both[which].samples;
        side->estimate = pc_estimate_of_samples(both[which].weight, both[which].squares * widening);
    }
    row->change =
        pc_change_between(row->sides[PC_BEFORE].estimate, row->sides[PC_AFTER].estimate, tests);
}

/* Real changes first, and then by size. */
static int compare_rows(const void *left, const void *right)
{
    const struct pc_compared *a = left, *b = right;
    return PC_COMPARE(pc_change_is_noise(&a->change), pc_change_is_noise(&b->change))
               ?: PC_COMPARE(fabs(b->change.difference), fabs(a->change.difference))
               ?: PC_COMPARE(b->change.difference, a->change.difference)
               ?: PC_COMPARE(b->change.after.value, a->change.after.value)
               ?: strcmp(a->name, b->name) ?: PC_COMPARE(a->function, b->function);
}

static struct pc_compared row_of_event(const struct pc_profiles *profiles, int which,
                                       uint32_t event)
{
    const struct pc_analysis *analysis = &profiles->sides[which].analysis;
    const char *name = analysis->events.items[event].title;
    bool is_time = strcmp(pc_event_unit(analysis->capture->events[event]), "count") != 0;
    return (struct pc_compared){.name = name,
                                .unit = is_time ? "ns" : "",
                                .group = name,
                                .keys = "",
                                .object = "",
                                .gated = !profiles->by_shares};
}

static void add_functions(const struct pc_profiles *profiles, struct pc_comparison *comparison,
                          struct pc_event_pair *pair, struct tally *const tallies[PC_SIDES])
{
    struct pc_compared row = comparison->rows.items[pair->row];
    row.subject = PC_SUBJECT_FUNCTION;
    row.gated = true;
    for (size_t i = 1; i <= profiles->functions.count; i++)
        pair->function_count += tallies[PC_BEFORE][i].samples || tallies[PC_AFTER][i].samples;
    for (size_t i = 1; i <= profiles->functions.count; i++) {
        const struct pc_function *function = profiles->functions.items[i - 1];
        if (!tallies[PC_BEFORE][i].samples && !tallies[PC_AFTER][i].samples)
            continue;
        row.name = function->name;
        row.object = function->frame->binary->name;
        row.function = function->number;
        fill_row(&row, tallies[PC_BEFORE][i], tallies[PC_AFTER][i], pair->scale,
                 pair->function_count);
        PC_APPEND(&comparison->rows, row);
    }
    qsort(comparison->rows.items + pair->row + 1, pair->function_count, sizeof(row), compare_rows);
}

static void compare_event(struct pc_profiles *profiles, struct pc_comparison *comparison,
                          uint32_t before, uint32_t after)
{
    struct pc_event_pair pair = {
        .events = {before, after}, .row = comparison->rows.count, .scale = 1};
    struct pc_compared row = row_of_event(profiles, PC_AFTER, after);
    struct tally *tallies[PC_SIDES];
    for (int which = 0; which < PC_SIDES; which++) {
        struct pc_side *side = &row.sides[which];
        tallies[which] = tally_functions(profiles, which, pair.events[which]);
        side->reason = shortfall_of(&profiles->sides[which], pair.events[which], &profiles->arena);
        side->status = side->reason ? PCOLLECT_STATUS_PARTIAL : PCOLLECT_STATUS_OK;
        /* A recording of the wrong thing, or a filter that lets nothing through, is no proof. */
        if (!tallies[which]->samples) {
            side->status = PCOLLECT_STATUS_NOT_COUNTED;
            side->reason = "it has no samples";
        }
        if (side->reason)
            pc_comparison_note(comparison, "%s: %s: %s", comparison->paths[which], row.name,
                               side->reason);
    }
    if (profiles->by_shares && tallies[PC_BEFORE]->weight > 0)
        pair.scale = tallies[PC_AFTER]->weight / tallies[PC_BEFORE]->weight;
    for (int which = 0; which < PC_SIDES; which++)
        row.sides[which].lost = share_lost(&profiles->sides[which], pair.events[which]) *
                                tallies[which]->weight * (which == PC_BEFORE ? pair.scale : 1);
    fill_row(&row, *tallies[PC_BEFORE], *tallies[PC_AFTER], pair.scale, 1);
    if (profiles->by_shares)
        pc_comparison_note(comparison,
                           "%s: the amounts before are multiplied by %.3g, for equal totals",
                           row.name, pair.scale);
    PC_APPEND(&comparison->rows, row);
    add_functions(profiles, comparison, &pair, tallies);
    PC_APPEND(&profiles->pairs, pair);
    for (int which = 0; which < PC_SIDES; which++)
        free(tallies[which]);
}

/* ---- Pairing events ---- */

static void note_lone_events(const struct pc_profiles *profiles, struct pc_comparison *comparison,
                             int which, struct pc_buffer *names)
{
    const struct pc_analysis *analysis = &profiles->sides[which].analysis;
    for (uint32_t i = 0; i < analysis->events.count; i++) {
        const struct pc_event_view *event = &analysis->events.items[i];
        bool paired = false;
        for (size_t j = 0; j < profiles->pairs.count; j++)
            paired |= profiles->pairs.items[j].events[which] == i;
        pc_buffer_printf(names, "%s%s", i ? ", " : "", event->name);
        if (event->shown && !paired)
            pc_comparison_note(comparison, "only %s has the event %s", comparison->paths[which],
                               event->title);
    }
}

static int compare_events(struct pc_profiles *profiles, struct pc_comparison *comparison,
                          struct pcollect_error *error)
{
    const struct pc_analysis *before = &profiles->sides[PC_BEFORE].analysis;
    const struct pc_analysis *after = &profiles->sides[PC_AFTER].analysis;
    struct pc_buffer names[PC_SIDES] = {0};
    bool *taken = PC_ALLOCATE(bool, after->events.count);
    for (uint32_t i = 0; i < before->events.count; i++) {
        for (uint32_t j = 0; before->events.items[i].shown && j < after->events.count; j++) {
            if (taken[j] || !after->events.items[j].shown ||
                strcmp(before->events.items[i].title, after->events.items[j].title) != 0)
                continue;
            taken[j] = true;
            compare_event(profiles, comparison, i, j);
            break;
        }
    }
    free(taken);
    for (int which = 0; which < PC_SIDES; which++)
        note_lone_events(profiles, comparison, which, &names[which]);
    int result =
        profiles->pairs.count
            ? 0
            : pc_fail(error, -EINVAL, "there is no event to compare: %s has %s, and %s has %s",
                      comparison->paths[PC_BEFORE], pc_must_string(&names[PC_BEFORE]),
                      comparison->paths[PC_AFTER], pc_must_string(&names[PC_AFTER]));
    for (int which = 0; which < PC_SIDES; which++)
        pc_buffer_free(&names[which]);
    return result;
}

int pc_compare_profiles(struct pc_profiles *profiles, struct pc_comparison *comparison,
                        struct pcollect_error *error)
{
    int result = open_side(profiles, PC_BEFORE, comparison, error)
                     ?: open_side(profiles, PC_AFTER, comparison, error)
                     ?: analyse(profiles, PC_BEFORE, error) ?: analyse(profiles, PC_AFTER, error);
    if (result < 0)
        return result;
    pc_match_functions(profiles);
    for (int which = 0; which < PC_SIDES; which++) {
        struct notices notices = {comparison, which};
        if (profiles->sides[which].inputs.state.damage)
            note(&notices, profiles->sides[which].inputs.state.damage);
        pc_analysis_notices(&profiles->sides[which].analysis, note, &notices);
    }
    return compare_events(profiles, comparison, error);
}

void pc_profiles_free(struct pc_profiles *profiles)
{
    for (int which = 0; which < PC_SIDES; which++) {
        struct pc_profile_side *side = &profiles->sides[which];
        if (side->analysed)
            pc_analysis_free(&side->analysis);
        pc_inputs_free(&side->inputs);
        pc_filter_free(&side->filter);
        free(side->functions);
    }
    free(profiles->functions.items);
    free(profiles->pairs.items);
    pc_arena_free(&profiles->arena);
}
