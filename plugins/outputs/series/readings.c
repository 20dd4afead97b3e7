#include "plugins/outputs/series/readings.h"

#include "lib/base/clock.h"
#include "lib/base/wide.h"
#include "plugins/outputs/series/bounds.h"
#include "plugins/outputs/series/labels.h"
#include "plugins/outputs/series/names.h"
#include "plugins/outputs/series/origin.h"
#include "plugins/outputs/series/rows.h"

enum { STATUSES = PCOLLECT_STATUS_DENIED + 1 };

/* One event or metric, over all of its scopes. Series are made when they first have a value. */
struct column {
    const char *name;
    struct pc_family family;
    struct pc_base_unit unit;
    bool whole, is_event;
    bool is_plain; /* a metric, or a total that is one number and needs no start time */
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
        sign_text(signature, quantity->description ?: "");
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
    const char *description = quantity->description ?: "";
    const char *what = histogram ? "Distribution" : counter ? "Total" : "Latest value";
    const char *help = pc_arena_printf(arena, "%s of %s%s%s.%s%s", what, quantity->name,
                                       column->unit.name[0] ? ", in " : "", column->unit.name,
                                       *description ? " " : "", description);
    pc_timeseries_add_family(table, &column->family, pc_timeseries_name(arena, quantity), help,
                             counter);
    column->is_plain = !column->is_event || (counter && !histogram && !table->encoding->dated);
    column->family.unit = column->unit.name;
    column->family.may_fall = !histogram && (quantity->flags & PCOLLECT_QUANTITY_SIGNED);
    return !histogram || (column->family.bounds = pc_bounds_new(table, quantity, column->unit));
}

struct pc_reading_series *pc_reading_series_new(struct pc_timeseries_table *table,
                                                const struct pcollect_counts *counts)
{
    struct pc_reading_series *group = PC_NEW(&table->arena, struct pc_reading_series, 1);
    if (!group)
        return NULL;
    group->table = table;
    group->rows.quantity_count = counts->group->quantity_count;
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

/* A reading, and where its series are. */
struct place {
    const struct pcollect_reading *reading;
    const struct pcollect_detail *detail;
    struct pc_series_row *row;
    size_t quantity;
};

static struct pc_timeseries *add_part(struct pc_reading_series *group, const struct place *place,
                                      unsigned part)
{
    struct pc_timeseries_table *table = group->table;
    struct column *column = &group->columns[place->quantity];
    pc_timeseries_label_scope(table, place->reading->scope, group->per);
    if (part == PC_PART_VALUE)
        return column->family.bounds ? pc_timeseries_add_buckets(table, &column->family)
                                     : pc_timeseries_add(table, &column->family);
    if (part == PC_PART_SUM || part == PC_PART_COUNT)
        return pc_timeseries_add_part(table, &column->family,
                                      part == PC_PART_SUM ? "_sum" : "_count");
    pc_timeseries_label(table, "event", column->name);
    if (part == PC_PART_TOTAL_PARTIAL)
        return pc_timeseries_add(table, &group->total_partial);
    pc_timeseries_label(table, "status", pcollect_status_name(place->reading->status));
    return pc_timeseries_add(table, &group->incomplete);
}

/* Gives NULL, and marks the table as failed, if memory ran out. */
static inline struct pc_timeseries *series_of(struct pc_reading_series *group,
                                              const struct place *place, unsigned part)
{
    struct pc_timeseries **slot = pc_series_slot(&group->rows, place->row, part, place->quantity);
    if (!slot) {
        group->table->failed = true;
        return NULL;
    }
    return *slot ?: (*slot = add_part(group, place, part));
}

static double in_base_unit(const struct column *column, double value)
{
    return value * column->unit.multiplier / column->unit.divisor;
}

/* The count is read only if it is needed, as that is often a cache miss. */
static void set_amount(const struct pc_timeseries_table *table, const struct column *column,
                       struct pc_timeseries *series, const struct pcollect_wide *count,
                       double value)
{
    if (column->whole)
        pc_timeseries_set_wide(table, series, *count);
    else
        pc_timeseries_set_value(table, series, in_base_unit(column, value));
}

static void set_histogram(struct pc_reading_series *group, const struct place *place)
{
    const struct pcollect_histogram *histogram = place->detail->total_histogram;
    const struct column *column = &group->columns[place->quantity];
    struct pc_timeseries *buckets = series_of(group, place, PC_PART_VALUE);
    if (!buckets)
        return;
    pc_bounds_count(column->family.bounds, histogram, buckets->distribution->buckets);
    buckets->round = group->table->round;
    if (!group->table->encoding->bound) {
        struct pc_distribution *values = buckets->distribution;
        values->sum = in_base_unit(column, pc_wide_to_double(histogram->sum));
        values->min =
            in_base_unit(column, pc_wide_to_double(pc_wide(histogram->min, histogram->is_signed)));
        values->max =
            in_base_unit(column, pc_wide_to_double(pc_wide(histogram->max, histogram->is_signed)));
        return;
    }
    set_amount(group->table, column, series_of(group, place, PC_PART_SUM), &histogram->sum,
               pc_wide_to_double(histogram->sum));
    pc_timeseries_set_count(group->table, series_of(group, place, PC_PART_COUNT), histogram->count);
}

static void set_value(struct pc_reading_series *group, const struct place *place)
{
    const struct column *column = &group->columns[place->quantity];
    bool counter = column->family.counter;
    if (column->family.bounds)
        set_histogram(group, place);
    else
        set_amount(group->table, column, series_of(group, place, PC_PART_VALUE),
                   counter ? &place->detail->total : &place->detail->count,
                   counter ? place->reading->total : place->reading->value);
    if (counter && place->detail->total_status == PCOLLECT_STATUS_PARTIAL)
        pc_timeseries_set_count(group->table, series_of(group, place, PC_PART_TOTAL_PARTIAL), 1);
}

static void set_origin(struct pc_reading_series *group, const struct place *place,
                       const struct pcollect_counts *counts)
{
    const struct pc_family *family = &group->columns[place->quantity].family;
    struct pcollect_wide total = place->detail->total, count = place->detail->count;
    if (family->counter)
        pc_origin_update(
            series_of(group, place, PC_PART_VALUE),
            (struct pc_origin){.total = pc_wide_to_double(total),
                               .is_new = total.low == count.low && total.high == count.high,
                               .may_fall = family->may_fall},
            counts);
}

/* A task that slept was never enabled, and yet nothing of it was missed. */
static double coverage(double running_ns, double enabled_ns, bool counted)
{
    return enabled_ns > running_ns ? running_ns / enabled_ns : counted;
}

static void set_incomplete(struct pc_reading_series *group, const struct place *place)
{
    const struct pcollect_reading *reading = place->reading;
    unsigned part = PC_PART_INCOMPLETE + reading->status - PCOLLECT_STATUS_SCALED;
    pc_timeseries_set_value(group->table, series_of(group, place, part),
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
static void set_gaps(struct pc_reading_series *group, struct column *column, uint64_t gaps,
                     const struct pcollect_counts *counts)
{
    if (!column->gaps) {
        pc_timeseries_label(group->table, "event", column->name);
        column->gaps = pc_timeseries_add(group->table, &group->gaps);
    }
    pc_timeseries_set_count(group->table, column->gaps, gaps);
    if (group->table->encoding->dated)
        pc_origin_update(column->gaps,
                         (struct pc_origin){.total = (double)gaps, .is_new = gaps == 0}, counts);
}

/* It is kept out of the loop over the readings, which it would leave short of registers. */
__attribute__((noinline)) static void take_reading(struct pc_reading_series *group,
                                                   const struct pcollect_counts *counts,
                                                   size_t index, struct pc_series_row *row,
                                                   size_t quantity)
{
    const struct place place = {&counts->readings[index], counts->details[index], row, quantity};
    enum pcollect_status status = place.reading->status;
    if (pcollect_status_has_value(status)) {
        set_value(group, &place);
        if (group->table->encoding->dated)
            set_origin(group, &place, counts);
    }
    if (status != PCOLLECT_STATUS_OK && status <= PCOLLECT_STATUS_NOT_COUNTED &&
        group->columns[quantity].is_event)
        set_incomplete(group, &place);
}

/* Nearly every reading is ok, and only gives a new number to a series that is there. */
static inline bool take_plain_reading(const struct pc_timeseries_table *table,
                                      const struct column *column,
                                      const struct pcollect_reading *reading,
                                      const struct pcollect_detail *const *detail,
                                      struct pc_timeseries *series)
{
    if (!series || reading->status != PCOLLECT_STATUS_OK || !column->is_plain)
        return false;
    if (!column->is_event)
        pc_timeseries_set_value(table, series, in_base_unit(column, reading->value));
    else if ((*detail)->total_status != PCOLLECT_STATUS_PARTIAL)
        set_amount(table, column, series, &(*detail)->total, reading->total);
    else
        return false;
    return true;
}

/* Takes the readings from `index` to the end of their scope, and returns that end. */
static size_t take_scope(struct pc_reading_series *group, const struct pcollect_counts *counts,
                         size_t index, struct pc_series_row *row)
{
    const struct pcollect_reading *reading = &counts->readings[index],
                                  *end = counts->readings + counts->reading_count;
    const struct pcollect_scope *scope = reading->scope;
    const struct pcollect_quantity *const *quantities = counts->group->quantities;
    struct pc_timeseries *const *values = row->parts[PC_PART_VALUE];
    for (size_t quantity = 0; reading < end && reading->scope == scope;
         reading++, index++, quantity++) {
        while (quantities[quantity] != reading->quantity)
            quantity++;
        struct column *column = &group->columns[quantity];
        column->tally.statuses[reading->status]++;
        if (column->is_event) {
            column->tally.enabled_ns += (double)reading->enabled_ns;
            column->tally.running_ns += (double)reading->running_ns;
        }
        if (!values || !take_plain_reading(group->table, column, reading, &counts->details[index],
                                           values[quantity]))
            take_reading(group, counts, index, row, quantity);
    }
    return index;
}

void pc_reading_series_update(struct pc_reading_series *group, const struct pcollect_counts *counts)
{
    struct pc_timeseries_table *table = group->table;
    pc_timeseries_start_round(table);
    if (pc_series_rows_follow(&group->rows, table, counts) < 0) {
        table->failed = true;
        return;
    }
    for (size_t i = 0, scope = 0; i < counts->reading_count; scope++)
        i = take_scope(group, counts, i, group->rows.current.items[scope]);
    for (size_t i = 0; i < counts->group->quantity_count; i++) {
        struct column *column = &group->columns[i];
        set_summary(group, column);
        if (column->is_event && (counts->gaps[i] || !counts->group->quantities[i]->reason))
            set_gaps(group, column, counts->gaps[i], counts);
    }
    pc_timeseries_set_value(table, group->read_time.first, (double)counts->time_ns / PC_SECOND);
}
