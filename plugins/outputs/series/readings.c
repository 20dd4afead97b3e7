#include "plugins/outputs/series/readings.h"

#include "lib/base/clock.h"
#include "lib/base/wide.h"
#include "plugins/outputs/series/bounds.h"
#include "plugins/outputs/series/labels.h"
#include "plugins/outputs/series/names.h"
#include "plugins/outputs/series/rows.h"

enum { STATUSES = PCOLLECT_STATUS_DENIED + 1 };

/* One event or metric, over all of its scopes. Series are made when they first have a value. */
struct column {
    const char *name;
    struct pc_family family;
    struct pc_base_unit unit;
    bool whole, is_event;
    struct pc_timeseries *statuses[STATUSES], *coverage, *gaps;
    struct tally {
        uint64_t statuses[STATUSES];
        double enabled_ns, running_ns;
    } tally;
};

struct pc_reading_series {
    struct pc_timeseries_table *table;
    struct pc_buffer signature; /* all that the table and the columns were made from */
    unsigned per;
    struct column *columns; /* like the group's quantities */
    struct pc_series_rows rows;
    struct pc_family status, coverage, incomplete, gaps, total_partial, read_time;
};

static void sign_text(struct pc_buffer *signature, const char *text)
{
    pc_buffer_append(signature, text, strlen(text) + 1);
}

static void sign(struct pc_buffer *signature, const struct pc_timeseries_encoding *encoding,
                 const struct pcollect_counts *counts)
{
    const size_t shape[] = {counts->group->per, counts->label_count,
                            (size_t)encoding->buckets_per_doubling};
    signature->length = 0;
    pc_buffer_append(signature, shape, sizeof(shape));
    for (size_t i = 0; i < counts->label_count; i++) {
        sign_text(signature, counts->labels[i].name);
        sign_text(signature, counts->labels[i].value);
    }
    for (size_t i = 0; i < counts->group->quantity_count; i++) {
        const struct pcollect_quantity *quantity = counts->group->quantities[i];
        const size_t traits[] = {quantity->kind, quantity->flags, quantity->by_count,
                                 pcollect_quantity_is_integer(quantity)};
        pc_buffer_append(signature, traits, sizeof(traits));
        sign_text(signature, quantity->name);
        sign_text(signature, quantity->unit);
        for (size_t j = 0; j < quantity->by_count; j++)
            sign_text(signature, quantity->by[j]);
    }
}

bool pc_reading_series_suit(struct pc_reading_series *group, const struct pcollect_counts *counts)
{
    struct pc_buffer *now = &group->table->scratch;
    if (group->table->failed || group->rows.layout == counts->layout)
        return !group->table->failed;
    sign(now, group->table->encoding, counts);
    return !now->failed && now->length == group->signature.length &&
           memcmp(now->data, group->signature.data, now->length) == 0;
}

static bool make_column(struct pc_timeseries_table *table, struct column *column,
                        const struct pcollect_quantity *quantity)
{
    struct pc_arena *arena = &table->arena;
    column->name = pc_arena_strdup(arena, quantity->name);
    column->unit = pc_timeseries_base_unit(arena, quantity->unit);
    if (!column->name || !column->unit.name)
        return false;
    column->is_event = quantity->kind != PCOLLECT_KIND_METRIC;
    column->whole =
        pcollect_quantity_is_integer(quantity) && column->unit.multiplier == column->unit.divisor;
    bool counter = quantity->kind == PCOLLECT_KIND_COUNTER;
    bool histogram = quantity->flags & PCOLLECT_QUANTITY_HISTOGRAM;
    const char *what = histogram ? "Distribution" : counter ? "Total" : "Latest value";
    const char *help = pc_arena_printf(arena, "%s of %s%s%s.", what, quantity->name,
                                       column->unit.name[0] ? ", in " : "", column->unit.name);
    pc_timeseries_add_family(table, &column->family, pc_timeseries_name(arena, quantity), help,
                             counter);
    return !histogram || (column->family.bounds = pc_bounds_new(table, quantity, column->unit));
}

struct pc_reading_series *pc_reading_series_new(struct pc_timeseries_table *table,
                                                const struct pcollect_counts *counts)
{
    struct pc_reading_series *group = PC_NEW(&table->arena, struct pc_reading_series, 1);
    if (!group)
        return NULL;
    group->table = table;
    group->per = counts->group->per;
    group->columns = PC_NEW(&table->arena, struct column, counts->group->quantity_count + 1);
    for (size_t i = 0; i < counts->group->quantity_count; i++)
        if (!group->columns ||
            !make_column(table, &group->columns[i], counts->group->quantities[i]))
            return NULL;
    pc_timeseries_add_family(
        table, &group->status, PC_SERIES_STATUS,
        "How many series of an event or metric had this status when last read.", false);
    pc_timeseries_add_family(table, &group->coverage, PC_SERIES_COVERAGE,
                             "The share of the last interval in which an event was counted.",
                             false);
    pc_timeseries_add_family(table, &group->incomplete, PC_SERIES_INCOMPLETE,
                             "The coverage of each series that is scaled, partial or not counted.",
                             false);
    pc_timeseries_add_family(table, &group->gaps, PC_SERIES_GAPS,
                             "Intervals in which an event missed something.", true);
    pc_timeseries_add_family(table, &group->total_partial, PC_SERIES_TOTAL_PARTIAL,
                             "1 for each series whose total has missed something.", false);
    pc_timeseries_add_family(table, &group->read_time, PC_SERIES_READ_TIME,
                             "When the group was last read.", false);
    pc_timeseries_add(table, &group->read_time);
    sign(&group->signature, table->encoding, counts);
    if (!table->failed && !group->signature.failed)
        return group;
    pc_reading_series_free(group);
    return NULL;
}

void pc_reading_series_free(struct pc_reading_series *group)
{
    if (!group)
        return;
    pc_series_rows_free(&group->rows);
    pc_buffer_free(&group->signature);
}

static struct pc_timeseries *add_scoped(struct pc_reading_series *group, struct pc_family *family,
                                        const struct pcollect_scope *scope, const char *suffix)
{
    pc_timeseries_label_scope(group->table, scope, group->per);
    return pc_timeseries_add_part(group->table, family, suffix);
}

static void set_amount(const struct pc_timeseries_table *table, const struct column *column,
                       struct pc_timeseries *series, struct pcollect_wide count, double value)
{
    if (column->whole)
        pc_timeseries_set_wide(table, series, count);
    else
        pc_timeseries_set_value(table, series,
                                value * column->unit.multiplier / column->unit.divisor);
}

static void set_histogram(struct pc_reading_series *group, struct pc_series_row *row,
                          const struct pcollect_scope *scope,
                          const struct pcollect_histogram *histogram)
{
    struct pc_timeseries_table *table = group->table;
    struct column *column = &group->columns[row->quantity];
    struct pc_timeseries **parts = row->parts;
    if (!parts[PC_PART_VALUE]) {
        pc_timeseries_label_scope(table, scope, group->per);
        parts[PC_PART_VALUE] = pc_timeseries_add_buckets(table, &column->family);
        parts[PC_PART_SUM] = add_scoped(group, &column->family, scope, "_sum");
        parts[PC_PART_COUNT] = add_scoped(group, &column->family, scope, "_count");
    }
    if (!parts[PC_PART_VALUE])
        return;
    pc_bounds_count(column->family.bounds, histogram, parts[PC_PART_VALUE]->buckets);
    parts[PC_PART_VALUE]->round = table->round;
    set_amount(table, column, parts[PC_PART_SUM], histogram->sum,
               pc_wide_to_double(histogram->sum));
    pc_timeseries_set_count(table, parts[PC_PART_COUNT], histogram->count);
}

static void set_value(struct pc_reading_series *group, struct pc_series_row *row,
                      const struct pcollect_reading *reading, const struct pcollect_detail *detail)
{
    struct column *column = &group->columns[row->quantity];
    struct pc_timeseries **series = &row->parts[PC_PART_VALUE];
    bool counter = column->family.counter;
    if (column->family.bounds) {
        set_histogram(group, row, reading->scope, detail->total_histogram);
        return;
    }
    if (!*series)
        *series = add_scoped(group, &column->family, reading->scope, "");
    set_amount(group->table, column, *series, counter ? detail->total : detail->count,
               counter ? reading->total : reading->value);
}

static void set_total_partial(struct pc_reading_series *group, struct pc_series_row *row,
                              const struct pcollect_scope *scope)
{
    struct pc_timeseries **series = &row->parts[PC_PART_TOTAL_PARTIAL];
    if (!*series) {
        pc_timeseries_label(group->table, "event", group->columns[row->quantity].name);
        *series = add_scoped(group, &group->total_partial, scope, "");
    }
    pc_timeseries_set_count(group->table, *series, 1);
}

/* A task that slept was never enabled, and yet nothing of it was missed. */
static double coverage(double running_ns, double enabled_ns, bool counted)
{
    return enabled_ns > running_ns ? running_ns / enabled_ns : counted;
}

static void set_incomplete(struct pc_reading_series *group, struct pc_series_row *row,
                           const struct pcollect_reading *reading)
{
    struct pc_timeseries_table *table = group->table;
    struct pc_timeseries **series =
        &row->parts[PC_PART_INCOMPLETE + reading->status - PCOLLECT_STATUS_SCALED];
    if (!*series) {
        pc_timeseries_label(table, "event", group->columns[row->quantity].name);
        pc_timeseries_label(table, "status", pcollect_status_name(reading->status));
        *series = add_scoped(group, &group->incomplete, reading->scope, "");
    }
    pc_timeseries_set_value(table, *series,
                            coverage((double)reading->running_ns, (double)reading->enabled_ns,
                                     pcollect_status_has_value(reading->status)));
}

static void set_summary(struct pc_reading_series *group, struct column *column)
{
    struct pc_timeseries_table *table = group->table;
    const struct tally *tally = &column->tally;
    bool counted = false, has_readings = false;
    for (enum pcollect_status status = 0; status < (enum pcollect_status)STATUSES; status++) {
        if (!tally->statuses[status])
            continue;
        has_readings = true;
        counted |= pcollect_status_has_value(status);
        if (!column->statuses[status]) {
            pc_timeseries_label(table, "event", column->name);
            pc_timeseries_label(table, "status", pcollect_status_name(status));
            column->statuses[status] = pc_timeseries_add(table, &group->status);
        }
        pc_timeseries_set_count(table, column->statuses[status], tally->statuses[status]);
    }
    if (!has_readings)
        return;
    if (column->is_event && !column->coverage) {
        pc_timeseries_label(table, "event", column->name);
        column->coverage = pc_timeseries_add(table, &group->coverage);
    }
    pc_timeseries_set_value(table, column->coverage,
                            coverage(tally->running_ns, tally->enabled_ns, counted));
    column->tally = (struct tally){0};
}

/* It is there from 0 on, so that increase() sees the first gap. */
static void set_gaps(struct pc_reading_series *group, struct column *column, uint64_t gaps)
{
    if (!column->gaps) {
        pc_timeseries_label(group->table, "event", column->name);
        column->gaps = pc_timeseries_add(group->table, &group->gaps);
    }
    pc_timeseries_set_count(group->table, column->gaps, gaps);
}

void pc_reading_series_update(struct pc_reading_series *group, const struct pcollect_counts *counts)
{
    struct pc_timeseries_table *table = group->table;
    pc_timeseries_start_round(table);
    if (pc_series_rows_follow(&group->rows, table, counts) < 0) {
        table->failed = true;
        return;
    }
    for (size_t i = 0; i < counts->reading_count; i++) {
        const struct pcollect_reading *reading = &counts->readings[i];
        const struct pcollect_detail *detail = counts->details[i];
        struct pc_series_row *row = group->rows.current.items[i];
        struct column *column = &group->columns[row->quantity];
        column->tally.statuses[reading->status]++;
        column->tally.enabled_ns += (double)reading->enabled_ns;
        column->tally.running_ns += (double)reading->running_ns;
        if (pcollect_status_has_value(reading->status)) {
            set_value(group, row, reading, detail);
            if (detail->total_status == PCOLLECT_STATUS_PARTIAL && column->family.counter)
                set_total_partial(group, row, reading->scope);
        }
        if (reading->status != PCOLLECT_STATUS_OK &&
            reading->status <= PCOLLECT_STATUS_NOT_COUNTED && column->is_event)
            set_incomplete(group, row, reading);
    }
    for (size_t i = 0; i < counts->group->quantity_count; i++) {
        struct column *column = &group->columns[i];
        set_summary(group, column);
        if (column->is_event && (counts->gaps[i] || !counts->group->quantities[i]->reason))
            set_gaps(group, column, counts->gaps[i]);
    }
    pc_timeseries_set_value(table, group->read_time.first, (double)counts->time_ns / PC_SECOND);
}
