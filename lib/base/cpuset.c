#include "lib/base/cpuset.h"

#include "lib/base/vector.h"

#include <errno.h>
#include <stdlib.h>

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\n");
}

static int take_cpu(const char **cursor)
{
    char *end;
    if (**cursor < '0' || **cursor > '9')
        return -EINVAL;
    unsigned long cpu = strtoul(*cursor, &end, 10);
    *cursor = skip_blanks(end);
    return cpu < PC_MAX_CPUS ? (int)cpu : -ERANGE;
}

int pc_cpuset_parse(struct pc_cpuset *set, const char *list)
{
    memset(set, 0, sizeof(*set));
    for (list = skip_blanks(list); *list;) {
        int first = take_cpu(&list), last = first;
        if (first >= 0 && *list == '-') {
            list = skip_blanks(list + 1);
            last = take_cpu(&list);
        }
        if (last < 0)
            return last;
        if (last < first)
            return -EINVAL;
        for (int cpu = first; cpu <= last; cpu++)
            pc_cpuset_add(set, cpu);
        if (*list == ',')
            list = skip_blanks(list + 1);
    }
    return 0;
}

void pc_cpuset_format(const struct pc_cpuset *set, struct pc_buffer *text)
{
    const char *separator = "";
    for (int first = pc_cpuset_next(set, -1), last; first >= 0; first = pc_cpuset_next(set, last)) {
        for (last = first; pc_cpuset_has(set, last + 1);)
            last++;
        pc_buffer_printf(text, "%s%d", separator, first);
        if (last > first)
            pc_buffer_printf(text, "-%d", last);
        separator = ",";
    }
}

int pc_cpuset_next(const struct pc_cpuset *set, int after)
{
    for (int cpu = after + 1; cpu < PC_MAX_CPUS; cpu = (cpu | 63) + 1) {
        uint64_t rest = set->words[cpu / 64] >> (cpu % 64);
        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}

size_t pc_cpuset_count(const struct pc_cpuset *set)
{
    size_t count = 0;
    for (size_t i = 0; i < PC_COUNT(set->words); i++)
        if (set->words[i])
            count += (size_t)__builtin_popcountll(set->words[i]);
    return count;
}

void pc_cpuset_intersect(struct pc_cpuset *set, const struct pc_cpuset *other)
{
    for (size_t i = 0; i < PC_COUNT(set->words); i++)
        set->words[i] &= other->words[i];
}

void pc_cpuset_unite(struct pc_cpuset *set, const struct pc_cpuset *other)
{
    for (size_t i = 0; i < PC_COUNT(set->words); i++)
        set->words[i] |= other->words[i];
}

void pc_cpuset_subtract(struct pc_cpuset *set, const struct pc_cpuset *other)
{
    for (size_t i = 0; i < PC_COUNT(set->words); i++)
        set->words[i] &= ~other->words[i];
}
