#include "plugins/outputs/series/readings.h"

#include "lib/base/clock.h"
#include "lib/base/format.h"
#include "lib/base/map.h"
#include "plugins/outputs/series/names.h"
#include "plugins/outputs/shared/scope.h"

enum {
    STATUSES = PCOLLECT_STATUS_DENIED + 1,
    INCOMPLETE_STATUSES = PCOLLECT_STATUS_NOT_COUNTED - PCOLLECT_STATUS_OK
};

/* One event or metric, over all of its scopes. Series are made when they first have a value. */
struct column {
    const struct pcollect_quantity *quantity; /* as a key only */
    const char *name;
    struct pc_family family;
    struct pc_base_unit unit;
    bool whole, is_event;
    struct pc_timeseries *statuses[STATUSES], *coverage;
    struct tally {
        uint64_t statuses[STATUSES];
        double enabled_ns, running_ns;
    } tally;
    struct column *next;
};

struct row {
    struct column *column;
    struct pc_timeseries *value;
    struct pc_timeseries **incomplete; /* one for each status from `scaled` to `not_counted` */
};

struct pc_reading_series {
    struct pc_timeseries_table *table;
    struct column *columns;
    struct row *rows;
    struct pc_family status, coverage, incomplete, read_time;
};

static struct column *add_column(struct pc_reading_series *group,
                                 const struct pcollect_quantity *quantity)
{
    struct pc_arena *arena = &group->table->arena;
    struct column *column = PC_NEW(arena, struct column, 1);
    if (!column)
        return NULL;
    column->quantity = quantity;
    column->name = pc_arena_strdup(arena, quantity->name);
    column->unit = pc_timeseries_base_unit(arena, quantity->unit);
    if (!column->name || !column->unit.name)
        return NULL;
    column->is_event = quantity->kind != PCOLLECT_KIND_METRIC;
    column->whole =
        pcollect_quantity_is_integer(quantity) && column->unit.multiplier == column->unit.divisor;
    bool counter = quantity->kind == PCOLLECT_KIND_COUNTER;
    const char *help =
        pc_arena_printf(arena, "%s %s%s%s.", counter ? "Total of" : "Latest value of",
                        quantity->name, column->unit.name[0] ? ", in " : "", column->unit.name);
    pc_timeseries_add_family(group->table, &column->family, pc_timeseries_name(arena, quantity),
                             help, counter);
    return column;
}

static bool assign_columns(struct pc_reading_series *group, const struct pcollect_counts *counts)
{
    struct pc_map columns = {0};
    struct column **link = &group->columns;
    size_t i = 0;
    for (; i < counts->reading_count; i++) {
        const struct pcollect_quantity *quantity = counts->readings[i].quantity;
        struct column *column = pc_map_get(&columns, &quantity, sizeof(void *));
        if (!column) {
            column = add_column(group, quantity);
            if (!column || pc_map_put(&columns, &column->quantity, sizeof(void *), column) < 0)
                break;
            *link = column;
            link = &column->next;
        }
        group->rows[i].column = column;
    }
    pc_map_free(&columns);
    return i == counts->reading_count;
}

struct pc_reading_series *pc_reading_series_new(struct pc_timeseries_table *table,
                                                const struct pcollect_counts *counts)
{
    struct pc_reading_series *group = PC_NEW(&table->arena, struct pc_reading_series, 1);
    if (!group)
        return NULL;
    group->table = table;
    group->rows = PC_NEW(&table->arena, struct row, counts->reading_count);
    if (!group->rows || !assign_columns(group, counts))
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
    pc_timeseries_add_family(table, &group->read_time, PC_SERIES_READ_TIME,
                             "When the group was last read.", false);
    pc_timeseries_add(table, &group->read_time);
    return table->failed ? NULL : group;
}

static struct pc_timeseries *add_scoped(struct pc_timeseries_table *table, struct pc_family *family,
                                        const struct pcollect_scope *scope)
{
    char numbers[PC_SCOPE_FIELDS][PC_NUMBER_SIZE];
    for (int i = 0; i < PC_SCOPE_FIELDS; i++) {
        const struct pc_scope_field *field = &pc_scope_fields[i];
        const void *value = (const char *)scope + field->offset;
        if (!(scope->keys & field->key))
            continue;
        if (!field->is_text)
            *pc_format_i64(numbers[i], *(const int *)value) = '\0';
        pc_timeseries_label(table, field->name,
                            field->is_text ? *(const char *const *)value ?: "" : numbers[i]);
    }
    for (size_t i = 0; (scope->keys & PCOLLECT_PER_CGROUP) && i < scope->label_count; i++)
        pc_timeseries_label(table, scope->labels[i].name, scope->labels[i].value);
    return pc_timeseries_add(table, family);
}

static void set_value(struct pc_timeseries_table *table, struct row *row,
                      const struct pcollect_reading *reading)
{
    const struct column *column = row->column;
    bool counter = column->family.counter;
    if (!row->value)
        row->value = add_scoped(table, &row->column->family, reading->scope);
    if (column->whole) {
        pc_timeseries_set_count(table, row->value, counter ? reading->total_count : reading->count);
    } else {
        double value = counter ? reading->total : reading->value;
        pc_timeseries_set_value(table, row->value,
                                value * column->unit.multiplier / column->unit.divisor);
    }
}

/* A task that slept was never enabled, and yet nothing of it was missed. */
static double coverage(double running_ns, double enabled_ns, bool counted)
{
    return enabled_ns > running_ns ? running_ns / enabled_ns : counted;
}

static void set_incomplete(struct pc_reading_series *group, struct row *row,
                           const struct pcollect_reading *reading)
{
    struct pc_timeseries_table *table = group->table;
    if (!row->incomplete)
        row->incomplete = pc_arena_alloc(&table->arena, INCOMPLETE_STATUSES, sizeof(void *));
    if (!row->incomplete) {
        table->failed = true;
        return;
    }
    struct pc_timeseries **series = &row->incomplete[reading->status - PCOLLECT_STATUS_SCALED];
    if (!*series) {
        pc_timeseries_label(table, "event", row->column->name);
        pc_timeseries_label(table, "status", pcollect_status_name(reading->status));
        *series = add_scoped(table, &group->incomplete, reading->scope);
    }
    pc_timeseries_set_value(table, *series,
                            coverage((double)reading->running_ns, (double)reading->enabled_ns,
                                     pcollect_status_has_value(reading->status)));
}

static void set_summary(struct pc_reading_series *group, struct column *column)
{
    struct pc_timeseries_table *table = group->table;
    const struct tally *tally = &column->tally;
    bool counted = false;
    for (enum pcollect_status status = 0; status < (enum pcollect_status)STATUSES; status++) {
        if (!tally->statuses[status])
            continue;
        counted |= pcollect_status_has_value(status);
        if (!column->statuses[status]) {
            pc_timeseries_label(table, "event", column->name);
            pc_timeseries_label(table, "status", pcollect_status_name(status));
            column->statuses[status] = pc_timeseries_add(table, &group->status);
        }
        pc_timeseries_set_count(table, column->statuses[status], tally->statuses[status]);
    }
    if (column->is_event && !column->coverage) {
        pc_timeseries_label(table, "event", column->name);
        column->coverage = pc_timeseries_add(table, &group->coverage);
    }
    pc_timeseries_set_value(table, column->coverage,
                            coverage(tally->running_ns, tally->enabled_ns, counted));
    column->tally = (struct tally){0};
}

void pc_reading_series_update(struct pc_reading_series *group, const struct pcollect_counts *counts)
{
    struct pc_timeseries_table *table = group->table;
    table->round++;
    for (size_t i = 0; i < counts->reading_count; i++) {
        const struct pcollect_reading *reading = &counts->readings[i];
        struct row *row = &group->rows[i];
        struct tally *tally = &row->column->tally;
        tally->statuses[reading->status]++;
        tally->enabled_ns += (double)reading->enabled_ns;
        tally->running_ns += (double)reading->running_ns;
        if (pcollect_status_has_value(reading->status))
            set_value(table, row, reading);
        if (reading->status != PCOLLECT_STATUS_OK &&
            reading->status <= PCOLLECT_STATUS_NOT_COUNTED && row->column->is_event)
            set_incomplete(group, row, reading);
    }
    for (struct column *column = group->columns; column; column = column->next)
        set_summary(group, column);
    pc_timeseries_set_value(table, group->read_time.first, (double)counts->time_ns / PC_SECOND);
}
