#include "plugins/outputs/series/names.h"

#include "lib/base/ascii.h"
#include "lib/base/map.h"
#include "lib/base/vector.h"
#include "plugins/outputs/series/labels.h"

#include <errno.h>
#include <stdlib.h>

static bool is_histogram(const struct pcollect_quantity *quantity)
{
    return quantity->flags & PCOLLECT_QUANTITY_HISTOGRAM;
}

static bool is_counter(const struct pcollect_quantity *quantity)
{
    return quantity->kind == PCOLLECT_KIND_COUNTER && !is_histogram(quantity);
}

const char *pc_timeseries_name(struct pc_arena *arena, const struct pcollect_quantity *quantity)
{
    const char *suffix = is_counter(quantity) ? "_total" : "";
    char *name = pc_arena_printf(arena, "pcollect_%s%s", quantity->name, suffix), *end = name;
    if (!name)
        return NULL;
    for (const char *next = name; *next; next++) {
        if (pc_is_letter(*next) || pc_is_digit(*next))
            *end++ = pc_lower(*next);
        else if (end > name && end[-1] != '_')
            *end++ = '_';
    }
    end[end[-1] == '_' ? -1 : 0] = '\0';
    return name;
}

static struct pc_base_unit simple_base_unit(const char *unit, size_t length)
{
    static const struct {
        const char *spellings;
        struct pc_base_unit base;
    } units[] = {
        {"ns nsec nanoseconds", {1, 1e9, "seconds"}},
        {"us µs usec microseconds", {1, 1e6, "seconds"}},
        {"ms msec milliseconds", {1, 1e3, "seconds"}},
        {"s sec second seconds", {1, 1, "seconds"}},
        {"B Bytes bytes", {1, 1, "bytes"}},
        {"kB KB", {1e3, 1, "bytes"}},
        {"MB", {1e6, 1, "bytes"}},
        {"GB", {1e9, 1, "bytes"}},
        {"KiB", {0x1p10, 1, "bytes"}},
        {"MiB", {0x1p20, 1, "bytes"}},
        {"GiB", {0x1p30, 1, "bytes"}},
        {"J Joules joules", {1, 1, "joules"}},
        {"mJ mJoules", {1, 1e3, "joules"}},
        {"uJ µJ", {1, 1e6, "joules"}},
        {"W Watts watts", {1, 1, "watts"}},
        {"mW mWatts", {1, 1e3, "watts"}},
        {"Hz", {1, 1, "hertz"}},
        {"kHz", {1e3, 1, "hertz"}},
        {"MHz", {1e6, 1, "hertz"}},
        {"GHz", {1e9, 1, "hertz"}},
        {"% percent", {1, 100, "parts of 1"}},
    };
    for (size_t i = 0; i < PC_COUNT(units); i++) {
        for (const char *word = units[i].spellings; *word; word += strspn(word, " ")) {
            size_t word_length = strcspn(word, " ");
            if (word_length == length && memcmp(word, unit, length) == 0)
                return units[i].base;
            word += word_length;
        }
    }
    return (struct pc_base_unit){1, 1, NULL};
}

/* In a rate such as "MiB/s", only the part before the slash is converted. */
struct pc_base_unit pc_timeseries_base_unit(struct pc_arena *arena, const char *unit)
{
    size_t length = strcspn(unit, "/");
    struct pc_base_unit base = simple_base_unit(unit, length);
    base.name = base.name ? pc_arena_printf(arena, "%s%s", base.name, unit + length)
                          : pc_arena_strdup(arena, unit);
    return base;
}

/* ---- Collisions ---- */

struct owner {
    const struct pcollect_group *group;
    const struct pcollect_quantity *quantity;
    const char *unit; /* NULL while no group that can count it has been seen */
};

struct checker {
    const struct pcollect_host *host;
    struct pc_arena arena;
    struct pc_map owners;
    enum pc_naming_rule rule;
};

static bool is_reserved(const struct checker *checker, const char *name)
{
    static const char *const names[] = {PC_SERIES_STATUS,        PC_SERIES_COVERAGE,
                                        PC_SERIES_INCOMPLETE,    PC_SERIES_GAPS,
                                        PC_SERIES_TOTAL_PARTIAL, PC_SERIES_READ_TIME};
    for (size_t i = 0; i < PC_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    if (checker->rule == PC_NAMES_WITHOUT_TOTAL && strcmp(name, "pcollect_gaps") == 0)
        return true;
    return strncmp(name, PC_SERIES_AGENT, strlen(PC_SERIES_AGENT)) == 0;
}

/* One event may stand in several groups: the `group` label tells them apart. */
static bool can_share(const struct owner *first, const struct owner *second)
{
    return first->group != second->group &&
           is_counter(first->quantity) == is_counter(second->quantity) &&
           is_histogram(first->quantity) == is_histogram(second->quantity) &&
           strcmp(first->quantity->name, second->quantity->name) == 0 &&
           (!first->unit || !second->unit || strcmp(first->unit, second->unit) == 0);
}

static int claim_name(struct checker *checker, const struct pcollect_group *group,
                      const struct pcollect_quantity *quantity, const char *name)
{
    const struct pcollect_host *host = checker->host;
    const char *unit = pc_timeseries_base_unit(&checker->arena, quantity->unit).name;
    struct owner *owner = PC_NEW(&checker->arena, struct owner, 1);
    if (!name || !unit || !owner)
        return -ENOMEM;
    *owner = (struct owner){group, quantity, quantity->reason ? NULL : unit};
    if (is_reserved(checker, name))
        return host->fail(host, -EINVAL,
                          "'%s' of group '%s' would be the series %s, a name that pcollect keeps "
                          "for itself; rename it",
                          quantity->name, group->name, name);
    const struct owner *other = pc_map_get_text(&checker->owners, name);
    if (other && !can_share(other, owner))
        return host->fail(host, -EINVAL,
                          "'%s' of group '%s' and '%s' of group '%s' would both be the series %s; "
                          "rename one in an [event] or [metric] section",
                          other->quantity->name, other->group->name, quantity->name, group->name,
                          name);
    if (other && !owner->unit)
        owner->unit = other->unit;
    return pc_map_put_text(&checker->owners, name, owner);
}

/* The config refuses most labels that a series has of its own. These are free until it has them. */
static int check_label(const struct pcollect_host *host, const struct pcollect_run *run,
                       const struct pcollect_group *group, const char *name)
{
    for (size_t i = 0; i < run->label_count; i++)
        if (strcmp(run->labels[i].name, name) == 0)
            return host->fail(host, -EINVAL,
                              "the series of group '%s' have a label '%s' of their own; rename "
                              "the one in [labels]",
                              group->name, name);
    return 0;
}

static int check_quantity(struct checker *checker, const struct pcollect_run *run,
                          const struct pcollect_group *group,
                          const struct pcollect_quantity *quantity)
{
    static const char *const suffixes[] = {"_bucket", "_sum", "_count"};
    const char *name = pc_timeseries_name(&checker->arena, quantity);
    int result = claim_name(checker, group, quantity, name);
    if (result == 0 && checker->rule == PC_NAMES_WITHOUT_TOTAL && is_counter(quantity))
        result =
            claim_name(checker, group, quantity,
                       pc_arena_strndup(&checker->arena, name, strlen(name) - strlen("_total")));
    if (!is_histogram(quantity))
        return result;
    for (size_t i = 0; result == 0 && i < PC_COUNT(suffixes); i++)
        result = claim_name(checker, group, quantity,
                            pc_arena_printf(&checker->arena, "%s%s", name, suffixes[i]));
    return result ?: check_label(checker->host, run, group, "le");
}

int pc_timeseries_check(const struct pcollect_host *host, const struct pcollect_run *run,
                        enum pc_naming_rule rule)
{
    struct checker checker = {.host = host, .rule = rule};
    uint64_t buckets = host->option_number(host, "buckets");
    if (buckets == 0 || 16 % buckets != 0)
        return host->fail(host, -EINVAL, "buckets must be 1, 2, 4, 8 or 16");
    int result = 0;
    for (size_t i = 0; result == 0 && i < run->group_count; i++) {
        const struct pcollect_group *group = run->groups[i];
        result = check_label(host, run, group, PC_LABEL_ESCAPED);
        if (result == 0 && (group->per & PCOLLECT_PER_PROCESS))
            result = check_label(host, run, group, "process");
        for (size_t j = 0; result == 0 && j < group->quantity_count; j++)
            result = check_quantity(&checker, run, group, group->quantities[j]);
    }
    pc_map_free(&checker.owners);
    pc_arena_free(&checker.arena);
    return result;
}
