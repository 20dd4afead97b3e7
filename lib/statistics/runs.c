#include "lib/statistics/runs.h"

#include <errno.h>
#include <stdlib.h>

struct pc_run_series *pc_runs_find(struct pc_runs *runs, const struct pc_series_name *id)
{
    struct pc_buffer *key = &runs->key;
    key->length = 0;
    pc_buffer_append(key, id->group, strlen(id->group) + 1);
    pc_buffer_append(key, id->name, strlen(id->name) + 1);
    pc_buffer_append(key, id->keys, strlen(id->keys) + 1);
    return key->failed ? NULL : pc_map_get(&runs->by_name, key->data, key->length);
}

struct pc_run_series *pc_runs_series(struct pc_runs *runs, const struct pc_series_name *id)
{
    struct pc_run_series *series = pc_runs_find(runs, id);
    if (series || runs->key.failed)
        return series;
    char *key = pc_arena_copy(&runs->arena, runs->key.data, runs->key.length);
    char *unit = pc_arena_strdup(&runs->arena, id->unit);
    if (!key || !unit || !(series = PC_NEW(&runs->arena, struct pc_run_series, 1)) ||
        PC_RESERVE(&runs->list, runs->list.count + 1) < 0 ||
        pc_map_put(&runs->by_name, key, runs->key.length, series) < 0)
        return NULL;
    series->id = *id;
    series->id.group = key;
    series->id.name = key + strlen(key) + 1;
    series->id.keys = series->id.name + strlen(id->name) + 1;
    series->id.unit = unit;
    series->place = runs->list.count;
    return runs->list.items[runs->list.count++] = series;
}

static enum pcollect_status worse(enum pcollect_status a, enum pcollect_status b)
{
    return a > b ? a : b;
}

int pc_runs_add(struct pc_runs *runs, struct pc_run_series *series, size_t run, double value,
                enum pcollect_status status, const char *reason)
{
    if ((!series->values.count || series->values.items[series->values.count - 1].run != run) &&
        PC_PUSH(&series->values, (struct pc_run_value){.run = run}) < 0)
        return -ENOMEM;
    struct pc_run_value *own = &series->values.items[series->values.count - 1];
    bool has_value = pcollect_status_has_value(status);
    /* A sum is too low without one of its parts. A mean merely has one reading fewer, as when a
     * ratio has no value in an idle interval. */
    if (series->id.adds_up || has_value == (own->readings > 0))
        own->status = worse(own->status, status);
    else if (has_value)
        own->status = status;
    own->readings += has_value;
    own->sum += has_value ? value : 0;
    if (status <= series->worst || !reason)
        return 0;
    series->worst = status;
    return (series->reason = pc_arena_strdup(&runs->arena, reason)) ? 0 : -ENOMEM;
}

void pc_runs_free(struct pc_runs *runs)
{
    for (size_t i = 0; i < runs->list.count; i++)
        free(runs->list.items[i]->values.items);
    free(runs->list.items);
    pc_map_free(&runs->by_name);
    pc_buffer_free(&runs->key);
    pc_arena_free(&runs->arena);
    *runs = (struct pc_runs){0};
}

int pc_series_summarize(const struct pc_run_series *series, size_t run_count,
                        struct pc_series_result *result)
{
    size_t present = 0, count = 0;
    while (present < series->values.count && series->values.items[present].run <= run_count)
        present++;
    size_t zeros = series->id.adds_up && series->id.zero_if_absent ? run_count - present : 0;
    double *values = calloc(present + zeros + 1, sizeof(*values));
    if (!values)
        return -ENOMEM;
    *result = (struct pc_series_result){0};
    for (size_t i = 0; i < present; i++) {
        const struct pc_run_value *own = &series->values.items[i];
        result->status = worse(result->status, own->status);
        result->averaged |= !series->id.adds_up && own->readings > 1;
        if (own->readings)
            values[count++] = series->id.adds_up ? own->sum : own->sum / (double)own->readings;
    }
    if (count + zeros && !pcollect_status_has_value(result->status))
        result->status = PCOLLECT_STATUS_PARTIAL;
    else if (!present && !zeros)
        result->status = PCOLLECT_STATUS_NOT_COUNTED;
    result->summary = pc_summarize(values, count + zeros);
    free(values);
    return 0;
}
