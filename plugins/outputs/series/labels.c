#include "plugins/outputs/series/labels.h"

#include "lib/base/ascii.h"
#include "lib/base/escape.h"
#include "lib/base/format.h"
#include "lib/base/wide.h"
#include "lib/containers/labels.h"
#include "plugins/outputs/shared/scope.h"

static bool is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

/* True if some series of the group has, or a scraper adds, another label of that name. */
static bool is_taken(const struct pc_timeseries_table *table, unsigned per, const char *name)
{
    static const char *const always[] = {"event",    "status",        "le", "job", "instance",
                                         "quantile", PC_LABEL_ESCAPED};
    static const char *const of_cgroups[] = {PC_CGROUP_LABEL_NAMES};
    for (size_t i = 0; i < PC_SCOPE_FIELDS; i++)
        if ((per & pc_scope_fields[i].keys) && strcmp(name, pc_scope_fields[i].name) == 0)
            return true;
    for (size_t i = 0; i < table->constant_count; i++)
        if (strcmp(name, table->labels.items[i].name) == 0)
            return true;
    return is_among(name, always, PC_COUNT(always)) ||
           ((per & PCOLLECT_PER_CGROUP) && is_among(name, of_cgroups, PC_COUNT(of_cgroups)));
}

/* The label for a `by` field, given those of the fields before it. Prometheus keeps names that
 * start with "__" for itself. */
static const char *name_field(struct pc_timeseries_table *table, unsigned per, const char *field,
                              const char *const *earlier, size_t earlier_count)
{
    char *name = pc_arena_strdup(&table->pending, field + strspn(field, "_"));
    size_t length = 0;
    for (const char *next = name; name && *next; next++) {
        if (pc_is_letter(*next) || pc_is_digit(*next))
            name[length++] = *next;
        else if (length && next[1])
            name[length++] = '_';
    }
    if (name)
        name[length] = '\0';
    while (name && (!pc_is_letter(name[0]) || is_taken(table, per, name) ||
                    is_among(name, earlier, earlier_count)))
        name = pc_arena_printf(&table->pending, "by_%s", name);
    return name;
}

/* With its backslashes spelt out too, no two texts give the same. */
static const char *spell_out(struct pc_timeseries_table *table, const char *text)
{
    table->scratch.length = 0;
    for (size_t length;; text += length + 1) {
        length = strcspn(text, "\\");
        pc_escape_terminal_bytes(&table->scratch, text, length);
        if (!text[length])
            break;
        pc_buffer_text(&table->scratch, "\\x5c");
    }
    const char *spelt = pc_buffer_string(&table->scratch);
    return spelt ? pc_arena_strdup(&table->pending, spelt) : NULL;
}

static const char *value_of(struct pc_timeseries_table *table, const struct pcollect_scope *scope,
                            const struct pcollect_key *key)
{
    if (pc_key_mimics_other(scope, key))
        return PC_ESCAPED_OTHER;
    if (key->text)
        return pc_is_harmless(key->text) ? key->text : spell_out(table, key->text);
    char number[PC_NUMBER_SIZE];
    char *end = pc_format_wide(number, pc_wide(key->number, key->is_signed));
    return pc_arena_strndup(&table->pending, number, (size_t)(end - number));
}

void pc_timeseries_label_scope(struct pc_timeseries_table *table,
                               const struct pcollect_scope *scope, unsigned per)
{
    const char **fields = PC_NEW(&table->pending, const char *, scope->by_count + 1);
    const char *escaped = "";
    struct pcollect_key key;
    for (size_t i = 0; fields && escaped && i < pc_scope_key_count(scope); i++) {
        if (!pc_scope_key(scope, i, &key))
            continue;
        if (i >= PC_SCOPE_FIELDS)
            key.name = fields[i - PC_SCOPE_FIELDS] =
                name_field(table, per, key.name, fields, i - PC_SCOPE_FIELDS);
        const char *value = key.name ? value_of(table, scope, &key) : NULL;
        pc_timeseries_label(table, key.name, value);
        if (!value)
            return;
        /* An empty label is the same as none, which would stand for a key that is not known. */
        if (key.text && (value != key.text || (!value[0] && pc_scope_key_identifies(scope, i))))
            escaped = pc_arena_printf(&table->pending, "%s%s%s", escaped, escaped[0] ? "," : "",
                                      key.name);
    }
    pc_timeseries_label(table, PC_LABEL_ESCAPED, fields ? escaped : NULL);
    for (size_t i = 0; (scope->keys & PCOLLECT_PER_CGROUP) && i < scope->label_count; i++) {
        const char *name = scope->labels[i].name, *value = scope->labels[i].value;
        if (table->encoding->cgroup_label)
            name = table->encoding->cgroup_label(name);
        if (!pc_label_among(table->labels.items, table->constant_count, name))
            pc_timeseries_label(table, name,
                                pc_is_harmless(value) ? value : spell_out(table, value));
    }
}
