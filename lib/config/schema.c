#include "lib/config/schema.h"

#include "lib/base/ascii.h"
#include "lib/base/error.h"
#include "lib/base/vector.h"
#include "lib/config/values.h"

#include <stdio.h>

enum { LIST = PC_KEY_WRAPS | PC_KEY_LIST, GROWING_LIST = LIST | PC_KEY_REPEATS };

static const char kind_names[PC_SECTION_KINDS][8] = {"collect", "labels", "group",  "event",
                                                     "span",    "metric", "output", "plugin"};

static const struct key {
    unsigned char kind;
    char name[12];
    unsigned char flags;
} keys[] = {
    {PC_SECTION_COLLECT, "interval", 0},
    {PC_SECTION_COLLECT, "duration", 0},
    {PC_SECTION_COLLECT, "delay", 0},
    {PC_SECTION_COLLECT, "paused", 0},
    {PC_SECTION_COLLECT, "control", 0},
    {PC_SECTION_COLLECT, "cgroup_root", 0},
    {PC_SECTION_COLLECT, "repeat", 0},
    {PC_SECTION_COLLECT, "warmup", 0},
    {PC_SECTION_COLLECT, "plugins", GROWING_LIST | PC_KEY_PATHS},
    {PC_SECTION_GROUP, "events", GROWING_LIST | PC_KEY_SPECS},
    {PC_SECTION_GROUP, "metrics", GROWING_LIST},
    {PC_SECTION_GROUP, "target", LIST},
    {PC_SECTION_GROUP, "cpus", LIST},
    {PC_SECTION_GROUP, "packages", LIST},
    {PC_SECTION_GROUP, "per", LIST},
    {PC_SECTION_GROUP, "interval", 0},
    {PC_SECTION_GROUP, "optional", 0},
    {PC_SECTION_GROUP, "max_series", 0},
    {PC_SECTION_GROUP, "aggregate", 0},
    {PC_SECTION_GROUP, "sample", 0},
    {PC_SECTION_GROUP, "frequency", 0},
    {PC_SECTION_GROUP, "period", 0},
    {PC_SECTION_GROUP, "stack", 0},
    {PC_SECTION_GROUP, "stack_size", 0},
    {PC_SECTION_GROUP, "off_cpu", 0},
    {PC_SECTION_GROUP, "addresses", 0},
    {PC_SECTION_GROUP, "ring_size", 0},
    {PC_SECTION_EVENT, "spec", GROWING_LIST | PC_KEY_SPECS},
    {PC_SECTION_EVENT, "filter", PC_KEY_WRAPS},
    {PC_SECTION_EVENT, "functions", PC_KEY_WRAPS},
    {PC_SECTION_EVENT, "unit", 0},
    {PC_SECTION_EVENT, "scale", 0},
    {PC_SECTION_EVENT, "by", LIST},
    {PC_SECTION_EVENT, "sum", 0},
    {PC_SECTION_EVENT, "histogram", 0},
    {PC_SECTION_SPAN, "from", LIST | PC_KEY_SPECS},
    {PC_SECTION_SPAN, "to", LIST | PC_KEY_SPECS},
    {PC_SECTION_SPAN, "match", LIST},
    {PC_SECTION_SPAN, "by", LIST},
    {PC_SECTION_METRIC, "expr", PC_KEY_WRAPS | PC_KEY_EXPRESSION},
    {PC_SECTION_METRIC, "group", 0},
    {PC_SECTION_METRIC, "unit", 0},
    {PC_SECTION_OUTPUT, "format", 0},
    {PC_SECTION_OUTPUT, "path", 0},
    {PC_SECTION_OUTPUT, "groups", GROWING_LIST},
    {PC_SECTION_OUTPUT, "dump_on", PC_KEY_WRAPS},
};

/* The fields that outputs put beside the labels. */
static const char field_names[] =
    "time group event metric cpu core die package node pmu thread comm cgroup value total unit raw "
    "enabled_ns running_ns status reason labels container_id pod_uid";

const char *pc_section_kind_name(enum pc_section_kind kind)
{
    return kind_names[kind];
}

static int unknown_kind(const char *header, size_t length, struct pcollect_error *error)
{
    char typed[64];
    struct pc_suggestion suggestion = {.typed = typed};
    snprintf(typed, sizeof(typed), "%.*s", (int)length, header);
    for (size_t i = 0; i < PC_SECTION_KINDS; i++)
        pc_suggest(&suggestion, kind_names[i]);
    return pc_fail(error, -EINVAL, "unknown section [%.200s]%s", header,
                   suggestion.best[0]
                       ? pc_suggestion_hint(&suggestion)
                       : "; there are [collect], [labels], [group NAME], [event "
                         "NAME], [span NAME], [metric NAME], [output NAME] and [plugin NAME]");
}

int pc_parse_header(const char *header, enum pc_section_kind *kind, const char **name,
                    struct pcollect_error *error)
{
    size_t length = pc_word_length(header, "");
    for (*kind = 0; !pc_spells(header, length, kind_names[*kind]);)
        if (++*kind == PC_SECTION_KINDS)
            return unknown_kind(header, length, error);
    const char *word = kind_names[*kind];
    *name = pc_skip_space(header + length);
    if (*kind <= PC_SECTION_LABELS)
        return **name ? pc_fail(error, -EINVAL, "[%s] takes no name", word) : 0;
    if (**name && *name == header + length)
        return pc_fail(error, -EINVAL, "a space must come before the name, as in [%s NAME]", word);
    /* Nothing need refer to a group or an output, so one of each can do without a name. */
    if (!**name && (*kind == PC_SECTION_GROUP || *kind == PC_SECTION_OUTPUT))
        *name = word;
    return **name ? 0 : pc_fail(error, -EINVAL, "a name is needed, as in [%s NAME]", word);
}

unsigned pc_key_flags(enum pc_section_kind kind, const char *key, size_t length)
{
    for (size_t i = 0; i < PC_COUNT(keys); i++)
        if (keys[i].kind == kind && pc_spells(key, length, keys[i].name))
            return keys[i].flags | PC_KEY_KNOWN;
    return 0;
}

int pc_key_unknown(enum pc_section_kind kind, const char *section, const char *declared,
                   struct pc_suggestion *suggestion, struct pcollect_error *error)
{
    char own[160] = "", homes[64] = "";
    for (const struct key *key = keys; key < keys + PC_COUNT(keys); key++) {
        size_t own_length = strlen(own), length = strlen(homes);
        if (key->kind == kind) {
            pc_suggest(suggestion, key->name);
            snprintf(own + own_length, sizeof(own) - own_length, " %s", key->name);
        } else if (pc_same_word(suggestion->typed, key->name)) {
            snprintf(homes + length, sizeof(homes) - length, "%s[%s]", length ? " or " : "",
                     kind_names[key->kind]);
        }
    }
    if (homes[0])
        return pc_fail(error, -EINVAL, "'%s' belongs in %s, not in [%s]%s", suggestion->typed,
                       homes, section, pc_suggestion_hint(suggestion));
    if (suggestion->best[0])
        return pc_fail(error, -EINVAL, "unknown key '%s' in [%s]%s", suggestion->typed, section,
                       pc_suggestion_hint(suggestion));
    return pc_fail(error, -EINVAL, "unknown key '%s' in [%s], which takes%s%s%s", suggestion->typed,
                   section, own[0] || declared[0] ? ":" : " none", own, declared);
}

static int check_label(const char *name, struct pcollect_error *error)
{
    if (name[pc_word_length(name, "")] || pc_is_digit(name[0]) || strncmp(name, "__", 2) == 0)
        return pc_fail(error, -EINVAL,
                       "bad label name '%s': use letters, digits and _, and start with neither a "
                       "digit nor __",
                       name);
    if (pc_find_word(field_names, name) >= 0)
        return pc_fail(error, -EINVAL,
                       "a label cannot be called '%s', because readings have a field of that "
                       "name; try '%s_name'",
                       name, name);
    return 0;
}

int pc_key_check(enum pc_section_kind kind, const char *key, struct pcollect_error *error)
{
    struct pc_suggestion suggestion = {.typed = key};
    if (!key[0] || key[pc_word_length(key, "-.")])
        return pc_fail(error, -EINVAL, "bad key '%s': use letters, digits and _", key);
    if (kind == PC_SECTION_LABELS)
        return check_label(key, error);
    if (kind == PC_SECTION_OUTPUT || kind == PC_SECTION_PLUGIN ||
        pc_key_flags(kind, key, strlen(key)))
        return 0;
    return pc_key_unknown(kind, kind_names[kind], "", &suggestion, error);
}
