/* The keys of a [group], other than its events. */
#include "lib/base/ascii.h"
#include "lib/base/number.h"
#include "lib/config/compiler.h"

#include <limits.h>

enum { LARGEST_RING = 1 << 30 };

static int bad_value(struct pc_compiler *compiler, const struct pc_value *value, const char *text,
                     const char *cause)
{
    return pc_fail(compiler->error, -EINVAL, "%s: bad %s '%.200s': %s", value->origin, value->key,
                   text, cause);
}

/* An item may repeat the "pid:" or "cgroup:" that the list starts with. */
static const char *without_prefix(const char *item, const char *kind)
{
    size_t length = strcspn(item, ":");
    return item[length] && pc_spells(item, length, kind) ? pc_skip_space(item + length + 1) : item;
}

static int compile_ids(struct pc_compiler *compiler, const struct pc_value *value,
                       struct pc_words words, struct pc_group_settings *group)
{
    int *ids = PC_NEW(compiler->arena, int, words.count), result = 0;
    struct pc_map seen = {0};
    if (!ids)
        return pc_no_memory(compiler->error);
    for (size_t i = 0; i < words.count && result == 0; i++) {
        uint64_t number;
        int *id = &ids[group->id_count];
        if (pc_parse_u64(words.items[i], &number) < 0 || number == 0 || number > INT_MAX) {
            result = bad_value(compiler, value, value->text, "an id is a number from 1 up");
            break;
        }
        *id = (int)number;
        if (pc_map_get(&seen, id, sizeof(*id)))
            continue;
        group->id_count++;
        if (pc_map_put(&seen, id, sizeof(*id), id) < 0)
            result = pc_no_memory(compiler->error);
    }
    group->ids = ids;
    pc_map_free(&seen);
    return result;
}

static int compile_cgroups(struct pc_compiler *compiler, const struct pc_value *value,
                           struct pc_words words, struct pc_group_settings *group)
{
    for (size_t i = 0; i < words.count; i++) {
        const char *glob = words.items[i] + strspn(words.items[i], "/");
        size_t length = strlen(glob);
        if (!words.items[i][0])
            return bad_value(compiler, value, value->text, "the root cgroup is written cgroup:/");
        while (length && glob[length - 1] == '/')
            length--;
        words.items[i] = pc_arena_strndup(compiler->arena, glob, length);
        if (!words.items[i])
            return pc_no_memory(compiler->error);
    }
    group->cgroups = words.items;
    group->cgroup_count = words.count;
    return 0;
}

static int compile_target_list(struct pc_compiler *compiler, const struct pc_value *value,
                               const char *kind, const char *list, struct pc_group_settings *group)
{
    struct pc_words words;
    struct pc_buffer text = {0};
    if (!*pc_skip_space(list))
        return bad_value(compiler, value, value->text, "write pid:N, tid:N or cgroup:GLOB");
    int result = pc_compile_words(compiler, value, list, &words);
    if (result < 0)
        return result;
    pc_buffer_text(&text, kind);
    for (size_t i = 0; i < words.count; i++) {
        words.items[i] = without_prefix(words.items[i], kind);
        pc_buffer_printf(&text, "%c%s", i ? ',' : ':', words.items[i]);
    }
    compiler->out_of_memory |= !pc_buffer_string(&text);
    group->target_text = text.failed ? "" : pc_keep(compiler, text.data);
    pc_buffer_free(&text);
    return group->target == PC_TARGET_CGROUPS ? compile_cgroups(compiler, value, words, group)
                                              : compile_ids(compiler, value, words, group);
}

static int compile_containers(struct pc_compiler *compiler, const struct pc_value *value,
                              const char *rest, struct pc_group_settings *group)
{
    static const char *const anywhere[] = {"**"};
    if (*rest && strcmp(rest, ",") != 0)
        return bad_value(compiler, value, value->text, "only pid, tid and cgroup take a list");
    group->target = PC_TARGET_CGROUPS;
    group->target_text = "containers";
    group->cgroups = anywhere;
    group->cgroup_count = 1;
    group->only_containers = true;
    return 0;
}

static int compile_target(struct pc_compiler *compiler, const struct pc_value *value,
                          struct pc_group_settings *group)
{
    static const char kinds[][8] = {"command", "system", "pid", "tid", "cgroup"};
    group->target = compiler->has_command ? PC_TARGET_COMMAND : PC_TARGET_SYSTEM;
    group->target_text = kinds[group->target];
    group->target_origin = value ? pc_keep(compiler, value->origin) : group->origin;
    if (!value)
        return 0;
    struct pc_value keyword = *value;
    size_t length = strcspn(value->text, ":,");
    uint64_t index;
    keyword.text =
        pc_arena_strndup(&compiler->scratch, value->text, pc_trimmed_length(value->text, length));
    if (!keyword.text)
        return pc_no_memory(compiler->error);
    if (pc_compile_number(compiler, &keyword, PCOLLECT_OPTION_CHOICE,
                          "command system pid tid cgroup containers", &index) < 0)
        return -EINVAL;
    const char *rest = value->text + length;
    if (index > PC_TARGET_CGROUPS)
        return compile_containers(compiler, value, rest, group);
    group->target = (enum pc_target)index;
    group->target_text = kinds[index];
    if (group->target >= PC_TARGET_PROCESSES)
        return compile_target_list(compiler, value, kinds[index], *rest == ':' ? rest + 1 : "",
                                   group);
    if (*rest && strcmp(rest, ",") != 0)
        return bad_value(compiler, value, value->text, "only pid, tid and cgroup take a list");
    if (group->target == PC_TARGET_COMMAND && !compiler->has_command)
        return pc_fail(compiler->error, -EINVAL,
                       "%s: target = command, but no command is given; put one after --",
                       value->origin);
    return 0;
}

static int compile_set(struct pc_compiler *compiler, const struct pc_value *value,
                       const struct pc_cpuset **kept)
{
    struct pc_words ranges;
    if (!value)
        return 0;
    struct pc_cpuset *set = PC_NEW(compiler->arena, struct pc_cpuset, 1), range;
    if (!set)
        return pc_no_memory(compiler->error);
    *kept = set;
    int result = pc_compile_words(compiler, value, value->text, &ranges);
    for (size_t i = 0; result == 0 && i < ranges.count; i++) {
        result = pc_cpuset_parse(&range, ranges.items[i]);
        if (result < 0)
            return bad_value(compiler, value, ranges.items[i],
                             result == -ERANGE ? "the highest number that Linux allows is 8191"
                                               : "it must be a list such as 0-3,8");
        pc_cpuset_unite(set, &range);
    }
    return result;
}

static int compile_per(struct pc_compiler *compiler, const struct pc_value *value,
                       struct pc_group_settings *group)
{
    /* In the order of enum pcollect_per, then the other word for package. */
    static const char keys[] = "cpu core die package node pmu thread cgroup process comm socket";
    struct pc_words words;
    if (!value)
        return 0;
    int result = pc_compile_words(compiler, value, value->text, &words);
    for (size_t i = 0; result == 0 && i < words.count; i++) {
        struct pc_value word = *value;
        uint64_t index = 0;
        word.text = words.items[i];
        result = pc_compile_number(compiler, &word, PCOLLECT_OPTION_CHOICE, keys, &index);
        group->per |= 1u << index > PCOLLECT_PER_COMM ? PCOLLECT_PER_PACKAGE : 1u << index;
    }
    return result;
}

static int compile_rate(struct pc_compiler *compiler, const struct pc_section *section,
                        struct pc_group_settings *group)
{
    const struct pc_value *frequency = pc_section_value(section, "frequency");
    const struct pc_value *period = pc_section_value(section, "period");
    const struct pc_value *sample = pc_section_value(section, "sample");
    const struct pc_value *rate = period ? period : frequency;
    uint64_t sampling = rate || group->off_cpu;
    if (pc_compile_positive(compiler, frequency, PCOLLECT_OPTION_INTEGER, &group->frequency) < 0 ||
        pc_compile_positive(compiler, period, PCOLLECT_OPTION_INTEGER, &group->period) < 0 ||
        pc_compile_number(compiler, sample, PCOLLECT_OPTION_BOOL, NULL, &sampling) < 0)
        return -EINVAL;
    if (frequency && period)
        return pc_fail(compiler->error, -EINVAL,
                       "%s: give a period or a frequency, not both; the frequency is from %s",
                       period->origin, frequency->origin);
    if (rate && sample && !sampling)
        return pc_fail(compiler->error, -EINVAL, "%s: sample = no, but %s gives a %s",
                       sample->origin, rate->origin, rate->key);
    const struct pc_value *interval = pc_section_value(section, "interval");
    if (sampling && interval)
        return pc_fail(compiler->error, -EINVAL,
                       "%s: 'interval' is for a group that counts; frequency or period says how "
                       "often to sample",
                       interval->origin);
    const struct pc_value *per = pc_section_value(section, "per");
    if (sampling && per)
        return pc_fail(compiler->error, -EINVAL,
                       "%s: 'per' is for a group that counts; each sample has its CPU and thread, "
                       "by which 'report --sort' splits them",
                       per->origin);
    /* Otherwise a reload that changes the interval in [collect] would restart the sampling. */
    if (sampling)
        group->interval_ns = 0;
    group->sampling = sampling;
    return 0;
}

static bool counts_through_rings(const struct pc_group_settings *group)
{
    return group->has_breakdowns || group->cgroup_count ||
           (group->per &
            (PCOLLECT_PER_THREAD | PCOLLECT_PER_PROCESS | PCOLLECT_PER_COMM | PCOLLECT_PER_CGROUP));
}

static int compile_samples(struct pc_compiler *compiler, const struct pc_section *section,
                           struct pc_group_settings *group)
{
    const struct pc_value *stack = pc_section_value(section, "stack");
    const struct pc_value *stack_size = pc_section_value(section, "stack_size");
    const struct pc_value *ring_size = pc_section_value(section, "ring_size");
    const struct pc_value *addresses = pc_section_value(section, "addresses");
    uint64_t method = group->off_cpu ? PC_STACK_FP : PC_STACK_NONE;
    if (pc_compile_number(compiler, stack, PCOLLECT_OPTION_CHOICE, "none fp dwarf", &method) < 0 ||
        pc_compile_positive(compiler, stack_size, PCOLLECT_OPTION_SIZE, &group->stack_size) < 0 ||
        pc_compile_positive(compiler, ring_size, PCOLLECT_OPTION_SIZE, &group->ring_size) < 0)
        return -EINVAL;
    group->stack = (enum pc_stack_method)method;
    const struct pc_value *for_sampling = group->off_cpu     ? pc_section_value(section, "off_cpu")
                                          : group->addresses ? addresses
                                          : method != PC_STACK_NONE     ? stack
                                          : counts_through_rings(group) ? NULL
                                                                        : ring_size;
    if (for_sampling && !group->sampling)
        return pc_fail(
            compiler->error, -EINVAL,
            "%s: '%s' is for a group that samples; add frequency, period or sample = yes",
            for_sampling->origin, for_sampling->key);
    if (stack_size && method != PC_STACK_DWARF)
        return pc_fail(compiler->error, -EINVAL, "%s: 'stack_size' needs stack = dwarf",
                       stack_size->origin);
    if (stack_size && group->stack_size > PC_LARGEST_STACK)
        return bad_value(compiler, stack_size, stack_size->text,
                         "the kernel copies at most 65528 bytes");
    if (ring_size && group->ring_size > LARGEST_RING)
        return bad_value(compiler, ring_size, ring_size->text, "the limit is 1G");
    return 0;
}

static int compile_switch(struct pc_compiler *compiler, const struct pc_section *section,
                          const char *key, bool *on)
{
    uint64_t number = false;
    int result = pc_compile_number(compiler, pc_section_value(section, key), PCOLLECT_OPTION_BOOL,
                                   NULL, &number);
    *on = number;
    return result;
}

int pc_compile_group(struct pc_compiler *compiler, const struct pc_section *section,
                     struct pc_group_settings *group)
{
    const struct pc_value *interval = pc_section_value(section, "interval");
    const struct pc_value *optional = pc_section_value(section, "optional");
    uint64_t is_optional = group->needs_one = optional && pc_same_word(optional->text, "some");
    group->name = pc_keep(compiler, section->name);
    group->origin = pc_keep(compiler, section->origin);
    group->interval_ns = compiler->interval_ns;
    group->cgroup_root = compiler->cgroup_root;
    int result =
        compile_switch(compiler, section, "off_cpu", &group->off_cpu) ?: compile_switch(compiler, section, "addresses", &group->addresses) ?: pc_compile_items(compiler, section, group)
            ?: compile_target(compiler, pc_section_value(section, "target"), group)
            ?: compile_set(compiler, pc_section_value(section, "cpus"), &group->cpus)
            ?: compile_set(compiler, pc_section_value(section, "packages"), &group->packages)
            ?: compile_per(compiler, pc_section_value(section, "per"), group)
            ?: pc_compile_interval(compiler, interval, &group->interval_ns)
            ?: pc_compile_number(compiler, is_optional ? NULL : optional, PCOLLECT_OPTION_BOOL, NULL, &is_optional)
            ?: compile_rate(compiler, section, group)
            ?: pc_compile_group_breakdowns(compiler, section, group)
            ?: compile_samples(compiler, section, group);
    group->optional = is_optional;
    /* Only in a series of its own can a pause container be left out once it is known for one. */
    if (group->only_containers && !group->sampling)
        group->per |= PCOLLECT_PER_CGROUP;
    return result;
}
