#include "plugins/outputs/series/rows.h"

#include "lib/base/clock.h"
#include "plugins/outputs/shared/scope.h"

#include <errno.h>
#include <stdlib.h>

/* What ended series may cost while nothing scrapes. */
#define LONGEST_WAIT_NS (300 * PC_SECOND)
enum { MOST_WAITING = 10000 };

static void append_scope(struct pc_buffer *text, const struct pcollect_scope *scope)
{
    struct pcollect_key key;
    pc_buffer_char(text, scope->other ? 'o' : 's');
    for (size_t i = 0; i < pc_scope_key_count(scope); i++) {
        if (!pc_scope_key(scope, i, &key) || !pc_scope_key_identifies(scope, i))
            continue;
        pc_buffer_append(text, key.name, strlen(key.name) + 1);
        pc_buffer_char(text, key.text ? 't' : 'n');
        if (key.text)
            pc_buffer_append(text, key.text, strlen(key.text) + 1);
        else
            pc_buffer_append(text, &key.number, sizeof(key.number));
    }
}

/* With no table, the series are left to be freed with theirs. */
static void drop_series(const struct pc_series_rows *rows, struct pc_timeseries_table *table,
                        struct pc_series_row *row)
{
    for (size_t part = 0; part < PC_PARTS; part++) {
        for (size_t i = 0; table && row->parts[part] && i < rows->quantity_count; i++)
            pc_timeseries_drop(table, row->parts[part][i]);
        free(row->parts[part]);
        row->parts[part] = NULL;
    }
}

static struct pc_series_row *find_row(struct pc_series_rows *rows, const struct pc_buffer *key)
{
    struct pc_series_row *row = pc_map_get(&rows->by_key, key->data, key->length);
    if (row || !(row = calloc(1, sizeof(*row) + key->length)))
        return row;
    row->key_length = key->length;
    memcpy(row->key, key->data, key->length);
    if (PC_RESERVE(&rows->all, rows->all.count + 1) < 0 ||
        pc_map_put(&rows->by_key, row->key, row->key_length, row) < 0) {
        free(row);
        return NULL;
    }
    return rows->all.items[rows->all.count++] = row;
}

static int match_readings(struct pc_series_rows *rows, struct pc_timeseries_table *table,
                          const struct pcollect_counts *counts)
{
    struct pc_buffer *key = &table->scratch;
    rows->current.count = 0;
    for (size_t i = 0; i < counts->reading_count; i++) {
        const struct pcollect_scope *scope = counts->readings[i].scope;
        if (!pc_starts_scope(counts, i))
            continue;
        key->length = 0;
        append_scope(key, scope);
        struct pc_series_row *row = key->failed ? NULL : find_row(rows, key);
        if (!row || PC_PUSH(&rows->current, row) < 0)
            return -ENOMEM;
        /* A renamed task takes its total along, so a sum must not find it under both names. */
        uint64_t name_hash = scope->comm ? pc_hash(scope->comm, strlen(scope->comm)) : 0;
        if (row->name_hash != name_hash)
            drop_series(rows, table, row);
        row->name_hash = name_hash;
        row->layout = counts->layout;
        row->last_round = 0;
        row->has_keys = scope->keys != 0;
    }
    rows->layout = counts->layout;
    return 0;
}

/* Gives an ended row's totals to this round too. False if the row has to go instead. */
static bool keep_waiting(struct pc_series_row *row, const struct pc_timeseries_table *table,
                         const struct pcollect_counts *counts)
{
    if (!row->last_round) {
        row->last_round = table->round - 1;
        row->ended_ns = counts->elapsed_ns;
    }
    if (!row->has_keys || row->last_round <= table->served_round ||
        counts->elapsed_ns - row->ended_ns > LONGEST_WAIT_NS)
        return false;
    for (size_t part = 0; part < PC_PART_INCOMPLETE; part++) {
        for (size_t i = 0; row->parts[part] && i < counts->group->quantity_count; i++) {
            struct pc_timeseries *series = row->parts[part][i];
            if (series && series->round + 1 == table->round &&
                counts->group->quantities[i]->kind == PCOLLECT_KIND_COUNTER)
                series->round++;
        }
    }
    return true;
}

int pc_series_rows_follow(struct pc_series_rows *rows, struct pc_timeseries_table *table,
                          const struct pcollect_counts *counts)
{
    if (rows->layout != counts->layout && match_readings(rows, table, counts) < 0)
        return -ENOMEM;
    size_t ended = rows->all.count - rows->current.count, kept = 0;
    if (ended == 0)
        return 0;
    for (size_t i = 0; i < rows->all.count; i++) {
        struct pc_series_row *row = rows->all.items[i];
        if (row->layout == rows->layout ||
            (ended-- <= MOST_WAITING && keep_waiting(row, table, counts))) {
            rows->all.items[kept++] = row;
            continue;
        }
        drop_series(rows, table, row);
        pc_map_remove(&rows->by_key, row->key, row->key_length);
        free(row);
    }
    rows->all.count = kept;
    return 0;
}

void pc_series_rows_free(struct pc_series_rows *rows)
{
    for (size_t i = 0; i < rows->all.count; i++) {
        drop_series(rows, NULL, rows->all.items[i]);
        free(rows->all.items[i]);
    }
    free(rows->all.items);
    free(rows->current.items);
    pc_map_free(&rows->by_key);
}
