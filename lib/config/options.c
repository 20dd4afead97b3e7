/* The keys that plugins declare. */
#include "lib/config/settings.h"

#include "lib/base/ascii.h"
#include "lib/config/schema.h"
#include "lib/config/values.h"

static const struct pcollect_option *find_option(const struct pcollect_option *const *tables,
                                                 const char *name)
{
    for (; *tables; tables++)
        for (const struct pcollect_option *option = *tables; option->name; option++)
            if (pc_same_word(name, option->name))
                return option;
    return NULL;
}

static int unknown_option(const struct pcollect_option *const *tables, const char *key,
                          const char *section, struct pcollect_error *error)
{
    struct pc_suggestion suggestion = {.typed = key};
    struct pc_buffer declared = {0};
    enum pc_section_kind kind;
    const char *name;
    if (pc_parse_header(section, &kind, &name, NULL) < 0)
        kind = PC_SECTION_PLUGIN;
    for (; *tables; tables++)
        for (const struct pcollect_option *option = *tables; option->name; option++) {
            pc_suggest(&suggestion, option->name);
            if (!pc_key_flags(kind, option->name, strlen(option->name)))
                pc_buffer_printf(&declared, " %s", option->name);
        }
    int result = pc_buffer_string(&declared)
                     ? pc_key_unknown(kind, section, declared.data, &suggestion, error)
                     : pc_no_memory(error);
    pc_buffer_free(&declared);
    /* The core's own keys are never options, except for `path`, which only some formats take. */
    if (result == -EINVAL && pc_key_flags(kind, key, strlen(key)))
        return pc_fail(error, -EINVAL, "the format of [%s] takes no '%s'", section, key);
    return result;
}

int pc_options_check(const struct pc_options *options, const struct pcollect_option *const *tables,
                     const char *section, struct pcollect_error *error)
{
    for (size_t i = 0; i < options->count; i++) {
        const struct pc_entry *entry = &options->entries[i];
        const struct pcollect_option *option = find_option(tables, entry->key);
        uint64_t number;
        int result = option ? pc_parse_value(option->type, option->choices, entry->key,
                                             entry->value, &number, error)
                            : unknown_option(tables, entry->key, section, error);
        if (result < 0)
            return pc_blame(error, result, entry->origin);
    }
    return 0;
}

const char *pc_options_text(const struct pc_options *options,
                            const struct pcollect_option *const *tables, const char *name)
{
    for (size_t i = 0; i < options->count; i++)
        if (pc_same_word(name, options->entries[i].key))
            return options->entries[i].value;
    const struct pcollect_option *option = find_option(tables, name);
    return option ? option->default_value : NULL;
}

uint64_t pc_options_number(const struct pc_options *options,
                           const struct pcollect_option *const *tables, const char *name)
{
    const struct pcollect_option *option = find_option(tables, name);
    const char *text = pc_options_text(options, tables, name);
    uint64_t number;
    if (!option || !text ||
        pc_parse_value(option->type, option->choices, name, text, &number, NULL) < 0)
        return 0;
    return number;
}
