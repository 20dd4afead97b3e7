/* Compares two files of counts, series by series. */
#include "cli/view/diff/comparison.h"
#include "cli/view/diff/count_file.h"
#include "lib/base/error.h"

#include <math.h>

enum { MOST_REASONS = 8 };

struct counts {
    struct pc_comparison *comparison;
    struct pc_count_file files[PC_SIDES];
    struct pc_map reasons; /* that a note has given */
};

/* If each file has one group, they match whatever their names. */
static struct pc_run_series *counterpart(struct counts *counts, int side,
                                         const struct pc_run_series *series)
{
    struct pc_count_file *other = &counts->files[!side];
    struct pc_series_name id = series->id;
    if (!counts->comparison->several_groups)
        id.group = other->groups.items[0]->name;
    return pc_runs_find(&other->runs, &id);
}

static void note_reason(struct counts *counts, int side, const struct pc_compared *row)
{
    const struct pc_side *own = &row->sides[side];
    if (counts->reasons.count >= MOST_REASONS || pc_map_get_text(&counts->reasons, own->reason))
        return;
    pc_must_succeed(pc_map_put_text(&counts->reasons, own->reason, counts));
    pc_comparison_note(counts->comparison, "%s: %s (%s): %s", counts->comparison->paths[side],
                       row->name, pcollect_status_name(own->status), own->reason);
}

static void fill_side(struct counts *counts, int side, const struct pc_run_series *series,
                      struct pc_compared *row)
{
    const struct pc_count_series *facts = &counts->files[side].series.items[series->place];
    struct pc_series_result result;
    pc_must_succeed(pc_series_summarize(series, facts->group->runs, &result));
    row->subject = facts->is_metric ? PC_SUBJECT_METRIC : PC_SUBJECT_EVENT;
    row->gated &= !facts->in_total;
    row->averaged |= result.averaged;
    row->sides[side] = (struct pc_side){.present = true,
                                        .estimate = pc_estimate_of_runs(&result.summary),
                                        .count = result.summary.count,
                                        .deviation = result.summary.deviation,
                                        .outliers = result.summary.outliers,
                                        .status = result.status};
    if (result.status <= PCOLLECT_STATUS_SCALED || !series->reason)
        return;
    row->sides[side].reason = pc_comparison_keep(counts->comparison, series->reason);
    note_reason(counts, side, row);
}

/* `other` is the series' counterpart on the other side, or NULL. */
static int add_row(struct counts *counts, int side, const struct pc_run_series *series,
                   const struct pc_run_series *other, struct pcollect_error *error)
{
    struct pc_comparison *comparison = counts->comparison;
    const struct pc_series_name *id = &series->id;
    struct pc_compared row = {.name = pc_comparison_keep(comparison, id->name),
                              .unit = pc_comparison_keep(comparison, id->unit),
                              .group = pc_comparison_keep(comparison, id->group),
                              .keys = pc_must(pc_arena_strdup(&comparison->arena, id->keys)),
                              .object = "",
                              .gated = true};
    fill_side(counts, side, series, &row);
    if (other)
        fill_side(counts, !side, other, &row);
    row.change = pc_change_between(row.sides[PC_BEFORE].estimate, row.sides[PC_AFTER].estimate, 1);
    PC_APPEND(&comparison->rows, row);
    if (other && pc_verdict_of(&row) < PC_VERDICT_NO_VALUE && strcmp(other->id.unit, id->unit) != 0)
        return pc_fail(error, -EINVAL, "%s has the unit '%s' in %s, but '%s' in %s", id->name,
                       id->unit, comparison->paths[side], other->id.unit, comparison->paths[!side]);
    return 0;
}

static int add_rows(struct counts *counts, struct pcollect_error *error)
{
    const struct pc_runs *before = &counts->files[PC_BEFORE].runs;
    const struct pc_runs *after = &counts->files[PC_AFTER].runs;
    const char *const *paths = counts->comparison->paths;
    size_t shared = 0;
    int result = 0;
    for (size_t i = 0; result == 0 && i < before->list.count; i++) {
        const struct pc_run_series *other = counterpart(counts, PC_BEFORE, before->list.items[i]);
        shared += other != NULL;
        result = add_row(counts, PC_BEFORE, before->list.items[i], other, error);
    }
    for (size_t i = 0; result == 0 && i < after->list.count; i++)
        if (!counterpart(counts, PC_AFTER, after->list.items[i]))
            result = add_row(counts, PC_AFTER, after->list.items[i], NULL, error);
    if (result < 0 || shared)
        return result;
    const struct pc_series_name *one = &before->list.items[0]->id, *two = &after->list.items[0]->id;
    return pc_fail(error, -EINVAL,
                   "%s and %s have no series in common: the first starts with %s of group %s, and "
                   "the second with %s of group %s",
                   paths[PC_BEFORE], paths[PC_AFTER], one->name, one->group, two->name, two->group);
}

static double intervals_in_a_run(const struct pc_count_file *file)
{
    return (double)file->groups.items[0]->intervals / (double)file->groups.items[0]->runs;
}

static void add_notes(struct counts *counts)
{
    struct pc_comparison *comparison = counts->comparison;
    double before = intervals_in_a_run(&counts->files[PC_BEFORE]);
    double after = intervals_in_a_run(&counts->files[PC_AFTER]);
    if (fmin(before, after) > 1 && fabs(after - before) > 1 + before / 10)
        pc_comparison_note(comparison,
                           "events are totals of whole runs, which have %.0f intervals before and "
                           "%.0f after",
                           before, after);
    for (int side = 0; side < PC_SIDES; side++) {
        const struct pc_count_file *file = &counts->files[side];
        if (file->groups.items[0]->runs == 1)
            pc_comparison_note(comparison,
                               "%s has one run, which says nothing of noise; measure with -r 10",
                               comparison->paths[side]);
        if (file->rounded)
            pc_comparison_note(comparison,
                               "%s has values such as 1.2E+11, of which a spreadsheet kept only "
                               "the first digits",
                               comparison->paths[side]);
    }
}

int pc_compare_counts(struct pc_comparison *comparison, struct pcollect_error *error)
{
    struct counts counts = {.comparison = comparison};
    int result = 0;
    for (int side = 0; result == 0 && side < PC_SIDES; side++) {
        result = pc_count_file_read(&counts.files[side], comparison->paths[side], error);
        comparison->several_groups |= counts.files[side].groups.count > 1;
    }
    if (result == 0 && (result = add_rows(&counts, error)) == 0)
        add_notes(&counts);
    for (int side = 0; side < PC_SIDES; side++)
        pc_count_file_free(&counts.files[side]);
    pc_map_free(&counts.reasons);
    return result;
}
