#include "plugins/tables/catalog.h"

#include "lib/base/ascii.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <stdlib.h>

enum { LARGEST_TABLE = 64 << 20, MOST_TABLES = 4096 };

static void lower(char *text)
{
    for (; *text; text++)
        *text = pc_lower(*text);
}

char *pc_table_lower(struct pc_arena *arena, const char *text)
{
    char *copy = pc_arena_strdup(arena, text);
    if (copy)
        lower(copy);
    return copy;
}

static void collect_names(struct pc_event_table *table, const char *key)
{
    for (const char *at = table->text.data; (at = strstr(at, key));) {
        at += strlen(key);
        at += strspn(at, " \t\r\n:\"");
        pc_buffer_append(&table->names, at, strcspn(at, "\""));
        pc_buffer_char(&table->names, '\n');
    }
}

static int read_table(const struct pcollect_host *host, struct pc_event_table *table)
{
    const char *path = table->path;
    int result = pc_read_file(AT_FDCWD, path, &table->text, LARGEST_TABLE);
    if (result == -EFBIG)
        return host->fail(host, -EINVAL, "%s is larger than the limit of %d MiB", path,
                          LARGEST_TABLE >> 20);
    if (result < 0)
        return pc_fail_to_read(host, result, path);
    if (strlen(table->text.data) != table->text.length)
        return host->fail(host, -EINVAL, "%s holds NUL bytes: save it as UTF-8", path);
    if (!strpbrk(table->text.data, "[{"))
        return host->fail(host, -EINVAL, "%s is empty, or holds no JSON table", path);
    return 0;
}

int pc_event_catalog_add(struct pc_event_catalog *catalog, struct pc_event_table model)
{
    const struct pcollect_host *host = catalog->pmus.host;
    struct pc_arena *arena = &catalog->pmus.arena;
    if (catalog->tables.count == MOST_TABLES)
        return host->fail(host, -EINVAL, "%s: there are more than %d tables", model.path,
                          MOST_TABLES);
    struct pc_event_table *table = pc_arena_copy(arena, &model, sizeof(model));
    if (!table || !(table->path = pc_arena_strdup(arena, model.path)) ||
        !(table->cpu = pc_arena_strdup(arena, model.cpu)) || PC_PUSH(&catalog->tables, table) < 0)
        return -ENOMEM;
    int result = table->kind < PC_TABLE_METRICS ? read_table(host, table) : 0;
    if (result < 0 || table->kind >= PC_TABLE_METRICS)
        return result;
    pc_buffer_char(&table->names, '\n');
    collect_names(table, "\"EventName\"");
    collect_names(table, "\"ArchStdEvent\"");
    if (!pc_buffer_string(&table->names))
        return -ENOMEM;
    lower(table->names.data);
    return 0;
}

void pc_event_catalog_free(struct pc_event_catalog *catalog)
{
    for (size_t i = 0; i < catalog->tables.count; i++) {
        struct pc_event_table *table = catalog->tables.items[i];
        pc_buffer_free(&table->text);
        pc_buffer_free(&table->names);
        cJSON_Delete(table->root);
    }
    free(catalog->tables.items);
    free(catalog->distinct.items);
    free(catalog->metrics.items);
    pc_map_free(&catalog->events);
    pc_map_free(&catalog->standard_events);
    pc_pmus_free(&catalog->pmus);
    *catalog = (struct pc_event_catalog){.pmus.host = catalog->pmus.host};
}

const cJSON *pc_table_item(const struct pc_table_event *event, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(event->fields, key)
               ?: cJSON_GetObjectItemCaseSensitive(event->standard_fields, key);
}

static const char *text_of(const cJSON *fields, const char *key)
{
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(fields, key));
}

const char *pc_table_field(const struct pc_table_event *event, const char *key)
{
    return cJSON_GetStringValue(pc_table_item(event, key)) ?: "";
}

static int link_standard(struct pc_event_catalog *catalog, struct pc_table_event *event,
                         const char *name)
{
    const struct pcollect_host *host = catalog->pmus.host;
    const char *key = pc_table_lower(&catalog->pmus.arena, name);
    if (!key)
        return -ENOMEM;
    const struct pc_table_event *standard = pc_map_get_text(&catalog->standard_events, key);
    if (!standard)
        return host->fail(host, -EINVAL,
                          "%s: no table beside a mapfile.csv defines the ArchStdEvent '%s'",
                          event->table->path, name);
    event->standard_fields = standard->fields;
    return 0;
}

static int add_entry(struct pc_event_catalog *catalog, const struct pc_event_table *table,
                     const cJSON *fields)
{
    const char *standard = text_of(fields, "ArchStdEvent");
    const char *name = text_of(fields, "EventName") ?: standard ?: text_of(fields, "MetricName");
    bool defines = table->kind == PC_TABLE_STANDARD;
    if (!name || !*name)
        return 0;
    struct pc_table_event *event = PC_NEW(&catalog->pmus.arena, struct pc_table_event, 1);
    if (!event || !(event->name = pc_table_lower(&catalog->pmus.arena, name)))
        return -ENOMEM;
    event->fields = fields;
    event->table = table;
    struct pc_map *index = defines ? &catalog->standard_events : &catalog->events;
    int result = standard && !defines ? link_standard(catalog, event, standard) : 0;
    if (result < 0)
        return result;
    if (!defines && (pc_table_item(event, "MetricExpr") || pc_table_item(event, "Formula"))) {
        /* A few entries are both: an event, and a formula over it. */
        result = PC_PUSH(&catalog->metrics, event);
        if (result < 0 || !text_of(fields, "EventCode") ||
            !strstr(pc_table_field(event, "MetricExpr"), name))
            return result;
    }
    /* Some old names cannot be written in a spec. */
    if (strpbrk(name, ":=/,{} ") || (!defines && !standard && !text_of(fields, "EventName")))
        return 0;
    struct pc_table_event *first = pc_map_get_text(index, event->name);
    event->last = event;
    if (!first)
        return pc_map_put_text(index, event->name, event)
                   ?: defines ? 0
                              : PC_PUSH(&catalog->distinct, event);
    first->last->namesake = event;
    first->last = event;
    return 0;
}

static int parse_table(struct pc_event_catalog *catalog, struct pc_event_table *table)
{
    const struct pcollect_host *host = catalog->pmus.host;
    const char *end = table->text.data;
    errno = 0;
    table->root = cJSON_ParseWithLengthOpts(table->text.data, table->text.length + 1, &end, true);
    if (!table->root && errno == ENOMEM)
        return -ENOMEM;
    if (!table->root) {
        size_t line = 1;
        for (const char *at = table->text.data; at < end; at++)
            line += *at == '\n';
        return host->fail(host, -EINVAL, "%s:%zu: this is not valid JSON", table->path, line);
    }
    pc_buffer_free(&table->text);
    pc_buffer_free(&table->names);
    /* Intel wraps the array in an object. */
    const cJSON *events = cJSON_GetObjectItemCaseSensitive(table->root, "Events") ?: cJSON_GetObjectItemCaseSensitive(table->root, "Metrics") ?: table->root;
    if (table->kind == PC_TABLE_RETIRE_LATENCIES)
        catalog->retire_latencies = cJSON_GetObjectItemCaseSensitive(table->root, "Data");
    int result = 0;
    for (const cJSON *fields = events->child; fields && result == 0; fields = fields->next)
        result = add_entry(catalog, table, fields);
    return result;
}

/* Parses the tables of one kind that have `line` among their names. */
static int parse_tables(struct pc_event_catalog *catalog, enum pc_table_kind kind, const char *line)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < catalog->tables.count; i++) {
        struct pc_event_table *table = catalog->tables.items[i];
        if (table->kind == kind && !table->root && strstr(table->names.data, line))
            result = (kind == PC_TABLE_STANDARD ? 0 : parse_tables(catalog, PC_TABLE_STANDARD, ""))
                         ?: parse_table(catalog, table);
    }
    return result;
}

int pc_event_catalog_find(struct pc_event_catalog *catalog, const char *name,
                          const struct pc_table_event **event)
{
    char *line = pc_arena_printf(&catalog->pmus.arena, "\n%s\n", name);
    if (!line)
        return -ENOMEM;
    lower(line);
    int result = parse_tables(catalog, PC_TABLE_EVENTS, line);
    *event = pc_map_get(&catalog->events, line + 1, strlen(name));
    return result;
}

int pc_event_catalog_parse_all(struct pc_event_catalog *catalog)
{
    return parse_tables(catalog, PC_TABLE_EVENTS, "");
}

/* An ArchStdEvent may be a metric too, and then its file need not say so. */
static bool may_have_metrics(const struct pc_event_table *table)
{
    return table->kind >= PC_TABLE_METRICS ||
           (table->kind == PC_TABLE_EVENTS && (strstr(table->text.data, "\"MetricName\"") ||
                                               strstr(table->text.data, "\"ArchStdEvent\"")));
}

int pc_event_catalog_parse_metrics(struct pc_event_catalog *catalog)
{
    int result = parse_tables(catalog, PC_TABLE_STANDARD, "");
    for (size_t i = 0; result == 0 && i < catalog->tables.count; i++) {
        struct pc_event_table *table = catalog->tables.items[i];
        if (table->root || !may_have_metrics(table))
            continue;
        result = table->text.length ? 0 : read_table(catalog->pmus.host, table);
        result = result ?: parse_table(catalog, table);
    }
    return result;
}
