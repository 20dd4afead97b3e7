#include "plugins/outputs/table/means.h"

#include "lib/base/escape.h"
#include "lib/base/format.h"
#include "lib/base/wide.h"
#include "plugins/outputs/shared/scope.h"
#include "plugins/outputs/table/block.h"
#include "plugins/outputs/table/cells.h"

#include <errno.h>
#include <stdlib.h>

enum { MEAN, SPREAD, MIN, MAX, FIGURES };
enum { FEWEST_FOLDED = 5, MOST_NAMED_RUNS = 5, WIDEST_NAME = 60 };

/* ---- Gathering ---- */

/* The numbers of processes and threads differ from run to run, so they go by their names. */
static const char *keys_of(struct pc_buffer *text, const struct pcollect_scope *scope)
{
    struct pcollect_key key;
    text->length = 0;
    for (size_t i = 0; i < pc_scope_key_count(scope); i++) {
        if (!pc_scope_key(scope, i, &key) ||
            (i < PC_SCOPE_FIELDS && (pc_scope_fields[i].keys == PCOLLECT_PER_PROCESS ||
                                     pc_scope_fields[i].keys == PCOLLECT_PER_THREAD)))
            continue;
        if (pc_key_mimics_other(scope, &key))
            key.text = PC_ESCAPED_OTHER;
        pc_buffer_text(text, text->length ? " " : "");
        pc_escape_terminal(text, key.name);
        pc_buffer_char(text, '=');
        pc_key_append(text, &key, pc_escape_terminal);
    }
    return pc_buffer_string(text);
}

/* `id` has all but the name, which is the quantity's with the suffix. */
static int add_figure(struct pc_table_means *means, const struct pcollect_counts *counts,
                      size_t index, struct pc_series_name id, const char *suffix, double value)
{
    const struct pcollect_reading *reading = &counts->readings[index];
    means->name.length = 0;
    pc_escape_terminal(&means->name, reading->quantity->name);
    pc_buffer_text(&means->name, suffix);
    id.name = pc_buffer_string(&means->name);
    struct pc_run_series *series = id.name && id.keys ? pc_runs_series(&means->runs, &id) : NULL;
    return series ? pc_runs_add(&means->runs, series, counts->repetition->run, value,
                                reading->status, NULL)
                  : -ENOMEM;
}

static int add_reading(struct pc_table_means *means, const struct pcollect_counts *counts,
                       size_t index)
{
    const struct pcollect_reading *reading = &counts->readings[index];
    const struct pcollect_quantity *quantity = reading->quantity;
    const struct pcollect_histogram *histogram = counts->details[index]->histogram;
    struct pc_series_name id = {
        .group = counts->group->name,
        .keys = keys_of(&means->keys, reading->scope),
        .unit = quantity->flags & PCOLLECT_QUANTITY_HISTOGRAM ? "" : quantity->unit,
        .adds_up = quantity->kind == PCOLLECT_KIND_COUNTER,
        .zero_if_absent = quantity->by_count || pc_is_by_subject(counts->group) ||
                          (quantity->flags & PCOLLECT_QUANTITY_MATCHED)};
    int result = add_figure(means, counts, index, id, "", reading->value);
    if (result < 0 || !histogram)
        return result;
    id.unit = quantity->unit;
    result = add_figure(means, counts, index, id, ".sum", pc_wide_to_double(histogram->sum));
    id.adds_up = false;
    const uint64_t percentiles[] = {histogram->p50, histogram->p90, histogram->p99};
    static const char suffixes[][5] = {".p50", ".p90", ".p99"};
    for (size_t i = 0; result == 0 && histogram->count && i < PC_COUNT(percentiles); i++)
        result = add_figure(means, counts, index, id, suffixes[i],
                            pc_wide_to_double(pc_wide(percentiles[i], histogram->is_signed)));
    return result;
}

static int add_readings(struct pc_table_means *means, const struct pcollect_counts *counts)
{
    int result = 0;
    for (size_t i = 0; counts && result == 0 && i < counts->reading_count; i++)
        result = add_reading(means, counts, i);
    return result;
}

int pc_table_means_add(struct pc_table_means *means, const struct pcollect_counts *counts)
{
    const struct pcollect_repetition *repetition = counts->repetition;
    means->planned_runs = repetition->runs;
    if (repetition->ended && !repetition->finished) {
        means->has_unfinished_run = true;
        return 0;
    }
    if (repetition->ended && means->walls.count < repetition->run &&
        PC_PUSH(&means->walls, (double)repetition->wall_ns) < 0)
        return -ENOMEM;
    return add_readings(means, counts)
               ?: add_readings(means, pc_run_times_after(&means->times, counts));
}

void pc_table_means_free(struct pc_table_means *means)
{
    pc_runs_free(&means->runs);
    pc_buffer_free(&means->name);
    pc_buffer_free(&means->keys);
    free(means->walls.items);
}

/* ---- Showing ---- */

struct line {
    const struct pc_run_series *series;
    struct pc_series_result result;
    size_t rank; /* of the first series of its group and name */
};

struct listing {
    struct pc_buffer *page;
    struct line *lines;
    size_t count, zeros;
    size_t widths[FIGURES], unit_width, name_width;
    bool several_groups;
};

static bool is_time(const struct line *line)
{
    return strcmp(line->series->id.unit, "ns") == 0;
}

static const char *unit_of(const struct line *line)
{
    return !line->result.summary.count ? "" : is_time(line) ? "ms" : line->series->id.unit;
}

static bool is_idle(const struct line *line)
{
    return line->series->id.zero_if_absent && line->result.status == PCOLLECT_STATUS_OK &&
           line->result.summary.min == 0 && line->result.summary.max == 0;
}

static size_t format_figure(char *out, const struct line *line, int figure)
{
    const struct pc_summary *summary = &line->result.summary;
    const double values[FIGURES] = {summary->mean, 0, summary->min, summary->max};
    char *end = out;
    if (!summary->count && figure == MEAN)
        end = stpcpy(out, line->result.status == PCOLLECT_STATUS_NOT_COUNTED
                              ? "not counted"
                              : pcollect_status_name(line->result.status));
    else if (figure == SPREAD && summary->count > 1 && summary->mean != 0)
        end = stpcpy(
            pc_format_fixed(out, 100 * summary->deviation / __builtin_fabs(summary->mean), 1), "%");
    else if (figure != SPREAD && summary->count)
        end = is_time(line) ? pc_cell_decimal(out, values[figure] / 1e6, 2)
                            : pc_cell_amount(out, values[figure]);
    return (size_t)(end - out);
}

/* Series that are found as a run goes are ranked. Others keep their order. */
static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    double first = a->series->id.zero_if_absent ? a->result.summary.mean : 0;
    double second = b->series->id.zero_if_absent ? b->result.summary.mean : 0;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (first < second) - (first > second) ?: a->series->place < b->series->place ? -1 : 1;
}

static int make_lines(struct listing *listing, const struct pc_table_means *means)
{
    struct pc_map firsts = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < means->runs.list.count; i++) {
        struct pc_run_series *series = means->runs.list.items[i];
        /* The group and the name lie together, before the keys. */
        size_t length = (size_t)(series->id.keys - series->id.group);
        const struct pc_run_series *first = pc_map_get(&firsts, series->id.group, length);
        struct line *line = &listing->lines[listing->count++];
        *line = (struct line){.series = series, .rank = (first ?: series)->place};
        result = pc_series_summarize(series, means->walls.count, &line->result)
                     ?: first ? 0
                              : pc_map_put(&firsts, series->id.group, length, series);
        listing->zeros += is_idle(line);
    }
    pc_map_free(&firsts);
    qsort(listing->lines, listing->count, sizeof(struct line), compare_lines);
    return result;
}

static void put_name(const struct listing *listing, const struct line *line)
{
    const struct pc_series_name *id = &line->series->id;
    if (listing->several_groups) {
        pc_buffer_char(listing->page, '[');
        pc_escape_terminal(listing->page, id->group);
        pc_buffer_text(listing->page, "] ");
    }
    pc_buffer_printf(listing->page, "%s%s%s", id->name, *id->keys ? " " : "", id->keys);
}

/* Of what has been put on the page from `start` on. */
static size_t width_since(const struct pc_buffer *page, size_t start)
{
    return page->length > start ? pc_display_width(page->data + start, page->length - start) : 0;
}

static void measure(struct listing *listing, const struct line *line)
{
    char text[PC_CELL_SIZE];
    size_t start = listing->page->length;
    for (int figure = 0; figure < FIGURES; figure++)
        listing->widths[figure] =
            pc_larger(listing->widths[figure], format_figure(text, line, figure));
    pc_escape_terminal(listing->page, unit_of(line));
    listing->unit_width = pc_larger(listing->unit_width, width_since(listing->page, start));
    listing->page->length = start;
    put_name(listing, line);
    if (width_since(listing->page, start) <= WIDEST_NAME)
        listing->name_width = pc_larger(listing->name_width, width_since(listing->page, start));
    listing->page->length = start;
}

static void put_remarks(struct pc_buffer *page, const struct pc_series_result *result)
{
    if (result->summary.count && result->status != PCOLLECT_STATUS_OK)
        pc_buffer_printf(page, "  (%s)", pcollect_status_name(result->status));
    if (result->averaged)
        pc_buffer_text(page, "  (averaged)");
    if (result->summary.outliers)
        pc_buffer_printf(page, "  %zu outlier%s", result->summary.outliers,
                         result->summary.outliers > 1 ? "s" : "");
}

/* With no line, it puts the heading. */
static void put_line(const struct listing *listing, const struct line *line)
{
    static const char headings[FIGURES][7] = {"mean", "stddev", "min", "max"};
    struct pc_buffer *page = listing->page;
    for (int figure = 0; figure < FIGURES; figure++) {
        char text[PC_CELL_SIZE];
        size_t length = line ? format_figure(text, line, figure)
                             : (size_t)(stpcpy(text, headings[figure]) - text);
        pc_table_pad(page, length,
                     pc_larger(listing->widths[figure], strlen(headings[figure])) + PC_TABLE_GAP);
        pc_buffer_append(page, text, length);
        if (figure != MEAN)
            continue;
        size_t start = page->length;
        pc_buffer_char(page, ' ');
        pc_escape_terminal(page, line ? unit_of(line) : "");
        pc_table_pad(page, width_since(page, start), 1 + listing->unit_width + PC_TABLE_GAP);
        start = page->length;
        if (line)
            put_name(listing, line);
        pc_table_pad(page, width_since(page, start), listing->name_width);
    }
    if (line)
        put_remarks(page, &line->result);
    while (page->length && page->data[page->length - 1] == ' ')
        page->length--;
    pc_buffer_char(page, '\n');
}

static int put_outlying_runs(const struct pc_table_means *means, struct pc_buffer *page)
{
    size_t count = means->walls.count, named = 0;
    double *copy = malloc(count * sizeof(*copy));
    if (!copy)
        return -ENOMEM;
    struct pc_summary wall =
        pc_summarize(memcpy(copy, means->walls.items, count * sizeof(*copy)), count);
    free(copy);
    if (!wall.outliers)
        return 0;
    pc_buffer_printf(page, "\n  By elapsed time, the outlier%s",
                     wall.outliers > 1 ? "s are runs" : " is run");
    for (size_t i = 0; i < count && named < MOST_NAMED_RUNS; i++)
        if (pc_is_outlier(&wall, means->walls.items[i]))
            pc_buffer_printf(page, "%s %zu", named++ ? "," : "", i + 1);
    if (wall.outliers > named)
        pc_buffer_printf(page, " and %zu more", wall.outliers - named);
    pc_buffer_printf(page, ". The means include outliers.\n  %s\n",
                     means->walls.items[0] > wall.usual_max
                         ? "The first run was slow: --warmup leaves out runs that fill caches."
                         : "Something else may have been using the machine.");
    return 0;
}

int pc_table_means_put(const struct pc_table_means *means, struct pc_buffer *page,
                       bool several_groups)
{
    struct listing listing = {.page = page,
                              .lines = calloc(means->runs.list.count + 1, sizeof(struct line)),
                              .several_groups = several_groups};
    int result = listing.lines ? make_lines(&listing, means) : -ENOMEM;
    bool folds = listing.zeros >= FEWEST_FOLDED;
    pc_buffer_printf(page, ": %zu", means->walls.count);
    if (means->walls.count < means->planned_runs)
        pc_buffer_printf(page, " of %llu", (unsigned long long)means->planned_runs);
    pc_buffer_printf(page, " runs%s\n\n",
                     means->has_unfinished_run ? ", without the one that did not finish" : "");
    for (size_t i = 0; result == 0 && i < listing.count; i++)
        if (!folds || !is_idle(&listing.lines[i]))
            measure(&listing, &listing.lines[i]);
    put_line(&listing, NULL);
    for (size_t i = 0; result == 0 && i < listing.count; i++)
        if (!folds || !is_idle(&listing.lines[i]))
            put_line(&listing, &listing.lines[i]);
    if (folds)
        pc_buffer_printf(page, "  (%zu rows of zeros are left out)\n", listing.zeros);
    free(listing.lines);
    return result ?: put_outlying_runs(means, page);
}
