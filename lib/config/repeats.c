/* `repeat` and `warmup`, of [collect]. */
#include "lib/config/compiler.h"

enum { MOST_RUNS = 1000000 };

static int check_limit(struct pc_compiler *compiler, const struct pc_value *value, uint64_t runs)
{
    return !value || runs <= MOST_RUNS
               ? 0
               : pc_fail(compiler->error, -EINVAL, "%s: bad %s '%.200s': the most is %d",
                         value->origin, value->key, value->text, MOST_RUNS);
}

int pc_compile_repeats(struct pc_compiler *compiler)
{
    const struct pc_section *section = pc_config_find(compiler->config, PC_SECTION_COLLECT, "");
    const struct pc_value *repeat = pc_section_value(section, "repeat");
    const struct pc_value *warmup = pc_section_value(section, "warmup"), *given = repeat ?: warmup;
    struct pc_settings *settings = compiler->settings;
    if (pc_compile_positive(compiler, repeat, PCOLLECT_OPTION_INTEGER, &settings->repeats) < 0 ||
        pc_compile_number(compiler, warmup, PCOLLECT_OPTION_INTEGER, NULL, &settings->warmups) <
            0 ||
        check_limit(compiler, repeat, settings->repeats) < 0 ||
        check_limit(compiler, warmup, settings->warmups) < 0)
        return -EINVAL;
    if (!repeat && !settings->warmups)
        return 0;
    settings->repeats = settings->repeats ?: 1;
    if (!compiler->has_command)
        return pc_fail(compiler->error, -EINVAL,
                       "%s: %s needs a command to run, as in 'pcollect stat -r 10 -- COMMAND'",
                       given->origin, given->key);
    for (size_t i = 0; i < settings->group_count; i++)
        if (settings->groups[i].sampling)
            return pc_fail(compiler->error, -EINVAL,
                           "%s: %s is for counting, but group %s samples; to sample several runs, "
                           "record a shell loop that makes them",
                           given->origin, given->key, settings->groups[i].name);
    return 0;
}
