#include "cli/trigger_events.h"

#include "lib/base/error.h"
#include "lib/breakdown/statistics.h"
#include "lib/config/expression.h"

#define FLAG "--dump-on"

struct search {
    struct pcollect_config *config;
    struct pc_arena arena;
    struct pc_map added;
};

/* Less a statistic, as in latency:block.p99. */
static size_t spec_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    for (enum pc_statistic each = PC_STATISTIC_COUNT; dot && each < PC_STATISTICS_END; each++)
        if (strcmp(dot + 1, pc_statistic_name(each)) == 0)
            return (size_t)(dot - name);
    return strlen(name);
}

/* A spec that an -e has given a filter means the same here. */
static int add_event(struct search *search, const char *spec, struct pcollect_error *error)
{
    const char *event = pc_arena_printf(&search->arena, "event %s", spec);
    if (!event)
        return pc_no_memory(error);
    const char *filter = pcollect_config_get(search->config, event, "filter");
    const char *functions = pcollect_config_get(search->config, event, "functions");
    return filter || functions ? pcollect_config_add_events(search->config, PC_TRIGGER_GROUP, spec,
                                                            filter, functions, error)
                               : pcollect_config_set(search->config, "group " PC_TRIGGER_GROUP,
                                                     "events", spec, FLAG, error);
}

static int add_name(void *context, enum pc_name_use use, const char *name,
                    struct pc_expression *meaning, struct pcollect_error *error)
{
    struct search *search = context;
    char *spec = pc_arena_strndup(&search->arena, name, spec_length(name));
    if (!spec || pc_expression_of_operand(&search->arena, 0, 1, meaning) < 0)
        return pc_no_memory(error);
    if (use != PC_NAME_PLAIN || pc_map_get_text(&search->added, spec))
        return 1;
    if (pc_map_put_text(&search->added, spec, spec) < 0)
        return pc_no_memory(error);
    int result = add_event(search, spec, error);
    return result < 0 ? result : 1;
}

int pc_add_trigger_events(struct pcollect_config *config, const char *trigger,
                          struct pcollect_error *error)
{
    struct search search = {.config = config};
    struct pc_vocabulary any_name = {.look_up = add_name, .context = &search};
    struct pc_expression unused;
    int result = pc_expression_compile(&search.arena, trigger, &any_name, &unused, error);
    if (result == 0 && !search.added.count)
        result = pc_fail(error, -EINVAL, "it uses no event, so it can never change");
    pc_map_free(&search.added);
    pc_arena_free(&search.arena);
    return result < 0 ? pc_fail_at(error, result, FLAG ": bad trigger '%.200s'", trigger) : 0;
}
