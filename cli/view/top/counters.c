#include "cli/view/top/counters.h"

#include "cli/view/text/columns.h"
#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/base/format.h"
#include "lib/base/readings.h"
#include "lib/base/wide.h"

#include <math.h>

enum { VALUE_WIDTH = 17, TOTAL_WIDTH = 18, FEWEST_OF_A_RANKING = 3 };

static void put_scope(struct pc_buffer *text, const struct pcollect_scope *scope)
{
    const struct {
        const char *name;
        unsigned key;
        int number;
    } places[] = {{"node", PCOLLECT_PER_NODE, scope->node},
                  {"package", PCOLLECT_PER_PACKAGE, scope->package},
                  {"die", PCOLLECT_PER_DIE, scope->die},
                  {"core", PCOLLECT_PER_CORE, scope->core},
                  {"cpu", PCOLLECT_PER_CPU, scope->cpu}};
    for (size_t i = 0; i < PC_COUNT(places); i++)
        if (scope->keys & places[i].key)
            pc_buffer_printf(text, " %s%d", places[i].name, places[i].number);
    if (scope->keys & PCOLLECT_PER_PMU)
        pc_buffer_printf(text, " %s", scope->pmu ?: "");
    if (scope->comm)
        pc_buffer_printf(text, " %s", scope->comm);
    if (scope->keys & PCOLLECT_PER_PROCESS)
        pc_buffer_printf(text, "-%d", scope->process);
    if (scope->keys & PCOLLECT_PER_THREAD)
        pc_buffer_printf(text, "-%d", scope->thread);
    if (scope->keys & PCOLLECT_PER_CGROUP)
        pc_buffer_printf(text, " %s", scope->cgroup ?: "");
    for (size_t i = 0; i < scope->by_count; i++) {
        pc_buffer_printf(text, " %s=%s", scope->by[i].name, scope->by[i].text ?: "");
        if (!scope->by[i].text)
            pc_buffer_bits(text, scope->by[i].number, scope->by[i].is_signed);
    }
}

static char *printable_copy(const char *text)
{
    struct pc_buffer escaped = {0};
    pc_escape_terminal(&escaped, text);
    return pc_must_string(&escaped);
}

static bool has_times(const struct pcollect_quantity *quantity)
{
    return (quantity->flags & PCOLLECT_QUANTITY_HISTOGRAM) && strcmp(quantity->unit, "ns") == 0;
}

static void free_series(struct pc_counted_group *group)
{
    for (size_t i = 0; i < group->series.count; i++) {
        free(group->series.items[i].label);
        free(group->series.items[i].unit);
        free(group->series.items[i].reason);
    }
    free(group->series.items);
}

/* Series come and go with threads and cgroups. Those that stay keep their history. */
static void lay_out(struct pc_counted_group *group, const struct pcollect_counts *counts)
{
    struct pc_counted_group old = *group;
    struct pc_map by_label = {0};
    struct pc_buffer text = {0};
    for (size_t i = 0; i < old.series.count; i++)
        pc_must_succeed(
            pc_map_put_text(&by_label, old.series.items[i].label, &old.series.items[i]));
    *group = (struct pc_counted_group){.name = old.name, .layout = counts->layout};
    size_t *rankings = pc_must(calloc(counts->group->quantity_count + 1, sizeof(*rankings)));
    for (size_t i = 0, place = 0; i < counts->reading_count; i++) {
        const struct pcollect_quantity *quantity = counts->readings[i].quantity;
        const struct pcollect_scope *scope = counts->readings[i].scope;
        place = pc_quantity_index(counts, i, place);
        text.length = 0;
        pc_buffer_printf(&text, "%s: %s", group->name, quantity->name);
        if (scope->other)
            pc_buffer_text(&text, " " PCOLLECT_OTHER);
        else
            put_scope(&text, scope);
        char *label = printable_copy(pc_must_string(&text));
        const struct pc_counter_line *known = pc_map_get_text(&by_label, label);
        struct pc_counter_line series = known ? *known : (struct pc_counter_line){0};
        series.label = label;
        series.unit = printable_copy(has_times(quantity) ? "" : quantity->unit);
        series.reason = NULL;
        series.other = scope->other;
        /* All that patterns have matched share the last of the rankings. */
        bool matched = quantity->flags & PCOLLECT_QUANTITY_MATCHED;
        size_t *ranking = &rankings[matched ? counts->group->quantity_count : place];
        if (!*ranking && (matched || scope->by_count || pc_is_by_subject(counts->group)))
            *ranking = ++group->ranking_count;
        series.ranking = *ranking;
        series.kind = quantity->kind;
        series.integer = pcollect_quantity_is_integer(quantity);
        PC_APPEND(&group->series, series);
    }
    free(rankings);
    pc_buffer_free(&text);
    pc_map_free(&by_label);
    free_series(&old);
}

static struct pc_counted_group *group_named(struct pc_counters *counters, const char *name)
{
    for (size_t i = 0; i < counters->groups.count; i++)
        if (strcmp(counters->groups.items[i].name, name) == 0)
            return &counters->groups.items[i];
    PC_APPEND(&counters->groups, (struct pc_counted_group){.name = pc_must(strdup(name))});
    return &counters->groups.items[counters->groups.count - 1];
}

static void format_percentiles(char *out, const struct pcollect_reading *reading,
                               const struct pcollect_histogram *histogram)
{
    static const char names[][7] = {"p50 ", "  p99 ", "  max "};
    const uint64_t values[] = {histogram->p50, histogram->p99, histogram->max};
    bool known = histogram->count && pcollect_status_has_value(reading->status);
    for (size_t i = 0; known && i < PC_COUNT(values); i++) {
        struct pcollect_wide value = pc_wide(values[i], histogram->is_signed);
        out = stpcpy(out, names[i]);
        out = has_times(reading->quantity) ? pc_format_time(out, pc_wide_to_double(value))
                                           : pc_format_thousands(out, pc_format_wide(out, value));
    }
    *out = '\0';
}

static void take_detail(struct pc_counter_line *series, const struct pcollect_reading *reading,
                        const struct pcollect_detail *detail)
{
    struct pc_buffer reason = {0};
    series->total_count = detail->total;
    series->total_status = detail->total_status;
    series->weight =
        has_times(reading->quantity) ? pc_wide_to_double(detail->histogram->sum) : reading->value;
    if (detail->histogram)
        format_percentiles(series->percentiles, reading, detail->histogram);
    if (detail->reason)
        pc_escape_terminal_bytes(&reason, detail->reason, strcspn(detail->reason, "\n"));
    free(series->reason);
    series->reason = detail->reason ? pc_must_string(&reason) : NULL;
}

void pc_counters_update(struct pc_counters *counters, const struct pcollect_counts *counts)
{
    struct pc_counted_group *group = group_named(counters, counts->group->name);
    if (group->layout != counts->layout)
        lay_out(group, counts);
    group->ended = counts->last;
    double seconds = (double)(counts->duration_ns ?: 1) / (double)PC_SECOND;
    for (size_t i = 0; i < group->series.count; i++) {
        const struct pcollect_reading *reading = &counts->readings[i];
        struct pc_counter_line *series = &group->series.items[i];
        series->status = reading->status;
        series->value = reading->value / (series->kind == PCOLLECT_KIND_COUNTER ? seconds : 1);
        series->total = reading->total;
        take_detail(series, reading, counts->details[i]);
        series->history[series->readings++ % PC_HISTORY] =
            pcollect_status_has_value(reading->status) ? (float)series->value : NAN;
    }
}

void pc_counters_drop_ended(struct pc_counters *counters)
{
    size_t kept = 0;
    for (size_t i = 0; i < counters->groups.count; i++) {
        struct pc_counted_group *group = &counters->groups.items[i];
        if (group->ended) {
            free_series(group);
            free(group->name);
        } else {
            counters->groups.items[kept++] = *group;
        }
    }
    counters->groups.count = kept;
}

void pc_counters_free(struct pc_counters *counters)
{
    for (size_t i = 0; i < counters->groups.count; i++)
        counters->groups.items[i].ended = true;
    pc_counters_drop_ended(counters);
    free(counters->groups.items);
}

static int larger_first(double one, double other)
{
    return (one < other) - (one > other);
}

static int compare_lines(const void *left, const void *right)
{
    const struct pc_counter_line *one = *(const struct pc_counter_line *const *)left,
                                 *other = *(const struct pc_counter_line *const *)right;
    int order = larger_first((double)other->ranking, (double)one->ranking);
    if (order == 0 && one->ranking)
        order = one->other - other->other ?: larger_first(one->weight, other->weight)
                                          ?: larger_first(one->total, other->total);
    return order ?: one < other ? -1 : 1;
}

/* Ranks the lines from `first` on, which are those of one group. */
static void rank(struct pc_counter_line_list *list, size_t first, size_t share)
{
    size_t kept = first, place = 0, ranking = 0;
    if (list->count > first)
        qsort(list->items + first, list->count - first, sizeof(void *), compare_lines);
    for (size_t i = first; i < list->count; i++) {
        const struct pc_counter_line *line = list->items[i];
        place = line->ranking == ranking ? place + 1 : 0;
        ranking = line->ranking;
        if (!ranking || place < share)
            list->items[kept++] = line;
    }
    list->left_out += list->count - kept;
    list->count = kept;
}

void pc_counters_select(const struct pc_counters *counters, const char *search, size_t room,
                        struct pc_counter_line_list *list)
{
    size_t rankings = 0, unranked = 0;
    for (size_t g = 0; g < counters->groups.count; g++) {
        const struct pc_counted_group *group = &counters->groups.items[g];
        rankings += group->ranking_count;
        for (size_t i = 0; i < group->series.count; i++)
            unranked += !group->series.items[i].ranking;
    }
    size_t share = room > unranked ? (room - unranked) / (rankings ?: 1) : 0;
    for (size_t g = 0; g < counters->groups.count; g++) {
        const struct pc_counted_group *group = &counters->groups.items[g];
        size_t first = list->count;
        for (size_t i = 0; i < group->series.count; i++)
            if (strcasestr(group->series.items[i].label, search))
                PC_APPEND(list, &group->series.items[i]);
        rank(list, first, share > FEWEST_OF_A_RANKING ? share : FEWEST_OF_A_RANKING);
    }
}

static void put_number(struct pc_buffer *out, double number, const char *suffix, size_t width)
{
    char text[PC_NUMBER_SIZE + 2];
    int decimals = fabs(number) >= 1000 || number == 0 ? 0 : fabs(number) >= 10 ? 1 : 3;
    char *end = pc_format_thousands(text, pc_format_fixed(text, number, decimals));
    memcpy(end, suffix, strlen(suffix) + 1);
    pc_put_right(out, text, width);
}

/* Bars rise from zero, or from the lowest value if that is below it. */
static void put_history(struct pc_buffer *out, const struct pc_counter_line *series, size_t room,
                        bool unicode)
{
    static const char *const bars[2][8] = {
        {"_", ".", "-", "~", "=", "+", "*", "#"},
        {"\u2581", "\u2582", "\u2583", "\u2584", "\u2585", "\u2586", "\u2587", "\u2588"}};
    room = room < PC_HISTORY ? room : PC_HISTORY;
    uint64_t first = series->readings > room ? series->readings - room : 0;
    double low = 0, high = 0;
    for (uint64_t i = first; i < series->readings; i++) {
        double value = series->history[i % PC_HISTORY];
        low = isfinite(value) && value < low ? value : low;
        high = isfinite(value) && value > high ? value : high;
    }
    for (uint64_t i = first; i < series->readings; i++) {
        double value = series->history[i % PC_HISTORY];
        double height = high > low ? (value - low) / (high - low) : 0;
        pc_buffer_text(out, isfinite(value) ? bars[unicode][(int)(height * 7.999)] : " ");
    }
}

static void put_total(struct pc_buffer *out, struct pcollect_wide total)
{
    char text[PC_NUMBER_SIZE + 1] = " ";
    *pc_format_thousands(text + 1, pc_format_wide(text + 1, total)) = '\0';
    pc_put_right(out, text, TOTAL_WIDTH);
}

static void put_values(struct pc_buffer *out, const struct pc_counter_line *series)
{
    bool counter = series->kind == PCOLLECT_KIND_COUNTER;
    if (pcollect_status_has_value(series->status))
        put_number(out, series->value, counter ? "/s" : "  ", VALUE_WIDTH);
    else
        pc_put_right(out, "-  ", VALUE_WIDTH);
    if (!counter || (!pcollect_status_has_value(series->status) && series->total == 0))
        pc_put_spaces(out, TOTAL_WIDTH);
    else if (series->integer)
        put_total(out, series->total_count);
    else
        put_number(out, series->total, "", TOTAL_WIDTH);
}

static const char *status_of(const struct pc_counter_line *series)
{
    if (series->status < PCOLLECT_STATUS_PARTIAL && series->kind == PCOLLECT_KIND_COUNTER &&
        series->total_status == PCOLLECT_STATUS_PARTIAL)
        return series->status == PCOLLECT_STATUS_OK ? "total partial" : "scaled, total partial";
    return series->status == PCOLLECT_STATUS_OK ? "" : pcollect_status_name(series->status);
}

static size_t widen(size_t width, const char *text)
{
    size_t needed = *text ? pc_text_width(text) + 1 : 0;
    return needed > width ? needed : width;
}

void pc_counters_print(const struct pc_counter_line *const *list, size_t count, size_t width,
                       bool unicode, struct pc_buffer *out)
{
    size_t labels = widen(0, "Counter"), units = 0, percentiles = 0, statuses = 0;
    for (size_t i = 0; i < count; i++) {
        labels = widen(labels, list[i]->label);
        units = widen(units, list[i]->unit);
        percentiles = widen(percentiles, list[i]->percentiles);
        statuses = widen(statuses, status_of(list[i]));
    }
    size_t used = 1 + labels + VALUE_WIDTH + TOTAL_WIDTH + 1 + percentiles + units + statuses + 1;
    pc_put_left(out, " Counter", 1 + labels);
    pc_put_right(out, "Now  ", VALUE_WIDTH);
    pc_put_right(out, "Total", TOTAL_WIDTH);
    pc_put_spaces(out, 1 + percentiles + units + statuses + 1);
    pc_buffer_text(out, "History\n");
    for (size_t i = 0; i < count; i++) {
        pc_buffer_char(out, ' ');
        pc_put_left(out, list[i]->label, labels);
        put_values(out, list[i]);
        pc_buffer_char(out, ' ');
        pc_put_left(out, list[i]->percentiles, percentiles);
        pc_put_left(out, list[i]->unit, units);
        pc_put_left(out, status_of(list[i]), statuses + 1);
        const char *reason = list[i]->reason, *above = i ? list[i - 1]->reason : NULL;
        if (reason && (!above || strcmp(reason, above) != 0))
            pc_buffer_text(out, reason);
        else
            put_history(out, list[i], width > used ? width - used : 0, unicode);
        pc_buffer_char(out, '\n');
    }
}
