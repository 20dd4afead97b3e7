#include "tests/fuzz/machine.h"

#include "lib/base/arena.h"
#include "lib/base/map.h"

#include <pcollect/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FILES = 64 };

static const char *part_of(struct pc_arena *arena, const char *input, const char *path)
{
    size_t length = strlen(path);
    for (const char *at = input; (at = strstr(at, "\n@"));) {
        at += strlen("\n@");
        if (strncmp(at, path, length) != 0 || at[length] != ' ')
            continue;
        const char *start = at + length + 1, *end = strstr(start, "\n@");
        return pc_arena_strndup(arena, start, end ? (size_t)(end - start) : strlen(start));
    }
    return NULL;
}

static int take_listing(void *context, const char *plugin, const struct pcollect_listing *listing)
{
    (void)context;
    REQUIRE(strlen(plugin) > 0 && strlen(listing->spec) > 0);
    return 0;
}

static int take_metric(void *context, const char *plugin, const struct pcollect_metric *metric)
{
    (void)context;
    REQUIRE(strlen(plugin) > 0 && strlen(metric->name) > 0 &&
            (metric->expression || metric->reason));
    return 0;
}

static void take_fact(void *context, const char *name, const char *value)
{
    (void)context;
    REQUIRE(strlen(name) > 0 && value);
}

static void plan(const struct pcollect_config *config, const char *pattern)
{
    struct pcollect_options options = {.size = sizeof(options),
                                       .sysfs_root = fuzz_directory(),
                                       .plugin_directory = TEST_PLUGIN_DIRECTORY};
    struct pcollect_error error = {0};
    struct pcollect_engine *engine;
    const struct pcollect_plan *planned;
    if (pcollect_engine_new(&engine, config, &options, &error) < 0) {
        REQUIRE(error.message[0]);
        return;
    }
    if (pattern) {
        pcollect_engine_list(engine, pattern, false, take_listing, NULL, NULL);
        pcollect_engine_list_metrics(engine, pattern, take_metric, NULL, NULL);
        pcollect_engine_describe(engine, take_fact, NULL, NULL);
    }
    REQUIRE(pcollect_engine_check(engine, &planned, &error) == 0 || error.message[0]);
    pcollect_engine_free(engine);
}

static void configure_and_plan(struct pc_arena *arena, const char *input)
{
    const char *tables = pc_arena_printf(arena, "%s/tables", fuzz_directory());
    const char *events = part_of(arena, input, "events") ?: "cycles";
    struct pcollect_config *config;
    REQUIRE(pcollect_config_new(&config, NULL) == 0);
    REQUIRE(pcollect_config_parse(config, "[group g]\noptional = yes\nper = core, die, node, pmu",
                                  NULL) == 0);
    if (strstr(input, "\n@tables/"))
        REQUIRE(pcollect_config_set(config, "plugin tables", "directory", tables, NULL, NULL) == 0);
    if (part_of(arena, input, "metrics"))
        pcollect_config_set(config, "group g", "metrics", part_of(arena, input, "metrics"), NULL,
                            NULL);
    if (pcollect_config_add_events(config, "g", events, part_of(arena, input, "filter"),
                                   part_of(arena, input, "functions"), NULL) == 0)
        plan(config, part_of(arena, input, "list"));
    pcollect_config_free(config);
}

/* Most inputs differ from the last in one file, and writing is slower than planning. */
static void put_changed_files(struct pc_arena *arena, const char *input)
{
    static uint64_t written[MOST_FILES]; /* hashes; 0 for an absent file */
    for (size_t i = 0; fuzz_files[i].path; i++) {
        const char *text = part_of(arena, input, fuzz_files[i].path) ?: fuzz_files[i].text;
        size_t length = text ? strlen(text) : 0;
        uint64_t hash = text ? pc_hash(text, length) | 1 : 0;
        REQUIRE(i < MOST_FILES);
        if (hash != written[i])
            fuzz_put_file(fuzz_files[i].path, text, length);
        written[i] = hash;
    }
}

void fuzz_machine(const uint8_t *data, size_t size)
{
    struct pc_arena arena = {0};
    char *input = fuzz_text(data, size);
    /* These would have files read that are outside the made-up machine. */
    if (!strstr(input, "..") && !strstr(input, "probe")) {
        fuzz_keep_plugins_loaded();
        put_changed_files(&arena, input);
        configure_and_plan(&arena, input);
    }
    pc_arena_free(&arena);
    free(input);
}

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

static size_t add_part(uint8_t *data, size_t size, size_t most, unsigned *seed)
{
    size_t count = 1;
    while (fuzz_files[count].path)
        count++;
    const struct fuzz_file *file = &fuzz_files[(size_t)rand_r(seed) % count];
    int length =
        snprintf((char *)data + size, most - size, "\n@%s %s", file->path, file->text ?: "1");
    return (size_t)length < most - size ? size + (size_t)length : size;
}

/* Left alone, libFuzzer spends most changes on the paths, or on breaking the JSON. So this has it
 * change one word, or one string, and moves the rest out of the way. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    int choice = rand_r(&seed) % 16;
    if (choice < 3 || !size || size >= most)
        return LLVMFuzzerMutate(data, size, most);
    if (choice == 3)
        return add_part(data, size, most, &seed);
    size_t start = (size_t)rand_r(&seed) % size, line = start;
    while (line && data[line - 1] != '\n')
        line--;
    const uint8_t *space = data[line] == '@' ? memchr(data + line, ' ', size - line) : NULL;
    size_t first = space ? (size_t)(space + 1 - data) : line;
    const char *stops = choice % 2 ? "\n\"" : "\n\", ";
    size_t end = start = start < first ? first : start;
    while (start > first && !strchr(stops, data[start - 1]))
        start--;
    while (end < size && !strchr(stops, data[end]))
        end++;
    size_t tail = size - end;
    memmove(data + most - tail, data + end, tail);
    end = start + LLVMFuzzerMutate(data + start, end - start, most - tail - start);
    memmove(data + end, data + most - tail, tail);
    return end + tail;
}
#endif
