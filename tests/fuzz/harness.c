#include "tests/fuzz/harness.h"

#include "lib/config/ini.h"
#include "lib/config/settings.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

void fuzz_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
    abort();
}

char *fuzz_text(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1);
    REQUIRE(text);
    return size ? memcpy(text, data, size) : text;
}

bool fuzz_accepted(int result, const struct pcollect_error *error)
{
    REQUIRE(result == 0 || (result == -EINVAL && error->code == -EINVAL && error->message[0]));
    return result == 0;
}

const char *fuzz_lookup(void *context, const char *name)
{
    (void)context;
    return name[0] == 'U' ? NULL : name[0] == 'E' ? "" : name[0] == 'L' ? "a, b\nc" : "1s";
}

static void require_equal(const struct pc_settings *a, const struct pc_settings *b)
{
    REQUIRE(a->duration_ns == b->duration_ns && a->label_count == b->label_count);
    REQUIRE(a->group_count == b->group_count && a->output_count == b->output_count);
    for (size_t i = 0; i < a->label_count; i++)
        REQUIRE(strcmp(a->labels[i].name, b->labels[i].name) == 0 &&
                strcmp(a->labels[i].value, b->labels[i].value) == 0);
    for (size_t i = 0; i < a->group_count; i++)
        REQUIRE(strcmp(a->groups[i].signature, b->groups[i].signature) == 0);
    for (size_t i = 0; i < a->output_count; i++)
        REQUIRE(strcmp(a->outputs[i].signature, b->outputs[i].signature) == 0);
}

void fuzz_round_trip(const struct pcollect_config *config)
{
    struct pcollect_error error = {0};
    struct pcollect_config *copy;
    struct pc_settings before, after;
    char *text, *again;
    REQUIRE(pcollect_config_print(config, &text, NULL) == 0);
    REQUIRE(pcollect_config_new(&copy, NULL) == 0);
    pcollect_config_set_variables(copy, fuzz_lookup, NULL);
    REQUIRE(pc_ini_parse(copy, text, strlen(text), FUZZ_CONFIG_PATH, NULL) == 0);
    REQUIRE(pcollect_config_print(copy, &again, NULL) == 0);
    REQUIRE(strcmp(text, again) == 0);

    bool valid = fuzz_accepted(pc_settings_compile(&before, config, true, &error), &error);
    bool still_valid = pc_settings_compile(&after, copy, true, NULL) == 0;
    if (!strstr(text, "***")) { /* where printing has hidden a password */
        REQUIRE(valid == still_valid);
        if (valid)
            require_equal(&before, &after);
    }
    pc_settings_free(&before);
    pc_settings_free(&after);
    pcollect_config_free(copy);
    free(text);
    free(again);
}
