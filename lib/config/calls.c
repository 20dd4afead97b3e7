/* Configs from calls, which is how flags arrive. */
#include "lib/base/ascii.h"
#include "lib/config/events.h"
#include "lib/config/values.h"

/* Several flags each add a key to `per`, and together they replace what a file had. */
static int join_per(struct pcollect_config *config, const struct pc_section *section,
                    struct pc_value *value, struct pcollect_error *error)
{
    const struct pc_value *earlier = pc_section_value(section, "per");
    if (section->kind != PC_SECTION_GROUP || !pc_same_word(value->key, "per") || !earlier ||
        earlier->file)
        return 0;
    value->text = pc_arena_printf(&config->arena, "%s, %s", earlier->text, value->text);
    return value->text ? pc_config_charge(config, strlen(earlier->text), error)
                       : pc_no_memory(error);
}

int pcollect_config_set(struct pcollect_config *config, const char *section, const char *key,
                        const char *value, const char *origin, struct pcollect_error *error)
{
    if (!section || !key || !value)
        return pc_fail(error, -EINVAL, "pcollect_config_set needs a section, a key and a value");
    origin = origin ? pc_arena_strdup(&config->arena, origin)
                    : pc_arena_printf(&config->arena, "[%.200s] %.200s", section, key);
    if (!origin)
        return pc_no_memory(error);
    enum pc_section_kind kind;
    const char *name;
    struct pc_section *target;
    struct pc_value added = {.key = key, .text = value, .origin = origin};
    if (pc_parse_header(section, &kind, &name, error) < 0)
        return pc_blame(error, -EINVAL, origin);
    if (kind == PC_SECTION_GROUP && pc_same_word(key, "events"))
        return pc_config_add_events(config, name, value, NULL, 0, origin, error);
    int result = pc_key_check(kind, key, error)
                     ?: pc_config_charge(config, strlen(value), error)
                     ?: pc_config_section(config, kind, name, origin, &target, error)
                     ?: join_per(config, target, &added, error) ?: pc_config_add(config, target, &added, error);
    return pc_blame(error, result, origin);
}

int pcollect_config_add_events(struct pcollect_config *config, const char *group, const char *specs,
                               const char *filter, const char *functions,
                               struct pcollect_error *error)
{
    if (!group || !specs)
        return pc_fail(error, -EINVAL, "pcollect_config_add_events needs a group and specs");
    struct pcollect_label keys[2];
    size_t count = 0;
    if (filter)
        keys[count++] = (struct pcollect_label){"filter", filter};
    if (functions)
        keys[count++] = (struct pcollect_label){"functions", functions};
    return pc_config_add_events(config, group, specs, keys, count, "events", error);
}

int pcollect_config_add_events_with(struct pcollect_config *config, const char *group,
                                    const char *specs, const struct pcollect_label *keys,
                                    size_t key_count, struct pcollect_error *error)
{
    bool complete = group && specs && (keys || !key_count);
    for (size_t i = 0; complete && i < key_count; i++)
        complete = keys[i].name && keys[i].value;
    if (!complete)
        return pc_fail(error, -EINVAL,
                       "pcollect_config_add_events_with needs a group, specs, and a name and a "
                       "value for each key");
    return pc_config_add_events(config, group, specs, keys, key_count, "events", error);
}
