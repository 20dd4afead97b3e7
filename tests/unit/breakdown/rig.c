#include "tests/unit/breakdown/rig.h"

#include "lib/base/histogram.h"
#include "lib/breakdown/compile.h"
#include "lib/breakdown/keys.h"

#include <inttypes.h>

struct rig_series {
    char *name;
    struct pcollect_wide count;
    struct pc_histogram histogram;
};

static struct rig_series *series_named(struct rig *rig, const char *name)
{
    for (size_t i = 0; i < rig->series.count; i++)
        if (strcmp(rig->series.items[i]->name, name) == 0)
            return rig->series.items[i];
    struct rig_series *series = PC_NEW(&rig->arena, struct rig_series, 1);
    series->name = pc_arena_strdup(&rig->arena, name);
    assert_int_equal(PC_PUSH(&rig->series, series), 0);
    return series;
}

static bool find(struct pc_results *results, const struct pc_actor *actor,
                 const struct pc_key_value *values, struct pc_cell *cell)
{
    struct rig *rig = (struct rig *)results;
    const struct pc_breakdown *breakdown = rig->job.breakdown;
    struct pcollect_key keys[PC_MOST_KEYS];
    struct pc_buffer texts = {0}, name = {0};
    assert_int_equal(pc_keys_show(breakdown, values, -1, &texts, keys), 0);
    pc_buffer_printf(&name, "%d", actor->tid);
    for (size_t i = 0; i < breakdown->key_count; i++) {
        if (keys[i].text)
            pc_buffer_printf(&name, " %s", keys[i].text);
        else
            pc_buffer_printf(&name, keys[i].is_signed ? " %" PRId64 : " %" PRIu64, keys[i].number);
    }
    struct rig_series *series = series_named(rig, pc_buffer_string(&name));
    *cell = breakdown->measure == PC_MEASURE_HISTOGRAM
                ? (struct pc_cell){.histogram = &series->histogram}
                : (struct pc_cell){.count = &series->count};
    pc_buffer_free(&texts);
    pc_buffer_free(&name);
    return true;
}

static void note_gap(struct pc_results *results, const char *reason)
{
    ((struct rig *)results)->gap = reason;
    ((struct rig *)results)->gaps++;
}

static bool identify(struct pc_results *results, pid_t tid, struct pc_actor *actor)
{
    (void)results;
    *actor = (struct pc_actor){.tid = tid};
    return true;
}

static const struct pc_trace_format *make_format(struct rig *rig, const char *fields)
{
    struct pc_trace_format *format = PC_NEW(&rig->arena, struct pc_trace_format, 1);
    struct pc_buffer text = {0};
    char *rest = pc_arena_strdup(&rig->arena, fields);
    pc_buffer_text(&text, "name: made_up\n");
    for (char *field; (field = strsep(&rest, ";"));) {
        const char *declaration = strsep(&field, ":"), *offset = strsep(&field, ":");
        pc_buffer_printf(&text, "field:%s; offset:%s; size:%ld; signed:%d;\n", declaration, offset,
                         strtol(field, NULL, 10), strchr(field, '-') != NULL);
    }
    assert_int_equal(pc_trace_format_parse(&rig->arena, pc_buffer_string(&text), format), 0);
    pc_buffer_free(&text);
    return format;
}

int rig_compile(struct rig *rig, const char *keys, const char *const *formats)
{
    struct pcollect_config *config;
    struct pc_ingredient ingredients[PC_MOST_PARTS];
    struct pc_breakdown *breakdown;
    struct pc_recipe recipe;
    *rig = (struct rig){.results = {.find = find, .gap = note_gap, .identify = identify}};
    assert_int_equal(pcollect_config_new(&config, NULL), 0);
    int result =
        pcollect_config_parse(config, pc_arena_printf(&rig->arena, "[group]\nevents = x\n%s", keys),
                              &rig->error)
            ?: pc_settings_compile(&rig->settings, config, false, &rig->error);
    pcollect_config_free(config);
    if (result < 0)
        return result;
    const struct pc_item *item = rig->settings.groups->items;
    if ((result =
             pc_recipe_for(&rig->arena, item, item->alternatives, true, &recipe, &rig->error)) < 0)
        return result;
    for (size_t i = 0; i < recipe.part_count; i++)
        ingredients[i] = (struct pc_ingredient){i, recipe.parts[i].item.alternatives->text, NULL,
                                                make_format(rig, formats[i])};
    if ((result = pc_breakdown_compile(&rig->arena, &recipe, ingredients, recipe.part_count,
                                       &breakdown, &rig->error)) < 0)
        return result;
    rig->job = (struct pc_job){.breakdown = breakdown, .per = PCOLLECT_PER_THREAD};
    pc_adder_init(&rig->adder, &rig->job);
    return 0;
}

void rig_free(struct rig *rig)
{
    pc_adder_free(&rig->adder);
    for (size_t i = 0; i < rig->series.count; i++)
        pc_histogram_free(&rig->series.items[i]->histogram);
    free(rig->series.items);
    pc_settings_free(&rig->settings);
    pc_arena_free(&rig->arena);
}

void rig_hit(struct rig *rig, size_t tap, uint64_t time_ns, pid_t tid, const uint64_t *words,
             size_t count)
{
    uint64_t raw[8] = {0};
    memcpy((char *)raw + 4, &tid, sizeof(tid));
    memcpy(raw + 1, words, count * sizeof(*words));
    struct pc_hit hit = {tap,          time_ns, tid,   tid, "name",
                         {.tid = tid}, true,    false, raw, (count + 1) * sizeof(*raw)};
    pc_adder_hit(&rig->adder, &rig->results, &hit);
}

const char *rig_results(struct rig *rig)
{
    struct pc_buffer text = {0};
    pc_adder_collect(&rig->adder, &rig->results, true);
    for (size_t i = 0; i < rig->series.count; i++) {
        struct rig_series *series = rig->series.items[i];
        const struct pcollect_histogram *histogram = pc_histogram_finish(&series->histogram);
        pc_buffer_printf(&text, "%s%s=", i ? "; " : "", series->name);
        if (histogram->count)
            pc_buffer_printf(&text, "%" PRIu64 "/%" PRIu64 "/%" PRIu64 "/%" PRIu64,
                             histogram->count, histogram->sum.low, histogram->min, histogram->max);
        else
            pc_buffer_printf(&text, "%" PRId64, (int64_t)series->count.low);
    }
    const char *kept = pc_arena_strdup(&rig->arena, pc_buffer_string(&text));
    pc_buffer_free(&text);
    return kept;
}
