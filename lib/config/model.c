#include "lib/config/model.h"

#include "lib/base/ascii.h"
#include "lib/base/error.h"
#include "lib/config/values.h"

#include <stdlib.h>

enum { LONGEST_NAME = PC_LONGEST_SPEC + 16 }; /* a generated [event] is named after its spec */

int pcollect_config_new(struct pcollect_config **config, struct pcollect_error *error)
{
    *config = calloc(1, sizeof(**config));
    return *config ? 0 : pc_no_memory(error);
}

void pcollect_config_free(struct pcollect_config *config)
{
    if (!config)
        return;
    for (size_t i = 0; i < PC_SECTION_KINDS; i++) {
        free(config->sections[i].all.items);
        pc_map_free(&config->sections[i].by_name);
    }
    free(config->unscanned_lists.items);
    pc_map_free(&config->listed_names);
    pc_map_free(&config->generated_names);
    pc_map_free(&config->name_suffixes);
    pc_arena_free(&config->arena);
    free(config);
}

void pcollect_config_set_variables(struct pcollect_config *config,
                                   const char *(*lookup)(void *context, const char *name),
                                   void *context)
{
    config->lookup = lookup;
    config->lookup_context = context;
}

struct pc_section *pc_config_find(const struct pcollect_config *config, enum pc_section_kind kind,
                                  const char *name)
{
    return pc_map_get_text(&config->sections[kind].by_name, name);
}

static struct pc_section *find_declared(const struct pcollect_config *config, const char *name,
                                        size_t length)
{
    return pc_map_get(&config->sections[PC_SECTION_EVENT].by_name, name, length)
               ?: pc_map_get(&config->sections[PC_SECTION_SPAN].by_name, name, length);
}

struct pc_section *pc_config_find_event(const struct pcollect_config *config, const char *item,
                                        size_t length, struct pc_modifiers *modifiers)
{
    struct pc_section *event = find_declared(config, item, length);
    *modifiers = (struct pc_modifiers){0};
    if (event)
        return event;
    size_t name_length = pc_modifiers_split(item, length, modifiers);
    return name_length < length ? find_declared(config, item, name_length) : NULL;
}

const struct pc_value *pc_section_value(const struct pc_section *section, const char *key)
{
    const struct pc_value *value = section ? section->values : NULL;
    while (value && strcmp(value->key, key) != 0)
        value = value->next_key;
    return value;
}

/* A group costs kilobytes, and an output a queue and perhaps a thread. */
static size_t most_sections(enum pc_section_kind kind)
{
    return kind == PC_SECTION_GROUP                                ? 10000
           : kind >= PC_SECTION_EVENT && kind <= PC_SECTION_METRIC ? 50000
                                                                   : 256;
}

int pc_config_section(struct pcollect_config *config, enum pc_section_kind kind, const char *name,
                      const char *origin, struct pc_section **section, struct pcollect_error *error)
{
    struct pc_sections *sections = &config->sections[kind];
    *section = pc_config_find(config, kind, name);
    if (*section)
        return 0;
    if (strlen(name) > LONGEST_NAME)
        return pc_fail(error, -EINVAL, "the name is longer than the limit of %d bytes",
                       LONGEST_NAME);
    if (!name[0] && kind > PC_SECTION_LABELS)
        return pc_fail(error, -EINVAL, "the name is empty");
    if (sections->all.count == most_sections(kind))
        return pc_fail(error, -EINVAL, "more than the limit of %zu [%s] sections",
                       most_sections(kind), pc_section_kind_name(kind));
    struct pc_section added = {.kind = kind,
                               .name = pc_arena_strdup(&config->arena, name),
                               .origin = origin,
                               .index = sections->all.count};
    *section = pc_arena_copy(&config->arena, &added, sizeof(added));
    if (!added.name || !*section || PC_RESERVE(&sections->all, added.index + 1) < 0 ||
        pc_map_put_text(&sections->by_name, added.name, *section) < 0)
        return pc_no_memory(error);
    sections->all.items[sections->all.count++] = *section;
    return 0;
}

static int check_limits(const struct pcollect_config *config, const struct pc_value *value,
                        struct pcollect_error *error)
{
    if (strlen(value->key) > PC_LONGEST_KEY)
        return pc_fail(error, -EINVAL, "the key is longer than the limit of %d bytes",
                       PC_LONGEST_KEY);
    if (config->value_count == PC_MAX_VALUES)
        return pc_fail(error, -EINVAL, "more than the limit of %d keys", PC_MAX_VALUES);
    return 0;
}

int pc_config_charge(struct pcollect_config *config, size_t bytes, struct pcollect_error *error)
{
    if (bytes > PC_MAX_CONFIG_BYTES - config->bytes)
        return pc_fail(error, -EINVAL, "the config is larger than the limit of %d MiB",
                       PC_MAX_CONFIG_BYTES >> 20);
    config->bytes += bytes;
    return 0;
}

static struct pc_value *copy_value(struct pc_arena *arena, const struct pc_value *value,
                                   bool keep_case)
{
    struct pc_value *copy = pc_arena_copy(arena, value, sizeof(*value));
    if (!copy)
        return NULL;
    copy->key = keep_case ? pc_arena_strdup(arena, value->key) : pc_lower_copy(arena, value->key);
    copy->text = pc_arena_strdup(arena, value->text);
    copy->written = value->written ? pc_arena_strdup(arena, value->written) : NULL;
    copy->last = copy;
    return copy->key && copy->text && (copy->written || !value->written) ? copy : NULL;
}

int pc_config_add(struct pcollect_config *config, struct pc_section *section,
                  const struct pc_value *value, struct pcollect_error *error)
{
    if (check_limits(config, value, error) < 0 ||
        pc_key_check(section->kind, value->key, error) < 0)
        return -EINVAL;
    size_t key_length = strlen(value->key);
    bool repeats = pc_key_flags(section->kind, value->key, key_length) & PC_KEY_REPEATS;
    struct pc_value **place = &section->values;
    while (*place && !pc_spells(value->key, key_length, (*place)->key))
        place = &(*place)->next_key;
    struct pc_value *earlier = *place;
    if (earlier && !repeats && value->file && value->file == earlier->file)
        return pc_fail(error, -EINVAL, "'%s' is already set on line %u", value->key, earlier->line);
    if (!earlier && section->key_count == PC_MAX_SECTION_KEYS)
        return pc_fail(error, -EINVAL, "more than the limit of %d keys in one section",
                       PC_MAX_SECTION_KEYS);

    struct pc_value *copy = copy_value(&config->arena, value, section->kind == PC_SECTION_LABELS);
    if (!copy || (section->kind == PC_SECTION_GROUP && strcmp(copy->key, "events") == 0 &&
                  PC_PUSH(&config->unscanned_lists, copy->text) < 0))
        return pc_no_memory(error);
    if (earlier && repeats) {
        earlier->last->more = copy;
        earlier->last = copy;
    } else {
        copy->next_key = earlier ? earlier->next_key : NULL;
        *place = copy;
    }
    section->key_count += !earlier;
    config->value_count++;
    return 0;
}
