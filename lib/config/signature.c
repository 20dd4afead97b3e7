/* Signatures tell a reload what has changed. They are 64-bit hashes of the typed settings, so
 * neither the place of a key nor the spelling of a value counts. */
#include "lib/config/compiler.h"

#include <inttypes.h>

static void add_number(uint64_t *hash, uint64_t number)
{
    uint64_t pair[] = {*hash, number};
    *hash = pc_hash(pair, sizeof(pair));
}

static void add_bytes(uint64_t *hash, const void *bytes, size_t length)
{
    add_number(hash, bytes ? pc_hash(bytes, length) + 1 : 0);
}

static void add_text(uint64_t *hash, const char *text)
{
    add_bytes(hash, text, text ? strlen(text) : 0);
}

/* A sum, so that the order of the keys does not count. */
static uint64_t hash_options(const char *name, const struct pc_options *options)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < options->count; i++) {
        uint64_t hash = 1;
        add_text(&hash, name);
        add_text(&hash, options->entries[i].key);
        add_text(&hash, options->entries[i].value);
        sum += hash;
    }
    return sum;
}

static uint64_t hash_plugins(const struct pc_settings *settings)
{
    uint64_t hash = 1;
    for (size_t i = 0; i < settings->plugin_count; i++)
        hash += hash_options(settings->plugins[i].name, &settings->plugins[i].options);
    for (size_t i = 0; i < settings->plugin_path_count; i++)
        add_text(&hash, settings->plugin_paths[i].value);
    return hash;
}

static void add_fields(uint64_t *hash, const struct pc_fields *fields)
{
    add_number(hash, fields->count);
    for (size_t i = 0; i < fields->count; i++)
        add_text(hash, fields->names[i]);
}

static uint64_t hash_spec(const struct pc_item *item)
{
    uint64_t hash = 1;
    for (size_t i = 0; i < item->alternative_count; i++)
        add_text(&hash, item->alternatives[i].text);
    add_text(&hash, item->filter);
    add_text(&hash, item->functions);
    add_text(&hash, item->unit);
    add_bytes(&hash, &item->scale, sizeof(item->scale));
    return hash;
}

static uint64_t hash_event(const struct pc_item *item)
{
    const struct pc_breakdown_settings *breakdown = item->breakdown;
    uint64_t hash = hash_spec(item);
    if (!breakdown)
        return hash;
    const struct pc_fields *lists[] = {&breakdown->by, &breakdown->sum, &breakdown->histogram,
                                       &breakdown->match_from, &breakdown->match_to};
    const struct pc_item *ends[] = {breakdown->from, breakdown->to};
    for (size_t i = 0; i < PC_COUNT(lists); i++)
        add_fields(&hash, lists[i]);
    for (size_t i = 0; i < PC_COUNT(ends) && ends[i]; i++) {
        add_number(&hash, hash_spec(ends[i]));
        add_bytes(&hash, &ends[i]->modifiers, sizeof(ends[i]->modifiers));
    }
    return hash;
}

/* `declared` has the hash of each [event] and [span], which any number of items may share. */
static void add_items(uint64_t *hash, const struct pcollect_config *config,
                      const struct pc_group_settings *group, const uint64_t *declared)
{
    for (size_t i = 0; i < group->item_count; i++) {
        const struct pc_item *item = &group->items[i];
        struct pc_modifiers own;
        const struct pc_section *event =
            item->name ? pc_config_find_event(config, item->name, strlen(item->name), &own) : NULL;
        add_text(hash, item->name);
        add_number(hash, event ? declared[pc_declared_index(config, event)] : hash_event(item));
        add_number(hash, (uint64_t)item->brace);
        add_bytes(hash, &item->modifiers, sizeof(item->modifiers));
    }
}

static void add_group(uint64_t *hash, const struct pc_group_settings *group)
{
    const uint64_t numbers[] = {group->per,       group->interval_ns, group->optional,
                                group->sampling,  group->frequency,   group->period,
                                group->stack,     group->stack_size,  group->ring_size,
                                group->needs_one, group->max_series,  group->aggregate,
                                group->off_cpu,   group->addresses};
    add_text(hash, group->name);
    add_text(hash, group->target_text);
    add_text(hash, group->cgroup_root ? group->cgroup_root->value : "");
    add_bytes(hash, group->cpus, sizeof(*group->cpus));
    add_bytes(hash, group->packages, sizeof(*group->packages));
    add_bytes(hash, numbers, sizeof(numbers));
    for (size_t i = 0; i < group->named_metric_count; i++)
        add_text(hash, group->named_metrics[i].value);
    for (size_t i = 0; i < group->metric_count; i++) {
        add_text(hash, group->metrics[i].name);
        add_text(hash, group->metrics[i].unit);
        add_text(hash, group->metrics[i].expression);
    }
}

static void add_output(uint64_t *hash, const struct pc_output_settings *output)
{
    add_text(hash, output->name);
    add_text(hash, output->format);
    add_number(hash, hash_options("", &output->options));
    for (size_t i = 0; i < output->group_count; i++)
        add_text(hash, output->groups[i]);
}

static const char *spell(struct pc_compiler *compiler, uint64_t hash)
{
    const char *text = pc_arena_printf(compiler->arena, "%016" PRIx64, hash);
    compiler->out_of_memory |= !text;
    return text;
}

int pc_sign_settings(struct pc_compiler *compiler, struct pc_group_settings *groups,
                     struct pc_output_settings *outputs)
{
    size_t event_count = compiler->declared_count;
    uint64_t *declared = PC_NEW(&compiler->scratch, uint64_t, event_count);
    uint64_t plugins = hash_plugins(compiler->settings);
    if (!declared)
        return pc_no_memory(compiler->error);
    for (size_t i = 0; i < event_count; i++)
        declared[i] = hash_event(&compiler->declared[i]);
    for (size_t i = 0; i < compiler->settings->group_count; i++) {
        uint64_t hash = plugins;
        add_group(&hash, &groups[i]);
        add_items(&hash, compiler->config, &groups[i], declared);
        groups[i].signature = spell(compiler, hash);
    }
    for (size_t i = 0; i < compiler->settings->output_count; i++) {
        uint64_t hash = 1;
        add_output(&hash, &outputs[i]);
        outputs[i].signature = spell(compiler, hash);
    }
    return 0;
}
