#include "plugins/outputs/prometheus/exposition.h"

#include "lib/base/format.h"

#include <errno.h>
#include <stdlib.h>

enum { CACHE_LINE = 64 };

struct pc_exposition_entry {
    const struct pc_family *family;
    size_t order;
    size_t comment, comment_length; /* the length is 0 for all but the first of a name */
};

static void append_escaped(struct pc_buffer *out, const char *text, const char *special)
{
    for (;; text++) {
        size_t plain = strcspn(text, special);
        pc_buffer_append(out, text, plain);
        text += plain;
        if (!*text)
            return;
        pc_buffer_append(out, (char[]){'\\', (char)(*text == '\n' ? 'n' : *text)}, 2);
    }
}

/* All of a line but its value. */
static size_t encode_key(struct pc_buffer *key, const struct pc_family *family,
                         const struct pcollect_label *labels, size_t count)
{
    size_t name = 0;
    (void)family;
    while (strcmp(labels[name].name, "__name__") != 0)
        name++;
    pc_buffer_text(key, labels[name].value);
    char separator = '{';
    for (size_t i = 0; i < count; i++) {
        if (i == name)
            continue;
        pc_buffer_char(key, separator);
        pc_buffer_text(key, labels[i].name);
        pc_buffer_text(key, "=\"");
        append_escaped(key, labels[i].value, "\\\n\"");
        pc_buffer_char(key, '"');
        separator = ',';
    }
    size_t labels_end = key->length;
    pc_buffer_text(key, count > 1 ? "} " : " ");
    return labels_end;
}

/* A histogram has at least its group's label before this one. */
static void encode_bound(struct pc_buffer *label, const char *value)
{
    pc_buffer_printf(label, ",le=\"%s\"", value);
}

struct pc_exposition *pc_exposition_new(void)
{
    struct pc_exposition *exposition = calloc(1, sizeof(*exposition));
    if (exposition) {
        pc_timeseries_catalog_init(&exposition->catalog);
        exposition->catalog.encoding.key = encode_key;
        exposition->catalog.encoding.bound = encode_bound;
        exposition->users = 1;
    }
    return exposition;
}

void pc_exposition_release(struct pc_exposition *exposition)
{
    if (!exposition || --exposition->users > 0)
        return;
    pc_timeseries_catalog_free(&exposition->catalog);
    pc_buffer_free(&exposition->comments);
    free(exposition->entries.items);
    free(exposition);
}

static int add_entries(struct pc_exposition *exposition, const struct pc_timeseries_table *table)
{
    for (const struct pc_family *family = table ? table->first : NULL; family;
         family = family->next) {
        struct pc_exposition_entry entry = {.family = family, .order = exposition->entries.count};
        if (PC_PUSH(&exposition->entries, entry) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int compare_entries(const void *left_entry, const void *right_entry)
{
    const struct pc_exposition_entry *left = left_entry, *right = right_entry;
    return strcmp(left->family->name, right->family->name) ?: left->order < right->order ? -1 : 1;
}

/* Scrapers take a counter that falls for one that was reset, and a gauge's name may not end in
 * "_total". So a total that may fall, in any of the groups that share its name, has no type. */
static const char *type_of(const struct pc_exposition *exposition, size_t first)
{
    const struct pc_family *family = exposition->entries.items[first].family;
    if (family->bounds || !family->counter)
        return family->bounds ? "histogram" : "gauge";
    for (size_t i = first; i < exposition->entries.count; i++) {
        const struct pc_family *other = exposition->entries.items[i].family;
        if (strcmp(other->name, family->name) != 0)
            break;
        if (other->may_fall)
            return "untyped";
    }
    return "counter";
}

static int write_comments(struct pc_exposition *exposition)
{
    struct pc_buffer *text = &exposition->comments;
    const char *previous = "";
    pc_buffer_free(text);
    for (size_t i = 0; i < exposition->entries.count; i++) {
        struct pc_exposition_entry *entry = &exposition->entries.items[i];
        const struct pc_family *family = entry->family;
        if (strcmp(family->name, previous) == 0)
            continue;
        previous = family->name;
        entry->comment = text->length;
        pc_buffer_printf(text, "# HELP %s ", family->name);
        append_escaped(text, family->help, "\\\n");
        pc_buffer_printf(text, "\n# TYPE %s %s\n", family->name, type_of(exposition, i));
        entry->comment_length = text->length - entry->comment;
    }
    return text->failed ? -ENOMEM : 0;
}

/* The format wants the series of one name together, whichever groups they come from. */
static int sort_families(struct pc_exposition *exposition)
{
    const struct pc_timeseries_catalog *catalog = &exposition->catalog;
    exposition->entries.count = 0;
    int result = add_entries(exposition, catalog->agent.table);
    for (size_t i = 0; result == 0 && i < catalog->groups.count; i++)
        result = add_entries(exposition, catalog->groups.items[i]->table);
    if (result < 0)
        return result;
    if (exposition->entries.count > 0)
        qsort(exposition->entries.items, exposition->entries.count,
              sizeof(*exposition->entries.items), compare_entries);
    result = write_comments(exposition);
    if (result == 0)
        exposition->sorted_version = catalog->tables_version;
    return result;
}

static void append_line(struct pc_buffer *page, const struct pc_timeseries *series)
{
    char *end = pc_buffer_reserve(page, series->key_length + PC_NUMBER_SIZE + 1);
    if (!end)
        return;
    end = mempcpy(end, series->key, series->key_length);
    end = series->form == PC_FORM_COUNT ? pc_format_wide(end, series->count)
                                        : pc_format_double(end, series->value);
    *end++ = '\n';
    page->length = (size_t)(end - page->data);
}

static void append_buckets(struct pc_buffer *page, const struct pc_timeseries *series,
                           const struct pc_bounds *bounds)
{
    for (size_t i = 0; i < bounds->count; i++) {
        const struct pc_bound *bound = &bounds->items[i];
        char *end =
            pc_buffer_reserve(page, series->key_length + bound->label_length + PC_NUMBER_SIZE + 1);
        if (!end)
            return;
        end = pc_format_u64(pc_timeseries_copy_key(end, series, bound),
                            series->distribution->buckets[i]);
        *end++ = '\n';
        page->length = (size_t)(end - page->data);
    }
}

int pc_exposition_render(struct pc_exposition *exposition, const struct pcollect_health *health,
                         struct pc_buffer *page)
{
    struct pc_timeseries_catalog *catalog = &exposition->catalog;
    if (exposition->sorted_version != catalog->tables_version && sort_families(exposition) < 0)
        return -ENOMEM;
    if (catalog->agent.table)
        pc_agent_series_update(&catalog->agent, health);
    page->length = 0;
    page->failed = false;
    const struct pc_exposition_entry *unwritten = NULL;
    for (size_t i = 0; i < exposition->entries.count; i++) {
        const struct pc_exposition_entry *entry = &exposition->entries.items[i];
        if (entry->comment_length)
            unwritten = entry;
        for (const struct pc_timeseries *series = entry->family->first; series;
             series = series->next) {
            /* A family's series lie far apart, so each is fetched while the one before is copied.
             */
            if (series->next) {
                __builtin_prefetch(series->next);
                __builtin_prefetch(series->next->key + CACHE_LINE / 2);
            }
            if (series->round != entry->family->table->round)
                continue;
            if (unwritten)
                pc_buffer_append(page, exposition->comments.data + unwritten->comment,
                                 unwritten->comment_length);
            unwritten = NULL;
            if (series->form == PC_FORM_BUCKETS)
                append_buckets(page, series, entry->family->bounds);
            else
                append_line(page, series);
        }
    }
    return page->failed ? -ENOMEM : 0;
}
