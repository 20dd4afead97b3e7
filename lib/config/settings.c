#include "lib/base/ascii.h"
#include "lib/config/compiler.h"

#include <stdlib.h>

static const struct pc_sections *sections_of(const struct pc_compiler *compiler,
                                             enum pc_section_kind kind)
{
    return &compiler->config->sections[kind];
}

/* The items of all the values of a key that repeats, each with its origin. */
static int compile_entries(struct pc_compiler *compiler, const struct pc_value *value,
                           const struct pc_entry **kept, size_t *count)
{
    PC_VECTOR(struct pc_entry) entries = {0};
    int result = 0;
    for (; value && result == 0; value = value->more) {
        struct pc_entry entry = {pc_keep(compiler, value->key), NULL,
                                 pc_keep(compiler, value->origin)};
        struct pc_words words;
        result = pc_split_words(compiler->arena, value->text, &words, compiler->error);
        if (result == 0 && entries.count + words.count > PC_MAX_WORDS)
            result =
                pc_fail(compiler->error, -EINVAL, "more than the limit of %d items", PC_MAX_WORDS);
        for (size_t i = 0; result == 0 && i < words.count; i++) {
            entry.value = pc_path_from(compiler->arena, value->base, words.items[i]);
            if (!entry.value || PC_PUSH(&entries, entry) < 0)
                result = pc_no_memory(compiler->error);
        }
        pc_blame(compiler->error, result, value->origin);
    }
    *kept = PC_KEEP(compiler->arena, &entries);
    *count = *kept ? entries.count : 0;
    free(entries.items);
    return result ?: *kept ? 0 : pc_no_memory(compiler->error);
}

static int compile_cgroup_root(struct pc_compiler *compiler, const struct pc_value *value)
{
    if (!value)
        return 0;
    size_t length = strlen(value->text);
    while (length && value->text[length - 1] == '/')
        length--;
    if (value->text[0] != '/' || !length)
        return pc_fail(compiler->error, -EINVAL,
                       "%s: bad cgroup_root '%.200s': it must be the whole path of a cgroup "
                       "mount, such as /host/sys/fs/cgroup",
                       value->origin, value->text);
    struct pc_entry root = {"cgroup_root", pc_arena_strndup(compiler->arena, value->text, length),
                            pc_keep(compiler, value->origin)};
    compiler->cgroup_root = pc_arena_copy(compiler->arena, &root, sizeof(root));
    return root.value && compiler->cgroup_root ? 0 : pc_no_memory(compiler->error);
}

static int compile_collect(struct pc_compiler *compiler)
{
    const struct pc_section *section = pc_config_find(compiler->config, PC_SECTION_COLLECT, "");
    struct pc_settings *settings = compiler->settings;
    if (pc_compile_interval(compiler, pc_section_value(section, "interval"),
                            &compiler->interval_ns) < 0 ||
        pc_compile_positive(compiler, pc_section_value(section, "duration"),
                            PCOLLECT_OPTION_DURATION, &settings->duration_ns) < 0)
        return -EINVAL;
    return pc_compile_pauses(compiler, section) ?: compile_cgroup_root(compiler, pc_section_value(section, "cgroup_root"))
               ?: compile_entries(compiler, pc_section_value(section, "plugins"),
                                  &settings->plugin_paths, &settings->plugin_path_count);
}

static int compile_labels(struct pc_compiler *compiler)
{
    const struct pc_section *section = pc_config_find(compiler->config, PC_SECTION_LABELS, "");
    if (!section)
        return 0;
    struct pcollect_label *labels =
        PC_NEW(compiler->arena, struct pcollect_label, section->key_count);
    if (!labels)
        return pc_no_memory(compiler->error);
    compiler->settings->labels = labels;
    for (const struct pc_value *value = section->values; value; value = value->next_key) {
        struct pcollect_label *label = &labels[compiler->settings->label_count++];
        label->name = pc_keep(compiler, value->key);
        if (pc_compile_shown(compiler, value, &label->value) < 0)
            return -EINVAL;
    }
    return 0;
}

static int find_group(struct pc_compiler *compiler, const char *name, const char *origin,
                      size_t *index)
{
    const struct pc_section *group = pc_config_find(compiler->config, PC_SECTION_GROUP, name);
    const struct pc_sections *groups = sections_of(compiler, PC_SECTION_GROUP);
    struct pc_suggestion suggestion = {.typed = name};
    if (group) {
        *index = group->index;
        return 0;
    }
    for (size_t i = 0; i < groups->all.count; i++)
        pc_suggest(&suggestion, groups->all.items[i]->name);
    pc_fail(compiler->error, -EINVAL, "%s: there is no [group %.200s]%s", origin, name,
            pc_suggestion_hint(&suggestion));
    return -EINVAL;
}

/* The index of the only counting group, or SIZE_MAX. */
static size_t only_counting_group(const struct pc_settings *settings)
{
    size_t only = SIZE_MAX, count = 0;
    for (size_t i = 0; i < settings->group_count; i++)
        if (!settings->groups[i].sampling && count++ == 0)
            only = i;
    return count == 1 ? only : SIZE_MAX;
}

/* `*index` starts as the default. */
static int find_metric_group(struct pc_compiler *compiler, const struct pc_section *section,
                             size_t *index)
{
    const struct pc_value *name = pc_section_value(section, "group");
    if (!name && *index == SIZE_MAX) {
        pc_fail(compiler->error, -EINVAL,
                "%s: [metric %.200s] needs 'group = NAME', unless exactly one group counts",
                section->origin, section->name);
        return -EINVAL;
    }
    if (name && find_group(compiler, name->text, name->origin, index) < 0)
        return -EINVAL;
    if (name && compiler->settings->groups[*index].sampling)
        return pc_fail(compiler->error, -EINVAL,
                       "%s: [group %.200s] samples, and a metric needs a group that counts",
                       name->origin, name->text);
    return 0;
}

static int compile_metric(struct pc_compiler *compiler, const struct pc_section *section,
                          struct pc_metric_settings *metric)
{
    const struct pc_value *expression = pc_section_value(section, "expr");
    const struct pc_value *unit = pc_section_value(section, "unit");
    if (!expression)
        return pc_fail(compiler->error, -EINVAL, "%s: [metric %.200s] has no expr", section->origin,
                       section->name);
    metric->name = pc_keep(compiler, section->name);
    metric->origin = pc_keep(compiler, expression->origin);
    metric->unit = "";
    return pc_compile_shown(compiler, unit, &metric->unit)
               ?: pc_compile_text(compiler, expression, &metric->expression);
}

static int compile_named_metrics(struct pc_compiler *compiler, const struct pc_section *section,
                                 struct pc_group_settings *group)
{
    const struct pc_value *value = pc_section_value(section, "metrics");
    if (!value)
        return 0;
    if (group->sampling)
        return pc_fail(compiler->error, -EINVAL,
                       "%s: [group %.200s] samples, and a metric needs a group that counts",
                       value->origin, section->name);
    int result =
        compile_entries(compiler, value, &group->named_metrics, &group->named_metric_count);
    if (result == 0 && !group->named_metric_count)
        return pc_fail(compiler->error, -EINVAL, "%s: 'metrics' has no value", value->origin);
    return result;
}

static int compile_metrics(struct pc_compiler *compiler, struct pc_group_settings *groups)
{
    const struct pc_sections *sections = sections_of(compiler, PC_SECTION_METRIC);
    size_t count = sections->all.count, only = only_counting_group(compiler->settings);
    struct pc_metric_settings *metrics = PC_NEW(compiler->arena, struct pc_metric_settings, count);
    size_t *owners = PC_NEW(&compiler->scratch, size_t, count);
    size_t *places = PC_NEW(&compiler->scratch, size_t, compiler->settings->group_count);
    if (!metrics || !owners || !places)
        return pc_no_memory(compiler->error);
    for (size_t i = 0; i < count; i++) {
        owners[i] = only;
        if (find_metric_group(compiler, sections->all.items[i], &owners[i]) < 0)
            return -EINVAL;
        groups[owners[i]].metric_count++;
    }
    /* Each group gets a run of the one array. */
    for (size_t i = 0, start = 0; i < compiler->settings->group_count; i++) {
        places[i] = start;
        groups[i].metrics = metrics + start;
        start += groups[i].metric_count;
    }
    for (size_t i = 0; i < count; i++)
        if (compile_metric(compiler, sections->all.items[i], &metrics[places[owners[i]]++]) < 0)
            return -EINVAL;
    int result = 0;
    for (size_t i = 0; result == 0 && i < compiler->settings->group_count; i++)
        result = compile_named_metrics(
            compiler, sections_of(compiler, PC_SECTION_GROUP)->all.items[i], &groups[i]);
    return result;
}

static int compile_options(struct pc_compiler *compiler, const struct pc_section *section,
                           struct pc_options *options)
{
    struct pc_entry *entries = PC_NEW(compiler->arena, struct pc_entry, section->key_count);
    if (!entries)
        return pc_no_memory(compiler->error);
    options->entries = entries;
    for (const struct pc_value *value = section->values; value; value = value->next_key)
        if (section->kind != PC_SECTION_OUTPUT || pc_find_word("format groups", value->key) < 0)
            entries[options->count++] =
                (struct pc_entry){pc_keep(compiler, value->key), pc_keep(compiler, value->text),
                                  pc_keep(compiler, value->origin)};
    return 0;
}

static const char *guess_format(const struct pc_section *section, const char *path)
{
    static const char formats[][12] = {"csv", "jsonl", "jsonl", "perf", "prometheus"};
    const char *extension = strrchr(path, '.');
    int index = extension ? pc_find_word(".csv .jsonl .json .data .prom", extension) : -1;
    if (pc_section_value(section, "listen"))
        return "prometheus";
    if (pc_section_value(section, "url"))
        return "remote_write";
    return index < 0 ? "table" : formats[index];
}

static int compile_routes(struct pc_compiler *compiler, const struct pc_value *value,
                          struct pc_output_settings *output)
{
    const struct pc_entry *entries;
    size_t count, index;
    if (!value)
        return 0;
    int result = compile_entries(compiler, value, &entries, &count);
    if (result < 0)
        return result;
    if (!count)
        return pc_fail(compiler->error, -EINVAL, "%s: 'groups' has no value", value->origin);
    const char **names = PC_NEW(compiler->arena, const char *, count);
    if (!names)
        return pc_no_memory(compiler->error);
    for (size_t i = 0; i < count; i++) {
        if (find_group(compiler, entries[i].value, entries[i].origin, &index) < 0)
            return -EINVAL;
        names[i] = entries[i].value;
    }
    output->groups = names;
    output->group_count = count;
    return 0;
}

static int compile_output(struct pc_compiler *compiler, const struct pc_section *section,
                          struct pc_output_settings *output)
{
    const struct pc_value *named = pc_section_value(section, "format");
    const char *path = "", *format = NULL;
    if (pc_compile_text(compiler, pc_section_value(section, "path"), &path) < 0 ||
        pc_compile_text(compiler, named, &format) < 0)
        return -EINVAL;
    output->name = pc_keep(compiler, section->name);
    output->origin = pc_keep(compiler, section->origin);
    output->format = format ? pc_lower_copy(compiler->arena, format) : guess_format(section, path);
    output->format_origin = named ? pc_keep(compiler, named->origin) : NULL;
    if (!output->format)
        return pc_no_memory(compiler->error);
    return compile_routes(compiler, pc_section_value(section, "groups"), output)
               ?: compile_options(compiler, section, &output->options);
}

static int compile_plugins(struct pc_compiler *compiler)
{
    const struct pc_sections *sections = sections_of(compiler, PC_SECTION_PLUGIN);
    struct pc_plugin_settings *plugins =
        PC_NEW(compiler->arena, struct pc_plugin_settings, sections->all.count);
    if (!plugins)
        return pc_no_memory(compiler->error);
    compiler->settings->plugins = plugins;
    compiler->settings->plugin_count = sections->all.count;
    int result = 0;
    for (size_t i = 0; i < sections->all.count && result == 0; i++) {
        plugins[i].name = pc_keep(compiler, sections->all.items[i]->name);
        plugins[i].origin = pc_keep(compiler, sections->all.items[i]->origin);
        result = compile_options(compiler, sections->all.items[i], &plugins[i].options);
    }
    return result;
}

static int compile_groups_and_outputs(struct pc_compiler *compiler)
{
    const struct pc_sections *group_sections = sections_of(compiler, PC_SECTION_GROUP);
    const struct pc_sections *output_sections = sections_of(compiler, PC_SECTION_OUTPUT);
    struct pc_settings *settings = compiler->settings;
    struct pc_group_settings *groups =
        PC_NEW(compiler->arena, struct pc_group_settings, group_sections->all.count);
    struct pc_output_settings *outputs =
        PC_NEW(compiler->arena, struct pc_output_settings, output_sections->all.count);
    if (!groups || !outputs)
        return pc_no_memory(compiler->error);
    settings->groups = groups;
    settings->group_count = group_sections->all.count;
    settings->outputs = outputs;
    settings->output_count = output_sections->all.count;
    int result = 0;
    for (size_t i = 0; i < settings->group_count && result == 0; i++)
        result = pc_compile_group(compiler, group_sections->all.items[i], &groups[i]);
    result = result ?: pc_check_events_used(compiler) ?: compile_metrics(compiler, groups);
    for (size_t i = 0; i < settings->output_count && result == 0; i++)
        result = compile_output(compiler, output_sections->all.items[i], &outputs[i]);
    return result ?: pc_sign_settings(compiler, groups, outputs);
}

int pc_settings_compile(struct pc_settings *settings, const struct pcollect_config *config,
                        bool has_command, struct pcollect_error *error)
{
    struct pc_compiler compiler = {.config = config,
                                   .settings = settings,
                                   .arena = &settings->arena,
                                   .has_command = has_command,
                                   .error = error};
    *settings = (struct pc_settings){0};
    if (!config)
        return 0;
    int result = compile_collect(&compiler)
                     ?: compile_labels(&compiler)
                     ?: compile_plugins(&compiler)
                     ?: pc_compile_declared_events(&compiler)
                     ?: compile_groups_and_outputs(&compiler) ?: pc_compile_repeats(&compiler);
    pc_arena_free(&compiler.scratch);
    return compiler.out_of_memory ? pc_no_memory(error) : result;
}

void pc_settings_free(struct pc_settings *settings)
{
    pc_arena_free(&settings->arena);
    *settings = (struct pc_settings){0};
}
