/* The input is a config, a NUL, a tracepoint's format file, a NUL, and then hits of 32 bytes each.
 * The config's first event is compiled with that format for every tap, and given the hits. */
#include "lib/base/histogram.h"
#include "lib/breakdown/adder.h"
#include "lib/breakdown/compile.h"
#include "lib/breakdown/keys.h"
#include "tests/fuzz/harness.h"

#include <stdlib.h>

enum { HIT_SIZE = 32 };

struct sink {
    struct pc_results results; /* first, so that they lead back here */
    const struct pc_breakdown *breakdown;
    struct pcollect_wide count;
    struct pc_histogram histogram;
    struct pc_buffer texts;
};

static bool find(struct pc_results *results, const struct pc_actor *actor,
                 const struct pc_key_value *values, struct pc_cell *cell)
{
    struct sink *sink = (struct sink *)results;
    struct pcollect_key keys[PC_MOST_KEYS];
    (void)actor;
    REQUIRE(pc_keys_show(sink->breakdown, values, -1, &sink->texts, keys) == 0);
    *cell = sink->breakdown->measure == PC_MEASURE_HISTOGRAM
                ? (struct pc_cell){.histogram = &sink->histogram}
                : (struct pc_cell){.count = &sink->count};
    return true;
}

static void take_gap(struct pc_results *results, const char *reason)
{
    (void)results;
    REQUIRE(reason[0]);
}

static bool identify(struct pc_results *results, pid_t tid, struct pc_actor *actor)
{
    (void)results;
    *actor = (struct pc_actor){.tid = tid};
    return true;
}

/* A hit's first byte chooses its tap, the second its thread, and the third may end that thread. */
static void add_up(const struct pc_breakdown *breakdown, const uint8_t *hits, size_t size)
{
    struct sink sink = {{.find = find, .gap = take_gap, .identify = identify},
                        .breakdown = breakdown};
    struct pc_job job = {.breakdown = breakdown, .per = PCOLLECT_PER_THREAD};
    struct pc_adder adder;
    pc_adder_init(&adder, &job);
    for (size_t at = 0; at + HIT_SIZE <= size; at += HIT_SIZE) {
        pid_t tid = hits[at + 1] % 4;
        struct pc_hit hit = {hits[at] % breakdown->tap_count,
                             at + 1,
                             tid,
                             tid,
                             "name",
                             {.tid = tid},
                             true,
                             false,
                             hits + at,
                             HIT_SIZE};
        pc_adder_hit(&adder, &sink.results, &hit);
        if (hits[at + 2] == 'x')
            pc_adder_thread_gone(&adder, tid);
    }
    pc_adder_collect(&adder, &sink.results, true);
    REQUIRE(adder.spans.bytes == 0);
    pc_adder_free(&adder);
    pc_histogram_free(&sink.histogram);
    pc_buffer_free(&sink.texts);
}

static void try_item(const struct pc_item *item, const char *format_text, const uint8_t *hits,
                     size_t size)
{
    struct pc_arena arena = {0};
    struct pc_trace_format format;
    struct pc_ingredient ingredients[PC_MOST_PARTS];
    struct pc_breakdown *breakdown;
    struct pc_recipe recipe;
    struct pcollect_error error;
    for (size_t i = 0; i < PC_MOST_PARTS; i++)
        ingredients[i] = (struct pc_ingredient){i, "event", NULL, &format};
    if (pc_trace_format_parse(&arena, format_text, &format) == 0 &&
        fuzz_accepted(pc_recipe_for(&arena, item, item->alternatives, true, &recipe, &error),
                      &error) &&
        fuzz_accepted(pc_breakdown_compile(&arena, &recipe, ingredients, recipe.part_count,
                                           &breakdown, &error),
                      &error))
        add_up(breakdown, hits, size);
    pc_arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pcollect_config *config;
    struct pc_settings settings = {0};
    char *text = fuzz_text(data, size);
    size_t format_at = strlen(text) + 1,
           hits_at = format_at < size ? format_at + strlen(text + format_at) + 1 : SIZE_MAX;
    REQUIRE(pcollect_config_new(&config, NULL) == 0);
    if (hits_at <= size && pcollect_config_parse(config, text, NULL) == 0 &&
        pc_settings_compile(&settings, config, false, NULL) == 0 && settings.group_count &&
        settings.groups->item_count)
        try_item(settings.groups->items, text + format_at, data + hits_at, size - hits_at);
    pc_settings_free(&settings);
    pcollect_config_free(config);
    free(text);
    return 0;
}
