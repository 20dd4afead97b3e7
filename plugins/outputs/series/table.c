#include "plugins/outputs/series/table.h"

#include "lib/base/escape.h"
#include "plugins/outputs/series/origin.h"

#include <stdlib.h>

/* Bytes that are not UTF-8, or could steer a terminal, are spelt out and not replaced, so that two
 * names stay two series. */
static const char *valid_text(struct pc_timeseries_table *table, const char *text)
{
    if (pc_is_harmless(text))
        return text;
    table->scratch.length = 0;
    pc_escape_terminal(&table->scratch, text);
    const char *valid = pc_buffer_string(&table->scratch);
    return valid ? pc_arena_strdup(&table->arena, valid) : NULL;
}

void pc_timeseries_label(struct pc_timeseries_table *table, const char *name, const char *value)
{
    if (value && !value[0]) /* to Prometheus, the same as no label */
        return;
    struct pcollect_label label = {name, value ? valid_text(table, value) : NULL};
    if (!label.name || !label.value || PC_PUSH(&table->labels, label) < 0)
        table->failed = true;
}

static void add_constant(struct pc_timeseries_table *table, const struct pcollect_label *label)
{
    for (size_t i = 0; i < table->labels.count; i++)
        if (strcmp(table->labels.items[i].name, label->name) == 0)
            return;
    pc_timeseries_label(table, pc_arena_strdup(&table->arena, label->name),
                        pc_arena_strdup(&table->arena, label->value));
}

struct pc_timeseries_table *pc_timeseries_table_new(const struct pc_timeseries_encoding *encoding,
                                                    const char *group,
                                                    const struct pcollect_label *labels,
                                                    size_t label_count)
{
    struct pc_timeseries_table *table = calloc(1, sizeof(*table));
    if (!table)
        return NULL;
    table->encoding = encoding;
    if (group)
        add_constant(table, &(struct pcollect_label){"group", group});
    for (size_t i = 0; i < label_count; i++)
        add_constant(table, &labels[i]);
    for (size_t i = 0; i < encoding->default_label_count; i++)
        add_constant(table, &encoding->default_labels[i]);
    table->constant_count = table->labels.count;
    if (!table->failed)
        return table;
    pc_timeseries_table_free(table);
    return NULL;
}

static void free_series(struct pc_timeseries *series)
{
    if (series->form == PC_FORM_BUCKETS)
        free(series->distribution);
    free(series);
}

void pc_timeseries_drop(struct pc_timeseries_table *table, struct pc_timeseries *series)
{
    if (series)
        series->dropped = table->has_dropped = true;
}

static void sweep(struct pc_timeseries_table *table, bool everything)
{
    for (struct pc_family *family = table->first; family; family = family->next) {
        family->last = NULL;
        for (struct pc_timeseries **link = &family->first, *series; (series = *link);) {
            if (everything || series->dropped) {
                *link = series->next;
                free_series(series);
            } else {
                family->last = series;
                link = &series->next;
            }
        }
    }
    table->has_dropped = false;
}

void pc_timeseries_start_round(struct pc_timeseries_table *table)
{
    if (table->has_dropped)
        sweep(table, false);
    table->round++;
}

void pc_timeseries_table_free(struct pc_timeseries_table *table)
{
    if (!table)
        return;
    sweep(table, true);
    pc_arena_free(&table->arena);
    pc_arena_free(&table->pending);
    pc_buffer_free(&table->scratch);
    free(table->labels.items);
    free(table->sorted.items);
    free(table);
}

void pc_timeseries_add_family(struct pc_timeseries_table *table, struct pc_family *family,
                              const char *name, const char *help, bool counter)
{
    help = help ? valid_text(table, help) : NULL;
    *family = (struct pc_family){.name = name, .help = help, .counter = counter, .table = table};
    if (!name || !help) {
        table->failed = true;
        return;
    }
    *(table->last ? &table->last->next : &table->first) = family;
    table->last = family;
}

static int compare_labels(const void *left, const void *right)
{
    return strcmp(((const struct pcollect_label *)left)->name,
                  ((const struct pcollect_label *)right)->name);
}

/* Leaves the key in the scratch buffer. */
static bool encode_key(struct pc_timeseries_table *table, const struct pc_family *family,
                       const char *name, size_t *bound_at)
{
    pc_timeseries_label(table, "__name__", name);
    size_t count = table->labels.count;
    table->labels.count = table->constant_count;
    if (table->failed || PC_RESERVE(&table->sorted, count) < 0)
        return false;
    memcpy(table->sorted.items, table->labels.items, count * sizeof(*table->sorted.items));
    qsort(table->sorted.items, count, sizeof(*table->sorted.items), compare_labels);
    table->scratch.length = 0;
    *bound_at = table->encoding->key(&table->scratch, family, table->sorted.items, count);
    return !table->scratch.failed;
}

struct pc_timeseries *pc_timeseries_add_part(struct pc_timeseries_table *table,
                                             struct pc_family *family, const char *suffix)
{
    const char *name =
        suffix[0] ? pc_arena_printf(&table->pending, "%s%s", family->name, suffix) : family->name;
    size_t bound_at = 0, origin_size = table->encoding->dated ? sizeof(struct pc_origin) : 0;
    struct pc_timeseries *series =
        encode_key(table, family, name, &bound_at)
            ? calloc(1, sizeof(*series) + table->scratch.length + origin_size)
            : NULL;
    pc_arena_free(&table->pending);
    if (!series) {
        table->failed = true;
        return NULL;
    }
    series->key_length = (uint32_t)table->scratch.length;
    series->bound_at = (uint32_t)bound_at;
    memcpy(series->key, table->scratch.data, series->key_length);
    *(family->last ? &family->last->next : &family->first) = series;
    family->last = series;
    return series;
}

struct pc_timeseries *pc_timeseries_add(struct pc_timeseries_table *table, struct pc_family *family)
{
    return pc_timeseries_add_part(table, family, "");
}

struct pc_timeseries *pc_timeseries_add_buckets(struct pc_timeseries_table *table,
                                                struct pc_family *family)
{
    struct pc_timeseries *series = pc_timeseries_add_part(table, family, "_bucket");
    size_t size = sizeof(struct pc_distribution) + family->bounds->count * sizeof(uint64_t);
    if (!series || !(series->distribution = calloc(1, size))) {
        table->failed = true;
        return NULL;
    }
    series->form = PC_FORM_BUCKETS;
    return series;
}

struct pc_timeseries_table *
pc_timeseries_table_new_fixed(const struct pc_timeseries_encoding *encoding,
                              const struct pcollect_label *labels, size_t label_count,
                              const struct pc_figure *figures, size_t figure_count)
{
    struct pc_timeseries_table *table =
        pc_timeseries_table_new(encoding, NULL, labels, label_count);
    struct pc_family *families =
        table ? PC_NEW(&table->arena, struct pc_family, figure_count) : NULL;
    for (size_t i = 0; families && i < figure_count; i++) {
        pc_timeseries_add_family(table, &families[i], figures[i].name, figures[i].help,
                                 strstr(figures[i].name, "_total") != NULL);
        pc_timeseries_add(table, &families[i]);
    }
    if (families && !table->failed)
        return table;
    pc_timeseries_table_free(table);
    return NULL;
}
