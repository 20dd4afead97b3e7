#include "cli/inspect.h"
#include "cli/process.h"
#include "lib/base/arena.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"

#include <pcollect/plugin.h>
#include <stdlib.h>

enum { SPEC_WIDTH = 44 };

enum style { TEXT, JSON, NAMES };

/* Listings come in no set order, so each is rendered and then they are sorted. */
struct entry {
    const char *kind, *spec, *text;
    size_t kind_rank; /* kinds keep the order in which they first came */
};

struct catalog {
    enum style style;
    const char *kind; /* only events of this kind, or with it in their specs; or NULL */
    struct pc_arena arena;
    struct pc_buffer scratch;
    PC_VECTOR(struct entry) entries;
    PC_VECTOR(const char *) kinds;
    bool lacks_fields, out_of_memory;
};

static void render_json(struct pc_buffer *json, const char *plugin,
                        const struct pcollect_listing *listing)
{
    pc_buffer_text(json, "{\"spec\":");
    pc_escape_json(json, listing->spec);
    pc_append_member(json, "kind", listing->kind);
    pc_append_member(json, "plugin", plugin);
    pc_append_member(json, "unit", listing->unit);
    pc_append_member(json, "description", listing->description);
    pc_append_words(json, "fields", listing->fields);
    pc_buffer_char(json, '}');
}

static void render_text(struct pc_buffer *line, const struct pcollect_listing *listing)
{
    const char *const details[][3] = {{" ", listing->description, ""},
                                      {" [", listing->unit, "]"},
                                      {" fields: ", listing->fields, ""}};
    pc_buffer_text(line, "  ");
    pc_append_cell(line, listing->spec, SPEC_WIDTH);
    pc_append_details(line, details, PC_COUNT(details));
}

/* Fills the entry's kind and its rank. */
static int place(struct catalog *catalog, const char *kind, struct entry *entry)
{
    size_t rank = 0;
    while (rank < catalog->kinds.count && strcmp(catalog->kinds.items[rank], kind) != 0)
        rank++;
    if (rank == catalog->kinds.count &&
        (!(kind = pc_arena_strdup(&catalog->arena, kind)) || PC_PUSH(&catalog->kinds, kind) < 0))
        return -ENOMEM;
    entry->kind = catalog->kinds.items[rank];
    entry->kind_rank = rank;
    return 0;
}

static int add_entry(void *context, const char *plugin, const struct pcollect_listing *listing)
{
    struct catalog *catalog = context;
    if (catalog->kind && strcmp(listing->kind, catalog->kind) != 0 &&
        !strcasestr(listing->spec, catalog->kind))
        return 0;
    catalog->scratch.length = 0;
    if (catalog->style == JSON)
        render_json(&catalog->scratch, plugin, listing);
    else if (catalog->style == TEXT)
        render_text(&catalog->scratch, listing);
    else
        pc_escape_terminal(&catalog->scratch, listing->spec);

    const char *text = pc_buffer_string(&catalog->scratch);
    struct entry entry = {.spec = pc_arena_strdup(&catalog->arena, listing->spec),
                          .text = text ? pc_arena_strdup(&catalog->arena, text) : NULL};
    catalog->out_of_memory = !entry.spec || !entry.text ||
                             place(catalog, listing->kind, &entry) < 0 ||
                             PC_PUSH(&catalog->entries, entry) < 0;
    return catalog->out_of_memory;
}

static int compare_entries(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    if (a->kind_rank != b->kind_rank)
        return a->kind_rank < b->kind_rank ? -1 : 1;
    return strverscmp(a->spec, b->spec);
}

static int print_catalog(struct catalog *catalog, struct pcollect_error *error)
{
    struct entry *entries = catalog->entries.items;
    struct pc_buffer page = {0};
    if (entries)
        qsort(entries, catalog->entries.count, sizeof(*entries), compare_entries);
    pc_buffer_text(&page, catalog->style == JSON ? "[\n" : "");
    for (size_t i = 0; entries && i < catalog->entries.count; i++) {
        if (catalog->style == TEXT && (i == 0 || entries[i].kind != entries[i - 1].kind)) {
            pc_buffer_text(&page, i ? "\n" : "");
            pc_escape_terminal(&page, entries[i].kind);
            pc_buffer_text(&page, ":\n");
        }
        pc_buffer_text(&page, entries[i].text);
        bool more = catalog->style == JSON && i + 1 < catalog->entries.count;
        pc_buffer_text(&page, more ? ",\n" : "\n");
    }
    pc_buffer_text(&page, catalog->style == JSON ? "]\n" : "");
    if (catalog->lacks_fields)
        pc_buffer_text(
            &page,
            "\nWith a pattern, as in 'pcollect list sched:', tracepoints show their fields.\n");
    return pc_print_buffer(&page, error);
}

/* The heading that the pattern stands for, in our word or in perf's, or NULL. */
static const char *kind_named(const char *pattern)
{
    static const char *const kinds[][2] = {
        {"hardware", "hw"}, {"software", "sw"}, {"cache", "hwcache"}, {"pmu"},
        {"uncore"},         {"tracepoint"},     {"vendor"},           {"libpfm4", "pfm"}};
    for (size_t i = 0; pattern && i < PC_COUNT(kinds); i++)
        if (strcmp(pattern, kinds[i][0]) == 0 || (kinds[i][1] && strcmp(pattern, kinds[i][1]) == 0))
            return kinds[i][0];
    return NULL;
}

static int list_events(const struct pc_arguments *arguments, struct pcollect_engine *engine,
                       struct pcollect_error *error)
{
    if (!engine)
        return pc_report(error);
    const char *pattern = arguments->operands[0];
    bool names_only = pc_argument(arguments, "names") != NULL;
    struct catalog catalog = {.style = names_only ? NAMES : TEXT, .kind = kind_named(pattern)};
    if (pc_argument(arguments, "json"))
        catalog.style = JSON;

    /* The kernel takes longer to give every tracepoint's fields than all the rest takes. */
    const char *sought = catalog.kind ? NULL : pattern;
    bool of_tracepoints = !catalog.kind || strcmp(catalog.kind, "tracepoint") == 0;
    if (!sought && of_tracepoints && catalog.style == JSON)
        sought = "";
    catalog.lacks_fields = !sought && of_tracepoints && catalog.style == TEXT;
    int result = pcollect_engine_list(engine, sought, names_only, add_entry, &catalog, error);
    if (catalog.out_of_memory)
        result = pc_no_memory(error);
    if (result >= 0)
        result = print_catalog(&catalog, error);
    if (result >= 0 && pattern && !catalog.entries.count && catalog.style == TEXT)
        pc_say("no event matches '%s'", pattern);
    free(catalog.entries.items);
    free(catalog.kinds.items);
    pc_buffer_free(&catalog.scratch);
    pc_arena_free(&catalog.arena);
    return result < 0 ? pc_report(error) : 0;
}

int pc_list(const struct pc_arguments *arguments)
{
    const char *what = arguments->operands[0] ?: "";
    if (strcmp(what, "metrics") == 0 || strcmp(what, "metric") == 0)
        return pc_inspect(arguments, pc_list_metrics_command);
    if (!arguments->operands[0] || !arguments->operands[1])
        return pc_inspect(arguments, list_events);
    pc_say("unexpected argument '%s': list takes one pattern", arguments->operands[1]);
    return PC_EXIT_USAGE;
}
