#include "cli/view/diff/gates.h"

#include "cli/process.h"
#include "lib/analysis/profile/filter.h"
#include "lib/base/ascii.h"
#include "lib/base/error.h"
#include "lib/base/number.h"
#include "lib/base/suggest.h"

#include <math.h>

int pc_gate_parse(struct pc_gate *gate, const char *text, struct pc_arena *arena,
                  struct pcollect_error *error)
{
    const char *name = pc_skip_space(text), *equals = strrchr(name, '='), *end = "";
    size_t length = equals ? pc_trimmed_length(name, (size_t)(equals - name)) : 0;
    double percent = -1;
    bool parsed = length && pc_parse_double(equals + 1, &percent, &end) == 0;
    end = pc_skip_space(end);
    /* Without its sign, 0.05 could mean 5% as well as 0.05%. */
    if (!parsed || percent < 0 || *end != '%' || *pc_skip_space(end + 1))
        return pc_fail(error, -EINVAL,
                       "--fail-above %s: expected NAME=N%%, such as instructions=2.5%%", text);
    *gate = (struct pc_gate){pc_must(pc_arena_strndup(arena, name, length)), percent / 100};
    return 0;
}

struct test {
    const struct pc_gate *gate;
    const struct pc_compared *row;
};

typedef PC_VECTOR(struct test) tests;

/* An event may be named without its modifiers and PMU, unless another has just that name. */
static void add_tests(tests *all, const struct pc_gate *gate,
                      const struct pc_comparison *comparison)
{
    size_t before = all->count;
    for (int loosely = 0; loosely <= 1 && all->count == before; loosely++) {
        for (size_t i = 0; i < comparison->rows.count; i++) {
            const struct pc_compared *row = &comparison->rows.items[i];
            if (row->gated && (loosely ? row->subject != PC_SUBJECT_FUNCTION &&
                                             pc_event_is_named(row->name, gate->name)
                                       : strcmp(row->name, gate->name) == 0))
                PC_APPEND(all, (struct test){gate, row});
        }
    }
}

static int refuse_name(const struct pc_gate *gate, const struct pc_comparison *comparison)
{
    struct pc_suggestion suggestion = {.typed = gate->name};
    for (size_t i = 0; i < comparison->rows.count; i++)
        if (comparison->rows.items[i].gated)
            pc_suggest(&suggestion, comparison->rows.items[i].name);
    pc_say("--fail-above: neither file has '%s' to compare%s", gate->name,
           pc_suggestion_hint(&suggestion));
    return PC_EXIT_USAGE;
}

/* Lost samples may all have been of this row. That matters only if it would change the outcome. */
static bool losses_matter(struct test test, size_t test_count)
{
    const struct pc_side *before = &test.row->sides[PC_BEFORE], *after = &test.row->sides[PC_AFTER];
    struct pc_estimate most_before = before->estimate, most_after = after->estimate;
    most_before.value += before->lost;
    most_after.value += after->lost;
    struct pc_change least = pc_change_between(most_before, after->estimate, test_count);
    struct pc_change most = pc_change_between(before->estimate, most_after, test_count);
    return pc_change_exceeds(&least, test.gate->limit) !=
           pc_change_exceeds(&most, test.gate->limit);
}

/* Returns 0, or appends why the row cannot be judged and returns the exit status for that. */
static int put_obstacle(struct pc_buffer *line, const struct pc_comparison *comparison,
                        const struct pc_compared *row, bool may_be_absent, bool may_have_losses)
{
    for (int which = 0; which < PC_SIDES; which++) {
        const struct pc_side *side = &row->sides[which];
        const char *path = comparison->paths[which];
        if (!side->present && !may_be_absent) {
            pc_buffer_printf(line, " cannot be judged: it is not in %s", path);
            return PC_EXIT_USAGE;
        }
        if (side->status > PCOLLECT_STATUS_SCALED && !(may_have_losses && side->lost > 0)) {
            pc_buffer_printf(line, " cannot be judged: it is %s in %s%s%s",
                             pcollect_status_name(side->status), path, side->reason ? ": " : "",
                             side->reason ?: "");
            return PC_EXIT_FAILURE;
        }
        if (side->estimate.freedom == 0) {
            pc_buffer_printf(line,
                             " cannot be judged: %s has too few runs to tell noise from a "
                             "change; measure with -r 10",
                             path);
            return PC_EXIT_FAILURE;
        }
    }
    return 0;
}

static void put_change(struct pc_buffer *line, const struct pc_change *change)
{
    if (isnan(change->relative)) {
        pc_buffer_printf(line, " went from 0 to %g", change->after.value);
        return;
    }
    pc_buffer_text(line, " changed by ");
    pc_put_relative(line, change->relative);
    if (isnan(change->relative_low))
        return;
    pc_buffer_text(line, " (");
    pc_put_relative(line, change->relative_low);
    pc_buffer_text(line, " to ");
    pc_put_relative(line, change->relative_high);
    pc_buffer_char(line, ')');
}

/* The more tests there are, the wider their intervals, so that together they give no more false
 * alarms than one would. */
static int judge(struct test test, size_t test_count, const struct pc_comparison *comparison)
{
    const struct pc_compared *row = test.row;
    const struct pc_side *before = &row->sides[PC_BEFORE], *after = &row->sides[PC_AFTER];
    struct pc_change change = pc_change_between(before->estimate, after->estimate, test_count);
    bool grew = change.has_interval && pc_change_exceeds(&change, test.gate->limit);
    bool is_within = change.relative_high <= test.gate->limit || change.margin == 0;
    struct pc_buffer line = {0};
    pc_put_compared_name(&line, comparison, row);
    if (row->subject == PC_SUBJECT_FUNCTION)
        pc_buffer_printf(&line, " in %s", row->group);
    int status = put_obstacle(&line, comparison, row, grew && row->subject == PC_SUBJECT_FUNCTION,
                              !losses_matter(test, test_count));
    if (status == 0) {
        put_change(&line, &change);
        pc_buffer_printf(&line, ", %s the limit of %g%%",
                         grew        ? "which is above"
                         : is_within ? "which is within"
                                     : "and noise hides whether that is above",
                         100 * test.gate->limit);
        if (before->lost > 0 || after->lost > 0)
            pc_buffer_text(&line, "; samples were lost, but too few to change that");
        else if (before->status || after->status)
            pc_buffer_text(&line, "; it rests on scaled readings, which are estimates");
        status = grew ? PC_EXIT_GREW : 0;
    }
    pc_say("%s: %s", status ? "FAILED" : "passed", pc_must_string(&line));
    pc_buffer_free(&line);
    return status;
}

static int larger(int one, int other)
{
    return one > other ? one : other;
}

int pc_gates_judge(const struct pc_gate *gates, size_t count,
                   const struct pc_comparison *comparison)
{
    tests all = {0};
    int status = 0;
    for (size_t i = 0; i < count; i++) {
        size_t before = all.count;
        add_tests(&all, &gates[i], comparison);
        if (all.count == before)
            status = refuse_name(&gates[i], comparison);
    }
    for (size_t i = 0; i < all.count; i++)
        status = larger(status, judge(all.items[i], all.count, comparison));
    free(all.items);
    return status;
}
