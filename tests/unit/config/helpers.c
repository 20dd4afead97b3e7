#include "tests/unit/config/helpers.h"

static struct pcollect_config *last_config;
static struct pc_settings last_settings;
static char *last_text;

static const char *lookup(void *context, const char *name)
{
    (void)context;
    return strcmp(name, "RACK") == 0      ? "r12"
           : strcmp(name, "EMPTY") == 0   ? ""
           : strcmp(name, "AWKWARD") == 0 ? "\"; ${RACK}"
                                          : NULL;
}

struct pcollect_config *new_config(void)
{
    pcollect_config_free(last_config);
    assert_int_equal(pcollect_config_new(&last_config, NULL), 0);
    pcollect_config_set_variables(last_config, lookup, NULL);
    return last_config;
}

const struct pc_settings *settings_of(const struct pcollect_config *config)
{
    struct pcollect_error error;
    pc_settings_free(&last_settings);
    if (pc_settings_compile(&last_settings, config, false, &error) < 0)
        fail_msg("%s in\n%s", error.message, printed(config));
    return &last_settings;
}

const struct pc_settings *compile(const char *text)
{
    struct pcollect_error error;
    if (pcollect_config_parse(new_config(), text, &error) < 0)
        fail_msg("%s in\n%s", error.message, text);
    settings_of(last_config);
    new_config(); /* The settings must keep nothing of the config. */
    return &last_settings;
}

const char *printed(const struct pcollect_config *config)
{
    free(last_text);
    assert_int_equal(pcollect_config_print(config, &last_text, NULL), 0);
    return last_text;
}

char *summary(const struct pc_settings *settings)
{
    struct pc_buffer text = {0};
    pc_buffer_printf(&text, "duration %llu\n", (unsigned long long)settings->duration_ns);
    for (size_t i = 0; i < settings->label_count; i++)
        pc_buffer_printf(&text, "%s=<%s>\n", settings->labels[i].name, settings->labels[i].value);
    for (size_t i = 0; i < settings->group_count; i++)
        pc_buffer_printf(&text, "group %s\n", settings->groups[i].signature);
    for (size_t i = 0; i < settings->output_count; i++)
        pc_buffer_printf(&text, "output %s\n", settings->outputs[i].signature);
    return pc_buffer_string(&text);
}

void assert_same_settings(const char *text, const char *clean)
{
    char *wanted = summary(compile(clean)), *got = summary(compile(text));
    if (strcmp(wanted, got) != 0)
        fail_msg("%s\ndiffers from\n%s", text, clean);
    free(wanted);
    free(got);
}

void assert_each_refused(const struct refusal *refusals, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct pcollect_error error;
        pc_settings_free(&last_settings);
        int result = pcollect_config_parse(new_config(), refusals[i].input, &error)
                         ?: pc_settings_compile(&last_settings, last_config, false, &error);
        assert_refused(result, &error, refusals[i]);
    }
}

int free_leftovers(void **state)
{
    (void)state;
    pcollect_config_free(last_config);
    pc_settings_free(&last_settings);
    free(last_text);
    return 0;
}
