#include "core/routes/recorder_settings.h"

#include "lib/base/ascii.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/config/values.h"

#include <limits.h>
#include <unistd.h>

#define DEFAULT_SIZE (UINT64_C(256) << 20)
#define LEAST_SIZE (UINT64_C(1) << 20)
#define SHORTEST_INTERVAL (10 * PC_MILLISECOND)
enum { DEFAULT_KEEP = 20 };

#define DEPENDENT_KEYS "keep_size dump_on dump_after"

static const struct pc_entry *find_key(const struct pc_output *output, const char *keys)
{
    const struct pc_options *options = &output->host.options;
    for (size_t i = 0; i < options->count; i++)
        if (pc_find_word(keys, options->entries[i].key) >= 0)
            return &options->entries[i];
    return NULL;
}

static uint64_t number_of(const struct pc_output *output, const char *key)
{
    return output->host.table.option_number(&output->host.table, key);
}

static int check_keys(const struct pc_output *output, const struct pc_entry *keep_last,
                      struct pcollect_error *error)
{
    const struct pc_entry *key;
    if (!number_of(output, "keep_last"))
        return pc_fail(error, -EINVAL, "%s: keep_last must be more than 0", keep_last->origin);
    if (!output->path || pc_descriptor_named(output->path) >= 0)
        return pc_fail(error, -EINVAL,
                       "%s: keep_last writes each dump to a file of its own, so [%s] needs the "
                       "path of a regular file",
                       keep_last->origin, output->section);
    if ((key = find_key(output, "rotate_size rotate_age listen")))
        return pc_fail(error, -EINVAL, "%s: %s cannot be used with keep_last, which holds its data",
                       key->origin, key->key);
    if ((key = find_key(output, "keep_size")) && number_of(output, "keep_size") < LEAST_SIZE)
        return pc_fail(error, -EINVAL, "%s: keep_size must be at least 1M", key->origin);
    if ((key = find_key(output, "keep")) && !number_of(output, "keep"))
        return pc_fail(error, -EINVAL, "%s: keep = 0 would remove each dump at once", key->origin);
    if ((key = find_key(output, "dump_on")) && !key->value[0])
        return pc_fail(error, -EINVAL, "%s: 'dump_on' has no value", key->origin);
    return 0;
}

static int make_absolute(struct pc_output *output, const char **path, struct pcollect_error *error)
{
    char directory[PATH_MAX] = "";
    if (output->path[0] != '/' && !getcwd(directory, sizeof(directory)))
        return pc_fail_system(error, -errno, "cannot find the working directory");
    *path = pc_path_from(&output->arena, directory, output->path);
    return *path ? 0 : pc_no_memory(error);
}

int pc_recorder_settings_read(struct pc_output *output, struct pcollect_error *error)
{
    const struct pcollect_host *host = &output->host.table;
    const struct pc_entry *keep_last = find_key(output, "keep_last");
    const struct pc_entry *dependent = find_key(output, DEPENDENT_KEYS);
    if (!keep_last)
        return dependent ? pc_fail(error, -EINVAL,
                                   "%s: %s needs keep_last (--keep-last), to say how much to dump",
                                   dependent->origin, dependent->key)
                         : 0;
    const struct pc_entry *trigger = find_key(output, "dump_on");
    struct pc_recorder_settings settings = {
        .format = output->format,
        .origin = keep_last->origin,
        .keep_ns = number_of(output, "keep_last"),
        .after_ns = number_of(output, "dump_after"),
        .most_bytes = number_of(output, "keep_size") ?: DEFAULT_SIZE,
        .trigger = trigger ? trigger->value : NULL,
        .trigger_origin = trigger ? trigger->origin : NULL,
        .keep = number_of(output, "keep") ?: DEFAULT_KEEP,
        .keep_counts_all = find_key(output, "keep"),
        .names = (output->format.flags & PCOLLECT_OUTPUT_NAMES) &&
                 (!host->option(host, "names") || number_of(output, "names"))};
    int result =
        check_keys(output, keep_last, error) ?: make_absolute(output, &settings.path, error);
    if (result < 0)
        return result;
    output->recorder = pc_arena_copy(&output->arena, &settings, sizeof(settings));
    return output->recorder ? 0 : pc_no_memory(error);
}

uint64_t pc_recorder_default_interval(const struct pc_recorder_settings *settings)
{
    uint64_t tenth = settings->keep_ns / 10;
    return tenth > PC_SECOND ? PC_SECOND : tenth < SHORTEST_INTERVAL ? SHORTEST_INTERVAL : tenth;
}

/* Does a name start here, alone or after that group's name and a dot? */
static bool starts_name(const char *text, const char *at, const char *group)
{
    size_t length = strlen(group);
    if ((size_t)(at - text) > length && at[-1] == '.' &&
        memcmp(at - 1 - length, group, length) == 0)
        at -= length + 1;
    return at == text || !(pc_is_word(at[-1]) || at[-1] == '.' || at[-1] == ':');
}

/* A pattern stands for any name that starts as it does. */
static bool has_name(const char *text, const char *group, const char *name)
{
    size_t length = strcspn(name, "*?[");
    for (const char *at = text; *at; at++)
        if (strncmp(at, name, length) == 0 && starts_name(text, at, group) &&
            (name[length] || !pc_is_word(at[length])))
            return true;
    return false;
}

bool pc_recorder_mentions(const struct pc_recorder_settings *settings,
                          const struct pc_group_settings *group)
{
    const char *text = settings->trigger;
    bool found = false;
    if (!text || group->sampling)
        return false;
    for (size_t i = 0; i < group->item_count; i++) {
        const struct pc_item *item = &group->items[i];
        found |= item->name && has_name(text, group->name, item->name);
        for (size_t j = 0; item->naming != PC_NAMED_BY_USER && j < item->alternative_count; j++)
            found |= has_name(text, group->name, item->alternatives[j].text);
    }
    for (size_t i = 0; i < group->metric_count; i++)
        found |= has_name(text, group->name, group->metrics[i].name);
    for (size_t i = 0; i < group->named_metric_count; i++)
        found |= has_name(text, group->name, group->named_metrics[i].value);
    return found;
}

int pc_recorder_dump_options(const struct pc_output *output, const char *path,
                             struct pc_arena *arena, struct pc_options *options)
{
    const struct pc_options *own = &output->host.options;
    const char *origin = output->recorder->origin;
    struct pc_entry *entries = PC_NEW(arena, struct pc_entry, own->count + 2);
    size_t count = 0;
    if (!entries)
        return -ENOMEM;
    for (size_t i = 0; i < own->count; i++)
        if (pc_find_word("path keep keep_last names " DEPENDENT_KEYS, own->entries[i].key) < 0)
            entries[count++] = own->entries[i];
    entries[count++] = (struct pc_entry){"path", path, origin};
    /* The recorder has looked the names up already. Another format's `names` is its own affair. */
    const char *names = output->host.table.option(&output->host.table, "names");
    if (names && (output->recorder->format.flags & PCOLLECT_OUTPUT_NAMES))
        names = "no";
    if (names)
        entries[count++] = (struct pc_entry){"names", names, origin};
    *options = (struct pc_options){entries, count};
    return 0;
}
