#include "plugins/outputs/series/catalog.h"

#include <errno.h>
#include <stdlib.h>

void pc_timeseries_catalog_init(struct pc_timeseries_catalog *catalog)
{
    *catalog = (struct pc_timeseries_catalog){0};
    pc_agent_series_init(&catalog->agent);
}

void pc_timeseries_catalog_free(struct pc_timeseries_catalog *catalog)
{
    for (size_t i = 0; i < catalog->groups.count; i++) {
        pc_reading_series_free(catalog->groups.items[i]->series);
        pc_timeseries_table_free(catalog->groups.items[i]->table);
        free(catalog->groups.items[i]);
    }
    free(catalog->groups.items);
    pc_map_free(&catalog->by_name);
    pc_agent_series_free(&catalog->agent);
}

static void retire(struct pc_timeseries_catalog *catalog, struct pc_timeseries_table *table,
                   const struct pc_timeseries_table *successor)
{
    if (table && catalog->retire)
        catalog->retire(catalog, table, successor);
    pc_timeseries_table_free(table);
    catalog->tables_version++;
    catalog->agent.recount_ns = 0;
}

void pc_timeseries_catalog_drop_ended(struct pc_timeseries_catalog *catalog)
{
    size_t kept = 0;
    if (!catalog->has_ended)
        return;
    catalog->has_ended = false;
    for (size_t i = 0; i < catalog->groups.count; i++) {
        struct pc_timeseries_group *group = catalog->groups.items[i];
        if (group->ended) {
            pc_reading_series_free(group->series);
            retire(catalog, group->table, NULL);
            pc_map_remove(&catalog->by_name, group->name, strlen(group->name));
            free(group);
        } else {
            catalog->groups.items[kept++] = group;
        }
    }
    catalog->groups.count = kept;
}

void pc_timeseries_catalog_end_all(struct pc_timeseries_catalog *catalog)
{
    for (size_t i = 0; i < catalog->groups.count; i++)
        catalog->groups.items[i]->ended = true;
    catalog->has_ended = true;
}

void pc_timeseries_catalog_served(struct pc_timeseries_catalog *catalog)
{
    for (size_t i = 0; i < catalog->groups.count; i++) {
        struct pc_timeseries_table *table = catalog->groups.items[i]->table;
        if (table)
            table->served_round = table->round;
    }
}

struct pc_timeseries_group *pc_timeseries_catalog_find(struct pc_timeseries_catalog *catalog,
                                                       const char *name)
{
    return pc_map_get_text(&catalog->by_name, name);
}

int pc_timeseries_catalog_configure(struct pc_timeseries_catalog *catalog,
                                    const struct pcollect_host *host,
                                    const struct pcollect_run *run)
{
    catalog->encoding.buckets_per_doubling = (int)host->option_number(host, "buckets");
    pc_timeseries_catalog_drop_ended(catalog);
    pc_timeseries_catalog_end_all(catalog);
    for (size_t i = 0; i < run->group_count; i++) {
        struct pc_timeseries_group *group =
            pc_timeseries_catalog_find(catalog, run->groups[i]->name);
        if (group)
            group->ended = false;
    }
    pc_timeseries_catalog_drop_ended(catalog);

    struct pc_timeseries_table *old = catalog->agent.table;
    if (pc_agent_series_set_labels(&catalog->agent, &catalog->encoding, run) < 0)
        return -ENOMEM;
    pc_agent_series_update(&catalog->agent, host->health(host));
    retire(catalog, old, catalog->agent.table);
    return 0;
}

static struct pc_timeseries_group *add_group(struct pc_timeseries_catalog *catalog,
                                             const char *name)
{
    size_t size = strlen(name) + 1;
    struct pc_timeseries_group *group = calloc(1, sizeof(*group) + size);
    if (!group || PC_RESERVE(&catalog->groups, catalog->groups.count + 1) < 0 ||
        pc_map_put_text(&catalog->by_name, memcpy(group->name, name, size), group) < 0) {
        free(group);
        return NULL;
    }
    return catalog->groups.items[catalog->groups.count++] = group;
}

static void replace_table(struct pc_timeseries_catalog *catalog, struct pc_timeseries_group *group,
                          const struct pcollect_counts *counts)
{
    struct pc_timeseries_table *table = pc_timeseries_table_new(
        &catalog->encoding, group->name, counts->labels, counts->label_count);
    pc_reading_series_free(group->series);
    group->series = table ? pc_reading_series_new(table, counts) : NULL;
    if (group->series) {
        pc_reading_series_update(group->series, counts);
    } else {
        pc_timeseries_table_free(table);
        table = NULL;
    }
    retire(catalog, group->table, table);
    group->table = table;
}

struct pc_timeseries_table *pc_timeseries_catalog_update(struct pc_timeseries_catalog *catalog,
                                                         const struct pcollect_counts *counts)
{
    const char *name = counts->group->name;
    struct pc_timeseries_group *group =
        pc_timeseries_catalog_find(catalog, name) ?: add_group(catalog, name);
    if (!group)
        return NULL;
    if (group->series && pc_reading_series_suit(group->series, counts))
        pc_reading_series_update(group->series, counts);
    else
        replace_table(catalog, group, counts);
    /* Descriptors come and go with scopes. */
    if (group->layout != counts->layout)
        catalog->agent.recount_ns = 0;
    group->layout = counts->layout;
    group->time_ns = counts->time_ns;
    group->ended = counts->last;
    catalog->has_ended |= counts->last;
    return group->table && !group->table->failed ? group->table : NULL;
}
