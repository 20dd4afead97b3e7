#include "tests/fuzz/machine.h"

#include "support/arena.h"

#include <pcollect/plugin.h>
#include <stdlib.h>
#include <string.h>

static const char *part_of(struct pc_arena *arena, const char *input, const char *path)
{
    const char *marker = pc_arena_printf(arena, "\n@%s ", path), *start = strstr(input, marker);
    if (!start)
        return NULL;
    start += strlen(marker);
    const char *end = strstr(start, "\n@");
    return pc_arena_strndup(arena, start, end ? (size_t)(end - start) : strlen(start));
}

static int take_listing(void *context, const char *plugin, const struct pcollect_listing *listing)
{
    (void)context;
    REQUIRE(strlen(plugin) > 0 && strlen(listing->spec) > 0);
    return 0;
}

static void take_fact(void *context, const char *name, const char *value)
{
    (void)context;
    REQUIRE(strlen(name) > 0 && value);
}

static void plan(const struct pcollect_config *config)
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
    pcollect_engine_list(engine, NULL, false, take_listing, NULL, NULL);
    pcollect_engine_describe(engine, take_fact, NULL, NULL);
    REQUIRE(pcollect_engine_check(engine, &planned, &error) == 0 || error.message[0]);
    pcollect_engine_free(engine);
}

static void configure_and_plan(struct pc_arena *arena, const char *input)
{
    const char *tables = pc_arena_printf(arena, "%s/tables", fuzz_directory());
    const char *filter = part_of(arena, input, "filter");
    struct pcollect_config *config;
    REQUIRE(pcollect_config_new(&config, NULL) == 0);
    REQUIRE(pcollect_config_parse(config, "[group g]\noptional = yes\nper = core, die, node, pmu",
                                  NULL) == 0);
    if (strstr(input, "\n@tables/"))
        REQUIRE(pcollect_config_set(config, "plugin tables", "directory", tables, NULL, NULL) == 0);
    if (pcollect_config_add_events(config, "g", part_of(arena, input, "events") ?: "cycles", filter,
                                   NULL, NULL) == 0)
        plan(config);
    pcollect_config_free(config);
}

void fuzz_machine(const struct fuzz_file *files, size_t count, const uint8_t *data, size_t size)
{
    struct pc_arena arena = {0};
    char *input = fuzz_text(data, size);
    /* These would have files read that are outside the made-up machine. */
    if (!strstr(input, "..") && !strstr(input, "probe")) {
        fuzz_keep_plugins_loaded();
        for (size_t i = 0; i < count; i++) {
            const char *text = part_of(&arena, input, files[i].path) ?: files[i].text;
            fuzz_put_file(files[i].path, text, text ? strlen(text) : 0);
        }
        configure_and_plan(&arena, input);
    }
    pc_arena_free(&arena);
    free(input);
}
