/*
 * Adds events as flags give them.
 *
 * Only an [event] can hold a filter or a breakdown's keys, so a spec with any gets one, named after
 * the spec. Since a name in `events` hides the spec that is written the same way, SPEC#2, SPEC#3
 * and so on keep apart the uses of one spec with other filters or with none.
 */
#include "lib/config/events.h"

#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/config/spec_list.h"

#include <stdlib.h>

struct addition {
    struct pcollect_config *config;
    const struct pcollect_label *keys;
    size_t key_count;
    const char *origin;
    struct pcollect_error *error;
};

/* Notes what the groups list so far, with and without modifiers. */
static int scan_lists(struct pcollect_config *config)
{
    struct pc_event_list list = {0};
    int result = 0;
    while (config->unscanned_lists.count && result == 0) {
        const char *text = config->unscanned_lists.items[config->unscanned_lists.count - 1];
        /* A list with a fault is refused when the config is compiled. */
        result = pc_event_list_split(&list, text, NULL) == -ENOMEM ? -ENOMEM : 0;
        for (size_t i = 0; i < list.events.count && result == 0; i++) {
            struct pc_listed_event *event = &list.events.items[i];
            size_t bare = pc_modifiers_split(event->text, event->length, &event->modifiers);
            result = pc_map_put(&config->listed_names, event->text, event->length, config);
            if (!pc_map_get(&config->sections[PC_SECTION_EVENT].by_name, event->text,
                            event->length))
                result = result ?: pc_map_put(&config->listed_names, event->text, bare, config);
        }
        config->unscanned_lists.count -= result == 0;
    }
    free(list.events.items);
    return result;
}

static const char *unused_name(struct pcollect_config *config, const char *spec)
{
    unsigned *suffix = pc_map_get_text(&config->name_suffixes, spec);
    if (!suffix && (!(suffix = PC_NEW(&config->arena, unsigned, 1)) ||
                    pc_map_put_text(&config->name_suffixes, spec, suffix) < 0))
        return NULL;
    const char *name;
    do
        name = ++*suffix == 1 ? spec : pc_arena_printf(&config->arena, "%s#%u", spec, *suffix);
    while (name && (pc_config_find(config, PC_SECTION_EVENT, name) ||
                    pc_map_get_text(&config->listed_names, name)));
    return name;
}

static int add_key(struct addition *addition, struct pc_section *section, const char *key,
                   const char *text, const char *from)
{
    struct pc_value value = {.key = key, .text = text, .origin = from};
    return pc_config_charge(addition->config, strlen(text), addition->error)
               ?: pc_config_add(addition->config, section, &value, addition->error);
}

/* A text that is the same only for the same spec with the same keys, or NULL. */
static const char *identify(const struct addition *addition, const char *spec)
{
    struct pc_buffer text = {0};
    pc_buffer_printf(&text, "%zu %s", strlen(spec), spec);
    for (size_t i = 0; i < addition->key_count; i++) {
        const struct pcollect_label *key = &addition->keys[i];
        pc_buffer_printf(&text, " %s %zu %s", key->name, strlen(key->value), key->value);
    }
    const char *kept =
        pc_buffer_string(&text) ? pc_arena_strdup(&addition->config->arena, text.data) : NULL;
    pc_buffer_free(&text);
    return kept;
}

/* Finds or makes the [event] that has this spec and these keys. */
static int generate_event(struct addition *addition, const struct pc_listed_event *listed,
                          struct pc_section **event)
{
    struct pcollect_config *config = addition->config;
    const char *spec = pc_arena_strndup(&config->arena, listed->text, listed->length);
    const char *key = spec ? identify(addition, spec) : NULL;
    if (!key || scan_lists(config) < 0)
        return pc_no_memory(addition->error);
    *event = pc_map_get_text(&config->generated_names, key);
    if (*event)
        return pc_config_charge(config, strlen(key), addition->error);
    const char *name = unused_name(config, spec), *origin = addition->origin;
    if (!name)
        return pc_no_memory(addition->error);
    int result = pc_config_section(config, PC_SECTION_EVENT, name, origin, event, addition->error)
                     ?: add_key(addition, *event, "spec", spec, origin);
    for (size_t i = 0; result == 0 && i < addition->key_count; i++) {
        const char *key_name = pc_arena_strdup(&config->arena, addition->keys[i].name);
        result = key_name ? add_key(addition, *event, key_name, addition->keys[i].value, key_name)
                          : pc_no_memory(addition->error);
    }
    if (result != 0)
        return result;
    (*event)->generated = true;
    return pc_map_put_text(&config->generated_names, key, *event) ? pc_no_memory(addition->error)
                                                                  : 0;
}

/* Copies the list, with the name of an [event] in place of each spec that needs one. */
static int rewrite(struct addition *addition, const char *specs, const struct pc_event_list *list,
                   struct pc_buffer *out)
{
    for (size_t i = 0; i < list->events.count; i++) {
        const struct pc_listed_event *listed = &list->events.items[i];
        struct pc_modifiers modifiers;
        struct pc_section *event =
            pc_config_find_event(addition->config, listed->text, listed->length, &modifiers);
        if (!addition->key_count && !(event && event->generated))
            continue;
        int result = generate_event(addition, listed, &event);
        if (result != 0)
            return result;
        pc_buffer_append(out, specs, (size_t)(listed->text - specs));
        pc_buffer_text(out, event->name);
        specs = listed->text + listed->length;
    }
    pc_buffer_text(out, specs);
    return pc_buffer_string(out) ? 0 : pc_no_memory(addition->error);
}

static int check_list(const struct pc_event_list *list, struct pcollect_error *error)
{
    if (!list->events.count)
        return pc_fail(error, -EINVAL, "the list of events is empty");
    if (list->trailing_comma)
        return pc_fail(error, -EINVAL, "an event is missing after the last comma");
    return 0;
}

int pc_config_add_events(struct pcollect_config *config, const char *group, const char *specs,
                         const struct pcollect_label *keys, size_t key_count, const char *origin,
                         struct pcollect_error *error)
{
    struct addition addition = {config, keys, key_count, origin, error};
    struct pc_event_list list = {0};
    struct pc_buffer text = {0};
    struct pc_section *section;
    int result = pc_event_list_split(&list, specs, error)
                     ?: check_list(&list, error)
                     ?: pc_config_section(config, PC_SECTION_GROUP, group, origin, &section, error)
                     ?: rewrite(&addition, specs, &list, &text)
                     ?: add_key(&addition, section, "events", text.data, origin);
    free(list.events.items);
    pc_buffer_free(&text);
    return result == -EINVAL ? pc_fail_at(error, result, "%s: '%.200s'", origin, specs) : result;
}
