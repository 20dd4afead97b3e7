#include "cli/view/report/breakdown_flags.h"

#include "cli/view/text/memory.h"
#include "lib/analysis/profile/filter.h"
#include "lib/base/error.h"

#include <stdio.h>

enum {
    RECORDED_PER = PCOLLECT_PER_CPU | PCOLLECT_PER_THREAD | PCOLLECT_PER_PROCESS | PCOLLECT_PER_COMM
};

static bool is_event_key(const char *name)
{
    return strcmp(name, "by") == 0 || strcmp(name, "sum") == 0 || strcmp(name, "histogram") == 0;
}

bool pc_asks_for_breakdown(const struct pc_arguments *arguments)
{
    for (size_t i = 0; i < arguments->given.count; i++)
        if (is_event_key(arguments->given.items[i].flag->name))
            return true;
    return pc_argument(arguments, "per");
}

/* `section` gets room for "event NAME". */
static int add_event(struct pcollect_config *config, size_t number, char section[32],
                     struct pcollect_error *error)
{
    snprintf(section, 32, "event e%zu", number);
    return pcollect_config_set(config, section, "spec", "recorded", "-e", error)
               ?: pcollect_config_set(config, "group report", "events", strchr(section, ' ') + 1,
                                      "-e", error);
}

static int set_event_key(struct pcollect_config *config, const char *section,
                         const struct pc_given_flag *given, struct pcollect_error *error)
{
    const char *key = given->flag->name, *earlier = pcollect_config_get(config, section, key);
    struct pc_buffer value = {0};
    if (earlier && strcmp(key, "by") != 0)
        return pc_fail(error, -EINVAL, "%s is given twice for one event", given->spelling);
    pc_buffer_printf(&value, "%s%s%s", earlier ?: "", earlier ? "," : "", given->value);
    int result =
        pcollect_config_set(config, section, key, pc_must_string(&value), given->spelling, error);
    pc_buffer_free(&value);
    return result;
}

static int fill_config(struct pcollect_config *config, struct pc_breakdown_flags *flags,
                       const struct pc_arguments *arguments, struct pcollect_error *error)
{
    char section[32];
    int result = add_event(config, 0, section, error);
    for (size_t i = 0; result == 0 && i < arguments->given.count; i++) {
        const struct pc_given_flag *given = &arguments->given.items[i];
        const char *name = given->flag->name;
        if (strcmp(name, "event") == 0) {
            PC_APPEND(&flags->events, given->value);
            result = add_event(config, flags->events.count, section, error);
        } else if (is_event_key(name)) {
            result = set_event_key(config, section, given, error);
        } else if (strcmp(name, "per") == 0 || strcmp(name, "max-series") == 0) {
            result =
                pcollect_config_set(config, "group report", name[0] == 'p' ? "per" : "max_series",
                                    given->value, given->spelling, error);
        }
    }
    return result;
}

int pc_breakdown_flags_parse(struct pc_breakdown_flags *flags, const struct pc_arguments *arguments,
                             struct pcollect_error *error)
{
    struct pcollect_config *config = NULL;
    *flags = (struct pc_breakdown_flags){0};
    int result = pcollect_config_new(&config, error) ?: fill_config(config, flags, arguments, error) ?: pc_settings_compile(&flags->settings, config, false, error);
    pcollect_config_free(config);
    flags->group = flags->settings.groups;
    if (result == 0 && (flags->group->per & ~(unsigned)RECORDED_PER))
        return pc_fail(error, -EINVAL,
                       "--per: a recording can be split by cpu, thread, process and comm");
    return result;
}

void pc_breakdown_flags_free(struct pc_breakdown_flags *flags)
{
    pc_settings_free(&flags->settings);
    free(flags->events.items);
}

const struct pc_item *pc_breakdown_flags_for(const struct pc_breakdown_flags *flags,
                                             const char *event)
{
    for (size_t i = 0; i < flags->events.count; i++)
        if (flags->group->items[i + 1].breakdown &&
            pc_event_is_named(event, flags->events.items[i]))
            return &flags->group->items[i + 1];
    return flags->group->items;
}
