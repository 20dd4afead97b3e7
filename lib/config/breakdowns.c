/* The keys that ask for a breakdown: by, sum, histogram, and a span's match. Only planning can tell
 * whether an event has the fields that they name. */
#include "lib/base/ascii.h"
#include "lib/config/compiler.h"

#include <string.h>

static int check_field(struct pc_compiler *compiler, const struct pc_value *value, const char *name)
{
    size_t length = pc_word_length(name, ".[]");
    const char *cause = "a field's name has only letters, digits and _";
    if (strncmp(name, "args->", 6) == 0 || strncmp(name, "args.", 5) == 0)
        cause = "write the field's name alone, without args->";
    else if (length && !name[length])
        return 0;
    else if (length && pc_is_space(name[length]))
        cause = "put commas between fields";
    return pc_fail(compiler->error, -EINVAL, "%s: bad %s '%.200s': %s", value->origin, value->key,
                   name, cause);
}

static int compile_list(struct pc_compiler *compiler, const struct pc_value *value, size_t most,
                        struct pc_words *words)
{
    int result = pc_compile_words(compiler, value, value->text, words);
    if (result == 0 && words->count > most)
        return most == 1 ? pc_fail(compiler->error, -EINVAL,
                                   "%s: '%s' takes one field; give each an event of its own",
                                   value->origin, value->key)
                         : pc_fail(compiler->error, -EINVAL,
                                   "%s: '%s' has more than the limit of %zu fields", value->origin,
                                   value->key, most);
    return result;
}

static int compile_fields(struct pc_compiler *compiler, const struct pc_value *value, size_t most,
                          struct pc_fields *fields)
{
    struct pc_words words;
    if (!value)
        return 0;
    int result = compile_list(compiler, value, most, &words);
    for (size_t i = 0; result == 0 && i < words.count; i++) {
        result = check_field(compiler, value, words.items[i]);
        for (size_t j = 0; result == 0 && j < i; j++)
            if (strcmp(words.items[i], words.items[j]) == 0)
                result = pc_fail(compiler->error, -EINVAL, "%s: '%s' names %.200s twice",
                                 value->origin, value->key, words.items[i]);
    }
    if (result == 0)
        *fields = (struct pc_fields){words.items, words.count, pc_keep(compiler, value->origin)};
    return result;
}

int pc_compile_breakdown(struct pc_compiler *compiler, const struct pc_section *section,
                         struct pc_breakdown_settings *settings)
{
    const struct pc_value *sum = pc_section_value(section, "sum");
    const struct pc_value *histogram = pc_section_value(section, "histogram");
    if (sum && histogram)
        return pc_fail(compiler->error, -EINVAL,
                       "%s: give sum or histogram, not both: a histogram has the sum too",
                       sum->origin);
    return compile_fields(compiler, pc_section_value(section, "by"), PC_MOST_KEYS, &settings->by)
               ?: compile_fields(compiler, sum, 1, &settings->sum)
               ?: compile_fields(compiler, histogram, 1, &settings->histogram);
}

int pc_compile_match(struct pc_compiler *compiler, const struct pc_section *section,
                     struct pc_breakdown_settings *settings)
{
    static const char *const by_default[] = {"thread"};
    const struct pc_value *value = pc_section_value(section, "match");
    struct pc_words words;
    settings->match_from = (struct pc_fields){
        by_default, 1, pc_keep(compiler, value ? value->origin : section->origin)};
    settings->match_to = settings->match_from;
    if (!value)
        return 0;
    int result = compile_list(compiler, value, PC_MOST_MATCHES, &words);
    if (result < 0)
        return result;
    const char **to = PC_NEW(compiler->arena, const char *, words.count);
    for (size_t i = 0; to && result == 0 && i < words.count; i++) {
        const char *pair = words.items[i];
        size_t length = strcspn(pair, "=");
        to[i] = pair[length] ? pc_skip_space(pair + length + 1) : pair;
        words.items[i] = pc_arena_strndup(compiler->arena, pair, pc_trimmed_length(pair, length));
        if (!words.items[i])
            return pc_no_memory(compiler->error);
        if (!words.items[i][0] || !to[i][0] || strchr(to[i], '='))
            return pc_fail(compiler->error, -EINVAL,
                           "%s: bad match '%.200s': write thread, a field that both ends have, or "
                           "FROM_FIELD=TO_FIELD",
                           value->origin, pair);
        result =
            check_field(compiler, value, words.items[i]) ?: check_field(compiler, value, to[i]);
    }
    settings->match_from.names = words.items;
    settings->match_to.names = to;
    settings->match_from.count = settings->match_to.count = words.count;
    return to ? result : pc_no_memory(compiler->error);
}

/* NULL if the group has none. */
static const struct pc_item *first_breakdown(const struct pc_group_settings *group)
{
    for (size_t i = 0; i < group->item_count; i++)
        if (group->items[i].breakdown || pc_item_is_span(&group->items[i]))
            return &group->items[i];
    return NULL;
}

int pc_compile_group_breakdowns(struct pc_compiler *compiler, const struct pc_section *section,
                                struct pc_group_settings *group)
{
    const struct pc_value *most = pc_section_value(section, "max_series");
    const struct pc_value *aggregate = pc_section_value(section, "aggregate");
    const struct pc_item *first = first_breakdown(group);
    uint64_t way = PC_AGGREGATE_AUTO;
    if (pc_compile_positive(compiler, most, PCOLLECT_OPTION_INTEGER, &group->max_series) < 0 ||
        pc_compile_number(compiler, aggregate, PCOLLECT_OPTION_CHOICE, "auto kernel user", &way) <
            0)
        return -EINVAL;
    if (most && group->max_series > PC_HIGHEST_MAX_SERIES)
        return pc_fail(compiler->error, -EINVAL, "%s: bad max_series '%.200s': the limit is %d",
                       most->origin, most->text, PC_HIGHEST_MAX_SERIES);
    group->aggregate = (enum pc_aggregate)way;
    group->aggregate_origin = aggregate ? pc_keep(compiler, aggregate->origin) : group->origin;
    group->has_breakdowns = first != NULL;
    const struct pc_value *for_counting = most ?: aggregate;
    if (group->sampling && for_counting)
        return pc_fail(compiler->error, -EINVAL,
                       "%s: '%s' is for a group that counts, and this one samples",
                       for_counting->origin, for_counting->key);
    if (group->sampling && first)
        return pc_fail(compiler->error, -EINVAL,
                       "%s: %.200s is a breakdown, which needs a group that counts; to break a "
                       "recording down, use report --by, --sum or --histogram",
                       first->origin, first->name ?: first->alternatives->text);
    return 0;
}
