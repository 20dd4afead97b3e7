/* The input is the arguments of -e flags, parted by "|". After a "@" comes the filter for one. */
#include "lib/config/settings.h"
#include "tests/fuzz/harness.h"

#include <stdlib.h>

static void parse_alone(const char *text)
{
    struct pcollect_error error = {0};
    struct pc_arena arena = {0};
    struct pc_parsed_spec parsed;
    if (fuzz_accepted(pc_spec_parse(&arena, text, &parsed, &error), &error)) {
        REQUIRE(parsed.spec.name[0] && parsed.modifiers.precise <= 3);
        for (size_t i = 0; i < parsed.spec.term_count; i++)
            REQUIRE(parsed.spec.terms[i].name[0]);
    }
    pc_arena_free(&arena);
}

/* No event may come out with the filter of another. */
static void require_filters(const struct pcollect_config *config, size_t filtered)
{
    struct pc_settings settings;
    if (pc_settings_compile(&settings, config, false, NULL) == 0) {
        for (size_t i = 0; i < settings.group_count; i++)
            for (size_t j = 0; j < settings.groups[i].item_count; j++) {
                const char *filter = settings.groups[i].items[j].filter;
                REQUIRE(strcmp(filter ? filter : "none", settings.groups[i].name) == 0);
            }
        REQUIRE(settings.group_count <= filtered + 1);
    }
    pc_settings_free(&settings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pcollect_error error = {0};
    struct pcollect_config *config;
    char *text = fuzz_text(data, size), *rest = text;
    size_t filtered = 0;
    bool accepted = true;
    REQUIRE(pcollect_config_new(&config, NULL) == 0);
    while (accepted && rest) {
        char *filter = strsep(&rest, "|"), *specs = strsep(&filter, "@");
        parse_alone(specs);
        filtered += filter != NULL;
        /* Each group is named after its filter. */
        accepted = fuzz_accepted(pcollect_config_add_events(config, filter ? filter : "none", specs,
                                                            filter, NULL, &error),
                                 &error);
    }
    if (accepted) {
        require_filters(config, filtered);
        fuzz_round_trip(config);
    }
    pcollect_config_free(config);
    free(text);
    return 0;
}
