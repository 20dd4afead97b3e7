#include "lib/config/compiler.h"

#include "lib/base/clock.h"
#include "lib/base/escape.h"

#define SHORTEST_INTERVAL (PC_MILLISECOND / 10)

enum { LONGEST_SHOWN = 65536 }; /* labels and units are repeated in every row */

const char *pc_keep(struct pc_compiler *compiler, const char *text)
{
    const char *copy = pc_arena_strdup(compiler->arena, text);
    compiler->out_of_memory |= !copy;
    return copy ? copy : "";
}

int pc_compile_number(struct pc_compiler *compiler, const struct pc_value *value,
                      enum pcollect_option_type type, const char *choices, uint64_t *number)
{
    if (!value)
        return 0;
    int result = pc_parse_value(type, choices, value->key, value->text, number, compiler->error);
    return pc_blame(compiler->error, result, value->origin);
}

int pc_compile_positive(struct pc_compiler *compiler, const struct pc_value *value,
                        enum pcollect_option_type type, uint64_t *number)
{
    int result = pc_compile_number(compiler, value, type, NULL, number);
    if (result == 0 && value && (*number == 0 || *number > INT64_MAX))
        return pc_fail(compiler->error, -EINVAL, "%s: bad %s '%.200s': it %s", value->origin,
                       value->key, value->text, *number ? "is too large" : "must be more than 0");
    return result;
}

int pc_compile_interval(struct pc_compiler *compiler, const struct pc_value *value,
                        uint64_t *interval_ns)
{
    int result = pc_compile_number(compiler, value, PCOLLECT_OPTION_DURATION, NULL, interval_ns);
    if (result == 0 && value && *interval_ns < SHORTEST_INTERVAL)
        return pc_fail(compiler->error, -EINVAL,
                       "%s: bad interval '%.200s': the shortest is 100us; leave it out for one "
                       "total at the end",
                       value->origin, value->text);
    return result;
}

static int no_value(struct pc_compiler *compiler, const struct pc_value *value)
{
    return pc_fail(compiler->error, -EINVAL, "%s: '%s' has no value", value->origin, value->key);
}

int pc_compile_text(struct pc_compiler *compiler, const struct pc_value *value, const char **text)
{
    if (!value)
        return 0;
    *text = pc_keep(compiler, value->text);
    return value->text[0] ? 0 : no_value(compiler, value);
}

int pc_compile_shown(struct pc_compiler *compiler, const struct pc_value *value, const char **text)
{
    if (!value)
        return 0;
    if (strlen(value->text) > LONGEST_SHOWN)
        return pc_fail(compiler->error, -EINVAL, "%s: '%s' is longer than the limit of %d bytes",
                       value->origin, value->key, LONGEST_SHOWN);
    if (!pc_is_utf8(value->text))
        return pc_fail(compiler->error, -EINVAL,
                       "%s: the value of '%s' is not UTF-8; save the config in that encoding",
                       value->origin, value->key);
    *text = pc_keep(compiler, value->text);
    return 0;
}

int pc_compile_words(struct pc_compiler *compiler, const struct pc_value *value, const char *text,
                     struct pc_words *words)
{
    int result = pc_split_words(compiler->arena, text, words, compiler->error);
    return pc_blame(compiler->error, result, value->origin)
               ?: words->count ? 0
                               : no_value(compiler, value);
}
